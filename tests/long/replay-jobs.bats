#!/usr/bin/env bats
# Recordings of the other jobs, and of Auto hints, under churn and across a restart.

load ../helpers/common
load ../helpers/oracle
load ../helpers/history

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# record_churn PIPELINE [CHURN OPTION]...
record_churn() {
    start pipeline "$PIPELINES/$1" -n "$NS" --record rec --record-max-size 1M
    churn 7 80 "${@:2}"
    stop pipeline KILL || true
    churn 7 100 "${@:2}" --from 81
    start pipeline "$PIPELINES/$1" -n "$NS" --record rec --record-max-size 1M
    churn 7 150 "${@:2}" --from 101
    until_quiet
    stop pipeline # each run opens a file, so there are three however much was recorded
    start pipeline "$PIPELINES/$1" -n "$NS" --record rec --record-max-size 1M
    churn 7 200 "${@:2}" --from 151
    until_quiet
}

replayed_meaning() { { live_services && "$@" | wanted; } | meaning; }

# agrees COMMAND...: whether the replay means what COMMAND prints of the cluster.
agrees() {
    "$@" >cluster.meaning
    same_meaning cluster.meaning replayed_meaning replay --final rec
}

# recomputes [FILTER]: the whole recording recomputes to the cluster's meaning. So does its newest
# file alone, in whatever the FILTER leaves of the two meanings.
recomputes() {
    local files=(rec/*)
    ((${#files[@]} > 2))
    same_meaning cluster.meaning replayed_meaning recompute rec
    "${1:-cat}" <cluster.meaning >filtered.meaning
    replayed_meaning recompute "${files[-1]}" >newest.meaning
    same_meaning filtered.meaning "${1:-cat}" <newest.meaning
}

# A recomputation that begins amid changes may adopt the Auto hints of slices that are half written.
# Those are within Kubernetes' limits too, so only whether an endpoint has a hint must agree.
without_zones() { jq -c '(.[4].hints? // empty).forZones = true'; }

# First, since the Nodes of a random cluster would forbid hints.
@test "slices with Auto hints" {
    for node in 2 3; do node "node-$node" "zone-$node"; done | put
    { service auto '.metadata.annotations["service.kubernetes.io/topology-mode"] = "Auto"' && pods auto 30; } | put
    start pipeline "$PIPELINES/slices" -n "$NS" --record rec --record-max-size 400K --max-endpoints-per-slice 8
    eventually grep -qr forZones rec
    for i in 3 9 14 22 27 30 1; do pod "auto-$i" "198.18.0.$i" "$UNREADY"; done | put
    pods auto 9 31 | put
    pods auto 5 10 | delete
    until_quiet
    eventually slowly agrees live_meaning
    stop pipeline
    grep -q forZones cluster.meaning
    recomputes without_zones
    assert_equal "$(rows "$NS/auto" rec | grep -c ' ready ready ready$')" 28
}

@test "Endpoints and mirrored slices" {
    live() {
        { live_services && listed_objects EndpointSlice "$(slices_path endpipe)" &&
            listed_objects Endpoints "/api/v1/namespaces/$NS/endpoints"; } | meaning
    }
    record_churn endpoints --endpoints
    eventually slowly agrees live
    stop pipeline
    grep -q '"mirror"' cluster.meaning
    recomputes
}
