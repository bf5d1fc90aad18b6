#!/usr/bin/env bats
# ep-disconnect with very many connections, behind odd firewalls, and with a fault of older kernels.

load ../helpers/common
load ../helpers/traffic
load ../helpers/hosts

export BATS_TEST_TIMEOUT=900

setup_file() {
    cluster_up
    hosts_up
    cluster start-proxy
}

teardown_file() {
    hosts_down
    cluster_down
}

setup() {
    common_setup
    export ENDPIPE_NAMESPACE=$NS ENDPIPE_MEMORY_NAMESPACE=$NS
}

teardown() {
    firewall clients
    common_teardown
}

# Both hosts limit their challenge ACKs as Linux did before 6.0. These settings are the namespace's own.
limit_challenge_acks() {
    local host
    for host in clients servers; do on "$host" sh -c 'echo 1000 >/proc/sys/net/ipv4/tcp_challenge_ack_limit'; done
}

cost_of() {
    awk '/VmHWM/ { kb = $2 } FILENAME ~ /stat$/ { cpu = ($14 + $15) / 100 } END { print cpu " s of CPU and " kb " kB" }' "/proc/$1/"{stat,status}
}

# closes_many PROCESSES EACH: each process holds that many connections, to a port and a server of its own.
closes_many() {
    local n began ports slice_ports
    limit_challenge_acks
    ports="[range($1) | {name: \"p\\(.)\", port: (80 + .), targetPort: (8080 + .)}]"
    closing db ".spec.ports = $ports" | put
    closing bystander | put
    slice_ports="$ports | map({name, port: .targetPort})"
    publish db "$READY" "$DOWN" "$slice_ports"
    publish bystander "$DOWN" "$READY"
    echo_server b "$B4"
    hold bystander clients "$(cluster_ip bystander):80" 100
    for ((n = 0; n < $1; n++)); do
        echo_server "server-$n" "$A4" $((8080 + n))
        hold "client-$n" clients "$(cluster_ip db):$((80 + n))" "$2"
    done
    PIPELINES=$PLAIN/pipelines start_disconnect
    began=$SECONDS
    publish db "$DOWN" "$READY" "$slice_ports"
    for ((n = 0; n < $1; n++)); do
        still_works bystander
        eventually -t 600 has_seen "client-$n" reset "$2"
        eventually -t 120 has_seen "server-$n" reset "$2"
    done
    echo "# $(($1 * $2)) connections took $((SECONDS - began)) s, $(cost_of "$(<disconnect.pid)")" >&3
    eventually prints $(($1 * $2)) disconnect_metric connections_closed_total
    assert_equal "$(records DISCONNECT disconnect.out | wc -l)" $(($1 * $2))
    still_works bystander
}

@test "50,000 connections are all reset at both ends, and others go on" {
    closes_many 5 10000
}

@test "behind a firewall that drops most stray ACKs, none is lost to the limit on challenge ACKs" {
    firewall clients input 'tcp sport 80 ct state != established drop'
    closes_many 1 5000
    run -0 on clients nstat -asz TcpExtTCPChallengeACK
    awk '$2 > 2000 { found = 1 } END { exit !found }' <<<"$output"
}

@test "a client that sends no reset of its own is known to be reset by its silence, in both families" {
    closing db | put
    publish db "$READY" "$DOWN"
    echo_server a4 "$A4"
    echo_server a6 "$A6"
    hold client4 clients "$(cluster_ip db 4):80"
    hold client6 clients "$(cluster_ip db 6):80"
    firewall clients output 'tcp flags & rst != 0 drop'
    start_disconnect
    publish db "$DOWN" "$READY"
    for name in client4 client6 a4 a6; do eventually has_seen "$name" reset; done
}

