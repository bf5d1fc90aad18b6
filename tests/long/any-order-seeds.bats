#!/usr/bin/env bats
# tests/bats/compute/any-order.bats, with many more seeds.

load ../helpers/common
load ../helpers/oracle

@test "any order of events settles to the cold result" {
    for seed in {100..113}; do settles_as_from_cold "$seed" 600 --endpoints; done
}

@test "so it does when every change falls on a few objects" {
    for seed in {209..226}; do settles_as_from_cold "$seed" 600 --endpoints --services 2 --pods 6; done
}

@test "so it does with Auto hints" {
    for seed in {300..311}; do settles_as_from_cold "$seed" 400 --auto-hints --services 4 --pods 100; done
}
