#!/usr/bin/env bats
# A server that refuses, fails or goes away. See docs/operate.md.

load ../helpers/common
load ../helpers/processes
load ../helpers/faults

setup_file() { fault_cluster_up; }
teardown_file() { cluster_down; }

# no_more_than RATE PATTERN: the proxy saw at most RATE such requests a second since $since, with
# four seconds' worth for the first, quick retries.
no_more_than() {
    local count
    count=$(grep -cE "^$2" proxy.out)
    ((count <= $1 * (SECONDS - since + 4))) || fail "$count requests in $((SECONDS - since)) s: $2"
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

make_guest_admin() {
    kubectl create clusterrolebinding guest --clusterrole cluster-admin --user guest
    eventually kubectl --token guest auth can-i list pods
}

@test "RBAC is withdrawn and restored" {
    scene
    make_guest_admin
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
    make_guest_admin
    ends_well
    assert grep -q 'pods.*in touch again' pipeline.err
}

@test "a write that can never succeed is reported once, and blocks nothing else" {
    begin_with_a_rejection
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
