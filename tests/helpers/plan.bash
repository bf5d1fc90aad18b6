# shellcheck shell=bash
# For testing the slices, endpoints and mirror jobs with no cluster. JOBS names those to run.

compute() {
    # shellcheck disable=SC2086 # it may name several
    must ep-compute ${JOBS:-slices} "$@"
}

# from_cold [OPTION]...: the objects that are wanted for the manifests on stdin.
from_cold() {
    local -
    set -o pipefail
    stream | compute "$@" | sed -n 's/^{"type":"APPLY",[^{]*\(.*\)}$/\1/p'
}

# as_live: the objects on stdin as a server would show them: with a uid, and null for [].
as_live() {
    sed 's/"metadata":{"name":"\([^"]*\)"/&,"uid":"uid-of-\1","resourceVersion":"1"/; s/:\[\]/:null/g'
}

# plan [OPTION]...: the writes that the manifests on stdin call for, such as "create=1 update=2".
# What is then wanted is left in the file "planned".
plan() {
    local -
    set -o pipefail
    stream | compute "$@" | tee planned | must k8s-apply --dry-run --quiet |
        sed -n 's/^{"type":"RESULT".*"action":"\([a-z]*\)","outcome".*/\1/p' | sort | uniq -c |
        awk '{ printf "%s%s=%s", (NR > 1 ? " " : ""), $2, $1 }'
}

# settle [OPTION]...: starts a history in which the manifests on stdin, and what they call for, are
# live. "happens" continues it.
settle() {
    cat >given
    from_cold "$@" <given | as_live >live
    { began && cat given live | seen ADDED && synced; } >history
    printf '%s\n' "$@" | grep . >options || true
}

# happens TYPE: adds the manifests on stdin to the history, and prints the records that they cause.
# All that has been said since the start is left in the file "said".
happens() {
    local options
    mapfile -t options <options
    { cat history && echo '{"type":"NOW"}' && seen "$1" | tee -a history && ended; } >input
    compute "${options[@]}" <input >said 2>said.log || return
    sed '1,/"NOW"/d' said | grep -E '^{"type":"(APPLY|REMOVE|RELEASE|EVENT)"' || true
}

# types: of the records on stdin, on one line.
types() { cut -d '"' -f 4 | xargs; }

# shown FILTER: applies a jq filter to each object or record on stdin, and sorts the results.
shown() { jq -cr "(.object // .) | $1" | LC_ALL=C sort | paste -sd ' '; }

export ADDRESSES='.endpoints[]?.addresses[0]'
export TRIGGER='.metadata.annotations["endpoints.kubernetes.io/last-change-trigger-time"]'
export TERMINATING='.metadata.deletionTimestamp = "2024-01-01T00:00:00Z"'
export HEADLESS='.spec.clusterIP = "None"'

# ips ADDRESS...: a filter that gives a pod these addresses.
ips() {
    local list
    list=$(printf '{ip: "%s"},' "$@")
    echo ".status.podIP = \"$1\" | .status.podIPs = [${list%,}]"
}
