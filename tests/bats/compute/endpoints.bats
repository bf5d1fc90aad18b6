#!/usr/bin/env bats
# The endpoints and mirror jobs, with no cluster.

load ../../helpers/common
load ../../helpers/plan

JOBS="endpoints mirror"
MANAGER='.metadata.labels["endpoints.kubernetes.io/managed-by"]'
CAPACITY='.metadata.annotations["endpoints.kubernetes.io/over-capacity"]'
LEADER='.metadata.annotations["control-plane.alpha.kubernetes.io/leader"] = "{}"'
SUBSETS='.subsets[] | [[.ports[]?.port], [.addresses[]?.ip], [.notReadyAddresses[]?.ip]]'
SIZES='[.subsets[] | (.addresses, .notReadyAddresses | length)], '$CAPACITY
TWO_PORTS='.spec.ports = [{name: "all", port: 80}, {name: "some", port: 443, targetPort: "web"}]'

# by_hand [FILTER]: Endpoints "db", with 192.0.2.1 on port 5432.
by_hand() {
    printf '{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"db","namespace":"%s","uid":"uid-ep"},%s}\n' \
        "$NS" '"subsets":[{"addresses":[{"ip":"192.0.2.1"}],"ports":[{"name":"sql","port":5432}]}]' | edit "${1:-}"
}

db() { service db 'del(.spec.selector)'; }

@test "Endpoints are what Kubernetes writes: one family, sorted as text, with no terminating pod and no need of a Node" {
    run -0 from_cold --manager upstream < <(
        service web "$HEADLESS"' | .metadata.labels.team = "red" | .spec.ipFamilies += ["IPv6"]'
        pod web-1 "" "$(ips 2001:db8::1 10.0.0.2)" && pod web-2 010.0.0.10 '.spec.hostname = "two" | .spec.subdomain = "web"'
        pod web-3 10.0.0.3 "$UNREADY" && pod web-4 10.0.0.4 "$TERMINATING" && pod web-5 2001:db8::5
    )
    assert_equal "$(shown "$SUBSETS" <<<"$output")" '[[8080],["10.0.0.10","10.0.0.2"],["10.0.0.3"]]'
    assert_equal "$(jq -cS '.metadata, .subsets[0].addresses[0]' <<<"$output")" "$(jq -cSn --arg ns "$NS" '
        {name: "web", namespace: $ns, labels: {team: "red", "service.kubernetes.io/headless": "",
            "endpoints.kubernetes.io/managed-by": "endpoint-controller"}},
        {ip: "10.0.0.10", hostname: "two", nodeName: "node-1", targetRef: {kind: "Pod", namespace: $ns, name: "web-2", uid: "uid-web-2"}}')"
}

@test "subsets group by port, two pods may share an address, and a sidecar's port counts" {
    run -0 from_cold < <(
        service web "$TWO_PORTS" && pod web-1 192.0.2.1 'del(.spec.containers[0].ports)'
        pod web-2 192.0.2.1 '.spec.initContainers = [.spec.containers[0] + {restartPolicy: "Always"}] | .spec.containers = []'
    )
    assert_equal "$(shown "$SUBSETS" <<<"$output")" '[[8080],["192.0.2.1"],[]] [[80],["192.0.2.1","192.0.2.1"],[]]'
}

@test "with no ports, only a headless Service has a subset" {
    assert_equal "$({ service web "$HEADLESS | del(.spec.ports)" && pod web-1 192.0.2.1; } | from_cold | shown "$SUBSETS")" '[[],["192.0.2.1"],[]]'
    assert_equal "$({ service web '.spec.clusterIP = "10.96.0.1" | del(.spec.ports)' && pod web-1 192.0.2.1; } | from_cold | shown .subsets)" '[]'
}

@test "without ipFamilies, the cluster IP decides the family, or else each pod does" {
    { pod web-1 "" "$(ips 192.0.2.1 2001:db8::1)" && pod web-2 "" "$(ips 2001:db8::2 192.0.2.2)" && service web; } | settle
    assert_equal "$(service web 'del(.spec.ipFamilies) | .spec.clusterIP = "fd00::1"' | happens MODIFIED | shown "$SUBSETS")" \
        '[[8080],["2001:db8::1","2001:db8::2"],[]]'
    assert_equal "$(service web "del(.spec.ipFamilies) | $HEADLESS" | happens MODIFIED | shown "$SUBSETS")" \
        '[[8080],["192.0.2.1","2001:db8::2"],[]]'
}

