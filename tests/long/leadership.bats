#!/usr/bin/env bats
# Which of two targets pipelines leads, and what a slow write or a handover does to a primary.

load ../helpers/common
load ../helpers/apply
load ../helpers/lease
load ../helpers/faults
load ../helpers/health
load ../helpers/health-live
load ../helpers/processes
load ../helpers/databases

A=192.0.2.11 B=192.0.2.12

teardown() {
    kubectl delete validatingwebhookconfiguration slow --ignore-not-found
    common_teardown
}

# checker NAME [OPTION]...: a replica whose term outlasts the test.
checker() {
    start "$1" "$PIPELINES/targets" --lease "$NS/lead" --lease-identity "$1" \
        --lease-duration 10m --lease-renew-deadline 9m "${@:2}"
    eventually grep -qE 'leading|standing by' "$1.err"
}

# db [KEY=VALUE]...: follows whichever of A and B answers on /primary.
db() {
    checked db check=http check-path=/primary role=primary interval=500ms timeout=3s "targets=$A, $B" "$@" | create
}

sound_services() {
    local n
    for ((n = 1; n <= $1; n++)); do checked "sound-$n" check=http timeout=5s targets=192.0.2.21; done | create
}

log_db() { log_versions "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices" && only_db; }
only_db() { jq '.items |= map(select(.metadata.name | startswith("db")))' versions.first >first && mv first versions.first; }
primaries() { ready_history | sed 's/^$/none/' | paste -sd ' '; }
leads() { [[ $(holder) == "$1" ]] && grep -q leading "$1.err"; }

# slow_writes RESOURCES SECONDS: a webhook that never answers, and is ignored after that time.
slow_writes() {
    start webhook socat -u TCP-LISTEN:9443,bind=127.0.0.1,fork,reuseaddr,backlog=256 OPEN:/dev/null
    kubectl apply -f - <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: slow}
webhooks:
- name: slow.example.com
  clientConfig: {url: "https://127.0.0.1:9443/"}
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [$1]}]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: $2
END
    slice trial-a 1 >trial.json
    eventually trial_hangs
}

trial_hangs() {
    local status=0
    curl -s -m 1 -o /dev/null --cacert "$CLUSTER_DIR/ca.crt" -H 'Authorization: Bearer admin' \
        -H 'Content-Type: application/json' --data-binary @trial.json \
        "https://127.0.0.1:6443/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?dryRun=All" || status=$?
    ((status == 28))
}

@test "a leader that loses its path to the primary alone hands over before the Service is empty" {
    make_island
    answer "$A" primary
    sound_services 40 && db all-down=empty
    checker one --prober "$(island_prober)"
    checker two
    eventually prints "$A" ready_in db
    eventually has_probed one 41
    eventually has_probed two 41
    log_db
    on_island ip route add unreachable "$A"
    eventually leads two
    grep -F "since this replica gets no usable answer from $A of $NS/db" one.err
    assert_equal "$(primaries)" "$A"
    stop island || true
}

@test "a leader that cannot list the pods of a namespace hands over, whether it is refused or put off" {
    local status
    sound_services 10
    pod web-1 192.0.2.31 | put
    start_proxy
    for status in 403 503; do
        faults "$status 1 GET */pods[?]*"
        checked "web-$status" check=http timeout=5s selector=app=web | create
        checker one --kubeconfig proxy.yaml
        checker two
        eventually -t 60 prints 192.0.2.31 ready_in "web-$status"
        assert_equal "$(holder)" two
        stop one
        stop two
    done
}

@test "a leader whose prober keeps dying hands over" {
    answer "$A" primary
    db
    checker one --prober "exec timeout -s KILL 1.5 ep-probe"
    checker two
    eventually -t 60 leads two
    eventually prints "$A" ready_in db
}

# await_outcomes COUNT OUTCOME: waits until that many more probes of the replica "two" have ended so.
await_outcomes() { eventually -t 60 has_outcomes $(($(outcomes_of_two "$2") + $1)) "$2"; }
has_outcomes() { (($(outcomes_of_two "$2") >= $1)); }
outcomes_of_two() { metric 9002 "probes_total{outcome=\"$1\"}" | grep . || echo 0; }

@test "targets that fail and return for both replicas do not move the Lease" {
    checked web check=tcp interval=3s fall=2 "targets=$A:7001, $A:7002" | create
    raw_server 7001 true
    raw_server 7002 true
    start_proxy
    checker one
    sleep 1.5 # so that the replicas probe at different moments
    checker two --kubeconfig proxy.yaml --metrics-address 127.0.0.1:9002
    eventually has_probed two 2
    stop raw-7001 || true
    eventually grep -q '"healthy":false' two.out
    await_outcomes 2 connection-refused
    raw_server 7001 true
    await_outcomes 12 ok # six rounds
    await_lease_reads 2 # a standby volunteers straight after a read
    assert_equal "$(holder) $(transitions) $(successor)" "one 0 null"
}

