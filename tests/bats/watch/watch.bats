#!/usr/bin/env bats
# k8s-watch against a real API server.
# shellcheck disable=SC2030,SC2031

load ../../helpers/common
load ../../helpers/watch

setup_file() { custom_cluster_up; }
teardown_file() { cluster_down; }

@test "several resources are listed, then SYNCED, then followed" {
    { service web && pod web-1 192.0.2.11; } | put
    start watch k8s-watch -n "$NS" services pods nodes
    eventually grep -q SYNCED watch.out
    run -0 jq -r '[.type, .object.apiVersion, .object.kind, .resources[]?.resource] | map(values) | join(" ")' \
        <(head -n 5 watch.out)
    assert_line --index 0 "START services pods nodes"
    assert_line "ADDED v1 Service"
    assert_line "ADDED v1 Pod"
    assert_line "ADDED v1 Node"
    assert_line --index 4 SYNCED
    service api | put
    service api '.metadata.labels.a = "b"' | put
    service api | delete
    eventually grep -q DELETED watch.out
    stop watch
    assert_equal "$(tail -n +6 watch.out | told)" "ADDED api, MODIFIED api, DELETED api"
    assert_equal "$(tail -n 1 watch.out | jq -c '[.type, .status, .signal]')" '["END",0,"TERM"]'
    assert [ ! -s watch.err ]
}

@test "--once ends after SYNCED, and the default resources are those of the targets job" {
    run -0 k8s-watch --once --namespace="$NS"
    assert_equal "$(jq -r .type <<<"$output" | xargs)" "START SYNCED END"
    assert_equal "$(jq -c '[.once, .resources[].resource]' <<<"${lines[0]}")" \
        '[true,"services","pods","endpointslices","endpoints","leases"]'
}

pages_served() {
    api /metrics | awk '/^apiserver_request_total.*resource="pods",scope="namespace".*verb="LIST"/ { n += $2 } END { print n + 0 }'
}

@test "a listing comes in pages, and has each object once" {
    pods web 23 | put --parallel 4
    before=$(pages_served)
    assert_equal "$(listed_names -n "$NS" --page-size 5 pods)" "$(printf 'web-%s\n' {1..23} | LC_ALL=C sort | xargs)"
    eventually prints $((before + 5)) pages_served
}

@test "long pages, which are fetched two at a time, are each asked for once and all come before SYNCED" {
    pods web 23 | jq -c '.metadata.annotations.filler = "x" * 100000' | put --parallel 4
    before=$(pages_served)
    assert_equal "$(listed_names -n "$NS" --page-size 4 pods)" "$(printf 'web-%s\n' {1..23} | LC_ALL=C sort | xargs)"
    assert_regex "$(told listed.out)" '^(ADDED web-[0-9]+, ){23}SYNCED$'
    eventually prints $((before + 6)) pages_served
}

@test "a pipeline refuses a selector, which would hide pods from it, and writes nothing" {
    { service web '.metadata.labels.tier = "a"' && pod web-1 192.0.2.11; } | put
    "$PIPELINES/slices" -n "$NS" --once
    before=$(slices_of web)
    ENDPIPE_SELECTOR=tier=a run -100 "$PIPELINES/slices" -n "$NS" --once
    assert_output --partial "limit a pipeline with --namespace"
    run -100 "$PIPELINES/slices" -n "$NS" --once --field-selector metadata.name=web
    assert_output --partial "unknown option --field-selector"
    assert_equal "$(slices_of web)" "$before"
    prints 192.0.2.11 ready_in web
}

