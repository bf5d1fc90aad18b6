# shellcheck shell=bash
# What the parts of the benchmark share. Each prints one JSON object for each run: the part, who
# was measured, and the figures.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH=$root/bin:$root/build/obj/tools:$PATH:/usr/sbin
stores=$root/build/bench/stores
: "${RUNS:=3}"

say() { echo "bench: $*" >&2; }
die() { say "$*" && exit 1; }

# label PART WHO
label() {
    jq -c --arg part "$1" --arg who "$2" '{$part, $who} + .'
}

# shape_of large | small | one-service | no-pods: sets the size of that cluster.
# shellcheck disable=SC2034
shape_of() {
    case $1 in
    large) pods=15000 services=750 nodes=500 namespaces=15 slices=750 changes=400 ;;
    no-pods) pods=0 services=750 nodes=500 namespaces=15 ;;
    small) pods=2000 services=100 nodes=66 namespaces=2 slices=100 changes=300 ;;
    one-service) pods=5000 services=1 nodes=500 namespaces=1 slices=50 changes=40 ;;
    *) die "no cluster is called $1" ;;
    esac
    shape=(--pods "$pods" --services "$services" --namespaces "$namespaces")
}

# start_cluster [NAME]: until the script ends, with the objects that bench/load has stored under
# that name. Only under "scripts/cluster isolate".
start_cluster() {
    CLUSTER_DIR=$(mktemp -d)
    export CLUSTER_DIR KUBECONFIG=$CLUSTER_DIR/kubeconfig PATH=$KUBEBUILDER_ASSETS:$PATH
    trap '"$root/scripts/cluster" stop; rm -rf "$CLUSTER_DIR"' EXIT
    (($# == 0)) || cp -R "$stores/$1" "$CLUSTER_DIR/etcd"
    "$root/scripts/cluster" start >&2
}
