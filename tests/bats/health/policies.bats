#!/usr/bin/env bats
# ep-compute and ep-health against real backends, with no cluster: rise, fall and the policies.
# shellcheck disable=SC2016,SC2317 # servers get their scripts in single quotes; "eventually" calls functions

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
QUICK=(check=http check-path=/up interval=100ms timeout=10s)

setup() {
    common_setup
    backends
}

@test "tcp: every TCP port must be open, and the unhealthy stay listed as not ready" {
    raw_server 9000 'sleep 1'
    checked db "targets=$A,$B:81,$C:9000" \
        '.spec.ports += [{name: "rpc", port: 26657}, {name: "dns", port: 53, protocol: "UDP"}]' | settled >out
    assert_equal "$(verdicts <out)" \
        "$(lines_of "$A ready ok" "$B:81 not-ready connection-refused" "$C:9000 ready ok")"
    assert_equal "$(wanted <out | jq -sc 'map(select(.endpoints) | [.endpoints[0].addresses[0], .ports[].port]) | sort')" \
        "[[\"$A\",8080,26657,53],[\"$B\",81,26657,53],[\"$C\",9000,26657,53]]"
    checked db "targets=$A" '.spec.ports += [{name: "shut", port: 81}]' | settled >out
    run events <out
    assert_output "TargetNotReady: $A is not ready: connection refused on port 81"
    checked db "targets=$A" check-port=http '.spec.ports += [{name: "shut", port: 81}]' | settled >out
    assert_equal "$(ready <out)" "$A"
}

@test "a target falls after exactly fall failures, and rises after exactly rise passes" {
    raw_server 9000 'echo >>count; n=$(wc -l <count); s=$(cut -c "$n" script)
        ((n <= $(<allowed))) || until ((n <= $(<allowed))); do sleep 0.05; done
        printf "HTTP/1.0 ${s:-2}00 X\r\n\r\n"; touch "sent-$n"; read -r -t 1 -d ""'
    echo 255255525222 >script
    step() { # lets COUNT results in, and waits for the next probe to begin
        echo "$1" >allowed.new && mv allowed.new allowed
        eventually prints $(($1 + 1)) grep -c '' count
    }
    echo 0 >allowed
    stages < <(checked db "targets=$A:9000" check=http interval=100ms timeout=60s rise=3 all-down=empty)
    step 0
    assert_equal "$(ready_now)" ""
    step 1
    assert_equal "$(ready_now)" "$A"
    step 6
    assert_equal "$(history | tail -n 1)" "$A"
    step 7
    assert_equal "$(ready_now)" ""
    step 11
    assert_equal "$(ready_now)" ""
    step 12
    assert_equal "$(ready_now)" "$A"
    assert_equal "$(history | grep -c "$A")" 2
    echo 999 >allowed
}

@test "backups are ready only while no main target is healthy" {
    answer $A up
    answer $B up
    stages < <(checked db "${QUICK[@]}" targets=$A backups=$B)
    eventually prints "$(lines_of "$A ready ok" "$B not-ready backup")" verdicts_now
    unanswer $A up
    eventually prints "$(lines_of "$A not-ready status" "$B ready ok")" verdicts_now
    answer $A up
    eventually prints "$A" ready_now
    assert_equal "$(history | grep .)" "$(lines_of $A $B $A)"
}

@test "max-ready goes by list order, keeps incumbents, and asks for demotions first" {
    answer $A up
    answer $B up
    answer $C up
    stages < <(checked db "${QUICK[@]}" targets=$C,$A,$B max-ready=1)
    eventually prints "$(lines_of "$A not-ready max-ready" "$B not-ready max-ready" "$C ready ok")" verdicts_now
    unanswer $C up
    eventually prints "$A" ready_now
    answer $C up
    eventually prints "$(lines_of "$A ready ok" "$B not-ready max-ready" "$C not-ready max-ready")" verdicts_now
    assert_equal "$(history | grep .)" "$(lines_of $C $A)"
    assert_equal "$(records APPLY health.out | grep EndpointSlice | grep -vc '"demoteFirst":true')" 0
}

@test "max-ready holds across slices" {
    export ENDPIPE_MAX_ENDPOINTS_PER_SLICE=2
    checked db "targets=$(echo 192.0.2.{11..17})" max-ready=3 | settled >out
    assert_equal "$(wanted <out | grep -c EndpointSlice)" 4
    assert_equal "$(ready <out)" "$A $B $C"
}

@test "all-down: keep holds the whole last ready set, empty drops it, all publishes everyone" {
    local mode
    answer $A up
    answer $B up
    stages < <(for mode in keep empty all; do checked $mode "${QUICK[@]}" targets=$A,$B,$C all-down=$mode; done)
    of() { grep -F "\"service\":\"$1\"" health.out | verdicts | cut -d ' ' -f 2- | xargs; }
    for mode in keep empty all; do eventually prints "ready ok ready ok not-ready status" of $mode; done
    mv www gone
    eventually prints "ready all-down ready all-down not-ready status" of keep
    eventually prints "not-ready status not-ready status not-ready status" of empty
    eventually prints "ready all-down ready all-down ready all-down" of all
    answer $C up
    for mode in keep empty all; do eventually prints "not-ready status not-ready status ready ok" of $mode; done
}

