#!/usr/bin/env bats
# MySQL's Group Replication as the authority on its primary, with three real members.
# Prepare: scripts/binaries mysql

load ../helpers/common
load ../helpers/health
load ../helpers/databases
load ../helpers/hosts

# The first primary is on a host of its own, so that it can be cut off from the other members.
A=203.0.113.11 B=192.0.2.12 C=192.0.2.13
export ALLOW=192.0.2.0/24,203.0.113.0/24

# A member insists that an interface has its very address.
setup_file() {
    hosts_up
    for address in $B $C; do ip address add "$address/32" dev lo; done
}

teardown_file() { hosts_down; }

# member_start ADDRESS: the group knows it by that address. Its port for the group is opened on every address.
member_start() {
    oracle_start "$1" --server-id="${1##*.}" --report-host="$1" --gtid-mode=on --enforce-gtid-consistency \
        --innodb-buffer-pool-size=8M --innodb-flush-method=nosync --plugin-load-add=group_replication.so \
        --group-replication-group-name=aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa --group-replication-start-on-boot=off \
        --group-replication-local-address="$1:330${1##*.}" --group-replication-group-seeds="$A:33011" \
        --group-replication-ip-allowlist="$ALLOW" --group-replication-recovery-get-public-key \
        --group-replication-member-expel-timeout=0 --group-replication-member-weight=$((100 - ${1##*.}))
}

join() { oracle_sql "$1" "START GROUP_REPLICATION USER = 'replicator'"; }

online_members() { oracle_sql "$1" "SELECT count(*) FROM performance_schema.replication_group_members WHERE member_state = 'ONLINE'"; }

@test "a group's majority replaces an expelled primary that stays writable, and a missing grant is named" {
    export CHECK=mysql PORT=3306
    db_profile good
    sed -i "s|^addresses: .*|addresses: [$ALLOW]|" profiles/good.yaml
    ON_DATABASE_HOST='become_on servers' oracle_new $A
    oracle_sql $A 'CREATE USER replicator' 'GRANT REPLICATION SLAVE ON *.* TO replicator'
    stop $A
    rm $A/auto.cnf
    for address in $B $C; do cp -a $A "$address"; done
    ON_DATABASE_HOST='become_on servers' member_start $A
    for address in $B $C; do member_start "$address"; done
    oracle_sql $A 'SET GLOBAL group_replication_bootstrap_group = on' 'START GROUP_REPLICATION' \
        'SET GLOBAL group_replication_bootstrap_group = off'
    for address in $B $C; do join "$address"; done
    eventually -t 120 prints 3 online_members $A

    stages --profiles profiles < <(checked db check=mysql role=primary profile=good interval=500ms timeout=20s targets=$A,$B,$C \
        '.spec.ports[0].targetPort = 3306')
    eventually prints $A ready_now
    eventually eval "events <health.out | grep '^MissingGrant: .*replication_group_members'"
    finds ok $B --profile good --role replica

    oracle_sql $A 'GRANT SELECT ON performance_schema.replication_group_members TO probe'
    eventually prints "[\"$C:3306\",\"$A:3306\",true]" reports $C '[.member, .master, .replicating]'
    finds ok $C --profile good --role replica

    firewall servers input 'tcp dport 33011-33013 drop' 'tcp sport 33011-33013 drop'
    eventually -t 120 prints $B ready_now
    prints 0 oracle_sql $A 'SELECT @@read_only'
    eventually eval "events <health.out | grep \"$A gets no traffic: the group's members name $B:3306\""
    assert_equal "$(history | xargs)" "$A $B"
    for address in $A $B $C; do stop "$address" KILL || true; done # an expelled member takes minutes to shut down
}
