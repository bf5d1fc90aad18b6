#!/usr/bin/env bats
# The mysql and redis checks against Galera, MySQL and Valkey. Debian has only the first; conda-forge
# has the others, as mysql-server, mysql-client and valkey-server.
# shellcheck disable=SC2030,SC2031 # each test sets CHECK and PORT for itself

load ../helpers/common
load ../helpers/databases

A=192.0.2.11 B=192.0.2.12

setup() {
    common_setup
    db_profile good
    db_profile wrong 'user: probe' 'password: wrong'
}

@test "Galera: a node passes only while it is Synced" {
    export CHECK=mysql PORT=3306
    mysql_new $A --wsrep-on --wsrep-provider=/usr/lib/galera/libgalera_smm.so --binlog-format=row \
        --wsrep-cluster-address=gcomm:// --wsrep-node-address=$A --wsrep-provider-options=gcache.size=1M
    finds ok $A --profile good
    mysql_sql $A 'SET GLOBAL wsrep_desync = on'
    finds not-synced $A --profile good
    mysql_sql $A 'SET GLOBAL wsrep_desync = off'
    eventually finds ok $A --profile good --role primary
}

@test "MariaDB: a full server is told from a wrong password, and failing probes never get us blocked" {
    export CHECK=mysql PORT=3306
    server_certificate $A
    mysql_new $A --ssl-cert="$PWD/server.crt" --ssl-key="$PWD/server.key" --max-connect-errors=2 --max-connections=10
    for _ in 1 2 3 4; do
        finds ok $A
        finds tls $A --profile good --check-tls verify
        finds auth $A --profile wrong
        assert_output --partial "password is wrong"
    done
    finds ok $A --profile good
    for n in {1..10}; do start "sleeper-$n" mariadb --no-defaults -S $A/socket -u root -e 'DO SLEEP(200)'; done
    eventually finds full $A --profile good
    for n in {1..10}; do stop "sleeper-$n" KILL || true; done

    # Two connections that do break off are enough for a block, which is then named.
    eventually eval "socat -u -T 1 TCP:$A:3306 - | grep -a blocked"
    finds auth $A --profile good
    assert_output --partial "blocked this host"
}

@test "MySQL: caching_sha2_password under the RSA key, under TLS and from the cache" {
    [[ ${MYSQL_BIN:-} ]] || skip "MYSQL_BIN does not name the directory of MySQL's mysqld and mysql"
    export CHECK=mysql PORT=3306
    local server=("$MYSQL_BIN/mysqld" --no-defaults --user=root --datadir="$PWD/data" --innodb-use-native-aio=0)
    sql() { "$MYSQL_BIN/mysql" --no-defaults --default-character-set=utf8mb4 -BN -S data/socket -u root -e "$1"; }
    "${server[@]}" --initialize-insecure
    start mysqld with_host_names "${server[@]}" --bind-address=$A --socket=socket --mysqlx=off
    eventually -t 90 sql "CREATE USER probe IDENTIFIED BY '$PROBE_PASSWORD'"
    for tls in off insecure; do
        sql 'FLUSH PRIVILEGES' # empties the cache
        finds ok $A --profile good --role primary --check-tls $tls
        finds ok $A --profile good --role primary --check-tls $tls
        finds auth $A --profile wrong --check-tls $tls
        for _ in 1 2 3; do finds ok $A --check-tls $tls; done
    done
    finds tls $A --profile good --check-tls verify
    sql 'SET GLOBAL super_read_only = on'
    finds replica $A --profile good --role primary
    assert_equal "$(sql 'SELECT sum(sum_connect_errors + count_handshake_errors) FROM performance_schema.host_cache')" 0
}

@test "Valkey: a master and its replica" {
    [[ ${VALKEY_BIN:-} ]] || skip "VALKEY_BIN does not name the directory of valkey-server"
    export CHECK=redis PORT=6379
    export REDIS_SERVER=$VALKEY_BIN/valkey-server
    redis_start $A --user probe on ">$PROBE_PASSWORD" +ping +role
    redis_start $B --replicaof $A 6379
    eventually redis_is_linked $B
    finds ok $A --profile good --role primary
    finds auth $A --profile wrong
    finds replica $B --role primary
    finds ok $B --role replica
}
