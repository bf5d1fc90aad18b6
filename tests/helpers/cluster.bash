# shellcheck shell=bash
# A real API server for one test file: call cluster_up in setup_file, and cluster_down in
# teardown_file. Each test then gets a Kubernetes namespace of its own, $NS.

export CLUSTER_DIR=$BATS_FILE_TMPDIR/cluster

cluster() {
    "$ROOT/scripts/cluster" "$@"
}

# cluster_up [APISERVER FLAG]...: with one node, node-1, in zone-a.
cluster_up() {
    mkdir -p "$CLUSTER_DIR"
    GOGC=300 cluster start "$@" # trades memory for a faster start
    node node-1 zone-a | put
}

cluster_down() { cluster stop; }
cluster_is_up() { [[ -f $CLUSTER_DIR/apiserver.pid ]]; }

# api PATH [CURL OPTION]...: much cheaper than kubectl.
api() {
    curl -sS -m 30 --fail-with-body --cacert "$CLUSTER_DIR/ca.crt" -A test \
        -H 'Authorization: Bearer admin' "${@:2}" "https://127.0.0.1:6443$1"
}

# Creates the manifests on stdin, status included; one that exists is taken as a merge patch.
put() { put-objects "$@"; }

# Like put, but the server gives out the cluster IP of each Service.
create() { sed 's/"clusterIP":"[0-9.]*",//' | put; }

# delete [GRACE SECONDS]: deletes the objects on stdin. A pod given grace stays, terminating.
delete() { put-objects --delete --grace "${1:-0}"; }

# slices_of SERVICE: its live slices, one a line.
slices_of() {
    api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?labelSelector=kubernetes.io/service-name=$1" |
        jq -c '.items[]'
}

# ready_in SERVICE: its ready addresses, sorted, on one line.
ready_in() {
    slices_of "$1" | jq -rs '[.[].endpoints[]? | select(.conditions.ready) | .addresses[0]] | unique | join(" ")'
}
