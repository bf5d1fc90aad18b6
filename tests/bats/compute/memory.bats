#!/usr/bin/env bats
# What the targets job does with the Leases of endpipe's memory.

load ../../helpers/common
load ../../helpers/health

# The CHECK records about Leases, as "ACTION NAME".
handed() { jq -r 'select(.type == "CHECK" and .object.kind == "Lease") | "\(.action) \(.object.metadata.name)"' | xargs; }

@test "ep-health is handed the primaries' Leases of this manager and these namespaces, and k8s-apply every Lease" {
    {
        began_with_memory shop
        { memory_lease primary.shop.db && memory_lease primary.billing.db && memory_lease primary.shop &&
            memory_lease primary.shop.theirs '.metadata.labels["app.kubernetes.io/managed-by"] = "other"' &&
            memory_lease primary.shop.elsewhere '.metadata.namespace = "shop"'; } | seen ADDED
        synced && memory_lease primary.shop.db | seen DELETED && ended
    } | must ep-compute --omit-unused >out
    assert_equal "$(jq -r 'select(.action == "rules").memoryNamespace' out)" home
    assert_equal "$(handed <out)" "live primary.shop.db gone primary.shop.db"
    assert_equal "$(records ADDED out | wc -l)" 5
}

@test "without that watch, and from a dump, there is no memory" {
    { checked db targets=192.0.2.11 && memory_lease "primary.$NS.db"; } >objects
    stream <objects | must ep-compute >out
    must ep-compute <objects >>out
    assert_equal "$(jq -c 'select(.action == "rules").memoryNamespace' out | xargs)" "null null"
    assert_equal "$(grep -v ADDED out | grep -c Lease)" 0
}
