#!/usr/bin/env bats
# kubectl why against a real API server: rights, kubectl's options, --watch, completion, and the
# flight recorder.

load ../../helpers/common
load ../../helpers/history

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# create_case_objects FILTER: the objects that a filter of helpers/causes.jq gives, as of now.
create_case_objects() {
    jq -nc -L "$ROOT/tests/helpers" "include \"causes\"; $1 | del(.metadata.uid, .spec.clusterIP, .involvedObject.uid)
        | .metadata.namespace = \"$NS\" | select(.kind != \"Event\"), (select(.kind == \"Event\")
            | .lastTimestamp = (now | todate) | .involvedObject.namespace = \"$NS\")
        | if .spec.template then .spec.selector.matchLabels = .spec.template.metadata.labels else . end
        | if .status.containerStatuses then .status.containerStatuses[] += {image: \"i\", imageID: \"\"} else . end" | put
}

# Gives the user "guest" the rules of the role "view" in $NS. With no controller, that role is empty.
let_guest_view() {
    kubectl -n "$NS" create rolebinding view --clusterrole system:aggregate-to-view --user guest
    eventually kubectl --as guest -n "$NS" get services
}

@test "with only a namespace's view, it gives the cause and says what it could not see" {
    let_guest_view
    create_case_objects '(service, (pod | creating | .spec.nodeName = "node-1"), warning("FailedMount"; "secret \"key\" not found"))'
    run -1 why --as guest --request-timeout 5 --exit-code "$NS/web"
    assert_line --index 0 "Service $NS/web is down: 0 of 1 endpoint can take traffic"
    assert_line --index 1 'Fault: Pod web-1: a volume cannot be mounted: secret "key" not found'
    assert_line --regexp '^Not checked: Nodes, which you may not list;'
    run -100 why --token guest default/kubernetes
    assert_output --partial 'User "guest" cannot list resource "services"'
}

@test "it finds a missing Secret by its metadata, and never asks for the data of one" {
    create_case_objects '(service, (pod | creating | .spec.nodeName = "node-1" | .spec.volumes = [{name: "a", secret: {secretName: "here"}}, {name: "b", secret: {secretName: "gone"}}]),
        (object("v1"; "Secret"; "here") | .stringData.key = "MARKER"))'
    start proxy kubectl proxy --port 8001
    # Each connection has a log of its own, since the bytes of two would mingle in one.
    echo 'exec socat -v STDIO TCP:127.0.0.1:8001 2>"tap-$$.log"' >relay
    start tap socat TCP-LISTEN:8002,bind=127.0.0.1,fork,reuseaddr 'EXEC:sh relay'
    eventually curl -fs 127.0.0.1:8002/version
    KUBECONFIG=absent run -0 why --server http://127.0.0.1:8002 "$NS/web"
    assert_line "Fault: Pod web-1: it mounts the Secret gone, which does not exist"
    grep -q "GET /api/v1/namespaces/$NS/secrets/here" tap-*.log
    refute grep -E "$(printf MARKER | base64)|^(POST|PUT|PATCH|DELETE) " tap-*.log
}

@test "a command in advice reaches the same cluster as the same user, and has no token" {
    create_case_objects '(service, at_zero)'
    cp "$KUBECONFIG" config
    read -r cluster user < <(kubectl config view -o 'jsonpath={.contexts[0].context.cluster} {.contexts[0].context.user}{"\n"}')
    kubectl --kubeconfig config config set-context "it's prod" --cluster "$cluster" --user "$user" --namespace "$NS"
    why --kubeconfig config --context "it's prod" --cluster "$cluster" --token admin --json web >answer
    command=$(jq -r '.causes[0].command' answer)
    assert_equal "$command" "kubectl --kubeconfig=config --context='it'\\''s prod' --cluster=$cluster -n $NS scale deployment/web --replicas=1"
    KUBECONFIG=absent bash -c "$command"
    prints 1 kubectl -n "$NS" get deployment web -o 'jsonpath={.spec.replicas}'
    run -100 why --cluster nosuch web
    assert_output --partial '"nosuch"'
}

