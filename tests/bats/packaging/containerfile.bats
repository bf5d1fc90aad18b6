#!/usr/bin/env bats
# What can be said of the Containerfile without a container engine. The long tests run its "make deb",
# and install the result.

load ../../helpers/common
load ../../helpers/shipping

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
