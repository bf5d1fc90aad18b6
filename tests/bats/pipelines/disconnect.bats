#!/usr/bin/env bats
# ep-disconnect, judged by both ends of connections that are held open through the real kube-proxy.

load ../../helpers/common
load ../../helpers/traffic
load ../../helpers/hosts

setup_file() {
    cluster_up
    hosts_up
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
    firewall servers
    common_teardown
}

# Has the node note where its untracked packets go. Only ep-disconnect's are untracked.
note_destinations() {
    nft -f - <<'END'
add table inet witness
delete table inet witness
table inet witness {
    set ipv4 { type ipv4_addr . inet_service . inet_service; flags dynamic; }
    set ipv6 { type ipv6_addr . inet_service . inet_service; flags dynamic; }
    chain sent {
        type filter hook output priority 0
        ct state untracked add @ipv4 { ip daddr . tcp dport . tcp sport }
        ct state untracked add @ipv6 { ip6 daddr . tcp dport . tcp sport }
    }
}
END
}

# The address and port of each, once for every connection.
destinations() {
    nft -j list table inet witness | jq -r '.nftables[].set.elem[]?.concat
        | if .[0] | test(":") then "[\(.[0])]:\(.[1])" else "\(.[0]):\(.[1])" end' | sort
}

# Clients on the node are masqueraded only on their way to a node port, and others also on their way
# to an external address.
closes_every_frontend() {
    local n=$BATS_TEST_NUMBER address host frontends others name count=0
    cluster start-proxy "$1"
    echo_server a4 "$A4"
    echo_server a6 "$A6"
    closing db ".spec.type = \"LoadBalancer\" | .spec.externalIPs = [\"198.18.1.$n\", \"2001:db8::1:$n\"]" | put
    api "/api/v1/namespaces/$NS/services/db/status" -X PATCH -H 'Content-Type: application/merge-patch+json' -o /dev/null \
        -d "{\"status\":{\"loadBalancer\":{\"ingress\":[{\"ip\":\"198.18.2.$n\"},{\"ip\":\"2001:db8::2:$n\"}]}}}"
    closing plain 'del(.metadata.annotations) | .spec.type = "NodePort"' | put
    publish db "$READY" "$DOWN"
    publish plain "$READY" "$DOWN"
    frontends=("$(cluster_ip db 4):80" "$(cluster_ip db 6):80" {192.0.2.1,'[2001:db8::1]'}:"$(node_port db)"
        198.18.{1,2}."$n:80" '[2001:db8::'{1,2}":$n]:80")
    others=("$(cluster_ip plain 4):80" "192.0.2.1:$(node_port plain)" "$A4:8080" "[$A6]:8080")
    for host in clients node; do
        for address in "${frontends[@]}"; do hold "wrong-$((++count))" "$host" "$address"; done
    done
    for address in "${others[@]}"; do hold "other-$((++count))" clients "$address"; done
    run -0 conntrack -L --src-nat --orig-src "$CLIENT4" -p tcp --state ESTABLISHED
    assert_output --partial "dport=$(node_port db) src=$A4 dst=203.0.113.1 "
    note_destinations
    start_disconnect
    publish plain "$DOWN" "$READY"
    publish db "$DOWN" "$READY"

    for name in wrong-*.pid; do eventually has_seen "${name%.pid}" reset; done
    eventually has_seen a4 reset 8
    eventually has_seen a6 reset 8
    for name in other-*.pid; do still_works "${name%.pid}"; done
    eventually prints 16 disconnect_metric connections_closed_total
    run -0 jq -rs 'map("\(.namespace)/\(.service) \(.endpoint) \(.reason)") | unique[]' disconnect.out
    assert_output "$NS/db $A4:8080 not-serving"$'\n'"$NS/db [$A6]:8080 not-serving"
    assert_equal "$(jq -r .frontend disconnect.out | sort -u)" "$(printf '%s\n' "${frontends[@]}" | sort)"
    assert_equal "$(destinations)" "$(jq -r '.client, .endpoint' disconnect.out | sort)"
    assert_equal "$(disconnect_metric node_covered)" 1
}

