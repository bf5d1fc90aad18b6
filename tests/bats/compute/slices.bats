#!/usr/bin/env bats
# The slices job, with no cluster: what an endpoint looks like, and faults that others have shipped.

load ../../helpers/common
load ../../helpers/plan

web() { service web "${1:-}" && node node-1 zone-a; }

@test "a slice is what Kubernetes writes" {
    run -0 from_cold < <(
        web '.metadata.labels = {team: "red", "kubernetes.io/service-name": "other"}
            | .metadata.creationTimestamp = "2024-05-01T10:00:00Z" | .spec.clusterIP = "None"
            | .spec.ports[0].appProtocol = "http" | .metadata.annotations = {not: "copied"}'
        pod web-1 010.001.002.003 '.spec.hostname = "one" | .spec.subdomain = "web"'
    )
    assert_equal "$(jq -cS '.metadata.name |= test("^web-[a-z0-9]{8}$")' <<<"$output")" "$(jq -cSn --arg ns "$NS" '{
        apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4",
        metadata: {name: true, namespace: $ns,
            labels: {team: "red", "kubernetes.io/service-name": "web", "service.kubernetes.io/headless": "",
                "endpointslice.kubernetes.io/managed-by": "endpipe"},
            annotations: {"endpoints.kubernetes.io/last-change-trigger-time": "2024-05-01T10:00:00Z"},
            ownerReferences: [{apiVersion: "v1", kind: "Service", name: "web", uid: "uid-web",
                controller: true, blockOwnerDeletion: true}]},
        ports: [{name: "http", protocol: "TCP", port: 8080, appProtocol: "http"}],
        endpoints: [{addresses: ["10.1.2.3"], conditions: {ready: true, serving: true, terminating: false},
            hostname: "one", nodeName: "node-1", zone: "zone-a",
            targetRef: {kind: "Pod", namespace: $ns, name: "web-1", uid: "uid-web-1"}}]}')"
}

@test "the three conditions, and which pods are left out, with and without publishNotReadyAddresses" {
    local conditions='.endpoints[] | "\(.targetRef.name):\([.conditions[] | if . then 1 else 0 end] | join(""))"'
    {
        pod web-1 192.0.2.1 && pod web-2 192.0.2.2 "$UNREADY"
        pod web-3 192.0.2.3 "$TERMINATING" && pod web-4 192.0.2.4 "$UNREADY | $TERMINATING"
        pod web-5 192.0.2.5 '.spec.nodeName = "unknown"' && pod web-6 192.0.2.6 '.status.phase = "Failed"'
        pod web-7 "" && pod web-8 2001:db8::8 && pod web-9 127.0.0.1
    } >pods
    assert_equal "$({ web && cat pods; } | from_cold | shown "$conditions")" "web-1:110 web-2:000 web-3:011 web-4:001"
    assert_equal "$({ web '.spec.publishNotReadyAddresses = true' && cat pods; } | from_cold | shown "$conditions")" \
        "web-1:110 web-2:100 web-3:111 web-4:101 web-5:110"
}

@test "two pods with one address are two endpoints, and one outlives the other" {
    { web && pod web-1 192.0.2.5 "$TERMINATING"; } | settle
    assert_equal "$(pod web-2 192.0.2.5 | happens ADDED | shown '.endpoints[] | "\(.targetRef.name)=\(.conditions.ready)"')" \
        "web-1=false web-2=true"
    assert_equal "$(pod web-1 192.0.2.5 | happens DELETED | shown '.endpoints[].targetRef.name')" web-2
}

@test "no endpoint of a dual-stack pod takes the place of another pod's" {
    run -0 from_cold < <(
        web '.spec.ipFamilies = ["IPv4", "IPv6"]'
        pods web 99 | jq -c '.metadata.name |= "p" + .[4:] | .status.podIPs += [{ip: "2001:db8::\(.metadata.name[1:])"}]'
    )
    assert_equal "$(shown '.endpoints | length' <<<"$output")" "99 99"
}

@test "a named port is found in a sidecar, but not in an ordinary init container or under another protocol" {
    local init='.spec.initContainers = [{ports: [{name: "https", containerPort: 9443}]}]'
    run -0 from_cold < <(
        web '.spec.ports[0].targetPort = "https"'
        pod web-1 192.0.2.1 "$init"' | .spec.initContainers[0].restartPolicy = "Always"'
        pod web-2 192.0.2.2 "$init"
        pod web-3 192.0.2.3 '.spec.containers[0].ports = [{name: "https", containerPort: 1, protocol: "UDP"}]'
    )
    assert_equal "$(shown '[.ports[].port, .endpoints[].targetRef.name]' <<<"$output")" '["web-2","web-3"] [9443,"web-1"]'
}

