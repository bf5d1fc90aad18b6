#!/usr/bin/env bats
# Two replicas of the targets pipeline, of which one or both cannot see. See docs/operate.md.

load ../helpers/common
load ../helpers/health
load ../helpers/processes
load ../helpers/faults
load ../helpers/faults-targets

@test "a leader whose watches fail hands over, and undoes nothing when they return" {
    break_watches
    outage_begins
    eventually -t 60 prints two leader
    fail_over "$A" "$B"
    eventually prints "$B" ready_in db
    outage_runs_out
    faults
    primaries_were "$A" "$B"
}

@test "a standby whose watches fail does not bring back a target that was replaced" {
    on_two break_watches
    outage_begins
    on_two struck 1 '503 GET .*/services'
    answer 192.0.2.13 primary
    db_with "$A,192.0.2.13" | put
    eventually grep -q 192.0.2.13 witness.out
    fail_over "$A" 192.0.2.13
    eventually prints 192.0.2.13 ready_in db
    answer "$A" primary # to the standby, it is the only healthy target
    stop one
    outage_runs_out
    on_two faults
    primaries_were "$A" 192.0.2.13
}

@test "while nobody can watch slices, a dead primary does not return when its successor falters" {
    on_both break_watches endpointslices
    outage_begins
    fail_over "$A" "$B"
    eventually prints "$B" ready_in db
    sleep 10
    unanswer "$B" primary
    outage_runs_out
    answer "$B" primary
    on_both faults
    primaries_were "$A" "$B"
}
