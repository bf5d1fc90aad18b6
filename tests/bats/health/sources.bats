#!/usr/bin/env bats
# Endpoints from Nodes, SRV records, named targets and other Services, judged by what a client gets
# through the real kube-proxy and CoreDNS.
# shellcheck disable=SC2016 # jq gets its programs in single quotes

load ../../helpers/common
load ../../helpers/health
load ../../helpers/traffic

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
QUICK=(check=http interval=200ms timeout=10s)

setup_file() {
    cluster_up
    cluster start-proxy
}
teardown_file() { cluster_down; }

setup() {
    common_setup
    export ENDPIPE_ALLOW=$ALLOW ENDPIPE_NAMESPACE=$NS
    web_server a $A:8080
    web_server b $B:8080
}

clients_get() { eventually prints "$2" answered_by "$(cluster_ip "$1"):80"; }
event_says() { eventually grep -qF "$1" pipeline.err; }

# The recording gives the same slices, and a second start writes nothing.
replays_and_restarts_quietly() {
    local meaning='select(.kind == "EndpointSlice") | [.metadata.name, .endpoints, .ports]'
    stop pipeline
    "$PIPELINES/replay" recording | wanted | jq -c "$meaning" | sort >recorded
    "$PIPELINES/replay" --recompute recording | wanted | jq -c "$meaning" | sort >replayed
    grep -q '"ready":true' recorded
    diff recorded replayed
    "$PIPELINES/targets" --once >again.out
    assert_equal "$(records RESULT again.out)" ""
}

# edge_node NAME ADDRESS ZONE [READY]
edge_node() {
    node "$1" "$3" ".metadata.labels.role = \"edge\" | .status.conditions[0].status = \"${4:-True}\"
        | .status.addresses = [{type: \"InternalIP\", address: \"$2\"}]"
}

@test "Nodes: ready only if Kubernetes and the check both say so, and local traffic stays local" {
    { edge_node node-1 $A zone-a && edge_node node-2 $B zone-b && edge_node node-3 198.18.0.9 zone-b; } | put
    start pipeline "$PIPELINES/targets" --record recording
    {
        checked edge "${QUICK[@]}" node-selector=role=edge
        checked local "${QUICK[@]}" 'node-selector=*' '.spec.internalTrafficPolicy = "Local"'
        checked near "${QUICK[@]}" node-selector=role=edge '.spec.trafficDistribution = "PreferClose"'
        checked always "${QUICK[@]}" node-selector=role=edge '.spec.publishNotReadyAddresses = true'
    } | create
    clients_get edge "$A $B"
    clients_get local $A
    clients_get near $A
    event_says "198.18.0.9 (node-3) is refused"
    assert_equal "$(slices_of edge | jq -c '.endpoints[] | select(.nodeName == "node-2") | [.zone, .targetRef.kind]')" '["zone-b","Node"]'
    edge_node node-2 $B zone-b False | put
    clients_get edge $A
    clients_get always "$A $B"
    slices_of edge | grep -q node-not-ready
    edge_node node-2 $B zone-b | put
    stop a
    clients_get edge $B
    web_server a $A:8080
    clients_get edge "$A $B"
    clients_get near $A
    clients_get always "$A $B"
    clients_get local $A
    replays_and_restarts_quietly
}

@test "other Services: pods first with a server as the backup, and an alias that needs consent" {
    local home=$NS other=$NS-other
    export ENDPIPE_NAMESPACE=$NS,$other
    kubectl create namespace "$other"
    start slices "$PIPELINES/slices"
    start pipeline "$PIPELINES/targets" --record recording
    { service web && pod web-1 $A && checked front "${QUICK[@]}" targets=service:web backups=$B; } | create
    clients_get front $A
    pod web-1 $A '.status.conditions[0].status = "False"' | put
    clients_get front $B
    pod web-1 $A | put
    clients_get front $A

    NS=$other checked alias "targets=service:$home/web" | create
    event_says "have $other in its annotation endpoint-controller/share-with"
    kubectl annotate -n "$NS" service web "endpoint-controller/share-with=elsewhere, $other"
    NS=$other clients_get alias $A
    kubectl annotate -n "$NS" service web endpoint-controller/share-with-
    NS=$other eventually prints "" ready_in alias
    replays_and_restarts_quietly
}

@test "a circle is refused, and keeps no address alive" {
    start pipeline "$PIPELINES/targets"
    { checked one "${QUICK[@]}" targets=$A && checked two targets=service:one; } | create
    clients_get two $A
    checked one targets=service:two | create
    event_says "service:two gives no endpoints: it leads back to this Service"
    eventually prints "" ready_in one
    eventually prints "" ready_in two
    checked one "${QUICK[@]}" targets=$B | create
    clients_get two $B
}

@test "SRV records give hosts, ports and backups, and outlast their name server" {
    web_server c $C:9090
    printf '%s\n' "$A a.test" "$C c.test" >hosts
    start dns dnsmasq -d -C /dev/null -p 5353 -a 192.0.2.1 -z -R -h -H "$PWD/hosts" --local=/test/ -T 1 \
        --srv-host=_web._tcp.corp.test,a.test,8080,10 --srv-host=_web._tcp.corp.test,c.test,9090,20
    eventually listens 5353
    start pipeline "$PIPELINES/targets" --record recording
    checked web "${QUICK[@]}" targets=_web._tcp.corp.test | create
    clients_get web $A
    stop a
    clients_get web $C
    web_server a $A:8080
    clients_get web $A
    stop dns
    replays_and_restarts_quietly
    clients_get web $A
}

@test "a named target has a DNS name while it is healthy, and drain takes it out by that name" {
    cluster start-dns
    start pipeline "$PIPELINES/targets" --record recording
    checked db "${QUICK[@]}" "targets=db1=$A, DB2 = $B" '.spec.clusterIP = "None"' | put
    eventually prints $B resolves db2.db
    stop b
    eventually prints $A resolves db
    web_server b $B:8080
    eventually prints "$A $B" resolves db
    kubectl annotate -n "$NS" service db endpoint-controller/drain=db1,db9
    eventually prints $B resolves db
    eventually prints TargetDrained kubectl get -n "$NS" events --field-selector reason=TargetDrained -o "jsonpath={..reason}"
    event_says '"db9" names none'
    replays_and_restarts_quietly
}

@test "a bad setting leaves the last good check running, and kubectl shows why a target is down" {
    start pipeline "$PIPELINES/targets"
    checked db "${QUICK[@]}" targets=$A,$B | create
    clients_get db "$A $B"
    kubectl annotate -n "$NS" --overwrite service db endpoint-controller/timeout=1,5s
    event_says "the last good settings stay in force"
    stop a
    clients_get db $B
    run -0 kubectl describe -n "$NS" endpointslices
    assert_output --partial "\"$A\":\"connection-refused: connection refused on port 8080\""
}
