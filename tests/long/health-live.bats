#!/usr/bin/env bats
# A move from Archway, and the time of a failover, against a real API server.

load ../helpers/common
load ../helpers/health
load ../helpers/health-live

A=192.0.2.11 B=192.0.2.12

@test "moving from Archway to targets keeps the ready addresses, and writes the slices first" {
    heights 1000 1000 1000
    { checked rpc check=cosmos timeout=10s targets=$A,$B '.spec.ports[0].port = 8080' && archway_endpoints; } | create
    answer $B fails
    checked rpc fall=100 | create
    start pipeline "$PIPELINES/targets"
    eventually prints "$A $B" endpoints_of rpc
    eventually prints 3 writes pipeline
    assert_equal "$(ready_in rpc)" "$A $B"
    assert_equal "$(records RESULT pipeline.out | jq -r '.object.kind | select(. != "Lease")' | xargs)" "EndpointSlice Endpoints"
}

@test "at the default settings, the new primary is ready within fall intervals and a second" {
    local pair from to began
    answer $A primary
    start pipeline "$PLAIN/pipelines/targets"
    checked pg check=http check-path=/primary max-ready=1 targets=$A,$B | create
    eventually prints $A ready_in pg
    for pair in "$A $B" "$B $A"; do
        read -r from to <<<"$pair"
        answer "$to" primary
        unanswer "$from" primary
        began=${EPOCHREALTIME/./}
        eventually prints "$to" ready_in pg
        echo "# ready after $(((${EPOCHREALTIME/./} - began) / 1000)) ms" >&3
        ((${EPOCHREALTIME/./} - began <= 7000000))
    done
}
