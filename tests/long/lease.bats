#!/usr/bin/env bats
# Replicas under a Lease: the cases that wait out a term, one beside a real kube-controller-manager.

load ../helpers/common
load ../helpers/apply
load ../helpers/lease

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "when a leader is killed, the standby waits out its term and writes what was missed" {
    applier one
    eventually prints one holder
    applier two
    eventually grep -q 'held by one' two.err
    stop one KILL || true
    local last
    last=$(api "$(leases)/lead" | jq -r .spec.renewTime)
    note x missed | want APPLY | tell two
    eventually prints missed note_value x
    local taken
    taken=$(api "$(leases)/lead" | jq -r .spec.acquireTime)
    (($(date -d "$taken" +%s%3N) - $(date -d "$last" +%s%3N) >= 4000))
}

@test "a leader that may not renew stops writing, says which permission it lacks, and resumes" {
    grant_guest notes "" configmaps get,create,update
    grant_guest lease coordination.k8s.io leases get,create,update
    applier one --kubeconfig "$(as_guest)" --metrics-address 127.0.0.1:9001
    eventually prints 1 metric 9001 leader
    grant_guest lease coordination.k8s.io leases get
    eventually grep -q 'cannot update resource "leases"' one.err
    eventually prints 0 metric 9001 leader
    note x later | want APPLY | tell one
    eventually prints 1 metric 9001 'queue_depth{state="standby"}'
    assert_equal "$(results one.out)" ""
    grant_guest lease coordination.k8s.io leases get,create,update
    eventually prints later note_value x
}

@test "a deleted Lease is made again by its holder, not by the standby" {
    applier one --lease-duration 10m --lease-renew-deadline 9m --lease-retry-period 2s
    eventually prints one holder
    applier two --lease-retry-period 100ms
    eventually grep -q 'held by one' two.err
    api "$(leases)/lead" -X DELETE
    eventually prints one holder
    run -1 grep leading two.err
}

@test "it contends for one Lease with kube-controller-manager, and each respects the other" {
    controllers() {
        cluster start-controllers endpointslice-controller --leader-elect=true \
            --leader-elect-resource-namespace="$NS" --leader-elect-resource-name=lead \
            --leader-elect-lease-duration=6s --leader-elect-renew-deadline=5s --leader-elect-retry-period=500ms
    }
    manager_holds() { [[ $(holder) == *_* ]]; }
    { service web && pods web 2; } | put
    replica one --manager upstream --lease-duration 8s --lease-renew-deadline 7s
    eventually prints "198.18.0.1 198.18.0.2" ready_in web
    controllers
    eventually -t 90 grep -qi 'attempting to acquire leader lease' "$CLUSTER_DIR/controllers.log"
    await_renewals 18 # longer than either side's term
    assert_equal "$(holder)" one

    stop one
    eventually manager_holds
    replica two --manager upstream --metrics-address 127.0.0.1:9002 "${QUICK[@]}"
    eventually prints "200 ok" page 9002 /readyz
    pod web-1 198.18.0.1 "$UNREADY" | put
    eventually prints "198.18.0.2" ready_in web
    # A shadow of it, which ignores the Lease, finds nothing to report.
    "$PIPELINES/slices" --manager upstream --dry-run --once --namespace "$NS" --lease "$NS/lead"
    await_renewals 14 # longer than the term of kube-controller-manager
    manager_holds
    assert_equal "$(writes two)" 0

    cluster stop-one controllers
    pod web-1 198.18.0.1 | put
    eventually prints "198.18.0.1 198.18.0.2" ready_in web
    assert_equal "$(holder)" two
}

@test "pipelines that shard by namespace, each under its own Lease, touch only their own objects" {
    local other=$NS-b
    namespace "$other" | put
    { service web && pods web 1 && NS=$other service web && NS=$other pods web 1 2; } | put
    replica one
    NS=$other replica two
    eventually prints 1 writes one
    eventually prints 1 writes two
    service web | delete
    eventually prints 2 writes one
    stop one
    stop two
    assert_equal "$(jq -r '"\(.action) \(.object.metadata.namespace)"' one.out two.out | xargs)" \
        "create $NS delete $NS create $other"
    assert_equal "$(NS=$other ready_in web)" 198.18.0.2
}
