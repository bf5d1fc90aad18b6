#!/usr/bin/env bats
# The limits that take a gigabyte to reach. See docs/limits.md.

load ../bats/helpers
load ../bats/processes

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
