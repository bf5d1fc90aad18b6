#!/usr/bin/env bats
# pipelines/targets and pipelines/cosmos against a real API server, with real backends.
# shellcheck disable=SC2016 # servers and awk get their scripts in single quotes

load ../../helpers/common
load ../../helpers/health
load ../../helpers/health-live

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
QUICK=(check=http check-path=/up interval=200ms timeout=10s)

@test "the bare pipeline works as typed, and opting out or deleting the Service removes what it wrote" {
    start pipeline bash -c 'exec k8s-apply < <(k8s-watch | ep-compute | ep-health)'
    { checked db targets=$A,$B:81 && checked other targets=$C && service plain; } | create
    eventually prints $A ready_in db
    eventually prints $A endpoints_of db
    eventually prints $C endpoints_of other
    assert_equal "$(slices_of db | grep -c "$B.*\"ready\":false") $(slices_of plain)" "1 "
    checked db enable=false | create
    checked other | delete
    for name in db other; do
        eventually prints "" slices_of $name
        eventually prints "" endpoints_of $name
    done
}

@test "when two database nodes swap, no version of the slices has both ready" {
    local ports
    watch_all_slices
    start pipeline "$PIPELINES/targets"
    for ports in "$A,$B" "$A,$B:26657"; do # one slice, then two
        answer $A primary
        checked pg check=http check-path=/primary interval=200ms timeout=10s max-ready=1 targets=$ports | create
        eventually prints $A ready_in pg
        await_probes 2 $B
        answer $B primary
        unanswer $A primary
        eventually prints $B ready_in pg
        answer $A primary
        unanswer $B primary
        eventually prints $A ready_in pg
    done
    assert_equal "$(slices_of pg | wc -l) $(most_ready)" "2 1"
}

@test "the new primary is ready after fall probes of the old one, with no further wait" {
    # Once demoted, it fails three probes, and leaves the fourth hanging.
    raw_server 9000 'sed -n "/^\r/q"; [[ ! -f demoted ]] || { echo >>demoted; status=503; }
        [[ ! -f demoted ]] || (($(wc -l <demoted) <= 3)) || exec cat >/dev/null
        printf "HTTP/1.0 ${status:-200} X\r\n\r\n"'
    start pipeline "$PIPELINES/targets"
    checked pg check=http check-path=/primary interval=200ms timeout=60s max-ready=1 targets=$A:9000,$B | create
    eventually prints $A ready_in pg
    answer $B primary
    touch demoted
    eventually -t 20 prints $B ready_in pg
}

@test "heights decide readiness, and kubectl describe shows why" {
    heights 1000 994 993
    start pipeline "$PIPELINES/targets"
    checked rpc check=cosmos interval=200ms timeout=10s lag-from=highest targets=$A,$B,$C,192.0.2.999 | create
    eventually prints "$A $B" ready_in rpc
    eventually events_say "height 993"
    run -0 kubectl -n "$NS" describe service rpc
    assert_line --regexp "Warning +TargetNotReady .* $C is not ready: height 993, reference 1000, limit 6"
    assert_line --regexp 'Warning +BadTarget .* skipped "192.0.2.999"'
    checked rpc lag-from=median | create
    heights 100 100 9000000
    eventually prints "$A $B $C" ready_in rpc
    await_probes 8 $A
    assert_equal "$(ready_in rpc)" "$A $B $C"
}

@test "a restart with backends up, down or flapping below fall writes nothing" {
    raw_server 9000 'echo >>count; sed -n "/^\r/q"; printf "HTTP/1.0 $(($(wc -l <count) % 3 == 1 ? 200 : 503)) X\r\n\r\n"'
    dns_server $C db.test
    answer $A up
    answer $C up
    answer 192.0.2.14 up
    {
        checked db "${QUICK[@]}" targets=$A,$B,$A:9000,db.test backups=192.0.2.14
        checked pods "${QUICK[@]}" selector=app=db max-ready=1 && pod db-1 $C && pod db-2 $A
        checked dead "${QUICK[@]}" targets=$B all-down=all
    } | create
    "$PIPELINES/targets" --once >first.out
    assert_equal "$(ready_in db), $(ready_in pods), $(ready_in dead)" "$A $C, $C, $B"
    start pipeline "$PIPELINES/targets"
    eventually prints 1 writes pipeline # a single run does not publish the problem that "dead" has
    assert_regex "$(records RESULT pipeline.out | jq -r .object.metadata.name)" ^dead-
    stop pipeline
    : >count
    start pipeline "$PIPELINES/targets"
    eventually bash -c '(($(wc -l <count) >= 12))'
    assert_equal "$(writes pipeline)" 0
    stop pipeline
    stop dns
    start pipeline "$PIPELINES/targets"
    eventually grep -q "db.test cannot be resolved" pipeline.err
    assert_equal "$(writes pipeline)" 0
}