# put_with_annotations SERVICE SETTINGS: applies it with these annotations of ours, beside on-down.
put_with_annotations() { closing "$1" ".metadata.annotations += ($2 | with_entries(.key |= \"endpoint-controller/\" + .))" | put; }

# warned_of TEXT: the Services that have had a CannotClose Event with that text.
warned_of() {
    api "/api/v1/namespaces/$NS/events" | jq -r --arg text "$1" \
        '[.items[] | select(.reason == "CannotClose" and (.message | contains($text))).involvedObject.name] | unique | join(" ")'
}

targets_metric() { curl -fsS http://127.0.0.1:9090/metrics | grep "^endpipe_$1" | sed 's/.*service_name="\([^"]*\)".*/\1/' | xargs; }
why_not_closed() { endpipe-why "$NS/$1" --json "${@:2}" | jq -r '.causes[] | select(.reason == "cannot-close") | "\(.level): \(.message)"'; }
cannot_close() { targets_metric 'service_problem.*CannotClose'; }

@test "a Service that asks for closing is told when nothing runs on the nodes, or their data plane is not covered" {
    local primary="enable: \"true\", targets: \"$A4\", check: \"http\", role: \"primary\""
    put_with_annotations implied "{$primary, \"on-down\": \"\"}"
    put_with_annotations kept "{$primary, \"on-down\": \"keep\"}"
    closing unchecked | put
    start targets "$PIPELINES/targets" --allow 203.0.113.0/24 --metrics-address 127.0.0.1:9090 --record recording
    eventually prints "implied unchecked" warned_of "endpipe-disconnect runs on no node"
    eventually prints "implied unchecked" cannot_close
    prints "implied kept" targets_metric service_checked
    eventually eval 'why_not_closed unchecked -f recording | grep -i "^degraded: .*endpipe-disconnect runs on no node"'
    why_not_closed unchecked | grep -i '^suspect: .*endpipe-disconnect runs on no node'

    run -0 "$PIPELINES/disconnect" --once
    assert_output "ep-disconnect: connections cannot be closed on this node: kube-proxy has no rules in nftables or iptables"
    for plane in cilium_host:Cilium bpfin.cali:Calico; do
        ip link add "${plane%:*}" type bridge
        run -0 "$PIPELINES/disconnect" --once
        ip link delete "${plane%:*}"
        assert_output --partial "cannot be closed on this node: ${plane#*:} balances Services in eBPF"
    done
    ip link add kube-ipvs0 type bridge
    start_disconnect
    ip link delete kube-ipvs0
    assert_equal "$(disconnect_metric node_covered)" 0
    assert_equal "$(curl -fsS http://127.0.0.1:9478/metrics | awk '$2 == "TYPE" { print $3 }')" \
        "$(grep -o '^\.It Li endpipe_[a-z_]*' "$ROOT/man/ep-disconnect.1" | cut -c 8-)"
    run -0 cat disconnect.err
    assert_line -n 0 --regexp '^ep-disconnect: version [0-9.]+, resetting connections with the nftables table inet endpipe-disconnect-0$'
    assert_line -n 1 --partial "cannot be closed on this node: kube-proxy is in IPVS mode"
    eventually prints "implied unchecked" warned_of "kube-proxy is in IPVS mode"

    stop disconnect
    cluster start-proxy iptables
    start_disconnect
    eventually api "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/disconnect.covered"
    prints "implied unchecked" cannot_close
    api "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/disconnect.uncovered" -X PATCH -o /dev/null \
        -H 'Content-Type: application/merge-patch+json' -d '{"spec":{"leaseDurationSeconds":1}}'
    eventually prints "" cannot_close
}

@test "a Service is told when the DaemonSet has long lacked a ready pod on one node of two" {
    local lease=/apis/coordination.k8s.io/v1/namespaces/$NS/leases/disconnect.covered since=endpoint-controller/unready-since
    patch() { api "$1" -X PATCH -H 'Content-Type: application/merge-patch+json' -o /dev/null -d "$2"; }
    has_ready_pods() {
        patch "/apis/apps/v1/namespaces/$NS/daemonsets/closer/status" "{\"status\":{\"desiredNumberScheduled\":2,\"numberReady\":$1}}"
    }
    renewed_at() { api "$lease" | jq -r .spec.renewTime; }
    was_renewed() { [[ $(renewed_at) != "$1" ]]; }
    renew() { # as another node would
        local before
        before=$(renewed_at 2>/dev/null) || true
        start_disconnect --daemonset closer --kubeconfig own.yaml
        eventually was_renewed "$before"
        stop disconnect
    }
    [[ -f $CLUSTER_DIR/proxy.pid ]] || cluster start-proxy
    cp "$KUBECONFIG" own.yaml && kubectl --kubeconfig own.yaml config set-context --current --namespace "$NS"
    closing db | put
    renew
    grep "cannot read the DaemonSet $NS/closer" disconnect.err
    jq -nc '{matchLabels: {app: "closer"}} as $selector | {apiVersion: "apps/v1", kind: "DaemonSet",
        metadata: {name: "closer", namespace: $ENV.NS}, spec: {selector: $selector, template: {
        metadata: {labels: $selector.matchLabels}, spec: {containers: [{name: "c", image: "c"}]}}}}' | kubectl create -f -
    has_ready_pods 1
    renew
    api "$lease" | jq -e ".metadata.annotations[\"$since\"]"
    closing witness '.spec.ports[0].protocol = "UDP"' | put
    start targets "$PIPELINES/targets" --metrics-address 127.0.0.1:9090
    eventually prints witness cannot_close
    service witness | delete

    patch "$lease" "{\"metadata\":{\"annotations\":{\"$since\":\"$(date -u -d '-5 minutes -1 minute' +%FT%TZ)\"}}}"
    eventually prints db warned_of "some node has no ready pod of the DaemonSet $NS/closer"
    renew
    api "$lease" | jq -e ".metadata.annotations[\"$since\"] | fromdate < now - 300"
    eventually prints db cannot_close
    has_ready_pods 2
    renew
    eventually prints "" cannot_close
}

