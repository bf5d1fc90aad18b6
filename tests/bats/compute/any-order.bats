#!/usr/bin/env bats
# Whatever the order of events, and however late our own writes come back, the slices, endpoints and
# mirror jobs end with what they compute from cold.

load ../../helpers/common
load ../../helpers/oracle

@test "any order of events settles to the cold result, which a restart does not write" {
    settles_as_from_cold 1 300 --endpoints
}

@test "so it does when every change falls on a few objects" {
    settles_as_from_cold 5 400 --endpoints --services 3 --pods 8
}

@test "so it does with Auto hints" {
    settles_as_from_cold 1 200 --auto-hints --services 5 --pods 120
}

@test "the simulation notices a stage that loses an event" {
    random-cluster --changes 100 >events
    run -1 simulate-cluster -- sh -c "grep --line-buffered -v '^{\"type\":\"MODIFIED\".*\"kind\":\"Pod\",\"metadata' |
        ep-compute slices" <events
    assert_output --partial "a restart writes"
}
