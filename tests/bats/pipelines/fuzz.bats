#!/usr/bin/env bats
# A short run of every fuzz target, from a fixed seed. "make fuzz" is the long one.

load ../../helpers/common

setup_file() { MAKEFLAGS='' make -s -C "$ROOT" fuzzer FUZZ_LEVEL=0; }

# fuzz RUNS TARGET...
fuzz() {
    run -0 "$ROOT/tests/fuzz/run" "$ROOT/build/fuzz-O0/fuzzer" . -seed=1 "-runs=$1" "${@:2}"
    assert_equal "$(grep -cE "^[a-z_]+: $1 runs" <<<"$output")" $(($# - 1))
}

PARSERS=(json records words lease kubeconfig targets selector check http grpc policy
    profile dns send_expect postgres scram mysql redis mongodb gtids)
MACHINES=(engine dump store watch monitor recording)

@test "the parsers survive fuzzing" {
    fuzz 500 "${PARSERS[@]}"
}

@test "the state machines survive fuzzing" {
    fuzz 40 "${MACHINES[@]}"
}

@test "no target is left out" {
    assert_equal "$(printf 'TARGET(%s)\n' "${PARSERS[@]}" "${MACHINES[@]}" | sort)" \
        "$(grep ^TARGET "$ROOT/tests/fuzz/targets.def" | sort)"
}
