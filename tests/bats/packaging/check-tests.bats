#!/usr/bin/env bats
# The linter of the shell tests finds each mistake that it is there for.

load ../../helpers/common

setup() {
    common_setup
    mkdir -p helpers long
    printf '%s\n' 'setup() { true; }' 'greet() { echo hello; }' >helpers/first.bash
}

check_tests() { "$ROOT/scripts/check-tests" .; }

@test "a helper's name may not be defined again, by a helper or by a test file" {
    printf '%s\n' 'setup() { true; }' 'wave() { true; }' | tee long/one.bats >long/two.bats
    run -0 check_tests
    echo 'greet() ( echo hi )' >helpers/second.bash
    echo '    greet() {' >>long/one.bats
    run -1 check_tests
    assert_output "helpers/second.bash:1: greet is already defined at helpers/first.bash:2
long/one.bats:3: greet is already defined at helpers/first.bash:2"
}

@test "a check may not stand before &&, where its failure is ignored" {
    local line
    for line in 'eventually a && eventually b' '    assert_equal "a" b && c' 'for n in 1 2; do await_writes 2 && b; done'; do
        echo "$line" >long/one.bats
        run -1 check_tests
        assert_output --partial "long/one.bats:1: the failure of the check before && is ignored"
    done
    printf '%s\n' "eventually eval 'a && b'" 'run -0 a < <(b && c)' 'eventually a && b || return' \
        'both() { eventually a && b; }' '# eventually a && b' >long/one.bats
    run -0 check_tests
}
