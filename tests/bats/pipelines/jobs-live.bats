#!/usr/bin/env bats
# The jobs' pipelines against one real API server: all at once, and then each alone.
# shellcheck disable=SC2030,SC2031 # one test has a namespace with a fixed name

load ../../helpers/common
load ../../helpers/apply
load ../../helpers/exposure
load ../../helpers/live

setup_file() {
    cluster_up --endpoint-reconciler-type=none
    { worker w1 10.0.0.9 && worker w2 10.0.0.10; } | put
}
teardown_file() { cluster_down; }

names=(slices endpoints targets cosmos public-endpoints self-register apiservers)

# Runs a pipeline in place of the calling process. The targets and cosmos pipelines answer to the
# same annotation, so each has its own namespace.
launch() {
    export ENDPIPE_ALLOW=192.0.2.0/24 ENDPIPE_SERVICE=$NS/hook ENDPIPE_PORTS=http=8080 \
        ENDPIPE_POD=hook-1 ENDPIPE_POD_IP=192.0.2.41 ENDPIPE_REMOVE_SELECTOR=1
    case $1 in
    targets) export ENDPIPE_NAMESPACE=$NS ;;
    cosmos) export ENDPIPE_NAMESPACE=chain ;;
    esac
    exec "$PIPELINES/$1"
}