@test "an IPv6 Service gets the IPv6 address, wherever it stands and whenever it comes" {
    local extra
    for extra in '.spec.clusterIP = "fd00::1"' "$HEADLESS"; do
        {
            web ".spec.ipFamilies = [\"IPv6\"] | $extra" && pod web-3 ""
            pod web-1 "" "$(ips 2001:DB8:0::1 192.0.2.1)" && pod web-2 "" "$(ips 192.0.2.2 2001:db8::2)"
        } | settle
        assert_equal "$(pod web-3 2001:db8::3 | happens MODIFIED | shown "$ADDRESSES")" "2001:db8::1 2001:db8::2 2001:db8::3"
    done
}

@test "the second family's slices come and go with dual stack" {
    { web && pod web-1 "" "$(ips 192.0.2.1 2001:db8::1)"; } | settle
    run -0 happens MODIFIED < <(service web '.spec.ipFamilies += ["IPv6"]')
    assert_equal "$(shown "$ADDRESSES" <<<"$output")" 2001:db8::1
    assert_equal "$(service web | happens MODIFIED | types)" REMOVE
    assert_equal "$(wanted <said | shown "$ADDRESSES")" 192.0.2.1
}

@test "a Service without ipFamilies has the family of its cluster IP, or both" {
    { web '.spec.clusterIP = "10.96.0.1"' && pod web-1 "" "$(ips 192.0.2.1 2001:db8::1)"; } | settle
    assert_equal "$(service web '.spec.clusterIP = "10.96.0.1" | del(.spec.ipFamilies)' | happens MODIFIED)" ""
    assert_equal "$(service web "$HEADLESS | del(.spec.ipFamilies)" | happens MODIFIED | shown .addressType)" "IPv4 IPv6"
}

@test "a change of only readiness, phase, uid or Node is followed" {
    { web && node node-2 zone-b && pod web-1 192.0.2.1; } | settle
    assert_equal "$(pod web-1 192.0.2.1 "$UNREADY" | happens MODIFIED | shown '.endpoints[].conditions.ready')" false
    assert_equal "$(pod web-1 192.0.2.1 '.metadata.uid = "new"' | happens MODIFIED | shown '.endpoints[].targetRef.uid')" new
    assert_equal "$(pod web-1 192.0.2.1 '.spec.nodeName = "node-2"' | happens MODIFIED | shown '.endpoints[].zone')" zone-b
    assert_equal "$(pod web-1 192.0.2.1 '.status.phase = "Failed"' | happens MODIFIED | shown .endpoints)" "[]"
}

@test "a Node's zone, deletion and return are followed" {
    { web && pod web-1 192.0.2.1; } | settle
    assert_equal "$(node node-1 zone-b | happens MODIFIED | shown '.endpoints[].zone')" zone-b
    assert_equal "$(node node-1 | happens DELETED | shown .endpoints)" "[]"
    assert_equal "$(node node-1 | happens ADDED | shown "$ADDRESSES")" 192.0.2.1
}

@test "a re-made Service gets slices of its own, even in place of a placeholder" {
    web | settle
    { service web '.metadata.uid = "second"' && cat live; } >remade
    assert_equal "$(plan <remade)" "create=1 delete=1"
    assert_equal "$(service web '.metadata.uid = "second"' | happens MODIFIED | types)" "APPLY REMOVE"
    assert_equal "$(happens DELETED <live)" ""
    assert_equal "$(wanted <said | shown '.metadata.ownerReferences[].uid')" second
}

@test "a Service that is being deleted has its slices updated, and none created" {
    { web && pods web 2; } | settle --max-endpoints-per-slice 2
    assert_equal "$({ web "$TERMINATING" && pods web 5 2 && cat live; } | plan --max-endpoints-per-slice 2)" update=1
    assert_equal "$({ web "$TERMINATING" && pods web 5; } | plan)" ""
}

@test "a second event before the first echo makes no second slice, and existing twins are reduced to one" {
    web | settle
    { began && web | seen ADDED && synced && pods web 2 | seen ADDED && ended; } | compute | wanted >slices
    assert_equal "$(shown '.endpoints | length' <slices)" 2
    assert_equal "$({ web && pods web 2 && as_live <slices && sed 's/"name":"web-/&x/' slices | as_live; } | plan)" delete=1
}

@test "a flap ends ready, although the echo of unready comes late" {
    { web && pod web-1 192.0.2.1; } | settle
    pod web-1 192.0.2.1 "$UNREADY" | happens MODIFIED | jq -c .object | as_live >late
    assert_equal "$(pod web-1 192.0.2.1 | happens MODIFIED | shown '.endpoints[].conditions.ready')" true
    assert_equal "$(happens MODIFIED <late)" ""
}

