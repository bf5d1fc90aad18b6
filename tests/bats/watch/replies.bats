#!/usr/bin/env bats
# k8s-watch against replies that a healthy API server does not give.

load ../../helpers/common
load ../../helpers/watch
load ../../helpers/credentials

LISTING='{"metadata":{"resourceVersion":"5"},"items":[{"metadata":{"name":"a","namespace":"n","uid":"1"}}]}'

# serve_replies LISTING EVENTS: answers every listing and every watch so, and notes each in ./asked.
serve_replies() {
    printf '%s' "$1" >list && printf '%s' "$2" >watch
    write_script reply <<'END'
read -r request
while read -r _ value && [[ $value ]]; do :; done
if [[ $request == *watch=true* ]]; then what=watch; else what=list; fi
echo $what >>asked
printf 'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n' && cat $what
END
    start server socat TCP-LISTEN:8080,reuseaddr,fork EXEC:./reply
    eventually listening 8080
    config "" "server: 'http://127.0.0.1:8080'"
}

first_asked() { head -n "$1" asked | xargs; }

@test "a reply that is not a listing never reads as an empty cluster" {
    serve_replies '{"status":"ok"}' ''
    run -111 k8s-watch --once pods
    assert_line "k8s-watch: list pods: the reply is not a listing"
    refute_output --partial SYNCED
}

@test "a listing that is cut short or followed by rubbish is never SYNCED" {
    serve_replies "${LISTING%]\}}" ''
    run -111 k8s-watch --once pods
    assert_line "k8s-watch: list pods: the listing is malformed: the JSON is cut short"
    refute_output --partial SYNCED
    printf '%s x' "$LISTING" >list
    run -111 k8s-watch --once pods
    assert_line "k8s-watch: list pods: the listing is malformed: text follows the JSON value"
    refute_output --partial SYNCED
}

# serve_pages FIRST SECOND: a listing of two pages. The first is long, and stalls before its last
# object until the second has been read. Each argument is a command that ends that page's reply,
# and finds in $tries how often the page has been asked for.
serve_pages() {
    serve_replies '' ''
    write_script reply <<END
read -r request
while read -r _ value && [[ \$value ]]; do :; done
ok() { printf 'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n%s' "\$1"; }
object() { printf '{"metadata":{"name":"%s","namespace":"n","uid":"1"},"spec":{"x":"%*s"}}' "\$1" "\${2:-0}" ''; }
first_rest() { printf , && object b && printf ']}'; }
second() { ok '{"metadata":{"resourceVersion":"5"},"items":[' && object c && printf ']}'; }
if [[ \$request == *continue=2* ]]; then page=second; else page=first; fi
echo \$page >>asked
tries=\$(grep -c \$page asked)
if [[ \$page == second ]]; then $2; touch answered; exit; fi
ok '{"metadata":{"resourceVersion":"5","continue":"2"},"items":[' && object a 400000
$(declare -f open_connections)
second_was_read() { [[ -e answered && \$(open_connections 8080) == 1 ]]; }
for _ in {1..400}; do second_was_read && break || sleep 0.05; done
second_was_read && $1
END
}

@test "the last page of a listing does not end it while an earlier one is still coming" {
    serve_pages first_rest second
    assert_equal "$(listed_names pods)" "a b c"
    assert_regex "$(told listed.out)" 'ADDED b, SYNCED$'
    prints "first second" first_asked 9
}

@test "a page that fails ahead of its turn is asked for again" {
    # shellcheck disable=SC2016 # for the server
    serve_pages first_rest 'if ((tries == 1)); then second | head -c -9; else second; fi'
    assert_equal "$(listed_names pods)" "a b c"
    prints "first second second" first_asked 9
}

@test "a page that fails after a later one came whole starts the listing again" {
    # shellcheck disable=SC2016 # for the server
    serve_pages '((tries > 1)) && first_rest' second
    assert_equal "$(listed_names pods)" "a b c"
    prints "first second first second" first_asked 9
}

