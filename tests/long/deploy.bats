#!/usr/bin/env bats
# The other pipelines, deployed and removed as docs/deploy.md says, each under its own role.

load ../helpers/common
load ../helpers/shipping
load ../helpers/pods
load ../helpers/deploy

@test "cosmos: runs with no right to slices, Events or deletion" {
    start backend socat TCP-LISTEN:80,fork,reuseaddr /dev/null
    deploy cosmos
    service rpc 'del(.spec.selector) | .metadata.annotations = {
        "endpoint-controller/enable": "true", "endpoint-controller/targets": "192.0.2.10"}' | put
    eventually prints 192.0.2.10 addresses_in rpc
    set_annotation rpc targets 192.0.2.11
    eventually prints 192.0.2.11 addresses_in rpc
    { service other 'del(.spec.selector)' && hand_made other 192.0.2.20; } | put
    uninstall
    prints Endpoints/other published_kinds
}

@test "slices: runs under its role, and uninstalling spares the slices of others" {
    deploy slices
    { service web && service old && pod web-1 192.0.2.11; } | put
    eventually prints 192.0.2.11 ready_in web
    pod web-2 192.0.2.12 | put
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    eventually prints "EndpointSlice/old EndpointSlice/web" published_kinds
    service old | delete
    eventually prints EndpointSlice/web published_kinds
    stop_container first
    bystander built-in endpointslice-controller.k8s.io Service
    bystander checked endpipe Service targets
    bystander mirrored endpipe Endpoints
    uninstall
    prints "EndpointSlice/built-in EndpointSlice/checked EndpointSlice/mirrored" published_kinds
}

@test "endpoints: runs under its role, and uninstalling spares hand-made Endpoints" {
    deploy endpoints
    { service web && service old && pod web-1 192.0.2.11; } | put
    { service db 'del(.spec.selector)' && hand_made db 192.0.2.20; } | put
    { service gone 'del(.spec.selector)' && hand_made gone 192.0.2.20; } | put
    eventually prints 192.0.2.11 addresses_in web
    eventually prints 192.0.2.20 ready_in gone
    eventually prints 192.0.2.20 ready_in db
    eventually kubectl get -n "$NS" endpoints old
    { pod web-2 192.0.2.12 && hand_made db 192.0.2.21; } | put
    { service old && hand_made gone 192.0.2.20; } | delete
    eventually prints "192.0.2.11 192.0.2.12" addresses_in web
    eventually prints 192.0.2.21 ready_in db
    eventually prints "EndpointSlice/db Endpoints/db Endpoints/web" published_kinds
    # The API server itself deletes a deleted Service's Endpoints. These never had a Service, so only we will.
    hand_made orphan 192.0.2.20 | edit '.metadata.labels["endpoints.kubernetes.io/managed-by"] = "endpipe"' | put
    eventually prints "EndpointSlice/db Endpoints/db Endpoints/web" published_kinds
    stop_container first
    bystander selected endpipe Service
    uninstall
    prints "EndpointSlice/selected Endpoints/db" published_kinds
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
    prints "EndpointSlice/kubernetes Endpoints/kubernetes" published_kinds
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
