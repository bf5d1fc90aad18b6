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

# no_more_than RATE PATTERN: the proxy saw at most RATE such requests a second since $since, with
# four seconds' worth for the first, quick retries.
no_more_than() {
    local count
    count=$(grep -cE "^$2" proxy.out)
    ((count <= $1 * (SECONDS - since + 4))) || fail "$count requests in $((SECONDS - since)) s: $2"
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

@test "a storm of 429 is waited out as Retry-After asks" {
    scene
    start_proxy
    start pipeline proxied "$PIPELINES/slices"
    begin
    since=$SECONDS
    faults '429 1 *'
    rounds 4 # the watches are still open, so writes are tried
    struck 1 '429 (PUT|POST|DELETE)'
    cut_watches
    struck 3 '429 GET .*/pods'
    faults '429 3 *'
    rounds 4
    faults
    no_more_than 1 '429 GET .*/pods'
    no_more_than 8 '429 (PUT|POST|DELETE)'
    ends_well
    assert grep -q '"outcome":"throttled"' pipeline.out
}

@test "a storm of 5xx is retried without spinning" {
    scene
    start_proxy
    start pipeline proxied "$PIPELINES/slices"
    begin
    faults '500 2 P*' '504 2 DELETE *'
    rounds 8
    struck 2 500
    since=$SECONDS
    faults '503 1 *'
    cut_watches
    struck 6 '503 GET .*/pods'
    faults
    no_more_than 2 '503 GET .*/pods'
    no_more_than 12 '503 [A-Z]* .*/endpointslices'
    ends_well
    assert grep -q '"outcome":"server-error"' pipeline.out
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

grant() {
    kubectl create clusterrolebinding guest --clusterrole cluster-admin --user guest
    eventually kubectl --token guest auth can-i list pods
}

@test "RBAC is withdrawn and restored" {
    scene
    grant
    sed 's/token: admin/token: guest/' "$KUBECONFIG" >guest.yaml
    start_proxy --kubeconfig guest.yaml
    start pipeline proxied "$PIPELINES/slices"
    begin
    kubectl delete clusterrolebinding guest
    eventually grep -q '"outcome":"forbidden"' pipeline.out # an open watch outlives its right
    cut_watches
    eventually grep -q 'k8s-watch: .*pods.*403.*forbidden' pipeline.err
    rounds 20 # far longer than a pipeline would put up with at its start
    run -0 grep -c 'k8s-watch: .* pods.*403' pipeline.err
    assert_output 1
    grant
    ends_well
    assert grep -q 'pods.*in touch again' pipeline.err
}

@test "SIGKILL of each stage, in the midst of writes" {
    local stage
    scene
    start pipeline "$PIPELINES/slices"
    begin
    for stage in $STAGES; do kill_and_restart "$stage" await_write; done
    ends_well
}

# cut_after STAGE BYTES: a pipeline in which that stage seems to die after so many bytes.
cut_after() {
    local stage=$1 bytes=$2
    link() { if [[ $1 == "$stage" ]]; then exec stdbuf -o0 head -c "$bytes"; else exec cat; fi; }
    k8s-watch services pods nodes endpointslices | link k8s-watch | ep-compute slices |
        link ep-compute | ep-health | link ep-health | timeout 60 k8s-apply
}

@test "each stage dies in mid-line, during its listing and after" {
    local stage bytes
    scene
    start pipeline "$PIPELINES/slices"
    begin
    stop pipeline
    for stage in k8s-watch ep-compute ep-health; do
        for bytes in $((RANDOM % 4000 + 2000)) $((RANDOM % 9000 + 36000)); do
            echo "$stage dies after $bytes bytes"
            run -111 cut_after "$stage" "$bytes"
        done
    done
    start pipeline "$PIPELINES/slices"
    ends_well
}

@test "a Service is deleted and re-made under one name, seen and unseen" {
    scene
    start pipeline "$PIPELINES/slices"
    begin
    for _ in 1 2 3; do
        service db | delete && service db | put
        rounds 1
    done
    kill -STOP "$(<pipeline.pid)"
    service db | delete && service db | put
    rounds 2
    kill -CONT "$(<pipeline.pid)"
    rounds 1
    stop pipeline
    service db | delete && service db | put
    start pipeline "$PIPELINES/slices"
    ends_well # the comparison includes the owner's uid
}

@test "a write that can never succeed is reported once, and blocks nothing else" {
    scene
    forbid_slices_of poison
    start pipeline "$PIPELINES/slices"
    begin
    service poison | put
    eventually grep -q '"outcome":"rejected"' pipeline.out
    pod poison-1 198.18.3.1 | put
    rounds 8
    ends_well
    run -0 grep -c poison pipeline.err
    assert_output 1
    (($(grep -c '"outcome":"rejected"' pipeline.out) <= 4))
    run -0 kubectl -n "$NS" get events --field-selector reason=FailedToWrite -o 'jsonpath={.items[*].involvedObject.name}'
    assert_output poison
}

@test "the API server crashes, and comes back" {
    scene
    pod web-51 198.18.1.51 | put
    start pipeline "$PIPELINES/slices"
    begin
    rounds 1
    cluster stop-one apiserver
    eventually grep -q 'k8s-watch: .*trying again' pipeline.err
    etcdctl del "/registry/pods/$NS/web-51" # as another API server might
    restart_apiserver
    ends_well
    assert grep -q 'pods.*in touch again' pipeline.err
}