@test "only the needed fields are printed, listed or watched, unless --raw is given" {
    secretive='.metadata.annotations = {"kubectl.kubernetes.io/last-applied-configuration": "s3cret"}'
    in_pod='.spec.containers[0] += {env: [{name: "A", value: "s3cret"}], command: ["s3cret"], args: ["s3cret"]}
            | .spec.initContainers = [.spec.containers[0] | .name = "first"]'
    objects() {
        pod "$1-1" 192.0.2.11 "$secretive | $in_pod"
        service "$1" "$secretive"
        pod "$1-1" 192.0.2.11 "$in_pod | {apiVersion: \"apps/v1\", kind: \"Deployment\", metadata,
            spec: {selector: {matchLabels: .metadata.labels}, template: {metadata: {labels: .metadata.labels}, spec}}} | $secretive"
        service "$1" "{apiVersion, kind: \"Endpoints\", metadata} | $secretive"
    }
    objects old | put
    start watch k8s-watch -n "$NS" po svc deploy ep
    eventually grep -q SYNCED watch.out
    objects new | put
    eventually prints 8 grep -c '"ADDED"' watch.out
    run -1 grep -e s3cret -e managedFields watch.out
    assert_equal "$(jq -c 'select(.object.kind == "Pod") | [.trimmed, .object.status.podIP]' watch.out | head -n 1)" \
        '[true,"192.0.2.11"]'
    assert_equal "$(must k8s-watch --once --raw -n "$NS" po | jq -cS 'select(.object) | .object')" \
        "$(api "/api/v1/namespaces/$NS/pods" | jq -cS '.items[] + {apiVersion: "v1", kind: "Pod"}')"
}

@test "a Secret's data and annotations are printed only with --raw" {
    kubectl -n "$NS" create secret generic db --from-literal password=s3cret
    kubectl -n "$NS" annotate secret db copy=s3cret
    printed_values() { k8s-watch --once -n "$NS" "$@" | jq -c '.object // empty | [.metadata.name, .data[]?, .metadata.annotations[]?]'; }
    prints '["db"]' printed_values secrets
    prints '["db"]' printed_values v1/Secret
    prints '["db","czNjcmV0","s3cret"]' printed_values --raw secrets
}

@test "a broken connection is resumed where it broke, with no relist" {
    { service a && service b; } | put
    relay
    start watch k8s-watch --kubeconfig relayed -n "$NS" svc
    eventually grep -q SYNCED watch.out
    service c | put
    eventually prints "ADDED a, ADDED b, SYNCED, ADDED c" told watch.out
    kill -STOP "$(<watch.pid)"
    stop relay KILL || true
    service a | delete
    service d | put
    relay
    kill -CONT "$(<watch.pid)"
    eventually prints "ADDED a, ADDED b, SYNCED, ADDED c, GAP, RESUMED, DELETED a, ADDED d" told watch.out
}

@test "after an outage a relist tells just the differences, deletions included" {
    for name in changed gone remade same; do service $name; done | put
    relay
    start watch k8s-watch --kubeconfig relayed -n "$NS" --page-size 2 svc
    eventually grep -q SYNCED watch.out
    service late | put
    eventually grep -q late watch.out
    stop relay KILL || true
    eventually grep -q GAP watch.out
    { service gone && service remade; } | delete
    { service changed '.metadata.labels.a = "b"' && service new && service remade; } | put
    eventually grep -q "list services" watch.err
    relay
    eventually prints 2 grep -c SYNCED watch.out
    assert_equal "$(sed -n '/GAP/,$p' watch.out | told)" \
        "GAP, RELIST, MODIFIED changed, ADDED new, DELETED remade, ADDED remade, DELETED gone, RESUMED, SYNCED"
    assert_equal "$(jq -r 'select(.object.metadata.name == "remade").object.metadata.uid' watch.out | uniq -c | awk '{ print $1 }' | xargs)" "2 1"
}

@test "events that were read from the socket together are all printed, with no more to follow" {
    local kind
    for kind in service slice; do
        start "$kind" k8s-watch -n "$NS" "${kind/slice/endpointslice}s"
        eventually grep -q SYNCED "$kind.out"
    done
    both() {
        service "web-$1" '.spec.clusterIP = "None"' &&
            echo "{\"apiVersion\":\"discovery.k8s.io/v1\",\"kind\":\"EndpointSlice\",\"addressType\":\"IPv4\"," \
                "\"metadata\":{\"name\":\"web-$1\",\"namespace\":\"$NS\"}}"
    }
    both 0 | put
    eventually grep -q web-0 service.out
    eventually grep -q web-0 slice.out
    start witness k8s-watch -n "$NS" services endpointslices
    eventually grep -q SYNCED witness.out
    kill -STOP "$(<service.pid)" "$(<slice.pid)"
    for n in 1 2 3 4 5; do both $n; done | put
    eventually prints 2 grep -c web-5 witness.out
    kill -CONT "$(<service.pid)" "$(<slice.pid)"
    # Well before the server ends the watch, which would wake them too.
    eventually -t 10 grep -q web-5 service.out
    eventually -t 10 grep -q web-5 slice.out
}
