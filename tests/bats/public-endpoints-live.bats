#!/usr/bin/env bats
# pipelines/public-endpoints against a real API server.
# shellcheck disable=SC2030,SC2031 # one test has a namespace with a fixed name

load helpers
load exposure

setup_file() {
    cluster_up
    { worker w1 10.0.0.9 && worker w2 10.0.0.10; } | put
}
teardown_file() { cluster_down; }

# annotation RESOURCE NAME
annotation() {
    local group=apis/apps/v1
    case $1 in
    services | replicationcontrollers) group=api/v1 ;;
    ingresses) group=apis/networking.k8s.io/v1 ;;
    esac
    api "/$group/namespaces/$NS/$1/$2" | jq -r '.metadata.annotations[env.ANNOTATION] // "absent"'
}

entries() { annotation "$1" "$2" | jq -r 'map("\(.addresses[0]):\(.port)") | join(" ")'; }

@test "Rancher's examples come out byte for byte on every kind, and a restart writes nothing" {
    NS=shop
    local kind
    local node_port='{"addresses":["10.0.0.10"],"port":30080,"protocol":"TCP","serviceName":"shop:web","allNodes":true}'
    local balancer='{"addresses":["192.0.2.7","lb.example"],"port":443,"protocol":"TCP","serviceName":"shop:lb","allNodes":false}'
    local host_port='{"nodeName":":w1","addresses":["10.0.0.9"],"port":8080,"protocol":"TCP","podName":"shop:web-1","allNodes":false}'
    local rule='{"addresses":["192.0.2.5"],"port":80,"protocol":"HTTP","serviceName":"shop:web","ingressName":"shop:ing","hostname":"a.example","path":"/","allNodes":false}'
    {
        namespace shop && node_port web 30080 && balancer lb && ingress ing web && host_pod web-1 w1
        for kind in Deployment DaemonSet StatefulSet ReplicaSet ReplicationController; do
            workload "$kind" web '.metadata.annotations.note = "kept"'
        done
        workload Deployment quiet
    } | put
    run -0 "$PIPELINES/public-endpoints" -n shop --once
    assert_equal "$(grep -c '"action":"patch".*"outcome":"ok"' <<<"$output")" 8
    prints "[$node_port]" annotation services web
    prints "[$balancer]" annotation services lb
    prints "[$rule]" annotation ingresses ing
    for kind in deployments daemonsets statefulsets replicasets replicationcontrollers; do
        prints "[$node_port,$rule,$host_port]" annotation "$kind" web
    done
    prints absent annotation deployments quiet
    run -0 jq -c '[.metadata.annotations.note, .spec.template.spec.containers[0].image, .spec.template.metadata.annotations]' \
        < <(api /apis/apps/v1/namespaces/shop/deployments/web)
    assert_output '["kept","example",null]'
    run -0 "$PIPELINES/public-endpoints" -n shop --once
    assert_output ""
}

@test "the annotation follows pods, Nodes and Services, and is repaired" {
    { workload Deployment web && node_port web 30081; } | put
    start pipeline "$PIPELINES/public-endpoints" -n "$NS"
    eventually prints "10.0.0.10:30081" entries deployments web
    { worker w3 10.0.0.1 && host_pod web-1 w3; } | put
    eventually prints "10.0.0.1:30081 10.0.0.1:8080" entries deployments web
    worker w3 10.0.0.3 | put
    eventually prints "10.0.0.10:30081 10.0.0.3:8080" entries deployments web
    workload Deployment web '.metadata.annotations[env.ANNOTATION] = null' | put
    eventually prints "10.0.0.10:30081 10.0.0.3:8080" entries deployments web
    { worker w3 10.0.0.3 && service web; } | delete
    eventually prints null annotation deployments web
    stop pipeline
    prints null annotation deployments web
}

@test "the table lists what is exposed, workload by workload, and writes nothing" {
    {
        workload Deployment web && node_port web 30082 && ingress ing web '.spec.tls = [{hosts: ["a.example"]}]'
        workload DaemonSet agent && host_pod agent-1 w1 && workload Deployment quiet
        balancer lb '.status.loadBalancer.ingress[1].ip = "2001:db8::7"' && host_pod bare-1 w2
    } | put
    run -0 "$PIPELINES/public-endpoints" -n "$NS" --table
    assert_output "\
NAMESPACE  WORKLOAD         TYPE          THROUGH  ADDRESS
$NS     DaemonSet/agent  HostPort      agent-1  10.0.0.9:8080/TCP
$NS     Pod/bare-1       HostPort      bare-1   10.0.0.10:8080/TCP
$NS     Service/lb       LoadBalancer  lb       [2001:db8::7]:443/TCP
$NS     Service/lb       LoadBalancer  lb       lb.example:443/TCP
$NS     Deployment/web   NodePort      web      10.0.0.10:30082/TCP
$NS     Deployment/web   Ingress       ing      https://a.example/"
    prints absent annotation deployments web
    sed 's/token: admin/token: guest/' "$KUBECONFIG" >guest
    run -100 --separate-stderr "$PIPELINES/public-endpoints" --table --kubeconfig guest
    assert_output ""
}

@test "no secret leaves k8s-watch in any kind that the jobs read, unless it is --raw" {
    local kind resources=(pods nodes services endpoints endpointslices ingresses
        deployments daemonsets statefulsets replicasets replicationcontrollers)
    local container='{name: "main", image: "hush", command: ["hush"], args: ["hush"], env: [{name: "A", value: "hush"}],
        livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: "Authorization", value: "hush"}]}}}'
    local pod=".spec += {containers: [$container], initContainers: [$container | .name = \"init\" | .restartPolicy = \"Always\"]}
        | .metadata.annotations.token = \"hush\""
    {
        for kind in Deployment DaemonSet StatefulSet ReplicaSet ReplicationController; do
            workload "$kind" web ".spec.template |= ($pod) | .metadata.annotations.token = \"hush\""
        done
        pod web-1 192.0.2.1 "$pod" && service web '.metadata.annotations.token = "hush"' && worker w1 10.0.0.9
        ingress web web '.spec.tls = [{secretName: "hush"}] | .metadata.annotations.token = "hush"'
        service web '.kind = "Endpoints" | del(.spec)'
        service web '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", metadata, addressType: "IPv4"}'
    } | edit '.metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"] = "hush"' | put
    run -0 k8s-watch --once --raw -n "$NS" "${resources[@]}"
    assert_equal "$(grep -c hush <<<"$output")" "${#resources[@]}"
    run -0 k8s-watch --once -n "$NS" "${resources[@]}"
    assert_equal "$(records ADDED <<<"$output" | jq -s 'map(.object.kind) | unique | length')" "${#resources[@]}"
    refute_output --regexp 'hush|managedFields'
}
