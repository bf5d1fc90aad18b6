#!/usr/bin/env bats
# The runbooks of docs/databases.md for a restore and for a major upgrade, followed with a real PostgreSQL.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12

# The guide's commands name no namespace, so they get a kubeconfig whose context has this test's.
in_own_namespace() {
    cp "$KUBECONFIG" own-kubeconfig
    KUBECONFIG=$PWD/own-kubeconfig kubectl config set-context --current --namespace "$NS"
    KUBECONFIG=$PWD/own-kubeconfig "$@"
}

# drain ADDRESS
drain() {
    server=$1 in_own_namespace follow databases Runbooks 1
    eventually prints '' ready_in pg-primary
}

end_drain() { in_own_namespace follow databases Runbooks 2; }

# is_kept_out ADDRESS: that server has been probed several times, and the Service still has no primary.
is_kept_out() {
    await_probe_logins 5 "$1"
    prints '' ready_in pg-primary
}

# accept ADDRESS: that server is refused until the command in its Event is run.
accept() {
    eventually offered_command "$1"
    is_kept_out "$1"
    bash -c "$(offered_command "$1")"
}

timeline_of() { postgres_sql "$1" 'SELECT substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)::int'; }
identifier_of() { postgres_sql "$1" 'SELECT system_identifier FROM pg_control_system()'; }

# back_up ADDRESS: makes a base backup, and lets the server's log grow well past it.
back_up() {
    pg_basebackup -D backup -h "$1" -U admin --checkpoint=fast --no-sync --no-manifest
    for _ in 1 2 3; do
        await_writes 2
        postgres_sql "$1" 'SELECT pg_switch_wal()'
    done
    await_probe_logins 2 $A
    await_probe_logins 2 $B
}

# restore ADDRESS [SETTING=VALUE]...
restore() {
    rm -r "$1" && mv backup "$1"
    postgres_start "$@" log_connections=on
}

# upgrade ADDRESS: pg_upgrade makes a new cluster, with a new system identifier, even within one version.
upgrade() {
    local programs
    programs=$(dirname "$(readlink -f "$(command -v pg_upgrade)")")
    "${AS_POSTGRES[@]}" initdb -D upgraded -U admin -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1 >/dev/null
    echo 'local all admin trust' >>"$1/pg_hba.conf"
    "${AS_POSTGRES[@]}" pg_upgrade -U admin --no-sync -b "$programs" -B "$programs" -d "$1" -D upgraded
    cp "$1/pg_hba.conf" upgraded/
    mv "$1" before-upgrade && mv upgraded "$1"
    postgres_start "$1" log_connections=on
}

@test "a restore on a lower timeline is refused until it is accepted, and can then fail over as usual" {
    serve_postgres
    back_up $A
    postgres_switchover $A $B
    client_reaches $B
    drain $B
    postgres_stop $B
    restore $B
    eventually prints 1 timeline_of $B
    is_kept_out $B
    end_drain
    accept $B
    client_reaches $B

    postgres_standby $A $B log_connections=on
    await_probe_logins 3 $A
    postgres_switchover $B $A
    client_reaches $A
}

@test "a restore on a higher timeline, in the primary's place, is refused until it is accepted" {
    serve_postgres
    back_up $A
    drain $A
    postgres_stop $B
    postgres_stop $A
    touch backup/recovery.signal
    restore $A restore_command=false
    eventually prints 2 timeline_of $A
    is_kept_out $A
    end_drain
    accept $A
    client_reaches $A
}

@test "a restore on a higher timeline, in a replica's place, is kept out by the drain alone" {
    serve_postgres
    back_up $A
    postgres_stop $B
    postgres_stop $A
    drain $B
    touch backup/recovery.signal
    restore $B restore_command=false
    eventually prints 2 timeline_of $B
    is_kept_out $B
    end_drain
    client_reaches $B
}

@test "an upgraded primary is refused while its standby is of the old cluster, and so is a way back" {
    local old used
    serve_postgres
    old=$(identifier_of $A)
    drain $A
    postgres_stop $A
    postgres_stop $B
    upgrade $A
    assert_not_equal "$(identifier_of $A)" "$old"
    end_drain
    accept $A
    client_reaches $A
    eventually warning NewCluster

    postgres_standby $B $A log_connections=on
    await_probe_logins 3 $B
    drain $A
    postgres_stop $A
    postgres_stop $B
    rm -r $A && mv before-upgrade $A
    postgres_start $A log_connections=on
    used=$(offered_command $A)
    offers_a_new_command() { [[ $(offered_command $A) != "$used" ]]; }
    end_drain
    eventually offers_a_new_command
    accept $A
    client_reaches $A
}

@test "an upgraded primary whose standby has been rebuilt is served as soon as the drain ends" {
    serve_postgres
    drain $A
    postgres_stop $A
    postgres_stop $B
    upgrade $A
    postgres_standby $B $A log_connections=on
    await_probe_logins 2 $B
    is_kept_out $A
    end_drain
    client_reaches $A
    eventually warning NewCluster
}

@test "new servers that replace the old ones in the list are served with no further step" {
    local new=192.0.2.14
    serve_postgres
    postgres_new $new
    make_table postgres $new
    postgres_sql $A 'ALTER SYSTEM SET default_transaction_read_only = on' 'SELECT pg_reload_conf()'
    annotate targets=$new
    client_reaches $new
    assert_equal "$(primaries_so_far)" "$A $new"
}