@test "a namespace that does not exist is an error, and one with no Service is not" {
    run -100 why -n nosuch
    assert_output "endpipe-why: there is no namespace nosuch"
    run -100 why -n nosuch kubernetes
    assert_output "endpipe-why: there is no namespace nosuch; did you mean default/kubernetes?"
    run -0 why -n "$NS"
    assert_output "No Service in $NS"
    run -111 why --server https://127.0.0.1:1 web
}

@test "--watch answers again when the answer changes, and only then" {
    { service web && pod web-1 192.0.2.11; } | put
    "$PIPELINES/slices" -n "$NS" --once
    start watcher endpipe-why --watch --json "$NS/web"
    first_causes() { jq -r '.causes[0].reason' watcher.out | xargs; }
    eventually prints null first_causes
    pod web-1 192.0.2.11 '.metadata.labels.unrelated = "yes"' | put
    pod web-1 192.0.2.11 "$UNREADY" | put
    eventually prints "null stale-slice" first_causes
    service web | delete
    eventually prints "null stale-slice not-found" first_causes
    stop watcher || true
}

@test "kubectl completes options, contexts, namespaces and Services" {
    service web | put
    ln -s "$(command -v endpipe-why)" kubectl-why
    ln -s "$(command -v endpipe-why)" kubectl_complete-why
    completes() { PATH=$PWD:$PATH kubectl __complete why "$@" 2>/dev/null | cut -f 1 | xargs; }
    prints "--strict :4" completes --stri
    prints "$NS :4" completes -n "$NS"
    prints "svc/web :4" completes -n "$NS" svc/w
    prints "$NS/web :4" completes "$NS/"
    prints "yaml :4" completes web -o y
    prints ":0" completes -f ""
    echo '{"contexts": [{"name": "prod-eu"}, {"name": "prod-us"}, {"name": "staging"}]}' >other-config
    KUBECONFIG=absent:other-config prints "prod-eu prod-us :4" completes --context pr
    prints "staging :4" completes --kubeconfig other-config --context s
}

