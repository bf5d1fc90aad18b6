#!/usr/bin/env bats
# The mysql and redis checks against Galera, MySQL and Valkey.
# Prepare: scripts/binaries mysql && scripts/binaries valkey
# shellcheck disable=SC2030,SC2031 # each test sets CHECK and PORT for itself

load ../helpers/common
load ../helpers/databases

A=192.0.2.11 B=192.0.2.12

setup() {
    common_setup
    db_profile good
    db_profile wrong 'user: probe' 'password: wrong' "${DB_CONSENT[@]}"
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
    mysql_sql $A 'SET GLOBAL wsrep_reject_queries = ALL'
    finds not-synced $A --profile good
    assert_output --partial "rejects queries (error 1047)"
    mysql_sql $A 'SET GLOBAL wsrep_reject_queries = NONE'
    finds ok $A --profile good
    mysql_sql $A 'SET GLOBAL read_only = on'
    prints '["replica",null]' reports $A '[.reason, .replicating]'
    mysql_sql $A "SET GLOBAL wsrep_cluster_address = 'gcomm://$B?pc.wait_prim=no'" # where no node runs
    eventually finds not-synced $A --profile good
    stop $A KILL || true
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
    export CHECK=mysql PORT=3306
    sql() { oracle_sql $A "$1"; }
    db_profile cautious 'user: probe' "password: '$PROBE_PASSWORD'"
    oracle_new $A
    for tls in off insecure; do
        sql 'FLUSH PRIVILEGES' # empties the cache
        warns_of_consent profile $A --profile cautious --check-tls $tls
        finds ok $A --profile good --role primary --check-tls $tls
        warns_of_consent ok $A --profile cautious --check-tls $tls
        finds ok $A --profile good --role primary --check-tls $tls
        finds auth $A --profile wrong --check-tls $tls
        for _ in 1 2 3; do finds ok $A --check-tls $tls; done
    done
    finds tls $A --profile good --check-tls verify
    sql 'SET GLOBAL super_read_only = on'
    finds replica $A --profile good --role primary
    sql 'SET GLOBAL super_read_only = off, GLOBAL offline_mode = on'
    finds not-serving $A --profile good
    sql 'GRANT CONNECTION_ADMIN ON *.* TO probe' # which lets the probe in, and still no client
    finds not-serving $A --profile good
    assert_equal "$(sql 'SELECT sum(sum_connect_errors + count_handshake_errors) FROM performance_schema.host_cache')" 0
}

@test "MySQL: tells its instance and its GTIDs with no privilege, and its source with one" {
    export CHECK=mysql PORT=3306
    local gtids=(--gtid-mode=on --enforce-gtid-consistency) instance
    oracle_new $A --gtid-mode=off
    prints '[true,"primary",null]' reports $A '[.passed, .role, .gtids]'
    oracle_sql $A 'CREATE USER replicator' 'GRANT REPLICATION SLAVE ON *.* TO replicator'
    stop $A
    cp -a $A $B
    oracle_start $A "${gtids[@]}"
    oracle_start $B "${gtids[@]}" --read-only
    prints '""' reports $A '.gtids | tojson'
    instance=$(reports $A .instance)
    assert_regex "$instance" '^[0-9a-f]+$'
    assert_not_equal "$(reports $B .instance)" "$instance"

    stop $B
    rm $B/auto.cnf
    oracle_start $B "${gtids[@]}" --read-only --server-id=2 --performance-schema=off
    assert_regex "$(reports $B .instance)" '^[0-9a-f]+$'
    oracle_sql $B 'CREATE DATABASE own' "CHANGE REPLICATION SOURCE TO source_host = '$A', source_user = 'replicator',
        source_auto_position = 1" 'START REPLICA'
    oracle_sql $A 'CREATE DATABASE app' "SET gtid_next = 'AUTOMATIC:batch_1'" 'CREATE DATABASE tagged'
    eventually oracle_sql $B 'USE tagged'
    prints "$(oracle_sql $B "SELECT REPLACE(@@gtid_executed, '\n', '')")" reports $B .gtids
    assert_regex "$(reports $B .gtids)" ',.*:batch_1:1|:batch_1:1,'
    mark=$(wc -l <$B.err)
    prints '["replica",null,null]' reports $B '[.reason, .replicating, .source]'
    oracle_sql $B 'GRANT REPLICATION CLIENT ON *.* TO probe'
    prints "[true,\"$A:3306\"]" reports $B '[.replicating, .source]'
    assert_equal "$(wc -l <$B.err)" "$mark"
    oracle_sql $B 'STOP REPLICA'
    prints false reports $B .replicating
    prints "$instance" reports $A .instance

    # Each gap makes the set longer, here to more than the prober keeps.
    oracle_sql $A "SET GLOBAL gtid_purged = '+00000000-0000-0000-0000-000000000001:$(seq -s : 100001 2 140001)'"
    prints '[true,null]' reports $A '[.passed, .gtids]'
}

@test "MySQL: a replica that applies late lags, and one whose source is gone follows no primary" {
    export CHECK=mysql PORT=3306
    local replica=("$B" --profile good --role replica --max-lag 1s)
    oracle_new $A
    oracle_sql $A 'CREATE USER replicator' 'GRANT REPLICATION SLAVE ON *.* TO replicator' 'RESET BINARY LOGS AND GTIDS'
    stop $A
    cp -a $A $B
    rm $B/auto.cnf
    oracle_start $A
    oracle_start $B --read-only --server-id=2
    oracle_sql $B "CHANGE REPLICATION SOURCE TO source_host = '$A', source_user = 'replicator', source_delay = 3600" \
        'START REPLICA'
    oracle_sql $A 'CREATE DATABASE late'
    finds ok "${replica[@]}"
    assert_output --partial "lacks REPLICATION CLIENT"
    oracle_sql $B 'GRANT REPLICATION CLIENT ON *.* TO probe'
    eventually finds lag "${replica[@]}"
    oracle_sql $B 'STOP REPLICA' 'CHANGE REPLICATION SOURCE TO source_delay = 0' 'START REPLICA'
    eventually oracle_sql $B 'USE late'
    eventually finds ok "${replica[@]}"
    stop $A KILL || true
    eventually finds not-synced "${replica[@]}"
}

@test "Valkey: a master and its replica" {
    export CHECK=redis PORT=6379
    use_valkey
    redis_start $A --user probe on ">$PROBE_PASSWORD" +ping +role
    redis_start $B --replicaof $A 6379
    eventually redis_is_linked $B
    finds ok $A --profile good --role primary
    finds auth $A --profile wrong
    finds replica $B --role primary
    finds ok $B --role replica
    db_profile good 'user: default' 'password: any' "${DB_CONSENT[@]}"
    prints "[true,\"$A:6379\"]" reports $B '[.replicating, .source]'
}
