#!/usr/bin/env bats
# Input past a limit gets a quick, clear refusal, and odd text stays text. See endpipe(7).
# shellcheck disable=SC2154 # run sets $stderr

load ../../helpers/common
load ../../helpers/processes

# repeat TEXT COUNT
repeat() { yes -- "$1" | head -n "$2" | tr -d '\n'; }

READERS=("ep-compute slices" ep-health "k8s-apply --dry-run")

# shellcheck disable=SC2086
@test "a line of 31 MiB passes through every stage unchanged" {
    { printf '{"type":"BIG","text":"' && head -c $((31 << 20)) /dev/zero | tr '\0' x && echo '"}'; } >line
    { began && cat line && synced && ended; } | confined ${READERS[0]} | confined ${READERS[1]} |
        confined ${READERS[2]} | cmp - line
}

# shellcheck disable=SC2086
@test "a line without end is refused by every stage" {
    local reader
    for reader in "${READERS[@]}"; do
        run -111 confined $reader < <(began && exec cat /dev/zero)
        assert_output --partial 'line 2 of the input: longer than the limit of 32 MiB'
    done
}

# shellcheck disable=SC2086
@test "nesting is taken to 190 levels, and refused at a million" {
    local reader
    service web | sed "s/\"spec\":{/&\"deep\":$(repeat '[' 190)$(repeat ']' 190),/" | stream >deep
    { began && printf '{"type":"ADDED","object":' && repeat '{"a":[' 500000 && echo; } >bottomless
    for reader in "${READERS[@]}"; do
        run -0 confined $reader <deep
        run -111 confined $reader <bottomless
        assert_output --regexp 'line 2 of the input: .*nested too deeply'
    done
}

laughs() {
    local level
    echo 'a0: &a0 [ha, ha, ha, ha, ha, ha, ha, ha, ha]'
    for level in {1..12}; do echo "a$level: &a$level [$(repeat "*a$((level - 1)), " 9)]"; done
}

# refused_as_yaml FILE PATTERN: as a dump, and as a kubeconfig.
refused_as_yaml() {
    run -100 confined ep-compute slices <"$1"
    assert_output --regexp "$2"
    run -100 confined k8s-watch --kubeconfig "$1"
    assert_output --regexp "$2"
}

@test "YAML aliases cannot expand without bound, by number or by size" {
    laughs >laughs.yaml
    refused_as_yaml laughs.yaml 'aliases expand to more than the limit of 500000'
    { echo "a: &a $(repeat x 1000000)" && echo "b: [$(repeat '*a, ' 10000)]"; } >long.yaml
    refused_as_yaml long.yaml 'aliases expand to more than the limit of 500000'
}

@test "YAML cannot nest without bound" {
    { printf 'a: ' && repeat '[' 1000000; } >flow.yaml
    refused_as_yaml flow.yaml 'nested too deeply'
    { echo a: && repeat '- ' 1000000; } >block.yaml
    refused_as_yaml block.yaml 'nested too deeply'
}

@test "a kubeconfig without end is refused" {
    run -100 confined k8s-watch --kubeconfig /dev/zero
    assert_output --regexp '/dev/zero.*(limit|larger)'
}

@test "running out of memory is told, and ends the stream as a failure" {
    KILOBYTES=40000 run -111 --separate-stderr confined ep-compute slices < <(began && exec cat /dev/zero)
    assert_equal "$stderr" "ep-compute: out of memory"
    assert_line --partial '{"type":"END","status":111'
}

# As JSON: NUL, line ends, a terminal escape, quotes, what a URL gives meaning to, and line separators.
ODD='a\u0000b\r\nX-Odd: 1\n\u001b[2J\"\\ ?x=1&y#z\u0085\u2028\u00e9'
ODD_IN_URL='a%C0%80b%0D%0AX-Odd%3A%201%0A%1B%5B2J%22%5C%20%3Fx%3D1%26y%23z%C2%85%E2%80%A8%C3%A9'

record_about() {
    printf '{"type":"%s","object":{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"%s","namespace":"%s"}}%s}\n' "$@"
}

