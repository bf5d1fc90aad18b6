#!/usr/bin/env bats
# A live leader whose requests for the Lease hang, while its other requests work.

load ../../helpers/common
load ../../helpers/apply
load ../../helpers/lease
load ../../helpers/faults

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# The replica "one" leads from behind the proxy. It checks targets, so it promises to renew in time.
# Its deadline outlasts the test.
lead_with_promise() {
    start_proxy
    fed one proxied k8s-apply --lease "$NS/lead" --lease-identity one --lease-retry-period 500ms \
        --lease-duration 10m --lease-renew-deadline 9m --metrics-address 127.0.0.1:9001
    { verdict db 1 ready true ok && commit; } | tell one
    eventually grep -q 'leading:' one.err
}

# decision BASIS ENDPOINT...: a change that wants these endpoints.
decision() { slice db-a "${@:2}" | want APPLY "\"basis\":\"$1\"" && commit; }
written() { results one.out | grep ' ok ' | grep -v ' canary$' | paste -sd ,; }

# A leader that is in doubt holds back the write of a ConfigMap.
is_in_doubt() {
    { note canary "$EPOCHREALTIME" | want APPLY && commit; } | tell one
    prints 1 queued 9001 waiting
}

@test "a leader in doubt only updates a sole slice, and stands by when it sees a newer decision" {
    local path=/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices/db-a
    lead_with_promise
    decision "9 a" 1 -2 | tell one
    eventually prints "create ok db-a" written
    faults 'hold 1 * */leases/*'
    struck 1 hold
    eventually is_in_doubt
    { note waits 1 | want APPLY && decision "9 a" -1 2; } | tell one
    eventually prints "create ok db-a,update ok db-a" written

    slice db-a 1 -2 | jq -c '.metadata.annotations["endpoint-controller/decision"] = "50 b"' >newer
    { api "$path" | jq -c --slurpfile newer newer '. * $newer[0] | del(.metadata.managedFields)' |
        want MODIFIED && decision "50 c" -1 -2; } >change.json
    tell one <change.json
    eventually grep -q 'standing by: .* another replica has written' one.err
    await_read one
    eventually prints 0 queued 9001 'ready|sent'
    prints "create ok db-a,update ok db-a" written

    faults
    eventually prints 1 note_value waits
}

@test "a create in flight is abandoned when the doubt begins, and is made after the next renewal" {
    lead_with_promise
    faults 'hold 6 PUT */leases/*' 'hold 1 POST */configmaps*'
    { note slow 1 | want APPLY && commit; } | tell one
    struck 1 'hold POST'
    eventually grep -q 'abandoned because the renewal of the Lease is late' one.out
    faults
    eventually prints 1 note_value slow
}
