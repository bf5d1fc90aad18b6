#!/usr/bin/env bats
# What would go wrong in silence: each case gets an Event, and stands in the Service's STATUS.
# shellcheck disable=SC2016 # jq gets its programs in single quotes

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

unprobed() { must ep-compute | must ep-health --replay --allow any; }

# The problems in the last STATUS of the Service db, among the records on stdin.
problems() { records STATUS | jq -rs 'map(select(.service == "db")) | last | [.problems[].reason] | join(" ")'; }

@test "a Local traffic policy cannot reach listed targets" {
    local policy
    for policy in internalTrafficPolicy externalTrafficPolicy; do
        checked db targets=$A check=none ".spec.$policy = \"Local\"" | stream | unprobed >out
        assert_regex "$(events <out)" "LocalTrafficPolicy: spec.$policy is Local"
        assert_equal "$(problems <out)" LocalTrafficPolicy
    done
}

@test "a cluster IP as a target, by address or by name, points to service:" {
    local target
    for target in 10.96.0.77 "web.$NS.svc.cluster.local"; do
        { checked db "targets=$target" check=none && service web '.spec.clusterIP = "10.96.0.77"'; } | stream | must ep-compute >out
        assert_regex "$(events <out)" "^ClusterIPTarget: $target .*list service:$NS/web instead"
    done
    { checked db "targets=web.$NS.svc.cluster.local" && service web '.spec.clusterIP = "None"'; } | stream | must ep-compute >out
    assert_equal "$(events <out)" ""
}

@test "a slice that Kubernetes left behind is named, until it is deleted" {
    jq -cn '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", endpoints: [],
        metadata: {name: "db-old", namespace: env.NS, labels: {"kubernetes.io/service-name": "db",
            "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io"}}}' >slice.json
    { began && { checked db targets=$A check=none && cat slice.json; } | seen ADDED && synced; } >before
    { cat before && ended; } | unprobed >out
    assert_regex "$(events <out)" "LeftoverSlice: .*kubectl delete endpointslice -n $NS db-old"
    { cat before && seen DELETED <slice.json && ended; } | unprobed >out
    assert_equal "$(problems <out)" ""
}

@test "what a spec asks for in vain is said" {
    checked db targets=$A '.spec.publishNotReadyAddresses = true | .spec.trafficDistribution = "PreferClose"' | stream | must ep-compute >out
    assert_equal "$(events <out | cut -d : -f 1 | xargs)" "CheckDecides NoZones"
}

@test "of pods that terminate together under max-ready, only one stays serving" {
    local n
    {
        began
        { checked db selector=app=db max-ready=1 && pod db-1 $A && pod db-2 $B && pod db-3 $C; } | seen ADDED
        synced
        for n in 1 2 3; do pod db-$n 192.0.2.1$n '.metadata.deletionTimestamp = "2026-01-01T00:00:00Z"' | seen MODIFIED; done
        ended
    } | unprobed | wanted >out
    assert_equal "$(jq -c '.endpoints // empty | map(.conditions.serving) | sort' out)" "[false,false,true]"
}

@test "targets times ports has a limit, and harms no other Service" {
    {
        checked db check=none "targets=$(seq -s , -f "$A:%g" 1000)" '.spec.ports = [range(1; 2001) | {name: "p\(.)", port: .}]'
        checked other check=none targets=$B
    } | stream | unprobed >out
    assert_regex "$(events <out)" "LimitExceeded: 1000 targets with 2000 ports each are more than the limit of 50000"
    assert_equal "$(problems <out) $(ready <out)" "LimitExceeded $B"
}

@test "a namespace that lists too much loses only its own excess" {
    {
        checked small check=none "targets=$(seq -s , -f 198.18.1.%g 100)"
        checked big check=none "targets=$(seq -s , -f 198.18.2.%g 250)"
        NS=elsewhere checked db check=none targets=$B
    } | stream | ENDPIPE_MEMORY_BUDGET=1 unprobed >out
    assert_equal "$(jq -r 'select(.reason == "LimitExceeded").object.metadata.name' out)" big
    assert_equal "$(problems <out) $(ready <out | xargs -n 1 | grep -vc 198.18.2)" " 101"
    assert_regex "$(ready <out | xargs -n 1 | grep -c 198.18.2)" '^[1-9][0-9]$|^1[0-9][0-9]$'
}

@test "a Service whose name never resolves, or whose prober keeps dying, is not checked" {
    stages < <(checked db targets=nowhere.test)
    eventually grep -q '"checked":false,"problems":.."reason":"LookupFailed"' health.out
    stop health
    stages --prober 'exit 1' < <(checked db targets=$A)
    eventually grep -q '"checked":false,"problems":.."reason":"ProberDown"' health.out
    checked db | change DELETED
    eventually grep -q '"type":"STATUS".*"state":"gone"' health.out
}

@test "pods or Nodes that may not be listed never read as none" {
    local gap='{"type":"GAP","apiVersion":"v1","kind":"Pod","namespace":"'$NS'","pending":true'
    { checked db selector=app=db && pod db-1 $A; } | stream | unprobed | wanted >live.json
    {
        began && echo "$gap}" && { checked db selector=app=db && checked other targets=$B check=none && cat live.json; } | seen ADDED && synced
        echo "$gap,\"forbidden\":true,\"reason\":\"list pods is forbidden\"}" && ended
    } | sed '1s/}$/,"resources":[{"apiVersion":"v1","kind":"Service"},{"apiVersion":"v1","kind":"Pod","onDemand":true}]}/' |
        must ep-compute targets | must ep-health --replay --allow any >out
    assert_regex "$(events <out)" "CannotWatch: list pods is forbidden"
    assert_equal "$(wanted <out | jq -r .metadata.name | cut -d - -f 1 | sort -u)" other
    assert_equal "$(records REMOVE out)" ""
}

@test "bad items of the new kinds are named" {
    checked db check=none "targets=$A,service:a/b/c,db_1=$B,_pg._tcp.corp.test:5432,service:absent" on-down=reset | stream | must ep-compute >out
    assert_equal "$(events <out | cut -d : -f 1 | xargs)" "BadSetting BadTarget BadTarget BadTarget NoSuchService"
}
