#!/usr/bin/env bats
# pipelines/slices and pipelines/endpoints against a real API server.

load helpers

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# Whatever the pipeline would write by itself comes before the slice of a Service made now.
caught_up() {
    service "$1" | put
    eventually grep -q "\"type\":\"RESULT\".*\"name\":\"$1-" pipeline.out
}

writes_to() { records RESULT pipeline.out | grep -c "\"name\":\"$1[-\"]" || true; }
addresses_of() { api "/api/v1/namespaces/$NS/endpoints/$1" | jq -r '[.subsets[]?.addresses[]?.ip] | join(" ")'; }

@test "slices follow pods as they come, go unready and leave, and a Service that is made again" {
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | put
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    pod web-1 192.0.2.11 "$UNREADY" | put
    eventually prints "192.0.2.12" ready_in web
    service web | delete
    service web | put
    owners() { slices_of web | jq -r '.metadata.ownerReferences[].uid'; }
    eventually prints "$(api "/api/v1/namespaces/$NS/services/web" | jq -r .metadata.uid)" owners
    pod web-2 192.0.2.12 | delete
    eventually prints "" ready_in web
    service web | delete
    eventually prints "" slices_of web
    stop pipeline
}

@test "one pod's change in a Service of 250 is one write; a restart and an idle cluster are none" {
    { service web && pods web 250; } | put --parallel 8
    run -0 "$PIPELINES/slices" --namespace "$NS" --once
    assert_equal "$(records RESULT <<<"$output" | wc -l)" 3
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    caught_up first
    sleep 2
    assert_equal "$(writes pipeline)" 1
    pod web-7 198.18.0.7 "$UNREADY" | put
    eventually prints 1 writes_to web
    caught_up second
    assert_equal "$(writes pipeline)" 3
    assert_equal "$(ready_in web | wc -w)" 249
}

@test "just after a restart, an edited, a deleted and a relabelled slice are put right, and another manager's is left" {
    { service web && pod web-1 192.0.2.11; } | put
    run -0 "$PIPELINES/slices" --namespace "$NS" --once
    slices_of web | jq -c '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice"} + . | .metadata |= {name, namespace, labels}' >ours
    jq -c '.metadata.name = "theirs" | .metadata.labels["endpointslice.kubernetes.io/managed-by"] = "other"
        | .endpoints[0].addresses = ["192.0.2.99"]' ours | tee theirs | put
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    caught_up first
    delete <ours
    eventually prints "192.0.2.11 192.0.2.99" ready_in web
    jq -c '.endpoints[0].conditions.ready = false | .metadata.annotations.note = "kept"' ours | put
    eventually prints "192.0.2.11 192.0.2.99" ready_in web
    assert_equal "$(slices_of web | jq -r '.metadata.annotations.note // empty')" kept
    sed 's/"other"/"endpipe"/' theirs | put
    eventually prints 192.0.2.11 ready_in web
}

@test "the server takes 405 ports with long names, and a headless Service with none, and nothing is written twice" {
    {
        service many '.spec.ports = [range(405) | {name: "a-port-with-a-long-name-\(.)", port: (. + 1)}]'
        service none '.spec.clusterIP = "None" | del(.spec.ports)'
        pod many-1 192.0.2.1 && pod none-1 192.0.2.2
    } | put
    for pipeline in slices endpoints; do
        run -0 "$PIPELINES/$pipeline" --namespace "$NS" --once
        assert_equal "$(grep -c '"outcome":"ok"' <<<"$output")" 2
        run -0 "$PIPELINES/$pipeline" --namespace "$NS" --once
        refute_output --partial RESULT
    done
    assert_equal "$(slices_of many | jq '.ports | length') $(ready_in none) $(addresses_of none)" "405 192.0.2.2 192.0.2.2"
}

@test "a create that a terminating namespace refuses is not tried again" {
    { service web && pod web-1 192.0.2.11; } | put
    api "/api/v1/namespaces/$NS" -X DELETE -o /dev/null
    eventually bash -c "! put-objects <<<'$(service "probe")'"
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    start legacy "$PIPELINES/endpoints" --namespace "$NS"
    eventually prints 1 writes_to web
    eventually grep -q '"outcome":"namespace-terminating".*"name":"web"' legacy.out
    sleep 3
    assert_equal "$(writes_to web) $(grep -c '"name":"web"' legacy.out)" "1 1"
}

@test "a jq filter between two stages changes what is written, and causes no further writes" {
    { service web && pod web-1 192.0.2.11; } | put
    filtered() {
        exec k8s-apply < <(
            k8s-watch --namespace "$NS" services pods nodes endpointslices | ep-compute slices |
                jq -c --unbuffered 'if .type == "APPLY" then .object.metadata.labels.team = "red" else . end'
        )
    }
    start pipeline filtered
    eventually prints 192.0.2.11 ready_in web
    caught_up first
    assert_equal "$(slices_of web | jq -r .metadata.labels.team) $(writes_to web)" "red 1"
}

@test "Endpoints are repaired; once the selector is gone they are the user's, and are mirrored until it returns" {
    local by_hand='{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"web","namespace":"'$NS'"},'
    by_hand+='"subsets":[{"addresses":[{"ip":"192.0.2.99"}],"ports":[{"port":1}]}]}'
    start pipeline "$PIPELINES/endpoints" --namespace "$NS"
    { service web && pod web-1 192.0.2.11; } | put
    eventually prints 192.0.2.11 addresses_of web
    put <<<"$by_hand"
    eventually prints 192.0.2.11 addresses_of web
    service web '.spec.selector = null' | put
    eventually prints 192.0.2.11 ready_in web
    put <<<"$by_hand"
    eventually prints 192.0.2.99 ready_in web
    service web | put
    eventually prints "" slices_of web
    eventually prints 192.0.2.11 addresses_of web
}
