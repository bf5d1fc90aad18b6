# shellcheck shell=bash
# For tests of a Service for a database's primary, with the real servers behind kube-proxy and
# ep-disconnect. Load it after traffic, databases and failovers. The Services are the recipes of
# docs/databases.md, and the judge is a client that writes through one all the time.
# The test file names their first two targets A and B.

export STREAMING='PostgreSQL with streaming replication'

setup_file() {
    cluster_up
    cluster start-proxy
}

teardown_file() { cluster_down; }

setup() {
    common_setup
    export PROBE_PASSWORD=example
    mkdir profiles
    recipe 'Before you start' | sed "s/\[default\]/[$NS]/" >profiles/db.yaml
    start disconnect "$PIPELINES/disconnect" --namespace "$NS"
    start_pipeline
}

# The client goes first, since PostgreSQL's shutdown waits for it.
teardown() {
    if [[ -f client.pid ]]; then stop client; fi
    common_teardown
}

start_pipeline() {
    local words
    read -ra words < <(recipe 'Before you start' 2)
    start pipeline "$PIPELINES/${words[0]#endpipe-}" "${words[@]:1}" --namespace "$NS"
}

# serve HEADING SERVICE KIND PORT: applies that recipe, changed by the sed script $EDIT, and starts a
# client of the primary at $A, or at $VIA if a pooler stands before it.
serve() {
    SERVICE=$2 KIND=$3
    make_table "$KIND" "$A"
    recipe "$1" | sed "${EDIT:-}" | kubectl -n "$NS" create -f -
    eventually prints "${VIA:-$A}" ready_in "$SERVICE"
    watch_slices "$SERVICE"
    start_client client "$KIND" "$(cluster_ip "$SERVICE")" "$4"
}

# serve_postgres: a primary at $A and its standby at $B. Both log each connection.
serve_postgres() {
    postgres_new "$A" log_connections=on
    postgres_standby "$B" "$A" log_connections=on
    serve "$STREAMING" pg-primary postgres 5432
    eventually prints "$B" ready_in pg-replicas
    kubectl -n "$NS" delete service pg-replicas # so that every probe that is logged is pg-primary's
}

# annotate KEY=VALUE...
annotate() { kubectl -n "$NS" annotate --overwrite service "$SERVICE" "${@/#/endpoint-controller/}"; }

# The addresses that have been ready, in turn. Two at once would be joined by a plus sign.
primaries_so_far() { ready_versions | tr ' ' + | grep . | uniq | xargs; }

# warning REASON [PATTERN]: the message of the newest such Event of the Service.
warning() {
    api "/api/v1/namespaces/$NS/events" | jq -er --arg service "$SERVICE" --arg reason "$1" --arg pattern "${2:-}" '
        .items | map(select(.involvedObject.name == $service and .reason == $reason and (.message | test($pattern))))
        | max_by(.metadata.resourceVersion | tonumber).message'
}

# offered_command ADDRESS: the command with which the newest refusal of that server ends.
offered_command() {
    { warning StalePrimary "accept-primary=$1:" || warning TwoPrimaries "accept-primary=$1:"; } | grep -o 'kubectl .*'
}

# await_probe_logins COUNT ADDRESS: waits until a PostgreSQL with log_connections has had that many more.
await_probe_logins() { eventually -t 60 has_probe_logins "$2" $(($(probe_logins_at "$2") + $1)); }
probe_logins_at() { grep -c 'authorized: user=probe' "$1.err" || true; }
has_probe_logins() { (($(probe_logins_at "$1") >= $2)); }

# await_writes COUNT: waits until the client has tried that many more, at up to ten a second.
await_writes() { eventually -t 60 has_tried $(($(wc -l <client.out) + $1)); }
has_tried() { (($(wc -l <client.out) >= $1)); }

# client_reaches ADDRESS: waits until the client's writes arrive there through the Service.
client_reaches() {
    eventually -t 60 prints "$1" ready_in "$SERVICE"
    eventually -t 60 has_latest_write client "$KIND" "$1"
}

# await_withdrawal: waits until kube-proxy itself refuses the Service's clients. A server that is back
# sooner than that has never left the Service, and gets writes before any probe has seen it.
await_withdrawal() {
    eventually prints '' ready_in "$SERVICE"
    eventually eval "nft list map ip kube-proxy no-endpoint-services | grep -F $NS/$SERVICE"
}

# write_count ADDRESS
write_count() { stored_values "$KIND" "$1" | wc -l; }

# has_every_write ADDRESS: stops the client. That server must hold all that was acknowledged to it.
has_every_write() {
    eventually has_latest_write client "$KIND" "$1"
    stop client
    assert_equal "$(client_report client "$KIND" "$1" | jq -c '{lost}')" '{"lost":0}'
}

# postgres_switchover FROM TO: a clean shutdown sends the standby every write, so none is lost.
postgres_switchover() {
    eventually prints streaming postgres_sql "$1" 'SELECT state FROM pg_stat_replication'
    postgres_stop "$1"
    postgres_sql "$2" 'SELECT pg_promote()'
}

# postgres_follow ADDRESS PRIMARY: starts a former primary that was shut down cleanly as a standby.
postgres_follow() {
    touch "$1/standby.signal"
    postgres_start "$1" "primary_conninfo=host=$2 user=admin" log_connections=on
}
