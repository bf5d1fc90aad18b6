#!/usr/bin/env bats
# Recording, replay and why against a real API server.

load ../../helpers/common
load ../../helpers/oracle
load ../../helpers/health
load ../../helpers/history

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# Both jobs in one recorded pipeline.
start_recording() {
    # shellcheck disable=SC2016 # the inner shell expands these
    start pipeline bash -c 'exec k8s-apply --record rec --record-max-size "$1" < <(
        k8s-watch -n "$NS" services pods nodes endpointslices endpoints |
            ep-compute slices targets --max-endpoints-per-slice 5 | ep-health --allow "$ALLOW")' - "${1:-256M}"
}

# replayed_meaning COMMAND...: the meaning of the slices that its stream wants in the end.
replayed_meaning() {
    { live_services && "$@" | wanted | grep '"kind":"EndpointSlice"'; } | meaning
}

replay_matches_cluster() {
    live_meaning >cluster.meaning
    same_meaning cluster.meaning replayed_meaning replay --final rec
}

# Lets the token "guest" list all but Nodes in $NS, and writes its kubeconfig to "guest".
tenant() {
    local rbac=rbac.authorization.k8s.io
    create_reader() {
        api "/apis/$rbac/v1/namespaces/$NS/$1" -H 'Content-Type: application/json' -d "{\"metadata\":{\"name\":\"reader\"},$2}"
    }
    create_reader roles '"rules":[{"apiGroups":["*"],"verbs":["get","list","watch"],"resources":["services","endpoints","pods","endpointslices"]}]'
    create_reader rolebindings '"roleRef":{"kind":"Role","name":"reader"},"subjects":[{"kind":"User","name":"guest"}]'
    sed 's/token\("\?\): \?\("\?\)admin/token\1: \2guest/' "$KUBECONFIG" >guest
    eventually k8s-watch --kubeconfig guest --once -n "$NS" services
}

@test "under churn, probe failures and a crash, replay's final state equals the cluster's" {
    backends
    checked db check=http targets=192.0.2.11,192.0.2.12,192.0.2.13 interval=200ms timeout=5s rise=1 fall=1 | create
    start_recording 600K
    churn 11 30 --pods 30 --services 6
    answer 192.0.2.11 fails
    eventually prints "192.0.2.12 192.0.2.13" ready_in db
    stop pipeline KILL || true
    churn 11 45 --pods 30 --services 6 --from 31
    unanswer 192.0.2.11 fails
    answer 192.0.2.13 fails
    start_recording 600K
    churn 11 70 --pods 30 --services 6 --from 46
    eventually prints "192.0.2.11 192.0.2.12" ready_in db
    until_quiet
    eventually replay_matches_cluster
    stop pipeline
    (($(grep -c targetRef cluster.meaning) > 5))
    same_meaning cluster.meaning replayed_meaning replay rec
    same_meaning cluster.meaning replayed_meaning recompute rec
    assert_equal "$(rows "$NS/db" rec)" "192.0.2.11 ready ready ok
192.0.2.12 ready ready ok
192.0.2.13 not-ready not-ready status"
    run -0 why --timeline "$NS/db" rec
    assert_line --regexp '^Unknown from .* until .*: the pipeline died'
    assert_line --regexp '192.0.2.11 +not-ready '
}

@test "reason: the write was rejected, with the server's words" {
    tenant
    { service web && pod web-1 192.0.2.11; } | put
    k8s-watch --once -n "$NS" services pods nodes endpointslices | ep-compute slices >stream
    run ! k8s-apply --kubeconfig guest --no-events --record rec <stream
    assert_equal "$(rows "$NS/web" rec)" "web-1 ready absent write-rejected"
    run -0 why "$NS/web" rec
    assert_line --regexp 'the write was rejected: .*User "guest" cannot create resource "endpointslices"'
}

@test "live, it tells wanted from confirmed, also for a tenant who may not list Nodes" {
    tenant
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | put
    "$PIPELINES/slices" -n "$NS" --once
    pod web-2 192.0.2.12 "$UNREADY" | put
    run -0 "$PIPELINES/why" "$NS/web"
    assert_line --regexp '^web-1 +192.0.2.11 +ready .* the pod is ready$'
    assert_line --regexp '^web-2 +192.0.2.12 +not-ready .* the pod is not ready; it is still published as ready$'
    run -0 "$PIPELINES/why" --kubeconfig guest -n "$NS" web
    assert_line --regexp '^web-2 +192.0.2.12 +not-ready .* still published as ready$'
    refute_output --partial forbidden
    assert_line --regexp '^Not checked: Nodes, Events and workloads, which you may not list;'
    run -100 "$PIPELINES/why" "$NS/wbe"
    assert_output "why: found no Service $NS/wbe; did you mean $NS/web?"
    run -100 "$PIPELINES/why" --kubeconfig guest other/web
    assert_line --partial "is forbidden"
    run -100 "$PIPELINES/why" --at 03:12 "$NS/web"
    assert_output --partial "name a recording"
}

