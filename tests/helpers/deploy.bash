# shellcheck shell=bash
# A cluster that audits its ServiceAccounts, and ways to deploy a pipeline on it and remove it.

setup_file() {
    export AUDIT=$BATS_FILE_TMPDIR/audit.log KUBECACHEDIR=$BATS_FILE_TMPDIR/kubectl HELM_CACHE_HOME=$BATS_FILE_TMPDIR/helm
    cat >"$BATS_FILE_TMPDIR/audit.yaml" <<'END'
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
END
    installed_up usr --audit-policy-file="$BATS_FILE_TMPDIR/audit.yaml" --audit-log-path="$AUDIT"
    controllers_on
}

# controllers_on [NAME]...: starts the controllers afresh: those that make pods and tokens, and these.
# "helm uninstall --cascade foreground" needs the garbage collector, which would delete a bystander.
# shellcheck disable=SC2120 # tests give more
controllers_on() {
    local names=({deployment,replicaset,statefulset,daemonset,namespace,serviceaccount-token}-controller "$@")
    cluster stop-one controllers
    cluster start-controllers "$(IFS=, && echo "${names[*]}")" --service-account-private-key-file=sa.key
}

teardown_file() { installed_down; }

setup() {
    common_setup
    cp -R "$ROOT/deploy" .
}

teardown() {
    local name
    for name in first second; do
        if [[ -f $name.pid ]]; then stop_container "$name" || true; fi
    done
    common_teardown
}

# deploy PIPELINE: applies it, and runs the first of its two pods, $POD.
deploy() {
    export pipeline=$1
    run -0 follow deploy 'Deploy with kustomize'
    refute_output --partial Warning
    eventually pod_of "endpipe-$1" 1
    POD=$(pod_of "endpipe-$1")
    jq -e '.spec | .securityContext.runAsNonRoot and (.containers[0]
        | .securityContext.readOnlyRootFilesystem and .image == "registry.example/endpipe:0.1.0")' <<<"$POD"
    start_container first "$POD"
    eventually kubelet_probe "$POD" readinessProbe
    kubelet_probe "$POD" livenessProbe
}

# run_pod NAMESPACE COMPONENT: runs that pod of the chart, $POD, as "first", until it is ready.
run_pod() {
    eventually pod_for "$1" "$2"
    POD=$(pod_for "$1" "$2")
    start_container first "$POD"
    eventually kubelet_probe "$POD" readinessProbe
}

# refused_requests ACCOUNT: the requests of that ServiceAccount that RBAC refused.
refused_requests() {
    jq -r --arg account ":$1" 'select((.user.username | endswith($account)) and .responseStatus.code == 403)
        | "\(.verb) \(.requestURI)"' "$AUDIT"
}

# keeps_to_role ACCOUNT DIRECTORY: nothing was refused, and what was granted was used. Exempt are
# "get", for recovery from a conflict, Events, finalizers, whose check leaves no trace, and what
# endpipe-targets watches only once a Service asks for it.
keeps_to_role() {
    local granted
    granted=$(kubectl create --dry-run=client -o json -k "$2" | jq -sc '[.[].rules[]? | "\(.verbs[]) \(.resources[])"]')
    # shellcheck disable=SC2016 # for jq
    run -0 jq -rs --arg account ":$1" --argjson granted "$granted" '
        map(select(.objectRef and (.user.username | endswith($account))) | .did = "\(.verb) \(.objectRef.resource)")
        | (.[] | select(.responseStatus.code == 403) | "refused: \(.did)"),
          ($granted - map(.did) | .[] | select(test("^get | events$|/finalizers$") | not)
           | select($account != ":endpipe-targets" or (test(" (pods|nodes)$") | not)) | "never used: \(.)")' "$AUDIT"
    assert_output ""
}

# Everything in $NS that tells where traffic goes, by kind and Service.
published_kinds() {
    { api "/api/v1/namespaces/$NS/endpoints" && api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"; } |
        jq -rs '[.[] | (.kind | rtrimstr("List")) as $kind | .items[].metadata
                 | "\($kind)/\(.labels["kubernetes.io/service-name"] // .name)"] | unique | join(" ")'
}

# bystander SERVICE MANAGER OWNER_KIND [JOB]: a slice that another pipeline or controller wrote.
bystander() {
    jq -cn --arg name "$1" --arg manager "$2" --arg owner "$3" --arg job "${4:-}" '{
        apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", endpoints: [],
        metadata: {name: $name, namespace: env.NS, ownerReferences: [{apiVersion: "v1", kind: $owner, name: $name, uid: "1"}],
            labels: ({"kubernetes.io/service-name": $name, "endpointslice.kubernetes.io/managed-by": $manager}
                + if $job == "" then {} else {"endpoint-controller/job": $job} end)}}' | put
}

# Stops the pod as a kubelet would, and removes what it wrote.
uninstall() {
    if [[ -f first.pid ]]; then stop_container first; fi
    keeps_to_role "endpipe-$pipeline" "my-$pipeline"
    follow deploy "After $pipeline"
}

# hand_made NAME ADDRESS: Endpoints for a Service with no selector.
hand_made() {
    printf '{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"%s","namespace":"%s"},%s}\n' "$1" "$NS" \
        '"subsets":[{"addresses":[{"ip":"'"$2"'"}],"ports":[{"name":"http","port":8080}]}]'
}

addresses_in() { api "/api/v1/namespaces/$NS/endpoints/$1" | jq -r '[.subsets[]?.addresses[]?.ip] | join(" ")'; }
set_annotation() { service "$1" "{apiVersion, kind, metadata} | .metadata.annotations[\"endpoint-controller/$2\"] = \"$3\"" | put; }
