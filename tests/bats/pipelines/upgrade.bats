#!/usr/bin/env bats
# An upgrade in place from release 0.1.0: its objects are in the cluster, and its roles grant all
# that the new programs get.
# shellcheck disable=SC2016 # jq gets its programs in single quotes

load ../../helpers/common
load ../../helpers/health
load ../../helpers/databases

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
}

teardown_file() { cluster_down; }

setup() {
    common_setup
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

# once PIPELINE: the writes of one run in the pipeline's own namespace.
once() {
    as "endpipe-$1:endpipe-$1" "$PIPELINES/$1" --once --namespace "$1" >run.out || return
    records RESULT run.out | jq -r '"\(.action) \(.outcome)"' | sort -u
}

register_webhook() {
    as default:webhook "$PIPELINES/self-register" --once --service default/webhook --ports http=8080 --pod hook-1 --pod-ip 192.0.2.10
}

@test "an upgrade writes nothing" {
    local pipeline
    for pipeline in targets cosmos slices endpoints public-endpoints; do
        prints "" once "$pipeline"
    done
    prints "" register_webhook
}

@test "the released roles still allow every write" {
    local pipeline
    for pipeline in targets slices endpoints; do
        api "/apis/discovery.k8s.io/v1/namespaces/$pipeline/endpointslices" -X DELETE -o /dev/null
        prints "create ok" once "$pipeline"
    done
    kubectl annotate -n cosmos service rpc --overwrite endpoint-controller/targets=192.0.2.11
    prints "update ok" once cosmos
    kubectl annotate -n public-endpoints deployment web field.cattle.io/publicEndpoints-
    prints "patch ok" once public-endpoints
    prints '["192.0.2.1:6443"]' as kube-system:endpipe-apiservers "$PIPELINES/apiservers" --once
}

# restore_failed_over CLUSTER: puts the Service pg-primary and its objects into $NS, as if the release
# had seen the PostgreSQL cluster with that system identifier.
restore_failed_over() {
    local objects
    objects=$(sed -E "s/failed-over/$NS/g; s/(cluster[^0-9]{5})[0-9]+/\\1$1/" "$RELEASE/failed-over.ndjson")
    head -n 1 <<<"$objects" | put
    tail -n +2 <<<"$objects" | jq -c --arg uid "$(api "/api/v1/namespaces/$NS/services/pg-primary" | jq -r .metadata.uid)" \
        '.metadata.ownerReferences[0].uid = $uid' | put
}

@test "the release's memory of a timeline is taken over with no write, and still bars a lower one" {
    local old=192.0.2.11 new=192.0.2.12 cluster
    postgres_new $old
    postgres_standby $new $old
    eventually postgres_sql $new 'SELECT pg_promote()'
    cluster=$(postgres_sql $old 'SELECT system_identifier FROM pg_control_system()')
    run_once() {
        db_profile db
        restore_failed_over "$cluster"
        kubectl -n "$NS" annotate service pg-primary endpoint-controller/timeout=20s "$@"
        "$PIPELINES/targets" --once --namespace "$NS" --profiles profiles >run.out 2>run.err
    }

    run_once
    assert_equal "$(records RESULT run.out | grep -v '"kind":"Lease"')" ""
    prints $new ready_in pg-primary

    # Here the true primary has died during the upgrade, and the released slice is all that is known.
    # An annotation that was left from that release lifts no bar.
    postgres_stop $new
    NS=$NS-unseen
    namespace "$NS" | put
    run_once endpoint-controller/forget-timeline=2
    grep "$old gets no traffic: timeline 2 has been served" run.err
    prints '' ready_in pg-primary
}
