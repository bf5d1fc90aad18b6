#!/usr/bin/env bats
# pipelines/replay, with no cluster.
# shellcheck disable=SC2154 # "run" sets stderr

load ../../helpers/common
load ../../helpers/history

setup() { common_setup && NS=shop; }

shop() { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; }

# web-1 is unready from 03:01:00, ready from 03:01:01, and unready from 03:01:02.
first_run() { shop | listing 03:00:00 && flips 3 && ended; }

record() { must ep-compute slices "$@" | must k8s-apply --dry-run --record rec >/dev/null; }

record_first_run() { first_run | record; }
recorded() { made_once rec record_first_run; }

@test "a file from tee at any joint feeds the next stage, and replay too" {
    first_run | tee one | ep-compute slices | tee two | ep-health | tee three | k8s-apply --dry-run >/dev/null
    ep-compute slices <one | cmp - two
    assert_equal "$(must ep-health <two | wanted)" "$(wanted <three)"
    assert_equal "$(must k8s-apply --dry-run <three | records RESULT | wc -l)" 4
    assert_equal "$(replay one | must ep-compute slices | ready_of)" 192.0.2.12
    assert_equal "$(replay - <three | ready_of)" 192.0.2.12
}

@test "--at stops after the last change up to that time, and says which instant it took" {
    recorded
    run -0 --separate-stderr replay --at "2026-12-24 03:01:01" rec
    assert_equal "$stderr" "ep-history: replaying up to 2026-12-24 03:01:01.000 UTC"
    assert_equal "$(ready_of <<<"$output")" "192.0.2.11 192.0.2.12"
    assert_equal "$(tail -n 2 <<<"$output" | jq -r .type | xargs)" "COMMIT END"
    assert_equal "$(replay --at 2026-12-24T03:01:00.999Z rec | ready_of)" 192.0.2.12
}

@test "it opens no socket, and gives the same bytes every time, recomputed too" {
    recorded
    for option in --results --recompute; do
        "$PIPELINES/replay" "$option" rec >once
        LD_PRELOAD=$ROOT/build/obj/tools/no-sockets.so TZ=Asia/Tokyo "$PLAIN/pipelines/replay" "$option" rec | cmp - once
    done
    LD_PRELOAD=$ROOT/build/obj/tools/no-sockets.so run -99 bash -c ': </dev/tcp/127.0.0.1/1'
}

@test "--results keeps the writes, and --final only the last want of each object" {
    recorded
    assert_equal "$(replay rec | records RESULT)" ""
    assert_equal "$(replay --results rec | records RESULT | wc -l)" 4
    assert_equal "$(replay --final rec | jq -r .type | xargs)" "START SYNCED APPLY COMMIT END"
    assert_equal "$(recompute --final --at "2026-12-24 03:01:01" rec | ready_of)" "192.0.2.11 192.0.2.12"
}

@test "--recompute uses the recorded settings, unless others are given" {
    first_run | record --manager shop --max-endpoints-per-slice 1
    managers() { wanted | jq -r '.metadata.labels["endpointslice.kubernetes.io/managed-by"]' | xargs; }
    assert_equal "$(recompute rec | wanted)" "$(replay rec | wanted)"
    assert_equal "$(recompute rec | managers)" "shop shop"
    assert_equal "$(recompute --max-endpoints-per-slice 5 rec | managers)" shop
    assert_equal "$(recompute --manager other rec | managers)" "other other"
}

