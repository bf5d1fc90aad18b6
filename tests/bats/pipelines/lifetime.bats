#!/usr/bin/env bats
# A pipeline lives and dies as one. There is no server here, so the stages sit idle.
# shellcheck disable=SC2154 # run sets $stderr, and start_idle_pipeline $family

load ../../helpers/common
load ../../helpers/processes

setup() {
    common_setup
    unreachable_server
}

READERS=("ep-compute slices" ep-health "k8s-apply --dry-run")

@test "SIGKILL of any stage ends all four, as a failure that a retry may help" {
    local stage
    for stage in $TARGETS_STAGES; do
        start_idle_pipeline
        kill -KILL "$(pid_of pipeline "$stage")"
        eventually has_ended "${family[@]}"
        status=0 && finish pipeline || status=$?
        assert_equal "$stage $status" "$stage $([[ $stage == k8s-apply ]] && echo 137 || echo 111)"
    done
}

@test "SIGTERM of any stage ends all four, with status 0" {
    local stage
    for stage in $TARGETS_STAGES; do
        start_idle_pipeline
        kill -TERM "$(pid_of pipeline "$stage")"
        eventually has_ended "${family[@]}"
        finish pipeline
    done
}

@test "a mistake in any stage's settings is told once, and is the pipeline's status 100" {
    local setting
    for setting in ENDPIPE_PAGE_SIZE ENDPIPE_MAX_ENDPOINTS_PER_SLICE ENDPIPE_CONCURRENCY; do
        run -100 env "$setting=lots" timeout 60 "$PIPELINES/slices"
        assert_equal "$(grep -c "$setting" <<<"$output")" 1
    done
}

@test "a stage that dies before its first record fails the pipeline" {
    local stage
    for stage in k8s-watch ep-compute ep-health; do
        rm -rf bin && mkdir bin && ln -s "$PIPELINES"/../bin/* bin/ && cp -R "$PIPELINES" .
        ln -sf /bin/false "bin/$stage"
        run -111 timeout 60 pipelines/targets
    done
}

@test "each stage adopts the status of END" {
    local reader
    for reader in "${READERS[@]}"; do
        # shellcheck disable=SC2086
        run -7 $reader < <(began && echo '{"type":"END","status":7}')
    done
}

# holding_open COMMAND...: gives it the start of a stream, and then neither more nor an end.
holding_open() {
    exec "$@" < <(began && synced && exec sleep 100)
}

@test "an idle stage ends as soon as its reader is gone" {
    local reader
    for reader in "ep-compute slices" ep-health; do
        mkfifo stage.out
        # shellcheck disable=SC2086
        start stage holding_open $reader
        mapfile -t family < <({ grep -qm 1 SYNCED && family_of "$(<stage.pid)"; } <stage.out)
        eventually has_ended "${family[0]}"
        kill "${family[@]:1}"
        status=0 && finish stage || status=$?
        assert_equal "$status" 111
        rm stage.out
    done
}

@test "a stage whose reader has stalled still obeys SIGTERM" {
    local reader
    { began && yes '{"type":"FILLER"}' | head -n 100000; } >input
    for reader in "${READERS[@]}"; do
        mkfifo stage.out
        # shellcheck disable=SC2086
        start stage $reader <input
        {
            read -r
            stop stage
        } <stage.out
        rm stage.out
    done
}

@test "a stream that is cut anywhere is a failure, and deletes nothing" {
    local size bytes
    { service web && pods web 3; } >objects
    stream <objects | ep-compute slices | wanted |
        jq -c '.metadata += {uid: "u", resourceVersion: "1"}' >live
    cat live objects | stream >seen
    ep-compute slices <seen >computed
    size=$(wc -c <computed)
    for ((bytes = 30; bytes < size - 1; bytes += 131)); do
        head -c "$bytes" computed | "$PLAIN/bin/k8s-apply" --dry-run >>plan 2>/dev/null || echo $? >>statuses
        ((bytes < $(wc -c <seen) - 1)) || continue
        head -c "$bytes" seen | "$PLAIN/bin/ep-compute" slices 2>/dev/null |
            "$PLAIN/bin/k8s-apply" --dry-run >>plan || echo $? >>statuses
        ((++tried))
    done
    assert_equal "$(sort -u statuses)" 111
    assert_equal "$(wc -l <statuses)" $((tried + (size - 32) / 131 + 1))
    assert_equal "$(<plan)" ""
}

@test "a corrupt line ends each stage, which names the line" {
    local reader
    for reader in "${READERS[@]}"; do
        # shellcheck disable=SC2086
        run -111 --separate-stderr $reader < <(began && echo '{"type":"ADDED","obj' && synced && ended)
        assert_regex "$stderr" 'line 2 of the input'
        refute_output --partial SYNCED
    done
}
