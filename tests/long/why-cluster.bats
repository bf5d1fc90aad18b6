#!/usr/bin/env bats
# why on broken and healthy Services that the real controllers have worked on, live and from a dump.
# A real kube-proxy confirms the faults of the data plane. The cases are in helpers/services.jq.

load ../helpers/common
load ../helpers/history
load ../helpers/shipping
load ../helpers/traffic

ask_cases() { jq -nrc -L "$ROOT/tests/helpers" "include \"services\"; $1"; }

pods_made() { (($(api /api/v1/pods | jq '.items | length') >= $1)); }

play_kubelet() {
    api /api/v1/pods | jq -c -L "$ROOT/tests/helpers" 'include "services"; .items | to_entries[] | .key as $n | .value
        | select(.spec.schedulingGates | not)
        | {apiVersion: "v1", kind: "Pod", metadata: (.metadata | {name, namespace}), status: kubelet($n)}' | put --parallel 4
}

# "NAME LEVEL REASON" for the first cause of each Service in the scan on stdin.
first_causes() { jq -r '.services[] | "\(.namespace) \(.causes[0] | "\(.level) \(.reason)")"' | sort; }

# Whether the controllers have caught up with every case that is complete by now.
controllers_caught_up() {
    local late
    late=$(ask_cases '[cases | select(.late).name] | join("|")')
    diff <(ask_cases 'cases | select(.cause) | "\(.name) \(.cause)"' | sort | grep -Ev "^($late) ") \
        <("$PLAIN/pipelines/why" -A --json | first_causes | grep -Ev "^($late) ")
}