@test "nothing is decided during a relist, and what it deleted or re-made is followed" {
    { web && pods web 2; } | settle
    echo '{"type":"RELIST"}' >>history
    assert_equal "$(pod web-1 198.18.0.1 | happens DELETED)" ""
    assert_equal "$(pod web-2 198.18.0.2 '.metadata.uid = "new"' | happens MODIFIED)" ""
    assert_equal "$({ cat history && synced && ended; } | compute | wanted | shown '.endpoints[].targetRef.uid')" new
}

@test "a slice that is given away during a relist is released only once that is over" {
    { web && pods web 2; } | settle
    echo '{"type":"RELIST"}' >>history
    assert_equal "$(jq -c '.metadata.labels["endpointslice.kubernetes.io/managed-by"] = "other"' live | happens MODIFIED)" ""
    assert_equal "$({ cat history && synced && ended; } | compute | sed '1,/"RELIST"/d' | types)" \
        "MODIFIED SYNCED RELEASE APPLY COMMIT END"
}

@test "port-less and empty slices, and ports in another order, are not rewritten" {
    {
        web "$HEADLESS | del(.spec.ports)" && pod web-1 192.0.2.1 && service idle
        service two '.spec.ports += [{name: "b", port: 81}]' && pod two-1 192.0.2.2
    } | settle
    assert_equal "$(shown '[.ports[]?.port, .endpoints[]?.addresses[0]]' <live)" '["192.0.2.1"] [8080,81,"192.0.2.2"] []'
    assert_equal "$({ cat given && jq -c 'if .ports then .ports |= reverse else . end' live; } | plan)" ""
}

@test "an annotation or an unused label on a pod changes nothing" {
    { web && pod web-1 192.0.2.1; } | settle
    run -0 happens MODIFIED < <(pod web-1 192.0.2.1 '.metadata += {resourceVersion: "9", annotations: {a: "b"}} | .metadata.labels.c = "d"')
    assert_output ""
}

@test "every slice gains a Service's label, and loses it again" {
    local key='.metadata.labels["service.kubernetes.io/service-proxy-name"]'
    { web && pods web 2; } | settle --max-endpoints-per-slice 1
    assert_equal "$(service web "$key = \"x\"" | happens MODIFIED | shown "$key")" "x x"
    assert_equal "$(service web | happens MODIFIED | shown "$key")" "null null"
}

@test "slices stay when the selector goes, unless --remove-without-selector, and go with their Service" {
    local edit
    { web && pod web-1 192.0.2.1; } | settle
    for edit in 'del(.spec.selector)' '.spec.selector = {}' '.spec.type = "ExternalName"'; do
        assert_equal "$({ web "$edit" && cat live; } | plan)" ""
        assert_equal "$({ web "$edit" && cat live; } | plan --remove-without-selector)" delete=1
    done
    assert_equal "$(service web 'del(.spec.selector)' | happens MODIFIED | types)" RELEASE
    assert_equal "$(service web | happens DELETED | types)" REMOVE
}

@test "slices of another manager or job, and those being deleted, are left alone" {
    { web && pod web-1 192.0.2.1; } | settle
    jq -c '.metadata.name = "a" | .metadata.labels["endpointslice.kubernetes.io/managed-by"] = "other"' live >others
    jq -c '.metadata.name = "b" | .metadata.labels["endpoint-controller/job"] = "targets"' live >>others
    jq -c ".metadata.name = \"c\" | $TERMINATING" live >>others
    assert_equal "$(plan <others)" ""
    assert_equal "$(cat given others | plan)" create=1
}

@test "the trigger time is the readiness change, never a pod's deletion or a restart" {
    local since='.status.conditions[0].lastTransitionTime'
    { web '.metadata.creationTimestamp = "2024-01-01T00:00:00Z"' && pods web 2; } | settle
    assert_equal "$(pod web-1 198.18.0.1 "$UNREADY | $since = \"2024-02-02T00:00:00Z\"" | happens MODIFIED | shown "$TRIGGER")" \
        2024-02-02T00:00:00Z
    assert_equal "$(pod web-2 198.18.0.2 | happens DELETED | shown "$TRIGGER")" null
    assert_equal "$({ cat given live && pods web 1 3; } | from_cold | shown "$TRIGGER")" null
}

@test "trafficDistribution hints ready endpoints to their own zone or Node" {
    local hints='.endpoints[] | [.hints[]?[].name]'
    { web && pod web-1 192.0.2.1 && pod web-2 192.0.2.2 "$UNREADY"; } | settle
    assert_equal "$(service web '.spec.trafficDistribution = "PreferClose"' | happens MODIFIED | shown "$hints")" '["zone-a"] []'
    assert_equal "$(service web '.spec.trafficDistribution = "PreferSameNode"' | happens MODIFIED | shown "$hints")" '["zone-a","node-1"] []'
    assert_equal "$(service web | happens MODIFIED | shown "$hints")" '[] []'
}
