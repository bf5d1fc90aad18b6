#!/usr/bin/env bats
# Servers that claim to be the primary and lack acknowledged writes: the client must never reach one.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12

@test "a replica that is promoted for a drill gets nothing, even while the primary restarts" {
    local copied
    serve_postgres
    postgres_sql $B 'SELECT pg_promote()'
    copied=$(write_count $B)
    eventually warning TwoPrimaries "$B"
    await_writes 140 # longer than a handover takes
    assert_equal "$(ready_versions | uniq)" $A
    assert_equal "$(sed -n '/acknowledged/,$p' client.out | cut -d ' ' -f 3 | uniq)" acknowledged

    postgres_stop $A
    eventually prints '' ready_in pg-primary
    await_probe_logins 5 $B
    postgres_start $A log_connections=on
    client_reaches $A
    prints "$copied" write_count $B
    postgres_stop $B
    await_probe_logins 5 $A
    has_every_write $A
    assert_equal "$(primaries_so_far)" $A
}

@test "a replica that is drained for a drill changes nothing" {
    EDIT="s|role: primary|&\n    endpoint-controller/drain: $B|" serve_postgres
    postgres_sql $B 'SELECT pg_promote()'
    await_probe_logins 5 $B
    postgres_stop $B
    postgres_standby $B $A log_connections=on
    kubectl -n "$NS" annotate service pg-primary endpoint-controller/drain-
    await_probe_logins 3 $B
    assert_equal "$(ready_versions | uniq)" $A
    postgres_switchover $A $B
    has_every_write $B
}

@test "a PostgreSQL primary that comes back empty gets nothing, and its promoted replica gets the client" {
    serve_postgres
    postgres_stop $A
    await_withdrawal
    rm -r $A
    postgres_new $A log_connections=on
    make_table postgres $A
    eventually warning StalePrimary "$A"
    await_probe_logins 5 $A
    prints '' ready_in pg-primary
    postgres_sql $B 'SELECT pg_promote()'
    has_every_write $B
    prints 0 write_count $A
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "a PostgreSQL primary that comes back from an old copy gets nothing, however far its log then grows" {
    local kept
    serve_postgres
    pg_basebackup -D old-copy -h $A -U admin --checkpoint=fast --no-sync --no-manifest
    for _ in 1 2 3; do await_writes 2; postgres_sql $A 'SELECT pg_switch_wal()'; done
    await_probe_logins 2 $A
    await_probe_logins 2 $B
    postgres_stop $A
    postgres_stop $B # so that it does not try to follow the old copy
    await_withdrawal
    rm -r $A && mv old-copy $A
    postgres_start $A log_connections=on
    eventually warning StalePrimary "$A"
    kept=$(write_count $A)
    for _ in {1..8}; do postgres_sql $A 'CREATE TEMP TABLE filler ()' 'SELECT pg_switch_wal()'; done
    await_probe_logins 5 $A
    prints '' ready_in pg-primary
    postgres_start $B primary_conninfo=
    eventually postgres_sql $B 'SELECT pg_promote()'
    has_every_write $B
    prints "$kept" write_count $A
}

@test "a MariaDB primary that comes back empty gets nothing, and its promoted replica gets the client" {
    mysql_new $A
    mysql_new $B
    mysql_follow $B $A
    serve 'MySQL and MariaDB' mysql-primary mysql 3306
    await_writes 30
    mysql_sql $B "DO MASTER_GTID_WAIT('$(mysql_sql $A 'SET GLOBAL read_only = 1' 'SELECT @@gtid_binlog_pos')', 30)" 'STOP SLAVE'
    stop $A
    await_withdrawal
    rm -r $A
    mysql_new $A
    make_table mysql $A
    eventually warning StalePrimary "$A"
    await_writes 30
    prints '' ready_in mysql-primary
    mysql_sql $B 'RESET SLAVE ALL' 'SET GLOBAL read_only = 0'
    has_every_write $B
    prints 0 write_count $A
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "a former PostgreSQL primary gets nothing while the true one is down, whatever happens to the Service" {
    local kept address
    serve_postgres
    postgres_switchover $A $B
    client_reaches $B
    postgres_start $A log_connections=on
    kept=$(write_count $A)
    eventually warning StalePrimary "$A"
    postgres_stop $B
    eventually prints '' ready_in pg-primary
    has_slice() { [[ $(slices_of pg-primary) ]]; }
    is_still_refused() { eventually has_slice && await_probe_logins 4 $A && prints '' ready_in pg-primary; }

    stop pipeline
    start_pipeline
    is_still_refused

    annotate enable=false
    eventually prints '' slices_of pg-primary
    annotate enable=true
    is_still_refused

    stop pipeline
    kubectl -n "$NS" delete endpointslices,endpoints --all
    start_pipeline
    is_still_refused

    # No garbage collector runs here, so the test removes what the Service owned.
    address=$(cluster_ip pg-primary)
    stop pipeline
    kubectl -n "$NS" delete services,endpointslices,endpoints --all
    start_pipeline
    recipe "$STREAMING" | sed "/^---/,\$d; s/^spec:/&\n  clusterIP: $address/" | kubectl -n "$NS" create -f -
    is_still_refused

    postgres_start $B
    has_every_write $B
    prints "$kept" write_count $A
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "a former MariaDB primary that has written on alone gets nothing, though the true one died unseen" {
    local kept
    mysql_new $A
    mysql_new $B
    mysql_follow $B $A
    serve 'MySQL and MariaDB' mysql-primary mysql 3306
    mysql_sql $B "DO MASTER_GTID_WAIT('$(mysql_sql $A 'SET GLOBAL read_only = 1' 'SELECT @@gtid_binlog_pos')', 30)" \
        'STOP SLAVE' 'RESET SLAVE ALL' 'SET GLOBAL read_only = 0'
    client_reaches $B
    await_writes 30
    stop pipeline KILL || true
    stop $B

    # Its sequence number passes that of its successor.
    mysql_sql $A 'SET gtid_seq_no = 100000' 'CREATE DATABASE alone' 'SET GLOBAL read_only = 0'
    kept=$(write_count $A)
    start_pipeline
    eventually warning StalePrimary "$A"
    eventually prints '' ready_in mysql-primary
    await_writes 30
    mysql_start $B
    has_every_write $B
    prints "$kept" write_count $A
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "of two healthy clusters the target is served, however slowly it answers, and the backup is not" {
    local n
    postgres_new $A log_connections=on pre_auth_delay=1
    postgres_new $B log_connections=on
    make_table postgres $B
    EDIT="/^---/,\$d; s|targets: .*|targets: $A\n    endpoint-controller/backups: $B\n    endpoint-controller/timeout: 10s|"
    serve "$STREAMING" pg-primary postgres 5432
    for n in {1..5}; do recipe "$STREAMING" | sed "$EDIT; s/pg-primary/pg-$n/" | kubectl -n "$NS" create -f -; done
    for n in {1..5}; do eventually prints $A ready_in "pg-$n"; done
    postgres_stop $A
    eventually prints '' ready_in pg-primary
    await_probe_logins 30 $B
    postgres_start $A
    has_every_write $A
    prints 0 write_count $B
    assert_equal "$(primaries_so_far)" $A
}
