#!/usr/bin/env bats
# The chart's admission policy on a real API server. SEED and CASES pick other random Services, and more.

load ../../helpers/common

P=endpoint-controller/

chart() { helm "$1" endpipe "$ROOT/deploy/chart" --set image.repository=r,disconnect.enabled=false "${@:2}"; }

# annotated NAME ANNOTATIONS: a Service, with the annotations of that jq expression.
annotated() { service "$1" "del(.metadata.uid) | .metadata.annotations = ($2)"; }

annotate_service() { kubectl annotate --overwrite -n "${NS:-default}" service "$@"; }
is_in_force() { ! annotated probe "{\"${P}enable\": \"maybe\"}" | kubectl create --dry-run=server -f -; }

setup_file() {
    export KUBECACHEDIR=$BATS_FILE_TMPDIR/kubectl HELM_CACHE_HOME=$BATS_FILE_TMPDIR/helm NS=default
    cluster_up
    annotated old "{\"${P}enable\": \"true\", \"${P}rol\": \"primary\", \"${P}interval\": \"5\"}" | put
    chart install
    eventually is_in_force
}

teardown_file() { cluster_down; }

# The server's answer to a dry run of each Service on stdin, one a line.
answers() {
    jq -r --arg ca "$CLUSTER_DIR/ca.crt" '"next", "url https://127.0.0.1:6443/api/v1/namespaces/default/services?dryRun=All",
        "cacert \($ca)", "oauth2-bearer admin", "json \(tojson | tojson)"' | tail -n +2 | curl -sS --config - | jq -c .
}

@test "the policy's table is the parser's" {
    diff "$ROOT/deploy/chart/annotations.yaml" <(annotation-table) ||
        fail 'deploy/chart/annotations.yaml is out of date: run "make admission-policy"'
}

@test "a mistake is refused with its cause" {
    local mistake cause
    annotated db "{\"${P}enable\": \"true\"}" | put
    while read -r mistake cause; do
        run -1 annotate_service db "$mistake"
        assert_output --partial "denied request: $cause"
    done <<END
${P}rol=primary ${P}rol is no known annotation (did you mean ${P}role?)
endpoint-controler/check_path=/ endpoint-controler/check_path is no known annotation (did you mean ${P}check-path?)
endpoint-controller.example.org/role=primary endpoint-controller.example.org/role is no known annotation
${P}role=master ${P}role: "master" is not primary or replica
${P}interval=5 ${P}interval: "5" is not a duration with its unit, from 100ms to 86400s
${P}fall=0 ${P}fall: "0" is not a whole number from 1 to 100
END
}

@test "a misspelt prefix is refused even if no key has the right one" {
    local prefix
    for prefix in endpoint-controler/ endpoint-controller.io/ endpoint-controller.; do
        run -1 kubectl create -f <(annotated db "{\"${prefix}enable\": \"true\"}")
        assert_output --partial "did you mean ${P}enable?"
    done
}

@test "of random Services, it refuses none that endpipe takes, and all whose name, word, number or duration is wrong" {
    random-annotations "${SEED:-1}" "${CASES:-500}" >services
    answers <services >answered
    stream <services | must ep-compute targets | records EVENT >events
    # The server itself refuses a key that is malformed. The policy trims all but printable ASCII from a value,
    # takes max-lag as either a number or a duration, and does not judge lists.
    # shellcheck disable=SC2016 # for jq
    run -0 jq -nc --slurpfile services services --slurpfile answers answered --slurpfile events events '
        (reduce ($events[] | select(.reason == "BadSetting")) as $e ({}; .[$e.object.metadata.name] += [$e.message])) as $mistakes
        | [range($services | length) as $i | $services[$i].metadata
           | {annotations, endpipe: ($mistakes[.name] // []), server: ($answers[$i] | .message // .kind)}
           | select(.server | test("^Service$|denied request"))
           | .refused = (.server != "Service")
           | .must = any(.endpipe[]; test("did you mean|(?<!max-lag): \"[ -~]+\" is (neither (true|close)|not (?!a list of))"))]
        | (.[] | select(if .refused then .endpipe == [] or (.server | contains("failed expression")) else .must end)),
          (($services | length / 4) as $many | {enoughRefused: (map(select(.refused)) | length > $many),
            enoughTaken: (map(select(.endpipe == [])) | length > $many)})'
    assert_output '{"enoughRefused":true,"enoughTaken":true}'
}

@test "only what a request changes is judged, and opting in changes all" {
    NS=default
    kubectl label service old team=red
    annotate_service old "${P}drain=192.0.2.10" "${P}fall=2"
    run -1 annotate_service old "${P}interval=6"
    annotate_service old "${P}enable=false"
    run -1 annotate_service old "${P}enable=true" "${P}interval=5s"
    assert_output --partial "${P}rol is no known annotation"
    annotate_service old "${P}rol-"
    run -1 annotate_service old "${P}enable=true"
    assert_output --partial "${P}interval: \"5\" is not a duration"
    annotate_service old "${P}enable=true" "${P}interval=5s"
}

@test "a Service with none of our annotations is admitted, whatever it costs to judge" {
    {
        annotated none null
        annotated alike '{"ingress-controller/role": "x", "endpoint-controller.example/owner": "x", "role": "x"}'
        annotated foreign '{"endpoint-controller.example.org/role": "x", "endpoints-controller.example.org/enable": "true"}'
        annotated many '[range(20000) | {key: "a\(.)", value: ""}] | from_entries'
        annotated costly '[range(900) | {key: "endpoint-controler/owner-\(.)", value: ""}] | from_entries'
    } >services
    kubectl create -f services
}

@test "there is no policy on a server without them, nor for a release that only watches or is told so" {
    local has=(--api-versions admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy)
    policies() { must chart template "$@" | grep -c '^kind: ValidatingAdmissionPolicy$' || true; }
    prints 1 policies "${has[@]}"
    prints 0 policies
    prints 0 policies "${has[@]}" --set admissionPolicy.enabled=false
    prints 0 policies "${has[@]}" --set pipelines.targets.options.dry-run=true
    prints 0 policies "${has[@]}" --set pipelines.targets.enabled=false,pipelines.slices.enabled=true
}

@test "with namespaces it judges only those, and it goes with the release" {
    chart upgrade --set 'namespaces={default}'
    eventually eval '! is_in_force'
    NS=default is_in_force
    helm uninstall endpipe
    NS=default eventually eval '! is_in_force'
}
