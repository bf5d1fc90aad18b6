#!/usr/bin/env bats
# The kustomizations, deployed and removed as docs/deploy.md says. Each pipeline runs as its pod
# would, and is put through every kind of write, so that its role is shown to be enough and no more.
# shellcheck disable=SC2154 # deploy sets $pipeline

load ../../helpers/common
load ../../helpers/shipping
load ../../helpers/pods
load ../../helpers/deploy

first_event() { api "/api/v1/namespaces/$NS/events" | jq -e '.items[0]'; }
pipeline_leader() { api "/apis/coordination.k8s.io/v1/namespaces/endpipe-$pipeline/leases/leader" | jq -re '.spec.holderIdentity | select(. != "")'; }

@test "targets: two replicas fail over under their Lease, and uninstalling leaves nothing" {
    local holder
    checked_service
    deploy targets
    eventually prints 192.0.2.10 ready_in db
    holder=$(pipeline_leader)
    start_container second "$(pod_of endpipe-targets 1)" --metrics-address :9091 # they share a network here
    eventually curl -fsS http://192.0.2.1:9091/readyz
    set_annotation db enable false
    eventually prints "" published_kinds
    set_annotation db enable true
    eventually prints 192.0.2.10 ready_in db
    assert_equal "$(writes second)" 0
    stop_container first
    set_annotation db targets "192.0.2.10, 192.0.2.12, 192.0.2.999"
    start other socat TCP-LISTEN:8080,bind=192.0.2.12,fork,reuseaddr /dev/null
    eventually prints "192.0.2.10 192.0.2.12" ready_in db
    eventually prints "192.0.2.10 192.0.2.12" addresses_in db
    eventually first_event
    assert [ "$(pipeline_leader)" != "$holder" ]
    stop_container second
    bystander web endpipe Service
    prints "EndpointSlice/db EndpointSlice/web Endpoints/db" published_kinds
    follow deploy Uninstalling
    run -22 api "/api/v1/namespaces/endpipe-$pipeline"
    run -22 api "/apis/rbac.authorization.k8s.io/v1/clusterroles/endpipe-$pipeline"
    uninstall
    prints EndpointSlice/web published_kinds
    service db | delete
}

@test "chart: one command gives a working targets, and one more value a flight recorder that answers" {
    local ask moment
    controllers_on garbage-collector-controller
    namespace endpipe | edit '.metadata.labels["pod-security.kubernetes.io/enforce"] = "restricted"' | put
    checked_service
    follow deploy 'Install the chart'
    run_pod endpipe targets
    eventually prints 192.0.2.10 ready_in db
    stop_container first

    follow why 'Keep a flight recorder' 1
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12 "$UNREADY"; } | put
    run_pod endpipe recorder
    knows_of() { exec_in first endpipe-why --at "$(date -u +%FT%T.%3NZ)" "$NS/web" | grep "$1"; }
    eventually knows_of web-2
    moment=$(date -u +%FT%T.%3NZ)
    pod web-2 192.0.2.12 | delete
    pod web-3 192.0.2.13 | put
    eventually knows_of web-3
    # With no kubelet, kubectl gets as far as the pod. The rest of the command is then run in it.
    run -1 follow why 'Keep a flight recorder' 2
    assert_output --partial "pod endpipe-recorder-0 does not have a host assigned"
    read -ra ask < <(example why 'Keep a flight recorder' 2 | sed "s/.* -- //; s/03:12/$moment/; s/shop/$NS/")
    run -0 exec_in first "${ask[@]}"
    assert_line --regexp 'web-2.*not-ready'
    refute_output --partial web-3
    stop_container first
    prints "" refused_requests endpipe:endpipe-targets
    prints "" refused_requests endpipe:endpipe-recorder
    follow deploy Uninstalling 2
    run -1 pod_for endpipe targets
}
