#!/usr/bin/env bats
# The verdict and the causes of why, where no server is needed: manifests, folding, and the past.
# cause-table.bats has the causes themselves, and tests/long/why-cluster.bats has them on a real cluster.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/history

setup() { common_setup && export NS=shop; }

CHART=$FIXTURES/helm-output.yaml
CRASHING=$UNREADY' | .status.containerStatuses = [{name: "main", restartCount: 4,
    state: {waiting: {reason: "CrashLoopBackOff"}}, lastState: {terminated: {reason: "Error", exitCode: 2}}}]'

# causes WHY-ARGUMENT...: "LEVEL REASON" for each cause that is more than a note.
causes() { why --json "$@" | jq -r '(.services[]? // .).causes[]? | select(.level != "note") | "\(.level) \(.reason)"'; }

# verdict_at TIME ADDRESS STATE MEMBERS
verdict_at() {
    echo "{\"type\":\"VERDICT\",\"namespace\":\"shop\",\"service\":\"db\",\"address\":\"$2\",\"target\":\"$2\",\"state\":\"$3\",$4}" | at "$1"
}

# checked_slice FILTER: as ep-health publishes it, with 192.0.2.11 ready and 192.0.2.12 not.
checked_slice() {
    jq -nc '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", ports: [{name: "http", port: 8080}],
        metadata: {name: "db-1", namespace: "shop", labels: {"kubernetes.io/service-name": "db", "endpoint-controller/job": "targets"}},
        endpoints: [{addresses: ["192.0.2.11"]}, {addresses: ["192.0.2.12"], conditions: {ready: false}}]} | '"${1:-.}"
}

@test "Helm's output is checked against its pod templates, whichever of them name a namespace" {
    run -0 "$PIPELINES/why" --exit-code - <"$CHART"
    assert_line --index 0 "Nothing is wrong with the 1 Service"
    run -0 why web "$CHART"
    assert_line --index 0 "Service shop/web looks right: it is not deployed yet, and selects 1 pod template"
    { printf 'NAME: shop\nLAST DEPLOYED: now\nREVISION: 1\nHOOKS:\nMANIFEST:\n' && sed 1,2d "$CHART" &&
        printf 'NOTES:\n1. Run: {this\n'; } | why web - | cmp - <(why web "$CHART")
    run -1 "$PIPELINES/why" --exit-code - < <(sed 's/app: web/app: wbe/' "$CHART")
    assert_line --partial "the template of Deployment web: the selector wants app=wbe (it has app=web)"
    refute_output --partial MARKER
    assert_equal "$(sed 's/targetPort: http/targetPort: www/' "$CHART" | causes -)" "fault no-port"
    assert_equal "$(sed 's/targetPort: http/targetPort: 81/' "$CHART" | causes --exit-code -)" "suspect target-port"
    assert_equal "$(sed 's/replicas: 2/replicas: 0/' "$CHART" | causes -)" "suspect scaled-to-zero"
}

@test "in manifests, pods that a Job or an operator may make are no certain fault" {
    manifest() { service web 'del(.metadata.uid)'; }
    assert_equal "$(manifest | causes -)" "suspect no-pods"
    rollout='{"apiVersion":"example.com/v1","kind":"Rollout","metadata":{"name":"r"},"spec":{"template":{"metadata":{"labels":{"app":"web"}}}}}'
    assert_equal "$({ manifest && echo "$rollout"; } | causes -)" ""
}

@test "in manifests, a label that a pod gets only when it runs is no certain fault" {
    with_label() { sed "s,^    app: web,&\n    $1," "$CHART" | causes -; }
    assert_equal "$(with_label 'statefulset.kubernetes.io/pod-name: web-0')" ""
    assert_equal "$(with_label 'role: primary')" ""
    assert_equal "$(with_label 'tier: front')" "fault selector-mismatch"
}

@test "mistakes in our annotations are found before anything is deployed" {
    mistakes() { checked db "$@" | jq -c 'del(.metadata.uid)' | causes -; }
    assert_equal "$(mistakes targets=192.0.2.11)" ""
    assert_equal "$(mistakes targets=192.0.2.11 colour=red)" "degraded unknown-annotation"
    assert_equal "$(mistakes targets=192.0.2.11 timeout=1,5s)" "fault bad-setting"
    assert_equal "$(mistakes targets=192.0.2.11 enable=)" "fault not-enabled"
    assert_equal "$(mistakes targets=192.0.2.11 '.spec.internalTrafficPolicy = "Local"')" "fault local-traffic-policy"
}

