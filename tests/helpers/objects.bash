# shellcheck shell=bash
# Manifests, one a line, in the namespace $NS. Each builder takes a last, optional jq filter that
# edits the result. Pipe them to "put" for a cluster, or to "stream" for ep-compute.

edit() {
    if [[ ${1:-} ]]; then jq -c "$1"; else cat; fi
}

namespace() {
    printf '{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"%s"}}\n' "$1"
}

# node NAME [ZONE] [FILTER]
node() {
    printf '{"apiVersion":"v1","kind":"Node","metadata":{"name":"%s","labels":{%s}},%s}\n' "$1" \
        "${2:+\"topology.kubernetes.io/zone\":\"$2\"}" \
        '"status":{"allocatable":{"cpu":"4"},"conditions":[{"type":"Ready","status":"True"}]}' |
        edit "${3:-}"
}

# service NAME [FILTER]: selects app=NAME, and sends its port "http", 80, to 8080.
service() {
    printf '{"apiVersion":"v1","kind":"Service","metadata":{"name":"%s","namespace":"%s","uid":"uid-%s"},"spec":{"selector":{"app":"%s"},%s}}\n' \
        "$1" "$NS" "$1" "$1" \
        '"ipFamilies":["IPv4"],"ports":[{"name":"http","protocol":"TCP","port":80,"targetPort":8080}]' |
        edit "${2:-}"
}

pod_line() {
    printf '{"apiVersion":"v1","kind":"Pod","metadata":{"name":"%s","namespace":"%s","uid":"uid-%s","labels":{"app":"%s"}},%s,"status":{"phase":"Running","podIP":"%s","podIPs":[{"ip":"%s"}],%s}}\n' \
        "$1" "$NS" "$1" "${1%-*}" \
        '"spec":{"nodeName":"node-1","containers":[{"name":"main","image":"example","ports":[{"name":"web","containerPort":8080,"protocol":"TCP"}]}]}' \
        "$2" "$2" '"conditions":[{"type":"Ready","status":"True"}]'
}

# pod APP-SUFFIX ADDRESS [FILTER]: ready, on node-1, labelled app=APP, with the port "web", 8080.
pod() {
    pod_line "$1" "$2" | edit "${3:-}"
}

# pods APP COUNT [FIRST]: APP-1 at 198.18.0.1, and so on.
pods() {
    local i
    (
        trap - DEBUG # bats' tracing makes loops slow
        for ((i = ${3:-1}; i < ${3:-1} + $2; i++)); do
            pod_line "$1-$i" "198.18.$((i / 250)).$((i % 250 + (i >= 250)))"
        done
    )
}

export UNREADY='.status.conditions[0].status = "False"'

# seen TYPE: wraps each manifest on stdin in a record.
seen() {
    sed "s/^/{\"type\":\"$1\",\"object\":/; s/\$/}/"
}

began() { echo '{"type":"START","version":1}'; }
synced() { echo '{"type":"SYNCED"}'; }
ended() { echo '{"type":"END","status":0}'; }

# A whole stream that lists the manifests on stdin, and ends.
stream() {
    began && seen ADDED && synced && ended
}

# The objects that are wanted at the end of the records on stdin, one a line.
wanted() {
    jq -cn 'reduce (inputs | select(.type | IN("APPLY", "REMOVE", "RELEASE"))) as $r ({};
                ($r.object | "\(.kind)/\(.metadata.namespace)/\(.metadata.name)") as $key
                | if $r.type == "APPLY" then .[$key] = $r.object else del(.[$key]) end) | .[]'
}

# memory_lease NAME [FILTER]: a Lease of endpipe's memory in the namespace "home", such as primary.shop.db.
memory_lease() {
    printf '{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"%s","namespace":"home","labels":{%s}}}\n' \
        "$1" "\"endpoint-controller/remembers\":\"${1%%.*}\",\"app.kubernetes.io/managed-by\":\"endpipe\"" | edit "${2:-}"
}

# began_with_memory [NAMESPACE]: the START of the targets pipeline, whose own namespace is "home".
began_with_memory() {
    printf '{"type":"START","version":1,"resources":[%s%s]}\n' \
        "$(printf '{"apiVersion":"%s","kind":"%s"'"${1:+,\"namespace\":\"$1\"}"'},' v1 Service v1 Pod v1 Endpoints discovery.k8s.io/v1 EndpointSlice)" \
        '{"apiVersion":"v1","kind":"Node"},{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","namespace":"home","selector":"endpoint-controller/remembers"}'
}
