#!/usr/bin/env bats
# /metrics, /healthz, /readyz, --ready-fd, the alert rules and the mass-removal warning. No cluster.

load ../../helpers/common
load ../../helpers/apply

beat() { echo '{"type":"HEARTBEAT","stage":"k8s-watch","silentMs":'"${1:-0}}"; }

@test "it is ready, over HTTP and on --ready-fd, once the first sync is committed" {
    fed apply sh -c 'exec k8s-apply --dry-run --metrics-address :9001 --ready-fd 5 5>ready'
    { began && synced && beat 7000; } | tell apply
    heard() { (($(metric 9001 api_silence_seconds | cut -d . -f 1) >= 7)); }
    eventually heard
    assert_equal "$(page 9001 /readyz)" "503 the first listing is not complete"
    assert_equal "$(wc -c <ready)" 0
    { commit && synced && commit; } | tell apply
    eventually prints "200 ok" page 9001 /readyz
    ended | tell apply
    finish apply
    cmp ready <(echo)
}

@test "silence from k8s-watch fails /healthz, though ep-health still speaks; a lost server does not" {
    serving --stall-after 1s
    { began && beat; } | tell apply
    stalled() {
        echo '{"type":"HEARTBEAT","stage":"ep-health"}' | tell apply
        [[ $(page 9001 /healthz) == "503 stalled"* ]]
    }
    eventually stalled
    revived() { beat 600000 | tell apply && prints "200 ok" page 9001 /healthz; }
    eventually revived
}

@test "the metrics follow the stream, and promtool accepts them whatever the names hold" {
    serving
    {
        began && echo '{"type":"RELIST"}' && pods web 3 | seen ADDED && synced && commit
        echo '{"type":"GAP"}' && echo '{"type":"RELIST"}' && pods web 1 | seen DELETED && synced
        printf '%s\n' '{"type":"HEARTBEAT","stage":"ep-health","probes":{"ok":41,"timeout":2,"a\"b\n":1}}'
        verdict db 1 ready true ok && verdict db 2 ready true ok && verdict db 3 not-ready false timeout
        verdict db 2 ready false timeout && verdict db 4 ready true ok && verdict db 4 gone false gone
        verdict old 1 ready true ok && service old | seen DELETED
        verdict $'q\\"\\\\\\n\\u0000\xff' 1 ready true ok
        slice db-a 1 2 -3 | want APPLY && commit
    } | tell apply
    eventually prints 2 metric 9001 ready_endpoints
    curl -fsS http://127.0.0.1:9001/metrics >page
    run -0 promtool check metrics <page
    assert_output ""
    run -0 sed 's/^endpipe_//' page
    local db="{service_namespace=\"$NS\",service_name=\"db\"}"
    assert_line 'watch_events_total{type="ADDED"} 3'
    assert_line 'watch_events_total{type="DELETED"} 2'
    assert_line 'relists_total 1'
    assert_line 'watch_gaps_total 1'
    assert_line 'probes_total{outcome="timeout"} 2'
    assert_line 'writes_total{action="create",outcome="planned"} 1'
    assert_line "service_endpoints$db 3"
    assert_line "service_ready_endpoints$db 2"
    assert_line "service_healthy_endpoints$db 1"
    refute_output --partial '"old"'
}

@test "every metric is in the manual, and every one that an alert uses exists" {
    serving
    curl -fsS http://127.0.0.1:9001/metrics | awk '$2 == "TYPE" { print $3 }' | sort >served
    grep -o '^\.It Li endpipe_[a-z_]*' "$ROOT/man/k8s-apply.1" | cut -c 8- | sort | diff served -
    grep -o '^\.It Li endpipe_[a-z_]*' "$ROOT/man/ep-disconnect.1" | cut -c 8- | sort -o served - served
    run -0 comm -13 served <(grep -o 'endpipe_[a-z_]*' "$ROOT/deploy/alerts.yaml" | sed 's/_bucket$//' | sort -u)
    assert_output ""
}

@test "the alert rules are valid, and fire when they should" {
    promtool check rules "$ROOT/deploy/alerts.yaml"
    promtool test rules "$FIXTURES/alerts-test.yaml"
}

@test "the listener takes IPv6, refuses other paths and methods, and an idle client blocks nobody" {
    serving
    exec 8<>/dev/tcp/127.0.0.1/9001
    assert_equal "$(page 9001 '/healthz?verbose')" "200 ok"
    exec 8>&-
    assert_equal "$(page 9001 /)" "404 try /metrics, /healthz or /readyz"
    run -22 curl -fsS -X POST http://127.0.0.1:9001/metrics
    run -111 k8s-apply --dry-run --metrics-address 127.0.0.1:9001 </dev/null
    assert_output "k8s-apply: listen on 127.0.0.1:9001: Address already in use"
    if ip -6 address show lo | grep -q '::1/'; then
        fed six k8s-apply --dry-run --metrics-address '[::1]:9002'
        eventually curl -fsS 'http://[::1]:9002/healthz'
    fi
}

