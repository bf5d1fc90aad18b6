#!/usr/bin/env bats
# The simulation of two replicas of ep-health, at length.

load ../helpers/common

@test "in 10,000 histories no steady target is withdrawn, and no long-dead one is made ready" {
    make -s -C "$ROOT" build/obj/unit/simulation
    HISTORIES=10000 FIRST_SEED=1000 run -0 "$ROOT/build/obj/unit/simulation"
    assert_output --partial "# 10000 histories"
}
