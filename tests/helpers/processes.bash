# shellcheck shell=bash
# The processes of a pipeline that a test started.

export STAGES="k8s-watch ep-compute k8s-apply" # of the slices pipeline
export TARGETS_STAGES="k8s-watch ep-compute ep-health k8s-apply"

family_of() {
    local child children=()
    echo "$1"
    read -ra children 2>/dev/null <"/proc/$1/task/$1/children" || true
    for child in "${children[@]}"; do family_of "$child"; done
}

# pid_of NAME STAGE: the id of that stage of the pipeline that was started as NAME.
pid_of() (
    local pid name words
    trap - DEBUG
    for pid in $(family_of "$(<"$1.pid")"); do
        if read -r name 2>/dev/null <"/proc/$pid/comm" && [[ $name == "$2" ]] &&
            mapfile -d '' words 2>/dev/null <"/proc/$pid/cmdline" && [[ ${words[*]} && ${words[*]} != *--list-options* ]]; then
            echo "$pid" && return
        fi
    done
    return 1
)

# has_ended PID...
has_ended() {
    local pid
    for pid; do
        ! is_running "$pid" || fail "process $pid, $(<"/proc/$pid/comm"), is still running" || return
    done
}

# Points KUBECONFIG at a port of this network namespace on which nothing listens.
unreachable_server() {
    export KUBECONFIG=$PWD/kubeconfig
    echo '{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],
           "clusters":[{"name":"c","cluster":{"server":"http://127.0.0.1:6443"}}]}' >"$KUBECONFIG"
}

catches_sigterm() {
    (($(sed -n 's/^SigCgt:\s*/0x/p' "/proc/$(pid_of pipeline "$1")/status") & 1 << 14))
}

# Waits until every stage is up, and leaves the ids of all of its processes in "family".
start_idle_pipeline() {
    local stage
    start pipeline "${1:-$PIPELINES}/targets"
    eventually grep -q 'trying again' pipeline.err
    for stage in $TARGETS_STAGES; do eventually catches_sigterm "$stage"; done
    # shellcheck disable=SC2034
    mapfile -t family < <(family_of "$(<pipeline.pid)")
}

# confined PROGRAM [ARGUMENT]...: the plain build, in 300 MB and 10 s of processor time.
confined() (
    ulimit -v "${KILOBYTES:-300000}" -t 10
    exec timeout 100 "$PLAIN/bin/$1" "${@:2}"
)

# numbered FORMAT COUNT: with commas between.
numbered() { seq -s , -f "$1" "$2"; }
