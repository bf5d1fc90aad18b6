#!/usr/bin/env bats
# How the slices job packs endpoints, and what it promises about its stream.
# shellcheck disable=SC2016 # jq filters

load ../../helpers/common
load ../../helpers/plan

web() { service web "${1:-}" && node node-1 zone-a; }

# existing SIZE...: live slices of these sizes, which list web-1 and the pods after it.
existing() {
    local total=$(($(printf '%s+' "$@")0))
    { web && pods web "$total"; } | from_cold --max-endpoints-per-slice 1000 |
        jq -c --argjson sizes "[$(IFS=, && echo "$*")]" 'range($sizes | length) as $i | ($sizes[:$i] | add // 0) as $from
            | .metadata.name = "web-\($i)" | .endpoints |= .[$from:$from + $sizes[$i]]' | as_live
}

# Of the slices in the last plan: the existing ones in their order, then new ones, largest first.
sizes() {
    wanted <planned | jq -rs 'sort_by(.metadata.name | length > 5, if length > 5 then 0 else . end) as $all
        | [($all[] | select(.metadata.name | length == 5).endpoints | length),
           ([$all[] | select(.metadata.name | length > 5).endpoints | length] | sort | reverse[])] | join(" ")'
}

@test "250 pods make slices of 100, 100 and 50" {
    assert_equal "$({ web && pods web 250; } | plan)" create=3
    assert_equal "$(sizes)" "100 100 50"
}

@test "127 more beside 62 and 61 fill a new slice, and the rest go to the best fit" {
    assert_equal "$({ web && pods web 250 && existing 62 61; } | plan)" "create=1 update=1"
    assert_equal "$(sizes)" "89 61 100"
}

@test "152 more beside 74 and 74 touch neither" {
    assert_equal "$({ web && pods web 300 && existing 74 74; } | plan)" create=2
    assert_equal "$(sizes)" "74 74 100 52"
}

@test "newcomers go to the fullest slice that is written anyway" {
    run -0 plan < <(web && pods web 115 | sed '1s/"True"/"False"/; 90s/"True"/"False"/' && existing 80 20)
    assert_output update=2
    assert_equal "$(sizes)" "95 20"
}

@test "ten slices of 30 are not rebalanced, nor split under a lower limit" {
    { web && pods web 300 && existing 30 30 30 30 30 30 30 30 30 30; } >cluster
    assert_equal "$(plan <cluster)" ""
    assert_equal "$(plan --max-endpoints-per-slice 10 <cluster)" ""
}

@test "a new targetPort recycles three of ten slices" {
    run -0 plan < <(web '.spec.ports[0].targetPort = 81' && pods web 300 && existing 30 30 30 30 30 30 30 30 30 30)
    assert_output "delete=7 update=3"
    assert_equal "$(sizes)" "100 100 100"
}

@test "a named port with five numbers makes five slices" {
    run -0 plan < <(web '.spec.ports[0].targetPort = "web"' && pods web 300 | awk '{ sub(/8080/, 8080 + NR % 5) } 1')
    assert_output create=5
    assert_equal "$(sizes)" "60 60 60 60 60"
}

@test "the placeholder is reused by the first pod, and the last slice becomes the placeholder" {
    web | settle
    assert_equal "$({ cat given live && pods web 1; } | plan)" update=1
    assert_equal "$({ web && existing 1 1; } | plan)" "delete=1 update=1"
}

@test "one pod's change among 5,000 pods and 500 Services is one slice" {
    { web && pods web 5000 && service idle 'range(500) as $n | .metadata.name = "idle-\($n)"'; } | stream | head -n -1 >history
    : >options
    assert_equal "$(pod web-7 198.18.0.7 "$UNREADY" | happens MODIFIED | shown '.endpoints | length')" 100
}

# A history in which slices are listed, adopted, rewritten and removed.
eventful() {
    random-cluster --seed 3 --services 4 --pods 10 | cut -d : -f 3- | sed 's/}$//' | settle --max-endpoints-per-slice 2
    cat history && random-cluster --seed 3 --services 4 --pods 10 --changes 40 --from 1 && ended
}

@test "the same bytes come out when the input arrives a byte at a time" {
    eventful >input
    JOBS="slices endpoints mirror" compute --max-endpoints-per-slice 2 <input >whole
    (($(records APPLY whole | wc -l) > 20))
    dd if=input bs=1 status=none | JOBS="slices endpoints mirror" compute --max-endpoints-per-slice 2 | cmp - whole
}

@test "a stream cut at any line says only what the whole stream says, removes nothing before SYNCED, and fails" {
    eventful >input
    "$PLAIN/bin/ep-compute" slices endpoints --max-endpoints-per-slice 2 <input >whole
    [[ $(records REMOVE whole) && -z $(sed '/"SYNCED"/q' whole | records REMOVE) ]]
    (
        trap - DEBUG
        for ((kept = $(wc -l <input) - 1; kept > 0; kept--)); do
            code=0
            head -n "$kept" input | "$PLAIN/bin/ep-compute" slices endpoints --max-endpoints-per-slice 2 >part 2>/dev/null || code=$?
            ((code == 111)) || fail "cut after line $kept, it ended with $code"
            head -n -1 part >decided
            cmp -n "$(wc -c <decided)" decided whole
        done
    )
}
