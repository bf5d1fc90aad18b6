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

@test "redis: protected mode, a busy script and a failed save are down, and any other error gives its code" {
    export CHECK=redis PORT=6379
    redis_start $A --protected-mode yes
    finds not-serving $A
    assert_output --partial "protected mode (error DENIED)"
    redis_start $B --busy-reply-threshold 10
    start script redis-cli -h $B eval 'while true do end' 0
    eventually finds not-serving $B
    redis-cli -h $B script kill
    mkdir $B/dump.rdb
    redis-cli -h $B config set save '3600 1'
    redis-cli -h $B bgsave
    eventually finds not-serving $B
    stop $B KILL || true
    rmdir $B/dump.rdb
    redis_start $B --rename-command PING ''
    finds server-error $B
    assert_output --partial "error ERR"
}

@test "redis: a replica is linked also in Dragonfly's words" {
    export CHECK=redis PORT=6379
    for state in online:ok stable_sync:ok full_sync:not-synced connecting:not-synced; do
        word=${state%:*}
        replies "+PONG\r\n*4\r\n\$7\r\nreplica\r\n\$10\r\n$A\r\n\$4\r\n6379\r\n\$${#word}\r\n$word\r\n"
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
