#!/usr/bin/env bats
# ENDPIPE_* variables. With no cluster, a start that gets past their check says so.

load ../../helpers/common

STARTED="no cluster is configured"

setup() {
    common_setup
    export KUBECONFIG=missing
}

@test "a near miss of an option is refused before anything starts" {
    for name in DRYRUN DRY_RUNS DRY_RN DYR_RUN DRY_RAN dry_run; do
        run -100 env "ENDPIPE_$name=true" "$PIPELINES/slices" --once
        assert_output "slices: ENDPIPE_$name is no option; did you mean ENDPIPE_DRY_RUN?"
    done
    ENDPIPE_DRYRUN=true run -100 k8s-apply </dev/null
    assert_output "k8s-apply: ENDPIPE_DRYRUN is no option; did you mean ENDPIPE_DRY_RUN?"
}

@test "any other unknown variable gets one warning" {
    ENDPIPE_COLOUR=blue run -100 "$PIPELINES/slices" --once
    assert_line --index 0 "slices: ENDPIPE_COLOUR is no option, and has no effect"
    assert_equal "$(grep -c COLOUR <<<"$output")" 1
    assert_output --partial "$STARTED"
}

@test "other programs' variables, and those that Kubernetes sets for a Service, pass in silence" {
    export ENDPIPE_AT=now ENDPIPE_POD=a ENDPIPE_SERVICE_HOST=10.96.0.9 ENDPIPE_SERVICE_PORT=80 \
        ENDPIPE_PORT=tcp://10.96.0.9:80 ENDPIPE_PORT_80_TCP_ADDR=10.96.0.9 ENDPIPE_METRICS_SERVICE_PORT_HTTP=80 \
        ENDPIPE_APISERVER_PORT=tcp://10.96.0.9:80
    run -100 "$PIPELINES/slices" --once
    refute_output --partial ENDPIPE_
    assert_output --partial "$STARTED"
    { began && ended; } | must ep-compute slices
}
