#!/usr/bin/env bats
# A database that answers the probe and refuses clients is down, unless it is only full. Galera and
# MySQL are in tests/long/database-variants.bats.
# shellcheck disable=SC2030,SC2031 # each test sets CHECK and PORT for itself

load ../../helpers/common
load ../../helpers/health
load ../../helpers/databases

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

setup() {
    common_setup
    export CHECK=postgres PORT=5432
    db_profile good
    db_profile wrong 'user: probe' 'password: wrong' "${DB_CONSENT[@]}"
    db_profile app 'user: probe' "password: '$PROBE_PASSWORD'" 'database: app'
}

pooler_admin() { psql -Xq -h "$1" -U admin pgbouncer -c "$2"; }

# hba ADDRESS LINE...: the lines follow the one for the administrator.
hba() {
    local loaded
    loaded=$(postgres_sql "$1" 'SELECT pg_conf_load_time()')
    printf '%s\n' 'host all,replication admin all trust' "${@:2}" >"$1/pg_hba.conf"
    postgres_sql "$1" 'SELECT pg_reload_conf()'
    eventually prints t postgres_sql "$1" "SELECT pg_conf_load_time() > '$loaded'"
}

# replies BYTES: a stand-in at $C, for what no real server can be made to say here.
replies() {
    printf '%b' "$1" >reply
    listens_on "$C:$PORT" || start "stand-in-$PORT" socat "TCP-LISTEN:$PORT,bind=$C,fork,reuseaddr" 'SYSTEM:cat reply; cat >/dev/null'
    eventually listens_on "$C:$PORT"
}

@test "postgres: a closed database is down, one at its limit is full, and any other error gives its code" {
    postgres_new $A
    postgres_sql $A 'CREATE DATABASE app ALLOW_CONNECTIONS false'
    finds not-serving $A --profile app
    assert_output --partial "allows no connections (SQLSTATE 55000)"
    postgres_sql $A 'ALTER DATABASE app ALLOW_CONNECTIONS true CONNECTION LIMIT 0'
    finds full $A --profile app
    postgres_sql $A 'ALTER DATABASE app CONNECTION LIMIT -1' "ALTER DATABASE app SET session_preload_libraries = 'missing'"
    finds server-error $A --profile app
    assert_output --partial "SQLSTATE 58P01"
    postgres_sql $A 'ALTER DATABASE app RESET ALL' 'ALTER ROLE probe CONNECTION LIMIT 0'
    finds auth $A --profile app
    postgres_sql $A 'ALTER ROLE probe CONNECTION LIMIT -1 NOLOGIN'
    finds auth $A --profile app

    replies 'Ecould not fork new process for connection: Cannot allocate memory\n\0'
    finds full $C --check-tls off
    replies 'E\0\0\0\14Cab de\0\0'
    finds bad-reply $C --check-tls off
}

@test "PgBouncer: it is down if it has disabled the database or cannot log in to its server, but not if it refuses us" {
    postgres_new $A
    pgbouncer_start $B $A 'admin_users = admin' 'server_login_retry = 0.1'
    finds ok $B
    finds ok $B --profile good --role primary
    finds auth $B --profile wrong
    finds profile $B --profile app
    db_profile stranger 'user: stranger' 'password: any'
    finds auth $B --profile stranger

    pooler_admin $B 'DISABLE postgres'
    finds not-serving $B --profile good --role primary
    assert_output --partial "disabled the database"
    pooler_admin $B 'ENABLE postgres'

    # The first pooler has logged in before, and so fails only the query. The second fails the login.
    pgbouncer_start $C $A 'server_login_retry = 0.1'
    for refusal in "PASSWORD 'changed'" "PASSWORD '$PROBE_PASSWORD' NOLOGIN"; do
        postgres_sql $A "ALTER ROLE probe $refusal"
        pooler_admin $B RECONNECT
        finds not-serving $B --profile good
        finds not-serving $C --profile good
        finds auth $C --profile wrong
    done
    postgres_sql $A 'ALTER ROLE probe LOGIN'
    eventually finds ok $B --profile good
    postgres_stop $A
    eventually finds not-serving $B --profile good --timeout 1s
}

@test "a pooler that passes on its server's code is down only if it had accepted our login" {
    local error='E\0\0\0\x0c''C28P01\0\0'
    replies 'R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I'"$error"
    finds not-serving $C --profile good --check-tls off
    replies 'R\0\0\0\x0c\0\0\0\x05salt'"$error"
    finds auth $C --profile good --check-tls off
}

