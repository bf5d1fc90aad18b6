#!/usr/bin/env bats
# k8s-apply --record: the files, the cap, and a disk that fails.
# shellcheck disable=SC2154 # "run" sets stderr

load ../../helpers/common
load ../../helpers/history

setup() { common_setup && NS=shop; }

# busy COUNT: what k8s-apply would receive while web-1 flips so many times.
busy() {
    { { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | listing 03:00:00 &&
        flips "$1" && ended; } | ep-compute slices
}

save_busy() { busy "$1" >stream; }

record() { must k8s-apply --dry-run --record rec "$@" >/dev/null; }

# Whether the replay is the stream in this file, but for the mark in START.
replays_as() {
    replay rec | sed '1s/,"replayed":true//' | cmp - "$1"
}

# Starts a recording k8s-apply, on a disk that can be made to fail, and opens its input as fd 7.
start_on_bad_disk() {
    mkfifo input
    exec 7<>input
    start apply env LD_PRELOAD="$ROOT/build/obj/tools/bad-disk.so" \
        "$PLAIN/bin/k8s-apply" --dry-run --record rec <input 7>&-
    made_once stream save_busy 4
    sed '/"type":"COMMIT"/q' stream >&7
    eventually grep -q COMMIT -r rec
}

# send_flip N: the Nth flip of web-1, with what it causes.
send_flip() {
    awk -v n="$1" 'commits == n; /"type":"COMMIT"/ { commits++ }' stream >&7
}

beat_until() {
    heartbeat | at 03:05:00 >&7
    "$@"
}

@test "a recording is private NDJSON, and replays as the very stream" {
    busy 5 >stream
    umask 000
    record <stream
    assert_equal "$(stat -c %a rec rec/*)" $'700\n600'
    assert_equal "$(jq -r .type rec/*.ndjson | sed -n '1p;2p;$p' | xargs)" "RECORDING START END"
    head -n 1 rec/* | grep -qF "\"release\":\"$(k8s-apply --version | awk '{ print $NF }')\""
    assert_equal "$(records RESULT rec/*.ndjson | wc -l)" 6
    replays_as stream
}

@test "ENDPIPE_RECORD does the same, and makes missing parents" {
    busy 1 | ENDPIPE_RECORD=a/b/rec/ k8s-apply --dry-run >/dev/null
    assert_equal "$(replay a/b/rec | ready_of)" 192.0.2.12
}

@test "rotation leaves no trace in the replay, and each file stands alone" {
    busy 45 >stream
    record --record-max-size 160K <stream
    files=(rec/*)
    ((${#files[@]} >= 4))
    replays_as stream
    for file in "${files[1]}" "${files[-1]}"; do
        last=$(records COMMIT "$file" | tail -n 1 | cut -d '"' -f 8)
        assert_equal "$(replay "$file" | wanted)" "$(replay --at "$last" rec 2>/dev/null | wanted)"
    done
}

@test "the cap deletes the oldest files, which loses only old history, and nobody else's file" {
    mkdir rec && echo keep >rec/notes.txt
    busy 301 >stream
    record --record-max-size 64K <stream
    (($(cat rec/*.ndjson | wc -c) <= 65536))
    (($(cat rec/*.ndjson | wc -c) > 45000))
    assert_equal "$(cat rec/notes.txt)" keep
    assert_equal "$(replay rec | wanted)" "$(wanted <stream)"
    assert_equal "$(rows "$NS/web" rec | cut -d ' ' -f 1,2,4)" $'web-1 not-ready not-ready\nweb-2 ready ready'
    run -100 replay --at "2026-12-24 03:01" rec
    assert_output --partial "the recording begins later, at 2026-12-24 03:05:"
}

@test "the cap never takes the newest file, even if that alone is over it" {
    { { service web && pods web 300; } | listing 03:00:00 && flips 3 && ended; } | ep-compute slices >stream
    run -0 --separate-stderr record --record-max-size 64K <stream
    [[ $stderr == *"so --record-max-size 64K keeps little history" ]]
    assert_equal "$(find rec -type f | wc -l)" 1
    assert_equal "$(replay rec | wanted)" "$(wanted <stream)"
}

@test "a snapshot forgets what was deleted" {
    { { service web && service old && pod web-1 192.0.2.11 && pod old-1 192.0.2.21; } | listing 03:00:00
        { service old && pod old-1 192.0.2.21; } | at 03:00:30 DELETED
        flips 100 && ended; } | ep-compute slices | record --record-max-size 64K
    files=(rec/*)
    run -1 grep -c old "${files[-1]}"
}

@test "a full disk delays no write, and leaves a marked gap and a warning" {
    start_on_bad_disk
    touch disk-full
    send_flip 1
    send_flip 2
    eventually prints 3 writes apply
    eventually beat_until grep -q "the recording has a gap from here: write in rec: No space left" apply.err
    send_flip 3
    eventually prints 4 writes apply
    rm disk-full
    eventually beat_until grep -q "the recording goes on" apply.err
    stop apply
    assert_equal "$(grep -vc " settings: " apply.err)" 2
    assert_equal "$(find rec -type f | wc -l)" 2
    assert_equal "$(replay rec | ready_of)" 192.0.2.12
    run -0 why --at "2026-12-24 03:01:01" "$NS/web" rec
    assert_line --regexp '^Unknown from .* until 03:05:00.000: nothing was recorded: .*No space left on device$'
}

@test "a disk that hangs delays no write, and costs bounded memory and a marked gap" {
    start_on_bad_disk
    touch disk-slow
    padding=$(printf '%04000d' 0)
    yes "{\"type\":\"HEARTBEAT\",\"padding\":\"$padding\"}" | head -n 25000 >&7
    send_flip 1
    eventually prints 2 writes apply
    grep -q "the recording has a gap from here: the disk under rec is too slow" apply.err
    (($(awk '/VmHWM/ { print $2 }' "/proc/$(<apply.pid)/status") < 50000))
    rm disk-slow
    eventually beat_until grep -q "the recording goes on" apply.err
    stop apply
    assert_equal "$(replay rec | ready_of)" 192.0.2.12
    assert_equal "$(replay rec | records GAP | jq -r .reason)" "nothing was recorded: the disk under rec is too slow"
}

@test "a disk that hangs does not keep a stopped pipeline alive" {
    start_on_bad_disk
    touch disk-slow
    send_flip 1
    eventually prints 2 writes apply
    stop apply
    grep -q "the end of the recording is lost" apply.err
}

@test "a recording that is deleted while it is written starts again" {
    start_on_bad_disk
    rm -r rec
    send_flip 1
    eventually beat_until grep -q "the recording goes on" apply.err
    assert_equal "$(replay rec | ready_of)" 192.0.2.12
}

@test "a second process never writes into a directory that is in use" {
    start_on_bad_disk
    run -0 --separate-stderr record <stream
    [[ $stderr == *"another process records in rec" ]]
    assert_equal "$(find rec -type f | wc -l)" 1
}

@test "a wrong directory or size is refused" {
    touch rec
    run -100 record </dev/null
    assert_output --partial "--record: write in rec: Not a directory"
    for size in 10 1K big 5X; do
        run -100 k8s-apply --dry-run --record other --record-max-size "$size" </dev/null
        assert_output --partial "\"$size\" is not a size of 64K or more"
    done
}
