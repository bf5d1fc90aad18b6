#!/usr/bin/env bats
# The slices and endpoints pipelines beside the real controllers. tests/long has more seeds.
# shellcheck disable=SC2016 # jq filters

load helpers
load oracle

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# Three unequal zones, and Services auto-1 to auto-12 that select more and more of 40 pods. No two
# zones tie for an endpoint in any of them, which upstream would settle by chance.
unequal_zones() {
    node node-1 zone-a '.status.allocatable.cpu = "4100m"'
    node node-2 zone-b '.status.allocatable.cpu = "7"'
    node node-3 zone-c '.status.allocatable.cpu = "12500m"'
    node node-4 zone-c '.metadata.labels["node-role.kubernetes.io/control-plane"] = ""'
    node node-5 "" '.status.conditions[0].status = "False"'
    pods web 40 | jq -c 'input_line_number as $n
        | .spec.nodeName = "node-\([1, 1, 2, 1, 3, 2, 4][$n % 7])"
        | .metadata.labels = ([range(1; 13) | select($n <= . * 3 + 1) | {"in-\(.)": "y"}] | add)
        | if $n % 11 == 0 then '"$UNREADY"' else . end'
    service auto 'range(1; 13) as $n | .metadata.name = "auto-\($n)" | .spec.selector = {"in-\($n)": "y"}
        | .metadata.annotations["service.kubernetes.io/topology-mode"] = "Auto"'
}

@test "each zone gets as many Auto hints as upstream gives it, and upstream's choice is taken over with no write" {
    unequal_zones | put --parallel 4
    run -0 "$PIPELINES/slices" --namespace "$NS" --once --max-endpoints-per-slice 7
    upstream_hinted_slices
    listed EndpointSlice "$(slices_path "$UPSTREAM_SLICES")" | hint_counts >upstream.counts
    assert_equal "$(listed EndpointSlice "$(slices_path endpipe)" | hint_counts)" "$(<upstream.counts)"
    (($(grep -c zone-c upstream.counts) >= 8))
    writes_nothing slices --manager upstream
    writes_nothing slices --max-endpoints-per-slice 7
    api "/api/v1/namespaces/$NS/events?fieldSelector=reason=TopologyAwareHintsEnabled" |
        jq -e 'any(.items[]; .involvedObject.name == "auto-12" and (.message | test("have zone hints")))'
}

@test "after hundreds of random changes our slices mean what upstream's do; a restart and a takeover write nothing" {
    slices_agree 1 250
}

@test "so it is with Endpoints and mirrored slices" {
    endpoints_agree 2 100
    grep -q '"mirror"' our.meaning
}