@test "a recording sets no option but ep-compute's, so it cannot ask to be written" {
    recorded
    sed -i 's/"options":{/&"write":"true","dry-run":"true",/' rec/*
    run -0 recompute rec
    assert_line --index 0 --partial '"replayed":true'
    refute_output --partial RESULT
}

@test "a replay is not recorded into the recording that ENDPIPE_RECORD names" {
    recorded
    replay rec >stream
    ENDPIPE_RECORD=rec run -0 k8s-apply --dry-run <stream
    assert_line "k8s-apply: a replay is not recorded again, so rec is left as it is"
    assert_equal "$(find rec -type f | wc -l)" 1
}

@test "a stream that never passed ep-compute is recomputed with --jobs" {
    first_run >seen
    run -100 recompute seen
    assert_output --partial "give --jobs"
    assert_equal "$(recompute --jobs slices seen | ready_of)" 192.0.2.12
}

@test "a recording that is cut anywhere replays as a whole stream, with whole changes only" {
    recorded
    whole=$(cat rec/*) size=$(cat rec/* | wc -c)
    for ((bytes = 500; bytes < size; bytes += 1499)); do
        printf %s "${whole:0:bytes}" >short
        replay short >stream 2>warning
        assert_equal "$(records APPLY stream | wc -l)" "$(grep -c '"COMMIT".*}$' short)"
        k8s-apply --dry-run <stream >/dev/null
    done
    head -n 5 rec/* | head -c -9 >short
    run -0 replay short
    assert_line "ep-history: short, line 5 is cut short, and was skipped"
}

@test "gzipped files replay the same, and so does one whose compression is cut short" {
    { shop | listing 03:00:00 && flips 15 && ended; } | ep-compute slices |
        k8s-apply --dry-run --record rec --record-max-size 100K >/dev/null
    replay rec >plain
    files=(rec/*)
    gzip "${files[0]}" && gzip -k "${files[1]}"
    replay rec | cmp - plain
    mv "${files[1]}.gz" other.ndjson.zst
    zcat -f rec/* | gzip >all.gz
    replay all.gz | cmp - plain
    head -c -20 all.gz | replay - | k8s-apply --dry-run >/dev/null
    mv other.ndjson.zst rec
    replay rec 2>warning | cmp - plain
    assert_equal "$(<warning)" "ep-history: rec/other.ndjson.zst was skipped: only plain and gzipped files can be read"
}

@test "across a restart, what went meanwhile is deleted and released" {
    { { shop && service old; } | listing 03:00:00 && flips 1 && ended; } | record
    { { service web && pod web-2 192.0.2.12 && pod web-3 192.0.2.13; } | listing 03:10:00 && ended; } | record
    replay rec >stream
    assert_equal "$(grep -cE '^\{"type":"(START|END)"' stream)" 2
    assert_equal "$(records DELETED stream | jq -r .object.metadata.name | xargs)" "web-1 old"
    assert_equal "$(wanted <stream | jq -r '.metadata.labels["kubernetes.io/service-name"]')" web
    assert_equal "$(ready_of <stream)" "192.0.2.12 192.0.2.13"
    assert_equal "$(recompute rec | ready_of)" "192.0.2.12 192.0.2.13"
    k8s-apply --dry-run <stream >/dev/null
}

@test "what tee -a kept across a crash in mid-line replays" {
    first_run | ep-compute slices | head -n -2 | head -c -30 >log
    { { service web && pod web-3 192.0.2.13; } | listing 03:10:00 && ended; } | ep-compute slices >>log
    assert_equal "$(replay log | ready_of)" 192.0.2.13
    assert_equal "$(replay --at "2026-12-24 03:05" log | ready_of)" "192.0.2.11 192.0.2.12"
}

@test "a missing file in the middle is a gap" {
    { shop | listing 03:00:00 && flips 61 && ended; } | ep-compute slices |
        k8s-apply --dry-run --record rec --record-max-size 200K >/dev/null
    rm rec/00000002-*
    assert_equal "$(replay rec | records GAP | jq -r .reason)" "a part of the recording is missing"
    assert_equal "$(replay rec | ready_of)" 192.0.2.12
}

@test "a newer format version is refused by name, and damage by its place" {
    recorded
    sed '1s/"version":1/"version":2/' rec/* >newer
    run -100 replay newer
    assert_output --partial "newer, line 1: the recording has format version 2, and endpipe"
    run -100 why "$NS/web" newer
    assert_output --partial "format version 2"
    sed '4s/"object"/object/' rec/* >damaged
    run -100 --separate-stderr replay damaged
    [[ $stderr == "ep-history: damaged, line 4: "* ]]
    assert_equal "$(tail -n 1 <<<"$output" | jq .status)" 100
}

@test "what is no recording is refused" {
    mkdir empty
    run -100 replay empty
    assert_output --partial "empty holds no recording"
    run -100 replay nowhere
    assert_output --partial "open nowhere: No such file"
    run -100 replay /dev/null
    run -100 "$PIPELINES/replay"
    assert_output --partial "usage: "
}

@test "the commands in the manual work as written" {
    recorded
    "$PIPELINES/replay" --at 03:12 rec | k8s-apply --dry-run | grep -q '"outcome":"planned"'
    assert_equal "$(recompute --max-endpoints-per-slice 50 --final rec | ready_of)" 192.0.2.12
}
