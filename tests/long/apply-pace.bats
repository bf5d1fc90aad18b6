#!/usr/bin/env bats
# k8s-apply neither spins nor stands still when writes cannot simply succeed.

load ../helpers/common
load ../helpers/apply

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "hundreds of refused objects are retried at a bounded rate, and all recover" {
    local began=$SECONDS
    fed apply k8s-apply --no-events --quiet --kubeconfig "$(as_guest)"
    note NAME 1 | awk '{ for (i = 0; i < 200; i++) { line = $0; sub(/NAME/, "n" i, line); print line } }' | apply_change
    retried() { (($(writes apply) >= 400)); }
    eventually retried
    (($(writes apply) <= 200 + 50 * (SECONDS - began + 2)))
    grant_guest notes "" configmaps get,create
    eventually prints 200 grep -c '"outcome":"ok"' apply.out
}

@test "two full slices that swap endpoints do not wait for each other for ever" {
    full() { slice "$1" | jq -c ".endpoints = [range(1000) | {addresses: [\"198.$2.\(. / 250 | floor).\(. % 250)\"]}]"; }
    { full big-a 18 && full big-b 19; } | put
    slices_of big | jq -c '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice"} + .' >old.json
    { began && seen ADDED <old.json && synced && { full big-a 19 && full big-b 18; } | want APPLY &&
        commit && ended; } | k8s-apply >run.out
    assert_equal "$(slices_of big | jq -r '.endpoints[0].addresses[0]' | xargs)" "198.19.0.0 198.18.0.0"
}

@test "a fight with another writer is slowed down, and still won" {
    watching v1/configmaps
    note x ours | apply_change
    eventually prints 1 writes apply
    local began=$SECONDS
    while ((SECONDS - began < 15)); do
        note x theirs | put
        sleep 0.1
    done
    grep -q "something else keeps changing it" apply.err
    (($(grep -c '"outcome":"ok"' apply.out) <= 20))
    restored() { api "/api/v1/namespaces/$NS/configmaps/x" | grep -q '"a":"ours"'; }
    eventually restored
}
