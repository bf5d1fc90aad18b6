#!/usr/bin/env bats
# The chart over time: its process 1, and an upgrade to persistent recordings.

load ../helpers/common
load ../helpers/shipping
load ../helpers/pods
load ../helpers/deploy

chart() { helm "$1" endpipe deploy/chart --namespace "$NS" --set image.repository=registry.example/endpipe "${@:2}"; }

@test "process 1 leaves no zombie, even of the children of a prober that is killed" {
    local first_process orphan
    checked_service
    chart install --set 'allow={192.0.2.0/24}' --set 'pipelines.targets.options.prober=sleep 600 >&- & exec ep-probe'
    run_pod "$NS" targets
    eventually prints 192.0.2.10 ready_in db
    first_process=$(pgrep -P "$(<first.pid)")
    inside() { pgrep --ns "$first_process" --nslist pid "$@"; }
    orphan=$(inside -x sleep)
    kill -KILL "$(inside -x ep-probe)"
    eventually test ! -e "/proc/$orphan"
    eventually inside -x ep-probe
    run -1 inside --runstates Z
    stop_container first
    helm uninstall endpipe --namespace "$NS"
    service db | delete
}

@test "recordings can be made persistent by an upgrade, and stay so through the next one" {
    claim_of_recorder() {
        kubectl get statefulset endpipe-recorder --namespace "$NS" -o json |
            jq -c '.spec.template.spec.volumes[] | select(.name == "recordings") | del(.name)'
    }
    claims() { kubectl get persistentvolumeclaims --namespace "$NS" -o name | cut -d / -f 2 | xargs; }
    chart install --set flightRecorder.enabled=true,recordings.enabled=true
    for _ in 1 2; do
        chart upgrade --reuse-values --set recordings.persistent=true
        prints '{"persistentVolumeClaim":{"claimName":"recordings-endpipe-recorder-0"}}' claim_of_recorder
        eventually prints "$(echo recordings-endpipe-{recorder-0,targets-0,targets-1})" claims
    done
    helm uninstall endpipe --namespace "$NS"
    kubectl get persistentvolumeclaim recordings-endpipe-recorder-0 --namespace "$NS" -o json | jq -e '.metadata.deletionTimestamp | not'
}