setup_file() {
    local wanted
    cd "$BATS_FILE_TMPDIR" || return
    cluster_up --disable-admission-plugins=TaintNodesByCondition
    { node node-2 zone-b && node node-3 zone-c '.status.conditions[0].status = "Unknown"' &&
        ask_cases 'cases | {apiVersion: "v1", kind: "Namespace", metadata: {name}}' && ask_cases 'objects(.objects)'; } | put
    cluster start-controllers deployment,replicaset,statefulset,daemonset,endpoint,endpointslice,endpointslicemirroring
    wanted=$(ask_cases '[cases | select(.name | IN("quota", "no-class", "paused") | not).objects[]
        | select(.kind | IN("Pod", "Deployment", "StatefulSet")) | .spec.replicas // 1] | add')
    eventually -t 120 pods_made "$wanted"
    play_kubelet
    eventually -t 90 controllers_caught_up || true # the tests say what is wrong
    cluster stop-one controllers
    ask_cases 'objects(.late)' | put
    kubectl get svc,pods,deploy,rs,sts,ds,endpoints,endpointslices,nodes,ing,quota,events -A -o json >dump.json 2>/dev/null
}

teardown_file() { cluster_down; }

# names_each_cause [DUMP]
names_each_cause() {
    local name cause words answer count=0
    while IFS=$'\t' read -r name cause words; do
        answer=$("$PLAIN/pipelines/why" --json "$name/web" "$@" | jq -r '.causes[0] | "\(.level) \(.reason): \(.message)"')
        [[ $answer =~ ^$cause:\ .*$words ]] || echo "$name: wanted $cause, with \"$words\", and got $answer"
        count=$((count + 1))
    done < <(ask_cases 'cases | select(.cause) | [.name, .cause, .words] | @tsv')
    echo "$count cases"
}

@test "live, each broken Service gets its cause" {
    assert_equal "$(names_each_cause)" "59 cases"
}

@test "from a dump, each broken Service gets its cause" {
    assert_equal "$(names_each_cause "$BATS_FILE_TMPDIR/dump.json")" "59 cases"
}

@test "a scan lists the broken Services and no healthy one, live and from a dump" {
    ask_cases 'cases | select(.cause) | "\(.name) \(.cause)"' | sort >expected
    "$PIPELINES/why" -A --json | first_causes | diff expected -
    "$PIPELINES/why" --json "$BATS_FILE_TMPDIR/dump.json" | first_causes | diff expected -
    run -1 "$PIPELINES/why" --exit-code -n crash
    assert_line --index 0 --partial "1 of 1 Service in crash broken, 0 suspect"
    run -0 "$PIPELINES/why" --exit-code -n port-number
    assert_line --partial "Suspect: "
}

@test "the flight recorder gives each Service the cause that the cluster gives" {
    start recorder "$PLAIN/pipelines/recorder" --record rec
    eventually grep -rq COMMIT rec
    stop recorder
    "$PIPELINES/why" -A --json | first_causes >live
    why --json rec | first_causes | diff live -
    refute grep -r MARKER rec
}

@test "healthy Services of every sort get no warning" {
    for name in $(ask_cases 'cases | select(.cause | not).name'); do
        run -0 "$PLAIN/pipelines/why" --exit-code "$name/web"
        assert_line --index 0 --regexp ': ([1-9] of [1-9] endpoints? can take traffic|a DNS alias of )'
        refute_line --regexp '^(Fault|Suspect|Degraded):|no-traffic'
    done
}

@test "kube-proxy confirms the faults of the data plane" {
    cluster start-proxy
    web_server backends 192.0.2.1:8080 0.0.0.0:8080
    gets() { answered_by "$(NS=$1 cluster_ip web "${3:-4}"):${2:-80}"; }
    for name in ok-{plain,named-port,local,slice,endpoints,prefer-close} second-port; do eventually gets "$name"; done
    for name in port-{name,number,protocol} slice-{port-name,unnamed-port,protocol,no-port,label,headless,family,fqdn,unready} \
        mirrored-port skip-mirror internal-local local-no-node no-controller node-gone cluster-ip other-proxy; do
        NS=$name cluster_ip web
        run ! gets "$name"
    done
    run ! gets second-port 81
    run ! gets family 80 6
    assert_equal "$(gets hints)" 192.0.2.50
    gets leftover # which nobody updates
}

# as_plugin_in NAMESPACE: makes "kubectl why" and helm work, in a context with that namespace.
as_plugin_in() {
    ln -s "$PIPELINES/why" kubectl-why
    cp "$KUBECONFIG" config
    PATH=$PWD:$("$ROOT/scripts/binaries" tools):$PATH KUBECONFIG=$PWD/config
    kubectl config set-context --current --namespace "$1"
}

@test "it takes a Service as kubectl users name it" {
    as_plugin_in crash
    for words in web svc/web "service web" web.crash "-n typo web.crash.svc.cluster.local"; do
        # shellcheck disable=SC2086 # they are several words
        run -0 kubectl why $words
        assert_line --index 0 --partial "Service crash/web is down: 0 of 2 endpoints can take traffic"
    done
    run -100 kubectl why svc/wbe
    assert_output "kubectl why: found no Service svc/wbe in the namespace crash; did you mean crash/web?"
    run -100 kubectl why kubernetes
    assert_output --partial "did you mean default/kubernetes?"
    { namespace svc && NS=svc service web; } | put
    run -0 kubectl why svc/web
    assert_line --index 0 --partial "Service svc/web is "
    NS=svc service web | delete
}

@test "the guide's commands work as written, on the output of the real Helm too" {
    as_plugin_in zero
    run -0 follow why 'Ask the cluster'
    assert_equal "$(grep -c '^Service zero/web is .*: 0 endpoints' <<<"$output")" 3
    run -0 follow why 'Ask a file'
    assert_equal "$(grep -c '^Service zero/web is .*: 0 endpoints' <<<"$output")" 2
    helm create chart
    run -0 follow why 'Check a chart before it is deployed'
    sed -i 's/targetPort: http/targetPort: www/' chart/templates/service.yaml
    run -1 follow why 'Check a chart before it is deployed'
    assert_line --partial "no port named www"
}

@test "a tenant gets what its rights allow, and is told the rest" {
    kubectl -n crash create role reader --verb=list --resource=services,pods
    kubectl -n crash create rolebinding reader --role=reader --user=guest
    sed 's/token: admin/token: guest/' "$KUBECONFIG" >guest
    eventually k8s-watch --kubeconfig guest --once -n crash services
    run -0 "$PIPELINES/why" --kubeconfig guest crash/web
    assert_line --regexp '^Fault: 2 Pods .*CrashLoopBackOff'
    assert_line --regexp '^Not checked: Nodes, EndpointSlices, Endpoints, Events and workloads, which you may not list;'
    run -100 "$PIPELINES/why" --kubeconfig guest typo/web
    assert_output --regexp '^why: .*services is forbidden'
}

@test "it reads kubectl cluster-info dump, in each of its forms" {
    for format in json yaml; do
        kubectl cluster-info dump --namespaces no-scheduler,zero -o $format >info
        grep -q '^==== START logs' info
        assert_equal "$(why --json info | first_causes)" $'no-scheduler fault unscheduled\nzero suspect scaled-to-zero'
        kubectl cluster-info dump --namespaces no-scheduler,zero -o $format --output-directory "dir-$format"
        assert_equal "$("$PIPELINES/why" --json "dir-$format" | first_causes)" $'no-scheduler fault unscheduled\nzero suspect scaled-to-zero'
    done
}

@test "a recording keeps reason words, exit codes and restart counts, and no message" {
    "$PIPELINES/slices" -n crash --once --dry-run --record rec >/dev/null
    run -0 why crash/web rec
    assert_line --regexp '^Fault: 2 Pods .*CrashLoopBackOff; last OOMKilled, exit 137; 9 restarts$'
    grep -q MARKER-message "$BATS_FILE_TMPDIR/dump.json"
    run -1 grep -r MARKER rec
    run -1 grep CrashLoop <(k8s-watch --once -n crash pods)
}
