#!/usr/bin/env bats
# The watches that a pipeline can do without: Pods and Nodes on demand, and the Leases of its memory.
# shellcheck disable=SC2030,SC2031

load ../../helpers/common
load ../../helpers/watch

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

ON_DEMAND=(services 'pods,nodes?on-demand')

# asking NAME ANNOTATION [ENABLE]: a Service that has that annotation.
asking() {
    service "$1" "del(.spec.selector) | .metadata.annotations =
        {\"endpoint-controller/enable\": \"${3:-true}\", \"endpoint-controller/$2\": \"app=web\"}"
}

@test "pods are watched from the first Service that needs them until the last has gone" {
    { pod web-1 192.0.2.11 && service plain && asking off selector false; } | put
    start watch k8s-watch -n "$NS" "${ON_DEMAND[@]}"
    eventually prints "ADDED off, ADDED plain, SYNCED" told watch.out
    assert_equal "$(head -n 1 watch.out | jq -c '[.resources[].onDemand]')" '[null,true,true]'
    asking a selector | put
    eventually grep -q RESUMED watch.out
    assert_equal "$(records GAP watch.out | jq -c '[.kind, .namespace, .pending, .forbidden]')" "[\"Pod\",\"$NS\",true,null]"
    asking b selector | put
    asking a selector | delete
    eventually grep -q DELETED watch.out
    pod web-2 192.0.2.12 | put
    eventually prints 2 grep -c web-2 watch.out
    asking b selector false | put
    eventually prints 2 grep -c RESUMED watch.out
    pod web-3 192.0.2.13 | put
    asking c node-selector | put
    eventually prints 3 grep -c RESUMED watch.out
    assert_equal "$(sed 1,/SYNCED/d watch.out | told)" "GAP, ADDED a, ADDED web-1, RESUMED, ADDED b, DELETED a, \
ADDED web-2, MODIFIED web-2, MODIFIED b, GAP, DELETED web-1, DELETED web-2, RESUMED, GAP, ADDED c, ADDED node-1, RESUMED"
    { asking b selector && asking c node-selector; } | delete
}

@test "--once waits for the pods of just the namespaces that need them" {
    { namespace other && NS=other pod web-9 192.0.2.19 && pod web-1 192.0.2.11 && asking a selector; } | put
    run -0 k8s-watch --once "${ON_DEMAND[@]}"
    assert_regex "$(told <<<"$output")" 'GAP, ADDED a, .*ADDED web-1, RESUMED, SYNCED$'
    refute_output --partial web-9
    refute_output --partial node-1\",\"uid
}

@test "a refused watch names the permission, holds up nothing, and starts once it is granted" {
    account reader
    grant_account reader list,watch services
    { pod web-1 192.0.2.11 && asking a selector; } | put
    run -0 --separate-stderr k8s-watch --kubeconfig reader --once -n "$NS" "${ON_DEMAND[@]}"
    assert_equal "$(told <<<"$output")" "GAP, ADDED a, GAP, SYNCED"
    start watch k8s-watch --kubeconfig reader -n "$NS" "${ON_DEMAND[@]}"
    eventually grep -q HEARTBEAT watch.out
    assert_equal "$(jq -r 'select(.forbidden).reason' watch.out)" \
        "endpipe needs permission to list and watch pods in the namespace $NS"
    service b | put
    eventually grep -q '"name":"b"' watch.out
    grep -q SYNCED watch.out
    grant_account reader list,watch pods
    eventually grep -q RESUMED watch.out
    assert_regex "$(told watch.out)" 'ADDED b, ADDED web-1, RESUMED$'
    assert_equal "$(grep -c 'HTTP 403' watch.err)" 1
}

@test "what cannot work on demand is refused" {
    run -100 k8s-watch services 'endpoints?on-demand'
    assert_output --partial "only pods and nodes can be watched on demand"
    run -100 k8s-watch 'pods?on-demand'
    assert_output --partial "watch services too"
    k8s-watch --once -n "$NS" "${ON_DEMAND[@]}" endpointslices >stream
    run -100 ep-compute slices <stream
    assert_output --partial "the slices job needs pods"
}

@test "memory is the marked Leases of one namespace, whichever others are watched" {
    { namespace home && memory_lease primary.shop.db && memory_lease leader 'del(.metadata.labels)' &&
        memory_lease primary.shop.other ".metadata.namespace = \"$NS\""; } | put
    assert_equal "$(ENDPIPE_LEASE=home/leader listed_names -n "$NS" memory)" primary.shop.db
    assert_equal "$(ENDPIPE_LEASE=home/leader listed_names --memory-namespace "$NS" memory)" primary.shop.other
    assert_equal "$(ENDPIPE_MEMORY_NAMESPACE=home listed_names -n "$NS")" primary.shop.db
    assert_equal "$(k8s-watch --once memory | jq -r '.resources[]?.namespace')" default
}

@test "a refused memory is a gap that holds up nothing, and ends once it is granted" {
    account reader
    grant_account reader list,watch services
    { service a && memory_lease primary.shop.db ".metadata.namespace = \"$NS\""; } | put
    start watch k8s-watch --kubeconfig reader -n "$NS" --memory-namespace "$NS" services memory
    eventually prints "ADDED a, GAP, SYNCED" told watch.out
    assert_equal "$(jq -r 'select(.forbidden).reason' watch.out)" \
        "endpipe needs permission to list and watch leases in the namespace $NS"
    grant_account reader list,watch leases
    eventually prints "ADDED a, GAP, SYNCED, ADDED primary.shop.db, RESUMED" told watch.out
}

@test "the limit on descriptors is raised, and a Service that a shortage hits gets an Event until a watch is free" {
    local n spaces=("$NS"-{1..16})
    for n in "${spaces[@]}"; do namespace "$n" && NS=$n asking a selector; done | put
    run -0 bash -c 'ulimit -Sn 16 && exec k8s-watch --once "$@"' - -n "$(IFS=, && echo "${spaces[*]:0:6}")" "${ON_DEMAND[@]}"
    assert_equal "$(grep -c RESUMED <<<"$output")" 6
    start watch bash -c 'ulimit -n 40 && exec k8s-watch "$@"' - "${ON_DEMAND[@]}"
    eventually prints 10 grep -c RESUMED watch.out
    { cat watch.out && ended; } | must ep-compute >out
    n=$(jq -r 'select(.reason == "CannotWatch").object.metadata.namespace' out | grep -m 1 "^$NS-")
    assert_regex "$(records EVENT out | jq -r .message)" "endpipe cannot watch pods in $n: its limit of 40 open files allows no more watches"
    for n in $(jq -r 'select(.type == "RESUMED").namespace' watch.out); do NS=$n asking a selector; done | delete
    eventually prints 16 bash -c "jq -r 'select(.type == \"RESUMED\").namespace' watch.out | sort -u | grep -c '^$NS-'"
}

@test "after a typo in selector and a restart, the pods of the last good settings are still watched and published" {
    local once=("$PIPELINES/targets" --once -n "$NS" --memory-namespace "$NS")
    { pod web-1 192.0.2.11 && asking a selector; } | put
    run -0 "${once[@]}"
    kubectl -n "$NS" annotate service a endpoint-controller/selector- endpoint-controller/selecter=app=web
    pod web-2 192.0.2.12 | put
    run -0 "${once[@]}"
    assert_output --partial "the last good settings stay in force"
    assert_equal "$(ready_in a)" "192.0.2.11 192.0.2.12"
    kubectl -n "$NS" annotate service a endpoint-controller/enable-
    run -0 "${once[@]}"
    assert_equal "$(listed_names --memory-namespace "$NS" memory)$(ready_in a)" ""
}
