#!/usr/bin/env bats
# kubectl why --diff, --since and -o paths, from files and recordings. The cases are in helpers/changes.jq.

load ../../helpers/common
load ../../helpers/history

with_changes() { jq -L "$ROOT/tests/helpers" "include \"causes\"; include \"routes\"; include \"clients\"; include \"changes\"; $1" "${@:2}"; }
state() { with_changes "($1) | in_shop" -nc; }
manifests() { with_changes "($1) | as_manifest" -nc; }

@test "each change lists the paths that it affects, the breaks first, and no others" {
    local options before after words
    with_changes change_cases -nc >cases
    jq -r '(.options | join(" ")), (.state, .manifests | {kind: "List", apiVersion: "v1", items: .} | tojson)' cases |
        while read -r options && read -r before && read -r after; do
            read -ra words <<<"$options"
            echo "$before" >before.json
            why --json -n shop "${words[@]}" --diff - before.json <<<"$after"
        done >answers
    assert_equal "$(wc -l <answers)" "$(wc -l <cases)"
    # shellcheck disable=SC2016 # jq gets its program in single quotes
    run -0 with_changes '[inputs] | to_entries[] | .key as $i | .value | change_mistake($answers[$i])' -nr --slurpfile answers answers cases
    assert_output ""
}

@test "the answer names each break with its cause, and --exit-code gives 1 only for a break" {
    state shop >dump.json
    manifests '(service_of("a") | .spec.selector.app = "aa"), ingress_for("new"; "shop.example"; path_to("/cart"; "Prefix"; "b"))' >new.json
    run -1 why --exit-code --diff new.json dump.json
    assert_line --index 0 "After the change: 2 broken and 1 changed, out of 4 paths"
    assert_line "Breaks: http://shop.example/*: reaches shop/a:80 -> fails at shop/a:80"
    assert_line --regexp '^  Fault: Service shop/a \(new.json:1\): no pod matches'
    assert_line "Changes: http://shop.example/cart/*: reaches shop/a:80 -> reaches shop/b:80"
    run -0 why --diff new.json dump.json
    run -0 why --strict --diff - dump.json < <(tail -n 1 new.json)
    manifests 'workload_of("a") | container(.ports[0].containerPort = 9090)' >risky.json
    run -0 why --exit-code --diff risky.json dump.json
    run -1 why --strict --diff risky.json dump.json
    run -0 why --strict --diff - dump.json < <(manifests front)
    assert_line --index 0 "After the change: no difference in any of 3 paths"
}

@test "a state's own objects change nothing when they are applied to it" {
    jq -nc -L "$ROOT/tests/helpers" 'include "causes"; cluster_wide, (cases | select(.stream | not).objects[] | select(.metadata.uid))' >dump.json
    jq -c 'select(.kind | test("^(Pod|Node|Event|EndpointSlice)$") | not) | del(.metadata.uid, .status)' dump.json >same.json
    why --json --diff same.json dump.json >answer
    assert_equal "$(jq -c .changes answer)" "[]"
    (($(jq .summary.paths answer) > 140))
}

@test "-o paths gives each request the answer that its URL gets, also where one host has many routes" {
    local path
    # shellcheck disable=SC2016 # jq gets its program in single quotes
    state 'class, gateway, backends, (range(40) as $n | ["a", "b", "gone"][$n % 3] as $to
        | ingress_for("i\($n)"; "shop.example"; path_to("/p\($n % 7)\("/q" * ($n / 7 | floor) // "")"; ["Prefix", "Exact"][$n % 2]; $to)),
          (route("r\($n)"; rule(prefix("/p\($n % 9)\("/q" * ($n % 4) // "")"); $to)) | .spec.hostnames = [["*.example.com", "any.example.com"][$n / 37 | floor]]))' >dump.json
    why -o paths dump.json | jq -c 'select(.type == "request") | [.path, .outcome, .backends]' | awk 'NR % 3 == 0' >listed
    (($(wc -l <listed) > 20))
    jq -r '.[0]' listed | while read -r path; do why --json "$path" dump.json; done |
        jq -c '[.path[0].name, .summary.outcome, .backends]' | diff listed -
}