@test "iptables mode: both ends of idle connections through each address of the Service are reset, and no others" {
    closes_every_frontend iptables
}

@test "nftables mode: both ends of idle connections through each address of the Service are reset, and no others" {
    closes_every_frontend nftables
}

# connections [COUNT [idle|flood]]: the process "client" holds them to the server "a", through $db.
connections() {
    [[ -f $CLUSTER_DIR/proxy.pid ]] || cluster start-proxy
    echo_server a "$A4"
    closing db | put
    publish db "$READY" "$DOWN"
    db=$(cluster_ip db):80
    hold client clients "$db" "$@"
}

both_ends_are_reset() {
    eventually has_seen client reset "${1:-1}"
    eventually has_seen a reset "${1:-1}"
}

@test "connections that are busy in both directions are reset" {
    connections 3 flood
    start_disconnect
    publish db "$DOWN" "$READY"
    both_ends_are_reset 3
}

@test "both ends are reset behind stateful firewalls" {
    firewall clients input 'tcp sport 80 ct state != established drop'
    firewall servers input 'ct state invalid tcp dport 8080 drop'
    connections 3
    start_disconnect
    publish db "$DOWN" "$READY"
    both_ends_are_reset 3
}

@test "clients are reset while the server is unreachable, and the server when it returns" {
    connections
    hold local node "$db"
    start_disconnect
    on servers ip link set eth0 arp off
    ip neighbour flush dev servers
    publish db "$DOWN" "$READY"
    eventually has_seen client reset
    eventually has_seen local reset
    eventually prints 2 disconnect_metric connections_left_on_servers
    has_seen a reset 0
    on servers ip link set eth0 arp on
    eventually has_seen a reset 2
    eventually prints 0 disconnect_metric connections_left_on_servers
}

