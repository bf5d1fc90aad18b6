# shellcheck shell=bash
# Random clusters, and kube-controller-manager as the judge of what they should come to.

export UPSTREAM_SLICES=endpointslice-controller.k8s.io

# churn SEED CHANGES [OPTION]...: makes random-cluster's objects in $NS, and changes them.
churn() {
    random-cluster --namespace "$NS" --seed "$1" --changes "$2" "${@:3}" | play-events
}

# meaning: what the slices and Endpoints on stdin mean; see meaning.jq.
meaning() {
    jq -csS -f "$ROOT/tests/bats/meaning.jq"
}

# listed KIND PATH: the objects of a listing, one a line.
listed() {
    api "$2" | jq -c --arg kind "$1" '.items[] | .kind = $kind'
}

live_services() { listed Service "/api/v1/namespaces/$NS/services"; }

slices_path() {
    echo "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?labelSelector=endpointslice.kubernetes.io/managed-by=$1"
}

# live_meaning [MANAGER]: the meaning of the slices in $NS that MANAGER (endpipe) keeps.
live_meaning() {
    { live_services && listed EndpointSlice "$(slices_path "${1:-endpipe}")"; } | meaning
}

# same_meaning FILE COMMAND...: whether COMMAND prints FILE, which must say something.
same_meaning() {
    [[ -s $1 ]] || fail "$1 is empty" || return
    "${@:2}" | diff "$1" - | cut -c 1-600 | head -n 20 | { ! grep ''; }
}

# controllers_settle NAME,... CONDITION [FLAG]...: runs kube-controller-manager from cold until
# CONDITION succeeds and the namespace's slices and Endpoints have stopped changing.
controllers_settle() {
    local before after status=0
    cluster start-controllers "$1" "${@:3}"
    eventually -t 90 "$2" || status=$?
    while ((status == 0)); do
        after=$({ api "/api/v1/namespaces/$NS/endpoints" &&
            api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"; } |
            jq -c '.items[] | del(.metadata)' | cksum)
        [[ $after != "${before:-}" ]] || break
        before=$after
        sleep 1
    done
    cluster stop-one controllers
    return "$status"
}

# Whether upstream has a slice for each family of each Service that selects pods.
upstream_has_every_service() {
    { live_services && listed EndpointSlice "$(slices_path "$UPSTREAM_SLICES")"; } | jq -es '
        [.[] | select(.kind == "Service" and .spec.selector) | [.metadata.uid] + (.spec.ipFamilies[]? | [.])]
        - [.[] | [.metadata.ownerReferences[0].uid, .addressType]] == []'
}

# upstream_slices [FLAG]...: has the real controller write the slices of $NS from cold, beside ours.
upstream_slices() {
    api "$(slices_path "$UPSTREAM_SLICES")" -X DELETE -o /dev/null
    controllers_settle endpointslice-controller upstream_has_every_service "$@"
}

# matches_upstream [MANAGER]: waits for our slices in $NS to mean what the real controller computes
# from cold. Call it when the churn is over; the pipeline may still be running.
matches_upstream() {
    upstream_slices
    live_meaning "$UPSTREAM_SLICES" >upstream.meaning
    eventually same_meaning upstream.meaning live_meaning "${1:-endpipe}"
}
