#!/usr/bin/env bats
# Stages of one's own, stages left out, saved streams, and jobs that share a stream.
# shellcheck disable=SC2016,SC2154 # jq gets its programs in single quotes; run sets $stderr

load ../../helpers/common
load ../../helpers/apply
load ../../helpers/health
load ../../helpers/shipping

A=192.0.2.11

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    export ENDPIPE_NAMESPACE=$NS
}

@test "the manual's jq stage labels the slices, and a second run writes nothing" {
    { service web && pods web 2; } | put
    run -0 follow own-stages "A stage"
    assert_equal "$(slices_of web | jq -r .metadata.labels.team)" shop
    run -0 follow own-stages "A stage"
    assert_output ""
}

@test "a stage that commits only its own wants still has its slice repaired" {
    export SLICE='{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","addressType":"IPv4",
        "metadata":{"name":"mine","namespace":"'$NS'","labels":{"kubernetes.io/service-name":"web"}},
        "endpoints":[{"addresses":["'$A'"],"conditions":{"ready":true}}]}'
    start own bash -c 'exec k8s-apply < <(k8s-watch endpointslices | grep --line-buffered -v HEARTBEAT |
        jq -c --unbuffered "., (select(.type == \"SYNCED\") | {type: \"APPLY\", object: (env.SLICE | fromjson)}, {type: \"COMMIT\"})")'
    eventually prints $A ready_in web
    jq -c . <<<"$SLICE" | delete
    eventually prints 2 writes own
    prints $A ready_in web
}

@test "a checked Service that gains a selector passes from one job to the other" {
    { checked db check=none targets=$A | sed 's/"clusterIP":"[0-9.]*",//' && pods db 1; } | put
    start both bash -c 'exec k8s-apply < <(k8s-watch | ep-compute endpoints targets | exec ep-health --allow any)'
    db_addresses() { api "/api/v1/namespaces/$NS/endpoints/db" | jq -er '.subsets[].addresses[].ip'; }
    eventually prints $A db_addresses
    kubectl patch -n "$NS" service db -p '{"spec":{"selector":{"app":"db"}}}'
    eventually prints 198.18.0.1 db_addresses
    api "/api/v1/namespaces/$NS/endpoints/db" -X DELETE -o /dev/null
    eventually prints 198.18.0.1 db_addresses
}

@test "self-register and the endpoints job release only their own" {
    local register=(--service "$NS/web" --ports http=8080 --pod hook-1 --pod-ip "$A")
    { service web && pods web 1; } | stream | must ep-compute endpoints self-register "${register[@]}" >out
    assert_equal "$(records RELEASE out)" ""
    { service web && pods web 1; } | stream | head -n -1 >in
    { service web 'del(.spec.selector)' | seen MODIFIED && ended; } >>in
    must ep-compute self-register endpoints "${register[@]}" <in >out
    assert_equal "$(wanted <out | jq -r '.subsets[]?.addresses[].ip')" $A
}

@test "escapes in a key are decoded" {
    checked db targets=$A >plain
    must ep-compute <plain >expected
    grep -q '"action":"want"' expected
    sed 's,controller/,controller\\/,g; s/"metadata"/"m\\u0065tadata"/' plain | must ep-compute | cmp - expected
}

@test "k8s-apply says when ep-health is missing, and when a type is in small letters" {
    run -0 --separate-stderr k8s-apply --dry-run < <(checked db targets=$A | stream | must ep-compute)
    assert_regex "$stderr" 'put ep-health between ep-compute and k8s-apply$'
    run -0 --separate-stderr k8s-apply --dry-run <<<'{"type":"apply","object":{}}'
    assert_equal "$stderr" 'k8s-apply: a record of type "apply" has no effect: write APPLY'
}

@test "the saved stream of a stopped run gives verdicts, from a file or through a pipe" {
    backends
    checked db targets=$A | stream | must ep-compute | sed '$s/}$/,"signal":"TERM"}/' >saved
    assert_equal "$(must ep-health --allow any <saved | verdicts)" "$A ready ok"
    assert_equal "$(sed '1s/}$/,"time":"2026-01-01T00:00:00Z"}/' saved | must ep-health --allow any | verdicts)" "$A ready ok"
}

@test "an old stream is written with a warning of its age, and a new one with none" {
    k8s-watch --once services | must ep-compute >saved
    run -0 --separate-stderr k8s-apply < <(sed '1s/"time":"[^"]*"/"time":"'"$(date -ud '1 hour ago' +%FT%TZ)"'"/' saved)
    assert_regex "$stderr" '^k8s-apply: the stream is 3[56][0-9][0-9] s old, from .*may be out of date$'
    run -0 --separate-stderr "$PIPELINES/targets" --once
    assert_equal "$stderr" ""
}

@test "an option's value may look like an option" {
    backends
    answer $A root 'run it with --version'
    probe 0 --check http --check-body --version $A:8080
    assert_output --partial "healthy ok"
    probe 1 --check http --check-body --help $A:8080
}

@test "on a Service with no ports, the order of targets does not matter" {
    local list
    for list in $A,192.0.2.12:5432 192.0.2.12:5432,$A; do
        checked db "targets=$list" '.spec.ports = []' | stream | must ep-compute >out
        assert_equal "$(events <out)" ""
        grep -q '"action":"want"' out
    done
}

@test "a stall is logged when it begins, though nothing wakes k8s-apply" {
    fed apply k8s-apply --dry-run --stall-after 200ms
    { began && echo '{"type":"HEARTBEAT","stage":"k8s-watch"}'; } | tell apply
    eventually grep -q stalled apply.err
}

@test "a pipeline offers only what applies to it, and refuses the rest" {
    run -0 "$PIPELINES/slices" --help
    refute_output --regexp 'check-body|--allow|--raw'
    assert_output --regexp $'Common options:\n +-n, --namespace'
    run -100 --separate-stderr "$PIPELINES/targets" --once --timeout 5s
    assert_equal "$stderr" "targets: unknown option --timeout; see targets --help"
}
