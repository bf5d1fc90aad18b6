#!/usr/bin/env bats
# What real database servers tell the prober about themselves: which server each is, which writes it
# holds, and which server it copies from.
# shellcheck disable=SC2030,SC2031 # each test sets CHECK and PORT for itself

load ../../helpers/common
load ../../helpers/databases

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

setup() {
    common_setup
    db_profile good
}

# instance_of ADDRESS: fails if the server tells none.
instance_of() { reports "$1" .instance | grep -Ex '[0-9a-f]+'; }

flushed_on() { postgres_sql "$1" "SELECT pg_current_wal_flush_lsn() - '0/0'"; }

# The background writer may flush between the two questions, so callers try again.
reports_what_is_flushed() { prints "$(flushed_on $A)" reports "$1" .position; }

@test "postgres: a primary, its standby and a pooler, with no privilege and nothing in the log" {
    export CHECK=postgres PORT=5432
    postgres_new $A
    postgres_standby $B $A
    POOLER_SESSION='timezone=Asia/Tokyo datestyle=German' pgbouncer_start $C $A 'pool_mode = statement'
    cluster=$(postgres_sql $A 'SELECT system_identifier FROM pg_control_system()')
    eventually prints "[\"replica\",\"$cluster\",null,true,null]" reports $B '[.role, .cluster, .timeline, .replicating, .source]'
    prints "[\"primary\",\"$cluster\",1,null]" reports $A '[.role, .cluster, .timeline, .replicating]'
    eventually reports_what_is_flushed $A
    eventually reports_what_is_flushed $B
    instance=$(instance_of $A)
    prints "$instance" instance_of $C
    standby_instance=$(instance_of $B)
    assert_not_equal "$standby_instance" "$instance"
    refute grep -e ERROR -e 'unexpected EOF' $A.err $B.err
    db_profile wrong 'user: probe' 'password: wrong'
    finds auth $C --profile wrong

    postgres_sql $B 'SELECT pg_wal_replay_pause()'
    postgres_sql $A 'GRANT pg_read_all_stats TO probe'
    eventually reports_what_is_flushed $B
    postgres_sql $B 'SELECT pg_wal_replay_resume()'
    eventually prints "$A:5432" reports $B .source

    stop $C INT
    postgres_stop $A
    eventually prints '[false,null]' reports $B '[.replicating, .source]'
    postgres_start $A default_transaction_read_only=on
    eventually prints '["replica",null,false]' reports $A '[.role, .timeline, .replicating]'
    assert_not_equal "$(instance_of $A)" "$instance"
    postgres_sql $B 'SELECT pg_promote()'
    prints "[\"primary\",2,\"$standby_instance\"]" reports $B '[.role, .timeline, .instance]'

    # As on a managed database, which keeps some functions to itself.
    postgres_sql $B 'REVOKE EXECUTE ON FUNCTION pg_current_wal_flush_lsn FROM PUBLIC'
    prints "[true,\"$cluster\",null,null]" reports $B '[.passed, .cluster, .timeline, .position]'
}

@test "postgres: a former primary that cannot join its successor's timeline is not replicating" {
    export CHECK=postgres PORT=5432
    postgres_new $A
    postgres_standby $B $A
    eventually postgres_sql $B 'SELECT pg_promote()'
    postgres_sql $A 'CREATE TABLE only_here ()'
    postgres_stop $A
    touch $A/standby.signal
    postgres_start $A "primary_conninfo=host=$B user=admin"
    eventually grep 'forked off' $A.err
    eventually prints 1 postgres_sql $A 'SELECT count(*) FROM pg_stat_wal_receiver'
    prints '["replica",false]' reports $A '[.role, .replicating]'
}

@test "mysql: MariaDB and a copy of its disk, with no privilege and nothing in the log; the source needs a grant" {
    export CHECK=mysql PORT=3306
    mysql_new $A
    stop $A
    cp -a $A $B
    mysql_start $A
    mysql_start $B --read-only --server-id=11
    instance=$(instance_of $A)
    assert_not_equal "$(instance_of $B)" "$instance"
    prints '["primary","",null]' reports $A '[.role, .gtids, .replicating]'
    prints '["replica","",false]' reports $B '[.role, .gtids, .replicating]'

    mysql_sql $B 'SET GLOBAL server_id = 12'
    mysql_follow $B $A
    mysql_sql $A 'CREATE DATABASE app'
    eventually prints '["0-11-1",true,null]' reports $B '[.gtids, .replicating, .source]'
    mark=$(cat $A.err $B.err | wc -l)
    prints 0-11-1 reports $A .gtids
    prints replica reports $B .reason
    prints "$mark" eval "cat $A.err $B.err | wc -l"
    mysql_sql $A 'GRANT SLAVE MONITOR ON *.* TO probe'
    eventually prints "[true,\"$A:3306\"]" reports $B '[.replicating, .source]'
    mysql_sql $B 'STOP SLAVE SQL_THREAD'
    prints false reports $B .replicating
    prints "$instance" instance_of $A

    mysql_sql $B 'STOP SLAVE' 'SET GLOBAL read_only = 0' 'CREATE DATABASE later'
    prints 0-12-3,0-11-2 reports $B .gtids
    stop $B
    mysql_start $B --skip-log-bin --skip-slave-start --read-only
    prints 0-11-2 reports $B .gtids
    mysql_sql $B 'SET GLOBAL read_only = 0'
    prints '[true,null]' reports $B '[.passed, .gtids]'
}

@test "mysql: a probe makes no temporary table on the server's disk" {
    local CHECK=mysql PORT=3306 before
    tables_on_disk() { mysql_sql $A "SHOW GLOBAL STATUS LIKE 'Created_tmp_disk_tables'"; }
    mysql_new $A
    before=$(tables_on_disk)
    instance_of $A
    prints "$before" tables_on_disk
}

@test "mysql: a replica that never lists its channels is still a replica" {
    export CHECK=mysql PORT=3306
    local greeting='\x2f\0\0\0\x0a9\0id..12345678\0\0\x02...\x0b\0...........123456789012\0' ok='\x01\0\0\x02\0'
    local columns='\x01\0\0\0\x02\x01\0\0\0\xfe' more='\x05\0\0\0\xfe\0\0\x08\0' last='\x05\0\0\0\xfe\0\0\0\0'
    printf '%b' "$greeting$ok" "$columns$more" "$columns"'\x04\0\0\0\x011\x010'"$more" "$columns$last" >reply
    start silent socat "TCP-LISTEN:$PORT,bind=$A,fork,reuseaddr" 'SYSTEM:cat reply; cat >asked'
    eventually listens_on "$A:$PORT"
    TIMEOUT_MS=500 eventually prints replica reports $A .reason
    eventually grep -a 'SHOW REPLICA STATUS' asked
}

@test "redis: a replica names its master and tells its link, under the least ACL and with no denial" {
    export CHECK=redis PORT=6379
    local user=(--user probe on ">$PROBE_PASSWORD" +ping +role)
    redis_start $A "${user[@]}"
    redis_start $B "${user[@]}" --replicaof $A 6379
    eventually prints "[\"replica\",true,\"$A:6379\"]" reports $B '[.role, .replicating, .source]'
    prints '["primary",null,null]' reports $A '[.role, .instance, .replicating]'
    for address in $A $B; do prints '' redis-cli -h "$address" acl log; done
    stop $A
    eventually prints "[false,\"$A:6379\"]" reports $B '[.replicating, .source]'
    redis-cli -e -h $B replicaof 'not a host' 6379
    prints '["replica",null]' reports $B '[.reason, .source]'
}
