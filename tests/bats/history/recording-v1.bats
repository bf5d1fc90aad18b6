#!/usr/bin/env bats
# A real recording of format version 1, which every later release must go on reading. It has a
# rotation, a crash and a lost API server. Never make it anew.

load ../../helpers/common
load ../../helpers/history

RECORDING=$FIXTURES/recording-v1

@test "it replays whole, and recomputes to the same addresses" {
    replay "$RECORDING" >stream 2>warnings
    assert_equal "$(cat warnings)" ""
    assert_equal "$(records APPLY stream | wc -l)" 11
    assert_equal "$(ready_of <stream)" "192.0.2.11 192.0.2.12 192.0.2.31"
    assert_equal "$(recompute "$RECORDING" | ready_of)" "192.0.2.11 192.0.2.12 192.0.2.31"
    k8s-apply --dry-run <stream >/dev/null
}

@test "it gives the answer that the manual shows" {
    run -0 "$PIPELINES/why" --at "2026-12-25 06:22:11 UTC" shop/web "$RECORDING"
    assert_line --regexp '^web-2 +192.0.2.12 +not-ready +1s +the pod is not ready$'
    assert_output "$(sed -n '/^\$ endpipe-why/,/^```/p' "$ROOT/docs/why.md" | sed '1d;$d')"
    TZ=EST5 run -0 "$PIPELINES/why" --at "2026-12-25 06:22:11 UTC" shop/web "$RECORDING"
    assert_line --index 0 --partial "(at 2026-12-25 01:22:11.000 EST)"
}

@test "a later release may add members anywhere, and types, and an editor a BOM" {
    { printf '\xef\xbb\xbf' && cat "$RECORDING"/*; } |
        sed 's/"type":"[A-Z]*"/"later":{"a":[1]},&/; s/"HEARTBEAT"\(.*"ep-health"\)/"LATER"\1/' >later
    why --timeline shop/db "$RECORDING" >expected
    why --timeline shop/db later | cmp - expected
    grep -q '"LATER"' later
}

@test "it knows its verdicts, its crash and its lost server" {
    assert_equal "$(rows shop/db "$RECORDING")" "192.0.2.32 not-ready not-ready status
192.0.2.33 not-ready not-ready backup
db.test ready ready ok"
    run -0 why --timeline shop/db "$RECORDING"
    assert_line "Unknown from 06:22:12.915 until 06:22:20.355: the pipeline died, or was not recorded"
    assert_line --regexp '^Unknown from 06:22:20.319 until 06:22:39.410: the watch of .*pods.* was down: '
}
