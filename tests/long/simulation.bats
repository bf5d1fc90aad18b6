#!/usr/bin/env bats
# The seeded simulation, at length.

export BATS_TEST_TIMEOUT=3600

load ../helpers/common

@test "in 100,000 histories every rule of readiness holds, and routine work needs no human" {
    make -s -C "$ROOT" build/obj/unit/simulation
    HISTORIES=100000 FIRST_SEED=1000 run -0 "$ROOT/build/obj/unit/simulation"
    assert_output --partial "# 100000 histories, 0 failed"
}