@test "one silent host delays nobody, but policies wait for it" {
    raw_server 9000 'sleep 60'
    answer $A up
    stages < <(
        checked plain "${QUICK[@]}" timeout=60s targets=$B:9000,$A
        checked capped "${QUICK[@]}" timeout=60s targets=$B:9000,$A max-ready=1
    )
    eventually prints "$(lines_of "$A not-ready waiting" "$A ready ok" "$B:9000 not-ready unprobed"{,})" verdicts_now
}

@test "heights 1000, 994, 993 keep the first two under highest" {
    heights 1000 994 993
    checked rpc check=cosmos targets=$A,$B,$C lag-from=highest | settled >out
    assert_equal "$(ready <out)" "$A $B"
    run events <out
    assert_line "TargetNotReady: $C is not ready: height 993, reference 1000, limit 6"
}

@test "a node that claims a huge height evicts nobody under median, and everybody under highest" {
    heights 100 100 9000000
    assert_equal "$(checked rpc check=cosmos targets=$A,$B,$C | settled | ready)" "$A $B $C"
    assert_equal "$(checked rpc check=cosmos targets=$A,$B,$C lag-from=highest | settled | ready)" "$C"
    assert_equal "$(checked rpc check=cosmos targets=$A,$C | settled | ready)" "$C"
}

@test "a halted chain keeps everyone, and a node that is left behind falls and returns" {
    heights 410 410 410
    stages < <(checked rpc check=cosmos interval=100ms timeout=10s targets=$A,$B,$C)
    await_probes 10 $A
    assert_equal "$(history | tail -n 1)" "$A $B $C"
    heights 900 900 410
    eventually prints "$A $B" ready_now
    run events <health.out
    assert_line "TargetNotReady: $C is not ready: height 410, reference 900, limit 6"
    heights 900 900 899
    eventually prints "$A $B $C" ready_now
}

@test "after a restart, published readiness stands until rise or fall overturns it" {
    answer $A up
    answer $C up
    published "${QUICK[@]}" targets=$A,$B,$C rise=100 fall=100 interval=300ms >live.json
    unanswer $A up
    answer $B up
    stages <live.json
    eventually prints "$(lines_of "$A ready falling" "$B not-ready rising" "$C ready ok")" verdicts_now
    assert_equal "$(events <health.out)" ""
    checked db "${QUICK[@]}" targets=$A,$B,$C | change
    eventually prints "$B $C" ready_now
}

@test "--once goes on probing until rise and fall have had their say" {
    answer $A up
    published "${QUICK[@]}" targets=$A,$B >live.json
    unanswer $A up
    answer $B up
    settled <live.json >out
    assert_equal "$(ready <out)" "$B"
    assert_equal "$(records APPLY out | grep -c EndpointSlice)" 1
    assert_equal "$(tail -n 1 out)" '{"type":"END","status":0}'
}

@test "--once replaces a dead primary under a fall of 1 too" {
    raw_server 9000 'sed -n "/^\r/q"; printf "HTTP/1.0 200 X\r\n\r\n"'
    published "${QUICK[@]}" role=primary fall=1 interval=10s targets=$A:9000,$B:9001 >live.json
    grep -q '"ready":true' live.json
    stop raw-9000 || true
    raw_server 9001 'sed -n "/^\r/q"; sleep 0.2; printf "HTTP/1.0 200 X\r\n\r\n"' # after A's first probe
    settled <live.json >out
    assert_equal "$(ready <out)" "$B"
}

@test "a new address, a new port and a re-made Service inherit no verdict" {
    raw_server 9000 'sleep 60'
    answer $A up
    published "${QUICK[@]}" targets=$A >live.json
    stages < <(checked db "${QUICK[@]}" timeout=60s targets=$A,$A:9000,$B:9000 && tail -n +2 live.json)
    eventually prints "$(lines_of "$A ready ok" "$A:9000 not-ready unprobed" "$B:9000 not-ready unprobed")" verdicts_now
    checked db "${QUICK[@]}" timeout=60s targets=$A check-port=9000 | change
    eventually prints "$A ready unprobed" verdicts_now
    checked db "${QUICK[@]}" timeout=60s targets=$A check-port=9000 '.metadata.uid = "second"' | change
    eventually prints "$A not-ready unprobed" verdicts_now
    assert_equal "$(ready_now)" ""
}

