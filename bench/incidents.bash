# shellcheck shell=bash disable=SC2034,SC2154 # bench/failover shares the variables
# The incidents that bench/failover plays. Each has three functions. set_up_NAME starts the servers, and says how
# endpipe and HAProxy check them. play_NAME returns when the incident is over, with the true primary in $primary and
# the servers that must have no session in $wrong_servers. repair_NAME makes the servers ready for the next run.

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
primary=$A standby=$B wrong_servers=() settings=() writes=1
check_timeout=1s # HAProxy's, which is the same as that of the recipe

swap_roles() {
    local old=$primary
    primary=$standby standby=$old wrong_servers=("$old")
}

hex() { printf '%b' "$1" | od -An -v -tx1 | tr -d ' \n'; }

# freeze PID...: stops those processes and all that they have started.
freeze() {
    local pid
    for pid; do family_of "$pid"; done >frozen
    xargs kill -STOP <frozen 2>/dev/null || true # a check's session may have ended
}

thaw() { xargs kill -CONT <frozen 2>/dev/null || true; }

# PostgreSQL with streaming replication. HAProxy logs in as a trusted user, and reads the parameter in_hot_standby.

POSTGRES_LOGIN='\0\0\0\x26\0\x03\0\0user\0admin\0database\0postgres\0\0' POSTGRES_LOGOUT='X\0\0\0\x04'
POSTGRES_SETTINGS=(max_connections=30 superuser_reserved_connections=0)

use_postgres() {
    kind=postgres port=5432 service=pg-primary
    statement="INSERT INTO writes SELECT '?' FROM pg_sleep(0.05)"
}

set_up_streaming() {
    title=$1 heading='PostgreSQL with streaming replication'
    use_postgres
    haproxy_check=('option tcp-check' "tcp-check send-binary $(hex "$POSTGRES_LOGIN$POSTGRES_LOGOUT")"
        "tcp-check expect binary $(hex 'in_hot_standby\0off')")
    postgres_new $A "${POSTGRES_SETTINGS[@]}"
    postgres_standby $B $A "${POSTGRES_SETTINGS[@]}"
}

has_standby() { postgres_sql "$primary" 'SELECT state FROM pg_stat_replication' | grep streaming; }

rebuild_standby() {
    [[ ! -f $standby.pid ]] || postgres_stop "$standby"
    postgres_standby "$standby" "$primary" "${POSTGRES_SETTINGS[@]}"
    eventually has_standby
}

promote() { postgres_sql "$1" 'SELECT pg_promote()' >/dev/null; }

# The scout finds the moment at which the standby first takes a write.
start_scout() { start scout bench-pool postgres "$standby" "$port" scout 1 "INSERT INTO writes SELECT '?' FROM pg_sleep(0.05)"; }

promote_standby() {
    swap_roles
    promote "$primary"
    eventually grep -q acknowledged scout.out
    stop scout
}

set_up_switchover() { set_up_streaming 'A switchover'; }
play_switchover() {
    start_scout
    postgres_stop "$primary"
    promote_standby
}
repair_switchover() { rebuild_standby; }

# A failover manager needs some seconds to decide.
wait_for_manager() { sleep "2.$((RANDOM % 900 + 100))"; }

set_up_crash() { set_up_streaming 'A crash'; }
play_crash() {
    start_scout
    stop "$primary" QUIT
    wait_for_manager
    promote_standby
}
repair_crash() { rebuild_standby; }

set_up_leader_dies() { set_up_streaming "A crash, in which endpipe's leader dies too"; }
play_leader_dies() {
    family_of "$(<leader.pid)" | xargs kill -KILL 2>/dev/null || true # a stage may end with the one before it
    play_crash
}
repair_leader_dies() {
    stop follower
    start_replica leader
    start_replica follower
    rebuild_standby
}

# The old primary is started as it was. The true primary then restarts, which takes four seconds.
set_up_old_primary() { set_up_streaming 'The old primary returns, and the true one restarts'; }
play_old_primary() {
    stop "$primary" QUIT
    swap_roles
    promote "$primary"
    sleep 4
    postgres_start "$standby" "${POSTGRES_SETTINGS[@]}"
    sleep 2
    postgres_stop "$primary"
    sleep 4
    postgres_start "$primary" "${POSTGRES_SETTINGS[@]}"
}
repair_old_primary() { rebuild_standby; }

# Other clients take every connection that is free, or comes free, for six seconds.
set_up_full() { set_up_streaming 'The primary is full for 6 s'; }
play_full() {
    start fillers bench-pool postgres "$primary" "$port" filler 24 'SELECT pg_sleep(0.5)'
    sleep 6
    stop fillers
}
repair_full() { :; }

set_up_frozen() { set_up_streaming 'The primary is frozen for 10 s'; }
play_frozen() {
    freeze "$(<"$primary.pid")"
    sleep 10
    thaw
}
repair_frozen() { :; }

set_up_frozen_replaced() { set_up_streaming 'The primary is frozen, and a replica is promoted'; }
play_frozen_replaced() {
    freeze "$(<"$primary.pid")"
    wait_for_manager
    swap_roles
    promote "$primary"
    sleep 10
    thaw
}
repair_frozen_replaced() { rebuild_standby; }

set_up_drill() { set_up_streaming 'A replica is promoted for a drill'; }
play_drill() {
    promote "$standby"
    wrong_servers=("$standby")
    sleep 6
}
repair_drill() { rebuild_standby; }

