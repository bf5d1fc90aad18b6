#!/usr/bin/env bats
# A shadow of the real kube-controller-manager, and the cutover and the way back under churn.
# chart.bats runs the guide's commands for them.

load ../helpers/common
load ../helpers/apply

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

teardown() {
    cluster stop-one controllers
    common_teardown
}

controller_on() { cluster start-controllers endpointslice-controller --max-endpoints-per-slice 4; }
controller_off() { cluster stop-one controllers; }
ready_count() { ready_in web | wc -w; }

# Pods 11 to 14 come, go unready and leave, over and over.
churning() {
    pods web 4 11 >ready.json
    jq -c "$UNREADY" ready.json >unready.json
    # shellcheck disable=SC2016
    start churn bash -c 'trap "stop=1" TERM
        for ((i = 0; i < 300 && !stop; i++)); do
            put-objects <ready.json; sleep 0.1; put-objects <unready.json; sleep 0.1
            put-objects --delete <ready.json; sleep 0.1; echo "round $i"
        done'
}

@test "with read-only rights, a shadow is silent beside the real controller and reports its absence" {
    put <<'END'
{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"shadow"},"rules":[{"apiGroups":["","discovery.k8s.io"],"resources":["services","pods","nodes","endpointslices"],"verbs":["list","watch"]}]}
{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRoleBinding","metadata":{"name":"shadow"},"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"shadow"},"subjects":[{"kind":"User","name":"guest"}]}
END
    local shadow=("$PIPELINES/slices" --manager upstream --dry-run --namespace "$NS" --kubeconfig "$(as_guest)")
    { service web && pods web 10 && service empty; } | put
    controller_on
    eventually -t 90 prints 10 ready_count
    start shadow "${shadow[@]}" --settle 10s --metrics-address 127.0.0.1:9001
    eventually prints "200 ok" page 9001 /readyz
    churning
    run -0 "${shadow[@]}" --once --settle 10s
    assert_equal "$(grep -v ': settings: ' <<<"$output")" "k8s-apply: compared 2 Services: no difference"
    await_lines 8 ^round churn.out
    stop churn
    eventually prints 10 ready_count
    await_heartbeat 9001
    assert_equal "$(cat shadow.out shadow.err | grep -v ': settings: ')" ""

    controller_off
    pod web-3 198.18.0.3 "$UNREADY" | put
    run -1 "${shadow[@]}" --once --settle 1s
    assert_line --regexp "^k8s-apply: $NS/web: only wanted: 198.18.0.3 not ready, Pod web-3, uid [-0-9a-f]+, node node-1, zone zone-a, ports http=8080/TCP$"
    eventually prints 1 metric 9001 shadow_differences
    assert_equal "$(records DIFFERENCE shadow.out | jq -c '[.wanted[], .live[] | split(",")[0]]')" \
        '["198.18.0.3 not ready","198.18.0.3 ready"]'
    controller_on
    eventually -t 90 prints 0 metric 9001 shadow_differences
}

@test "no endpoint is ever missing through the cutover and the way back, under churn" {
    # Each controller in turn has to show that it is at work.
    flip() {
        pod web-20 198.18.0.20 | put
        new_pod_is_ready() { ready_in web | grep -q 198.18.0.20; }
        eventually -t 90 new_pod_is_ready
        pod web-20 198.18.0.20 | delete
        unlisted() { ! new_pod_is_ready; }
        eventually unlisted
    }
    { service web && pods web 9; } | put
    controller_on
    eventually -t 90 prints 9 ready_count
    ready_in web | xargs -n 1 >steady
    log_versions "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"
    churning
    flip
    controller_off
    start pipeline "$PIPELINES/slices" --manager upstream --namespace "$NS" --lease "$NS/endpipe-slices"
    flip
    stop pipeline
    (($(writes pipeline) >= 2))
    controller_on
    flip
    stop churn
    eventually prints 9 ready_count
    "$PIPELINES/slices" --manager upstream --dry-run --once --namespace "$NS" --settle 10s

    ready_history >states
    (($(wc -l <states) > 6))
    # shellcheck disable=SC2016
    run -0 awk 'NR == FNR { steady[$0]; next }
                { for (a in steady) if (!index(" " $0 " ", " " a " ")) print a " is missing from: " $0 }' steady states
    assert_output ""
}
