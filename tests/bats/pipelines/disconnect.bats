#!/usr/bin/env bats
# ep-disconnect, judged by clients that hold connections open through the real kube-proxy.

load ../../helpers/common
load ../../helpers/traffic

A4=192.0.2.11 B4=192.0.2.12 A6=2001:db8::11 B6=2001:db8::12
READY='{"ready":true}' DOWN='{"ready":false,"serving":false}'

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    export ENDPIPE_NAMESPACE=$NS
    declare -gA connections=()
}

servers() { web_server servers "$A4:8080" "$B4:8080" "[$A6]:8080" "[$B6]:8080"; }

# closing NAME [FILTER]: a dual-stack Service that asks for its connections to be closed.
closing() {
    service "$1" "del(.spec.selector) | $DUAL_STACK
        | .metadata.annotations[\"endpoint-controller/on-down\"] = \"close\" | ${2:-.}"
}

# publish SERVICE A B: the conditions of the two servers; null leaves one out.
publish() {
    jq -nc --arg name "$1" --argjson conditions "[$2,$3]" --argjson addresses \
        "{\"IPv4\":[\"$A4\",\"$B4\"],\"IPv6\":[\"$A6\",\"$B6\"]}" '$addresses | to_entries[]
        | {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: .key, ports: [{name: "http", port: 8080}],
           metadata: {name: "\($name)-\(.key | ascii_downcase)", namespace: $ENV.NS, labels: {"kubernetes.io/service-name": $name}},
           endpoints: [[.value, $conditions] | transpose[] | select(.[1]) | {addresses: [.[0]], conditions: .[1]}]}' | put
}

# hold HOST:PORT...: opens a connection to each, once that leads to server A, and keeps it.
hold() {
    local address host fd
    for address; do
        eventually reaches 11 "$address"
        host=${address%:*}
        exec {fd}<>"/dev/tcp/${host//[][]/}/${address##*:}"
        connections[$address]=$fd
        is_open "$address"
    done
}

reaches() { [[ $(answered_by "$2") =~ ^[^\ ]*$1$ ]]; }

# Sends a request over the held connection. The status is 0 for a reply, and above 128 for silence.
request_on() (
    trap - DEBUG
    trap '' PIPE
    printf 'GET / HTTP/1.1\r\nHost: test\r\n\r\n' >&"${connections[$1]}" || return 1
    while :; do
        read -r -t 5 -u "${connections[$1]}" line || return
        [[ $line != *11 ]] || return 0
    done
)

is_open() { request_on "$1" || fail "the connection to $1 is broken"; }

is_reset() {
    local status=0
    request_on "$1" || status=$?
    ((status == 1)) || fail "the connection to $1 was not reset: status $status"
}

has_records() { (($(records DISCONNECT pipeline.out | wc -l) >= $1)); }

closes_every_frontend() {
    local n=$BATS_TEST_NUMBER address frontends others
    cluster start-proxy "$1"
    servers
    closing db ".spec.type = \"LoadBalancer\" | .spec.externalIPs = [\"198.18.1.$n\", \"2001:db8::1:$n\"]" | put
    api "/api/v1/namespaces/$NS/services/db/status" -X PATCH -H 'Content-Type: application/merge-patch+json' -o /dev/null \
        -d "{\"status\":{\"loadBalancer\":{\"ingress\":[{\"ip\":\"198.18.2.$n\"},{\"ip\":\"2001:db8::2:$n\"}]}}}"
    closing plain 'del(.metadata.annotations) | .spec.type = "NodePort"' | put
    publish db "$READY" "$DOWN" && publish plain "$READY" "$DOWN"
    frontends=("$(cluster_ip db 4):80" "$(cluster_ip db 6):80" {192.0.2.1,'[2001:db8::1]'}:"$(node_port db)"
        198.18.{1,2}."$n:80" '[2001:db8::'{1,2}":$n]:80")
    others=("$(cluster_ip plain 4):80" "192.0.2.1:$(node_port plain)" "$A4:8080" "[$A6]:8080")
    start pipeline "$PIPELINES/disconnect"
    hold "${frontends[@]}" "${others[@]}"
    publish plain "$DOWN" "$READY" && publish db "$DOWN" "$READY"
    for address in "${frontends[@]}"; do
        eventually reaches 12 "$address"
        eventually is_reset "$address"
    done
    for address in "${others[@]}"; do is_open "$address"; done
    run -0 jq -rs 'map("\(.namespace)/\(.service) \(.endpoint) \(.reason)") | unique[]' pipeline.out
    assert_output "$NS/db $A4:8080 not-serving"$'\n'"$NS/db [$A6]:8080 not-serving"
    assert_equal "$(jq -r .frontend pipeline.out | sort -u)" "$(printf '%s\n' "${frontends[@]}" | sort)"
}

@test "iptables mode: connections through each address of the Service are reset, and no others" {
    closes_every_frontend iptables
}

@test "nftables mode: connections through each address of the Service are reset, and no others" {
    closes_every_frontend nftables
}

# Leaves a connection held to server A at $db.
one_connection() {
    [[ -f $CLUSTER_DIR/proxy.pid ]] || cluster start-proxy
    servers
    closing db | put
    publish db "$READY" "$DOWN"
    db=$(cluster_ip db):80
    hold "$db"
}

@test "it goes on until kube-proxy has caught up" {
    one_connection
    start pipeline "$PIPELINES/disconnect"
    cluster stop-one proxy
    publish db "$DOWN" "$READY"
    for count in 1 2 3; do
        eventually has_records "$count"
        # A sweep between the request and its reply would reset the connection by chance.
        kill -STOP "$(<pipeline.pid)"
        is_open "$db" # by the old rules, it joins A again
        kill -CONT "$(<pipeline.pid)"
    done
    cluster start-proxy
    eventually is_reset "$db"
}

@test "a terminating endpoint is spared; once it is gone, a later start closes its connections, and a dry run does not" {
    one_connection
    publish db '{"ready":false,"serving":false,"terminating":true}' "$READY"
    eventually reaches 12 "$db"
    run -0 "$PIPELINES/disconnect" --once
    assert_output ""
    publish db null "$READY"
    run -0 "$PIPELINES/disconnect" --once --dry-run
    assert_output --partial "\"frontend\":\"$db\",\"endpoint\":\"$A4:8080\",\"reason\":\"gone\",\"dryRun\":true}"
    is_open "$db"
    start pipeline "$PIPELINES/disconnect"
    eventually is_reset "$db"
}

annotate() { closing db ".metadata.annotations += ($1 | with_entries(.key |= \"endpoint-controller/\" + .))" | put; }

@test "behind the targets pipeline, a drained target keeps its connections until it fails its check" {
    [[ -f $CLUSTER_DIR/proxy.pid ]] || cluster start-proxy
    web_server a "$A4:8080" && web_server b "$B4:8080" && web_server a-check "$A4:8081" && web_server b-check "$B4:8081"
    annotate "{enable: \"true\", targets: \"$A4\", backups: \"$B4\", \"check-port\": \"8081\", interval: \"200ms\"}"
    start targets "$PIPELINES/targets" --allow 192.0.2.0/24
    start pipeline "$PIPELINES/disconnect"
    db=$(cluster_ip db):80
    hold "$db"
    annotate "{drain: \"$A4\"}"
    eventually reaches 12 "$db"
    run -0 "$PIPELINES/disconnect" --once
    assert_output ""
    is_open "$db"
    stop a-check
    eventually is_reset "$db"
}

@test "a bad value gets a warning, and missing rights or unfit input an error" {
    closing db '.metadata.annotations[] = "reset"' | put
    run -0 "$PIPELINES/disconnect" --once
    assert_output --partial "Service $NS/db: endpoint-controller/on-down is \"reset\", but its only value is \"close\""
    run -100 setpriv --bounding-set -net_admin --inh-caps -net_admin "$PIPELINES/disconnect"
    assert_output --partial "needs the capability NET_ADMIN"
    sed 's/token: admin/token: guest/' "$KUBECONFIG" >guest.yaml
    run -100 "$PIPELINES/disconnect" --kubeconfig guest.yaml
    assert_output --regexp 'cannot list resource "(services|endpointslices)"'
    run -100 ep-disconnect < <(k8s-watch --once services 'endpointslices?selector=a=b')
    assert_output --partial "lacks some or all EndpointSlices"
    k8s-watch --once services endpointslices | jq -c '.time = "2020-01-01T00:00:00Z"' >old
    run -100 ep-disconnect <old
    assert_output --partial "the input is not live"
    run -0 ep-disconnect --dry-run <old
    run -100 ep-disconnect < <(tail -n +2 old)
    assert_output --partial "no START record"
}