# The primary loses its disk, and is back after five seconds with the schema alone. Five more pass before the promotion.
set_up_empty() {
    set_up_streaming 'The primary comes back empty'
    postgres_new $C
    make_table postgres $C
    postgres_stop $C
}
play_empty() {
    postgres_stop "$primary"
    rm -r "$primary" && cp -R $C "$primary"
    sleep 5
    postgres_start "$primary" "${POSTGRES_SETTINGS[@]}"
    sleep 5
    swap_roles
    promote "$primary"
}
repair_empty() { rebuild_standby; }

# The pools read from two replicas, and a read fails if its data is older than 3 s. HAProxy asks the same in its check.
set_up_lagging() {
    local is_fresh="pg_is_in_recovery() AND now() - pg_last_xact_replay_timestamp() < '3s'" query
    set_up_streaming 'A replica stops applying'
    postgres_standby $C $A "${POSTGRES_SETTINGS[@]}"
    start heartbeat bench-pool postgres $A $port heartbeat 1 'SELECT txid_current(), pg_sleep(0.1)'
    service=pg-replicas settings=(max-lag=3s interval=1s on-down=close) writes=0
    statement="SELECT 1 / ($is_fresh)::int FROM pg_sleep(0.05)" query="SELECT 'fresh-' || ($is_fresh)"
    haproxy_check=('option tcp-check'
        "tcp-check send-binary $(hex "${POSTGRES_LOGIN}Q")$(printf %08x $((${#query} + 5)))$(hex "$query\0$POSTGRES_LOGOUT")"
        "tcp-check expect binary $(hex fresh-true)")
}
# The replica with more of the Service's clients lags. HAProxy spreads its own evenly.
play_lagging() {
    standby=$B
    (($(sessions_on $B "$CLIENT4" | wc -l) >= POOL / 2)) || standby=$C
    postgres_sql $standby 'SELECT pg_wal_replay_pause()' >/dev/null
    wrong_servers=("$standby")
    sleep 5
}
repair_lagging() { postgres_sql "$standby" 'SELECT pg_wal_replay_resume()' >/dev/null; }

# Patroni. Both ask its REST API.

set_up_patroni() {
    title=$1 heading=Patroni check_timeout=3s
    use_postgres
    haproxy_check=('option httpchk GET /primary' 'http-check expect status 200' 'default-server port 8008')
    patroni_new $A $B
    eventually has_standby
}

set_up_patroni_switchover() { set_up_patroni 'A Patroni switchover'; }
play_patroni_switchover() {
    patroni_switchover "$primary" "$standby" >/dev/null
    swap_roles
    eventually patroni_is "$standby" replica
}
repair_patroni_switchover() { eventually has_standby; }

set_up_patroni_killed() { set_up_patroni 'Patroni is killed, with no watchdog'; }
play_patroni_killed() {
    kill_patroni "$primary"
    swap_roles
    eventually patroni_is "$primary" primary
}
repair_patroni_killed() {
    stop_orphaned_postgres "$standby" 2>/dev/null || true
    rm -rf "$standby"
    patroni_start "$standby"
    eventually patroni_is "$standby" replica
    eventually has_standby
}

# Patroni and its PostgreSQL hang together, as they do on a stalled host.
set_up_patroni_hung() { set_up_patroni "Patroni's leader hangs"; }
play_patroni_hung() {
    freeze "$(<"$primary.pid")" "$(head -n 1 "$primary/postmaster.pid")"
    swap_roles
    eventually patroni_is "$primary" primary
    sleep 6
    thaw
}
repair_patroni_hung() {
    kill_patroni "$standby"
    repair_patroni_killed
}

# Redis with Sentinel. HAProxy asks each server for its role.

set_up_sentinel() {
    title='SENTINEL FAILOVER' heading='Redis and Valkey with Sentinel'
    kind=redis port=6379 service=redis-primary statement='SADD writes ?'
    haproxy_check=('option tcp-check' 'tcp-check send "INFO replication\r\nQUIT\r\n"' 'tcp-check expect string role:master')
    sentinel_new $A $B $C
}
# A Sentinel may refuse or abandon a failover that comes soon after the last, so it is asked again.
master_has_moved() {
    [[ $(sentinel_master $A) == "$standby" ]] || return 0
    redis-cli -h $A -p 26379 sentinel failover cache
    sleep 2
    return 1
}
play_sentinel() {
    standby=$primary wrong_servers=("$primary")
    eventually master_has_moved
    eventually redis_is_linked "$standby"
    primary=$(sentinel_master $A)
}
repair_sentinel() { eventually sentinel_is_ready $A; }

# MariaDB. HAProxy logs in as a user with no password, and selects a word that depends on read_only.

set_up_mariadb() {
    title='A MariaDB switchover' heading='MySQL and MariaDB'
    kind=mysql port=3306 service=mysql-primary statement="INSERT INTO app.writes SELECT '?' FROM (SELECT SLEEP(0.05)) AS pause"
    haproxy_check=('option tcp-check' 'tcp-check expect string MariaDB'
        "tcp-check send-binary 2500000101820000000000012d$(printf '00%.0s' {1..23})$(hex 'app\0\0')"
        'tcp-check expect binary 0700000200'
        "tcp-check send-binary $(hex '\x2c\0\0\0\x03SELECT CONCAT("role", @@read_only + 0) AS r\x01\0\0\0\x01')"
        'tcp-check expect string role0')
    mysql_new $A --skip-name-resolve
    mysql_new $B --skip-name-resolve
    mysql_follow $B $A
}
play_mariadb() {
    mysql_switchover "$primary" "$standby"
    swap_roles
}
repair_mariadb() { :; }
