#!/usr/bin/env bats
# The oldest Kubernetes that endpipe supports, a middle one and the newest. docs/install.md has the table.
#
# Prepare: for series in 1.29 1.31 1.34; do scripts/binaries kubernetes $series; done

load ../helpers/common
load ../helpers/shipping
load ../helpers/pods

teardown() {
    if [[ -f first.pid ]]; then stop_container first || true; fi
    installed_down
    rm -rf "$CLUSTER_DIR"
    common_teardown
}

# Services that the controllers treat in different ways.
services() {
    service web && pod web-1 192.0.2.21 && pod web-2 192.0.2.22 "$UNREADY"
    service headless '.spec.clusterIP = "None" | .spec.ports[0].targetPort = "web"' && pod headless-1 192.0.2.23
    service empty
    service manual 'del(.spec.selector)'
    jq -cn '{apiVersion: "v1", kind: "Endpoints", metadata: {name: "manual", namespace: env.NS},
        subsets: [{addresses: [{ip: "192.0.2.24"}], ports: [{name: "http", port: 8080}]}]}'
}

works_on() {
    local pipeline shadow=(--manager upstream --dry-run --once --namespace "$NS")
    KUBEBUILDER_ASSETS=$("$ROOT/scripts/binaries" kubernetes "$1")
    export PATH=$KUBEBUILDER_ASSETS:$PATH KUBECACHEDIR=$PWD/cache HELM_CACHE_HOME=$PWD/cache
    installed_up usr
    assert_equal "$(api /version | jq -r '"\(.major).\(.minor)"' | tr -d +)" "$1"
    cluster start-controllers "$(echo {deployment,replicaset,endpoints,endpointslice,endpointslice-mirroring}-controller | tr ' ' ,)"
    { namespace "$NS" && services; } | put

    eventually -t 90 prints 192.0.2.21 ready_in web
    eventually prints 192.0.2.24 ready_in manual
    for pipeline in slices endpoints; do
        run -0 --separate-stderr "$PUBLIC/usr/bin/endpipe-$pipeline" "${shadow[@]}" --settle 15s
        assert_output ""
    done

    checked_service
    (cd "$ROOT" && follow deploy 'Install the chart')
    eventually pod_for endpipe targets
    start_container first "$(pod_for endpipe targets)"
    eventually prints 192.0.2.10 ready_in db

    if [[ $1 != 1.29 ]]; then # which serves admission policies only behind a feature gate
        run -1 kubectl annotate --namespace "$NS" service db endpoint-controller/timeout=5
        assert_output --partial '"5" is not a duration'
    fi

    run -0 env PATH="$PUBLIC/usr/bin:$PATH" kubectl why "$NS/web"
    assert_line --regexp '192.0.2.22.*not-ready'
    assert_equal "$(slices_of db | wc -l)" 1 # the mirroring controller made no second one

    # The shadows do tell a difference.
    cluster stop-one controllers
    pod web-2 192.0.2.22 | put
    for pipeline in slices endpoints; do
        run -1 --separate-stderr "$PUBLIC/usr/bin/endpipe-$pipeline" "${shadow[@]}" --settle 1s
        assert_equal "$(records DIFFERENCE <<<"$output" | grep -c 192.0.2.22) of $(records DIFFERENCE <<<"$output" | wc -l)" "1 of 1"
    done
}

@test "Kubernetes 1.29: the chart, targets, why and both shadows" { works_on 1.29; }
@test "Kubernetes 1.31: the chart, targets, why and both shadows" { works_on 1.31; }
@test "Kubernetes 1.34: the chart, targets, why and both shadows" { works_on 1.34; }
