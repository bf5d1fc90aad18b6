#!/usr/bin/env bats
# The kustomizations, deployed and removed as docs/deploy.md says. Each pipeline runs as its pod
# would, and is put through every kind of write, so that its role is shown to be enough and no more.

load helpers
load shipping
load pods

setup_file() {
    export AUDIT=$BATS_FILE_TMPDIR/audit.log KUBECACHEDIR=$BATS_FILE_TMPDIR/kubectl
    cat >"$BATS_FILE_TMPDIR/audit.yaml" <<'END'
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
END
    cluster_up --audit-policy-file="$BATS_FILE_TMPDIR/audit.yaml" --audit-log-path="$AUDIT"
    cluster start-controllers deployment-controller,replicaset-controller,namespace-controller
    public_up
    install_built "$PUBLIC/usr"
}

teardown_file() {
    cluster_down
    public_down
}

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
    run -0 follow deploy Deploy
    refute_output --partial Warning
    eventually pod_of "endpipe-$1" 1
    POD=$(pod_of "endpipe-$1")
    jq -e '.spec | .securityContext.runAsNonRoot and (.containers[0]
        | .securityContext.readOnlyRootFilesystem and .image == "registry.example/endpipe:0.1.0")' <<<"$POD"
    start_container first "$POD"
    eventually probe "$POD" readinessProbe
    probe "$POD" livenessProbe
}

# keeps_to_role ACCOUNT DIRECTORY: nothing was refused, and what was granted was used. Exempt are
# "get", for recovery from a conflict, Events, and finalizers, whose check leaves no trace.
keeps_to_role() {
    local granted
    granted=$(kubectl create --dry-run=client -o json -k "$2" | jq -sc '[.[].rules[]? | "\(.verbs[]) \(.resources[])"]')
    # shellcheck disable=SC2016 # for jq
    run -0 jq -rs --arg account ":$1" --argjson granted "$granted" '
        map(select(.objectRef and (.user.username | endswith($account))) | .did = "\(.verb) \(.objectRef.resource)")
        | (.[] | select(.responseStatus.code == 403) | "refused: \(.did)"),
          ($granted - map(.did) | .[] | select(test("^get | events$|/finalizers$") | not) | "never used: \(.)")' "$AUDIT"
    assert_output ""
}

# Everything in $NS that tells where traffic goes, by kind and Service.
published() {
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
annotate() { service "$1" "{apiVersion, kind, metadata} | .metadata.annotations[\"endpoint-controller/$2\"] = \"$3\"" | put; }
events() { api "/api/v1/namespaces/$NS/events" | jq -e '.items[0]'; }
leader() { api "/apis/coordination.k8s.io/v1/namespaces/endpipe-$pipeline/leases/leader" | jq -re '.spec.holderIdentity | select(. != "")'; }

@test "targets: two replicas fail over under their Lease, and uninstalling leaves nothing" {
    local holder
    checked_service
    deploy targets
    eventually prints 192.0.2.10 ready_in db
    holder=$(leader)
    start_container second "$(pod_of endpipe-targets 1)" --metrics-address :9091 # they share a network here
    eventually curl -fsS http://192.0.2.1:9091/readyz
    annotate db enable false
    eventually prints "" published
    annotate db enable true
    eventually prints 192.0.2.10 ready_in db
    assert_equal "$(writes second)" 0
    stop_container first
    annotate db targets "192.0.2.10, 192.0.2.12, 192.0.2.999"
    start other socat TCP-LISTEN:8080,bind=192.0.2.12,fork,reuseaddr /dev/null
    eventually prints "192.0.2.10 192.0.2.12" ready_in db
    eventually prints "192.0.2.10 192.0.2.12" addresses_in db
    eventually events
    assert [ "$(leader)" != "$holder" ]
    stop_container second
    bystander web endpipe Service
    prints "EndpointSlice/db EndpointSlice/web Endpoints/db" published
    follow deploy Uninstalling
    run -22 api "/api/v1/namespaces/endpipe-$pipeline"
    run -22 api "/apis/rbac.authorization.k8s.io/v1/clusterroles/endpipe-$pipeline"
    uninstall
    prints EndpointSlice/web published
    service db | delete
}

@test "cosmos: runs with no right to slices, Events or deletion" {
    start backend socat TCP-LISTEN:80,fork,reuseaddr /dev/null
    deploy cosmos
    service rpc 'del(.spec.selector) | .metadata.annotations = {
        "endpoint-controller/enable": "true", "endpoint-controller/targets": "192.0.2.10"}' | put
    eventually prints 192.0.2.10 addresses_in rpc
    annotate rpc targets 192.0.2.11
    eventually prints 192.0.2.11 addresses_in rpc
    { service other 'del(.spec.selector)' && hand_made other 192.0.2.20; } | put
    uninstall
    prints Endpoints/other published
}

