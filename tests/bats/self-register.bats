#!/usr/bin/env bats
# pipelines/self-register against a real API server, with the upstream controllers running.
# shellcheck disable=SC2030,SC2031 # one test has a namespace with a fixed name

load helpers

setup_file() {
    cluster_up
    cluster start-controllers endpoints-controller,endpointslice-controller,endpointslice-mirroring-controller
}
teardown_file() { cluster_down; }

# register NAME ADDRESS [OPTION]...: runs the pipeline in place of the calling process.
register() {
    exec "$PIPELINES/self-register" --service "$NS/hook" --ports http=8080 --pod "$1" --pod-ip "$2" "${@:3}"
}

endpoints_of() { api "/api/v1/namespaces/$NS/endpoints/$1"; }
selector_of() { api "/api/v1/namespaces/$NS/services/$1" | jq -c .spec.selector; }

# "NAME=ADDRESS" for the Endpoints and each slice of the Service hook.
published() {
    { api "/api/v1/namespaces/$NS/endpoints" | jq -c '.items[]' && slices_of hook; } |
        jq -rs 'map("\(.metadata.name)=\([.subsets[]?.addresses[]?.ip, .endpoints[]?.addresses[]] | join(","))") | join(" ")'
}

holder_is() { prints "hook=$1 hook=$1" published; }

# The uid and version of what is registered.
versions() { { endpoints_of hook && slices_of hook; } | jq -r '.metadata | .uid, .resourceVersion'; }

# The fewest ready addresses that the Endpoints, or the slices together, ever had in a stream.
fewest_ready() {
    jq -n '[foreach (inputs | select(.object)) as $r ({};
            .[$r.object.kind][$r.object.metadata.name] = ([$r | select(.type != "DELETED").object
                | .subsets[]?.addresses[]?, (.endpoints[]? | select(.conditions.ready))] | length);
            .[] | add)] | min' "$1"
}