@test "a refusal names the true cause, under the name that was typed" {
    ln -s "$PIPELINES/why" kubectl-why
    run -100 ./kubectl-why --exit-code - </dev/null
    assert_output "kubectl why: stdin is empty"
    run -100 why - < <(sed 's/app: web/app: {{ .Values.name }}/' "$CHART")
    assert_output --partial "pass it through helm template"
    run -100 why - < <(sed 's/ port: 80/ port: "80"/' "$CHART")
    assert_output --partial 'a port has no number that can be read'
    run -100 why - < <(sed 's/^  /\t/' "$CHART")
    assert_output --partial "indented with tabs"
    run -100 why - < <(service web && echo '==== START logs for container a of pod shop/b ====')
    assert_output --partial "cut short in the middle of a container's log"
}

@test "a value that cannot be read is called that" {
    assert_equal "$(sed 's/containerPort: 8080/containerPort: "8080"/' "$CHART" | causes -)" "fault unreadable"
    run -0 why web - < <(service web && pod web-1 192.0.2.999)
    assert_line --regexp '^web-1 +192.0.2.999 +ready .* its address cannot be read$'
    assert_line --partial "the addresses of pods, which the input has masked or damaged"
    refute_output --partial "no IP"
}

@test "the logs in a cluster-info dump are skipped, whatever they hold" {
    logs() { printf '==== START logs for container a of pod shop/%s ====\n%s==== END logs for container a of pod shop/%s ====\n' "$1" "$2" "$1"; }
    { service web && pod web-1 192.0.2.11; } >clean
    { service web && logs one $'{"cut\n==== END logs for container a of pod shop/other ====\n\xff no newline' &&
        logs two "$(pod web-2 192.0.2.12)" && pod web-1 192.0.2.11; } >info
    assert_equal "$(why web info)" "$(why web clean)"
}