@test "--since lists what changed between two instants of a recording, and --diff works on one" {
    {
        { echo '{"type":"START","version":1}' && state 'node("n1"; "True"), shop' | seen ADDED && synced; } | at 03:00:00
        state 'backend("a"; waiting("CrashLoopBackOff"))' | at 03:00:10 MODIFIED
        state 'backend("a")' | at 03:00:20 MODIFIED
    } >stream.ndjson
    changes() { why -o paths "$@" stream.ndjson | jq -r '"\(.change) \(.path) \(.after.reasons | join(" "))"' | xargs; }
    prints "breaks Service shop/a:80 crash breaks http://shop.example/* crash" changes --since 03:00:05 --at 03:00:15
    prints "mends Service shop/a:80 mends http://shop.example/*" changes --since 03:00:15
    prints "" changes --since 03:00:05
    run -1 why --exit-code --since 03:00:05 --at 03:00:15 stream.ndjson
    assert_line --index 0 --partial "Since 2026-12-24 03:00:05.000 UTC: 2 broken, out of 3 paths (at 2026-12-24 03:00:15"
    manifests 'workload_of("a") | .spec.replicas = 0' >zero.json
    prints "breaks Service shop/a:80 scaled-to-zero breaks http://shop.example/* scaled-to-zero" changes -n shop --diff zero.json
    prints "" changes -n shop --diff zero.json --at 03:00:15
    run -100 why --since 02:00 stream.ndjson
    assert_output --partial "has nothing as early as 02:00"
    run -100 why --since 03:00:15 --at 03:00:05 stream.ndjson
    assert_output --partial "is later than"
    run -100 why --diff stream.ndjson zero.json
    assert_output --partial "is a recording, and not manifests"
}

@test "-o paths calls every outcome unknown at an instant that the recording does not cover" {
    { echo '{"type":"START","version":1}' && state 'node("n1"; "True"), shop' | seen ADDED && synced; } | at 03:00:00 >stream.ndjson
    path_outcomes() { why -o paths "$@" stream.ndjson | jq -r '(.after // .).outcome' | sort -u; }
    prints reaches path_outcomes --at 03:00:05
    prints unknown path_outcomes --at 03:30
    prints unknown path_outcomes --since 03:00:05 --at 03:30
}

@test "--diff on a recording takes no slice for published that the recorder only wanted" {
    {
        echo '{"type":"START","version":1}' && state 'node("n1"; "True"), (app("a") | select(.kind != "EndpointSlice")), slice_for("b"; empty)' | seen ADDED && synced
        state 'app("a") | select(.kind == "EndpointSlice")' | jq -c '{type: "APPLY", object: .}, {type: "RESULT", action: "create", outcome: "forbidden", object: .}'
    } | at 03:00:00 >stream.ndjson
    run -1 why --exit-code shop/a stream.ndjson
    run -0 why -n shop --diff - stream.ndjson < <(manifests 'chart("a")')
    assert_line --index 0 --partial "no difference"
}

@test "--diff warns if a forgotten -n makes every manifest a new object" {
    state 'shop, (app("c") | in("other"))' >dump.json
    manifests 'chart("a")' >new.json
    run -0 why --diff new.json dump.json
    assert_line --partial "There is a Service shop/a; to compare with it, give -n shop."
    run -0 why -n shop --diff new.json dump.json
    refute_output --partial "give -n"
}

@test "about ten pairs are listed for a policy, the answer says so, and --all lists the rest" {
    # shellcheck disable=SC2016 # jq gets its program in single quotes
    state 'app("a"), (range(13) as $n | till | named("till-\($n)"))' >dump.json
    manifests 'admits({from: [pods("other")]})' >new.json
    why --json --diff new.json dump.json >answer
    assert_equal "$(jq .summary.breaks answer)" 10
    grep "further pairs" answer
    assert_equal "$(why --json --all --diff new.json dump.json | jq .summary.breaks)" 13
}

@test "-o paths, --since and --diff read a real recording, which says what was watched" {
    local recording=$FIXTURES/recording-v1
    run -0 why -o paths "$recording"
    assert_equal "$(jq -r '"\(.path) \(.outcome)"' <<<"$output" | xargs)" "Service shop/db:80 reaches Service shop/web:80 reaches"
    run -0 why --exit-code --since "2026-12-25 06:22:11 UTC" "$recording"
    assert_line --index 0 --partial "no difference in any of 2 paths"
    run -1 why --exit-code -n shop --diff - "$recording" < <(manifests 'service_of("web") | .spec.selector.app = "typo"')
    assert_line "Breaks: Service shop/web:80: reaches -> fails"
}

@test "wrong options and bad manifests are refused, so that a failed helm never passes for no change" {
    local words message arguments
    state shop >dump.json
    : >empty.yaml
    echo 'kind: [' >cut.yaml
    while IFS='|' read -r words message; do
        read -ra arguments <<<"$words"
        run -100 why "${arguments[@]}" </dev/null
        assert_output --partial -- "$message"
    done <<'END'
--prune dump.json|--prune needs --diff
--diff empty.yaml dump.json|--diff: empty.yaml is empty
--diff cut.yaml dump.json|--diff: cut.yaml
--diff absent.yaml dump.json|absent.yaml
--diff - -|stdin can be read only once
--diff dump.json shop/a dump.json|take no Service
--diff dump.json --since now dump.json|either --diff or --since
--since now dump.json|need a recording
--since now|name a recording
END
}
