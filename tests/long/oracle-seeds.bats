#!/usr/bin/env bats
# tests/bats/compute/controllers.bats, with more seeds and larger Services.

BATS_TEST_TIMEOUT=900 # each test takes several seeds
export BATS_TEST_TIMEOUT

load ../helpers/common
load ../helpers/oracle

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# Each seed gets a namespace of its own, and no Nodes but its own.
next_namespace() {
    NS=test-$BATS_TEST_NUMBER-$1
    namespace "$NS" | put
    api /api/v1/nodes -X DELETE -o /dev/null
}

@test "slices mean what upstream's do" {
    for seed in 11 12 13; do
        next_namespace "$seed"
        slices_agree "$seed" 400 --services 20
    done
}

@test "Endpoints and mirrored slices mean what upstream's do" {
    for seed in 21 22 23; do
        next_namespace "$seed"
        endpoints_agree "$seed" 400 --services 20
    done
}

# Upstream settles ties between zones by chance, but not how many endpoints leave their own zone.
hints_away() {
    listed_objects EndpointSlice "$(slices_path "$1")" | jq -rs '
        group_by([.metadata.labels["kubernetes.io/service-name"], .addressType])[]
        | [.[].endpoints[]? | select(.hints)] as $hinted
        | [.[0] | .metadata.labels["kubernetes.io/service-name"], .addressType]
          + [($hinted | length), ($hinted | map(select(.hints.forZones[0].name != .zone)) | length)] | join(" ")'
}

hinted() { hints_away "$1" | cut -d ' ' -f 1-3; }

@test "Auto hints are given to as many endpoints, and from cold move as many, as upstream's" {
    for seed in 31 32; do
        next_namespace "$seed"
        start pipeline "$PIPELINES/slices" --namespace "$NS" --max-endpoints-per-slice 6 --remove-without-selector
        churn "$seed" 200 --auto-hints --pods 200
        upstream_hinted_slices
        hints_away "$UPSTREAM_SLICES" | tee -a all.hints >upstream.hints
        cut -d ' ' -f 1-3 upstream.hints >upstream.hinted
        eventually slowly same_meaning upstream.hinted hinted endpipe
        stop pipeline
        # Within limits, how many are moved depends on the past, as it does upstream: so from cold.
        api "$(slices_path endpipe)" -X DELETE -o /dev/null
        run -0 "$PIPELINES/slices" --namespace "$NS" --max-endpoints-per-slice 6 --once
        same_meaning upstream.hints hints_away endpipe
        writes_nothing slices --manager upstream
    done
    (($(grep -vc ' 0$' all.hints) > 1))
}

@test "truncated Endpoints are upstream's, and are taken over with no write" {
    {
        service web '.spec.ports += [{name: "some", port: 81, targetPort: "web"}]'
        service web '.metadata.name = "one-port"'
        pods web 1100 | awk 'NR % 3 { sub(/"name":"web"/, "\"name\":\"x\"") } NR % 7 == 0 { sub(/True/, "False") } 1'
    } | put --parallel 8
    run -0 "$PIPELINES/endpoints" --namespace "$NS" --once
    live_endpoints | meaning | grep '/one-port"' >our.meaning
    grep -q truncated our.meaning
    api "/api/v1/namespaces/$NS/endpoints" -X DELETE -o /dev/null
    controllers_settle endpoints-controller upstream_has_every_endpoints
    assert_equal "$(live_endpoints | meaning | grep '/one-port"' | cksum)" "$(cksum <our.meaning)"
    writes_nothing endpoints --manager upstream
}