@test "a watch that gives only errors is resumed once, and then the resource is listed again" {
    serve_replies "$LISTING" '{"type":"ERROR","object":{"code":500,"message":"storage is unwell"}}'$'\n'
    start watch k8s-watch pods
    eventually prints "list watch watch list" first_asked 4
    eventually grep -q RELIST watch.out
    stop watch
    assert_regex "$(told watch.out)" "^ADDED a, SYNCED, GAP, RELIST, RESUMED, SYNCED"
    assert_equal "$(head -n 1 watch.err)" "k8s-watch: watch pods: error 500: storage is unwell; trying again"
}

@test "an event that is cut short is never printed" {
    serve_replies "$LISTING" '{"type":"DELETED","object":{"metadata":{"name":"a","namespace":"n","uid":"1"}'
    start watch k8s-watch pods
    eventually prints "list watch watch" first_asked 3
    stop watch
    assert_equal "$(told watch.out)" "ADDED a, SYNCED"
}

# shellcheck disable=SC2016 # the server expands $what
@test "after a watch ends early, a store that has gone back is listed again" {
    serve_replies "$LISTING" ''
    echo '[[ $what == list ]] || sleep 1.2' >>reply
    start watch k8s-watch pods
    eventually prints "list watch watch list watch" first_asked 5
    assert_equal "$(told watch.out)" "ADDED a, SYNCED"
    echo '{"metadata":{"resourceVersion":"4"},"items":[]}' >next && mv next list
    eventually prints "ADDED a, SYNCED, GAP, RELIST, DELETED a, RESUMED, SYNCED" told watch.out
}

# libcurl reads only so many TLS records at a time, and tiny ones make this backlog very many.
@test "a backlog of events about slices is read to its end before the watch pauses" {
    jq -cn 'range(1000) | {type: "ADDED", object: {metadata: {name: "s-\(.)", namespace: "n", uid: "1"},
        filler: ("x" * 2000)}}' >events
    serve_replies "$LISTING" "$(<events)"$'\n'
    certificate server
    start tls socat -b 8 OPENSSL-LISTEN:8443,reuseaddr,fork,cert=server.crt,key=server.key,verify=0 EXEC:./reply
    eventually listening 8443
    config "" "server: 'https://127.0.0.1:8443', insecure-skip-tls-verify: true"
    start watch k8s-watch endpointslices
    eventually -t 120 grep -q s-999 watch.out
}

# shellcheck disable=SC2016 # the server expands $request
@test "SYNCED does not wait for ever for a memory that the server keeps failing to list" {
    serve_replies "$LISTING" ''
    sed -i '/^echo /i [[ $request != */leases* ]] || { printf "HTTP/1.1 500 Broken\\r\\nConnection: close\\r\\n\\r\\n" \&\& exit; }' reply
    run -0 --separate-stderr k8s-watch --once services memory
    assert_equal "$(told <<<"$output")" "ADDED a, GAP, SYNCED"
    assert_regex "$(jq -r 'select(.forbidden).reason' <<<"$output")" "^endpipe cannot list leases in default: .*500"
}

# shellcheck disable=SC2016 # the server expands $request
@test "a lost watch of the memory becomes forbidden, but only while the other watches work" {
    gaps() { jq -r 'select(.kind == "Lease" and (.type == "GAP" or .type == "RESUMED")) |
        if .forbidden then "forbidden" else .type end' watch.out | head -n 3 | xargs; }
    serve_replies "$LISTING" ''
    echo nothing >broken
    sed -i '/^echo /i [[ $request != *$(<broken)* ]] || { echo "$request" >>failed \&\& printf "HTTP/1.1 500 Broken\\r\\nConnection: close\\r\\n\\r\\n" \&\& exit; }' reply
    start watch k8s-watch services memory
    eventually grep -q SYNCED watch.out
    echo /api >next && mv next broken
    eventually prints GAP gaps
    sleep 3 # how long a watch must keep failing to become forbidden, at its next failure
    await_lines 2 /leases failed
    prints GAP gaps
    echo /leases >next && mv next broken
    eventually -t 40 prints "GAP forbidden" gaps
    echo nothing >next && mv next broken
    eventually prints "GAP forbidden RESUMED" gaps
}
