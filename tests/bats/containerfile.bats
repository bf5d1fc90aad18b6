#!/usr/bin/env bats
# What can be said of the Containerfile without a container engine. install.bats runs its "make deb",
# and installs the result.

load helpers
load shipping

# packages_in: those that the first apt-get install on stdin names.
packages_in() {
    sed -z 's/\\\n//g' | grep -m 1 -o 'apt-get install.*' | xargs -n 1 | grep -vxE 'apt-get|install|-.*' | sort
}

@test "the build stage's packages hold every header that the build reads" {
    local packages flags
    mapfile -t packages < <(packages_in <"$ROOT/Containerfile")
    apt-cache depends --installed --recurse --important "${packages[@]}" | grep -v '^ ' >closure
    # shellcheck disable=SC2016 # for make
    flags=$(make -s -C "$ROOT" --eval 'flags: ; @echo $(ALL_CPPFLAGS)' flags)
    cat "$ROOT"/lib/*.[ch] "$ROOT"/src/*/*.[ch] | grep '^#include <' | sort -u >all.c
    # shellcheck disable=SC2086 # several words
    cc $flags -M all.c | grep -o '/usr/[^ ]*' | sort -u | xargs dpkg-query --search | cut -d : -f 1 | sort -u >owners
    grep -qx libcjson-dev owners
    assert_equal "$(grep -vxFf closure owners)" ""
}

@test "the page on installing names the same packages, and jq" {
    assert_equal "$(example install 'What it needs' | packages_in | grep -vx jq)" "$(packages_in <"$ROOT/Containerfile")"
}

@test "the image's command and the manifests' are pipelines, and its user is not root" {
    local command
    grep -rhoE '(CMD|command:|value:) \["?[a-z-]+' "$ROOT/Containerfile" "$ROOT/deploy/kubernetes" | sed -E 's/.*\["?//' >commands
    assert_equal "$(grep -c ^endpipe- commands)" 7
    while read -r command; do assert [ -x "$ROOT/pipelines/${command#endpipe-}" ]; done <commands
    grep -qE '^USER [1-9][0-9]*:' "$ROOT/Containerfile" # runAsNonRoot needs a number
}
