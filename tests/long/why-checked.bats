#!/usr/bin/env bats
# What kubectl why says of checked Services while endpipe runs, to a user with only a namespace's "view".

load ../helpers/common
load ../helpers/health
load ../helpers/health-live
load ../helpers/databases

A=192.0.2.11 B=192.0.2.12

redis_service() { checked db check=redis interval=200ms timeout=10s "$@" '.spec.ports[0].targetPort = 6379' | create; }

start_as_viewer() {
    kubectl -n "$NS" create rolebinding view --clusterrole system:aggregate-to-view --user guest
    start pipeline "$PIPELINES/targets"
}

# With ENDPIPE_ALLOW it would probe the targets itself, and not read what endpipe has published.
why_as_guest() { env -u ENDPIPE_ALLOW endpipe-why --token guest "$NS/db" "$@"; }
causes() { why_as_guest --json | jq -r '.causes[].reason' | sort | xargs; }
slice_versions() { kubectl -n "$NS" get endpointslices -o 'jsonpath={.items[*].metadata.resourceVersion}'; }

@test "a refused login shows while the target stays ready, costs no write after that, and goes when it is mended" {
    local versions
    redis_start $A --requirepass right
    db_profile cache 'password: right' "${DB_CONSENT[@]}"
    export ENDPIPE_PROFILES=$PWD/profiles
    answer $B up
    start_as_viewer
    checked clock check=http check-path=/up interval=200ms timeout=10s targets=$B | create
    redis_service targets=$A profile=cache
    eventually prints $A ready_in db
    prints "" causes

    REDISCLI_AUTH=right redis-cli -e -h $A <<<$'config set requirepass other\nclient kill type normal'
    eventually prints login-refused causes
    run -0 why_as_guest
    assert_line --index 0 --partial "1 of 1 endpoint can take traffic"
    assert_line --regexp "^Suspect: .*login"

    versions=$(slice_versions)
    await_probes 60 $B # longer than the wait before a second refresh
    stop pipeline
    start pipeline "$PIPELINES/targets"
    eventually grep -q login pipeline.err
    await_probes 40 $B
    assert_equal "$(slice_versions)" "$versions"

    REDISCLI_AUTH=other redis-cli -e -h $A config set requirepass right
    eventually prints "" causes
}

@test "two primaries show while the first keeps the traffic" {
    redis_start $A
    redis_start $B --replicaof $A 6379
    eventually redis_is_linked $B
    start_as_viewer
    redis_service targets=$A,$B role=primary on-down=keep
    eventually prints $A ready_in db
    prints "" causes

    redis-cli -e -h $B replicaof no one
    eventually eval 'causes | grep -q two-primaries'
    run -0 why_as_guest
    assert_line --regexp "^Degraded: .*$B"
    prints $A ready_in db
}

@test "a target that stays down for a new reason shows the new one" {
    start_as_viewer
    redis_service targets=$A role=primary
    eventually eval "why_as_guest | grep -q '^Fault: Target $A.*refused'"
    redis_start $A --replicaof $B 6379
    eventually eval "why_as_guest | grep -q '^Fault: Target $A.*replica'"
    run -0 why_as_guest
    refute_output --partial refused
}

@test "connections that cannot be closed show until a node can close them" {
    redis_start $A
    start_as_viewer
    redis_service targets=$A role=primary
    eventually prints $A ready_in db
    eventually prints cannot-close causes
    run -0 why_as_guest --exit-code
    assert_line --regexp '^Degraded: .*onnections to a wrong endpoint are left open: endpipe-disconnect runs on no node'
    assert_line --partial 'run endpipe-disconnect on every node'

    cluster start-proxy
    start disconnect "$PIPELINES/disconnect"
    eventually -t 90 prints "" causes
}
