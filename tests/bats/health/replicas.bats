#!/usr/bin/env bats
# role: replica with real servers: a replica is ready while it follows a primary and keeps up.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/databases

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

# readers CHECK PORT [KEY=VALUE]...
readers() {
    stages --profiles profiles < <(checked db "check=$1" role=replica interval=100ms timeout=20s max-lag=1s "${@:3}" \
        ".spec.ports[0].targetPort = $2")
}

stands() { verdicts_now | grep -x "$*"; }

# newest ADDRESS MEMBER: of the last VERDICT.
newest() { records VERDICT health.out | jq -rs --arg address "$1" "map(select(.address == \$address)) | last.$2"; }

# The probes of another Service, ten a second at most, tell that more than max-lag has passed.
start_clock() {
    backends
    checked clock check=http targets=192.0.2.20 interval=100ms | change ADDED
}

outwait_max_lag() { await_probes 20 192.0.2.20; }

setup() {
    common_setup
    db_profile good
}

@test "postgres: a standby leaves when it applies late or loses its receiver, and not for an idle or lost primary" {
    postgres_new $A
    postgres_standby $B $A
    postgres_standby $C $A
    readers postgres 5432 profile=good targets=$A,$B,$C
    start_clock
    eventually stands $B ready ok
    eventually stands $C ready ok
    outwait_max_lag
    refute grep '"reason":"lag"' health.out
    prints 0 newest $B lagSeconds

    postgres_sql $B "ALTER SYSTEM SET recovery_min_apply_delay = '1h'" 'SELECT pg_reload_conf()'
    eventually prints 1h postgres_sql $B 'SHOW recovery_min_apply_delay'
    postgres_sql $A 'CREATE TABLE late ()'
    eventually stands $B not-ready lag
    (($(newest $B lagSeconds) >= 1))
    CHECK=postgres PORT=5432 finds lag $B --profile good --role replica --max-lag 1s
    postgres_sql $B 'ALTER SYSTEM RESET recovery_min_apply_delay' 'SELECT pg_reload_conf()'
    eventually stands $B ready ok

    postgres_sql $B "ALTER SYSTEM SET primary_conninfo = ''" 'SELECT pg_reload_conf()'
    eventually stands $B not-ready not-synced
    postgres_stop $A
    eventually prints false newest $C replicating
    outwait_max_lag
    stands $C ready ok
    stands $B not-ready not-synced
    refute grep ERROR $A.err $B.err $C.err
}

@test "mysql: a missing grant is named and withdraws nothing; with it, a late replica leaves" {
    mysql_new $A
    stop $A
    cp -a $A $B
    mysql_start $A
    mysql_start $B --read-only
    CHECK=mysql PORT=3306 finds not-synced $B --profile good --role replica
    mysql_follow $B $A
    mysql_sql $B 'STOP SLAVE' 'CHANGE MASTER TO master_delay = 3600' 'START SLAVE'
    mysql_sql $A 'CREATE DATABASE late'
    readers mysql 3306 profile=good targets=$A,$B
    eventually eval "events <health.out | grep '^MissingGrant: on $B.* SLAVE MONITOR'"
    eventually stands $B ready ok

    mysql_sql $B 'SET sql_log_bin = 0' 'GRANT SLAVE MONITOR ON *.* TO probe'
    eventually stands $B not-ready lag
    eventually prints '[]' eval 'records STATUS health.out | jq -cs "[last.problems[].reason] - [\"AllTargetsDown\"]"'
    mysql_sql $B 'STOP SLAVE' 'CHANGE MASTER TO master_delay = 0' 'START SLAVE'
    eventually stands $B ready ok
    mysql_sql $B 'STOP SLAVE' 'RESET SLAVE ALL'
    eventually stands $B not-ready not-synced
}

@test "redis: a replica that applies nothing leaves, and one that has lost its master stays while it serves reads" {
    local user=(--user probe on ">$PROBE_PASSWORD" +ping +role)
    redis_start $A "${user[@]}"
    redis_start $B "${user[@]}" --replicaof $A 6379
    eventually redis_is_linked $B
    redis-cli -e -h $A set early 1
    eventually prints 1 redis-cli -h $B get early
    readers redis 6379 profile=good targets=$A,$B
    start_clock
    eventually stands $B ready ok

    redis-cli -e -h $B client pause 600000 write
    redis-cli -e -h $A set late 1
    eventually stands $B not-ready lag
    redis-cli -e -h $B client unpause
    eventually stands $B ready ok

    stop $A KILL || true
    eventually prints false newest $B replicating
    outwait_max_lag
    stands $B ready ok
    redis-cli -e -h $B config set replica-serve-stale-data no
    eventually eval "verdicts_now | grep '^$B not-ready'"
}
