#!/usr/bin/env bats
# pipelines/self-register against a real API server, with the upstream controllers running.
# shellcheck disable=SC2030,SC2031 # one test has a namespace with a fixed name

load helpers
load registration

setup_file() { cluster_up && controllers_up; }
teardown_file() { cluster_down; }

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
    start sidecar register hook-1 192.0.2.11 ENDPIPE_REMOVE_SELECTOR=1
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
    run -0 register_once hook-1 192.0.2.11
    assert_output --partial "--remove-selector takes them over"
    assert_equal "$(records RESULT <<<"$output" | wc -l)" 1
    prints '{"app":"hook"}' selector_of hook
    prints "192.0.2.10 192.0.2.11" ready_in hook
}

@test "a sidecar adopts what the init container wrote, repairs drift, and withdraws on SIGTERM" {
    service hook 'del(.spec.selector)' | put
    run -0 register_once hook-1 192.0.2.11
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
    run -0 register_once hook-new 192.0.2.12
    prints "$before" versions
    stop new # the rollout is undone
    eventually holder_is 192.0.2.11
}

@test "an IPv6 pod registers, with its settings as options" {
    run -0 "$PIPELINES/self-register" --once -n "$NS" --service hook --ports 8080 --pod hook-1 --pod-ip 2001:DB8:0::11
    holder_is 2001:db8::11
}

@test "missing or invalid settings fail before any write" {
    run -100 register hook-1 ""
    assert_output --partial "--pod-ip is needed"
    run -100 register hook-1 192.0.2.11 ENDPIPE_SERVICE=hook
    assert_output --partial "or else --namespace"
    run -100 register hook-1 192.0.2.11 ENDPIPE_NAMESPACE=other
    assert_output --partial "is not in the namespace other"
    prints "" published
}
