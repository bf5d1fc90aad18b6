#!/usr/bin/env bats
# k8s-watch against replies that a healthy API server does not give.

load helpers
load watch
load credentials

LISTING='{"metadata":{"resourceVersion":"5"},"items":[{"metadata":{"name":"a","namespace":"n","uid":"1"}}]}'

# serve LISTING EVENTS: answers every listing and every watch so, and notes each in ./asked.
serve() {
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
    serve '{"status":"ok"}' ''
    run -111 k8s-watch --once pods
    assert_line "k8s-watch: list pods: the reply is not a listing"
    refute_output --partial SYNCED
}

@test "a watch that gives only errors is resumed once, and then the resource is listed again" {
    serve "$LISTING" '{"type":"ERROR","object":{"code":500,"message":"storage is unwell"}}'$'\n'
    start watch k8s-watch pods
    eventually prints "list watch watch list" first_asked 4
    eventually grep -q RELIST watch.out
    stop watch
    assert_regex "$(told watch.out)" "^ADDED a, SYNCED, GAP, RELIST, RESUMED, SYNCED"
    assert_equal "$(head -n 1 watch.err)" "k8s-watch: watch pods: error 500: storage is unwell; trying again"
}

@test "an event that is cut short is never printed" {
    serve "$LISTING" '{"type":"DELETED","object":{"metadata":{"name":"a","namespace":"n","uid":"1"}'
    start watch k8s-watch pods
    eventually prints "list watch watch" first_asked 3
    stop watch
    assert_equal "$(told watch.out)" "ADDED a, SYNCED"
}
