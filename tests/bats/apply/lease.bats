#!/usr/bin/env bats
# Replicas under a Lease, against a real API server and a real kube-controller-manager.

load ../../helpers/common
load ../../helpers/apply
load ../../helpers/lease
load ../../helpers/faults

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "a standby is ready and writes nothing, and takes over at once when the leader gets SIGTERM" {
    { service web && pods web 2; } | put
    replica one --metrics-address 127.0.0.1:9001
    eventually prints "198.18.0.1 198.18.0.2" ready_in web
    replica two --metrics-address 127.0.0.1:9002
    eventually prints "200 ok" page 9002 /readyz
    pod web-1 198.18.0.1 "$UNREADY" | put
    eventually prints 1 metric 9001 'writes_total{action="update",outcome="ok"}'
    eventually prints 1 metric 9002 ready_endpoints
    assert_equal "$(metric 9001 leader) $(metric 9002 leader)" "1 0"
    assert_equal "$(metric 9001 change_to_write_seconds_count)" 2

    stop one
    eventually prints 1 metric 9002 leader
    assert_equal "$(api "$(leases)/lead" | jq -c '.spec | [.holderIdentity, .leaseTransitions]')" '["two",1]'
    pod web-1 198.18.0.1 | put
    eventually prints 1 writes two
    assert_equal "$(ready_in web)" "198.18.0.1 198.18.0.2"
    stop two
    assert_equal "$(holder)/$(writes two)" /1
}

@test "a leader that wakes from SIGSTOP past its deadline writes no more, and stays as a standby" {
    applier one
    eventually prints one holder
    applier two --lease-duration 10m --lease-renew-deadline 9m
    kill -STOP "$(<one.pid)"
    note x stale | want APPLY | tell one
    eventually prints two holder
    kill -CONT "$(<one.pid)"
    eventually grep -q 'held by two' one.err
    assert_equal "$(results one.out)" ""
    run -22 api "/api/v1/namespaces/$NS/configmaps/x"
    stop two
    eventually prints stale note_value x
}

@test "a leader whose input has stalled fails /healthz and hands the Lease over" {
    applier one --stall-after 1s --metrics-address 127.0.0.1:9001 --lease-duration 10m --lease-renew-deadline 9m
    eventually prints one holder
    applier two
    echo '{"type":"HEARTBEAT","stage":"k8s-watch"}' | tell one
    eventually prints two holder
    assert_equal "$(page 9001 /healthz)" "503 stalled: nothing comes through from k8s-watch"
}

@test "a single run takes and releases a free Lease, and fails beside a living leader" {
    local once=(k8s-apply --lease "$NS/lead" "${QUICK[@]}")
    run -0 "${once[@]}" < <(note x first | want APPLY)
    assert_equal "$(note_value x)/$(holder)" first/
    applier one --lease-duration 10m --lease-renew-deadline 9m
    eventually prints one holder
    run -111 "${once[@]}" < <(note x second | want APPLY)
    assert_output --partial "1 object was not written: the Lease is not held"
    run -100 "${once[@]}" --kubeconfig "$(as_guest)" < <(note x second | want APPLY)
    assert_output --partial 'cannot get resource "leases"'
    assert_equal "$(note_value x)" first
}

@test "an Event raised before the Lease is taken is written afterwards" {
    fed one k8s-apply --lease "$NS/lead"
    service web | want EVENT '"severity":"Warning","reason":"Early","message":"m"' | tell one
    early() { api "/api/v1/namespaces/$NS/events" | grep -q '"reason":"Early"'; }
    eventually early
}

# decides NAME ENDPOINT...: the replica wants these endpoints, as a numbered decision.
decides() { slice db-a "${@:2}" | want APPLY '"basis":"9 a"' | tell "$1"; }

@test "a standby that holds a failover takes the Lease early, but only from a leader that checks targets" {
    local long=(--lease-duration 10m --lease-renew-deadline 9m) name
    promise() { api "$(leases)/lead" | grep -o 'withinMs'; }
    for name in one two; do
        fed "$name" k8s-apply --lease "$NS/lead" --lease-identity "$name" "${QUICK[@]}" "${long[@]}"
    done
    start_proxy
    fed three proxied k8s-apply --lease "$NS/lead" --lease-identity three "${QUICK[@]}" "${long[@]}"
    { verdict db 1 ready true ok && commit; } | tell one
    eventually promise
    commit | tell two
    eventually grep -q 'held by one' two.err
    kill -KILL "$(<one.pid)" && { finish one || true; }
    decides two -1 2
    eventually prints "create ok db-a" results two.out
    grep -F "one, has missed a renewal, and a failover is waiting" two.err

    # The new leader has no verdicts, so it promises nothing, and keeps its whole term.
    kill -KILL "$(<two.pid)" && { finish two || true; }
    decides three 1 -2
    eventually grep -q 'held by two' three.err
    await_lease_reads 5 # a promise would have run out by the third
    assert_equal "$(holder)" two
}
