#!/usr/bin/env bats
# On random clusters, what why's reasons imply is what the jobs want.

load ../helpers/common
load ../helpers/history

# agrees JOB: whether the answers from the stream "seen" are the same once JOB has passed it.
agrees() {
    local names source name
    ep-compute "$1" <seen >saved
    mapfile -t names < <(jq -rs 'map(select(.object.kind == "Service") | {(.object.metadata.name): .type}) | add
        | to_entries[] | select(.value != "DELETED").key' seen)
    for source in seen saved; do
        for name in "${names[@]}"; do why --json "$NS/$name" "$source"; done |
            jq -r '.service as $s | .endpoints[] | select(.wanted != "absent") | "\($s) \(.name) \(.address) \(.wanted) \(.reason)"' >"$source.rows"
    done
    (($(wc -l <seen.rows) > 20))
    diff seen.rows saved.rows
}

changes() { synced && random-cluster --seed 5 --changes 400 --namespace "$NS" && ended; }

@test "the slices job" {
    { began_slices_watch && changes; } >seen
    agrees slices
}

@test "the endpoints job" {
    { began_slices_watch | sed 's,discovery.k8s.io/,,; s/EndpointSlice/Endpoints/' && changes; } >seen
    agrees endpoints
}
