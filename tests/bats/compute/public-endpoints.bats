#!/usr/bin/env bats
# The public-endpoints job, with no cluster.

load ../../helpers/common
load ../../helpers/exposure

setup() { common_setup && export NS=shop; }

computed_patches() { stream | must ep-compute public-endpoints "$@" | patched; }

# Like compute, but with only one member of each entry.
members() {
    computed_patches | jq -Rr --arg key "$1" 'index(" ") as $at | "\(.[:$at]) \(.[$at:] | fromjson | map(.[$key]) | tojson)"'
}

# annotated VALUE: adds the annotation to the manifests on stdin.
annotated() { jq -c --arg value "$1" '.metadata.annotations[env.ANNOTATION] = $value'; }

@test "a NodePort names the least address of a ready worker, as a string" {
    run -0 computed_patches < <(
        worker a 10.0.0.9 && worker b 10.0.0.10 && worker unready 10.0.0.1 "$UNREADY"
        worker master 10.0.0.0 '.metadata.labels[] = ""'
        node_port_service web 30080 '.spec.ports += [{name: "other", port: 81}]'
    )
    assert_output 'Service/web [{"addresses":["10.0.0.10"],"port":30080,"protocol":"TCP","serviceName":"shop:web","allNodes":true}]'
}

@test "a node's address is its first external one, else RKE's, else its last internal one" {
    address() { { worker a "$@" && node_port_service web 30080; } | members addresses; }
    local rke='.metadata.annotations["rke.cattle.io/external-ip"] = "192.0.2.3"'
    prints 'Service/web [["192.0.2.1"]]' address 10.0.0.1 \
        "$rke"' | .status.addresses += [{type: "ExternalIP", address: ("", "192.0.2.1", "192.0.2.0")}]'
    prints 'Service/web [["192.0.2.3"]]' address 10.0.0.1 "$rke"
    prints 'Service/web [["fd00::1"]]' address 10.0.0.1 '.status.addresses += [{type: "InternalIP", address: "FD00:0::1"}]'
    prints 'Service/web [["hosta"]]' address hosta
    prints 'Service/web [null]' address a.example.com
}

@test "Services that expose nothing are not annotated" {
    run -0 computed_patches < <(
        service plain && balancer pending 'del(.status) | .spec.ports[0].nodePort = 30001'
        node_port_service going 30002 '.metadata.deletionTimestamp = "2026-01-01T00:00:00Z"'
    )
    assert_output ""
}

@test "an Ingress rule gives HTTPS for a listed host, HTTP for another, and both for none" {
    run -0 members port < <(
        ingress listed web '.spec.tls = [{hosts: ["a.example"]}]'
        ingress wildcard web '.spec.tls = [{hosts: ["*.example"]}]'
        ingress hostless web 'del(.spec.rules[0].host)'
        ingress pending web 'del(.status)'
        ingress generated web '.spec.rules[0].host = "sslip.io"'
        ingress resource web '.spec.rules[0].http.paths[0].backend = {resource: {name: "x"}} | .spec.rules += [{host: "b"}]'
    )
    assert_output $'Ingress/hostless [80,443]\nIngress/listed [443]\nIngress/wildcard [80]'
}

