#!/usr/bin/env bats
# What pools of real database clients go through, with stock settings and a query always in flight.
# The Service has role: primary and no on-down. The clients, the node and the servers each have a
# network namespace of their own.
# Prepare: scripts/binaries mysql

load ../helpers/common
load ../helpers/processes
load ../helpers/traffic
load ../helpers/hosts
load ../helpers/databases
load ../helpers/failovers

A=$A4 B=$B4 POOL=6
export ON_DATABASE_HOST="become_on servers"

setup_file() {
    cluster_up
    hosts_up
    cluster start-proxy
}

teardown_file() {
    hosts_down
    cluster_down
}

setup() {
    common_setup
    export ENDPIPE_NAMESPACE=$NS ENDPIPE_MEMORY_NAMESPACE=$NS
    db_profile db
    sed -i 's,192.0.2.0/24,203.0.113.0/24,' profiles/db.yaml
}

teardown() {
    local name
    for name in member-*.pid; do
        if [[ -f $name ]]; then stop "${name%.pid}" || true; fi
    done
    if [[ -f frozen ]]; then thaw; fi
    firewall servers
    common_teardown
}

ready_is() {
    api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices" |
        prints "$1" jq -r '[.items[].endpoints[]? | select(.conditions.ready) | .addresses[0]] | join(" ")'
}

