#!/usr/bin/env bats
# The faults that take long to show, or that there is no time for in every run. See docs/operate.md.

load ../helpers/common
load ../helpers/processes
load ../helpers/faults

setup_file() { fault_cluster_up; }
teardown_file() { cluster_down; }

@test "410 as the status of a watch, and listings that are cut short or are not listings" {
    scene
    start_proxy
    start pipeline proxied "$PIPELINES/slices"
    begin
    faults '410 1 GET *watch=true*' 'halve 1 GET *limit=*'
    cut_watches
    struck 3 'halve GET .*/pods'
    faults '200 1 GET *limit=*'
    struck 1 '200 GET .*/pods'
    faults
    ends_well
    assert grep -q 'list pods.*the listing is malformed' pipeline.err
}

@test "the witness does notice a steady endpoint that is missing for one write" {
    scene
    "$PIPELINES/slices" --once >/dev/null
    start_witness
    pod web-3 198.18.0.3 "$UNREADY" | put
    "$PIPELINES/slices" --once >/dev/null
    eventually equals_oracle
    mixed_pod web 3 | put
    eventually refute equals_oracle
    "$PIPELINES/slices" --once >/dev/null
    run ! witness_saw_no_gap
    assert_output --partial 'left out ["198.18.0.3"]'
}

@test "a terminating namespace refuses new slices, and its old ones are still kept right" {
    local doomed=$NS-doomed
    scene
    namespace "$doomed" | put
    { service old '.spec.ports[0].targetPort = "web"' && mixed_pod old 1 && mixed_pod old 2 | sed 's/,"status".*/}/'; } |
        sed "s/\"$NS\"/\"$doomed\"/" | put
    ENDPIPE_NAMESPACE=$NS,$doomed start pipeline "$PIPELINES/slices"
    begin
    api "/api/v1/namespaces/$doomed" -X DELETE >/dev/null
    eventually bash -c "kubectl -n $doomed create configmap x --dry-run=server 2>&1 | grep -q terminated"
    kubectl -n "$doomed" patch pod old-2 --subresource status --type merge -p "$(mixed_pod old 2 | jq -c '{status}')"
    eventually grep -q '"outcome":"namespace-terminating"' pipeline.out
    NS=$doomed pod old-1 198.18.0.1 | delete
    eventually prints "" ours_in "$doomed"
    ends_well
    (($(grep -c namespace-terminating pipeline.out) <= 3))
    refute grep -q "$doomed" <(grep -v ": settings: " pipeline.err)
}

ours_in() {
    api "/apis/discovery.k8s.io/v1/namespaces/$1/endpointslices?labelSelector=endpointslice.kubernetes.io/managed-by=endpipe" |
        jq -r '.items[].endpoints[]?.addresses[0] | select(. == "198.18.0.1")'
}

@test "the wall clock jumps back and forth by days" {
    local days
    scene
    echo +10d >clock
    # shellcheck disable=SC2016 # the loader expands $LIB
    start pipeline env LD_PRELOAD='/usr/$LIB/faketime/libfaketimeMT.so.1' FAKETIME_TIMESTAMP_FILE="$PWD/clock" \
        FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 "$PLAIN/pipelines/slices"
    begin
    for days in 1 20; do
        echo "+${days}d" >clock.new && mv clock.new clock
        eventually bash -c "tail -n 1 pipeline.out | grep -q \"\$(date -u -d '+$days days' +%F)\""
        rounds 2
    done
    ends_well
    assert_equal "$(grep -v ': settings: ' pipeline.err)" ""
}

@test "SIGKILL of each stage at random moments" {
    local stage
    scene
    start pipeline "$PIPELINES/slices"
    begin
    for _ in 1 2 3 4 5; do
        for stage in $STAGES; do kill_and_restart "$stage" sleep "0.$((RANDOM % 10))$((RANDOM % 10))"; done
    done
    ends_well
}

# cut_after STAGE BYTES: a pipeline in which that stage seems to die after so many bytes.
cut_after() {
    local stage=$1 bytes=$2
    link() { if [[ $1 == "$stage" ]]; then exec stdbuf -o0 head -c "$bytes"; else exec cat; fi; }
    k8s-watch services pods nodes endpointslices | link k8s-watch | ep-compute slices |
        link ep-compute | ep-health | link ep-health | timeout 60 k8s-apply
}

