# shellcheck shell=bash
# What every test file loads: the programs on PATH, waiting, and background processes.
#
# The programs and pipelines on PATH are the sanitized ones; a report from a sanitizer fails the
# test that caused it. $PLAIN holds the ordinary bin/ and pipelines/. Each test starts in an empty
# directory. A file that defines its own setup or teardown calls common_setup or common_teardown.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export ROOT PLAIN=$ROOT PIPELINES=$ROOT/build/sanitized/pipelines FIXTURES=$ROOT/tests/bats/fixtures
export PATH=$ROOT/build/sanitized/bin:$ROOT/build/obj/tools:$KUBEBUILDER_ASSETS:$PATH:/usr/sbin
export KUBECONFIG=$BATS_FILE_TMPDIR/cluster/kubeconfig
: "${BATS_TEST_TIMEOUT:=240}"

# shellcheck source=tests/helpers/objects.bash
. "$ROOT/tests/helpers/objects.bash"
# shellcheck source=tests/helpers/cluster.bash
. "$ROOT/tests/helpers/cluster.bash"

common_setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export ASAN_OPTIONS=log_path=$BATS_TEST_TMPDIR/sanitizer
    export UBSAN_OPTIONS=log_path=$BATS_TEST_TMPDIR/sanitizer:print_stacktrace=1
    export NS=test-$BATS_TEST_NUMBER
    if cluster_is_up; then namespace "$NS" | put; fi
}

common_teardown() {
    local file
    cd "$BATS_TEST_TMPDIR" || return
    for file in *.pid; do
        if [[ -f $file ]] && ! is_running "$(<"$file")"; then
            finish "${file%.pid}" || echo "${file%.pid} ended with status $? during the test" >>failed-stages
        fi
    done
    for file in *.pid; do
        if [[ -f $file ]]; then stop "${file%.pid}" || true; fi
    done
    for file in *.err; do
        if [[ -s $file ]]; then echo "--- $file" && tail -n 15 "$file" | cut -c 1-400; fi
    done
    if [[ -f failed-stages ]]; then cat failed-stages && return 1; fi
    ! cat sanitizer.* 2>/dev/null
}

# must COMMAND...: runs a stage whose failure fails the test, even where the shell drops its status,
# as it does in "$(...)", in <(...) and in a pipeline. Directly under "run" the test checks it.
must() {
    local status=0
    "$@" || status=$?
    if ((status != 0)) && [[ " ${FUNCNAME[*]} " != *" run "* ]]; then
        echo "$1 ended with status $status" >>"$BATS_TEST_TMPDIR/failed-stages"
    fi
    return "$status"
}

setup() { common_setup; }
teardown() { common_teardown; }

# eventually [-t SECONDS] COMMAND...: retries until COMMAND succeeds. The shell does not stop a function
# at its first failure here, so every check in it but the last needs "|| return".
eventually() {
    local limit=30 said
    if [[ $1 == -t ]]; then limit=$2 && shift 2; fi
    local deadline=$((SECONDS + limit))
    until said=$("$@" 2>&1); do
        ((SECONDS <= deadline)) || fail "still failing after $limit s: $*"$'\n'"$said" || return
        sleep 0.2
    done
}

# prints TEXT COMMAND...: whether COMMAND succeeds and prints exactly TEXT.
prints() {
    local got
    got=$("${@:2}") || fail "status $?: ${*:2}" || return
    [[ $got == "$1" ]] || fail "expected: $1"$'\n'"     got: $got"
}

# has_lines COUNT PATTERN FILE: at least that many.
has_lines() {
    (($(grep -cE -- "$2" "$3") >= $1)) || fail "$3 has fewer than $1 lines like: $2"
}

# await_lines COUNT PATTERN FILE: waits until the file has that many more lines like this.
await_lines() {
    eventually -t 60 has_lines $(($(grep -cE -- "$2" "$3" || true) + $1)) "$2" "$3"
}

need_isolation() {
    [[ ${CLUSTER_NETNS:-} == "$(readlink /proc/self/ns/net)" ]] ||
        fail "run this file with tests/run, which gives it a network namespace"
}

# start NAME COMMAND...: runs COMMAND in the background until "stop NAME" or the end of the test.
# It writes NAME.out and NAME.err, and its id is in NAME.pid.
start() {
    local name=$1
    shift
    need_isolation
    "$@" <&0 >"$name.out" 2>"$name.err" 3>&- &
    echo $! >"$name.pid"
}

is_running() {
    [[ $(cut -d ' ' -f 3 "/proc/$1/stat" 2>/dev/null) == [^Z] ]]
}

# finish NAME: waits for it to end, and returns its exit status. It is killed after 20 seconds.
finish() {
    local pid deadline=$((SECONDS + 20))
    pid=$(<"$1.pid")
    rm "$1.pid"
    while is_running "$pid"; do
        ((SECONDS <= deadline)) || kill -KILL "$pid"
        sleep 0.05
    done
    wait "$pid"
}

# stop NAME [SIGNAL]
stop() {
    # CONT goes first: one that lands while LeakSanitizer inspects the exiting process hangs it.
    kill -CONT "$(<"$1.pid")" 2>/dev/null || true
    kill "-${2:-TERM}" "$(<"$1.pid")" 2>/dev/null || true
    finish "$1"
}

# records TYPE [FILE]: the records of one type.
records() {
    grep "^{\"type\":\"$1\"" "${@:2}" || true
}

# writes NAME: how many writes the pipeline started as NAME has reported.
writes() {
    records RESULT "$1.out" | wc -l
}
