#!/usr/bin/env bats
# Rarer cases of self-registration, against a real API server and the upstream controllers.
# shellcheck disable=SC2030,SC2031 # one test makes a namespace for each round

load ../helpers/common
load ../helpers/apply
load ../helpers/registration

setup_file() { cluster_up && controllers_up; }
teardown_file() { cluster_down; }

@test "the younger pod wins whoever starts first, and the older returns when it goes" {
    { service hook 'del(.spec.selector)' && pod hook-old 192.0.2.11; } | put
    sleep 1.1 # ages are in whole seconds
    pod hook-new 192.0.2.12 | put
    run -0 register_once hook-new 192.0.2.12
    start old register hook-old 192.0.2.11
    eventually grep -q "gives way" old.err
    holder_is 192.0.2.12
    pod hook-new 192.0.2.12 | delete 30
    eventually holder_is 192.0.2.11
    run -0 register_once hook-new 192.0.2.12
    holder_is 192.0.2.11
}

has_settled() {
    local before
    (($(grep -l "gives way" pod-*.err | wc -l) >= 2)) && before=$(versions) &&
        holder_is "$(ready_in hook)" && await_heartbeat 900{1,2,3} &&
        [[ $(queued 9001)$(queued 9002)$(queued 9003) == 000 ]] && prints "$before" versions
}

@test "pods that start at the same moment settle on one of them" {
    service hook 'del(.spec.selector)' | put
    for i in 1 2 3; do start "pod-$i" register "hook-$i" "192.0.2.1$i" "ENDPIPE_METRICS_ADDRESS=127.0.0.1:900$i"; done
    eventually -t 60 has_settled
}

@test "IPv6 and dual-stack pods register, and a change of family breaks nothing" {
    service hook 'del(.spec.selector)' | put
    run -0 register_once hook-1 2001:DB8:0::11
    holder_is 2001:db8::11
    run -0 register_once hook-2 192.0.2.12,2001:db8::12
    prints "hook=192.0.2.12 hook=2001:db8::12 hook-ipv4=192.0.2.12" registered_addresses
    run -0 register_once hook-3 192.0.2.13
    prints "hook=192.0.2.13 hook-ipv4=192.0.2.13" registered_addresses
    run -0 register_once hook-3 192.0.2.13
    assert_output ""
}

@test "an init container's takeover from the controllers sticks, time after time" {
    local round
    for round in {1..15}; do
        export NS=round-$round
        { namespace "$NS" && service hook && pod hook-0 192.0.2.10; } | put
        run -0 register_once hook-1 192.0.2.11 ENDPIPE_REMOVE_SELECTOR=1
        eventually holder_is 192.0.2.11
    done
}

@test "without --remove-selector only a slice is added" {
    { service hook && pod hook-0 192.0.2.10; } | put
    eventually prints 192.0.2.10 ready_in hook
    run -0 register_once hook-1 192.0.2.11
    assert_output --partial "--remove-selector takes them over"
    assert_equal "$(records RESULT <<<"$output" | wc -l)" 1
    prints '{"app":"hook"}' selector_of hook
    prints "192.0.2.10 192.0.2.11" ready_in hook
}

@test "an IPv6 pod registers, with its settings as options" {
    run -0 "$PIPELINES/self-register" --once -n "$NS" --service hook --ports 8080 --pod hook-1 --pod-ip 2001:DB8:0::11
    holder_is 2001:db8::11
}

@test "a sidecar adopts what the init container wrote, repairs drift, and withdraws on SIGTERM" {
    service hook 'del(.spec.selector)' | put
    run -0 register_once hook-1 192.0.2.11
    start sidecar register hook-1 192.0.2.11
    endpoints_object hook | edit 'del(.metadata.resourceVersion) | .subsets[0].addresses[0].ip = "192.0.2.66"' | put
    eventually prints 1 writes sidecar
    slices_of hook | edit '.apiVersion = "discovery.k8s.io/v1" | .kind = "EndpointSlice"' | delete
    eventually prints 2 writes sidecar
    holder_is 192.0.2.11
    stop sidecar
    prints "" registered_addresses
}

@test "missing or invalid settings of self-register fail before any write" {
    run -100 register hook-1 ""
    assert_output --partial "--pod-ip is needed"
    run -100 register hook-1 192.0.2.11 ENDPIPE_SERVICE=hook
    assert_output --partial "or else --namespace"
    run -100 register hook-1 192.0.2.11 ENDPIPE_NAMESPACE=other
    assert_output --partial "is not in the namespace other"
    prints "" registered_addresses
}