@test "each stage dies in mid-line, during its listing and after" {
    local stage bytes
    scene
    start pipeline "$PIPELINES/slices"
    begin
    stop pipeline
    for stage in k8s-watch ep-compute ep-health; do
        for bytes in $((RANDOM % 4000 + 2000)) $((RANDOM % 9000 + 36000)); do
            echo "$stage dies after $bytes bytes"
            run -111 cut_after "$stage" "$bytes"
        done
    done
    start pipeline "$PIPELINES/slices"
    ends_well
}

@test "a Service is deleted and re-made under one name, seen and unseen" {
    scene
    start pipeline "$PIPELINES/slices"
    begin
    for _ in 1 2 3; do
        service db | delete
        service db | put
        rounds 1
    done
    kill -STOP "$(<pipeline.pid)"
    service db | delete
    service db | put
    rounds 2
    kill -CONT "$(<pipeline.pid)"
    rounds 1
    stop pipeline
    service db | delete
    service db | put
    start pipeline "$PIPELINES/slices"
    ends_well # the comparison includes the owner's uid
}

@test "a rejected write is tried again, and goes through once it is allowed" {
    begin_with_a_rejection
    kubectl delete validatingadmissionpolicybinding refuse
    unset REFUSED
    eventually -t 100 grep -q '"outcome":"ok".*"name":"poison-' pipeline.out
    oracle_up
    ends_well
}

@test "a frozen server, whose sockets stay open, is noticed within 45 seconds" {
    local began
    scene
    start pipeline "$PIPELINES/slices"
    begin
    kill -STOP "$(<"$CLUSTER_DIR/apiserver.pid")"
    began=$SECONDS
    run eventually -t 45 has_lines 4 'k8s-watch: watch .*trying again' pipeline.err
    kill -CONT "$(<"$CLUSTER_DIR/apiserver.pid")"
    assert_success
    echo "# all four watches gave up after $((SECONDS - began)) s" >&3
    oracle_up
    ends_well
}

dropped_watches() {
    api /metrics | awk '/^apiserver_terminated_watchers_total.*"pods"/ { n += $2 } END { print n + 0 }'
}

# Enough changes to fill every pipe, and enough bytes to fill the socket.
flood() {
    local i line ballast
    ballast=$(head -c 100000 /dev/zero | tr '\0' x)
    line=$(pod_line other-1 198.18.4.1)
    for ((i = $1; i < $1 + 100; i++)); do
        event ADDED "${line/\"labels\"/\"annotations\":{\"a\":\"$i$ballast\"\},\"labels\"}"
    done | play-events
}

@test "a reader stalls until the server drops the watch" {
    local before batch=0 stalled
    scene
    pod web-51 198.18.1.51 | put
    start pipeline "$PIPELINES/slices"
    begin
    cluster stop-one controllers # so that the only watcher of pods is ours
    before=$(dropped_watches)
    stalled=$(pid_of pipeline ep-compute)
    kill -STOP "$stalled"
    while (($(dropped_watches) == before && batch < 30)); do flood $((100 * batch++)); done
    pod web-51 198.18.1.51 | delete
    kill -CONT "$stalled"
    (($(dropped_watches) > before))
    oracle_up
    ends_well
}

# Goes back to the snapshot that the test took.
restore_etcd() {
    cluster stop-one apiserver
    cluster stop-one etcd
    rm -r "$CLUSTER_DIR/etcd"
    etcdctl snapshot restore snapshot --data-dir "$CLUSTER_DIR/etcd"
    cluster start-etcd
}

# Takes a snapshot, and then moves far past it: web-51 is only before it, and web-52 only after.
outrun_snapshot() {
    pod web-51 198.18.1.51 | put
    eventually is_listed_twice 198.18.1.51
    etcdctl snapshot save snapshot
    pod web-51 198.18.1.51 | delete
    pod web-52 198.18.1.52 | put
    pods other 400 300 | put --parallel 4 # so that the restored store does not soon catch up
    rounds 8
    end_churn
    witness_saw_no_gap
    api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices/last" -X DELETE -o /dev/null
}

@test "etcd is restored to an older state" {
    scene
    start pipeline "$PIPELINES/slices"
    begin
    outrun_snapshot
    restore_etcd
    start_witness
    restart_apiserver
    start churn keep_churning
    ends_well
    is_listed_twice 198.18.1.51
}

@test "etcd is restored behind a balancer that hides the outage" {
    scene
    start_proxy
    start pipeline proxied "$PIPELINES/slices"
    begin
    outrun_snapshot
    faults 'hold 1 *'
    cut_watches
    restore_etcd
    start_witness
    restart_apiserver
    faults
    eventually grep -q "watch pods.*: the server's store has gone back" pipeline.err
    start churn keep_churning
    ends_well
    is_listed_twice 198.18.1.51
}
