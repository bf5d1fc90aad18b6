#!/usr/bin/env bats
# The demo, and the README's examples as an ordinary user would type them.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/shipping

setup_file() {
    installed_up local
    cp "$KUBEBUILDER_ASSETS/kubectl" "$PUBLIC/local/bin"
    install -d -m 777 "$PUBLIC/home"
}

teardown_file() { installed_down; }

# as_user HEADING N: sets TYPED to a command that runs that example.
as_user() {
    choose_unprivileged
    TYPED=("${UNPRIVILEGED[@]}" env -i -C "$PUBLIC/home" HOME="$PUBLIC/home"
        PATH="$PUBLIC/local/bin:$SYSTEM_PATH" KUBECONFIG="$PUBLIC/kubeconfig"
        bash -e -o pipefail -c "$(example ../README "$@")")
}

@test "the demo follows a pod and a backend, and ends with a why" {
    local alone=(unshare --map-root-user) # as for an ordinary user, whose namespace has no other
    "${alone[@]}" true || alone=()
    run -0 "${alone[@]}" "$ROOT/scripts/demo"
    assert_line --regexp 'slice web-.*: 192.0.2.11 ready, 192.0.2.12 NOT READY$'
    assert_line --regexp 'slice db-.*: 192.0.2.21 ready, 192.0.2.22 NOT READY$'
    assert_line --regexp '192.0.2.22.* not-ready +not-ready .*refused'
}

@test "the route from an install to a health-checked Service works as written" {
    assert_equal "$(example ../README 'A health-checked Service' 1)" \
        "$(example install 'From source, without root' | head -n 2)"
    backends
    answer 192.0.2.12 fails
    as_user 'A health-checked Service' 2
    "${TYPED[@]}"
    as_user 'A health-checked Service' 3
    start pipeline "${TYPED[@]}"
    NS=default eventually prints 192.0.2.11 ready_in api
    as_user 'A health-checked Service' 4
    explains() { "${TYPED[@]}" | grep -E '192.0.2.12.* not-ready +not-ready .*HTTP status'; }
    eventually explains
}

@test "the answer of why is a real one" {
    cd "$ROOT"
    run -0 env TZ=UTC PATH="$PUBLIC/local/bin:$SYSTEM_PATH" \
        sh -c "$(example ../README 'Why was it not in the Service?' | sed -n 's/^\$ //p')"
    assert_output "$(example ../README 'Why was it not in the Service?' | sed 1d)"
}

@test "the composed examples work, and write nothing" {
    { service shop '.spec.type = "NodePort"' && pod shop-1 192.0.2.31; } | put
    as_user Composing 1
    run -0 "${TYPED[@]}"
    assert_line --regexp '^\{"type":"APPLY".*"192.0.2.31"'
    assert_line --regexp '^\{"type":"RESULT".*"planned".*"team":"red".*"192.0.2.31"'
    assert_line --regexp "^$NS .*shop"
    assert_equal "$(slices_of shop)" ""
}