@test "a wrong address, descriptor or Lease setting is refused by name" {
    apply_refuses() {
        run -100 k8s-apply --dry-run "${@:2}" </dev/null
        assert_output --partial "$1"
    }
    local address
    for address in 9090 127.0.0.1: ::1:9090 :0 :65536 :http; do
        apply_refuses "is not HOST:PORT" --metrics-address "$address"
    done
    apply_refuses "descriptor 77 is not open" --ready-fd 77
    apply_refuses "is not NAMESPACE/NAME" --lease lead
    apply_refuses "is not NAMESPACE/NAME" --lease a/../b
    apply_refuses "shorter than --lease-duration" --lease a/b --lease-duration 10s
    apply_refuses "1.2 times --lease-retry-period" --lease a/b --lease-retry-period 9s
}

# warnings [OPTION]...: the warnings that the stream on stdin causes.
warnings() {
    k8s-apply --dry-run "$@" 2>&1 >/dev/null | sed -n 's/.*MASS REMOVAL: within 30 s, \([^;]*\).*/\1/p'
}

listing_of_two_services() { began && { slice web-a {1..10} && slice db-a {11..20}; } | seen ADDED && synced; }
adopted() { listing_of_two_services && { slice web-a {1..10} && slice db-a {11..20}; } | want APPLY && commit; }

@test "following another writer's new slices, as a shadow does, adds up to no mass removal" {
    run -0 warnings < <(
        adopted
        for n in {21..45}; do
            slice web-a {1..10} "$n" | want APPLY && commit
            slice "web-$n" "$n" | seen ADDED
            { slice "web-$n" "$n" && slice web-a {1..10}; } | want APPLY && commit
            slice "web-$n" | want REMOVE && commit
        done
    )
    assert_output ""
}

@test "an empty but complete listing at the start is a mass removal" {
    run -0 warnings < <(listing_of_two_services && { slice web-a && slice db-a; } | want REMOVE && commit && ended)
    assert_output "20 of all 20 ready endpoints are being withdrawn"
}

@test "losses add up across changes, and are reported once" {
    losing() { adopted && slice web-a 1 2 3 | want APPLY && commit && slice db-a -11 {14..20} | want APPLY && commit &&
        slice db-a | want APPLY && commit && ended; }
    run -0 warnings < <(losing)
    assert_output "10 of all 20 ready endpoints are being withdrawn"
    run -0 warnings --mass-removal-percent 90 < <(losing)
    assert_output ""
    run -0 warnings --mass-removal-minimum 18 < <(losing)
    assert_output ""
}

@test "moves, replacements and letting go are no mass removal" {
    run -0 warnings < <(adopted && slice web-a | want REMOVE && slice web-b {1..10} | want APPLY && commit &&
        slice db-a {31..40} | want APPLY && commit && { slice web-b && slice db-a; } | want RELEASE && commit && ended)
    assert_output ""
}

@test "every probe failing is reported even though the endpoints are kept" {
    all() { for n in {1..12}; do verdict db "$n" "$@"; done; }
    run -0 warnings < <(all ready true ok && all ready false timeout)
    assert_output "10 of all 12 healthy endpoints have failed their checks"
    run -0 warnings < <(all ready true ok && all gone false gone)
    assert_output ""
}

@test "an Endpoints object counts each address once, unless it is the twin of slices" {
    # twelve_endpoints NAME READY [LABELS]: twelve addresses, in each of two subsets.
    twelve_endpoints() {
        jq -cn --arg name "$1" --argjson ready "$2" --argjson labels "{${3:-}}" '
            [range(12) | {ip: "192.0.2.\(.)"}] as $all
            | {apiVersion: "v1", kind: "Endpoints", metadata: {name: $name, labels: $labels},
               subsets: [{addresses: $all[:$ready], notReadyAddresses: $all[$ready:]} | ., .]}' | want APPLY
    }
    local twin='"endpoint-controller/job":"targets","endpointslice.kubernetes.io/skip-mirror":"true"'
    run -0 warnings < <(twelve_endpoints twin 12 "$twin" && twelve_endpoints web 12 && twelve_endpoints twin 0 "$twin" && twelve_endpoints web 1)
    assert_output "11 of all 12 ready endpoints are being withdrawn"
}

