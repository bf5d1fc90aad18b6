#!/usr/bin/env bats
# Every pipeline at once, on one cluster and under one manager.

load helpers
load exposure

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

names=(slices endpoints targets cosmos public-endpoints self-register apiservers)

# Runs a pipeline in place of the calling process. The targets and cosmos pipelines answer to the
# same annotation, so each has its own namespace.
launch() {
    export ENDPIPE_ALLOW=192.0.2.0/24 ENDPIPE_SERVICE=$NS/hook ENDPIPE_PORTS=http=8080 \
        ENDPIPE_POD=hook-1 ENDPIPE_POD_IP=192.0.2.41 ENDPIPE_REMOVE_SELECTOR=1
    case $1 in
    targets) export ENDPIPE_NAMESPACE=$NS ;;
    cosmos) export ENDPIPE_NAMESPACE=chain ;;
    esac
    exec "$PIPELINES/$1"
}

# checked NAME ADDRESS
checked() {
    service "$1" 'del(.spec.selector) | .spec.ports[0].port = 8080
        | .metadata.annotations = {"endpoint-controller/enable": "true", "endpoint-controller/targets": "'"$2\"}"
}

# "KIND NAME ADDRESSES" for everything that has endpoints. A slice goes by the name of its Service.
listed() {
    { api /api/v1/endpoints && api /apis/discovery.k8s.io/v1/endpointslices; } | jq -r '
        (.kind | rtrimstr("List")) as $kind | .items[] | select(.metadata.namespace != "default")
        | [$kind, .metadata.labels["kubernetes.io/service-name"] // .metadata.name,
           .subsets[]?.addresses[]?.ip, (.endpoints[]? | select(.conditions.ready).addresses[0])] | join(" ")' |
        LC_ALL=C sort
}

# "PIPELINE KIND NAME" for each object that a pipeline has tried to write.
touched() {
    jq -r 'select(.type? == "RESULT").object
        | [(input_filename | rtrimstr(".out")), .kind, (.metadata.name | sub("-.*"; ""))] | join(" ")' \
        "${names[@]/%/.out}" | LC_ALL=C sort -u
}

@test "all pipelines run at once, each writes only its own objects, and none writes on a restart" {
    start backend socat TCP-LISTEN:8080,fork,reuseaddr /dev/null
    {
        node_port web 30080 && workload Deployment web && pod web-1 192.0.2.11
        service manual 'del(.spec.selector) | ., {apiVersion, kind: "Endpoints", metadata,
            subsets: [{addresses: [{ip: "192.0.2.21"}], ports: [{name: "http", port: 8080}]}]}'
        checked db 192.0.2.31 && service hook 'del(.spec.selector)'
        namespace chain && NS=chain checked node 192.0.2.51
    } | put
    local name
    for name in "${names[@]}"; do start "$name" launch "$name"; done
    local expected="\
EndpointSlice db 192.0.2.31
EndpointSlice hook 192.0.2.41
EndpointSlice manual 192.0.2.21
EndpointSlice node 192.0.2.51
EndpointSlice web 192.0.2.11
Endpoints db 192.0.2.31
Endpoints hook 192.0.2.41
Endpoints manual 192.0.2.21
Endpoints node 192.0.2.51
Endpoints web 192.0.2.11"
    eventually -t 60 prints "$expected" listed
    pod web-1 192.0.2.12 | put
    expected=${expected//192.0.2.11/192.0.2.12}
    eventually prints "$expected" listed
    eventually prints '["192.0.2.1:6443"]' cat apiservers.out
    local owners="\
cosmos Endpoints node
endpoints EndpointSlice manual
endpoints EndpointSlice node
endpoints Endpoints web
public-endpoints Deployment web
public-endpoints Service web
self-register EndpointSlice hook
self-register Endpoints hook
slices EndpointSlice web
targets EndpointSlice db
targets Endpoints db"
    eventually prints "$owners" touched
    for name in "${names[@]}"; do stop "$name" KILL || true; done
    prints "$owners" touched

    export ENDPIPE_ONCE=1
    for name in "${names[@]}"; do start "$name" launch "$name"; done
    for name in "${names[@]}"; do finish "$name"; done
    prints "" touched
    prints "$expected" listed
}