@test "PgBouncer: it is only full if its pool is, or its server" {
    postgres_new $A
    postgres_sql $A 'ALTER DATABASE postgres CONNECTION LIMIT 0'
    pgbouncer_start $B $A 'server_login_retry = 0.1' 'query_wait_timeout = 1' 'max_db_connections = 1'
    finds full $B --profile good
    postgres_sql $A 'ALTER DATABASE postgres CONNECTION LIMIT -1'
    eventually finds ok $B --profile good
    start sleeper psql -X -h $B -U admin postgres -c 'SELECT pg_sleep(200)'
    eventually prints 1 postgres_sql $A "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    finds full $B --profile good
    stop sleeper KILL || true
    postgres_stop $A
}

@test "postgres: with hostnossl it logs in again without TLS, unless TLS is required, and still keeps its secret" {
    server_certificate $A
    postgres_new $A ssl=on ssl_cert_file="$PWD/server.crt" ssl_key_file="$PWD/server.key"
    cp ca.crt profiles/
    db_profile cautious 'user: probe' "password: '$PROBE_PASSWORD'"
    db_profile trusting 'user: probe' "password: '$PROBE_PASSWORD'" 'ca-file: ca.crt'
    hba $A 'hostnossl all all all scram-sha-256'
    PGPASSWORD=$PROBE_PASSWORD psql -X -h $A -U probe postgres -c 'SELECT 1'
    finds ok $A --profile cautious --role primary
    finds auth $A --profile wrong
    finds auth $A --profile cautious --check-tls insecure
    finds auth $A --profile trusting
    hba $A 'hostnossl all all all password'
    warns_of_consent profile $A --profile cautious
    finds auth $A --profile trusting
    finds ok $A --profile good
    hba $A
    finds auth $A --profile good
}

@test "postgres: a Service's other TCP ports must accept a connection, unless check-port is set" {
    local ports='.spec.ports = [{name: "db", port: 5432, protocol: "TCP"}, {name: "pool", port: 6432, protocol: "TCP"},
        {name: "stats", port: 8125, protocol: "UDP"}]'
    postgres_new $A
    checked db check=postgres timeout=20s targets=$A "$ports" | settled >dead.out
    prints "$A not-ready connection-refused" verdicts <dead.out
    grep 'connection refused on port 6432' dead.out
    checked db check=postgres check-port=db timeout=20s targets=$A "$ports" | settled >named.out
    prints $A ready <named.out
    start pooler socat "TCP-LISTEN:6432,bind=$A,fork,reuseaddr" "TCP:$A:5432"
    eventually listens_on $A:6432
    checked db check=postgres timeout=20s targets=$A "$ports" | settled >alive.out
    prints $A ready <alive.out
}

@test "mysql: a Service's second port is tried without a handshake that the server would count as broken" {
    local ports='.spec.ports = [{name: "db", port: 3306, protocol: "TCP"}, {name: "extra", port: 3307, protocol: "TCP"}]'
    mysql_new $A --extra-port=3307
    checked db check=mysql profile=good timeout=20s targets=$A "$ports" | settled --profiles profiles >both.out
    prints $A ready <both.out
    prints 0 mysql_sql $A "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'Aborted_connects'"
}

@test "mysql: a server that aborts every session gives its error's code" {
    export CHECK=mysql PORT=3306
    mysql_new $A --init-connect='CALL missing()'
    finds server-error $A --profile good
    assert_output --partial "error 1184"
}

@test "mysql: a server that keeps its status to itself still tells its role" {
    export CHECK=mysql PORT=3306
    local greeting='\x2f\0\0\0\x0av\0id..abcdefgh\0\0\x02...\x0b\0...........abcdefghijkl\0' ok='\x01\0\0\x02\0'
    local denied='\x03\0\0\x01\xff\x76\x04' eof='\x01\0\0\x03\xfe'
    replies "$greeting$ok$denied"'\x01\0\0\x01\x02'"$eof"'\x04\0\0\x04\x010\x010'"$eof"
    finds ok $C --profile good
    assert_output --partial "it is the primary"
}