@test "Deckhouse's variables alone give Deckhouse's objects and clean-up, and a restart writes nothing" {
    NS=d8-system
    local labels='{app: "deckhouse", heritage: "deckhouse"}'
    {
        namespace d8-system && pod deckhouse-0 10.241.0.32
        service deckhouse ".metadata.labels = $labels" && service leader ".metadata.labels = $labels"
    } | put
    eventually prints 10.241.0.32 ready_in deckhouse
    eventually endpoints_of deckhouse
    service deckhouse-old "{apiVersion: \"discovery.k8s.io/v1\", kind: \"EndpointSlice\", addressType: \"IPv4\", metadata}
        | .metadata.labels = $labels + {\"endpointslice.kubernetes.io/managed-by\": \"endpointslice-controller.k8s.io\"}" | put
    export ADDON_OPERATOR_LISTEN_ADDRESS=192.168.1.1 DECKHOUSE_NODE_NAME=test-node DECKHOUSE_POD=deckhouse-test-1
    run -0 "$PIPELINES/self-register" --once
    refute_output --partial '"leader'
    prints null selector_of deckhouse
    run -22 api /apis/discovery.k8s.io/v1/namespaces/d8-system/endpointslices/deckhouse-old
    eventually prints 192.168.1.1 ready_in deckhouse

    local metadata='"annotations":{"created-by":"deckhouse-test-1"},"labels":{"app":"deckhouse","endpoint-controller/job":"self-register",OWN,"heritage":"deckhouse","kubernetes.io/service-name":"deckhouse","module":"deckhouse"},"name":"deckhouse"'
    local ports='"ports":[{"name":"self","port":9650,"protocol":"TCP"},{"name":"webhook","port":9651,"protocol":"TCP"},{"name":"debug-server","port":9652,"protocol":"TCP"}]'
    local target='"kind":"Pod","name":"deckhouse-test-1","namespace":"d8-system"'
    local essence='.metadata |= {annotations, labels, name} | del(.apiVersion, .kind)'
    assert_equal "$(endpoints_of deckhouse | jq -cS "$essence")" \
        '{"metadata":{'"${metadata/OWN/'"endpointslice.kubernetes.io/skip-mirror":"true"'}"'},"subsets":[{"addresses":[{"ip":"192.168.1.1","nodeName":"test-node","targetRef":{"apiVersion":"v1",'"$target}}],$ports}]}"
    assert_equal "$(slices_of deckhouse | jq -cS "$essence")" \
        '{"addressType":"IPv4","endpoints":[{"addresses":["192.168.1.1"],"conditions":{"ready":true,"serving":true,"terminating":false},"nodeName":"test-node","targetRef":{'"$target"'}}],"metadata":{'"${metadata/OWN/'"endpointslice.kubernetes.io/managed-by":"endpipe"'}},$ports}"
    run -0 "$PIPELINES/self-register" --once
    assert_output ""
}

@test "taking a Service from the controllers never leaves it without a ready endpoint" {
    { service hook && pod hook-0 192.0.2.10 && pod hook-1 192.0.2.11 "$UNREADY"; } | put
    eventually prints 192.0.2.10 ready_in hook
    eventually endpoints_of hook
    start watch k8s-watch -n "$NS" endpoints endpointslices
    eventually grep -q SYNCED watch.out
    start sidecar register hook-1 192.0.2.11 --remove-selector
    eventually holder_is 192.0.2.11
    eventually grep -q DELETED watch.out
    stop watch
    run -0 jq -rs 'map(select(.type == "RESULT" and .outcome == "ok") | "\(.action) \(.object.kind)")[:4] | join(", ")' sidecar.out
    assert_output "create EndpointSlice, patch Service, update Endpoints, delete EndpointSlice"
    prints 1 fewest_ready watch.out

    service hook | put # as a Helm upgrade would
    eventually prints null selector_of hook
    eventually holder_is 192.0.2.11
}

@test "without --remove-selector only a slice is added" {
    { service hook && pod hook-0 192.0.2.10; } | put
    eventually prints 192.0.2.10 ready_in hook
    run -0 register hook-1 192.0.2.11 --once
    assert_output --partial "--remove-selector takes them over"
    assert_equal "$(records RESULT <<<"$output" | wc -l)" 1
    prints '{"app":"hook"}' selector_of hook
    prints "192.0.2.10 192.0.2.11" ready_in hook
}

@test "a sidecar adopts what the init container wrote, repairs drift, and withdraws on SIGTERM" {
    service hook 'del(.spec.selector)' | put
    run -0 register hook-1 192.0.2.11 --once
    start sidecar register hook-1 192.0.2.11
    endpoints_of hook | edit 'del(.metadata.resourceVersion) | .subsets[0].addresses[0].ip = "192.0.2.66"' | put
    eventually prints 1 writes sidecar
    slices_of hook | edit '.apiVersion = "discovery.k8s.io/v1" | .kind = "EndpointSlice"' | delete
    eventually prints 2 writes sidecar
    holder_is 192.0.2.11
    stop sidecar
    prints "" published
}

@test "in a rollout the old pod gives way, even after a restart, and never removes its successor" {
    service hook 'del(.spec.selector)' | put
    start old register hook-old 192.0.2.11
    eventually holder_is 192.0.2.11
    start new register hook-new 192.0.2.12
    eventually holder_is 192.0.2.12
    local before
    before=$(versions)
    eventually grep -q "gives way to pod hook-new" old.err
    stop old
    prints 2 writes old
    start old register hook-old 192.0.2.11
    eventually grep -q "gives way to pod hook-new" old.err
    run -0 register hook-new 192.0.2.12 --once
    prints "$before" versions
    stop new # the rollout is undone
    eventually holder_is 192.0.2.11
}

@test "the younger pod wins whoever starts first, and the older returns when it goes" {
    { service hook 'del(.spec.selector)' && pod hook-old 192.0.2.11; } | put
    sleep 1.1 # ages are in whole seconds
    pod hook-new 192.0.2.12 | put
    run -0 register hook-new 192.0.2.12 --once
    start old register hook-old 192.0.2.11
    eventually grep -q "gives way" old.err
    holder_is 192.0.2.12
    pod hook-new 192.0.2.12 | delete 30
    eventually holder_is 192.0.2.11
    run -0 register hook-new 192.0.2.12 --once
    holder_is 192.0.2.11
}

has_settled() {
    local before
    (($(grep -l "gives way" pod-*.err | wc -l) >= 2)) && before=$(versions) &&
        holder_is "$(ready_in hook)" && sleep 2 && prints "$before" versions
}

@test "pods that start at the same moment settle on one of them" {
    service hook 'del(.spec.selector)' | put
    for i in 1 2 3; do start "pod-$i" register "hook-$i" "192.0.2.1$i"; done
    eventually has_settled
}

@test "IPv6 and dual-stack pods register, and a change of family breaks nothing" {
    service hook 'del(.spec.selector)' | put
    run -0 register hook-1 2001:DB8:0::11 --once
    holder_is 2001:db8::11
    run -0 register hook-2 192.0.2.12,2001:db8::12 --once
    prints "hook=192.0.2.12 hook=2001:db8::12 hook-ipv4=192.0.2.12" published
    run -0 register hook-3 192.0.2.13 --once
    prints "hook=192.0.2.13 hook-ipv4=192.0.2.13" published
    run -0 register hook-3 192.0.2.13 --once
    assert_output ""
}

@test "another job's Endpoints are not taken" {
    service hook 'del(.spec.selector) | ., (.kind = "Endpoints" | del(.spec) | .metadata.labels["endpoint-controller/job"] = "targets")' | put
    run -111 register hook-1 192.0.2.11 --once
    assert_output --partial "another job or Service has the Endpoints hook"
    prints "hook=" published
}

@test "missing or invalid settings fail before any write" {
    refused() {
        run -100 env "ENDPIPE_SERVICE=$NS/hook" ENDPIPE_PORTS=80 ENDPIPE_POD=hook-1 ENDPIPE_POD_IP=192.0.2.11 \
            "${@:2}" "$PIPELINES/self-register"
        assert_output --partial "$1"
    }
    refused "--service is needed" ENDPIPE_SERVICE=
    refused "--ports is needed" ENDPIPE_PORTS=
    refused "--pod is needed" ENDPIPE_POD=
    refused "--pod-ip is needed" ENDPIPE_POD_IP=
    refused "DECKHOUSE_NODE_NAME is empty or not set" ENDPIPE_SERVICE= DECKHOUSE_POD=dh-1
    refused "or else --namespace" ENDPIPE_SERVICE=hook
    refused "is not in the namespace other" ENDPIPE_NAMESPACE=other
    refused "is not NAMESPACE/NAME" "ENDPIPE_SERVICE=$NS/a/b"
    refused "is not an IP address" ENDPIPE_POD_IP=example.com
    refused "is unspecified" ENDPIPE_POD_IP=0.0.0.0
    refused "a second IPv4 address" ENDPIPE_POD_IP=192.0.2.1,192.0.2.2
    refused "from 1 to 65535" ENDPIPE_PORTS=http=65536
    refused "TCP, UDP or SCTP" ENDPIPE_PORTS=http=80/QUIC
    refused "a name of its own" ENDPIPE_PORTS=a=80,a=81
    refused "a name of its own" ENDPIPE_PORTS=80,b=81
    refused "is not a label's KEY=VALUE" 'ENDPIPE_LABELS=a=b c'
    refused "the name of a pod" ENDPIPE_POD=Hook
    refused "the name of a node" ENDPIPE_NODE=a..b
    prints "" published
}