@test "past 1,000 addresses the unready go first, subsets share the rest, and the mark goes with the excess" {
    assert_equal "$({ service web && pods web 1000; } | from_cold | shown "$SIZES")" "[1000,0] null"
    assert_equal "$({ service web && pods web 1020 | sed '991,$s/"True"/"False"/'; } | from_cold | shown "$SIZES")" "[990,10] truncated"
    assert_equal "$({ service web "$TWO_PORTS" && pods web 1000 | sed '1s/"True"/"False"/; 502,$s/"name":"web"/"name":"x"/'; } |
        from_cold | shown "$SIZES")" "[667,0,333,0] truncated"
    { service web && pods web 1; } | settle
    assert_equal "$({ cat given && jq -c "$CAPACITY = \"truncated\"" live; } | plan)" update=1
}

@test "a pod beyond the cut changes nothing, and a listed pod's deletion is still followed" {
    { service web && pods web 1005; } | settle
    assert_equal "$(cat given live | plan)" ""
    assert_equal "$(pod web-1004 198.18.4.5 "$UNREADY" | happens MODIFIED)" ""
    assert_equal "$(pod web-1 198.18.0.1 | happens DELETED | shown '.subsets[].addresses | length, .[0].ip')" "1000 198.18.0.10"
}

@test "another order of subsets and ports is no difference, nor is an irrelevant change of a pod" {
    { service web "$HEADLESS | $TWO_PORTS"' | .spec.ports += [{name: "more", port: 81}]' &&
        pod web-1 192.0.2.1 && pod web-2 192.0.2.2 'del(.spec.containers[0].ports)'; } | settle
    jq -c '.subsets |= (reverse | map(.ports |= reverse))' live >reversed
    assert_equal "$(cat given reversed | plan)" ""
    assert_equal "$(pod web-1 192.0.2.1 '.metadata.labels.unused = "x"' | happens MODIFIED)" ""
    assert_equal "$(happens MODIFIED <reversed | types)" APPLY
    assert_equal "$(cat live reversed live | happens MODIFIED)" ""
}

@test "a flap ends ready, although the echo of unready comes late" {
    { service web && pod web-1 192.0.2.1; } | settle
    pod web-1 192.0.2.1 "$UNREADY" | happens MODIFIED | jq -c .object | as_live >late
    assert_equal "$(pod web-1 192.0.2.1 | happens MODIFIED | shown "$SUBSETS")" '[[8080],["192.0.2.1"],[]]'
    assert_equal "$(happens MODIFIED <late)" ""
}

@test "a re-made Service gets Endpoints, although the old ones were still seen" {
    { service web && pod web-1 192.0.2.1; } | settle
    assert_equal "$(service web | happens DELETED | shown .metadata.uid)" uid-of-web
    service web '.metadata.uid = "second"' | happens ADDED >/dev/null
    happens DELETED <live >/dev/null
    assert_equal "$(must k8s-apply --dry-run --quiet <said | records RESULT | tail -n 1 | jq -r .action)" create
}

@test "only our own Endpoints are swept: never hand-made ones, another manager's or job's, or a leader's lock" {
    local edit
    assert_equal "$(by_hand "$MANAGER = \"endpipe\"" | plan)" delete=1
    for edit in . "$MANAGER = \"other\"" "$MANAGER = \"endpipe\" | $LEADER" \
        "$MANAGER = \"endpipe\""' | .metadata.labels["endpoint-controller/job"] = "targets"'; do
        assert_equal "$(by_hand "$edit" | plan)" ""
    done
}

@test "unlabelled Endpoints of a Service with a selector are taken over; another manager's are left, with a warning" {
    assert_equal "$({ service db && by_hand; } | plan)" update=1
    assert_equal "$({ service db && by_hand "$MANAGER = \"endpoint-controller\""; } | plan 2>/dev/null)" ""
    run -0 records EVENT planned
    assert_output --partial "use --manager upstream"
}