@test "the flight recorder gives the causes that the cluster gave, and keeps no message" {
    named() { echo "(($2) | .metadata.name = \"$1\" | if .kind == \"Service\" then .spec.selector.app = \"$1\" else labelled({app: \"$1\"}) end)"; }
    create_case_objects "($(named zero 'service, at_zero'), $(named idle 'service, at_zero'),
        (autoscaler(\"keda-hpa-idle\") | .spec += {maxReplicas: 2, scaleTargetRef: {apiVersion: \"apps/v1\", kind: \"Deployment\", name: \"idle\"}}),
        $(named owned '(service | owned("Cluster"; "db") | .metadata.ownerReferences[0] += {apiVersion: "example.com/v1", uid: "u"})'),
        $(named far 'service, (pod | unplaced | .spec.nodeSelector.disk = "ssd" | .status.conditions[0].message = "MARKER")'),
        service, (pod | creating | .spec.nodeName = \"node-1\" | container(.args = [\"MARKER\"])), warning(\"FailedMount\"; \"MARKER\"))"
    "$PIPELINES/slices" -n "$NS" --once
    start recorder "$PIPELINES/recorder" -n "$NS" --record rec
    causes() { why --all --json -n "$NS" "$@" | jq -r '.services[] | "\(.service) \(.causes[] | "\(.level) \(.reason)")"' | sort | xargs; }
    prints "far fault unschedulable idle note scaled-to-zero owned note no-pods web fault volume zero suspect scaled-to-zero" causes
    eventually grep -rq COMMIT rec
    stop recorder
    assert_equal "$(causes rec)" "$(causes)"
    why "$NS/far" rec | grep 'not matching its nodeSelector disk=ssd'
    refute grep -r MARKER rec
}

@test "--diff merges as kubectl apply does, and its prediction is what the cluster then shows" {
    local chart='include "causes"; include "routes"; include "changes";'
    render() { jq -nc -L "$ROOT/tests/helpers" "$chart (front | del(.spec.ingressClassName)), chart(\"a\") | as_manifest | $1"; }
    paths() { why -n "$NS" -o paths "$@" | jq -c --arg ns "$NS" 'select(any((.after // .).backends[]; .namespace == $ns)) | [.path, (.after // .).outcome]' | sort; }
    jq -nc -L "$ROOT/tests/helpers" "$chart class | noted(\"ingressclass.kubernetes.io/is-default-class\"; \"true\")" | put
    node node-1 | put
    render . | kubectl -n "$NS" apply -f -
    create_case_objects '(pod | labelled({app: "a", color: "blue"}) | .spec.nodeName = "node-1")'
    kubectl -n "$NS" patch service a -p '{"spec": {"selector": {"color": "blue"}}}' # no manifest has this key
    "$PIPELINES/slices" -n "$NS" --once
    render . >same.json
    run -0 why -n "$NS" --strict --diff same.json
    assert_line --index 0 --partial "no difference"

    render '(select(.kind == "Service").spec.ports[0].targetPort = "www")' >new.json
    run -1 why -n "$NS" --exit-code --diff new.json
    assert_line "Breaks: http://shop.example/*: reaches $NS/a:80 -> fails at $NS/a:80"
    let_guest_view
    run -1 why --as guest -n "$NS" --exit-code --diff new.json
    assert_line --partial "namespaces other than $NS, which you may not list"
    run -100 why --as guest -n default --diff new.json
    paths --diff new.json >predicted
    kubectl -n "$NS" apply -f new.json
    "$PIPELINES/slices" -n "$NS" --once
    paths | diff predicted -
    (($(grep -c fails predicted) == 2))
    kubectl delete ingressclass main
}

@test "every state of helpers/causes.jq gets the same causes from the flight recorder as from the cluster" {
    jq -nc -L "$ROOT/tests/helpers" 'include "causes"; scaled_objects_definition' | put
    eventually api /apis/keda.sh/v1alpha1/scaledobjects
    jq -nc -L "$ROOT/tests/helpers" 'include "causes"; [cases | select((.stream | not) and all(.objects[]; .metadata.uid))] as $cases
        | ([$cases[].objects[].metadata.namespace] | unique[] | object("v1"; "Namespace"; .)), cluster_wide, $cases[].objects[]
        | for_a_server' >objects
    grep '"kind":"Namespace"' objects | put --parallel 8
    grep -vE '"kind":"(Namespace|ResourceQuota)"' objects | put --parallel 8
    grep '"kind":"ResourceQuota"' objects | put # last, since a quota would refuse the pods
    start recorder "$PIPELINES/recorder" --record rec
    eventually grep -rq SYNCED rec
    of_the_cases() { jq '.services |= map(select(.namespace | startswith("test-") | not))'; }
    why --all --json -A | of_the_cases >live
    why --all --json --at "$(jq -r .at live)" rec | of_the_cases >past
    stop recorder || true
    causes() { jq -c '.services[] | [.namespace, .service, .summary.outcome, (.causes[] | [.level, .reason, .kind, .names])]' "$1" | sort; }
    # The recorder may not read Secrets or ConfigMaps. Without an Event, a missing one is only "not checked".
    jq -r '.services[] | select(any(.causes[]; .message | test("it mounts the"))) | "\"\(.namespace)\""' live >unseen
    (($(wc -l <unseen) == 1))
    jq -r '.notChecked[]' past | grep -E '(Secrets|ConfigMaps).*, which the input lacks'
    diff <(causes live | grep -vFf unseen) <(causes past | grep -vFf unseen)
    (($(causes past | grep -c '"fault"') > 50))
    for words in 'Pod till is set to use' 'stands by' 'ScaledObject web has scaled' 'a loopback address' 'statuscode: 503' \
        'mounts the ConfigMap flags, which does not exist'; do
        grep -q "$words" past || fail "no answer from the recording says: $words"
    done
    refute grep -rE 'MARKER|LISTEN_ADDR|http://web|/leader|Insufficient|MountVolume' rec
}
