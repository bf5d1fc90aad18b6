#!/usr/bin/env bats
# The recipes in docs/databases.md, with the real servers behind kube-proxy and ep-disconnect.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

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

# serve HEADING SERVICE KIND PORT: applies that recipe, and starts a client of the primary at $A.
serve() {
    make_table "$3" $A
    recipe "$1" | sed "${EDIT:-}" | kubectl -n "$NS" create -f -
    eventually prints $A ready_in "$2"
    watch_slices "$2"
    start_client client "$3" "$(cluster_ip "$2")" "$4"
}

# The addresses that have been ready, in turn. Two at once would be joined by a plus sign.
primaries_so_far() { ready_versions | tr ' ' + | grep . | uniq | xargs; }

has_event() { api "/api/v1/namespaces/$NS/events" | jq -e --arg reason "$1" 'any(.items[]; .reason == $reason)'; }

@test "Patroni: a pooled client follows a switchover, and leaves a primary whose Patroni is killed" {
    patroni_new $A $B
    serve Patroni pg-primary postgres 5432
    eventually prints $B ready_in pg-replicas
    patroni_switchover $A $B
    eventually prints $B ready_in pg-primary
    eventually writes_to client postgres $B
    eventually prints $A ready_in pg-replicas
    assert_equal "$(primaries_so_far)" "$A $B"

    kill_patroni $B
    eventually -t 60 patroni_is $A primary
    eventually writes_to client postgres $A
    assert_equal "$(postgres_sql $B 'SELECT pg_is_in_recovery()')" f
    stop_orphaned_postgres $B
    assert_equal "$(primaries_so_far)" "$A $B $A"
}

@test "streaming replication: a stale primary gets nothing, though the true one is down and endpipe restarts" {
    postgres_new $A
    postgres_standby $B $A
    serve 'PostgreSQL with streaming replication' pg-primary postgres 5432
    eventually prints $B ready_in pg-replicas
    follow databases 'PostgreSQL with streaming replication' 2

    postgres_sql $B 'SELECT pg_promote()'
    eventually writes_to client postgres $B
    eventually prints $B ready_in pg-primary
    eventually has_event StalePrimary

    postgres_stop $B
    eventually prints '' ready_in pg-primary
    stop pipeline
    postgres_sql $A 'ALTER SYSTEM SET log_connections = on' 'SELECT pg_reload_conf()'
    start_pipeline
    eventually awk '/authorized: user=probe/ { probes++ } END { exit probes < 10 }' $A.err
    postgres_start $B
    eventually writes_to client postgres $B
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "a PostgreSQL cluster that is made anew gets traffic, though its timeline is lower" {
    postgres_new $B
    postgres_standby $A $B
    eventually postgres_sql $A 'SELECT pg_promote()'
    postgres_stop $B
    serve 'PostgreSQL with streaming replication' pg-primary postgres 5432
    postgres_stop $A
    postgres_new $C
    make_table postgres $C
    eventually writes_to client postgres $C
    assert_equal "$(primaries_so_far)" "$A $C"
}

@test "PostgreSQL in pods: the Service follows a promotion" {
    postgres_new $A
    postgres_standby $B $A
    { pod pg-1 $A && pod pg-2 $B; } | put
    EDIT='s/targets: .*/selector: app=pg/' serve 'PostgreSQL with streaming replication' pg-primary postgres 5432
    eventually prints $B ready_in pg-replicas
    postgres_sql $B 'SELECT pg_promote()'
    eventually writes_to client postgres $B
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "Sentinel: a pooled client leaves the old master, and one that restarts as a master gets nothing" {
    local new
    sentinel_new $A $B $C
    serve 'Redis and Valkey with Sentinel' redis-primary redis 6379
    redis-cli -e -h $A -p 26379 sentinel failover cache
    eventually eval "[[ \$(sentinel_master $B) != $A ]]"
    new=$(sentinel_master $B)
    eventually prints "$new" ready_in redis-primary
    stop $A
    redis_start $A
    eventually writes_to client redis "$new"
    eventually -t 60 redis_is_linked $A
    assert_equal "$(primaries_so_far)" "$A $new"
}

@test "MariaDB: a pooled client follows a promotion, and a second writable server is a warning" {
    mysql_new $A
    mysql_new $B
    mysql_follow $B $A
    serve 'MySQL and MariaDB' mysql-primary mysql 3306
    mysql_switchover $A $B
    eventually prints $B ready_in mysql-primary
    eventually writes_to client mysql $B
    mysql_sql $A 'SET GLOBAL read_only = 0'
    eventually has_event TwoPrimaries
    stop client
    assert_equal "$(client_report client mysql $B | jq -c '[.lost, .stranded]')" '[0,0]'
    assert_equal "$(primaries_so_far)" "$A $B"
}
