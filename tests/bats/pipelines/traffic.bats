#!/usr/bin/env bats
# The targets pipeline, judged by what a client gets through the real kube-proxy and CoreDNS.

load ../../helpers/common
load ../../helpers/traffic

A4=192.0.2.11 B4=192.0.2.12 A6=2001:db8::11 B6=2001:db8::12

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    web_server a "$A4:8080" "[$A6]:8080"
    web_server b "$B4:8080" "[$B6]:8080"
    start pipeline "$PIPELINES/targets" --namespace "$NS" --allow 192.0.2.0/24,2001:db8::/64
}

# service_of_both_servers NAME [FILTER]: a dual-stack Service of both servers, which is empty when they are down.
service_of_both_servers() {
    service "$1" "del(.spec.selector) | $DUAL_STACK | .metadata.annotations = ({enable: \"true\", check: \"http\",
        targets: \"$A4,$B4,$A6,$B6\", interval: \"200ms\", \"all-down\": \"empty\"}
        | with_entries(.key |= \"endpoint-controller/\" + .)) | ${2:-.}"
}

# clients_get IPV4-BACKENDS IPV6-BACKENDS: at the cluster IPs and at the node port.
clients_get() {
    eventually prints "$1" answered_by "$(cluster_ip web 4):80"
    eventually prints "$2" answered_by "$(cluster_ip web 6):80"
    eventually prints "$1" answered_by "192.0.2.1:$(node_port web)"
    eventually prints "$2" answered_by "[2001:db8::1]:$(node_port web)"
}

requests_follow_the_backends() {
    cluster start-proxy "$1"
    service_of_both_servers web '.spec.type = "NodePort"' | put
    clients_get "$A4 $B4" "$A6 $B6"
    stop b
    clients_get "$A4" "$A6"
    web_server b "$B4:8080" "[$B6]:8080"
    clients_get "$A4 $B4" "$A6 $B6"
}

@test "nftables mode: requests move off a dead backend and back, in both families" {
    requests_follow_the_backends nftables
}

@test "iptables mode: requests move off a dead backend and back, in both families" {
    requests_follow_the_backends iptables
}

@test "the name of a headless Service resolves to its healthy targets" {
    cluster start-dns
    service_of_both_servers web '.spec.clusterIP = "None"' | put
    eventually prints "$A4 $B4" resolves web
    eventually prints "$A6 $B6" resolves web AAAA
    stop a
    eventually prints "$B4" resolves web
    eventually prints "$B6" resolves web AAAA
}

@test "the demo shows requests moving off a dead backend" {
    run -0 "$ROOT/scripts/demo"
    assert_line --regexp '20 requests to 10.96.*: [0-9]+ answered by 192.0.2.21, [0-9]+ answered by 192.0.2.22$'
    assert_line --regexp '20 requests to 10.96.*: 20 answered by 192.0.2.21$'
}
