# shellcheck shell=bash
# Manifests that expose something, for the public-endpoints tests. Each takes a last jq filter.

export ANNOTATION=field.cattle.io/publicEndpoints

# worker NAME ADDRESS [FILTER]
worker() {
    printf '{"apiVersion":"v1","kind":"Node","metadata":{"name":"%s","labels":{"node-role.kubernetes.io/worker":"true"}},"status":{"addresses":[{"type":"InternalIP","address":"%s"}],"conditions":[{"type":"Ready","status":"True"}]}}\n' \
        "$1" "$2" | edit "${3:-}"
}

# workload KIND NAME [FILTER]: selects and makes pods labelled app=NAME.
workload() {
    local version=apps/v1 selector="{\"matchLabels\":{\"app\":\"$2\"}}"
    if [[ $1 == ReplicationController ]]; then version=v1 selector="{\"app\":\"$2\"}"; fi
    printf '{"apiVersion":"%s","kind":"%s","metadata":{"name":"%s","namespace":"%s","uid":"uid-%s"},"spec":{"selector":%s,"template":{"metadata":{"labels":{"app":"%s"}},"spec":{"containers":[{"name":"main","image":"example"}]}}}}\n' \
        "$version" "$1" "$2" "$NS" "$2" "$selector" "$2" | edit "${3:-}"
}

# node_port_service NAME PORT [FILTER]: selects app=NAME.
node_port_service() {
    service "$1" | sed "s/\"spec\":{/&\"type\":\"NodePort\",/; s/\"port\":80/&,\"nodePort\":$2/" | edit "${3:-}"
}

# balancer NAME [FILTER]: on port 443, at lb.example and 192.0.2.7.
balancer() {
    service "$1" '.spec.type = "LoadBalancer" | .spec.ports[0].port = 443
        | .status.loadBalancer.ingress = [{ip: "192.0.2.1", hostname: "lb.example"}, {ip: "192.0.2.7"}]'" | ${2:-.}"
}

# ingress NAME SERVICE [FILTER]: sends a.example/ to SERVICE, at 192.0.2.5.
ingress() {
    printf '{"apiVersion":"networking.k8s.io/v1","kind":"Ingress","metadata":{"name":"%s","namespace":"%s"},"spec":{"rules":[{"host":"a.example","http":{"paths":[{"path":"/","pathType":"Prefix","backend":{"service":{"name":"%s","port":{"number":80}}}}]}}]},"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.5"}]}}}\n' \
        "$1" "$NS" "$2" | edit "${3:-}"
}

# host_pod APP-SUFFIX NODE [FILTER]: with the host port 8080.
host_pod() {
    pod_line "$1" 192.0.2.99 | sed "s/\"node-1\"/\"$2\"/; s/\"containerPort\":8080/&,\"hostPort\":8080/" |
        edit "${3:-}"
}

# "KIND/NAME VALUE" for each PATCH that stands at the end of the records on stdin.
patched() {
    jq -rn 'reduce (inputs | select(.type | IN("PATCH", "RELEASE")).object) as $o ({};
                .["\($o.kind)/\($o.metadata.name) \($o.metadata.namespace)"] = $o.metadata.annotations[env.ANNOTATION])
            | to_entries | sort_by(.key)[] | select(.value) | "\(.key / " " | first) \(.value)"'
}

# annotation RESOURCE NAME
annotation() {
    local group=apis/apps/v1
    case $1 in
    services | replicationcontrollers) group=api/v1 ;;
    ingresses) group=apis/networking.k8s.io/v1 ;;
    esac
    api "/$group/namespaces/$NS/$1/$2" | jq -r '.metadata.annotations[env.ANNOTATION] // "absent"'
}

entries() { annotation "$1" "$2" | jq -r 'map("\(.addresses[0]):\(.port)") | join(" ")'; }
