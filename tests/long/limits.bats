#!/usr/bin/env bats
# The limits that take long, or a gigabyte, to reach. See endpipe(7).

load ../helpers/common
load ../helpers/processes

export KILOBYTES=3000000

@test "a dump without end is refused" {
    run -100 confined ep-compute slices < <(yes "$(printf '%4000s' '{}')")
    assert_output --partial 'limit of 1024 MiB'
}

# Answers each request with spaces and no end; but with an empty listing, if it is one and $1 is "lists".
endless_server() {
    cat >serve <<'END'
#!/bin/bash
read -r request
while read -r header && [[ $header != $'\r' ]]; do :; done
printf 'HTTP/1.0 200 OK\r\n\r\n'
[[ $1 != lists || $request == *watch=true* ]] || exec echo '{"metadata":{"resourceVersion":"1"},"items":[]}'
exec tr '\0' ' ' </dev/zero
END
    chmod +x serve
    exec socat -b 262144 TCP-LISTEN:6443,bind=127.0.0.1,reuseaddr,fork "EXEC:./serve $1,nofork"
}

watch_confined() {
    ulimit -v "$KILOBYTES"
    exec "$PLAIN/bin/k8s-watch" pods
}

@test "a watch event without end makes k8s-watch list again" {
    unreachable_server
    start server endless_server lists
    KILOBYTES=300000 start watch watch_confined
    eventually grep -q '"GAP".*longer than 32 MiB' watch.out
    eventually grep -q '"RELIST"' watch.out
    stop watch
}

@test "a listing without end is given up, and never taken for an empty cluster" {
    unreachable_server
    start server endless_server nothing
    start watch watch_confined
    eventually -t 200 grep -q 'list pods: .*1024 MiB' watch.err
    stop watch
    refute grep -q SYNCED watch.out
}

# with_labels COUNT: adds that many to the pod on stdin.
with_labels() {
    local line
    read -r line
    echo "${line/\"labels\":\{/\"labels\":{$(numbered '"l%.0f":"v"' "$1"),}"
}

with_ports() {
    local line
    read -r line
    echo "${line%%\"ports\":*}\"ports\":[$(seq "$1" | sed 's/.*/{"name":"p&","port":&,"targetPort":&}/' | paste -sd ,)]}}"
}

@test "an object with too many labels, annotations or ports is ignored with an Event, and the rest go on" {
    local KILOBYTES=300000
    {
        node node-1 && service web && pod web-1 192.0.2.11 | with_labels 4095
        pod web-2 192.0.2.12 | with_labels 4096 && pod web-3 192.0.2.13 | with_labels 500000
        service noted '.metadata.annotations = ([range(4097) | {key: "a\(.)", value: ""}] | from_entries)'
        service most | with_ports 20000 && pod most-1 192.0.2.21
        service over | with_ports 20001 && pod over-1 192.0.2.31
    } | stream | confined ep-compute slices >out
    run -0 jq -r '"\(.object.metadata.name) \(.reason) \(.message)"' < <(records EVENT out)
    assert_line --regexp '^web-2 LimitExceeded .* 4096 labels'
    assert_line --regexp '^web-3 LimitExceeded .* 4096 labels'
    assert_line --regexp '^over LimitExceeded .* 20000 ports'
    assert_line --regexp '^noted LimitExceeded .* 4096 annotations'
    assert_equal "${#lines[@]}" 4
    run -0 jq -r '.object | "\(.endpoints[].addresses[0]) \(.ports | length)"' < <(records APPLY out)
    assert_output $'192.0.2.11 1\n192.0.2.21 20000'
    confined k8s-apply --dry-run <out >plan
    assert_equal "$(grep -c '"action":"create"' plan)" 2
}

@test "an object of 200,000 members is compared with the live one in no time" {
    local KILOBYTES=300000
    local head='"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","namespace":"a"'
    numbered '"k%.0f":"v"' 200000 | tr -d '\n' >members
    for type in ADDED APPLY; do
        printf '{"type":"%s",%s,"annotations":{%s}},"data":{%s,"type":"%s"}}}\n' \
            "$type" "$head" "$(numbered '"k%.0f":"v"' 4096)" "$(<members)" "$type"
    done | confined k8s-apply --dry-run >plan
    assert grep -q '"action":"update"' plan
}