@test "live, it probes only with --allow" {
    backends
    answer 192.0.2.12 fails
    checked db check=http targets=192.0.2.11,192.0.2.12 | create
    live_rows() { "$PIPELINES/why" --json "$@" "$NS/db" | jq -r '.endpoints[] | "\(.wanted) \(.reason)"' | xargs; }
    assert_equal "$(live_rows)" "unknown unprobed unknown unprobed"
    assert_equal "$(probes_of 192.0.2.12)" 0
    assert_equal "$(live_rows --allow "$ALLOW")" "ready ok not-ready status"
}

@test "where the pipeline writes Endpoints, they are what is explained" {
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12 '.spec.nodeName = "node-9"'; } | put
    "$PIPELINES/endpoints" -n "$NS" --once --record rec
    assert_equal "$(rows "$NS/web" rec)" $'web-1 ready ready ready\nweb-2 ready ready ready'
}

@test "a registration that was withdrawn on SIGTERM is neither shown nor restored" {
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12 | sed 's/"app":"web"/"app":"wbe"/'; } | put
    start pipeline "$PIPELINES/self-register" --service "$NS/web" --ports http=8080 --pod web-1 \
        --pod-ip 192.0.2.11 --remove-selector --record rec
    eventually prints 3 writes pipeline
    eventually prints "web-1 ready ready self-registered" rows "$NS/web" rec
    stop pipeline
    run -0 why "$NS/web" rec
    assert_line --regexp '^web-1 +192.0.2.11 +left-out .* its registration was withdrawn'
    assert_equal "$(replay --final rec | records APPLY)" ""
}

@test "a recording is written to the cluster only with --write, and only its last state" {
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | put
    start_recording
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    pod web-2 192.0.2.12 | delete
    eventually prints 192.0.2.11 ready_in web
    stop pipeline
    slices_of web | jq -c '.apiVersion = "discovery.k8s.io/v1" | .kind = "EndpointSlice"' | delete
    replay rec >stream
    run -100 k8s-apply <stream
    assert_output --partial "endpipe-replay --write"
    "$PIPELINES/replay" --write --dry-run rec | grep -q planned
    assert_equal "$(slices_of web)" ""
    run -0 --separate-stderr "$PIPELINES/replay" --write rec
    assert_equal "$(jq -r .action <<<"$output")" create
    assert_equal "$(ready_in web)" 192.0.2.11
}

@test "a marker in a pod's env, args, probe headers and last-applied annotation shows nowhere" {
    secrets='.spec.containers[0] += {env: [{name: "KEY", value: "MARKER-env"}], args: ["MARKER-args"],
            readinessProbe: {httpGet: {port: 8080, httpHeaders: [{name: "Key", value: "MARKER-header"}]}}}
        | .metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"] = "MARKER-applied"'
    { service web && checked db selector=app=web && pod web-1 192.0.2.11 "$secrets"; } | create
    start_recording
    eventually prints 192.0.2.11 ready_in db
    pod web-1 192.0.2.11 "$secrets | $UNREADY" | put
    eventually prints "" ready_in web
    mkdir dumps out
    for format in json yaml; do kubectl get svc,pods,nodes,endpointslices -n "$NS" -o $format >dumps/$format; done
    jq -c '.items[]' dumps/json | seen ADDED >dumps/events
    sed '/MARKER-env/q' dumps/json | head -c -3 >dumps/cut.json
    sed '/MARKER-env/{s/MARKER-env/"&/;q}' dumps/yaml >dumps/cut.yaml
    assert_equal "$(grep -o 'MARKER-[a-z]*' dumps/json | sort -u | wc -l)" 4
    "$PIPELINES/why" "$NS/web" >out/live 2>&1
    pod web-1 192.0.2.11 | delete
    eventually grep -rq DELETED rec
    stop pipeline
    { replay --results rec && recompute rec && why --timeline --json "$NS/web" rec; } >out/past 2>&1
    for dump in dumps/*; do
        { ep-compute slices targets <"$dump" | ep-health --allow "$ALLOW" | tee -a out/streams |
            k8s-apply --dry-run --record out/rec; endpipe-why --all "$NS/web" "$dump"; } >>out/dumps 2>&1 || [[ $dump == */cut.* ]]
    done
    for place in out/{live,past,dumps,streams,rec} rec; do grep -rq web-1 "$place"; done
    run -1 grep -r MARKER rec out pipeline.out pipeline.err
}