@test "a start that waits for a new target withdraws only what a narrower --allow refuses" {
    raw_server 9000 'sed -n "/^\r/q"; until [ -f awake ]; do sleep 0.1; done; printf "HTTP/1.0 200 X\r\n\r\n"'
    start pipeline "$PIPELINES/targets"
    checked db check=http interval=200ms timeout=60s targets=$A,$B | create
    eventually prints "$A $B" ready_in db
    eventually prints "$A $B" endpoints_of db
    stop pipeline
    checked db check=http interval=200ms timeout=60s targets=$C:9000 | create
    start pipeline "$PIPELINES/targets" --allow $B,$C
    eventually prints $B ready_in db
    eventually prints $B endpoints_of db
    touch awake
    eventually prints $C ready_in db
    eventually prints $C endpoints_of db
}

@test "a new target is never ready before it passes, and a bad setting changes nothing" {
    raw_server 9000 'until [[ -f go ]]; do sleep .1; done; sed -n "/^\r/q"; printf "HTTP/1.0 200 X\r\n\r\n"'
    answer $A up
    watch_all_slices
    start pipeline "$PIPELINES/targets"
    checked db "${QUICK[@]}" timeout=60s targets=$A,$B,$C:9000 | create
    eventually prints $A ready_in db
    await_probes 5 $B
    assert_equal "$(most_ready)" 1
    touch go
    eventually prints "$A $C" ready_in db
    checked db fall=never targets=$B | create
    eventually events_say "the last good settings stay in force"
    assert_equal "$(ready_in db)" "$A $C"
    checked db fall=1 targets=$A | create
    eventually prints $A ready_in db
}

@test "grpc and a host name, end to end" {
    dns_server $A etcd.test
    start door socat -T 10 TCP-LISTEN:2479,fork,reuseaddr TCP:127.0.0.1:2379
    start pipeline "$PIPELINES/targets"
    checked etcd check=grpc interval=200ms timeout=10s all-down=empty targets=etcd.test:2479 | create
    eventually prints $A ready_in etcd
    stop door || true
    eventually prints "" ready_in etcd
}

@test "cosmos takes over under Archway's own RBAC rules, with no write and no refusal" {
    kubectl apply -f - >/dev/null <<END
{"apiVersion": "v1", "kind": "List", "items": [
 {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "endpoint-controller"}, "rules": [
  {"apiGroups": [""], "resources": ["endpoints"], "verbs": ["get", "list", "watch", "create", "update", "patch"]},
  {"apiGroups": [""], "resources": ["services"], "verbs": ["get", "list", "watch"]}]},
 {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "endpoint-controller"},
  "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "endpoint-controller"},
  "subjects": [{"kind": "User", "name": "guest"}]}]}
END
    sed -E 's/(token"?: *"?)admin/\1guest/' "$KUBECONFIG" >"$CLUSTER_DIR/guest"
    grep -q guest "$CLUSTER_DIR/guest"
    heights 1000 1002 990
    { checked rpc "targets=$B, $A, $C" '.spec.ports[0].port = 8080' && archway_endpoints; } | create
    KUBECONFIG=$CLUSTER_DIR/guest SYNC_PERIOD=1 BLOCK_MISS=10 start pipeline "$PIPELINES/cosmos"
    await_probes 2 $C
    assert_equal "$(writes pipeline)" 0
    heights 990 1002 992
    eventually prints "$B $C" endpoints_of rpc
    run -0 jq -c '.metadata | [.labels, (.annotations | keys)]' < <(api "/api/v1/namespaces/$NS/endpoints/rpc")
    assert_output '[{"team":"chain"},["endpoint-controller/decision"]]'
    checked fresh targets=$A,$B '.spec.ports[0].port = 8080' | create
    eventually prints "$B" endpoints_of fresh
    checked rpc enable=false | create
    heights 1002
    eventually prints "$A $B" endpoints_of fresh
    assert_equal "$(endpoints_of rpc), $(slices_of rpc)" "$B $C, "
    assert_equal "$(records RESULT pipeline.out | grep -vc '"outcome":"ok"')" 0
    run -1 grep -i forbidden pipeline.err
    run -100 env SYNC_PERIOD=30s "$PIPELINES/cosmos"
    assert_output --partial 'SYNC_PERIOD: "30s" is not a whole number'
}