# standing SERVICE MEMBERS: a STATUS record.
standing() { echo "{\"type\":\"STATUS\",\"namespace\":\"$NS\",\"service\":\"$1\",$2}"; }

@test "a Service has metrics from its STATUS, even with no verdict, until it is gone" {
    serving
    local odd='{"reason":"a\"b\\\n"}'
    {
        standing typo '"checked":false,"problems":[{"reason":"BadSetting"},{"reason":"BadSetting"},'"$odd]"
        standing db '"checked":true,"problems":[{"reason":"Flapping"}]' && standing db '"checked":true,"primaries":2'
        verdict db 1 ready true ok && verdict db 2 not-ready false replica
        verdict db 3 not-ready false status && verdict db 4 not-ready false timeout
        standing reads '"checked":true,"role":"replica"' && verdict reads 1 not-ready false status
        verdict reads 2 not-ready false lag | jq -c '.lagSeconds = 40'
        standing old '"checked":true' && verdict old 1 ready true ok && standing old '"state":"gone"'
        standing bare '"checked":true' && verdict bare 1 ready true ok && verdict bare 1 gone false removed
        slice db-a 1 | want APPLY
    } | tell apply
    eventually prints 1 metric 9001 ready_endpoints
    curl -fsS http://127.0.0.1:9001/metrics >page
    promtool check metrics <page
    run -0 sed "s/^endpipe_//; s/service_namespace=\"$NS\",service_name=//" page
    assert_line 'service_checked{"typo"} 0'
    assert_line 'service_healthy_endpoints{"typo"} 0'
    assert_line 'service_checked{"bare"} 1'
    assert_equal "$(grep ^service_problem <<<"$output")" 'service_problem{"typo",reason="BadSetting"} 1
service_problem{"typo",reason="a\"b\\%0A"} 1'
    assert_equal "$(grep ^service_primaries <<<"$output")" 'service_primaries{"db"} 2'
    assert_equal "$(grep ^target_primary <<<"$output")" 'target_primary{"db",target="",address="192.0.2.1"} 1'
    assert_line 'service_failed_endpoints{"db"} 1'
    assert_line 'service_failed_endpoints{"reads"} 1'
    assert_equal "$(grep ^target_lag <<<"$output")" 'target_lag_seconds{"reads",target="",address="192.0.2.2",port=""} 40'
    assert_line 'target_healthy{"db",target="",address="192.0.2.1",port=""} 1'
    assert_line 'target_healthy{"db",target="",address="192.0.2.4",port=""} 0'
    refute_output --partial '"old"'
    run -1 grep STATUS apply.out
}

@test "the series of targets are shared among namespaces first, and failing targets come first" {
    serving --max-target-series 13
    {
        for n in {1..20}; do
            NS=a verdict big "$n" ready true ok && NS=b verdict one "$n" ready true ok && NS=b verdict two "$n" ready true ok
        done
        NS=a verdict big 99 not-ready false timeout && NS=c verdict small 1 ready true ok
    } | tell apply
    eventually prints 49 metric 9001 target_series_omitted
    curl -fsS http://127.0.0.1:9001/metrics | grep ^endpipe_target_healthy >page
    assert_equal "$(cut -d '"' -f 4 page | uniq -c | xargs)" "6 big 3 one 3 two 1 small"
    grep -F 192.0.2.99 page
}

@test "flapping Services cost no other its log lines, and what they lose is counted" {
    warn() { service "$1" | want EVENT '"severity":"Warning","reason":"Odd","message":"odd"'; }
    {
        for n in {1..10}; do yes "$(warn "flapper$n")" | head -n 200; done
        warn sibling
        yes "$(NS=other warn db)" | head -n 50
    } >stream
    k8s-apply --dry-run <stream 2>log
    assert_equal "$(grep -c sibling log) $(grep -c other/db log)" "1 50"
    local printed
    printed=$(grep -c 'flapper.*: odd' log)
    ((printed >= 500 && printed < 900))
    grep -F "namespace $NS: too many log lines: left out $((2000 - printed)), the last about flapper10" log
}

@test "a pipeline that keeps running logs its settings in one line" {
    local start='{"type":"START","resources":[{"resource":"services","namespace":"a"},{"resource":"services","namespace":"b"}],'
    start+='"compute":{"jobs":["targets"],"options":{"allow":"192.0.2.0/24"}},"health":{"options":{"max-probes":"9"}}}'
    run -0 k8s-apply --dry-run --stall-after 1m < <(echo "$start" && ended)
    assert_equal "${#lines[@]}" 1
    assert_output --regexp '^k8s-apply: settings: version=.* watch=services namespace=a,b jobs=targets allow=192.0.2.0/24 max-probes=9 dry-run=true concurrency=8 stall-after=60s '
}
