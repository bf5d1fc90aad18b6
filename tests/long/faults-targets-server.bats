#!/usr/bin/env bats
# Two replicas of the targets pipeline, and a server that fails them both. See docs/operate.md.

load ../helpers/common
load ../helpers/health
load ../helpers/processes
load ../helpers/faults
load ../helpers/faults-targets

@test "the API server is away for longer than every timer, and the primary moves meanwhile" {
    cluster stop-one apiserver
    outage_begins
    fail_over "$A" "$B"
    outage_runs_out
    GOGC=300 cluster start-apiserver --storage-media-type=application/json
    primaries_were "$A" "$B"
}

@test "the API server is frozen for longer than every timer, and the primary moves meanwhile" {
    kill -STOP "$(<"$CLUSTER_DIR/apiserver.pid")"
    outage_begins
    fail_over "$A" "$B"
    outage_runs_out
    kill -CONT "$(<"$CLUSTER_DIR/apiserver.pid")"
    primaries_were "$A" "$B"
}

@test "the primary moves during each storm: 429, 5xx, 403, lost replies, and 410" {
    local rule from=$A to=$B primaries=("$A")
    for rule in '429 1 *' '500 1 [PD]*/endpointslices*' '403 1 *' 'lose 1 [PD]*/endpointslices*' '410 1 GET *watch=true*'; do
        on_both faults "$rule"
        on_both cut_watches
        fail_over "$from" "$to"
        sleep 6
        on_both faults
        eventually -t 60 prints "$to" ready_in db
        primaries+=("$to") && to=$from from=${primaries[-1]}
    done
    for rule in 429 500 403 lose 410; do assert grep -q "^$rule " proxy.out proxy2.out; done
    primaries_were "${primaries[@]}"
}