# Only the packets of ep-disconnect have no TCP options.
@test "a client that sends keepalives and gets none of our packets keeps its connection" {
    closing db | put
    publish db "$READY" "$DOWN"
    echo_server a "$A4"
    eventually accepts clients "$(cluster_ip db):80"
    mkfifo requests
    exec {requests}<>requests
    start client become_on clients socat - "TCP:$(cluster_ip db):80,keepalive,keepidle=1,keepintvl=3" <requests
    echo >&"$requests"
    eventually prints 1 stat -c %s client.out
    firewall clients input 'tcp sport 80 tcp doff 5 counter drop' 'tcp sport 80 counter'
    start_disconnect
    publish db "$DOWN" "$READY"
    eventually prints 1 disconnect_metric connections_left_open
    counts() { on clients nft list table inet test | sed -n 's/.*counter packets \([0-9]*\).*/\1/p' | xargs; }
    has_counts() { counts | awk -v dropped="$1" -v answered="$2" '{ more = $1 >= dropped && $2 >= answered } END { exit !more }'; }
    read -r dropped answered < <(counts)
    # A round has at least three packets. The server answers each keepalive.
    eventually -t 90 has_counts $((dropped + 9)) $((answered + 5))
    stop disconnect
    assert_equal "$(<disconnect.out)" ""
    echo >&"$requests"
    eventually prints 2 stat -c %s client.out
}

@test "it goes on if the kernel refuses to delete an entry" {
    closing db | put
    publish db "$READY" "$DOWN"
    echo_server a "$A4"
    hold client clients "$(cluster_ip db):80" 3
    LD_PRELOAD=$PLAIN/build/obj/tools/busy-entries.so PIPELINES=$PLAIN/pipelines start_disconnect
    publish db "$DOWN" "$READY"
    eventually has_seen client reset 3
    eventually has_seen a reset 3
    conntrack -L -p tcp --orig-dst "$(cluster_ip db)" --state ESTABLISHED | grep "$A4"
    curl -fsS http://127.0.0.1:9478/healthz
}

@test "a node whose table cannot be made is reported, leaves connections alone, and closes them once it can" {
    is_reported() { api "/api/v1/namespaces/$NS/events" | jq -e 'any(.items[]; .reason == "CannotClose" and (.message | test("nftables refuses")))'; }
    closing db | put
    publish db "$READY" "$DOWN"
    echo_server a "$A4"
    hold client clients "$(cluster_ip db):80"
    mkfifo commands
    exec {commands}<>commands
    start owner nft -i <commands
    echo 'add table inet endpipe-disconnect-0 { flags owner; }' >&"$commands"
    eventually nft list table inet endpipe-disconnect-0
    publish db "$DOWN" "$READY"
    run -100 "$PIPELINES/disconnect" --once
    assert_output --partial "nftables refuses endpipe's table"

    start_disconnect
    start targets "$PIPELINES/targets"
    eventually is_reported
    assert_equal "$(disconnect_metric node_covered)" 0
    still_works client
    stop owner KILL || true
    eventually -t 60 has_seen client reset
    eventually has_seen a reset
    assert_equal "$(disconnect_metric node_covered)" 1
}

@test "a second node takes over the renewal of the Lease, and the Service is told some time after the last has gone" {
    local lease=/apis/coordination.k8s.io/v1/namespaces/$NS/leases/disconnect.covered first
    renewed_at() { api "$lease" | jq -er .spec.renewTime; }
    was_renewed() { [[ $(renewed_at) > $first ]]; }
    warnings() { api "/api/v1/namespaces/$NS/events" | jq '[.items[] | select(.reason == "CannotClose")] | length'; }
    closing db | put
    start_disconnect
    start second "$PIPELINES/disconnect"
    eventually renewed_at
    start targets "$PIPELINES/targets"
    eventually grep -q version second.err
    stop disconnect
    first=$(date -u -d '+20 seconds' +%FT%T)
    eventually -t 80 was_renewed
    prints 0 warnings
    stop second
    eventually -t 120 prints 1 warnings
}
