#!/usr/bin/env bats
# scripts/check-layers, run on a tiny tree that each test makes.

load ../../helpers/common

setup() {
    common_setup
    mkdir lib src scripts
    cp "$ROOT/scripts/check-layers" scripts/
    includes lib/base/buf.h
    includes src/probe/main.h base/buf.h
}

# includes FILE [HEADER]...: writes a file that includes these headers.
includes() {
    local header
    mkdir -p "$(dirname "$1")"
    { echo && for header in "${@:2}"; do echo "#include \"$header\""; done; } >"$1"
}

# is_refused FILE HEADER: whether the check fails for this include, and for nothing else.
is_refused() {
    includes "$1" "$2"
    run -1 scripts/check-layers obj
    assert_output "$1: $2 is not in a lower layer"
    rm "$1"
}

@test "includes that point down the layers and the folders pass" {
    includes lib/targets/nodes.h check/spec.h base/buf.h targets/annotations.h
    includes src/probe/scheduler.h probe/connection/probe.h probe/main.h client/request.h
    includes src/probe/protocols/redis.h probe/profiles/secrets.h probe/protocols/wire.h
    includes src/compute/job.h compute/jobs.def
    includes src/compute/jobs/slices/hints.h compute/jobs/trigger.h compute/job.h compute/jobs/slices/zones.h
    includes src/watch/pager.h watch/page.h
    run -0 scripts/check-layers obj
    assert_output ""
}

@test "an include of a higher or an equal layer, or of another program, fails" {
    is_refused lib/check/spec.h targets/nodes.h
    is_refused lib/targets/nodes.h prober_api/messages.h
    is_refused lib/base/mem.h check/types.def
    is_refused lib/client/request.h probe/main.h
    is_refused src/watch/page.h probe/main.h
    is_refused src/watch/page.h compute/jobs.def
}

@test "an include of a higher or an equal part of the same program fails" {
    is_refused src/probe/protocols/redis.h probe/connection/conn.h
    is_refused src/probe/dns/dns.h probe/connection/conn.h
    is_refused src/probe/timing/timer.h probe/scheduler.h
    is_refused src/health/monitor.h health/run/prober.h
    is_refused src/compute/job.h compute/jobs/trigger.h
    is_refused src/compute/jobs/mirror.h compute/engine.h
    is_refused src/compute/jobs/slices/hints.h compute/jobs/targets/budget.h
}

@test "a folder that the table lacks fails, also in a program that had no folders" {
    local file
    for file in lib/new/file.h src/probe/new/file.h src/watch/new/file.h; do
        includes "$file"
        run -1 scripts/check-layers obj
        assert_output "$file: its folder is not in the table of check-layers"
        rm "$file"
    done
}

@test "calls that run in a circle between files fail" {
    mkdir -p obj/src/probe
    echo 'void ping(void), pong(void); void ping(void) { pong(); }' >src/probe/ping.c
    echo 'void ping(void), pong(void); void pong(void) { ping(); }' >src/probe/pong.c
    cc -c -o obj/src/probe/ping.o src/probe/ping.c
    cc -c -o obj/src/probe/pong.o src/probe/pong.c
    run -1 scripts/check-layers obj
    assert_output --partial "input contains a loop"
}
