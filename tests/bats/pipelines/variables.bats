#!/usr/bin/env bats
# ENDPIPE_* variables. With no cluster, a start that gets past their check says so.
# shellcheck disable=SC2154 # run sets $stderr

load ../../helpers/common
load ../../helpers/shipping

STARTED="no cluster is configured"

setup() {
    common_setup
    export KUBECONFIG=missing
}

@test "a near miss of an option is refused before anything starts" {
    for name in DRYRUN DRY_RUNS DRY_RN DYR_RUN DRY_RAN DRY_RUM dry_run; do
        run -100 env "ENDPIPE_$name=true" "$PIPELINES/slices" --once
        assert_output "slices: ENDPIPE_$name is no option; did you mean ENDPIPE_DRY_RUN?"
    done
    ENDPIPE_DRYRUN=true run -100 k8s-apply </dev/null
    assert_output "k8s-apply: ENDPIPE_DRYRUN is no option; did you mean ENDPIPE_DRY_RUN?"
}

@test "each program and pipeline refuses any unknown variable, with one line" {
    for command in $(programs) $(pipelines | sed "s,^,$PIPELINES/,"); do
        ENDPIPE_DRY_RUM=true run -100 --separate-stderr "$command" </dev/null
        assert_equal "$stderr" "${command##*/}: ENDPIPE_DRY_RUM is no option; did you mean ENDPIPE_DRY_RUN?"
    done
    for setting in COLOUR=blue DRY_RUN_PORT=80 SERVICE_HOSTS=a; do
        run -100 env "ENDPIPE_$setting" "$PIPELINES/slices" --once
        assert_output "slices: ENDPIPE_${setting%=*} is no option of any endpipe program; unset it"
    done
}

@test "variables.def names exactly the options of the programs and pipelines" {
    for command in $(programs) $(pipelines | sed "s,^,$PIPELINES/,"); do "$command" --list-options; done |
        cut -f 1 | LC_ALL=C sort -u | sed 's/.*/OPTION("&")/' | diff - <(grep ^OPTION "$ROOT/lib/base/variables.def")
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