# timed_failover FROM TO [PID]...: kills those processes at the same moment, and prints the milliseconds
# until TO is published.
timed_failover() {
    local began=${EPOCHREALTIME/./}
    if (($# > 2)); then
        kill -STOP "${@:3}" # so that none sees another die, and is killed in its check for leaks
        kill -KILL "${@:3}"
    fi
    unanswer "$1" primary
    answer "$2" primary
    eventually prints "$2" ready_in db >/dev/null
    echo $(((${EPOCHREALTIME/./} - began) / 1000))
}

# The leader promises a renewal within 2.5 s, and the standby sees each one within 0.4 s. So the worst
# moment to die is just after a renewal. A failover with a live leader may take a whole interval, 500 ms.
@test "a failover takes at most 3 s longer when the leader dies with the primary" {
    local family alive dead
    answer "$A" primary
    db
    checker one
    checker two
    eventually prints "$A" ready_in db
    eventually has_probed two 1
    log_db
    alive=$(timed_failover "$A" "$B")
    mapfile -t family < <(family_of "$(<one.pid)")
    await_renewals 2
    dead=$(timed_failover "$B" "$A" "${family[@]}")
    finish one || true
    echo "# a failover took $alive ms with the leader alive, and $dead ms without it" >&3
    assert_equal "$(holder) $(primaries | sed 's/ none//g')" "two $A $B $A"
    ((dead - (alive > 500 ? alive : 500) <= 3000))
}

@test "a webhook that slows the Lease and the slices does not make the Lease bounce" {
    answer "$A" primary
    db
    checker one
    checker two
    eventually prints "$A" ready_in db
    eventually has_probed two 1
    slow_writes "leases, endpointslices" 4
    timed_failover "$A" "$B"
    timed_failover "$B" "$A"
    timed_failover "$A" "$B"
    assert_equal "$(holder) $(transitions)" "one 0"
}

@test "a webhook holds each write for 10 s while both targets claim the role, and there is one move" {
    answer "$A" primary
    db
    checker one --metrics-address 127.0.0.1:9001
    checker two
    eventually prints "$A" ready_in db
    eventually has_probed two 1
    log_db
    start copies k8s-watch endpoints
    eventually grep -q SYNCED copies.out
    slow_writes endpointslices 10
    answer "$B" primary # first, so that the one write that is held up is the move itself
    eventually grep -q '"reason":"two-primaries"' one.out
    unanswer "$A" primary
    eventually grep -q "\"address\":\"$B\".*\"state\":\"ready\"" one.out
    answer "$A" primary
    eventually -t 60 prints "$B" ready_in db
    for _ in 1 2 3; do # each write could cause another
        eventually -t 60 prints 0 queued 9001
        await_probes 20 "$A" "$B"
    done
    assert_equal "$(primaries) $(transitions)" "$A $B 0"
    assert_equal "$(jq -r '.object.subsets[]?.addresses[]?.ip' copies.out | uniq | paste -sd ' ')" "$A $B"
}

@test "a standby whose login is refused changes no endpoint when it comes to lead after a switchover" {
    local user=(--user probe on '>good' +ping +role +info)
    redis_start "$A" "${user[@]}"
    redis_start "$B" "${user[@]}" --replicaof "$A" 6379
    eventually redis_is_linked "$B"
    db_profile db 'user: probe' 'password: wrong' "${DB_CONSENT[@]}"
    mv profiles wrong-profiles
    db_profile db 'user: probe' 'password: good' "${DB_CONSENT[@]}"
    checked db check=redis check-port=6379 profile=db role=primary interval=500ms timeout=3s "targets=$A, $B" | create
    checker one --profiles profiles
    eventually prints "$A" ready_in db
    checker two --profiles wrong-profiles --metrics-address 127.0.0.1:9002
    eventually grep -q '"latest":"auth"' two.out
    log_db
    redis-cli -h "$A" failover
    eventually prints "$B" ready_in db
    assert_equal "$(holder)" one
    stop one
    eventually leads two
    eventually grep -q LoginRefused versions.out
    await_renewals 4 # longer than fall probes, and than any wait of a new leader
    await_heartbeat 9002
    eventually prints 0 queued 9002
    assert_equal "$(primaries | sed 's/ none / /')" "$A $B"
    # Its one write only notes the refused login on the slice.
    assert_equal "$(results two.out | grep -c ' db')" 1
    jq -se 'map(.object.endpoints) | .[-1] == .[-2]' versions.out
}
