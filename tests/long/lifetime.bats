#!/usr/bin/env bats
# How soon a pipeline ends. It asserts on speed, and so wants a machine that is not overloaded.

load ../helpers/common
load ../helpers/processes

# Without "eventually", whose pace and forks would be most of the time.
await_end() (
    local pid state tries=0
    trap - DEBUG
    for pid; do
        while read -r _ _ state _ 2>/dev/null <"/proc/$pid/stat" && [[ $state != Z ]] && ((++tries < 1000)); do
            sleep 0.005
        done
    done
)

@test "all four stages are gone within a second of any one being killed or stopped" {
    local stage signal victim began took slowest=0
    unreachable_server
    for signal in KILL TERM; do
        for stage in $TARGETS_STAGES; do
            start_idle_pipeline "$PLAIN/pipelines"
            victim=$(pid_of pipeline "$stage")
            began=${EPOCHREALTIME/[.,]/}
            kill "-$signal" "$victim"
            # shellcheck disable=SC2154 # start_idle_pipeline sets it
            await_end "${family[@]}"
            took=$(((${EPOCHREALTIME/[.,]/} - began) / 1000))
            has_ended "${family[@]}"
            finish pipeline || true
            ((took < slowest)) || slowest=$took
        done
    done
    echo "# the slowest took $slowest ms" >&3
    ((slowest < 1000))
}