@test "slices: runs under its role, and uninstalling spares the slices of others" {
    deploy slices
    { service web && service old && pod web-1 192.0.2.11; } | put
    eventually prints 192.0.2.11 ready_in web
    pod web-2 192.0.2.12 | put
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    service old | delete
    eventually prints EndpointSlice/web published
    stop_container first
    bystander built-in endpointslice-controller.k8s.io Service
    bystander checked endpipe Service targets
    bystander mirrored endpipe Endpoints
    uninstall
    prints "EndpointSlice/built-in EndpointSlice/checked EndpointSlice/mirrored" published
}

@test "endpoints: runs under its role, and uninstalling spares hand-made Endpoints" {
    deploy endpoints
    { service web && service old && pod web-1 192.0.2.11; } | put
    { service db 'del(.spec.selector)' && hand_made db 192.0.2.20; } | put
    { service gone 'del(.spec.selector)' && hand_made gone 192.0.2.20; } | put
    eventually prints 192.0.2.11 addresses_in web
    eventually prints 192.0.2.20 ready_in gone
    eventually prints 192.0.2.20 ready_in db
    { pod web-2 192.0.2.12 && hand_made db 192.0.2.21; } | put
    { service old && hand_made gone 192.0.2.20; } | delete
    eventually prints "192.0.2.11 192.0.2.12" addresses_in web
    eventually prints 192.0.2.21 ready_in db
    eventually prints "EndpointSlice/db Endpoints/db Endpoints/web" published
    stop_container first
    bystander selected endpipe Service
    uninstall
    prints "EndpointSlice/selected Endpoints/db" published
}

# The kinds in $NS that have Rancher's annotation.
annotated() {
    kubectl get -n "$NS" -o json svc,ing,deploy,ds,sts,rs,rc | jq -r '[.items[]
        | select(.metadata.annotations["field.cattle.io/publicEndpoints"] and (.metadata.ownerReferences | not)).kind] | sort | join(" ")'
}

@test "public-endpoints: patches every kind under its role, and uninstalling takes the annotation away" {
    deploy public-endpoints
    jq -cn '("Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "ReplicationController") as $kind
        | {app: "web", kind: $kind} as $labels
        | {apiVersion: "apps/v1", kind: $kind, metadata: {name: "web", namespace: env.NS},
           spec: {replicas: 0, selector: {matchLabels: $labels},
                  template: {metadata: {labels: $labels}, spec: {containers: [{name: "main", image: "example"}]}}}}
        | if $kind == "DaemonSet" then del(.spec.replicas) else . end
        | if $kind == "ReplicationController" then .apiVersion = "v1" | .spec.selector = $labels else . end' | put
    service web '.spec.type = "NodePort"' | put
    jq -cn '{apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: {name: "web", namespace: env.NS},
        spec: {rules: [{host: "web.example", http: {paths: [{path: "/", pathType: "Prefix",
            backend: {service: {name: "web", port: {number: 80}}}}]}}]},
        status: {loadBalancer: {ingress: [{ip: "192.0.2.80"}]}}}' | put
    eventually prints "DaemonSet Deployment Ingress ReplicaSet ReplicationController Service StatefulSet" annotated
    uninstall
    prints "" annotated
}

@test "self-register: the example's sidecar publishes its pod, repairs an edit, and withdraws" {
    local pod name
    NS=default
    kubectl apply -k deploy/kubernetes/self-register
    eventually pod_of default
    name=$(pod_of default | jq -r .metadata.name)
    api "/api/v1/namespaces/default/pods/$name/binding" -H 'Content-Type: application/json' \
        -d "{\"metadata\":{\"name\":\"$name\"},\"target\":{\"name\":\"node-1\"}}"
    pod=$(api "/api/v1/namespaces/default/pods/$name/status" -X PATCH -H 'Content-Type: application/merge-patch+json' \
        -d '{"status":{"podIP":"192.0.2.30","podIPs":[{"ip":"192.0.2.30"}]}}')
    start_container first "$pod"
    eventually prints 192.0.2.30 ready_in webhook
    eventually prints 192.0.2.30 addresses_in webhook
    slices_of webhook | jq -c '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice",
        metadata: (.metadata | {name, namespace}), endpoints: []}' | put
    hand_made webhook 192.0.2.31 | put
    eventually prints 192.0.2.30 ready_in webhook
    eventually prints 192.0.2.30 addresses_in webhook
    stop_container first
    prints "EndpointSlice/kubernetes Endpoints/kubernetes" published
    keeps_to_role webhook deploy/kubernetes/self-register
}

@test "apiservers: its ServiceAccount can follow the list" {
    kubectl apply -k deploy/kubernetes/apiservers
    start_container first '{"metadata": {"namespace": "kube-system"}, "spec": {"serviceAccountName": "endpipe-apiservers",
        "containers": [{"name": "endpipe", "command": ["endpipe-apiservers"]}]}}'
    eventually prints '["192.0.2.1:6443"]' cat first.out
    eventually keeps_to_role endpipe-apiservers deploy/kubernetes/apiservers
    stop_container first
}
