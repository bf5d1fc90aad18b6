#!/usr/bin/env bats
# The two ways in which a Service's owner overrules the choice of a primary.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12

@test "the Event's command accepts a former primary, and left in place it does not spoil the next failover" {
    local kept
    serve_postgres
    postgres_switchover $A $B
    client_reaches $B
    postgres_stop $B
    postgres_start $A log_connections=on
    eventually offered_command $A
    stop client # the owner gives up what was written to the other server
    bash -c "$(offered_command $A)"
    start_client client postgres "$(cluster_ip pg-primary)" 5432
    client_reaches $A

    postgres_standby $B $A log_connections=on
    eventually prints streaming postgres_sql $A 'SELECT state FROM pg_stat_replication'
    await_probe_logins 3 $B # its bar lifts only once it has been seen to follow
    postgres_switchover $A $B
    client_reaches $B
    postgres_stop $B
    postgres_start $A log_connections=on
    kept=$(write_count $A)
    eventually prints '' ready_in pg-primary
    stop pipeline
    start_pipeline
    await_probe_logins 6 $A
    postgres_start $B
    has_every_write $B
    prints "$kept" write_count $A
    assert_equal "$(primaries_so_far)" "$A $B $A $B"
    service_field pg-primary '.metadata.annotations["endpoint-controller/accept-primary"]'
}

@test "the value that ep-health --once prints moves the client from a passing primary to its rival" {
    local value
    serve_postgres
    postgres_sql $B 'SELECT pg_promote()'
    eventually offered_command $B
    value=$(ep-health --once --timeout 20s --profiles profiles --profile db --check postgres --role primary $B:5432 |
        grep -o "$B:5432/[0-9a-f/]*")
    assert_equal "$(offered_command $B | grep -o "$B:5432/[0-9a-f/]*")" "$value"
    annotate "accept-primary=$value"
    client_reaches $B
    eventually warning StalePrimary "$A"
    await_probe_logins 3 $A
    assert_equal "$(primaries_so_far)" "$A $B"
}

@test "two-primaries: newest follows a promotion that fences nothing, and never goes back" {
    local kept
    EDIT='s|role: primary|&\n    endpoint-controller/two-primaries: newest|' serve_postgres
    postgres_sql $B 'SELECT pg_promote()'
    client_reaches $B
    kept=$(write_count $A)
    postgres_stop $B
    eventually prints '' ready_in pg-primary
    await_probe_logins 5 $A
    postgres_start $B
    client_reaches $B
    prints "$kept" write_count $A
    assert_equal "$(primaries_so_far)" "$A $B"
}