# service_with_target NAME ADDRESS
service_with_target() {
    service "$1" 'del(.spec.selector) | .spec.ports[0].port = 8080
        | .metadata.annotations = {"endpoint-controller/enable": "true", "endpoint-controller/targets": "'"$2\"}"
}

# "KIND NAME ADDRESSES" for everything that has endpoints. A slice goes by the name of its Service.
all_endpoints() {
    { api /api/v1/endpoints && api /apis/discovery.k8s.io/v1/endpointslices; } | jq -r '
        (.kind | rtrimstr("List")) as $kind | .items[] | select(.metadata.namespace != "default")
        | [$kind, .metadata.labels["kubernetes.io/service-name"] // .metadata.name,
           .subsets[]?.addresses[]?.ip, (.endpoints[]? | select(.conditions.ready).addresses[0])] | join(" ")' |
        LC_ALL=C sort
}

# "PIPELINE KIND NAME" for each object that a pipeline has tried to write.
touched() {
    jq -r 'select(.type? == "RESULT").object
        | [(input_filename | rtrimstr(".out")), .kind, (.metadata.name | sub("-.*"; ""))] | join(" ")' \
        "${names[@]/%/.out}" | LC_ALL=C sort -u
}

# It sees every namespace, so it comes first.
@test "all pipelines run at once, each writes only its own objects, and none writes on a restart" {
    start backend socat TCP-LISTEN:8080,fork,reuseaddr /dev/null
    {
        node_port_service web 30090 && workload Deployment web && pod web-1 192.0.2.11
        service manual 'del(.spec.selector) | ., {apiVersion, kind: "Endpoints", metadata,
            subsets: [{addresses: [{ip: "192.0.2.21"}], ports: [{name: "http", port: 8080}]}]}'
        server api-1 192.0.2.1
        service_with_target db 192.0.2.31 && service hook 'del(.spec.selector)'
        namespace chain && NS=chain service_with_target node 192.0.2.51
    } | put
    local name
    for name in "${names[@]}"; do start "$name" launch "$name"; done
    local expected="\
EndpointSlice db 192.0.2.31
EndpointSlice hook 192.0.2.41
EndpointSlice manual 192.0.2.21
EndpointSlice node 192.0.2.51
EndpointSlice web 192.0.2.11
Endpoints db 192.0.2.31
Endpoints hook 192.0.2.41
Endpoints manual 192.0.2.21
Endpoints node 192.0.2.51
Endpoints web 192.0.2.11"
    eventually -t 60 prints "$expected" all_endpoints
    pod web-1 192.0.2.12 | put
    expected=${expected//192.0.2.11/192.0.2.12}
    eventually prints "$expected" all_endpoints
    eventually prints '["192.0.2.1:6443"]' cat apiservers.out
    local owners="\
cosmos Endpoints node
endpoints EndpointSlice manual
endpoints EndpointSlice node
endpoints Endpoints web
public-endpoints Deployment web
public-endpoints Service web
self-register EndpointSlice hook
self-register Endpoints hook
slices EndpointSlice web
targets EndpointSlice db
targets Endpoints db
targets Lease settings.test"
    eventually prints "$owners" touched
    for name in "${names[@]}"; do stop "$name" KILL || true; done
    prints "$owners" touched

    export ENDPIPE_ONCE=1
    for name in "${names[@]}"; do start "$name" launch "$name"; done
    for name in "${names[@]}"; do finish "$name"; done
    prints "" touched
    prints "$expected" all_endpoints
}

@test "one pod's change in a Service of 250 is one write; a restart and an idle cluster are none" {
    { service web && pods web 250; } | put --parallel 8
    run -0 "$PIPELINES/slices" --namespace "$NS" --once
    assert_equal "$(records RESULT <<<"$output" | wc -l)" 3
    start pipeline "$PIPELINES/slices" --namespace "$NS" --metrics-address 127.0.0.1:9001
    caught_up first
    await_heartbeat 9001
    eventually prints 0 queued 9001
    assert_equal "$(writes pipeline)" 1
    pod web-7 198.18.0.7 "$UNREADY" | put
    eventually prints 1 write_count_for web
    caught_up second
    assert_equal "$(writes pipeline)" 3
    assert_equal "$(ready_in web | wc -w)" 249
}

@test "a jq filter between two stages changes what is written, and causes no further writes" {
    { service web && pod web-1 192.0.2.11; } | put
    filtered() {
        exec k8s-apply < <(
            k8s-watch --namespace "$NS" services pods nodes endpointslices | ep-compute slices |
                jq -c --unbuffered 'if .type == "APPLY" then .object.metadata.labels.team = "red" else . end'
        )
    }
    start pipeline filtered
    eventually prints 192.0.2.11 ready_in web
    caught_up first
    assert_equal "$(slices_of web | jq -r .metadata.labels.team) $(write_count_for web)" "red 1"
}

@test "Endpoints are repaired; once the selector is gone they are the user's, and are mirrored until it returns" {
    local by_hand='{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"web","namespace":"'$NS'"},'
    by_hand+='"subsets":[{"addresses":[{"ip":"192.0.2.99"}],"ports":[{"port":1}]}]}'
    start pipeline "$PIPELINES/endpoints" --namespace "$NS"
    { service web && pod web-1 192.0.2.11; } | put
    eventually prints 192.0.2.11 addresses_of web
    put <<<"$by_hand"
    eventually prints 192.0.2.11 addresses_of web
    service web '.spec.selector = null' | put
    eventually prints 192.0.2.11 ready_in web
    put <<<"$by_hand"
    eventually prints 192.0.2.99 ready_in web
    service web | put
    eventually prints "" slices_of web
    eventually prints 192.0.2.11 addresses_of web
}

@test "Rancher's examples come out byte for byte on every kind, and a restart writes nothing" {
    NS=shop
    local kind
    local node_port='{"addresses":["10.0.0.10"],"port":30080,"protocol":"TCP","serviceName":"shop:web","allNodes":true}'
    local balancer='{"addresses":["192.0.2.7","lb.example"],"port":443,"protocol":"TCP","serviceName":"shop:lb","allNodes":false}'
    local host_port='{"nodeName":":w1","addresses":["10.0.0.9"],"port":8080,"protocol":"TCP","podName":"shop:web-1","allNodes":false}'
    local rule='{"addresses":["192.0.2.5"],"port":80,"protocol":"HTTP","serviceName":"shop:web","ingressName":"shop:ing","hostname":"a.example","path":"/","allNodes":false}'
    {
        namespace shop && node_port_service web 30080 && balancer lb && ingress ing web && host_pod web-1 w1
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

@test "the table lists what is exposed, workload by workload, and writes nothing" {
    {
        workload Deployment web && node_port_service web 30082 && ingress ing web '.spec.tls = [{hosts: ["a.example"]}]'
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

@test "Deckhouse's cases of API servers hold with Endpoints" {
    no_servers
    follows_deckhouse_cases put_endpoints
}

@test "the nginx recipe sends connections to the present API servers" {
    no_servers
    backends_reached() { for _ in 1 2 3 4; do socat -T 5 -u TCP:127.0.0.1:6445 -; done | sort -u | xargs; }
    # shellcheck disable=SC2016 # socat's shell expands it
    start backend socat TCP-LISTEN:7443,fork,reuseaddr SYSTEM:'echo $SOCAT_SOCKADDR'
    mkdir bin proxy && ln -s "$PIPELINES/apiservers" bin/endpipe-apiservers && cp "$ROOT"/deploy/nginx/* proxy
    echo 'user root;' >>proxy/nginx.conf # an ordinary user's namespace has no other
    PATH=$PWD/bin:$PATH
    apiserver_endpoints '7443 192.0.2.21' | put
    start nginx proxy/proxy
    start pipeline proxy/follow
    eventually prints 192.0.2.21 backends_reached
    apiserver_endpoints '7443 192.0.2.22 192.0.2.23' | put
    eventually prints "192.0.2.22 192.0.2.23" backends_reached
    { apiserver_endpoints && apiserver_slice six 7443 2001:db8::24; } | put
    eventually prints 'server [2001:db8::24]:7443;' cat proxy/apiservers
    nginx -q -t -p "$PWD/proxy" -c nginx.conf
}
