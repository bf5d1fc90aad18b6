#!/usr/bin/env bats
# Routine work with the recipes in docs/databases.md: the Service follows it with no human.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

@test "Patroni: a pooled client follows a switchover, and leaves a primary whose Patroni is killed" {
    patroni_new $A $B
    stop pipeline
    ENDPIPE_METRICS_ADDRESS=127.0.0.1:9090 start_pipeline
    EDIT="s/, $C//" serve Patroni pg-primary postgres 5432
    eventually prints $B ready_in pg-replicas
    "$PIPELINES/why" --strict --exit-code -n "$NS" svc/pg-replicas
    curl -fsS -m 10 http://127.0.0.1:9090/metrics | grep -x 'endpipe_service_failed_endpoints{.*"pg-replicas"} 0'
    eventually has_latest_write client postgres $B # Patroni calls it a replica before it streams
    patroni_switchover $A $B
    eventually prints $B ready_in pg-primary
    eventually has_latest_write client postgres $B
    eventually prints $A ready_in pg-replicas
    assert_equal "$(primaries_so_far)" "$A $B"

    kill_patroni $B
    eventually -t 60 patroni_is $A primary
    eventually has_latest_write client postgres $A
    assert_equal "$(postgres_sql $B 'SELECT pg_is_in_recovery()')" f
    stop_orphaned_postgres $B
    assert_equal "$(primaries_so_far)" "$A $B $A"
}

@test "streaming replication: a failover, a failback and a restart lose no write" {
    serve_postgres
    follow databases 'PostgreSQL with streaming replication' 2
    postgres_switchover $A $B
    client_reaches $B
    postgres_follow $A $B
    postgres_switchover $B $A
    client_reaches $A
    postgres_follow $B $A
    postgres_stop $A
    postgres_start $A
    has_every_write $A
    assert_equal "$(primaries_so_far)" "$A $B $A"
}

@test "streaming replication: after a crash, the standby is served, and the rebuilt primary can return" {
    serve_postgres
    stop $A QUIT || true
    postgres_sql $B 'SELECT pg_promote()'
    client_reaches $B
    postgres_standby $A $B
    postgres_switchover $B $A
    client_reaches $A
    assert_equal "$(primaries_so_far)" "$A $B $A"
}

@test "a PostgreSQL cluster that is made anew on its only server gets traffic, though its timeline is lower" {
    postgres_new $B
    postgres_standby $A $B
    eventually postgres_sql $A 'SELECT pg_promote()'
    postgres_stop $B
    serve "$STREAMING" pg-primary postgres 5432
    postgres_stop $A
    eventually prints '' ready_in pg-primary
    rm -r $A
    postgres_new $A
    make_table postgres $A
    client_reaches $A
}

@test "two PgBouncers before one instance are one server, and either can carry the client" {
    local first=192.0.2.21 second=192.0.2.22
    postgres_new $A
    pgbouncer_start $first $A
    POOLER_SESSION=timezone=Asia/Tokyo pgbouncer_start $second $A
    EDIT="s/targets: .*/targets: $first, $second/; /^---/,\$d" VIA="$first $second" serve "$STREAMING" pg-primary postgres 5432
    await_writes 120 # longer than a rival may claim the role
    stop $first KILL || true
    eventually prints $second ready_in pg-primary
    eventually has_latest_write client postgres $A
    pgbouncer_start $first $A
    eventually prints "$first $second" ready_in pg-primary
    stop $second KILL || true
    eventually prints $first ready_in pg-primary
    has_every_write $A
    refute warning TwoPrimaries
    refute warning StalePrimary
}

@test "a PgBouncer that is paused for a switchover shows its client no error" {
    local pooler=192.0.2.21
    pooler_does() { psql -Xq -h $pooler -U admin pgbouncer -c "$1"; }
    serve_postgres
    stop client
    pgbouncer_start $pooler "$(cluster_ip pg-primary)" 'pool_mode = transaction' 'admin_users = admin'
    PATIENCE=60 start_client client postgres $pooler 5432
    pooler_does PAUSE
    postgres_switchover $A $B
    eventually prints $B postgres_sql "$(cluster_ip pg-primary)" 'SELECT host(inet_server_addr())'
    pooler_does RESUME
    await_writes 5
    has_every_write $B
    prints acknowledged eval "cut -d ' ' -f 3 client.out | sort -u"
}

@test "a ca-file that does not cover the primary's certificate is a warning, and costs the client nothing" {
    server_certificate $A
    cp ca.crt profiles/
    echo 'ca-file: ca.crt' >>profiles/db.yaml
    postgres_new $A ssl=on ssl_cert_file="$PWD/server.crt" ssl_key_file="$PWD/server.key"
    serve "$STREAMING" pg-primary postgres 5432
    kubectl -n "$NS" delete service pg-replicas
    (mkdir other && cd other && server_certificate $A && mv ca.crt ../profiles/)
    eventually warning BadProfile ca-file
    eventually awk '/could not accept SSL connection/ { probes++ } END { exit probes < 8 }' $A.err
    has_every_write $A
    assert_equal "$(ready_versions | uniq)" $A
    assert_equal "$(sed -n '/acknowledged/,$p' client.out | cut -d ' ' -f 3 | uniq)" acknowledged
}

@test "PostgreSQL in pods: the Service follows a promotion" {
    postgres_new $A
    postgres_standby $B $A
    { pod pg-1 $A && pod pg-2 $B; } | put
    EDIT='s/targets: .*/selector: app=pg/' serve "$STREAMING" pg-primary postgres 5432
    eventually prints $B ready_in pg-replicas
    postgres_switchover $A $B
    has_every_write $B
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
    eventually has_latest_write client redis "$new"
    eventually -t 60 redis_is_linked $A
    assert_equal "$(primaries_so_far)" "$A $new"
}

@test "Redis with no Sentinel: a failover and a failback lose no write" {
    redis_start $A
    redis_start $B --replicaof $A 6379
    eventually redis_is_linked $B
    EDIT=/sentinel-master/d serve 'Redis and Valkey with Sentinel' redis-primary redis 6379
    redis-cli -e -h $A failover to $B 6379
    client_reaches $B
    eventually redis_is_linked $A
    await_writes 30 # for the prober to see the former master follow
    redis-cli -e -h $B failover to $A 6379
    client_reaches $A
    has_every_write $A
    assert_equal "$(primaries_so_far)" "$A $B $A"
}

@test "MariaDB: a failover and a failback lose no write, and a second writable server is a warning" {
    mysql_new $A
    mysql_new $B
    mysql_follow $B $A
    serve 'MySQL and MariaDB' mysql-primary mysql 3306
    mysql_switchover $A $B
    client_reaches $B
    mysql_switchover $B $A
    client_reaches $A
    mysql_sql $B 'SET GLOBAL read_only = 0'
    eventually warning TwoPrimaries
    has_every_write $A
    assert_equal "$(primaries_so_far)" "$A $B $A"
}
