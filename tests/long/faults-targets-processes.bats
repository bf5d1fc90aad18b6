#!/usr/bin/env bats
# Two replicas of the targets pipeline, whose own processes freeze or die. See docs/operate.md.

load ../helpers/common
load ../helpers/health
load ../helpers/processes
load ../helpers/faults
load ../helpers/faults-targets

@test "a leader that was frozen for longer than every timer writes nothing stale when it wakes" {
    local family
    mapfile -t family < <(family_of "$(<one.pid)")
    kill -STOP "${family[@]}"
    outage_begins
    fail_over "$A" "$B"
    run eventually -t 60 prints "$B" ready_in db
    outage_runs_out
    kill -CONT "${family[@]}"
    assert_success
    eventually curl -fsS -m 5 http://127.0.0.1:9001/readyz
    stop two # so that the one that slept must lead again
    primaries_were "$A" "$B"
}

@test "the leader's prober freezes for good" {
    kill -STOP "$(pid_of one ep-probe)"
    fail_over "$A" "$B"
    eventually -t "$OUTAGE" prints "$B" ready_in db
    primaries_were "$A" "$B"
}

@test "each stage of the leader is killed as the primary moves" {
    local stage name family from=$A to=$B primaries=("$A")
    for stage in ep-probe $TARGETS_STAGES; do
        name=$(leader)
        mapfile -t family < <(family_of "$(<"$name.pid")")
        fail_over "$from" "$to"
        kill -KILL "$(pid_of "$name" "$stage")"
        if [[ $stage != ep-probe ]]; then # ep-health starts another prober by itself
            eventually has_ended "${family[@]}"
            finish "$name" || true
            start_replica "$name"
        fi
        eventually -t 60 prints "$to" ready_in db
        primaries+=("$to") && to=$from from=${primaries[-1]}
    done
    primaries_were "${primaries[@]}"
}
