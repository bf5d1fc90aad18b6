# shellcheck shell=bash
# Reading what k8s-watch prints, and standing between it and the server.

# told [FILE]: the stream on one line, as "ADDED web-1, SYNCED", without its frame.
told() {
    jq -rs 'map(select(.type | IN("START", "HEARTBEAT", "END") | not)
                | [.type, .object.metadata.name // empty] | join(" ")) | join(", ")' "$@"
}

# listed_names ARGUMENT...: the names that a listing gives.
listed_names() {
    k8s-watch --once "$@" >listed.out || return
    jq -rs '[.[].object.metadata.name // empty] | sort | join(" ")' listed.out
}

# A relay for one connection from port 7443 to the server, and ./relayed, a kubeconfig that uses it.
relay() {
    sed s/6443/7443/ "$KUBECONFIG" >relayed
    start relay socat TCP-LISTEN:7443,reuseaddr TCP:127.0.0.1:6443
    eventually relay_is_there
}

relay_is_there() { [[ $(ss -Htna state listening state established 'sport = :7443') ]]; }

# account NAME: makes that service account in $NS, and ./NAME, its kubeconfig.
account() {
    local token
    kubectl -n "$NS" create serviceaccount "$1"
    token=$(kubectl -n "$NS" create token "$1")
    sed "s/token: admin/token: $token/" "$KUBECONFIG" >"$1"
}

# grant_account NAME VERBS RESOURCES: to that account, in $NS.
grant_account() {
    kubectl -n "$NS" create role "$1-$3" --verb "$2" --resource "$3"
    kubectl -n "$NS" create rolebinding "$1-$3" --role "$1-$3" --serviceaccount "$NS:$1"
}

# definition KIND PLURAL GROUP SCOPE SHORT_NAME: a custom resource, served as v1 and v1beta1.
definition() {
    jq -cn --args '$ARGS.positional as [$kind, $plural, $group, $scope, $short]
        | {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition",
           metadata: {name: "\($plural).\($group)"},
           spec: {$group, $scope, names: {$kind, $plural, shortNames: [$short]},
                  versions: [("v1beta1", "v1") | {name: ., served: true, storage: (. == "v1"),
                      schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' "$@"
}

# custom API_VERSION KIND NAME [NAMESPACE]
custom() {
    printf '{"apiVersion":"%s","kind":"%s","metadata":{"name":"%s","namespace":"%s"},"spec":{"size":3}}\n' \
        "$1" "$2" "$3" "${4:-}"
}

custom_cluster_up() {
    cluster_up
    {
        definition Widget widgets example.com Namespaced wd
        definition Gadget gadgets example.com Cluster gd
        definition Service services serving.example.org Namespaced ksvc
    } | put
    eventually api /apis/serving.example.org/v1/services
}
