# shellcheck shell=bash
# Random clusters, and kube-controller-manager as the judge of what they should come to.

export UPSTREAM_SLICES=endpointslice-controller.k8s.io

# churn SEED CHANGES [OPTION]...: makes random-cluster's objects in $NS, and changes them.
churn() {
    random-cluster --namespace "$NS" --seed "$1" --changes "$2" "${@:3}" | play-events
}

# meaning: what the slices and Endpoints on stdin mean; see meaning.jq.
meaning() {
    jq -csS -f "$ROOT/tests/helpers/meaning.jq"
}

# listed_objects KIND PATH: the objects of a listing, one a line.
listed_objects() {
    api "$2" | jq -c --arg kind "$1" '.items[] | .kind = $kind'
}

live_services() { listed_objects Service "/api/v1/namespaces/$NS/services"; }

slices_path() {
    echo "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?labelSelector=endpointslice.kubernetes.io/managed-by=$1"
}

# live_meaning [MANAGER]: the meaning of the slices in $NS that MANAGER (endpipe) keeps.
live_meaning() {
    { live_services && listed_objects EndpointSlice "$(slices_path "${1:-endpipe}")"; } | meaning
}

# same_meaning FILE COMMAND...: whether COMMAND prints FILE, which must say something.
same_meaning() {
    [[ -s $1 ]] || fail "$1 is empty" || return
    "${@:2}" | diff "$1" - | cut -c 1-600 | head -n 20 | { ! grep ''; }
}

# slowly COMMAND...: for "eventually", when each try is costly.
slowly() {
    "$@" || { sleep 1 && false; }
}

# Waits for a second in which no slice or Endpoints object of $NS changes.
until_quiet() {
    local before='' after
    while after=$({ api "/api/v1/namespaces/$NS/endpoints" &&
        api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"; } |
        jq -c '[.items[].metadata.resourceVersion]') && [[ $after != "$before" ]]; do
        before=$after
        sleep 1
    done
}

# controllers_settle NAME,... CONDITION [FLAG]...: runs kube-controller-manager from cold until the
# command CONDITION succeeds and all is quiet.
controllers_settle() {
    local status=0
    cluster start-controllers "$1" "${@:3}"
    eventually -t 90 slowly "$2" && until_quiet || status=$?
    cluster stop-one controllers
    return "$status"
}

# Whether upstream has a slice for each family of each Service that selects pods.
upstream_has_every_service() {
    { live_services && listed_objects EndpointSlice "$(slices_path "$UPSTREAM_SLICES")"; } | jq -es '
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
    eventually slowly same_meaning upstream.meaning live_meaning "${1:-endpipe}"
}

# Auto hints may go to any of several endpoints, so only their number for each zone has a meaning,
# and within limits even that may depend on the past. This keeps only whether there is a hint.
blur_hints() {
    jq -c '(.endpoints[]? | select(.hints).hints.forZones) |= true'
}

# settles_as_from_cold SEED CHANGES [OPTION]...: puts random-cluster's events and our own writes
# through simulate-cluster, and compares the result with computing from cold.
settles_as_from_cold() {
    local jobs=(ep-compute slices endpoints mirror --max-endpoints-per-slice $((1 + $1 % 5))) blur=cat
    [[ $* != *--auto-hints* ]] || blur=blur_hints
    random-cluster --seed "$1" --changes "$2" "${@:3}" |
        simulate-cluster --seed "$1" -- "${jobs[@]}" >settled 2>simulation.log ||
        fail "seed $1: $(tail -n 3 simulation.log | cut -c 1-2000)" || return
    {
        grep '^{"apiVersion":"v1","kind":"Service"' settled
        grep -v '"kind":"EndpointSlice"' settled | stream | "${jobs[@]}" 2>/dev/null |
            sed -n 's/^{"type":"APPLY",[^{]*\(.*\)}$/\1/p'
    } | "$blur" | meaning >cold.meaning
    "$blur" <settled | same_meaning cold.meaning meaning || fail "seed $1 differs from cold"
}

# writes_nothing PIPELINE [OPTION]...: whether one pass of it over $NS finds nothing to write.
writes_nothing() {
    "$PIPELINES/$1" --namespace "$NS" --once "${@:2}" >pass.out || return
    [[ $(writes pass) == 0 ]] || fail "$(records RESULT pass.out | cut -c 1-400)"
}

# slices_agree SEED CHANGES [OPTION]...: the whole comparison for pipelines/slices.
slices_agree() {
    local size=(--max-endpoints-per-slice 4)
    start pipeline "$PIPELINES/slices" --namespace "$NS" "${size[@]}"
    churn "$@"
    matches_upstream
    (($(grep -c targetRef upstream.meaning) > 20))
    eventually -t 90 slowly writes_nothing slices --dry-run "${size[@]}"
    stop pipeline
    writes_nothing slices "${size[@]}"
    writes_nothing slices --manager upstream --dry-run
    writes_nothing slices --manager upstream
}

live_endpoints() { listed_objects Endpoints "/api/v1/namespaces/$NS/endpoints"; }

# legacy_meaning MANAGER: of the controllers' Endpoints in $NS, and the slices that MANAGER mirrors.
legacy_meaning() {
    { live_services && live_endpoints && listed_objects EndpointSlice "$(slices_path "$1")"; } | meaning
}

selecting_services() {
    live_services | jq -r 'select(.spec.selector and .spec.type != "ExternalName").metadata.name'
}

upstream_has_every_endpoints() {
    ! selecting_services | grep -vxFf <(live_endpoints | jq -r .metadata.name)
}

# Compares our Endpoints and mirrored slices with the real controllers', and then takes theirs over.
# Both want the same Endpoints objects, so ours are noted and deleted first.
endpoints_match_upstream() {
    local name
    legacy_meaning endpipe >our.meaning
    for name in $(selecting_services); do
        api "/api/v1/namespaces/$NS/endpoints/$name" -X DELETE -o /dev/null
    done
    controllers_settle endpoints-controller,endpointslice-mirroring-controller upstream_has_every_endpoints
    same_meaning our.meaning legacy_meaning endpointslicemirroring-controller.k8s.io
    writes_nothing endpoints --manager upstream --dry-run
    writes_nothing endpoints --manager upstream
}

# endpoints_agree SEED CHANGES [OPTION]...: the whole comparison for pipelines/endpoints.
endpoints_agree() {
    start pipeline "$PIPELINES/endpoints" --namespace "$NS"
    churn "$@" --endpoints
    eventually -t 90 slowly writes_nothing endpoints --dry-run
    stop pipeline
    writes_nothing endpoints
    endpoints_match_upstream
    grep -q '"subset"' our.meaning
}

# Like upstream_slices. The controller can reach a Service before it has counted the Nodes, and never
# comes back to it, so it is made to start over once it is warm.
upstream_hinted_slices() {
    cluster start-controllers endpointslice-controller
    eventually -t 90 slowly upstream_has_every_service
    until_quiet
    api "$(slices_path "$UPSTREAM_SLICES")" -X DELETE -o /dev/null
    eventually slowly upstream_has_every_service
    until_quiet
    cluster stop-one controllers
}

# hint_counts: for each Service and family of the slices on stdin, how many hints each zone has.
hint_counts() {
    jq -rs 'group_by([.metadata.labels["kubernetes.io/service-name"], .addressType])[]
        | [.[0] | .metadata.labels["kubernetes.io/service-name"], .addressType]
          + ([.[].endpoints[]?.hints.forZones[]?.name] | group_by(.) | map("\(.[0])=\(length)"))
        | join(" ")'
}
