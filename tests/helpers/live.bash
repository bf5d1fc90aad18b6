# shellcheck shell=bash
# For the jobs' tests against a real API server, which must leave its own Service's endpoints to us.

# Whatever the pipeline would write by itself comes before the slice of a Service made now.
caught_up() {
    service "$1" | put
    eventually grep -q "\"type\":\"RESULT\".*\"name\":\"$1-" pipeline.out
}

write_count_for() { records RESULT pipeline.out | grep -c "\"name\":\"$1[-\"]" || true; }
addresses_of() { api "/api/v1/namespaces/$NS/endpoints/$1" | jq -r '[.subsets[]?.addresses[]?.ip] | join(" ")'; }

no_servers() {
    api /api/v1/namespaces/default/endpoints -X DELETE -o /dev/null
    api /apis/discovery.k8s.io/v1/namespaces/default/endpointslices -X DELETE -o /dev/null
    api '/api/v1/namespaces/kube-system/pods?gracePeriodSeconds=0' -X DELETE -o /dev/null
}

# apiserver_endpoints 'PORT ADDRESS...'...: a subset for each argument.
apiserver_endpoints() {
    jq -nc '{apiVersion: "v1", kind: "Endpoints", metadata: {name: "kubernetes", namespace: "default"},
        subsets: [$ARGS.positional[] / " " | {ports: [{name: "https", port: (.[0] | tonumber)}], addresses: [{ip: .[1:][]}]}]}' \
        --args "$@"
}

# apiserver_slice NAME PORT ADDRESS...
apiserver_slice() {
    jq -nc '$ARGS.positional | {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice",
        metadata: {name: .[0], namespace: "default", labels: {"kubernetes.io/service-name": "kubernetes"}},
        addressType: (if .[2] | test(":") then "IPv6" else "IPv4" end),
        ports: [{name: "https", port: (.[1] | tonumber)}], endpoints: [{addresses: [.[2:][]]}]}' --args "$@"
}

# server NAME ADDRESS [FILTER]: a kube-apiserver pod.
server() {
    NS=kube-system pod "$1" "$2" '.metadata.labels = {component: "kube-apiserver", tier: "control-plane"}'" | ${3:-.}"
}

latest() { tail -n 1 pipeline.out; }

# Deckhouse's own cases, in turn. The argument publishes addresses as "apiserver_endpoints" does.
follows_deckhouse_cases() {
    local three='"10.0.3.192:6443","10.0.3.193:6443","10.0.3.194:6444"'
    "$1" '6443 10.0.3.192'
    start pipeline "$PIPELINES/apiservers"
    eventually prints '["10.0.3.192:6443"]' latest
    "$1" '6443 10.0.3.192 10.0.3.193 10.0.3.194'
    eventually prints '["10.0.3.192:6443","10.0.3.193:6443","10.0.3.194:6443"]' latest
    "$1" '6443 10.0.3.192'
    eventually prints '["10.0.3.192:6443"]' latest
    "$1" '6443 10.0.3.192 10.0.3.193' '6444 10.0.3.194'
    eventually prints "[$three]" latest
    server api-1 192.168.199.233 | put
    eventually prints "[$three,\"192.168.199.233:6443\"]" latest
    server api-2 192.168.199.244 | put
    eventually prints "[$three,\"192.168.199.233:6443\",\"192.168.199.244:6443\"]" latest
    stop pipeline
    assert_equal "$(uniq -d pipeline.out)" ""
}

put_endpoints() { apiserver_endpoints "$@" | put; }

put_slices() {
    local i words
    for ((i = 1; i <= $#; i++)); do read -ra words <<<"${!i}" && apiserver_slice "kubernetes-ipv4-$i" "${words[@]}"; done | put
}
