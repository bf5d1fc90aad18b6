#!/usr/bin/env bats
# Topology Auto hints, with no cluster. controllers.bats compares them with upstream's.
# shellcheck disable=SC2016 # jq filters

load ../../helpers/common
load ../../helpers/plan
load ../../helpers/oracle

AUTO='.metadata.annotations["service.kubernetes.io/topology-mode"] = "Auto"'

# zones N: node-1 in zone-1, and so on, all equal.
zones() { for i in $(seq "$1"); do node "node-$i" "zone-$i"; done; }

counts() { wanted <said | hint_counts; }
reasons() { records EVENT | jq -r '"\(.severity) \(.reason): \(.message)"'; }

@test "equal zones get no hints at just the sizes where upstream gives up" {
    local -A none=([2]="1 3 5" [3]="1 2 4 5 8 11" [4]="1 2 3 5 6 7 10 11 15")
    {
        service web 'range(1; 18) as $n | .metadata.name = "n\($n)" | .spec.selector = {"in-\($n)": "y"} | '"$AUTO"
        pods web 17 | jq -c '.metadata.labels = ([range(input_line_number; 18) | {"in-\(.)": "y"}] | add)'
    } >cluster
    for n in 2 3 4; do
        assert_equal "$({ zones "$n" && cat cluster; } | from_cold | hint_counts | sed -n 's/^n\(.*\) IPv4$/\1/p' | sort -n | xargs)" "${none[$n]}"
    done
}

@test "rounding is upstream's: five equal zones get no hints for six endpoints" {
    assert_equal "$({ zones 5 && service web "$AUTO" && pods web 6; } | from_cold | hint_counts)" "web IPv4"
}

@test "hints go when the Nodes forbid them and return by themselves, each with one Event" {
    { zones 2 && service web "$AUTO" && pods web 4; } | settle
    assert_equal "$(hint_counts <live)" "web IPv4 zone-1=2 zone-2=2"
    assert_equal "$(node node-3 | happens ADDED | reasons)" \
        "Warning TopologyAwareHintsDisabled: the IPv4 endpoints have no zone hints: Node node-3 has no zone"
    assert_equal "$(counts)" "web IPv4"
    assert_equal "$(pods web 2 5 | happens ADDED | reasons)" ""
    assert_equal "$(node node-3 zone-2 '.status.allocatable.cpu = "4000m"' | happens MODIFIED | reasons)" \
        "Normal TopologyAwareHintsEnabled: the IPv4 endpoints have zone hints"
    assert_equal "$(counts)" "web IPv4 zone-1=2 zone-2=4"
    run -0 happens MODIFIED < <(service web)
    assert_output --partial "no longer asks for them"
    assert_equal "$(counts)" "web IPv4"
}

@test "control-plane and unready Nodes have no share, and an unready endpoint has no hint" {
    run -0 from_cold < <(
        zones 2 && service web "$AUTO" && pods web 4 && pod web-5 192.0.2.5 "$UNREADY"
        node node-3 "" '.metadata.labels["node-role.kubernetes.io/master"] = ""' && node node-4 zone-4 "$UNREADY"
    )
    assert_equal "$(hint_counts <<<"$output")" "web IPv4 zone-1=2 zone-2=2"
}

@test "the older annotation wins, and Auto overrides trafficDistribution even when it gives up" {
    local close='.spec.trafficDistribution = "PreferClose"'
    local old='.metadata.annotations["service.kubernetes.io/topology-aware-hints"] = "off"'
    assert_equal "$({ zones 2 && service web "$AUTO | $close" && pods web 3; } | from_cold | hint_counts)" "web IPv4"
    assert_equal "$({ zones 2 && service web "$AUTO | $close | $old" && pods web 4; } | from_cold | hint_counts)" "web IPv4 zone-1=4"
}

@test "published hints stand if upstream would keep them, and are mended if not" {
    { zones 2 && service web "$AUTO" && pods web 20; } | settle
    hinted() { jq -c ".endpoints |= [to_entries[] | .value.hints.forZones[0].name = if .key < $1 then \"zone-2\" else \"zone-1\" end | .value]" live; }
    assert_equal "$({ cat given && hinted 11; } | plan)" ""
    assert_equal "$(records EVENT planned)" ""
    assert_equal "$({ cat given && hinted 12; } | plan)" update=1
    assert_equal "$(wanted <planned | hint_counts)" "web IPv4 zone-1=10 zone-2=10"
    hinted 9 | happens MODIFIED >/dev/null
    assert_equal "$(counts)" "web IPv4 zone-1=11 zone-2=9"
}

@test "one pod's change rewrites its own slice and at most one more" {
    { zones 2 && service web "$AUTO" && pods web 40; } | settle --max-endpoints-per-slice 4
    for i in 1 17 40; do
        run -0 happens MODIFIED < <(pod "web-$i" "198.18.0.$i" "$UNREADY")
        ((${#lines[@]} == 1 || ${#lines[@]} == 2))
    done
}
