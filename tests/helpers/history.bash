# shellcheck shell=bash
# Streams with times, all on 24 December 2026, for the tests of recordings.

export TZ=UTC

why() { must endpipe-why "$@"; }

# The pipeline takes longer to start, so it is used only where it adds something.
replay() { must ep-history replay "$@"; }
recompute() { must "$PIPELINES/replay" --recompute "$@"; }

# at HH:MM:SS [TYPE]: gives each record on stdin this time, or with a type wraps each manifest.
at() {
    if (($# > 1)); then seen "$2"; else cat; fi |
        sed "s/^{\"type\":\"[A-Z]*\"/&,\"time\":\"2026-12-24T$1.000Z\"/"
}

# The START of a watch of what the slices job reads.
began_slices_watch() {
    local kind resources=
    for kind in v1/Service v1/Pod v1/Node discovery.k8s.io/v1/EndpointSlice; do
        resources+="${resources:+,}{\"apiVersion\":\"${kind%/*}\",\"kind\":\"${kind##*/}\"}"
    done
    echo "{\"type\":\"START\",\"version\":1,\"resources\":[$resources]}"
}

# listing HH:MM:SS: a stream that begins then, with node-1 and the manifests on stdin.
listing() {
    { began_slices_watch && { node node-1 && cat; } | seen ADDED && synced; } | at "$1"
}

heartbeat() { echo '{"type":"HEARTBEAT","stage":"k8s-watch"}'; }

# flips COUNT: web-1 goes unready and ready again, once a second from 03:01:00.
flips() {
    local up down i
    up=$(pod web-1 192.0.2.11) down=${up/True/False}
    (
        trap - DEBUG
        for ((i = 0; i < $1; i++)); do
            printf '{"type":"MODIFIED","time":"2026-12-24T03:%02d:%02d.000Z","object":%s}\n' \
                $((i / 60 + 1)) $((i % 60)) "$down"
            read -r up down <<<"$down $up"
        done
    )
}

# made_once NAME COMMAND...: COMMAND makes the file or directory NAME. Later tests of the file get a
# copy, so they must share one $NS.
made_once() {
    if [[ -e $BATS_FILE_TMPDIR/$1 ]]; then
        cp -r "$BATS_FILE_TMPDIR/$1" .
    else
        "${@:2}" && cp -r "$1" "$BATS_FILE_TMPDIR"
    fi
}

# rows WHY-ARGUMENT...: "name wanted confirmed reason" for each row of the answer.
rows() {
    why --json "$@" | sed 's/{"name":/\n/g' |
        sed -En 's/^"([^"]*)"[^{]*"wanted":"([^"]*)","confirmed":"([^"]*)".*"reason":"([^"]*)".*/\1 \2 \3 \4/p'
}

# ready_of: the ready addresses that the stream on stdin wants in the end, on one line.
ready_of() {
    wanted | jq -rs '[.[].endpoints[]? | select(.conditions.ready) | .addresses[0]] | unique | join(" ")'
}

# Asks the question of each case in a file, which has the form of those in routes.jq.
assert_route_cases() {
    local question objects words
    jq -r '(.question | join(" ")), {kind: "List", apiVersion: "v1", items: .objects} | tostring' "$1" |
        while read -r question && read -r objects; do
            read -ra words <<<"$question"
            why --json -n shop "${words[@]}" - <<<"$objects"
        done >answers
    assert_equal "$(wc -l <answers)" "$(wc -l <"$1")"
    # shellcheck disable=SC2016 # jq gets its program in single quotes
    run -0 jq -L "$ROOT/tests/helpers" 'include "routes"; [inputs] | to_entries[] | .key as $i | .value | route_mistake($answers[$i])' -nr --slurpfile answers answers "$1"
    assert_output ""
}
