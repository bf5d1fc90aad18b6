#!/usr/bin/env bats
# The packages of the Containerfile, against those installed here.

load ../helpers/common
load ../helpers/shipping

@test "the build stage's packages hold every header that the build reads" {
    local packages flags
    mapfile -t packages < <(packages_in <"$ROOT/Containerfile")
    apt-cache depends --installed --recurse --important "${packages[@]}" | grep -v '^ ' >closure
    # shellcheck disable=SC2016 # for make
    flags=$(make -s -C "$ROOT" --eval 'flags: ; @echo $(ALL_CPPFLAGS)' flags)
    grep -rh --include '*.[ch]' '^#include <' "$ROOT/lib" "$ROOT/src" | sort -u >all.c
    # shellcheck disable=SC2086 # several words
    cc $flags -M all.c | grep -o '/usr/[^ ]*' | sort -u | xargs dpkg-query --search | cut -d : -f 1 | sort -u >owners
    grep -qx libcjson-dev owners
    assert_equal "$(grep -vxFf closure owners)" ""
}
