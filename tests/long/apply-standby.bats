#!/usr/bin/env bats
# Only a replica that can see leads: two targets pipelines, of which one or both are in trouble.

load ../helpers/common
load ../helpers/apply
load ../helpers/lease
load ../helpers/faults
load ../helpers/health
load ../helpers/health-live

A=192.0.2.11 B=192.0.2.12

# checker NAME [OPTION]...: a replica whose Lease outlasts the test, so that only a handover moves it.
checker() {
    start "$1" "$PIPELINES/targets" --lease "$NS/lead" --lease-identity "$1" --stall-after 18s \
        --lease-duration 10m --lease-renew-deadline 9m "${@:2}"
    eventually grep -qE 'leading|standing by' "$1.err"
}

db() { checked db check=http interval=500ms timeout=3s max-ready=1 all-down=empty "targets=$1" | create; }
troubles() { api "$(leases)/lead" | jq -r '.metadata.annotations["endpoint-controller/leader-troubles"]'; }
says() { [[ $(troubles) == *"$1"* ]]; }
fails() { answer "$1" fails; }

# Lists and watches get 503 through the proxy. The Lease and the writes go through.
blind() {
    faults '503 1 GET *watch=true*' '503 1 GET *limit=*'
    cut_watches
}

@test "a standby that has lost its watches does not take a free Lease until it sees again" {
    start_proxy
    db "$A"
    checker one
    checker two --kubeconfig proxy.yaml --metrics-address 127.0.0.1:9002
    eventually has_probed two 1
    blind
    eventually prints 1 metric 9002 blind
    db "$B"
    eventually prints "$B" ready_in db
    log_versions "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"
    stop one
    struck $(($(grep -c 'GET.*/leases/' proxy.out) + 3)) '.*GET.*/leases/'
    assert_equal "$(holder)" ""
    faults
    eventually -t 60 prints 1 metric 9002 leader
    eventually grep -q "$B.*\"healthy\":true" two.out
    assert_equal "$(ready_history)" "$B"
}

@test "a leader that has lost its watches hands over to a standby that sees" {
    start_proxy
    db "$A"
    checker one --kubeconfig proxy.yaml
    checker two
    eventually prints "$A" ready_in db
    blind
    db "$B"
    eventually prints "$B" ready_in db
    grep -F "handing the Lease $NS/lead over to two, since this replica cannot watch the cluster" one.err
    assert_equal "$(holder) $(transitions) $(troubles)" "two 1 null"
}

@test "when all replicas are blind, the leader stays and goes on failing over" {
    start_proxy
    db "$A, $B"
    checker one --kubeconfig proxy.yaml
    checker two --kubeconfig proxy.yaml
    eventually prints "$A" ready_in db
    eventually has_probed one 2
    blind
    eventually says '"blind":true'
    fails "$A"
    eventually prints "$B" ready_in db
    await_lease_reads 3 # a standby volunteers straight after a read
    assert_equal "$(holder) $(transitions) $(successor)" "one 0 null"
}

@test "a leader with no route to the targets yields before it empties the Service" {
    make_island
    db "$A, $B"
    checker one --prober "$(island_prober)"
    checker two
    eventually prints "$A" ready_in db
    eventually has_probed one 2
    eventually has_probed two 2
    log_versions "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"
    on_island ip route del default
    eventually grep -q leading two.err
    grep -F "since this replica reaches no target of $NS/db" one.err
    assert_equal "$(ready_history)" "$A"

    # Alone, it cannot tell whose fault it is, and does as all-down says.
    stop two
    eventually prints "" ready_in db
    stop island || true
}

@test "a leader whose prober is down hands over" {
    db "$A, $B"
    checker one --prober "[ ! -e broken ] && echo \$\$ >prober.id && exec ep-probe"
    checker two
    eventually prints "$A" ready_in db
    eventually has_probed two 2
    touch broken
    kill -KILL "$(<prober.id)"
    fails "$A"
    eventually -t 60 prints "$B" ready_in db
    grep -F "since this replica has no working prober" one.err
}