@test "a mirrored slice has the labels, annotations and owner of its Endpoints, and only readiness" {
    run -0 from_cold --manager upstream < <(
        db && by_hand "$TRIGGER = \"x\""' | .metadata.labels.team = "red" | .metadata.annotations.note = "kept"
            | .subsets[0].notReadyAddresses = [{ip: "2001:DB8::2", hostname: "two", nodeName: "n"}]'
    )
    assert_equal "$(shown '.endpoints[]' <<<"$output")" \
        '{"addresses":["192.0.2.1"],"conditions":{"ready":true}} {"addresses":["2001:db8::2"],"conditions":{"ready":false},"hostname":"two","nodeName":"n"}'
    assert_equal "$(head -n 1 <<<"$output" | shown '.metadata | .labels[], .annotations[], (.ownerReferences[] | .kind, .uid)')" \
        "Endpoints db endpointslicemirroring-controller.k8s.io kept red uid-ep"
}

@test "one address in two subsets is one slice with both ports, and unready wins" {
    run -0 from_cold < <(db && by_hand '.subsets += [.subsets[0] | .ports[0] = {name: "b", port: 1}]')
    assert_equal "$(shown "[.ports[].port, $ADDRESSES]" <<<"$output")" '[1,5432,"192.0.2.1"]'
    run -0 from_cold < <(db && by_hand '.subsets[0].notReadyAddresses = .subsets[0].addresses')
    assert_equal "$(shown '.endpoints[].conditions.ready' <<<"$output")" false
}

@test "mirroring stops when the selector returns, for skip-mirror or a lock, and when either object goes" {
    local edit
    # shellcheck disable=SC2034 # plan.bash reads it
    local JOBS=mirror
    { db && by_hand; } | settle
    for edit in '.metadata.labels["endpointslice.kubernetes.io/skip-mirror"] = "true"' "$LEADER" 'del(.subsets)'; do
        assert_equal "$({ db && by_hand "$edit" && cat live; } | plan)" delete=1
    done
    assert_equal "$({ db && cat live; } | plan)" delete=1
    assert_equal "$({ by_hand && cat live; } | plan)" delete=1
    assert_equal "$(service db | happens MODIFIED | types)" REMOVE
    assert_equal "$(db | happens MODIFIED | types)" APPLY
}

@test "Endpoints re-made while we were down get a mirror that they own" {
    { db && by_hand; } | settle
    assert_equal "$(cat given live | plan)" ""
    assert_equal "$({ db && by_hand '.metadata.uid = "second"' && cat live; } | plan)" "create=1 delete=1"
    assert_equal "$(wanted <planned | shown '.metadata.ownerReferences[].uid')" second
}

@test "invalid addresses and those past 1,000 are not mirrored, and are reported once" {
    db | settle
    by_hand '.subsets[0].addresses += [{ip: "1.2.3"}] | .subsets[0].notReadyAddresses = [range(1002) | {ip: "198.18.\(. / 250 | floor).\(. % 250)"}]' >big
    run -0 happens ADDED <big
    assert_equal "$(records APPLY <<<"$output" | shown '.endpoints | length, .[0].addresses[0]')" "1000 192.0.2.1"
    assert_equal "$(records EVENT <<<"$output" | jq -r '"\(.reason) \(.message | split(": ")[1])"' | xargs)" \
        "InvalidIPAddress 1 TooManyAddressesToMirror 3"
    assert_equal "$(happens MODIFIED <big)" ""
}

@test "Endpoints that stand for too much are refused by name, and their slices stay" {
    local builders='def ips(n): [range(n) | {ip: "198.18.\(. / 250 | floor).\(. % 250)"}]; def port: {name: "p\(.)", port: (. + 1)};'
    { db && by_hand; } | settle
    exceeds_limit() {
        assert_equal "$({ db && by_hand "$builders .subsets = $2" && cat live; } | plan 2>/dev/null)" ""
        records EVENT planned | grep "LimitExceeded.*limit of $1"
    }
    exceeds_limit "1000000 pairs" '[{addresses: ips(1001), ports: [range(1000) | port]}]'
    exceeds_limit "1000 subsets" '[ips(1001) | to_entries[] | {addresses: [.value], ports: [.key | port]}]'
    exceeds_limit "100000 addresses" '[{addresses: ips(1000), ports: [range(101) | port]}]
        + [ips(100) | to_entries[] | {notReadyAddresses: [.value], ports: [.key | port]}]'
}

@test "under one manager, the slices and mirror jobs leave each other's slices alone" {
    { db && by_hand && service web; } | JOBS="slices mirror" settle
    assert_equal "$(shown '.metadata.ownerReferences[].kind' <live)" "Endpoints Service"
    assert_equal "$(cat given live | JOBS=slices plan --remove-without-selector)" ""
    assert_equal "$(cat given live | JOBS=mirror plan)" ""
}