@test "2,000 pods with 3 bad ones fit on a screen, the bad ones first" {
    { service web && pods web 1997 && for n in 1 2 3; do pod "web-z$n" "192.0.2.1$n" "$CRASHING"; done; } >dump
    run -0 why --exit-code web dump
    run -1 why --strict web dump
    assert_line --index 0 "Service shop/web is degraded: 1997 of 2000 endpoints can take traffic"
    assert_line --index 1 "Degraded: 3 Pods (web-z1, web-z2, web-z3) (dump:1999): container main is in CrashLoopBackOff; last Error, exit 2; 4 restarts"
    assert_line --index 2 "  To do: read its log"
    assert_line --index 3 "    kubectl -n shop logs pod/web-z1 -c main --previous"
    assert_line --index 5 --regexp '^web-z1 '
    assert_line "... and 1995 more like these; see --all"
    ((${#lines[@]} <= 12))
    assert_equal "$(why --all web dump | grep -c '^web-')" 2000
    assert_equal "$(why --json web dump | jq -c '[.summary.ready, .summary.degradations, (.endpoints | length)]')" "[1997,1,2000]"
}

@test "a name is looked for in the namespaces that it may mean, in a dump and in a stream" {
    { service web && pod web-1 192.0.2.11; } >one
    for namespace in svc other; do sed "s/shop/$namespace/" one; done | cat one - >three
    for form in cat stream; do
        meant() { $form <"$1" | why --json "${@:2}" - | jq -r '"\(.namespace) \(.endpoints[].name)"'; }
        for words in web svc/web web.shop web.shop.svc:80; do assert_equal "$(meant one "$words")" "shop web-1"; done
        assert_equal "$(meant three -n shop svc/web)" "svc web-1"
        assert_equal "$(meant three -n shop service web)" "shop web-1"
        run -100 why web - < <($form <three)
        assert_output --partial "several namespaces have a Service web; did you mean shop/web or svc/web or other/web?"
    done
}

@test "why a target is down is read from the slice, and standing by is no fault" {
    with_reason() {
        checked db targets=192.0.2.11,192.0.2.12
        checked_slice ".metadata.annotations[\"endpoint-controller/reasons\"] = ({\"192.0.2.12\": \"$1\"} | tojson)"
    }
    run -0 why db - < <(with_reason "timeout: no reply in time")
    assert_line "Degraded: Target 192.0.2.12: no reply in time"
    assert_line --regexp '^192.0.2.12 .* not-ready .* no reply in time$'
    assert_equal "$(with_reason "timeout: no reply in time" | causes -)" "degraded target-down"
    assert_equal "$(with_reason "backup: not needed" | causes db -)" ""
}

@test "it says why a Node is left out" {
    address() { echo ".status.addresses = [{type: \"InternalIP\", address: \"$1\"}]"; }
    { checked db 'node-selector=*' check=none && node up a "$(address 192.0.2.11)" && node bare a &&
        node down a "$(address 192.0.2.12) | $UNREADY"; } >dump
    settled <dump >saved
    wanted <saved >>dump
    for source in saved dump; do
        run -0 why db "$source"
        assert_line --index 0 --partial "1 of 2 endpoints can take traffic"
        assert_line --regexp '^Degraded: Service db.*: the Node bare has no InternalIP'
        assert_line --regexp '^down +192.0.2.12 .*not-ready .*Node'
    done
}

@test "it says why a borrowed endpoint is left out" {
    lender() { service web "${1:-.}" && checked_slice '.metadata |= {name: "web-1", namespace, labels: {"kubernetes.io/service-name": "web"}}
        | .endpoints[1].targetRef = {kind: "Pod", name: "web-2", namespace: "shop", uid: "u"}'; }
    { checked db targets=service:web && lender; } >dump
    settled <dump >saved
    wanted <saved >>dump
    assert_equal "$(rows db saved | grep web-2 | cut -d ' ' -f 2,4)" "not-ready not-ready-at-source"
    assert_equal "$(rows db dump | grep web-2 | cut -d ' ' -f 3,4)" "not-ready not-ready-at-source"
    run -0 why db saved
    assert_line --regexp '^Degraded: Pod web-2: borrowed from shop/web: '
    borrower() { NS=far checked db targets=service:shop/web; }
    assert_equal "$({ borrower && lender; } | causes far/db -)" $'fault not-checked\ndegraded not-shared'
    refute grep not-shared < <({ borrower && lender '.metadata.annotations["endpoint-controller/share-with"] = "far"'; } | causes far/db -)
    assert_equal "$(borrower | causes far/db -)" ""
    assert_equal "$(checked db targets=service:wbe | causes db -)" "degraded no-such-service"
    assert_equal "$({ checked db targets=service:web && checked web targets=service:db; } | causes -)" $'degraded circle\ndegraded circle'
}

@test "a slice of endpipe's does not show that endpipe still runs, but a STATUS record does" {
    { checked db targets=192.0.2.11,192.0.2.12 && checked_slice; } >dump
    run -0 why db dump
    assert_line --regexp '^Not checked: .*whether endpipe still runs'
    { listing 03:00:00 <dump && echo '{"type":"STATUS","namespace":"shop","service":"db","checked":true}' | at 03:00:01; } >saved
    run -0 why db saved
    refute_output --partial "still runs"
}

@test "the newest pod of a dump counts as new only if a heartbeat or an Event gives the time" {
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12 "$UNREADY"' | .metadata.creationTimestamp = "2026-12-24T03:00:00Z"
        | .status.containerStatuses = [{name: "main", state: {waiting: {reason: "ContainerCreating"}}}]'; } >dump
    run -0 why web dump
    assert_line --regexp "^Degraded: Pod web-2.*the pod's age is unknown$"
    node node-1 a '.status.conditions[0].lastHeartbeatTime = "2026-12-24T03:01:00Z"' >>dump
    assert_equal "$(causes web dump)" ""
}

@test "a command in advice keeps --context when a file is asked" {
    run -0 why --context prod web - < <(service web && pod web-1 192.0.2.11 "$CRASHING")
    assert_line --partial "kubectl --context=prod -n shop logs"
}

@test "a named target goes by its name" {
    checked db targets=db1=192.0.2.11 check=none | settled >saved
    assert_equal "$(rows db saved | cut -d ' ' -f 1,2)" "db1=192.0.2.11 ready"
}

@test "the timeline has a first failed probe, a spell with nothing ready, problems and edits" {
    { { checked db targets=192.0.2.11 && checked_slice 'del(.endpoints[1])'; } | listing 03:00:00
        verdict_at 03:00:01 192.0.2.11 ready '"reason":"ok","detail":"passed"' && heartbeat | at 03:00:02
        verdict_at 03:00:10 192.0.2.11 ready '"reason":"ok","detail":"passed","failing":"timeout"'
        echo '{"type":"RELIST"}' | at 03:00:11
        verdict_at 03:00:14 192.0.2.11 not-ready '"reason":"timeout","detail":"no reply"'
        checked_slice 'del(.endpoints[1]) | .endpoints[0].conditions.ready = false' | at 03:00:14 MODIFIED
        echo '{"type":"STATUS","namespace":"shop","service":"db","checked":true,"problems":[{"reason":"AllTargetsDown","message":"all are down"}]}' | at 03:00:14
        heartbeat | at 03:00:20 && synced | at 03:00:23
        checked_slice 'del(.endpoints[1])' | at 03:00:30 MODIFIED
        checked db targets=192.0.2.11 interval=1s '.spec.ports[0].targetPort = 81' | at 03:00:40 MODIFIED; } >saved
    run -0 why --timeline db saved
    assert_line --regexp '^03:00:10.000 +192.0.2.11 .* a probe failed \(timeout\)'
    assert_line --regexp '^03:00:14.000 .* no endpoint is ready$'
    assert_line --regexp '^03:00:14.000 .* AllTargetsDown: all are down$'
    assert_line --regexp '^03:00:30.000 .* ready again, after 16.0 s with none$'
    assert_line --partial "edited: spec.ports[0].targetPort from 8080 to 81; endpoint-controller/interval set to 1s"
    assert_equal "$(causes --at 2026-12-24T03:00:10Z db saved)" "suspect target-failing"
    # In the middle of the relist:
    assert_equal "$(rows --at 2026-12-24T03:00:15Z db saved)" "192.0.2.11 not-ready not-ready timeout"
    assert_equal "$(causes --at 2026-12-24T03:00:15Z db saved)" $'fault target-down\nsuspect all-targets-down'
}

@test "a change that only a new listing reveals has no exact time" {
    { { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | listing 03:00:00
        pod web-1 192.0.2.11 | at 03:00:05 DELETED
        echo '{"type":"RELIST"}' | at 03:00:10
        pod web-2 192.0.2.12 | at 03:00:11 DELETED
        synced | at 03:00:11; } >saved
    why --json --timeline web saved >answer
    assert_equal "$(jq -r '.timeline[] | select(.reason == "gone") | "\(.name) \(.exact)"' answer | xargs)" "web-1 true web-2 false"
}

@test "it never tells the reader of a recording to ask one" {
    run -0 why db - < <(checked db targets=192.0.2.11 | listing 03:00:00)
    assert_line --partial "it is not being checked"
    refute_output --partial recording
}

@test "a scan puts the most harmful first, and folds the victims of one cause" {
    on_dead_node='.spec.nodeName = "node-2" | '$UNREADY
    { node node-1 && node node-2 a "$UNREADY" && service limp && pod limp-1 192.0.2.1 && pod limp-2 192.0.2.2 "$CRASHING" &&
        service lone && pod lone-1 192.0.2.3 "$CRASHING" && service well && pod well-1 192.0.2.4 &&
        for name in a b c; do service $name && pod $name-1 192.0.2.5 "$on_dead_node"; done; } >dump
    run -1 why --exit-code dump
    assert_line --index 0 "4 of 6 Services broken, 0 suspect, 1 degraded"
    assert_equal "$(grep -oE '^Service [^:]+|The same cause.*' <<<"$output")" "Service shop/a is down
The same cause hits 2 more: shop/b, shop/c
Service shop/lone is down
Service shop/limp is degraded"
    assert_equal "$(why --json dump | jq -r '.services[].service' | xargs)" "a b c lone limp"
}

@test "-f takes files and directories, and a cause names its file and line" {
    mkdir -p app/base
    sed 's/targetPort: http/targetPort: www/' "$CHART" >app/base/all.yaml
    echo 'not a manifest: [' >app/README.md
    service other 'del(.metadata.uid)' >other.json
    run -0 why --json -f app -f other.json
    assert_equal "$(jq -r '.services[].causes[0] | "\(.reason) \(.file)"' <<<"$output" | xargs)" "no-port app/base/all.yaml no-pods other.json"
    assert_equal "$(tail -n "+$(jq '.services[0].causes[0].line' <<<"$output")" app/base/all.yaml | head -n 2 | grep -o 'kind: .*')" "kind: Deployment"
    run -100 why -f app -f "$FIXTURES/recording-v1"
    assert_output --partial "is a recording, which cannot be read together with other files"
    run -100 why -n nosuch -f other.json
    assert_output --partial "the input has nothing in the namespace nosuch"
}

@test "-o yaml holds what -o json does" {
    { service web && pod web-1 192.0.2.11 '.metadata.labels.app = "no: \"#\u007f\u009b\u202e\\ é"'; } >dump
    # kubectl reads the YAML, as the data of an object.
    { printf 'apiVersion: example.com/v1\nkind: Answer\nmetadata: {name: a}\n' && why -o yaml web dump; } |
        kubectl label --local -f - unused- -o json | jq -S 'del(.apiVersion, .kind, .metadata)' >from-yaml
    why --json web dump | jq -S . | diff - from-yaml
    why --json web dump | grep -F '\u007f\u009b\u202e'
    { why web dump && why --json web dump && why -o yaml web dump; } >answers
    LC_ALL=C refute grep -e $'\xc2\x9b' -e $'\xe2\x80\xae' answers
}

@test "why-ignore hides a cause, also on the workload, and the answer says so" {
    { service web && pod web-1 192.0.2.11 "$CRASHING"' | .metadata.ownerReferences = [{kind: "StatefulSet", name: "web", controller: true}]' &&
        service web '{apiVersion: "apps/v1", kind: "StatefulSet", spec: {template: {metadata: {labels: .spec.selector}}},
            metadata: (.metadata | .annotations["endpoint-controller/why-ignore"] = "crash")}'; } >dump
    run -0 why --strict web dump
    assert_line --regexp '^Not checked: .*crash, which why-ignore hides'
    refute_output --partial healthy
}

@test "a healthy Service says so, in colour only on a terminal, and shows its own pods and not its siblings'" {
    { service web '.spec.selector.release = "r"' && for name in web-1 api-{1..9}; do
        pod "$name" 192.0.2.11 '.metadata.labels.release = "r"'
    done; } >dump
    run -0 why web dump
    assert_line --index 0 "Service shop/web is healthy: 1 of 1 endpoint can take traffic"
    assert_line --index 2 --regexp '^web-1 '
    assert_line --index 3 --regexp '^Not checked: '
    TERM=xterm NO_COLOR='' run -0 script -qec 'endpipe-why web dump' /dev/null
    assert_line --index 0 --partial $'\e[1;32mService shop/web is healthy\e[0m'
    TERM=xterm NO_COLOR=1 run -0 script -qec 'endpipe-why web dump' /dev/null
    refute_output --partial $'\e'
}

@test "a dump may hold kubectl's warning and a kind of an old version, and what it lacks is not blamed" {
    { echo 'Warning: v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice' && service web &&
        pod web-1 192.0.2.11 && echo '{"apiVersion":"extensions/v1beta1","kind":"Ingress","metadata":{"name":"old"}}'; } >dump
    assert_equal "$(why --json web dump | jq -r .summary.outcome)" reaches
    assert_equal "$(service web | why --json web - | jq -c '[.summary.outcome, .causes, .notChecked[0]]')" \
        '["unknown",[],"Pods, EndpointSlices and workloads, which the input lacks"]'
}

@test "a recording with no workloads blames no other namespace, and one namespace's return ends no other's gap" {
    gap() { echo "{\"type\":\"$1\",\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"namespace\":\"$2\",\"reason\":\"no reply\"}" | at "$3"; }
    { { service web '.spec.clusterIP = "10.96.0.9"' && NS=staging pod web-1 192.0.2.11; } | listing 03:00:00
        gap GAP shop 03:01:00 && gap GAP staging 03:01:00 && gap RESUMED staging 03:02:00 && heartbeat | at 03:03:00; } >saved
    assert_equal "$(causes --at 2026-12-24T03:00:00Z shop/web saved)" "suspect no-pods"
    assert_equal "$(for scope in "" "-n shop" "-n staging"; do xargs endpipe-why --json saved <<<"$scope"; done | jq .known | xargs)" "false false true"
}

@test "a recording too large to keep is read again for the pods in question, which a pipe cannot be" {
    { pods other 7000 && service web && pod web-1 192.0.2.11 "$CRASHING" && NS=far service web; } | listing 03:00:00 >saved
    assert_equal "$(causes shop/web saved)" "fault crash"
    assert_equal "$(rows shop/web saved | cut -d ' ' -f 1)" web-1
    run -0 why --exit-code shop/web - <saved
    assert_line --regexp '^Not checked: .*Pods, of which there are too many to keep'
    refute_output --partial healthy
}
