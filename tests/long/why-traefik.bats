#!/usr/bin/env bats
# kubectl why against a real Traefik, on random Ingresses and HTTPRoutes. SEED picks other ones.
# Prepare: scripts/binaries traefik

export BATS_TEST_TIMEOUT=3000

load ../helpers/common
load ../helpers/traffic
load ../helpers/traefik

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "10,000 random requests reach the backend that is named, or differ as the manual explains" {
    local round
    prepare_traefik
    for round in {1..20}; do
        compare_with_traefik "$PLAIN/bin/endpipe-why" $((${SEED:-1} * 1000 + round)) 500
    done
    assert_verdicts 10000
}
