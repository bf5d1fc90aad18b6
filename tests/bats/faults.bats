#!/usr/bin/env bats
# Faults against a real API server. docs/faults.md describes each, and tests/long has the others.

load helpers
load processes
load faults

# Pods are served straight from etcd, so that compacting it expires their versions at once.
setup_file() { fault_cluster_up --watch-cache-sizes=pods#0; }
teardown_file() { cluster_down; }

compact() {
    etcdctl compact "$(etcdctl put /compacted yes -w json | jq .header.revision)"
}

@test "410 in mid-watch and then in mid-list, with deletions in each gap" {
    scene
    { pod web-51 198.18.1.51 && pod db-52 198.18.1.52; } | put
    start_proxy
    start pipeline proxied tapped --page-size 3
    begin

    faults 'hold 1 GET */pods?*'
    cut_watches
    struck 1 'hold GET .*/pods.*watch=true'
    pod web-51 198.18.1.51 | delete
    rounds 2
    compact
    faults 'hold 1 GET */pods?*continue=*'
    struck 1 'hold GET .*/pods.*continue='
    pod db-52 198.18.1.52 | delete # it was on the first page
    rounds 2
    compact
    faults
    oracle_up

    ends_well
    run -0 records GAP seen
    assert_output --partial '"resource":"pods"'
    run -0 grep -c 'pass GET .*/pods?limit=3$' proxy.out
    ((output >= 3)) # at the start, and after each 410
    run -0 records DELETED seen
    assert_output --partial '"name":"web-51"'
    assert_output --partial '"name":"db-52"'
}

@test "writes whose replies are lost or cut make no twin, even while the watch shows nothing" {
    scene
    start_proxy
    start pipeline proxied "$PIPELINES/slices"
    begin
    faults 'lose 1 P* */endpointslices*' 'lose 1 DELETE *'
    service extra | put
    struck 1 'lose POST'
    rounds 8
    faults 'hold 1 GET */endpointslices?*' 'lose 2 [PD]* */endpointslices*' 'halve 2 P*'
    cut_watches
    service extra | delete
    struck 1 'lose DELETE|pass DELETE'
    rounds 8
    faults
    # There is no garbage collector to do this for the oracle.
    kubectl -n "$NS" delete endpointslices -l 'kubernetes.io/service-name=extra,endpointslice.kubernetes.io/managed-by!=endpipe'
    ends_well
    assert grep -q '"outcome":"no-reply"' pipeline.out
}

@test "SIGKILL of each stage, in the midst of writes" {
    local stage
    scene
    start pipeline "$PIPELINES/slices"
    begin
    for stage in $STAGES; do kill_and_restart "$stage" await_write; done
    ends_well
}
