#!/usr/bin/env bats
# k8s-apply with custom resources, missing permissions and real probes.

load ../helpers/common
load ../helpers/apply

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "custom resources and cluster-wide kinds are found by discovery; an unknown kind is named" {
    local crd='{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"geese.example.com"},"spec":{"group":"example.com","scope":"Namespaced","names":{"kind":"Goose","plural":"geese"},"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}'
    goose() { echo '{"apiVersion":"example.com/v1","kind":"Goose","metadata":{"name":"g","namespace":"'"$NS"'"},"spec":'"$1}"; }
    run -100 k8s-apply < <(goose '{}' | want APPLY)
    assert_output --partial "the server has no kind Goose in example.com/v1"
    want APPLY <<<"$crd" | applies "create ok geese.example.com"
    eventually api "/apis/example.com/v1/geese"
    goose '{"n":9007199254740993}' | want APPLY | applies "create ok g"
    goose '{"n":9007199254740993}' | want APPLY | applies ""
    goose '{"n":9007199254740993,"selector":{}}' | want APPLY | applies "update ok g"
    api "/apis/example.com/v1/namespaces/$NS/geese/g" | grep -F '"spec":{"n":9007199254740993,"selector":{}}'
    goose '{}' | want REMOVE | applies "delete ok g"
}

@test "in the targets pipeline, the log and the metrics follow a backend that dies" {
    start one socat TCP-LISTEN:8080,bind=192.0.2.4,fork,reuseaddr /dev/null
    start two socat TCP-LISTEN:8080,bind=192.0.2.7,fork,reuseaddr /dev/null
    service db 'del(.spec.selector) | .metadata.annotations = ({enable: "true", interval: "500ms", timeout: "5s",
        targets: "192.0.2.4, 192.0.2.7"} | with_entries(.key |= "endpoint-controller/" + .))' | put
    start pipeline "$PIPELINES/targets" --namespace "$NS" --allow 192.0.2.0/24 --metrics-address 127.0.0.1:9001
    local ready="service_ready_endpoints{service_namespace=\"$NS\",service_name=\"db\"}"
    eventually prints "192.0.2.4 192.0.2.7" ready_in db
    assert_equal "$(metric 9001 "$ready") $(metric 9001 ready_endpoints)" "2 2"
    stop one || true
    eventually prints "k8s-apply: $NS/db: -192.0.2.4 (connection-refused)" grep -F ': -192' pipeline.err
    assert_equal "$(metric 9001 "$ready")" 1
    counted() { (($(metric 9001 'probes_total{outcome="connection-refused"}') >= 3)); }
    eventually counted
    service db | jq -c 'del(.spec) | .metadata.annotations["endpoint-controller/enable"] = "false"' | put
    eventually prints "" metric 9001 "$ready"
}

@test "a missing permission is named once, and the write follows when it is granted" {
    fed apply k8s-apply --no-events --kubeconfig "$(as_guest)"
    note x 1 | apply_change
    eventually grep -q 'cannot get resource "configmaps"' apply.err
    assert_equal "$(last_result)" "get forbidden x"
    grant_guest notes "" configmaps get
    refusals() { (($(results apply.out | grep -c 'create forbidden') >= 2)); }
    eventually refusals
    grant_guest notes "" configmaps get,create
    eventually prints "create ok x" last_result
    assert_equal "$(grep -c 'cannot create resource "configmaps"' apply.err)" 1
}