@test "leader and follower Services share pods, and a pod must be ready for Kubernetes too" {
    answer $A primary
    answer $B replica
    answer $C replica
    stages < <(
        pod db-1 $A && pod db-2 $B && pod db-3 $C "$UNREADY" && pod web-1 192.0.2.14
        checked leader "${QUICK[@]}" 'selector=app in (db, pg)' check-path=/primary
        checked followers "${QUICK[@]}" 'selector=app notin (web),!canary' check-path=/replica
    )
    of() { grep -F "\"service\":\"$1\"" health.out | verdicts | xargs; }
    eventually prints "db-1 ready ok db-2 not-ready status db-3 not-ready pod-not-ready" of leader
    eventually prints "db-1 not-ready status db-2 ready ok db-3 not-ready pod-not-ready" of followers
    { pod db-3 $C && pod db-2 $B '.metadata.labels.canary = "yes"'; } | change
    eventually prints "db-1 not-ready status db-3 ready ok" of followers
    pod db-3 $C '.metadata.deletionTimestamp = "2026-01-01T00:00:00Z"' | change
    eventually prints "db-1 not-ready status db-3 not-ready terminating" of followers
    run -0 jq -c 'select(.metadata.labels["kubernetes.io/service-name"] == "followers")
        | .endpoints[] | select(.targetRef.name == "db-3") | .conditions' < <(wanted <health.out)
    assert_output '{"ready":false,"serving":true,"terminating":true}'
}

@test "a pod that is re-made or moves inherits no verdict" {
    answer $A up
    stages < <(pod db-1 $A && checked db "${QUICK[@]}" selector=app=db fall=100)
    eventually prints "$A" ready_now
    unanswer $A up
    pod db-1 $A '.metadata.uid = "second"' | change
    eventually prints "db-1 not-ready status" verdicts_now
    answer $A up
    eventually prints "$A" ready_now
    pod db-1 $B '.metadata.uid = "second"' | change
    eventually prints "db-1 not-ready status" verdicts_now
    assert_equal "$(ready_now)" ""
}

@test "max-ready counts a dual-stack pod once" {
    {
        pod db-1 $A '.status.podIPs += [{ip: "2001:db8::11"}]'
        pod db-2 $B '.status.podIPs += [{ip: "2001:db8::12"}]'
        checked db selector=app=db max-ready=1 '.spec.ipFamilies += ["IPv6"]'
    } | settled >out
    assert_equal "$(ready <out)" "$A 2001:db8::11"
}

@test "--replay reaches the same objects from the verdicts alone, with the same bytes each time" {
    answer $A up
    answer $B up
    stages < <(checked db "${QUICK[@]}" targets=$A,$B,$C,198.18.0.9 max-ready=1)
    eventually prints "$A" ready_now
    unanswer $A up
    eventually prints "$B" ready_now
    unanswer $B up
    eventually grep -q all-down health.out
    stop health
    grep -Ev '^\{"type":"(APPLY|EVENT|COMMIT)"' health.out | ep-compute >input
    stop nginx || true
    ep-health --replay <input >first
    dd bs=7 status=none <input | ep-health --replay | cmp - first
    assert_equal "$(wanted <first | sort)" "$(wanted <health.out | sort)"
    assert_equal "$(verdicts <first)" "$(verdicts_now)"
}

@test "--replay keeps a silent primary for as long as the recorded run did" {
    said() { # said SECOND ADDRESS STATE HEALTHY REASON LATEST
        printf '{"type":"VERDICT","time":"2026-12-24T03:00:0%s.000Z","namespace":"'"$NS"'","service":"db","address":"%s","state":"%s","healthy":%s,"reason":"%s","latest":"%s"}\n' "$@"
    }
    replayed() { cat "$@" | must ep-compute | must ep-health --replay | ready; }
    {
        began && checked db "${QUICK[@]}" role=primary fall=1 targets=$A,$B | seen ADDED && synced
        said 1 $A ready true ok ok && said 1 $B not-ready false status status
        said 2 $B not-ready true two-primaries ok
        said 3 $A ready false all-down timeout
    } >kept
    said 4 $A not-ready false timeout timeout >moved
    assert_equal "$(replayed kept <(ended))" "$A"
    assert_equal "$(replayed kept moved <(ended))" "$B"
}

@test "a target that is drained in a lender keeps its connections in the borrower, until it says no" {
    connections() {
        jq -rs 'map(select(.metadata.labels["kubernetes.io/service-name"] == "alias"))[0]
            | .metadata.annotations["endpoint-controller/connections"] // "none"'
    }
    borrowed() { { cat live.json && checked alias targets=service:db; } | settled | wanted | connections; }
    answer $A up
    answer $B up
    published "${QUICK[@]}" targets=$A,$B drain=$A >live.json
    assert_equal "$(borrowed)" "{\"$A\":\"drained\"}"
    unanswer $A up
    published "${QUICK[@]}" targets=$A,$B drain=$A >live.json
    assert_equal "$(borrowed)" none
}
