#!/usr/bin/env bats
# What a dry run and a shadow report, given streams made by hand. No cluster.

load ../../helpers/common
load ../../helpers/apply

# compared LIVE WANTED: a whole stream; each names a file of manifests. What is only live is removed.
compared() {
    began && seen ADDED <"$1" && synced && want REMOVE <"$1" && want APPLY <"$2" && commit
}

shadow() { { compared live wanted && ended; } | must k8s-apply --shadow; }
differences() { records DIFFERENCE "$@" | jq -c '[.object.metadata.name, .wanted, .live]'; }

@test "a dry run prints the plan with no cluster, and succeeds" {
    { note same 1 && note old 1 && note changed 1 '"annotations":{"theirs":"1"}'; } >live
    { note same 1 && note changed 2 && note new 1; } >wanted
    run -0 k8s-apply --dry-run < <(compared live wanted && echo '{"type":"NEWS"}' && ended)
    assert_equal "$(results <<<"$output" | paste -sd ,)" "delete planned old,update planned changed,create planned new"
    assert_line --partial '"annotations":{"theirs":"1"}},"apiVersion":"v1","kind":"ConfigMap","data":{"a":"2"}'
    assert_line '{"type":"NEWS"}'
}

@test "names, order, packing, duplicates and empty slices are no difference" {
    { slice web-a 1 2 && slice web-b -3 1 && slice web-c && slice idle-a; } >live
    { slice web-a -3 && slice web-z 2 1 && slice new-a; } >wanted
    run -0 shadow
    assert_output ""
}

@test "each part of an endpoint's meaning is a difference" {
    slice web-a 1 >live
    local edit
    for edit in '.ports[0].port = 81' '.ports[0].appProtocol = "h2"' '.endpoints[0].conditions.serving = false' \
        '.endpoints[0].conditions.terminating = true' '.endpoints[0].'{zone,nodeName,hostname}' = "x"' \
        '.endpoints[0].hints.forZones = [{name: "x"}]' '.endpoints[0].targetRef.uid = "x"' \
        '.metadata.labels.x = "y"' '.metadata.ownerReferences = [{controller: true, uid: "x"}]'; do
        jq -c "$edit" live >wanted
        run -1 shadow
    done
}

@test "a difference is a record, a line on stderr and the planned write, with status 1" {
    slice web-a 1 2 >live
    slice web-a 1 -2 >wanted
    run -1 --separate-stderr shadow
    assert_equal "$(differences <<<"$output")" '["web",["192.0.2.2 not ready, ports 80/TCP"],["192.0.2.2 ready, ports 80/TCP"]]'
    assert_equal "$(results <<<"$output")" "update planned web-a"
    # shellcheck disable=SC2154
    assert_equal "$stderr" "k8s-apply: $NS/web: only wanted: 192.0.2.2 not ready, ports 80/TCP
k8s-apply: $NS/web: only in the cluster: 192.0.2.2 ready, ports 80/TCP"
}

@test "Endpoints are compared however their subsets are cut, and other kinds as they are" {
    web_endpoints() { echo '{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"web"},"subsets":['"$1]}"; }
    local one='"addresses":[{"ip":"192.0.2.1"}]' http='{"name":"a","port":80}' tls='{"name":"b","port":443}'
    web_endpoints "{$one,\"ports\":[$http,$tls]}" >live
    web_endpoints "{$one,\"ports\":[$tls]},{$one,\"ports\":[$http]}" >wanted
    run -0 shadow
    { web_endpoints "{$one,\"ports\":[$tls]}" && note x 1; } >wanted
    run -1 shadow
    assert_equal "$(differences <<<"$output")" \
        '["web",["192.0.2.1 ready, ports b=443/TCP"],["192.0.2.1 ready, ports a=80/TCP b=443/TCP"]]
["x",["create"],[]]'
}

@test "only a difference that outlasts the settle time is reported, and then its end" {
    { slice busy-a 1 && slice stuck-a 1; } >live
    { slice busy-a 2 && slice stuck-a 2; } >wanted
    fed apply k8s-apply --shadow --settle 2s
    compared live wanted | tell apply
    local n=2 began_ms
    began_ms=$(date +%s%3N)
    # "busy" differs all the time, but never for long in the same way.
    until grep -q stuck apply.out; do
        ((++n < 250))
        { slice busy-a "$((n - 1))" | seen MODIFIED && slice busy-a "-$n" | want APPLY && commit; } >change.json
        tell apply <change.json
        sleep 0.1
    done
    { slice busy-a "-$n" && slice stuck-a 2; } | seen MODIFIED | cat - <(commit) | tell apply
    eventually grep -q "$NS/stuck: agrees again" apply.err
    stop apply
    (($(date -d "$(jq -r .time apply.out | head -n 1)" +%s%3N) - began_ms >= 1000))
    assert_equal "$(differences apply.out)" '["stuck",["192.0.2.2 ready, ports 80/TCP"],["192.0.2.1 ready, ports 80/TCP"]]
["stuck",[],[]]'
}

# stays_silent_for SECONDS: the shadow reports nothing, although that long passes after it has read its input.
stays_silent_for() {
    await_read apply
    sleep "$1"
    prints "" differences apply.out
    await_read apply
    assert_equal "$(grep -v MARKER apply.out)" ""
}

@test "nothing settles while the watch is out of contact" {
    slice web-a 1 >live
    slice web-a 2 >wanted
    fed apply k8s-apply --shadow-once --settle 100ms
    { began && echo '{"type":"GAP"}' && compared live wanted | tail -n +2; } | tell apply
    stays_silent_for 0.3
    echo '{"type":"RESUMED"}' | tell apply
    local status=0
    finish apply || status=$?
    assert_equal "$status $(differences apply.out | wc -l)" "1 1"
}

@test "nothing settles while an earlier stage is stuck" {
    local beat='{"type":"HEARTBEAT","stage":"k8s-watch"}'
    slice web-a 1 >live
    slice web-a 2 >wanted
    { compared live wanted && echo "$beat"; } >change.json
    fed apply k8s-apply --shadow --settle 300ms
    tell apply <change.json
    stays_silent_for 0.6
    reported() { tell apply <<<"$beat" && grep -q DIFFERENCE apply.out; }
    eventually reported
}

@test "a single run says how many Services it compared" {
    { slice web-a 1 && slice web-b 2 && slice db-a 3; } | tee live >wanted
    run -0 k8s-apply --shadow-once < <(compared live wanted && ended)
    assert_output "k8s-apply: compared 2 Services: no difference"
    run -0 k8s-apply --shadow-once < <(compared /dev/null /dev/null && ended)
    assert_output --partial "compared 0 Services: nothing was found"
}

@test "a watch on demand that stays forbidden holds up no report" {
    slice web-a 1 >live
    slice web-a 2 >wanted
    fed apply k8s-apply --shadow --settle 100ms
    { compared live wanted && echo '{"type":"GAP","kind":"Node","pending":true}' &&
        echo '{"type":"GAP","kind":"Node","pending":true,"forbidden":true}'; } | tell apply
    eventually grep -q DIFFERENCE apply.out
}

@test "Endpoints from before Kubernetes 1.33 do not differ by lacking the managed-by label" {
    web_endpoints() {
        echo '{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"web","labels":{'"$1"'}},"subsets":[{"addresses":[{"ip":"192.0.2.1"}]}]}'
    }
    web_endpoints '"endpoints.kubernetes.io/managed-by":"endpoint-controller"' >wanted
    web_endpoints '' >live
    run -0 shadow
    web_endpoints '"endpoints.kubernetes.io/managed-by":"another"' >live
    run -1 shadow
}
