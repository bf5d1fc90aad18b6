#!/usr/bin/env bats
# The mongodb check, and the guide's recipe for it, against real replica sets.
# Prepare: scripts/binaries mongodb && scripts/binaries mongo-shell

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
export CHECK=mongodb PORT=27017 SERVICE=mongodb-primary BATS_TEST_TIMEOUT=480

# A secondary waits 15 s before a clean shutdown.
teardown() {
    local address
    for address in $A $B $C; do
        if [[ -f $address.pid ]]; then stop "$address" KILL || true; fi
    done
    common_teardown
}

step_up() { eventually -t 60 mongodb_eval "$1" 'assert.commandWorked(db.adminCommand({replSetStepUp: 1}))'; }

# write_through_service VALUE: it may be repeated, since a write that fails may have been made.
write_through_service() {
    mongodb_eval "$(cluster_ip $SERVICE)" "assert.writeOK(db.getSiblingDB('app').writes.save({_id: '$1'}, {writeConcern: {w: 'majority'}}))"
}

# write_on ADDRESS VALUE: a set of the same name learns this set's term, and may then make that
# member step down. So the member is elected again before each try.
write_on() { step_up "$1" && write_through_service "$2"; }

@test "each state of a member has its reason, and a member tells its set, its term and its primary" {
    db_profile good
    mongodb_start $C --replSet shop --oplogSize 16
    finds not-synced $C
    mongodb_new_set shop $A $B
    finds ok $A --role primary
    finds primary $A --role replica
    finds replica $B --role primary
    finds ok $B --role replica
    finds ok $B
    cluster=$(reports $A .cluster)
    prints '["primary",1,null]' reports $A '[.role, .timeline, .replicating]'
    eventually prints "[\"$cluster\",null,true,\"$A:27017\"]" reports $B '[.cluster, .timeline, .replicating, .source]'
    assert_not_equal "$(reports $A .instance)" "$(reports $B .instance)"

    mongodb_eval $B 'assert.commandWorked(db.adminCommand({replSetMaintenance: true}))'
    finds not-synced $B --role replica
    mongodb_eval $B 'assert.commandWorked(db.adminCommand({replSetMaintenance: false}))'
    eventually mongodb_eval $A "assert.commandWorked(rs.add({_id: 13, host: '$C:27017', hidden: true, priority: 0, votes: 0}))"
    eventually -t 60 finds not-serving $C --role replica

    step_up $B
    eventually prints "[true,\"$cluster\",true]" reports $B '[.passed, .cluster, .timeline > 1]'
    eventually -t 90 mongodb_is $C secondary # only a secondary waits before it shuts down
    kill -TERM "$(<$C.pid)"
    eventually finds starting $C
    stop $B KILL || true
    eventually -t 60 prints '["replica",false,null]' reports $A '[.role, .replicating, .source]'
}

@test "a server that needs a login passes without one, and one that is full has not said no" {
    local held
    mongodb_start $A --auth --maxConns 5
    finds ok $A --role primary
    # shellcheck disable=SC2034 # the connections stay open until the test ends
    for _ in {1..5}; do exec {held}<>/dev/tcp/$A/27017; done
    eventually finds full $A --role primary
}

@test "TLS: a server that requires it is verified, and has not said no to a check without it" {
    server_certificate $A
    cat server.crt server.key >server.pem
    mongodb_start $A --tlsMode requireTLS --tlsCertificateKeyFile server.pem --tlsCAFile ca.crt \
        --tlsAllowConnectionsWithoutCertificates
    finds ok $A --check-tls verify --probe-ca-file ca.crt
    finds tls $A --check-tls verify
    finds full $A
    assert_output --partial "requires TLS"
}

@test "a secondary that applies nothing leaves the replicas' Service, and returns once it has caught up" {
    mongodb_new_set shop $A $B
    recipe MongoDB | sed 's/primary/replica/; /interval:/a\    endpoint-controller/max-lag: 3s' | kubectl -n "$NS" create -f -
    eventually prints $B ready_in mongodb-replica
    mongodb_eval $B 'assert.commandWorked(db.fsyncLock())'
    mongodb_eval $A 'assert.writeOK(db.getSiblingDB("app").writes.insert({}, {writeConcern: {w: 1}}))'
    eventually -t 60 prints '' ready_in mongodb-replica
    kubectl -n "$NS" get endpointslices -o json | grep reasons | grep -w lag
    mongodb_eval $B 'assert.commandWorked(db.fsyncUnlock())'
    eventually -t 60 prints $B ready_in mongodb-replica
}

@test "the Service follows elections, and never a former primary that is started alone or as a new set" {
    mongodb_new_set shop $A $B $C
    recipe MongoDB | kubectl -n "$NS" create -f -
    recipe MongoDB | sed 's/primary/replica/' | kubectl -n "$NS" create -f -
    eventually prints $A ready_in $SERVICE
    eventually prints "$B $C" ready_in mongodb-replica
    watch_slices $SERVICE
    eventually write_through_service first
    for address in $B $A; do
        step_up "$address"
        eventually prints "$address" ready_in $SERVICE
        eventually write_through_service "on-$address"
    done
    stop $A KILL || true
    step_up $B
    eventually prints $B ready_in $SERVICE
    eventually write_through_service last
    prints 4 mongodb_eval $B 'db.getSiblingDB("app").writes.count()'

    for address in $B $C; do stop "$address" KILL || true; done
    mongodb_start $A
    eventually warning StalePrimary "$A.*cluster"
    stop $A KILL || true
    rm -r $A
    mongodb_new_set shop $A
    eventually warning StalePrimary "$A.*timeline"
    eventually prints '' ready_in $SERVICE

    mongodb_start $B --replSet shop
    eventually -t 90 mongodb_is $B secondary
    eventually mongodb_eval $B 'assert.commandWorked(rs.freeze(400))' # so that only C can be elected
    mongodb_start $C --replSet shop
    step_up $C
    eventually prints $C ready_in $SERVICE
    eventually -t 120 write_on $C again
    assert_equal "$(primaries_so_far)" "$A $B $A $B $C"
}
