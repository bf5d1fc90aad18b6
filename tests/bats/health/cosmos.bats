#!/usr/bin/env bats
# The cosmos preset gives the verdicts of Archway's controller.

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
export ENDPIPE_PRESET=cosmos

setup() {
    common_setup
    backends
}

PORTS='.spec.ports = [{name: "rpc", port: 8080, targetPort: 9999, appProtocol: "http"}]'

kept() { wanted | jq -r '[.subsets[].addresses[].ip] | join(" ")'; }
endpoints_with() {
    jq -nc '{apiVersion: "v1", kind: "Endpoints", metadata: {name: "rpc", namespace: env.NS}, subsets: [{addresses: [{ip: $ARGS.positional[]}]}]}' --args "$@"
}
height() { printf '{"result":{"sync_info":{"latest_block_height":%s}}}' "$1"; }

@test "beside a peer at 1000, each answer is kept or dropped as Archway does" {
    local n=20 targets=$A expected=$A
    row() { # row VERDICT BODY [fails | redirects]
        answer 192.0.2.$((++n)) status "$2"
        [[ ! ${3:-} ]] || { answer 192.0.2.$n "$3" && answer 192.0.2.$n 500 "$2" && answer 192.0.2.$n moved "$2"; }
        targets+=,192.0.2.$n
        [[ $1 == dropped ]] || expected+=" 192.0.2.$n"
    }
    heights 1000
    row kept "$(height '"994"')"
    row dropped "$(height '"993"')"
    row dropped "$(height '"1"')" fails
    row kept "not JSON" fails
    row kept "$(height 1)"
    row kept '{}'
    row kept '{"sync_info":{"latest_block_height":"1"}}'
    row dropped '{"RESULT":{"Sync_Info":{"LATEST_BLOCK_HEIGHT":"1"}}}'
    row dropped "$(height '"+1"')"
    row dropped "$(height '"-1"')"
    row kept "$(height '" 1"')"
    row kept "$(height '"99999999999999999999"')"
    row kept "$(height '"1"') junk"
    row kept "$(cosmos_status 1000 true)"
    row kept "$(height '"1"')" redirects # Archway follows it, and drops the node
    assert_equal "$(checked rpc targets=$targets "$PORTS" | settled | kept)" "$expected"
    assert_equal "$(grep -c ' /500 500 ' access.log) $(grep -c /moved access.log)" "2 0"
}

@test "a node that never answers is kept, and one with a closed port is dropped" {
    raw_server 9000 'cat >/dev/null'
    checked rpc targets=$A,$B:81 check=cosmos check-port=9000 timeout=2s "$PORTS" | settled >out
    assert_equal "$(verdicts <out)" "$(lines_of "$A ready no-height" "$B:81 not-ready connection-refused")"
}

@test "BLOCK_MISS of 6, 0 and -1" {
    heights 1000 1002 992
    checked rpc targets=$A,$B,$C,192.0.2.14,$C "$PORTS" >service.json
    assert_equal "$(settled <service.json | kept)" "$A $B 192.0.2.14"
    assert_equal "$(ENDPIPE_BLOCK_MISS=0 settled <service.json | kept)" "$B 192.0.2.14"
    assert_equal "$(ENDPIPE_BLOCK_MISS=-1 settled <service.json | kept)" "192.0.2.14"
}

@test "it wants only Endpoints: the port, not the targetPort, in the order listed, with the enable annotation" {
    checked rpc targets="$B, $A" "$PORTS" | settled | wanted >objects
    assert_equal "$(<objects)" "$(jq -c . <<END
{"apiVersion": "v1", "kind": "Endpoints",
 "metadata": {"name": "rpc", "namespace": "$NS", "annotations": {"endpoint-controller/enable": "true"}},
 "subsets": [{"addresses": [{"ip": "$B"}, {"ip": "$A"}], "ports": [{"name": "rpc", "protocol": "TCP", "port": 8080}]}]}
END
    )"
}

@test "with no target healthy or allowed, the addresses stay as they are" {
    local live
    live=$(endpoints_with $A)
    assert_equal "$({ checked rpc targets=$A,$B '.spec.ports[0].port = 81' && echo "$live"; } | settled | kept)" "$A"
    assert_equal "$({ checked rpc targets=$B,198.18.0.9 '.spec.ports[0].port = 81' && echo "$live"; } | settled | wanted)" ""
    assert_equal "$({ checked rpc targets= && echo "$live"; } | settled | wanted)" ""
}

@test "an address that --allow refuses leaves though no target is healthy, unless another pipeline keeps it" {
    local live
    live=$(endpoints_with $A 198.18.0.9)
    checked rpc targets=$B '.spec.ports[0].port = 81' >service.json
    assert_equal "$({ cat service.json && echo "$live"; } | settled | kept)" "$A"
    assert_equal "$({ cat service.json && jq -c '.metadata.labels["endpoint-controller/job"] = "targets"' <<<"$live"; } | settled | wanted)" ""
}

@test "a Service that opts out during a withdrawal has its Endpoints released" {
    local live
    live=$(endpoints_with $A 198.18.0.9)
    stages < <(checked rpc targets=$B '.spec.ports[0].port = 81' && echo "$live")
    eventually grep -q '^{"type":"APPLY"' health.out
    service rpc | change
    eventually grep -q '^{"type":"RELEASE"' health.out
    assert_equal "$(wanted <health.out)" ""
}

@test "nodes that all fail in one round all stay" {
    heights 1000 1000 1000
    ENDPIPE_SYNC_PERIOD=2 stages < <(checked rpc targets=$A,$B,$C "$PORTS")
    await_probes 2 $C
    stop nginx KILL || true
    eventually prints "$(lines_of {$A,$B,$C}" ready all-down")" verdicts_now
    assert_equal "$(records APPLY health.out | tail -n 1 | kept)" "$A $B $C"
}