# serve_to_pool CHECK PORT: the Service db at $db, with server A as its primary.
serve_to_pool() {
    service db "del(.spec.selector) | .spec.ports = [{port: $2}] | .metadata.annotations = ({enable: \"true\",
        targets: \"$A, $B\", check: \"$1\", profile: \"db\", role: \"primary\", interval: \"500ms\"}
        | with_entries(.key |= \"endpoint-controller/\" + .))" | put
    start_disconnect
    start targets "$PIPELINES/targets" --allow 203.0.113.0/24 --profiles profiles --metrics-address 127.0.0.1:9090
    eventually ready_is "$A"
    db=$(cluster_ip db)
    eventually accepts clients "$db:$2"
}

# One member of a pool. It has no timeout, keeps its connection through errors, connects again only when
# that breaks, and prints the server and the process of each write.
member() {
    local query='INSERT INTO writes SELECT pg_sleep(0.2) RETURNING inet_server_addr(), pg_backend_pid();'
    local deadline=$((SECONDS + 600))
    trap - DEBUG
    trap 'kill $!; exit' TERM
    while ((SECONDS < deadline)); do
        become_on clients env -u PGCONNECT_TIMEOUT psql -XAtq -h "$db" -U admin 'dbname=postgres application_name=pool' \
            < <(yes "$query") &
        wait $! || sleep 0.2
    done
}

# postgres_pool [SETTING=VALUE]...
postgres_pool() {
    local n
    postgres_new "$A" "$@"
    make_table postgres "$A"
    postgres_standby "$B" "$A" "$@"
    serve_to_pool postgres 5432
    for ((n = 1; n <= POOL; n++)); do start "member-$n" member; done
    pool_writes_to "$A"
}

has_written() { tail -n "+$(($2 + 1))" "$1" | grep -q "^$3|"; }

# Every member makes a new write there.
pool_writes_to() {
    local file
    for file in member-*.out; do eventually -t 60 has_written "$file" "$(wc -l <"$file")" "$1"; done
}

pool_kept_its_sessions() {
    assert_equal "$(sort -u member-*.out | wc -l)" "$POOL"
    assert_equal "$(cat member-*.err disconnect.out)" ""
}

pool_sessions_on() { postgres_sql "$1" "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pool'"; }

freeze() {
    family_of "$(<"$A.pid")" >frozen
    xargs kill -STOP <frozen || true # a probe's session may have ended
}

thaw() {
    xargs kill -CONT <frozen || true
    rm frozen
}

endpipe_has_failed_a() { curl -fsS http://127.0.0.1:9090/metrics | grep "^endpipe_target_healthy.*address=\"$A\".* 0$"; }

# Returns once endpipe has given up on A, and ep-disconnect has had a look at what it then published.
outlast_the_check() {
    eventually -t 60 endpipe_has_failed_a
    run -0 "$PIPELINES/disconnect" --once
    assert_output ""
    ready_is "$A"
}

@test "a full primary: the pool keeps every session" {
    local n
    postgres_pool max_connections=12 superuser_reserved_connections=0
    for ((n = POOL; n < 12; n++)); do start "member-filler-$n" member; done
    outlast_the_check
    run ! postgres_sql "$A" 'SELECT 1'
    assert_output --partial 'too many clients'
    for ((n = POOL; n < 12; n++)); do stop "member-filler-$n" || true; done
    rm member-filler-*
    pool_writes_to "$A"
    pool_kept_its_sessions
}

@test "a frozen primary: once it thaws, the pool goes on in the same sessions" {
    postgres_pool
    freeze
    outlast_the_check
    thaw
    pool_writes_to "$A"
    pool_kept_its_sessions
}

@test "endpipe is cut off from the primary, and its clients are not: they notice nothing" {
    postgres_pool
    firewall servers input "ip saddr 203.0.113.1 ip daddr $A tcp dport 5432 drop"
    outlast_the_check
    pool_writes_to "$A"
    pool_kept_its_sessions
}

@test "a frozen primary that is replaced: nobody waits for it, and once it thaws it has no session of the pool" {
    postgres_pool
    freeze
    postgres_sql "$B" 'SELECT pg_promote()'
    pool_writes_to "$B"
    thaw
    eventually prints 0 pool_sessions_on "$A"
    assert_equal "$(pool_sessions_on "$B")" "$POOL"
}

@test "a primary whose host is cut off is replaced: nobody waits for it, and its sessions end when it is back" {
    postgres_pool
    firewall servers input "ip daddr $A drop"
    postgres_sql "$B" 'SELECT pg_promote()'
    pool_writes_to "$B"
    firewall servers
    eventually -t 60 prints 0 pool_sessions_on "$A"
}

@test "a switchover that leaves the old primary running, read-only: the pool moves, and leaves no session" {
    postgres_pool
    postgres_sql "$A" 'ALTER SYSTEM SET default_transaction_read_only = on' 'SELECT pg_reload_conf()'
    # A write that had begun before that still commits, and the standby must get it.
    eventually prints 0 postgres_sql "$A" "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' OR backend_xid IS NOT NULL"
    eventually prints 1 postgres_sql "$A" 'SELECT count(*) FROM pg_stat_replication WHERE replay_lsn = pg_current_wal_flush_lsn()'
    postgres_sql "$B" 'SELECT pg_promote()'
    pool_writes_to "$B"
    eventually prints 0 pool_sessions_on "$A"
    assert_equal "$(postgres_sql "$B" 'SELECT count(*) >= '"$(cat member-*.out | wc -l)"' FROM writes')" t
}

# replicates_after_switchover SQL SWITCHOVER LOCK_WAITS CLIENT: a client holds a row's lock on A, which
# stalls A as B's replica until ep-disconnect acts. SQL and SWITCHOVER are functions, and LOCK_WAITS is a table.
replicates_after_switchover() {
    local sql=$1 statements
    "$sql" "$A" 'CREATE DATABASE app' 'CREATE USER app' 'GRANT ALL ON app.* TO app' \
        'CREATE TABLE app.stock (id int PRIMARY KEY, count int)' 'INSERT INTO app.stock VALUES (1, 0)'
    serve_to_pool mysql 3306
    mkfifo statements
    exec {statements}<>statements
    start member-1 become_on clients "$4" --no-defaults -BNn --skip-reconnect -h "$db" -u app app <statements
    echo "BEGIN; UPDATE stock SET count = 1; SELECT 'locked';" >&"$statements"
    eventually grep -x locked member-1.out

    kill -STOP "$(<disconnect.pid)"
    "$2" "$A" "$B"
    "$sql" "$B" 'UPDATE app.stock SET count = 2'
    eventually prints 1 "$sql" "$A" "SELECT count(*) FROM $3"
    kill -CONT "$(<disconnect.pid)"
    eventually prints 2 "$sql" "$A" 'SELECT count FROM app.stock'
    prints 0 "$sql" "$A" "SELECT count(*) FROM information_schema.processlist WHERE user = 'app'"
    eventually ready_is "$B"
}

@test "a MariaDB switchover with a transaction open: the old server frees its lock, and replication goes on" {
    mysql_new "$A"
    mysql_new "$B"
    mysql_follow "$B" "$A"
    replicates_after_switchover mysql_sql mysql_switchover information_schema.innodb_lock_waits mariadb
}

# oracle_follow ADDRESS PRIMARY
oracle_follow() {
    oracle_sql "$1" 'SET GLOBAL read_only = 1' \
        "CHANGE REPLICATION SOURCE TO source_host = '$2', source_user = 'replicator', source_auto_position = 1" 'START REPLICA'
}

# oracle_switchover FROM TO
oracle_switchover() {
    local position
    position=$(oracle_sql "$1" 'SET GLOBAL read_only = 1' "SELECT replace(@@gtid_executed, '\\n', '')")
    prints 0 oracle_sql "$2" "SELECT WAIT_FOR_EXECUTED_GTID_SET('$position', 30)"
    oracle_sql "$2" 'STOP REPLICA' 'RESET REPLICA ALL' 'SET GLOBAL read_only = 0'
    oracle_follow "$1" "$2"
}

@test "a MySQL switchover with a transaction open: the old server frees its lock, and replication goes on" {
    local address
    for address in "$A" "$B"; do
        oracle_new "$address" --server-id="${address##*.}" --gtid-mode=on --enforce-gtid-consistency
        oracle_sql "$address" 'CREATE USER replicator' 'GRANT REPLICATION SLAVE ON *.* TO replicator' 'RESET BINARY LOGS AND GTIDS'
    done
    oracle_follow "$B" "$A"
    replicates_after_switchover oracle_sql oracle_switchover performance_schema.data_lock_waits "$(installed mysql mysql)"
}
