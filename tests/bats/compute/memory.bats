#!/usr/bin/env bats
# What the targets job does with the Leases of endpipe's memory.

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11 B=192.0.2.12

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

# started [NAMESPACE]: the output of a run that lists the manifests on stdin.
started() { { began_with_memory "$@" && seen ADDED && synced && ended; } | must ep-compute; }

# What is wanted of the Leases, as "TYPE NAME".
lease_wants() { jq -r 'select(.object.kind == "Lease" and (.type | IN("APPLY", "REMOVE"))) | "\(.type) \(.object.metadata.name)"' | xargs; }

# The last word on the Service db, as "ACTION TARGETS-OR-PODS".
checks() { jq -rs 'map(select(.type == "CHECK" and .service == "db")) | last | [.action, .targets[]?, .pods[]?.name] | join(" ")'; }

at_version() { jq -c --arg version "$1" '.metadata.resourceVersion = $version'; }

@test "the last good settings outlive a restart, whatever the mistake that was made meanwhile" {
    local mistake
    pod db-1 $B >pod.json
    checked db targets=$A selector=app=db | cat - pod.json | started | wanted >lease.json
    for mistake in rise=x rol=primary 'selector=app in (' enable=yes \
        '.metadata.annotations |= with_entries(.key |= sub("selector"; "selecter"))' \
        '.metadata.annotations |= with_entries(.key |= sub("endpoint"; "endpoints"))'; do
        checked db targets=192.0.2.99 selector=app=db "$mistake" | cat - pod.json lease.json | started >out
        assert_equal "$(checks <out)" "want $A db-1"
        assert_regex "$(events <out)" '^BadSetting: .*; the last good settings stay in force$'
        wanted <out | cmp - lease.json
    done
    checked db targets=$B rise=x '.metadata.uid = "another"' | cat - lease.json | started >out
    assert_equal "$(checks <out), $(lease_wants <out)" "leave, REMOVE settings.$NS.db"
}

@test "the Lease is stated only when the settings change, and a restart states it as it is" {
    {
        began_with_memory && checked db targets=$A | at_version 5 | seen ADDED && synced
        checked db targets=$A '.metadata.labels.x = "y"' | at_version 6 | seen MODIFIED
        checked db targets=$B | at_version 7 | seen MODIFIED
        checked db targets=$B rise=x | at_version 8 | seen MODIFIED && ended
    } | must ep-compute >out
    assert_equal "$(lease_wants <out)" "APPLY settings.$NS.db APPLY settings.$NS.db"
    wanted <out >lease.json
    checked db targets=$B | at_version 9 | cat - lease.json | started | wanted | cmp - lease.json
}

@test "a replica takes the settings of an edit that it missed, but never a late echo of older ones" {
    checked db targets=$A | at_version 3 | started | wanted >older.json
    checked db targets=192.0.2.13 | at_version 7 | started | wanted >newer.json
    { began_with_memory && checked db targets=$B | at_version 5 | seen ADDED && synced && checked db rise=x | at_version 8 | seen MODIFIED; } >before
    assert_equal "$({ cat before && seen ADDED <older.json && ended; } | must ep-compute | checks)" "want $B"
    assert_equal "$({ cat before && seen ADDED <newer.json && ended; } | must ep-compute | checks)" "want 192.0.2.13"
}

@test "the Lease goes when its Service is deleted or switched off, also while endpipe was down" {
    local off
    checked db targets=$A | tee service.json | started | wanted >lease.json
    { began_with_memory && cat service.json lease.json | seen ADDED && synced; } >before
    for off in "$(checked db targets=$A enable=false rise=x)" "$(checked db targets=$A enable=)" "$(service db)"; do
        { cat before && seen MODIFIED <<<"$off" && checked db rise=x | seen MODIFIED && ended; } | must ep-compute >out
        assert_equal "$(checks <out), $(lease_wants <out)" "leave, APPLY settings.$NS.db REMOVE settings.$NS.db"
        assert_equal "$(cat - lease.json <<<"$off" | started | lease_wants)" "REMOVE settings.$NS.db"
    done
    assert_regex "$({ cat before && seen DELETED <service.json && ended; } | must ep-compute | lease_wants)" REMOVE
    assert_equal "$(started <lease.json | lease_wants)" "REMOVE settings.$NS.db"
}

