#!/usr/bin/env bats
# sentinel-master with real Sentinels. Their masters stay up, so none of them starts a failover.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/databases

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

# redis_service KEY=VALUE...
redis_service() { checked db check=redis sentinel-master=cache timeout=20s "$@" '.spec.ports[0].targetPort = 6379'; }

@test "sentinel-master implies the role, so a replica that a Sentinel names is not ready" {
    redis_start $A
    redis_start $B --replicaof $A 6379
    eventually redis_is_linked $B
    sentinel_start $C $B
    prints $B sentinel_master $C
    redis_service "targets=$A,$B" sentinels=$C | settled >named.out
    prints "$(lines_of "$A not-ready not-master" "$B not-ready replica")" verdicts <named.out
    prints '' ready <named.out

    redis-cli -e -h $B replicaof no one
    redis_service "targets=$A,$B" sentinels=$C | settled >promoted.out
    prints $B ready <promoted.out
}

@test "a host with several targets has one Sentinel, and so one vote" {
    redis_start $A
    redis_start $B
    redis_start $C
    sentinel_start $A $A
    sentinel_start $B $B
    sentinel_start $C $B
    redis_service "targets=$A:6379,$A:6380,$A:6381,$B,$C" | settled >votes.out
    prints $B ready <votes.out
}

@test "the Sentinels have a login of their own, which needs one command and the profile's consent" {
    local login=('user: probe' "password: '$PROBE_PASSWORD'" 'sentinel-user: watcher' 'sentinel-password: other')
    redis_start $A --user probe on ">$PROBE_PASSWORD" +ping +role
    sentinel_start $C $A 'user default off' 'user watcher on >other +sentinel|get-master-addr-by-name'
    asks() { redis_service targets=$A sentinels=$C "profile=$1" | settled --profiles profiles >"$1.out"; }

    db_profile servers
    asks servers
    prints '' ready <servers.out
    events <servers.out | grep "^LoginRefused: the Sentinel $C"

    db_profile both "${login[@]}" "${DB_CONSENT[@]}"
    asks both
    prints $A ready <both.out

    # A Sentinel whose default user is on, but may run nothing, answers NOPERM in place of NOAUTH.
    stop sentinel-$C
    sentinel_start $C $A 'user default on nopass -@all' 'user watcher on >other +sentinel|get-master-addr-by-name'
    asks both
    prints $A ready <both.out

    db_profile cautious "${login[@]}"
    asks cautious
    events <cautious.out | grep "^BadProfile: the Sentinel $C.*only to a verified server"
}

# announces HOST: a Sentinel at $C names the master so. It finds a.test and b.test in a hosts file of its own.
announces() {
    printf '%s\n' "$A a.test" "$B b.test" >sentinel-hosts
    printf '%s\n' "bind $C" 'sentinel resolve-hostnames yes' 'sentinel announce-hostnames yes' \
        "sentinel monitor cache $1 6379 2" >announcing.conf
    start announcing unshare --mount sh -c "mount --bind sentinel-hosts /etc/hosts && exec redis-sentinel $PWD/announcing.conf"
    eventually prints "$1" sentinel_master $C
}

@test "a host name that the Sentinels announce is matched by its address, or else the Event gives it" {
    redis_start $A
    redis_start $B
    announces b.test
    dns_server $B b.test
    redis_service "targets=$A,$B" sentinels=$C | settled >resolved.out
    prints $B ready <resolved.out

    redis_service targets=$A sentinels=$C | settled >unlisted.out
    prints '' ready <unlisted.out
    events <unlisted.out | grep 'the Sentinels name b.test:6379'
}

@test "a cluster IP that the Sentinels announce is matched with the pod that its Service selects" {
    local cluster_ip=192.0.2.99
    redis_start $A
    redis_start $B
    announces $cluster_ip
    stages < <(pod db-0 $A && pod db-1 $B && redis_service selector=app=db sentinels=$C interval=100ms)
    eventually eval "events <health.out | grep 'the Sentinels name $cluster_ip:6379'"
    service announce-1 ".spec += {clusterIP: \"$cluster_ip\", selector: {\"statefulset.kubernetes.io/pod-name\": \"db-1\"}}" |
        change ADDED
    eventually prints $B ready_now
}