@test "a connection whose client cannot be reset goes on working, until it can be" {
    connections
    firewall clients input 'tcp flags & rst != 0 drop'
    start_disconnect
    publish db "$DOWN" "$READY"
    eventually prints 1 disconnect_metric connections_left_open
    eventually grep -q 'left open since the client cannot be reset: 1' disconnect.err
    stop disconnect
    still_works client
    assert_equal "$(<disconnect.out)" ""
    firewall clients
    run -0 "$PIPELINES/disconnect" --once
    assert_output --partial 'connections closed since the start: 1'
    both_ends_are_reset
}

@test "its table goes when it ends or is killed, and a second process has its own" {
    local tables
    tables=$(nft list tables)
    start_disconnect
    start second "$PIPELINES/disconnect"
    eventually nft list table inet endpipe-disconnect-1
    stop second
    assert_equal "$(nft list tables)" "$tables"$'\n''table inet endpipe-disconnect-0'
    stop disconnect KILL || true
    eventually prints "$tables" nft list tables
}

@test "it goes on until kube-proxy has caught up" {
    connections
    start_disconnect
    cluster stop-one proxy
    publish db "$DOWN" "$READY"
    both_ends_are_reset
    start again become_on clients held-connections idle "${db%:*}" 80 1 # by the old rules, it reaches A
    eventually has_seen again reset
}

@test "a terminating endpoint is spared; once it is gone, a later start closes its connections, and a dry run does not" {
    connections
    publish db '{"ready":false,"serving":false,"terminating":true}' "$READY"
    run -0 "$PIPELINES/disconnect" --once
    assert_output ""
    publish db null "$READY"
    run -0 "$PIPELINES/disconnect" --once --dry-run
    assert_output --partial "\"frontend\":\"$db\",\"endpoint\":\"$A4:8080\",\"reason\":\"gone\",\"dryRun\":true}"
    still_works client
    start_disconnect
    both_ends_are_reset
}

ready_at() {
    api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?labelSelector=kubernetes.io/service-name=$1" |
        jq -r '[.items[].endpoints[]? | select(.conditions.ready) | .addresses[0]] | join(" ")'
}

nothing_is_closed() {
    run -0 "$PIPELINES/disconnect" --once
    assert_output ""
    still_works "$1"
}

@test "a target that is drained by its name, or in a lender, keeps its connections until it fails its check" {
    local settings="enable: \"true\", targets: \"old=$A4\", backups: \"$B4\", \"check-port\": \"8081\", interval: \"200ms\""
    [[ -f $CLUSTER_DIR/proxy.pid ]] || cluster start-proxy
    echo_server a "$A4"
    echo_server a-check "$A4" 8081
    echo_server b-check "$B4" 8081
    put_with_annotations db "{$settings}"
    put_with_annotations borrower '{enable: "true", targets: "service:db"}'
    start targets "$PIPELINES/targets" --allow 203.0.113.0/24
    start_disconnect
    hold client clients "$(cluster_ip db):80"
    hold borrowing clients "$(cluster_ip borrower):80"
    put_with_annotations db "{$settings, drain: \"old\"}"
    eventually prints "$B4" ready_at db
    eventually prints "$B4" ready_at borrower
    nothing_is_closed client
    still_works borrowing
    stop a-check || true
    eventually has_seen client reset
    eventually has_seen borrowing reset
}

@test "a bad value gets a warning, and missing rights or unfit input an error" {
    closing db '.metadata.annotations[] = "reset"' | put
    run -0 "$PIPELINES/disconnect" --once
    assert_output --partial "Service $NS/db: endpoint-controller/on-down: \"reset\" is neither close nor keep"
    run -100 setpriv --bounding-set -net_admin --inh-caps -net_admin "$PIPELINES/disconnect"
    assert_output --partial "needs the capability NET_ADMIN"
    run -100 setpriv --bounding-set -net_raw --inh-caps -net_raw "$PIPELINES/disconnect"
    assert_output --partial "needs the capability NET_RAW"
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