@test "the Leases of another shard or manager are neither removed nor overwritten" {
    checked db targets=$A | tee service.json | started | wanted >lease.json
    assert_equal "$(started elsewhere <lease.json | lease_wants)" ""
    { began_with_memory | sed 's/"Service"/&,"selector":"shard=1"/' && seen ADDED <lease.json && synced && ended; } | must ep-compute >out
    assert_equal "$(lease_wants <out)" ""
    sed 's/"endpipe"/"other"/' lease.json | cat - service.json | started >out
    assert_equal "$(checks <out), $(lease_wants <out)" "want $A, "
}

@test "without the right to the Leases, only a Service that lives on its last good settings is warned" {
    local gap='"apiVersion":"coordination.k8s.io/v1","kind":"Lease","namespace":"home"'
    {
        began_with_memory && echo "{\"type\":\"GAP\",$gap,\"forbidden\":true,\"reason\":\"no right\"}"
        { checked db targets=$A && checked fine targets=$B; } | seen ADDED && synced && checked db rise=x | seen MODIFIED
    } >before
    { cat before && ended; } | must ep-compute >out
    assert_equal "$(events <out | grep -v ^BadSetting), $(lease_wants <out)" \
        "CannotRemember: the last good settings would not outlive a restart: no right, "
    { cat before && echo "{\"type\":\"RESUMED\",$gap}" && ended; } | must ep-compute >out
    assert_equal "$(lease_wants <out)" "APPLY settings.$NS.db APPLY settings.$NS.fine"
    assert_equal "$(jq -r 'select(.action == "want") | [.problems[].reason] | join(" ")' out | tail -n 1)" BadSetting
}

@test "a Service that is left names who still shares with it, and its objects are handed on again" {
    local shared=".metadata.annotations = {\"endpoint-controller/share-with\": \"$NS\"}"
    checked db targets=$A check=none | stream | must ep-compute | must ep-health --replay --allow any | wanted >live.json
    {
        began && { checked db targets=service:far/web rise=x && NS=far service web "$shared" && cat live.json; } | seen ADDED && synced
        NS=far service web | seen MODIFIED && ended
    } | must ep-compute >out
    assert_equal "$(jq -r 'select(.type == "CHECK") | [.action, .sharedBy[]?] | join(":")' out | xargs)" \
        "rules leave:far live live leave live live"
}

# borrowed_slice: the objects of the Service db, with a pod of the namespace "far" at $A and one of "gone" at $B.
borrowed_slice() {
    checked db targets=$A,$B check=none | stream | must ep-compute | must ep-health --replay --allow any | wanted |
        jq -c --arg a $A 'select(.kind == "EndpointSlice")
            | .endpoints[] |= (.targetRef = {kind: "Pod", name: "web-1", namespace: (if .addresses[0] == $a then "far" else "gone" end)})'
}

@test "a Service whose lists cannot be read keeps the pods of each namespace for as long as that shares with it" {
    local bad shared=".metadata.annotations = {\"endpoint-controller/share-with\": \"$NS\"}"
    borrowed_slice >live.json
    for bad in target=service:far/web "targets=$A backup=service:far/web" targets=service:far//web; do
        # shellcheck disable=SC2086 # one case has two settings
        { began && { checked db $bad && NS=far service web "$shared" && NS=gone service web && cat live.json; } | seen ADDED && synced; } >before
        { cat before && ended; } | must ep-compute | must ep-health --replay --allow any >out
        assert_equal "$(ready <out)" $A
        { cat before && NS=far service web | seen MODIFIED && ended; } | must ep-compute | must ep-health --replay --allow any >out
        assert_equal "$(wanted <out | jq -c .endpoints)" '[]'
    done
}

@test "a Service that is left, and whose lists can be read, keeps only the pods of the lenders that it lists" {
    local shared=".metadata.annotations = {\"endpoint-controller/share-with\": \"$NS\"}"
    { checked db targets=service:far/web rise=x && NS=far service web "$shared" && NS=gone service web "$shared" && borrowed_slice; } |
        stream | must ep-compute | must ep-health --replay --allow any >out
    assert_equal "$(ready <out)" $A
}
