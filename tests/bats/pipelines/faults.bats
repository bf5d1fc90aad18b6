#!/usr/bin/env bats
# Faults against a real API server. docs/operate.md describes each, and tests/long has the others.

load ../../helpers/common
load ../../helpers/processes
load ../../helpers/faults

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

@test "SIGKILL of each stage, in the midst of writes" {
    local stage
    scene
    start pipeline "$PIPELINES/slices"
    begin
    for stage in $STAGES; do kill_and_restart "$stage" await_write; done
    ends_well
}
