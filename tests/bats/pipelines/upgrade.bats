#!/usr/bin/env bats
# An upgrade in place from release 0.1.0: its objects are in the cluster, and its roles grant all
# that the new programs get. They run under its pipeline scripts, and under today's.
# shellcheck disable=SC2016 # jq gets its programs in single quotes

load ../../helpers/common
load ../../helpers/health

RELEASE=$FIXTURES/release-0.1.0

# The server gives out new uids, so owners and pods are made first and the references rewritten.
restore_cluster() {
    local kinds uids='{}'
    for kinds in 'Namespace|Node|Service|Pod|Deployment' Endpoints EndpointSlice; do
        jq -c --arg kinds "^($kinds)$" --argjson uids "$uids" 'select(.kind | test($kinds))
            | walk(if type == "string" then $uids[.] // . else . end)' "$RELEASE/cluster.ndjson" | put
        uids=$(k8s-watch --once services pods endpoints | jq -n --slurpfile old "$RELEASE/cluster.ndjson" '
            def key: [.kind, .metadata.namespace, .metadata.name] | tojson;
            INDEX(inputs.object // empty; key) as $new | $old | map({(.metadata.uid): $new[key].metadata.uid}) | add')
    done
}

setup_file() {
    cluster_up
    restore_cluster
    kubectl apply -f "$RELEASE/roles" >/dev/null
    mkdir "$BATS_FILE_TMPDIR/copied"
    cp -R "$RELEASE/pipelines" "$BATS_FILE_TMPDIR/copied/"
    ln -s "$ROOT/build/sanitized/bin" "$BATS_FILE_TMPDIR/copied/"
}

teardown_file() { cluster_down; }

setup() {
    common_setup
    COPIED=$BATS_FILE_TMPDIR/copied/pipelines
    export ENDPIPE_ALLOW=$ALLOW
    start first socat TCP-LISTEN:8080,bind=192.0.2.11,fork,reuseaddr /dev/null
    start second socat TCP-LISTEN:8080,bind=192.0.2.12,fork,reuseaddr /dev/null
    dns_server 192.0.2.12 db.test
}

# as NAMESPACE:ACCOUNT COMMAND...: runs it with the rights of that ServiceAccount.
as() {
    sed "s/token: admin/&\n    as: system:serviceaccount:$1/" "$KUBECONFIG" >account.kubeconfig
    KUBECONFIG=account.kubeconfig "${@:2}"
}

# once DIRECTORY PIPELINE: the writes of one run in the pipeline's own namespace.
once() {
    as "endpipe-$2:endpipe-$2" "$1/$2" --once --namespace "$2" >run.out || return
    records RESULT run.out | jq -r '"\(.action) \(.outcome)"' | sort -u
}

register() {
    as default:webhook "$1/self-register" --once --service default/webhook --ports http=8080 --pod hook-1 --pod-ip 192.0.2.10
}

@test "an upgrade writes nothing, under the released scripts and under today's" {
    local scripts pipeline
    for scripts in "$COPIED" "$PIPELINES"; do
        for pipeline in targets cosmos slices endpoints public-endpoints; do
            prints "" once "$scripts" "$pipeline"
        done
        prints "" register "$scripts"
    done
}

@test "the released scripts and roles still make every write" {
    local pipeline
    for pipeline in targets slices endpoints; do
        api "/apis/discovery.k8s.io/v1/namespaces/$pipeline/endpointslices" -X DELETE -o /dev/null
        prints "create ok" once "$COPIED" "$pipeline"
    done
    kubectl annotate -n cosmos service rpc --overwrite endpoint-controller/targets=192.0.2.11
    prints "update ok" once "$COPIED" cosmos
    kubectl annotate -n public-endpoints deployment web field.cattle.io/publicEndpoints-
    prints "patch ok" once "$COPIED" public-endpoints
    prints '["192.0.2.1:6443"]' as kube-system:endpipe-apiservers "$COPIED/apiservers" --once
}

@test "the released replay reads a recording, and why reads it and the cluster" {
    run -0 "$PIPELINES/why" --at "2026-12-25 06:22:11" --json shop/web "$FIXTURES/recording-v1"
    assert_output --partial '"web-2"'
    run -0 "$COPIED/replay" --recompute --final "$FIXTURES/recording-v1"
    assert_output --partial '"192.0.2.31"'
    run -0 "$PIPELINES/why" --json targets/db
    assert_output --partial connection-refused
}
