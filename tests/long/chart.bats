#!/usr/bin/env bats
# The chart's other values on a real API server, the guide's cutover, and a host's kubeconfig.

load ../helpers/common
load ../helpers/shipping
load ../helpers/pods
load ../helpers/deploy

# install_chart VALUE=SETTING...: as the release "endpipe" in the test's namespace.
install_chart() {
    local IFS=,
    helm install endpipe deploy/chart --namespace "$NS" --set image.repository=registry.example/endpipe --set "$*"
}

@test "with rights in one namespace, it works and records there, and asks for nothing elsewhere" {
    checked_service
    namespace elsewhere | put
    service db 'del(.spec.selector) | .metadata += {namespace: "elsewhere", annotations: {
        "endpoint-controller/enable": "true", "endpoint-controller/targets": "192.0.2.10"}}' | put
    install_chart "namespaces={$NS}" 'allow={192.0.2.0/24}' recordings.enabled=true recordings.persistent=true flightRecorder.enabled=true
    run -1 kubectl auth can-i list services -n elsewhere --as "system:serviceaccount:$NS:endpipe-targets"
    run_pod "$NS" targets
    eventually prints 192.0.2.10 ready_in db
    NS=elsewhere prints "" published_kinds
    explains() { exec_in first endpipe-why --timeline "$NS/db" | grep '192.0.2.11.*refused'; }
    eventually explains
    stop_container first
    rm -r first.volumes
    run_pod "$NS" recorder
    stop_container first
    prints "" refused_requests "$NS:endpipe-targets"
    prints "" refused_requests "$NS:endpipe-recorder"
    run -0 kubectl get -n "$NS" persistentvolumeclaims -o name
    assert_output "$(printf 'persistentvolumeclaim/recordings-endpipe-%s\n' recorder-0 targets-0 targets-1)"
}

@test "with readNodes, a Service there can have Nodes as its targets" {
    start backend socat TCP-LISTEN:8080,bind=192.0.2.40,fork,reuseaddr /dev/null
    node node-1 zone-a '.status.addresses = [{type: "InternalIP", address: "192.0.2.40"}]' | put
    service nodes 'del(.spec.selector) | .metadata.annotations = {
        "endpoint-controller/enable": "true", "endpoint-controller/node-selector": "*"}' | put
    install_chart "namespaces={$NS}" readNodes=true 'allow={192.0.2.0/24}'
    run_pod "$NS" targets
    eventually prints 192.0.2.40 ready_in nodes
    prints "" refused_requests "$NS:endpipe-targets"
}

@test "the FlowSchemas lift writes and Lease renewals out of workload-low" {
    level_of() {
        local uid token
        token=$(kubectl create token -n "$NS" endpipe-targets)
        uid=$(curl -s --cacert "$CLUSTER_DIR/ca.crt" -H "Authorization: Bearer $token" -o /dev/null \
            -w '%header{x-kubernetes-pf-prioritylevel-uid}' "https://127.0.0.1:6443$1")
        api /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations |
            jq -r --arg uid "$uid" '.items[].metadata | select(.uid == $uid).name'
    }
    install_chart flowSchema.enabled=false
    prints workload-low level_of /apis/discovery.k8s.io/v1/endpointslices
    helm upgrade endpipe deploy/chart --namespace "$NS" --reuse-values --set flowSchema.enabled=true
    eventually prints workload-high level_of /apis/discovery.k8s.io/v1/endpointslices
    eventually prints leader-election level_of "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/endpipe-targets"
}

@test "in a namespace that refuses the DaemonSet's pods, the install says so and the rest is installed" {
    kubectl label namespace "$NS" pod-security.kubernetes.io/enforce=restricted
    run -0 install_chart 'allow={192.0.2.0/24}'
    assert_line 'WARNING: nothing closes connections, because the namespace enforces the Pod Security level restricted.'
    eventually pod_for "$NS" targets
    prints "" kubectl get daemonsets -n "$NS" -o name
    eval "$(grep -E '^  (kubectl label|helm upgrade)' <<<"${output/CHART/deploy/chart}")"
    prints daemonset.apps/endpipe-disconnect kubectl get daemonsets -n "$NS" -o name
}

@test "the guide's cutover: a shadow, a leader that adopts the slices, and the way back" {
    local steps='Switch over' slice
    restart_controllers() { controllers_on garbage-collector-controller "$@"; }
    { service web && pod web-1 192.0.2.11; } | put
    restart_controllers endpointslice-controller
    eventually -t 90 prints 192.0.2.11 ready_in web
    slice=$(slices_of web | jq -r .metadata.uid)
    follow kubernetes "$steps" 1
    run_pod endpipe slices
    stop_container first
    prints 0 writes first

    restart_controllers
    pod web-2 192.0.2.12 | put
    follow kubernetes "$steps" 2
    has_lease() { pod_for endpipe slices | grep -e --lease; }
    eventually -t 90 has_lease
    prints 192.0.2.11 ready_in web
    run_pod endpipe slices
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    stop_container first
    prints "" refused_requests endpipe:endpipe-cutover-slices

    follow kubernetes "$steps" 3
    pod web-1 192.0.2.11 | delete
    restart_controllers endpointslice-controller
    eventually -t 90 prints 192.0.2.12 ready_in web
    assert_equal "$(slices_of web | jq -r .metadata.uid)" "$slice"
}

# allowed_calls NAME...: the system calls that these names and @groups of systemd's stand for.
allowed_calls() {
    local name
    for name in "$@"; do
        if [[ $name == @* ]]; then
            # shellcheck disable=SC2046 # one word for each
            allowed_calls $(systemd-analyze syscall-filter "$name" | sed -n 's/^    \([@a-z_]\)/\1/p')
        else
            echo "$name"
        fi
    done
}

@test "a host's kubeconfig works, and the systemd unit allows every system call of the pipeline" {
    checked_service
    share=$PUBLIC/usr/share/endpipe kubeconfig=$PWD/host user=root follow supervisors 'A kubeconfig for the host'
    assert_equal "$(stat -c %a host) $(kubectl --kubeconfig host auth whoami -o 'jsonpath={.status.userInfo.username}')" \
        "600 system:serviceaccount:endpipe-host:endpipe"
    strace -f -o calls "$PUBLIC/usr/bin/endpipe-targets" --kubeconfig host --lease endpipe-host/leader \
        --namespace "$NS" --allow 192.0.2.0/24 --record recording --once
    prints 192.0.2.10 ready_in db
    prints "" refused_requests endpipe-host:endpipe
    # shellcheck disable=SC2046 # one word for each
    allowed_calls $(sed -n 's/^SystemCallFilter=//p' deploy/systemd/endpipe@.service) >allowed
    sed -nE 's/^[0-9]+ +([a-z0-9_]+)\(.*/\1/p' calls | sort -u >made
    grep -x seccomp made
    assert_equal "$(grep -vxFf allowed made)" ""
    assert_equal "$(grep -E 'PROT_WRITE\|PROT_EXEC|mprotect.*PROT_EXEC' calls)" "" # MemoryDenyWriteExecute
}