@test "paths are escaped as Go escapes them, and a balancer with no IP gives an empty address" {
    run -0 computed_patches < <(ingress ing web '.spec.rules[0].http.paths[0].path = "/a&b<c>\"\u2028é"
        | .status.loadBalancer.ingress = [{hostname: "lb.example"}]')
    assert_output --partial '[{"addresses":[""],"port":80,'
    assert_output --partial '"path":"/a\u0026b\u003cc\u003e\"\u2028é",'
}

@test "only running pods on known nodes give host ports, ready or not" {
    run -0 members addresses < <(
        worker w1 10.0.0.9 && workload DaemonSet web
        host_pod web-1 w1 "$UNREADY"
        host_pod web-2 w1 '.spec.containers[0].ports[0].hostIP = "0.0.0.0"'
        host_pod web-3 w1 '.status.phase = "Pending"'
        host_pod web-4 w1 '.metadata.deletionTimestamp = "2026-01-01T00:00:00Z"'
        host_pod web-5 w1 '.spec |= {nodeName, initContainers: [.containers[0] | .restartPolicy = "Always"]}'
        host_pod web-6 unknown && NS=other host_pod web-7 w1
    )
    assert_output 'DaemonSet/web [["10.0.0.9"],["0.0.0.0"]]'
    run -0 computed_patches --cluster-name c-1 < <(worker w1 10.0.0.9 && workload DaemonSet web && host_pod web-1 w1)
    assert_output --partial '"nodeName":"c-1:w1"'
}

@test "matchExpressions count" {
    expression() { workload Deployment "$1" ".spec.selector = {matchExpressions: [$2]}"; }
    run -0 members podName < <(
        worker w1 10.0.0.9 && host_pod a-1 w1 && host_pod b-1 w1 && host_pod c-1 w1 '.metadata.labels = {x: "y"}'
        expression in '{key: "app", operator: "In", values: ["a", "b"]}'
        expression not-in '{key: "app", operator: "NotIn", values: ["a"]}'
        expression exists '{key: "x", operator: "Exists"}'
        expression absent '{key: "x", operator: "DoesNotExist"}, {key: "app", operator: "NotIn", values: ["b"]}'
        expression unknown '{key: "app", operator: "Like"}' && expression empty ''
    )
    assert_output 'Deployment/absent ["shop:a-1"]
Deployment/exists ["shop:c-1"]
Deployment/in ["shop:a-1","shop:b-1"]
Deployment/not-in ["shop:b-1","shop:c-1"]'
}

@test "a Service belongs by its template's labels, never by an empty selector or another namespace" {
    run -0 members serviceName < <(
        node_port_service web 30001 '.spec.selector = {tier: "front"}' && node_port_service empty 30002 'del(.spec.selector)'
        NS=other node_port_service template 30003
        workload Deployment template '.spec.template.metadata.labels.tier = "front"'
        workload Deployment metadata '.metadata.labels.tier = "front"'
    )
    assert_equal "$(grep Deployment <<<"$output")" 'Deployment/template ["shop:web"]'
}

@test "targetWorkloadIds names workloads as a JSON array or with commas" {
    targeting() { node_port_service "$1" 30001 | jq -c --arg ids "$2" '.metadata.annotations["field.cattle.io/targetWorkloadIds"] = $ids'; }
    run -0 members serviceName < <(
        workload Deployment a && workload DaemonSet b && workload Deployment c
        targeting json '["deployment:shop:a", 7, "shop:c", "deployment:shop:c:d", "deployment:other:c"]'
        targeting commas 'deployment:shop:a, statefulset:shop:b'
        targeting broken '["deployment:shop:c'
    )
    assert_equal "$(grep -v ^Service <<<"$output")" $'DaemonSet/b ["shop:commas"]\nDeployment/a ["shop:commas","shop:json"]'
}

@test "a skipped or unchanged workload hides none of those after it" {
    local same='.spec.template.metadata.labels.app = "web"'
    run -0 members port < <(
        node_port_service web 30080
        workload Deployment unchanged "$same" | annotated '[{"port":30080,"protocol":"TCP","serviceName":"shop:web"}]'
        workload Deployment going "$same"' | .metadata.deletionTimestamp = "2026-01-01T00:00:00Z"'
        workload ReplicaSet owned "$same"' | .metadata.ownerReferences = [{kind: "Deployment", controller: true}]'
        workload Job job "$same"' | .apiVersion = "batch/v1"'
        workload CronJob cron "$same"' | .apiVersion = "batch/v1"'
        workload ReplicaSet referred "$same"' | .metadata.ownerReferences = [{kind: "ConfigMap"}]'
    )
    assert_output $'ReplicaSet/referred [30080]\nService/web [30080]'
}

@test "an equal set is not rewritten, junk on an empty one stays, and a stale one becomes null" {
    local a='{"port":443,"protocol":"TCP","serviceName":"shop:lb","addresses":["lb.example","192.0.2.7"],"allNodes":true}'
    run -0 computed_patches < <(
        balancer lb '.spec.ports += [{port: 80}]' | annotated "[${a/443/80}, $a, $a]"
        service junk | annotated '[{"port":' && service empty | annotated '[]' && service null | annotated null
        service stale | annotated "[$a]" && node_port_service repaired 30080 | annotated 'junk'
    )
    assert_output 'Service/repaired [{"port":30080,"protocol":"TCP","serviceName":"shop:repaired","allNodes":true}]
Service/stale null'
}

@test "a list too large for an annotation is one Event, and harms no other object" {
    {
        began
        { worker w1 10.0.0.9 && workload DaemonSet web && node_port_service other 30080; } | seen ADDED
        pods web 2500 | sed 's/"node-1"/"w1"/; s/"containerPort":8080/&,"hostPort":80/' | seen ADDED
        synced && host_pod web-0 w1 | seen ADDED && ended
    } | ep-compute public-endpoints | grep -v '^{"type":"ADDED"' >out
    assert_equal "$(records EVENT out | jq -r '.reason + " " + .object.metadata.name')" "TooManyPublicEndpoints web"
    assert_equal "$(patched <out | cut -d ' ' -f 1)" Service/other
}

@test "after any series of changes, what is wanted is what a fresh start wants" {
    local seed
    for seed in 1 2; do
        jq -nc --argjson seed "$seed" -f "$FIXTURES/exposure-changes.jq" >changes
        jq -cs 'INDEX(.object | .kind + .metadata.namespace + .metadata.name)[] | select(.type != "DELETED").object' changes | computed_patches >fresh
        { began && synced && cat changes && ended; } | ep-compute public-endpoints | patched >followed
        (($(grep -c '^Deployment' fresh) >= 10))
        diff fresh followed
    done
}

@test "pods without host ports still reach another job in the same process" {
    run -0 ep-compute public-endpoints slices < <({ node node-1 && service web && pod web-1 192.0.2.11; } | stream)
    assert_line --regexp '^\{"type":"APPLY".*192\.0\.2\.11'
}

@test "a change that alters no list says nothing" {
    {
        began
        { worker w1 10.0.0.9 && workload DaemonSet web && node_port_service web 30080 && host_pod web-1 w1; } | seen ADDED
        synced
        {
            host_pod web-1 w1 "$UNREADY" && pod web-2 192.0.2.2 && worker w2 10.1.0.0
            workload DaemonSet web '.status.numberReady = 1' && node_port_service web 30080 '.metadata.labels.a = "b"'
        } | seen MODIFIED
        ended
    } | ep-compute public-endpoints >out
    assert_equal "$(records PATCH out | wc -l)" 2
    assert_equal "$(sed -n '/"MODIFIED"/,$p' out | grep -cE '"(PATCH|RELEASE)"')" 0
}
