#!/usr/bin/env bats
# k8s-apply beside bad neighbours: webhooks that hang, floods of Events, and a second controller.

load ../helpers/common
load ../helpers/apply

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

teardown() {
    kubectl delete validatingwebhookconfiguration hang --ignore-not-found
    common_teardown
}

# hang_writes RESOURCE SELECTOR: a webhook that accepts connections and never answers.
hang_writes() {
    start webhook socat -u TCP-LISTEN:9443,bind=127.0.0.1,fork,reuseaddr,backlog=256 OPEN:/dev/null
    kubectl apply -f - <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hang}
webhooks:
- name: hang.example.com
  clientConfig: {url: "https://127.0.0.1:9443/"}
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [$1]}]
  $2
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
END
}

in_namespaces() { echo "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [$1]}]}"; }

# hangs PATH: whether a create of the manifest in probe.json gets no reply.
hangs() {
    local status=0
    api "$1?dryRun=All" -m 3 --json @probe.json || status=$?
    ((status == 28))
}

in_flight_at_least() { (($(metric 9001 'queue_depth{state="sent"}') >= $1)); }
warning_event() { service "$1" | want EVENT "\"severity\":\"Warning\",\"reason\":\"$2\",\"message\":\"${3:-m}\""; }
events_of() { api "/api/v1/namespaces/$NS/events?fieldSelector=involvedObject.name=$1,reason=$2" | jq -r '.items[].message'; }

@test "webhooks that hang for three namespaces hold up no write of another" {
    local bad n
    for bad in bad-{1..3}; do namespace "$bad"; done | put
    hang_writes endpointslices "$(in_namespaces bad-1,bad-2,bad-3)"
    NS=bad-1 slice probe-a 1 >probe.json
    eventually hangs /apis/discovery.k8s.io/v1/namespaces/bad-1/endpointslices
    fed apply k8s-apply --metrics-address 127.0.0.1:9001
    for bad in bad-{1..3}; do for n in {1..12}; do NS=$bad slice "s$n-a" 1; done; done | apply_change
    eventually in_flight_at_least 36
    slice db-a 1 | apply_change
    eventually grep -q '"outcome":"ok"' apply.out
    assert_equal "$(results apply.out | head -n 1)" "create ok db-a" # before any of the others has given up
}

@test "a webhook that hangs for some Services holds up no other of their namespace" {
    hang_writes endpointslices "objectSelector: {matchExpressions: [{key: kubernetes.io/service-name, operator: NotIn, values: [db]}]}"
    slice probe-a 1 >probe.json
    eventually hangs "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"
    fed apply k8s-apply --metrics-address 127.0.0.1:9001
    for n in {1..12}; do slice "s$n-a" 1; done | apply_change
    eventually in_flight_at_least 12
    slice db-a 1 | apply_change
    eventually grep -q '"outcome":"ok"' apply.out
    assert_equal "$(results apply.out | head -n 1)" "create ok db-a"
}

@test "a namespace whose Events flood and hang costs no other its Events" {
    namespace noisy | put
    hang_writes events "$(in_namespaces noisy)"
    echo '{"metadata":{"name":"probe"},"involvedObject":{"namespace":"noisy"}}' >probe.json
    eventually hangs /api/v1/namespaces/noisy/events
    fed apply k8s-apply
    for n in {1..60}; do yes "$(NS=noisy warning_event "flapper$n" TargetNotReady)" | head -n 25; done >flood
    { cat flood && warning_event db TargetNotReady first && warning_event db TargetReady second; } | tell apply
    eventually prints second events_of db TargetReady
    assert_equal "$(events_of db TargetNotReady)" first
}

@test "Events over a Service's limit are counted in one more, and a new reason still gets through" {
    fed apply k8s-apply --metrics-address 127.0.0.1:9001
    { for n in {1..30}; do warning_event db TargetNotReady "target $n"; done && warning_event db AllTargetsDown all; } >burst
    tell apply <burst
    eventually prints all events_of db AllTargetsDown
    eventually prints "too many Events: dropped 5, of which the last said: target 30" events_of db EventsDropped
    assert_equal "$(events_of db TargetNotReady | wc -l) $(metric 9001 events_dropped_total)" "25 5"
    grep -F "Service $NS/db: too many Events: dropped 5" apply.err
}

@test "--manager upstream warns while kube-controller-manager still runs, and not when it is alone" {
    local n=1 round
    add_pod_and_service() { n=$((n + 1)) && pod "web-$n" "198.18.0.$n" | put && service "new$n" | put; }
    { service web && pods web 1; } | put
    start pipeline "$PIPELINES/slices" --manager upstream --namespace "$NS"
    for round in {1..10}; do add_pod_and_service; done
    eventually grep -q "+198.18.0.$n" pipeline.err
    pod web-1 198.18.0.1 "$UNREADY" | put
    eventually grep -q -- -198.18.0.1 pipeline.err
    run -1 grep WARNING pipeline.err
    cluster start-controllers endpointslice-controller
    for round in {1..120}; do
        if grep -q WARNING pipeline.err; then break; fi
        add_pod_and_service
        sleep 0.5
    done
    cluster stop-one controllers
    echo "after $round rounds"
    assert_equal "$(grep -c 'WARNING: something else has written.*kube-controller-manager' pipeline.err)" 1
}