@test "odd text in a name cannot alter a URL or a header" {
    unreachable_server
    start server socat -u TCP-LISTEN:6443,bind=127.0.0.1,reuseaddr,fork OPEN:requests,creat,append
    start apply k8s-apply < <(record_about APPLY "$ODD" "$ODD" "")
    eventually grep -q Accept requests
    run -0 head -n 1 requests
    assert_output "GET /api/v1/namespaces/$ODD_IN_URL/endpoints/$ODD_IN_URL HTTP/1.1"$'\r'
    refute grep -q '^X-Odd' requests
}

@test "a name that could pass for another object's path is refused" {
    local name
    for name in .. . ../secrets/x 'a\/b' 'a\u002fb' a%2Fb; do
        run -111 k8s-apply --dry-run < <(record_about REMOVE "$name" shop "")
        assert_output --partial 'a name cannot be'
        run -111 k8s-apply --dry-run < <(record_about REMOVE web "$name" "")
        assert_output --partial 'a name cannot be'
    done
}

@test "odd text cannot start a line of the log, or reach the terminal raw" {
    run -0 --separate-stderr k8s-apply --dry-run < <(
        record_about EVENT "$ODD" shop ',"severity":"Warning","reason":"Odd","message":"'"$ODD"$'\xff\xc3"'
    )
    assert_equal "$(wc -l <<<"$stderr")" 1
    assert_regex "$stderr" 'X-Odd.*X-Odd'
    assert_equal "$(LC_ALL=C tr -d '[:print:]' <<<"${stderr//é/}")" ""
}

@test "names and labels that differ only after a NUL stay apart, and come out as they went in" {
    {
        node node-1
        service web '.spec.selector.app = "web\u0000a" | .metadata.labels["k\u0000a"] = "'"$ODD"'"'
        pod web-1 192.0.2.11 '.metadata += {name: "p\u0000a", labels: {app: "web\u0000a"}}'
        pod web-2 192.0.2.12 '.metadata += {name: "p\u0000b", labels: {app: "web\u0000a"}}'
        pod web-3 192.0.2.13 '.metadata.labels = {app: "web\u0000b"}'
        pod web-4 192.0.2.14 '.metadata.labels = {"app\u0000": "web\u0000a"}'
        pod web-5 192.0.2.15
    } | stream | ep-compute slices | ep-health | k8s-apply --dry-run >plan
    run -0 jq -c '.object | [.endpoints[].targetRef.name], .metadata.labels["k\u0000a"] == "'"$ODD"'"' plan
    assert_output $'["p\\u0000a","p\\u0000b"]\ntrue'
}

@test "a label's key and value cannot run together into another label" {
    local separator
    for separator in = / : ',' '\u0000' ' '; do
        service "web" '.spec.selector = {"a": "b'"$separator"'c"}'
        pod web-1 192.0.2.11 '.metadata.labels = {"a'"$separator"'b": "c"}'
    done | { began && synced && seen ADDED && ended; } | ep-compute slices >out
    assert grep -q '^{"type":"APPLY"' out
    refute grep -q '^{"type":"APPLY".*192.0.2.11' out
}

@test "odd text in a check's annotations is refused with an Event, and never gets to a probe" {
    local setting
    for setting in check-path check-host check-port targets selector; do
        service "$setting" '.metadata.annotations = ({enable: "true", check: "http", targets: "192.0.2.11"}
            + {"'"$setting"'": "/'"$ODD"'"} | with_entries(.key |= "endpoint-controller/" + .))'
    done | stream | ep-compute targets >out
    run -0 jq -rs 'map(select(.type == "EVENT").object.metadata.name) | unique | join(" ")' out
    assert_output "check-host check-path check-port selector targets"
    records CHECK out | jq -c 'del(.problems)' >checks # a problem quotes the text, as its Event does
    refute grep -q X-Odd: checks
    run -0 --separate-stderr k8s-apply --dry-run < <(grep -v '^{"type":"CHECK"' out)
    assert_equal "$(grep -vc '^k8s-apply: Service ' <<<"$stderr")" 0
}
