#!/usr/bin/env bats
# The pipelines beside Kubernetes' own controllers. The comparisons start those from cold, so they
# come before self-registration, which leaves them running. tests/long has more seeds.
# shellcheck disable=SC2016,SC2030,SC2031 # jq filters; one test has a namespace with a fixed name

load ../../helpers/common
load ../../helpers/oracle
load ../../helpers/registration

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# Three unequal zones, and Services auto-1 to auto-12 that select more and more of 40 pods. No two
# zones tie for an endpoint in any of them, which upstream would settle by chance.
unequal_zones() {
    node node-1 zone-a '.status.allocatable.cpu = "4100m"'
    node node-2 zone-b '.status.allocatable.cpu = "7"'
    node node-3 zone-c '.status.allocatable.cpu = "12500m"'
    node node-4 zone-c '.metadata.labels["node-role.kubernetes.io/control-plane"] = ""'
    node node-5 "" '.status.conditions[0].status = "False"'
    pods web 40 | jq -c 'input_line_number as $n
        | .spec.nodeName = "node-\([1, 1, 2, 1, 3, 2, 4][$n % 7])"
        | .metadata.labels = ([range(1; 13) | select($n <= . * 3 + 1) | {"in-\(.)": "y"}] | add)
        | if $n % 11 == 0 then '"$UNREADY"' else . end'
    service auto 'range(1; 13) as $n | .metadata.name = "auto-\($n)" | .spec.selector = {"in-\($n)": "y"}
        | .metadata.annotations["service.kubernetes.io/topology-mode"] = "Auto"'
}

@test "each zone gets as many Auto hints as upstream gives it, and upstream's choice is taken over with no write" {
    unequal_zones | put --parallel 4
    run -0 "$PIPELINES/slices" --namespace "$NS" --once --max-endpoints-per-slice 7
    upstream_hinted_slices
    listed_objects EndpointSlice "$(slices_path "$UPSTREAM_SLICES")" | hint_counts >upstream.counts
    assert_equal "$(listed_objects EndpointSlice "$(slices_path endpipe)" | hint_counts)" "$(<upstream.counts)"
    (($(grep -c zone-c upstream.counts) >= 8))
    writes_nothing slices --manager upstream
    writes_nothing slices --max-endpoints-per-slice 7
    api "/api/v1/namespaces/$NS/events?fieldSelector=reason=TopologyAwareHintsEnabled" |
        jq -e 'any(.items[]; .involvedObject.name == "auto-12" and (.message | test("have zone hints")))'
}

@test "after hundreds of random changes our slices mean what upstream's do; a restart and a takeover write nothing" {
    slices_agree 1 250
}

@test "so it is with Endpoints and mirrored slices" {
    endpoints_agree 2 100
    grep -q '"mirror"' our.meaning
}

@test "apiservers finds the address that the server itself publishes" {
    eventually prints '["192.0.2.1:6443"]' "$PIPELINES/apiservers" --once
}

@test "Deckhouse's variables alone give Deckhouse's objects and clean-up, and a restart writes nothing" {
    controllers_up
    NS=d8-system
    local labels='{app: "deckhouse", heritage: "deckhouse"}'
    {
        namespace d8-system && pod deckhouse-0 10.241.0.32
        service deckhouse ".metadata.labels = $labels" && service leader ".metadata.labels = $labels"
    } | put
    eventually prints 10.241.0.32 ready_in deckhouse
    eventually endpoints_object deckhouse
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
    assert_equal "$(endpoints_object deckhouse | jq -cS "$essence")" \
        '{"metadata":{'"${metadata/OWN/'"endpointslice.kubernetes.io/skip-mirror":"true"'}"'},"subsets":[{"addresses":[{"ip":"192.168.1.1","nodeName":"test-node","targetRef":{"apiVersion":"v1",'"$target}}],$ports}]}"
    assert_equal "$(slices_of deckhouse | jq -cS "$essence")" \
        '{"addressType":"IPv4","endpoints":[{"addresses":["192.168.1.1"],"conditions":{"ready":true,"serving":true,"terminating":false},"nodeName":"test-node","targetRef":{'"$target"'}}],"metadata":{'"${metadata/OWN/'"endpointslice.kubernetes.io/managed-by":"endpipe"'}},$ports}"
    run -0 "$PIPELINES/self-register" --once
    assert_output ""
}

@test "taking a Service from the controllers never leaves it without a ready endpoint" {
    controllers_up
    { service hook && pod hook-0 192.0.2.10 && pod hook-1 192.0.2.11 "$UNREADY"; } | put
    eventually prints 192.0.2.10 ready_in hook
    eventually endpoints_object hook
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

@test "in a rollout the old pod gives way, even after a restart, and never removes its successor" {
    controllers_up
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
