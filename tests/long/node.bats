#!/usr/bin/env bats
# endpipe on a real node, installed and used with the commands of the README and the guides. The tests
# share one node and run in order: each starts from what the one before it has installed. This needs
# root, and an x86-64 machine.
#
# Prepare: tests/helpers/build-image amd64
# Prepare: tests/helpers/build-node-disk build/image/amd64.deb
# shellcheck disable=SC2016 # the guest's shell gets its commands in single quotes

export BATS_TEST_TIMEOUT=1800

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/node

A=192.0.2.11 B=192.0.2.12 POOL=3
export PROBE_PASSWORD=example
SECOND_USER="CREATE ROLE second LOGIN PASSWORD 'new'"
story='A database outside the cluster'

setup_file() {
    export KUBECACHEDIR=$BATS_FILE_TMPDIR/kubectl HELM_CACHE_HOME=$BATS_FILE_TMPDIR/helm
    install_built "$BATS_FILE_TMPDIR/local"
    node_up
}

teardown_file() { node_down; }

setup() {
    common_setup
    export NS=default PATH=$BATS_FILE_TMPDIR/local/bin:$PATH
    cp -R "$ROOT/deploy" .
}

teardown() {
    if [[ ! ${BATS_TEST_COMPLETED:-} ]]; then describe_node || true; fi
    kubectl delete --ignore-not-found service/pg-primary pod/pool
    common_teardown
}

# rolled_out KIND/NAME...: waits until these workloads of the chart have only new and ready pods.
rolled_out() {
    local workload
    for workload; do kubectl rollout status --namespace endpipe --timeout "${PATIENCE}s" "$workload"; done
    patiently prints "" pods_of_endpipe 'select(.metadata.deletionTimestamp).metadata.name'
}

pods_of_endpipe() { api /api/v1/namespaces/endpipe/pods | jq -r ".items[] | $1"; }
nothing_has_restarted() { prints "" pods_of_endpipe 'select(any(.status.containerStatuses[]; .restartCount > 0)).metadata.name'; }

answers_as_shown() { prints_as_shown "$1" "$2" bash -c "$(typed_in "$@")"; }

# daemonset_metric NAME: the DaemonSet serves its metrics only on the node's loopback address.
daemonset_metric() { on_node 'curl -fsS http://127.0.0.1:9478/metrics' | sed -n "s/^endpipe_$1 //p"; }

# daemonset_is_working NAMESPACE LEASE_NAMESPACE: with no more than its two capabilities, and every right that it asks for.
daemonset_is_working() {
    prints 1 daemonset_metric node_covered
    patiently api "/apis/coordination.k8s.io/v1/namespaces/$2/leases/disconnect.covered"
    on_node 'grep -x "CapEff:.0*3000" "/proc/$(pgrep -x ep-disconnect)/status"'
    run -0 kubectl logs --namespace "$1" daemonset/endpipe-disconnect
    assert_line --partial 'resetting connections with the nftables table'
    refute_output --partial forbidden
}

