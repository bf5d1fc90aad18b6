# shellcheck shell=bash
# Failovers as a client sees them, for the long tests and for bench/databases. These need
# databases.bash. KIND is postgres, mysql or redis.

# shellcheck source=tests/helpers/shipping.bash
. "$ROOT/tests/helpers/shipping.bash"

# recipe HEADING [N]: an example under that heading of the guide.
recipe() { example databases "$@"; }

# make_table KIND PRIMARY: makes what pooled-client writes to.
make_table() {
    case $1 in
    postgres) postgres_sql "$2" 'CREATE TABLE writes (value text)' ;;
    mysql)
        mysql_sql "$2" 'CREATE DATABASE app' 'CREATE TABLE app.writes (value text)' \
            'CREATE USER app' 'GRANT ALL ON app.* TO app'
        ;;
    esac
}

# start_client NAME KIND HOST PORT: returns once it has written. NAME.out lists its writes.
start_client() {
    start "$1" "$ROOT/tests/tools/pooled-client" "$2" "$3" "$4" "$1"
    eventually -t 60 grep -q acknowledged "$1.out"
}

# stored_values KIND ADDRESS
stored_values() {
    case $1 in
    postgres) postgres_sql "$2" 'SELECT value FROM writes' ;;
    mysql) mysql_sql "$2" 'SELECT value FROM app.writes' ;;
    redis) redis-cli -h "$2" smembers writes ;;
    esac
}

# has_latest_write NAME KIND ADDRESS: whether that server has the client's latest write.
has_latest_write() {
    local value
    value=$(tail -n 1 "$1.out" | cut -d ' ' -f 2)
    stored_values "$2" "$3" | grep -x "$value"
}

# client_report NAME KIND PRIMARY: what a client that has been stopped went through, as JSON. The
# outage is its longest time without a write that the primary has. It is stranded if that lasted
# to the end.
client_report() {
    stored_values "$2" "$3" >stored
    awk 'FILENAME == "stored" { stored[$1]; next }
        FNR == 1 { last_kept = $1 }
        { kept = $2 in stored; lost += !kept && $3 == "acknowledged" }
        $1 - last_kept > outage { outage = $1 - last_kept }
        kept { last_kept = $1 }
        END { printf "{\"outage_ms\":%d,\"lost\":%d,\"stranded\":%d}\n", outage, lost, !kept }' stored "$1.out"
}

# watch_slices SERVICE: records every version of its slices in versions.out.
watch_slices() {
    start versions curl -sSN --cacert "$CLUSTER_DIR/ca.crt" -H 'Authorization: Bearer admin' \
        "https://127.0.0.1:6443/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?watch=1&resourceVersion=0&labelSelector=kubernetes.io/service-name=$1"
    eventually test -s versions.out
}

# ready_versions: for each of those versions, the addresses that were then ready, on one line.
ready_versions() {
    jq -rn 'foreach inputs as $event ({};
        .[$event.object.metadata.name] = [$event | select(.type != "DELETED") | .object.endpoints[]?
            | select(.conditions.ready) | .addresses[0]];
        add | unique | join(" "))' versions.out
}

# kill_patroni ADDRESS: kills Patroni alone. Its PostgreSQL runs on.
kill_patroni() { stop "$1" KILL 2>/dev/null || true; }

# stop_orphaned_postgres ADDRESS: stops the PostgreSQL that kill_patroni left.
stop_orphaned_postgres() { "${AS_POSTGRES[@]}" pg_ctl -s -D "$1" -m immediate stop; }
