#!/usr/bin/env bats
# The guide's recipe for Aurora and RDS, on an imitation: a real PostgreSQL that requires TLS, and whose
# functions about the write-ahead log fail with the errors that Aurora is reported to give.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12
export ENDPIPE_DNS_SERVER=192.0.2.1:5353 CHECK=postgres PORT=5432

# refuse ADDRESS SQLSTATE FUNCTION TYPE: a built-in function cannot be replaced, so it is renamed first.
refuse() {
    postgres_sql "$1" "ALTER FUNCTION pg_catalog.$3() RENAME TO real_$3" "CREATE FUNCTION pg_catalog.$3() RETURNS $4
        LANGUAGE plpgsql AS 'BEGIN RAISE ''$3 is not supported'' USING ERRCODE = ''$2''; END'"
}

# managed_pair: a writer at $A and a reader at $B, under the recipe's names.
managed_pair() {
    server_certificate $A
    postgres_new $A
    cp server.crt server.key $A/
    sed -i 's/^host all all all/hostssl all all all/' $A/pg_hba.conf
    postgres_sql $A 'ALTER SYSTEM SET ssl = on' 'SELECT pg_reload_conf()'
    postgres_standby $B $A
    printf '%s\n' "$A shop-1.rds.example" "$B shop-2.rds.example" >names
    start dns dnsmasq -d -C /dev/null -p 5353 -a 192.0.2.1 -z -R -h -H "$PWD/names" --local=/example/ -T 1
}

@test "Aurora: the Service follows a failover and a failback, and says that the timeline is unknown" {
    managed_pair
    for name in pg_current_wal_lsn pg_current_wal_flush_lsn; do refuse $A 55000 $name pg_lsn; done
    for name in pg_last_wal_receive_lsn pg_last_wal_replay_lsn; do refuse $A 0A000 $name pg_lsn; done
    refuse $A 0A000 pg_last_xact_replay_timestamp timestamptz
    eventually eval "! postgres_sql $B 'SELECT pg_last_wal_replay_lsn()'"
    serve 'Aurora and RDS' pg-primary postgres 5432
    recipe 'Aurora and RDS' | sed 's/primary/replica/' | kubectl -n "$NS" create -f -
    eventually warning TimelineUnknown Aurora
    eventually prints $B ready_in pg-replica
    finds ok $A --profile db --role primary
    assert_output --partial "refuses an optional query (SQLSTATE 55000)"

    postgres_switchover $A $B
    client_reaches $B
    postgres_follow $A $B
    eventually prints $A ready_in pg-replica
    await_probe_logins 2 $A
    postgres_switchover $B $A
    client_reaches $A
    has_every_write $A
    assert_equal "$(primaries_so_far)" "$A $B $A"
}

@test "RDS: the Service follows one name that moves, even if no optional function may be called" {
    managed_pair
    postgres_sql $A 'REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC'
    EDIT='s/, shop-2.*//' serve 'Aurora and RDS' pg-primary postgres 5432
    postgres_switchover $A $B
    echo "$B shop-1.rds.example" >names
    kill -HUP "$(<dns.pid)"
    client_reaches $B
    has_every_write $B

    postgres_sql $B 'REVOKE SELECT ON pg_settings FROM PUBLIC'
    finds ok $B --profile db
}