# serve_database [STATEMENT]: the README's two servers and its Service, and a pod with a pool of idle
# sessions through that Service. The primary first runs the statement.
# shellcheck disable=SC2120 # some tests give one
serve_database() {
    local logging=(log_connections=on 'log_line_prefix=%h ')
    postgres_new $A "${logging[@]}"
    if (($#)); then postgres_sql $A "$1"; fi
    postgres_standby $B $A "${logging[@]}"
    follow ../README "$story" 3
    patiently prints $A ready_in pg-primary
    watch_slices pg-primary
    kubectl run pool --image "$WORKLOAD_IMAGE" -- pool "$(cluster_ip pg-primary)" $POOL
    patiently prints "$POOL open $A" pool_history
}

# What has happened to the pool's sessions, as lines of "COUNT open|reset|closed SERVER".
pool_history() { api /api/v1/namespaces/default/pods/pool/log | sort | uniq -c | sed 's/^ *//'; }
pool_sessions_on() { postgres_sql "$1" "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pool'"; }

# The old primary stays up, read-only, so nothing but a reset can end its sessions.
switch_over() {
    postgres_sql $A 'ALTER SYSTEM SET default_transaction_read_only = on' 'SELECT pg_reload_conf()'
    eventually prints 1 postgres_sql $A 'SELECT count(*) FROM pg_stat_replication WHERE replay_lsn = pg_current_wal_flush_lsn()'
    postgres_sql $B 'SELECT pg_promote()'
    patiently prints $B ready_in pg-primary
}

# A member that reconnects before kube-proxy has changed its rules reaches A again, and is reset again.
pool_is_reset_at_both_ends() {
    pool_has_moved() { pool_history | grep -x "$POOL open $B"; }
    patiently pool_has_moved
    patiently prints 0 pool_sessions_on $A
    prints $POOL pool_sessions_on $B
    run -0 pool_history
    assert_line --regexp "^[0-9]+ reset $A$"
    refute_output --partial closed
    (($(grep -c 'could not receive data from client: Connection reset by peer' $A.err) >= POOL))
}

@test "the README's commands put a PostgreSQL primary behind a Service, and a failover resets a pod's pool at both ends" {
    follow ../README endpipe 1
    rolled_out deployment/endpipe-targets daemonset/endpipe-disconnect
    follow ../README "$story" 1
    follow ../README "$story" 2
    rolled_out deployment/endpipe-targets
    serve_database
    patiently answers_as_shown "$story" 4
    switch_over
    pool_is_reset_at_both_ends
    (($(daemonset_metric connections_closed_total) >= POOL))
    daemonset_is_working endpipe endpipe
    nothing_has_restarted
}

@test "under the runtime's own seccomp filter, the prober and ep-compute still confine themselves fully" {
    serve_database
    run -0 on_node 'for name in k8s-watch ep-compute ep-probe; do grep -h Seccomp_filters "/proc/$(pgrep -nx $name)/status"; done'
    assert_output "$(printf 'Seccomp_filters:\t%s\n' 1 2 2)"
    run -0 kubectl logs --namespace endpipe --tail -1 -l app.kubernetes.io/component=targets
    assert_output --partial VERDICT
    refute_output --partial 'not fully confined'
}

@test "kubectl why finds the README's typing mistake, in the words shown" {
    jq -nc -L "$ROOT/tests/helpers" 'include "causes"; include "routes";
        class | noted("ingressclass.kubernetes.io/is-default-class"; "true")' | put
    follow ../README 'A URL that fails' 1
    has_failed_to_pull() { api /api/v1/namespaces/default/pods | grep -E 'ErrImagePull|ImagePullBackOff'; }
    patiently has_failed_to_pull
    answers_as_shown 'A URL that fails' 2
    kubectl set selector service web app=web
    run -0 follow ../README endpipe 2
    assert_line --regexp '^Fault: Pod default/web-.*registry.example/web'
    kubectl delete deployment/web service/web ingress/shop
}

in_recorder() { kubectl exec --namespace endpipe endpipe-recorder-0 -- "$@"; }

# broken_pods FILTER: applies a jq filter to the cases in helpers/broken-pods.jq.
broken_pods() { jq -nrc --arg image "$WORKLOAD_IMAGE" -L "$ROOT/tests/helpers" "include \"broken-pods\"; $1"; }

# why_explains NAME: kubectl why finds the Fault that this case should have, and no other.
why_explains() {
    kubectl why "svc/$1" --namespace shop -o json | jq -c '[.causes[] | select(.level == "fault")]' | tee faults
    jq -e --argjson case "$(broken_pods "cases[] | select(.name == \"$1\")")" \
        'map(.reason) == [$case.fault] and (.[0].message | test($case.says))' faults
}

# recorded_faults_at TIME: each Service that had a Fault then, with the Fault's word.
recorded_faults_at() {
    in_recorder endpipe-why --namespace shop -o json --at "$1" |
        jq -r '.services[] | "\(.service) \(.causes[] | select(.level == "fault").reason)"' | sort
}

# Pods that restart keep the emulated processor busy, so these cases run one at a time.
@test "kubectl why names what keeps restarting a container" {
    local name
    namespace shop | put
    for name in $(broken_pods 'restarting[].name'); do
        broken_pods "restarting[] | select(.name == \"$name\") | manifests" >manifests
        kubectl create --namespace shop -f manifests
        patiently why_explains "$name"
        kubectl delete --namespace shop -f manifests --cascade=foreground
    done
}

@test "kubectl why names what a pod is stuck on, and the flight recorder still knows it when the pods are gone" {
    local name expected
    recorded_faults_now() { recorded_faults_at "$(date -u +%FT%T.%3NZ | tee moment)"; }
    follow why 'Keep a flight recorder' 1
    rolled_out statefulset/endpipe-recorder
    broken_pods 'healthy, stuck[] | manifests' | kubectl create --namespace shop -f -
    for name in $(broken_pods 'stuck[].name'); do patiently why_explains "$name"; done
    patiently kubectl why svc/healthy --namespace shop --exit-code --strict
    expected=$(broken_pods 'stuck[] | "\(.name) \(.fault)"' | sort)
    patiently prints "$expected" recorded_faults_now

    kubectl delete deployments,services --all --namespace shop --cascade=foreground
    prints "$expected" recorded_faults_at "$(<moment)"
    run -0 bash -c "$(example why 'Keep a flight recorder' 2 | sed "s/03:12/$(<moment)/")"
    assert_line --regexp '^Fault: Pod web-.*readiness probe.*503'
}

@test "the other pipelines that only read work inside the recorder's pod" {
    service shop '.spec.type = "NodePort"' | put
    run -0 in_recorder endpipe-replay --recompute /var/lib/endpipe/recording
    assert_line --regexp '"APPLY".*"10\.244\.0\.'
    run -0 in_recorder env -u ENDPIPE_RECORD endpipe-public-endpoints --table
    assert_line --regexp '^default .*shop'
    run -0 in_recorder env -u ENDPIPE_RECORD endpipe-apiservers --once
    assert_output --partial 192.0.2.1:6443
    service shop | delete
}

@test "a change of password, made as the guide says, reaches the running pods, and no login is refused" {
    local pods
    pods_logged_in_as_second() { grep 'authorized: user=second' "$1.err" | cut -d ' ' -f 1 | sort -u | wc -l; }
    update_secret() {
        kubectl create secret generic endpipe-profiles --namespace endpipe --from-file profiles/ --dry-run=client -o yaml |
            kubectl replace -f -
    }
    serve_database
    pods=$(pods_of_endpipe .metadata.name)
    postgres_sql $A "$SECOND_USER"
    follow ../README "$story" 1
    sed -i 's/^user: .*/user: second/; s/^password: .*/password: new/' profiles/db.yaml
    update_secret
    patiently prints 2 pods_logged_in_as_second $A
    patiently prints 2 pods_logged_in_as_second $B
    postgres_sql $A 'DROP ROLE probe'
    switch_over
    run -1 grep 'password authentication failed' $A.err $B.err
    prints "$pods" pods_of_endpipe .metadata.name
    nothing_has_restarted
}

# Every object in the cluster that mentions endpipe, except Events and the Node, which lists its images.
traces_of_endpipe() {
    kubectl get -A -o json "$(kubectl api-resources --verbs list -o name | grep -vE '^(events|nodes|componentstatuses)' | paste -sd ,)" 2>/dev/null |
        jq -r '[.items[] | select(tostring | contains("endpipe")) | "\(.kind)/\(.metadata.name)"] | sort | join(" ")'
}

traces_on_node() { on_node 'nft list tables | grep endpipe; pgrep -l "^(ep|k8s)-"; true'; }

@test "the guide's uninstall leaves only the namespace and the user's own Secret, and nothing on the node" {
    serve_database "$SECOND_USER"
    run -0 traces_on_node
    assert_line --partial 'table inet endpipe-disconnect'
    assert_line --partial ep-health
    follow deploy Uninstalling 2
    prints $A ready_in pg-primary
    prints "" kubectl get leases --namespace endpipe -o name -l '!endpoint-controller/remembers'
    kubectl get lease settings.default.pg-primary --namespace endpipe
    follow deploy 'After targets'
    patiently prints "" traces_on_node
    patiently prints "ConfigMap/kube-root-ca.crt Namespace/endpipe Secret/endpipe-profiles ServiceAccount/default" traces_of_endpipe
    prints "" slices_of pg-primary
    kubectl delete namespace endpipe
}

@test "the kustomization's DaemonSet runs as the chart's does" {
    export pipeline=disconnect
    namespace endpipe-targets | put
    follow deploy 'Deploy with kustomize'
    kubectl rollout status --namespace endpipe-disconnect --timeout "${PATIENCE}s" daemonset/endpipe-disconnect
    daemonset_is_working endpipe-disconnect endpipe-targets
    follow deploy Uninstalling 1
    patiently prints "" traces_on_node
}

@test "the Debian package's systemd units, set up as the guide says, follow a failover and reset the pool in iptables mode" {
    unit_property() { on_node "systemctl show --value --property $2 endpipe@$1"; }
    use_proxy_mode iptables
    on_node 'cat >endpipe.deb && dpkg --install endpipe.deb' <"$ROOT/build/image/amd64.deb"
    example supervisors 'Before you start' | on_node 'bash -e'
    sed s/127.0.0.1/192.0.2.1/ "$KUBECONFIG" >admin.kubeconfig
    KUBECONFIG=admin.kubeconfig share=deploy kubeconfig=host user=root follow supervisors 'A kubeconfig for the host'
    on_node 'install -m 600 -o endpipe /dev/stdin /etc/endpipe/kubeconfig' <host
    follow ../README "$story" 1
    tar -c profiles | on_node 'tar -x -C /etc/endpipe'
    example supervisors systemd | on_node 'bash -e'
    on_node 'echo ENDPIPE_PROFILES=/etc/endpipe/profiles >>/etc/endpipe/targets.env &&
        echo ENDPIPE_RECORD=/var/lib/endpipe/targets/recording >>/etc/endpipe/targets.env &&
        systemctl restart endpipe@targets && systemctl enable --now endpipe@disconnect'
    serve_database
    patiently api /apis/coordination.k8s.io/v1/namespaces/endpipe-host/leases/disconnect.covered
    switch_over
    pool_is_reset_at_both_ends
    prints 0 unit_property targets NRestarts
    prints 0 unit_property disconnect NRestarts
    run -0 on_node 'endpipe-why default/pg-primary /var/lib/endpipe/targets/recording'
    assert_line --regexp "^$B +$B +ready"
    run -0 on_node "journalctl --unit 'endpipe@*' --output cat"
    assert_output --partial DISCONNECT
    refute_output --regexp 'not fully confined|forbidden|not permitted'

    on_node 'kill -KILL "$(pgrep -x ep-health)"'
    patiently prints 1 unit_property targets NRestarts
    on_node 'echo ENDPIPE_ALOW=any >>/etc/endpipe/targets.env && systemctl restart endpipe@targets'
    patiently prints failed unit_property targets ActiveState
    prints 100 unit_property targets ExecMainStatus

    on_node 'systemctl disable --now endpipe@targets endpipe@disconnect && dpkg --purge endpipe'
    prints success unit_property disconnect Result
    prints "" traces_on_node
}

# The chart of that release starts out with today's image, so no old program runs beside a new one.
@test "a release made with the chart of 0.1.0 is upgraded pod by pod, unnoticed by the pool, and then resets it at a failover" {
    local old_pods
    rm -r deploy/chart
    cp -R "$FIXTURES/release-0.1.0/chart" deploy/
    follow ../README endpipe 1
    follow ../README "$story" 1
    follow ../README "$story" 2
    rolled_out deployment/endpipe-targets
    serve_database
    old_pods=$(pods_of_endpipe .metadata.name)

    on_node 'ctr --namespace k8s.io images tag registry.example/endpipe:0.1.0 registry.example/endpipe:next'
    helm upgrade endpipe "$ROOT/deploy/chart" --namespace endpipe --reuse-values --set image.tag=next,disconnect.enabled=true
    rolled_out deployment/endpipe-targets daemonset/endpipe-disconnect
    run -1 grep -Fx "$old_pods" <(pods_of_endpipe .metadata.name)
    patiently api "/apis/coordination.k8s.io/v1/namespaces/endpipe/leases/settings.default.pg-primary"
    prints $A eval 'ready_versions | sort -u'
    prints "$POOL open $A" pool_history
    switch_over
    pool_is_reset_at_both_ends
    nothing_has_restarted
}

@test "under IPVS, new connections follow the primary, and an Event, a metric and kubectl why say that old ones are not closed" {
    local why='kube-proxy is in IPVS mode'
    has_event() { api /api/v1/namespaces/default/events | jq -e --arg why "$why" 'any(.items[]; .reason == "CannotClose" and (.message | contains($why)))'; }
    has_problem_metric() {
        local address
        for address in $(pods_of_endpipe 'select(.spec.hostNetwork | not).status.podIP'); do curl -fsS -m 20 "http://$address:9090/metrics"; done |
            grep '^endpipe_service_problem.*pg-primary.*CannotClose.* 1$'
    }
    why_says_so() { kubectl why svc/pg-primary | grep "^Degraded: .*$why"; }
    use_proxy_mode ipvs
    serve_database
    on_node 'ipvsadm --list --numeric' | grep -E "$A:5432 +Masq +1 +$POOL "
    patiently has_event
    patiently has_problem_metric
    patiently why_says_so
    prints 0 daemonset_metric node_covered
    switch_over
    patiently prints $B kubectl exec pool -- /pod-workload ask "$(cluster_ip pg-primary)"
    prints "$POOL open $A" pool_history
    prints $POOL pool_sessions_on $A
}