@test "mysql: a server whose limits forbid the query for its status still tells its role" {
    export CHECK=mysql PORT=3306
    mysql_new $A
    mysql_sql $A 'SET GLOBAL max_join_size = 1'
    run ! mysql_sql $A "SHOW GLOBAL STATUS LIKE 'wsrep_local_state'"
    assert_output --partial 'ERROR 1104'
    finds ok $A --profile good --role primary
}

@test "redis: protected mode and a busy script are down, and any other error gives its code" {
    export CHECK=redis PORT=6379
    redis_start $A --protected-mode yes
    finds not-serving $A
    assert_output --partial "protected mode (error DENIED)"
    redis_start $B --busy-reply-threshold 10
    start script redis-cli -h $B eval 'while true do end' 0
    eventually finds not-serving $B
    redis-cli -h $B script kill
    finish script
    stop $B
    redis_start $B --rename-command PING ''
    finds server-error $B
    assert_output --partial "error ERR"
}

# fail_to_save ADDRESS: the Redis there then refuses writes, and PING.
fail_to_save() {
    rm -f "$1/dump.rdb"
    mkdir "$1/dump.rdb"
    redis-cli -e -h "$1" config set save '3600 1'
    redis-cli -e -h "$1" bgsave
    eventually eval "redis-cli -h $1 ping | grep MISCONF"
}

@test "redis: a server that refuses only writes keeps its readers while no other can take its place" {
    export CHECK=redis PORT=6379
    redis_start $A
    redis_start $B --replicaof $A 6379
    eventually redis_is_linked $B
    redis-cli -e -h $A config set min-replicas-to-write 2
    redis-cli -h $A set key value | grep NOREPLICAS
    finds ok $A --role primary
    redis-cli -e -h $A config set min-replicas-to-write 0
    redis-cli -e -h $A set key value
    eventually prints value redis-cli -h $B get key

    stages < <(checked db check=redis role=primary interval=100ms timeout=20s targets=$A,$B '.spec.ports[0].targetPort = 6379')
    eventually prints $A ready_now
    fail_to_save $A
    fail_to_save $B
    for address in $A $B; do prints value redis-cli -h "$address" get key; done
    finds ok $B --role replica
    finds primary $A --role replica
    finds cannot-write $A --role primary
    eventually eval "verdicts_now | grep -x '$A ready all-down'"

    redis-cli -e -h $B config set save ''
    redis-cli -e -h $B replicaof no one
    eventually prints $B ready_now
    stop $A KILL || true
}

@test "redis: a node of a cluster that is down fails, and a missing grant is named and withdraws nothing" {
    export CHECK=redis PORT=6379
    local user=(--user probe on ">$PROBE_PASSWORD" +ping +role)
    redis_start $A "${user[@]}" --cluster-enabled yes
    redis-cli -h $A get key | grep CLUSTERDOWN
    finds not-synced $A
    assert_output --partial CLUSTERDOWN
    finds ok $A --profile good
    assert_output --partial "+cluster|info"
    redis-cli -e -h $A acl setuser probe '+cluster|info'
    finds not-synced $A --profile good
    redis-cli -e -h $A cluster addslotsrange 0 16383
    eventually redis-cli -e -h $A set key value
    finds ok $A --profile good

    redis_start $B "${user[@]}"
    finds ok $B --profile good
    prints '' redis-cli -h $B acl log
    refute eval "redis-cli -h $B info errorstats | grep errorstat_"
    redis_start $C --rename-command HELLO ''
    finds ok $C
}

@test "redis: a replica is linked also in Dragonfly's words" {
    export CHECK=redis PORT=6379
    for state in online:ok stable_sync:ok full_sync:not-synced connecting:not-synced; do
        word=${state%:*}
        replies "+PONG\r\n*4\r\n\$7\r\nreplica\r\n\$10\r\n$A\r\n\$4\r\n6379\r\n\$${#word}\r\n$word\r\n-ERR\r\n"
        finds "${state#*:}" $C
    done
}

@test "mongodb: an error gives its code, and a reply of another protocol is no error" {
    export CHECK=mongodb PORT=27017
    replies '\x24\0\0\0id..\x01\0\0\0\xdd\x07\0\0\0\0\0\0\0\x0f\0\0\0\x10code\0\x3b\0\0\0\0'
    finds server-error $C
    assert_output --partial "error 59"
    replies 'SSH-2.0-OpenSSH\r\n'
    finds bad-reply $C
}
