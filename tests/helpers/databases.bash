# shellcheck shell=bash
# Real database servers, for the tests and for bench/databases. Each is named by the address that it
# listens on, keeps its files in a directory of that name, and logs to ADDRESS.err. They need the
# functions start, stop and eventually.

POSTGRES_BIN=${POSTGRES_BIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)}
export PATH=$POSTGRES_BIN:$PATH PGCONNECT_TIMEOUT=10

# A test can put PostgreSQL and MariaDB on another host: see become_on in hosts.bash.
# shellcheck disable=SC2086 # the words of a command
exec_on_database_host() { ${ON_DATABASE_HOST:-exec} "$@"; }

PROBE_PASSWORD='pass wörd,=%s'

# PostgreSQL will not run as root. In a user namespace it has another name and the same files.
AS_POSTGRES=(unshare --user --map-user=postgres --map-group=postgres)

# The lines that let a profile's password go to the tests' servers, most of which have no certificate.
DB_CONSENT=('send-unverified: true' 'checks: [postgres, mysql, redis]' 'ports: [3306, 5432, 6379, 6380, 6432, 26379]')

# db_profile NAME [LINE]...: writes profiles/NAME.yaml. With no lines it is for the user "probe", and consents.
db_profile() {
    local name=$1
    shift
    (($#)) || set -- 'user: probe' "password: '$PROBE_PASSWORD'" "${DB_CONSENT[@]}"
    mkdir -p profiles
    printf '%s\n' "namespaces: [${NS:-default}]" 'addresses: [192.0.2.0/24]' "$@" >"profiles/$name.yaml"
}

# server_certificate ADDRESS: writes ca.crt, and server.crt and server.key for that address.
server_certificate() {
    local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2)
    "${new[@]}" -subj /CN=authority -keyout ca.key -out ca.crt 2>/dev/null
    "${new[@]}" -subj /CN=db -CA ca.crt -CAkey ca.key -keyout server.key -out server.crt \
        -addext "subjectAltName=IP:$1" -addext basicConstraints=CA:FALSE 2>/dev/null
}

# postgres_sql ADDRESS STATEMENT...
postgres_sql() { printf '%s;\n' "${@:2}" | psql -XAtq -v ON_ERROR_STOP=1 -h "$1" -U admin postgres; }

# postgres_start ADDRESS [SETTING=VALUE]...
postgres_start() {
    local settings=("${@:2}")
    start "$1" exec_on_database_host "${AS_POSTGRES[@]}" postgres -D "$1" -h "$1" -k '' --fsync=off --shared_buffers=8MB \
        --wal_keep_size=64MB "${settings[@]/#/--}"
    eventually listens_on "$1:5432"
}

# postgres_new ADDRESS [SETTING=VALUE]...: a new cluster. Only "admin" logs in without a password.
postgres_new() {
    "${AS_POSTGRES[@]}" initdb -D "$1" -U admin -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1 >/dev/null
    printf 'host %s\n' 'all,replication admin all trust' 'all all all scram-sha-256' >"$1/pg_hba.conf"
    postgres_start "$@"
    eventually postgres_sql "$1" "CREATE ROLE probe LOGIN PASSWORD '$PROBE_PASSWORD'"
}

# postgres_standby ADDRESS PRIMARY [SETTING=VALUE]...
postgres_standby() {
    rm -rf "$1"
    pg_basebackup -D "$1" -h "$2" -U admin --write-recovery-conf --checkpoint=fast --no-sync --no-manifest
    postgres_start "$1" "${@:3}"
}

# postgres_stop ADDRESS: a fast shutdown, which does not wait for clients.
postgres_stop() { stop "$1" INT; }

# pgbouncer_start ADDRESS SERVER [SETTING]...: a pooler on PostgreSQL's own port.
pgbouncer_start() {
    printf '"%s" "%s"\n' probe "$PROBE_PASSWORD" admin '' >"$1.users"
    printf 'host all %s\n' 'admin 0.0.0.0/0 trust' 'all 0.0.0.0/0 scram-sha-256' >"$1.hba"
    printf '%s\n' '[databases]' "postgres = host=$2 ${POOLER_SESSION:-}" '[pgbouncer]' "listen_addr = $1" 'listen_port = 5432' \
        'unix_socket_dir =' 'auth_type = hba' "auth_hba_file = $1.hba" "auth_file = $1.users" "${@:3}" >"$1.ini"
    start "$1" "${AS_POSTGRES[@]}" pgbouncer "$1.ini"
    eventually listens_on "$1:5432"
}

# patroni_etcd: Patroni's own etcd, apart from that of Kubernetes.
patroni_etcd() {
    start patroni-etcd etcd --data-dir patroni-etcd --enable-v2 --listen-peer-urls http://127.0.0.1:2480 \
        --listen-client-urls http://127.0.0.1:2479 --advertise-client-urls http://127.0.0.1:2479
    eventually curl -fs http://127.0.0.1:2479/health
}

# patroni_start ADDRESS: with the shortest lease that Patroni allows, and no watchdog.
patroni_start() {
    cat >"$1.yaml" <<END
scope: db
name: $1
etcd: {host: "127.0.0.1:2479"}
restapi: {listen: "$1:8008", connect_address: "$1:8008"}
watchdog: {mode: "off"}
bootstrap:
  dcs: {ttl: ${PATRONI_TTL:-20}, loop_wait: 1, retry_timeout: 3}
  initdb: [no-sync, no-locale, {encoding: UTF8}, {wal-segsize: "1"}]
  pg_hba: ["host all,replication admin all trust", "host all all all scram-sha-256"]
postgresql:
  listen: "$1:5432"
  connect_address: "$1:5432"
  data_dir: $PWD/$1
  bin_dir: $POSTGRES_BIN
  pgpass: $PWD/$1.pgpass
  authentication: {superuser: {username: admin}, replication: {username: admin}}
  parameters: {fsync: "off", shared_buffers: 8MB, unix_socket_directories: ""}
  basebackup: [no-sync, {checkpoint: fast}]
END
    start "$1" "${AS_POSTGRES[@]}" patroni "$1.yaml"
}

# patroni_is ADDRESS primary|replica
patroni_is() { curl -fs -m 5 -o /dev/null "http://$1:8008/$2"; }

# patroni_new PRIMARY REPLICA
patroni_new() {
    patroni_etcd
    patroni_start "$1"
    eventually -t 120 patroni_is "$1" primary
    postgres_sql "$1" "CREATE ROLE probe LOGIN PASSWORD '$PROBE_PASSWORD'"
    patroni_start "$2"
    eventually -t 120 patroni_is "$2" replica
}

# patroni_switchover FROM TO
patroni_switchover() {
    curl -sS -m 60 --fail-with-body "http://$1:8008/switchover" -d "{\"leader\":\"$1\",\"candidate\":\"$2\"}"
}

# mysql_sql ADDRESS STATEMENT...
mysql_sql() { printf '%s;\n' "${@:2}" | mariadb --no-defaults --skip-ssl -BN -S "$1/socket" -u root; }

# with_host_names COMMAND...: it finds our address in a hosts file of its own, and so asks no DNS server.
with_host_names() {
    printf '%s\n' "127.0.0.1 localhost $HOSTNAME" '192.0.2.1 node.test' '203.0.113.1 router.test' '198.51.100.2 client.test' \
        '203.0.113.11 a.test' '203.0.113.12 b.test' >hosts
    exec_on_database_host unshare --mount sh -c 'mount --bind hosts /etc/hosts && exec "$@"' - "$@"
}

# mysql_start ADDRESS [OPTION]...: a MariaDB that starts empties its tmpdir, so each has its own.
mysql_start() {
    start "$1" with_host_names mariadbd --no-defaults --datadir="$PWD/$1" --tmpdir="$PWD/$1" --socket=socket \
        --bind-address="$1" --user=root --server-id="${1##*.}" --log-bin=binlog --relay-log=relay \
        "${SMALL_MARIADB[@]}" "${@:2}"
    eventually -t 60 mysql_sql "$1" 'SELECT 1'
}
SMALL_MARIADB=(--innodb-buffer-pool-size=8M --innodb-log-file-size=4M --innodb-flush-method=nosync
    --innodb-use-native-aio=0 --debug-no-sync)

# mysql_new ADDRESS [OPTION]...: with the user "probe", who has no privilege.
mysql_new() {
    mariadb-install-db --no-defaults --datadir="$PWD/$1" --tmpdir="$PWD/$1" --auth-root-authentication-method=normal \
        --skip-test-db --skip-name-resolve "${SMALL_MARIADB[@]}" >"$1.err" 2>&1
    mysql_start "$@"
    mysql_sql "$1" 'SET sql_log_bin = 0' 'SET NAMES utf8mb4' "CREATE USER probe IDENTIFIED BY '$PROBE_PASSWORD'" \
        'CREATE USER replicator' 'GRANT REPLICATION SLAVE ON *.* TO replicator'
}

# mysql_follow ADDRESS PRIMARY
mysql_follow() {
    mysql_sql "$1" 'SET GLOBAL read_only = 1' 'SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos' \
        "CHANGE MASTER TO master_host = '$2', master_user = 'replicator', master_use_gtid = slave_pos,
            master_ssl_verify_server_cert = 0" 'START SLAVE'
}

# mysql_switchover FROM TO: a planned promotion, which leaves the old primary running as a replica.
mysql_switchover() {
    local position
    position=$(mysql_sql "$1" 'SET GLOBAL read_only = 1' 'SELECT @@gtid_binlog_pos')
    mysql_sql "$2" "DO MASTER_GTID_WAIT('$position', 30)" 'STOP SLAVE' 'RESET SLAVE ALL' 'SET GLOBAL read_only = 0'
    mysql_follow "$1" "$2"
}

# installed NAME PROGRAM: the path of a program that scripts/binaries installs. A test's namespace has no
# network, so its file needs the line "# Prepare: scripts/binaries NAME".
installed() { echo "$("$ROOT/scripts/binaries" "$1")/$2"; }

# oracle_sql ADDRESS STATEMENT...: the oracle_ functions run MySQL itself, and the mysql_ ones MariaDB.
oracle_sql() {
    printf '%s;\n' "${@:2}" | "$(installed mysql mysql)" --no-defaults --default-character-set=utf8mb4 -BN -S "$1/socket" -u root
}

# oracle_start ADDRESS [OPTION]...
oracle_start() {
    start "$1" with_host_names "$(installed mysql mysqld)" --no-defaults --user=root --datadir="$PWD/$1" --innodb-use-native-aio=0 \
        --bind-address="$1" --socket=socket --mysqlx=off --relay-log=relay "${@:2}"
    eventually -t 90 oracle_sql "$1" 'SELECT 1'
}

# oracle_new ADDRESS [OPTION]...: with the user "probe", who has no privilege.
oracle_new() {
    "$(installed mysql mysqld)" --no-defaults --user=root --datadir="$PWD/$1" --innodb-use-native-aio=0 --initialize-insecure
    oracle_start "$@"
    oracle_sql "$1" "CREATE USER probe IDENTIFIED BY '$PROBE_PASSWORD'"
}

# mongodb_eval ADDRESS JAVASCRIPT: prints the script's value.
mongodb_eval() { "$(installed mongo-shell mongo)" --quiet --norc --host "$1" --eval "$2" admin; }

# mongodb_start ADDRESS [OPTION]...
mongodb_start() {
    mkdir -p "$1"
    start "$1" "$(installed mongodb mongod)" --dbpath "$1" --bind_ip "$1" --nounixsocket --wiredTigerCacheSizeGB 0.25 \
        --setParameter diagnosticDataCollectionEnabled=false "${@:2}"
    eventually -t 90 listens_on "$1:27017"
}

# mongodb_is ADDRESS ismaster|secondary
mongodb_is() { [[ $(mongodb_eval "$1" "db.isMaster().$2") == true ]]; }

# mongodb_new_set NAME PRIMARY [SECONDARY]...: the secondaries cannot stand in the first election.
mongodb_new_set() {
    local address members='' priority=1
    for address in "${@:2}"; do
        mongodb_start "$address" --replSet "$1" --oplogSize 16
        members+="{_id: ${address##*.}, host: '$address:27017', priority: $priority},"
        priority=0
    done
    mongodb_eval "$2" "assert.commandWorked(rs.initiate({_id: '$1', members: [$members], settings: {heartbeatIntervalMillis: 500}}))"
    eventually -t 90 mongodb_is "$2" ismaster
    for address in "${@:3}"; do eventually -t 90 mongodb_is "$address" secondary; done
    eventually mongodb_eval "$2" 'config = rs.conf(); config.members.forEach(member => member.priority = 1);
                                  assert.commandWorked(rs.reconfig(config))'
}

# use_valkey: the redis_ and sentinel_ functions then start Valkey.
use_valkey() { REDIS_SERVER=$(installed valkey valkey-server); }

# redis_start ADDRESS [OPTION]...
redis_start() {
    mkdir -p "$1"
    start "$1" "${REDIS_SERVER:-redis-server}" --dir "$1" --bind "$1" --bind-source-addr "$1" --protected-mode no --save '' \
        --logfile "$PWD/$1.err" --repl-diskless-sync-delay 0 "${@:2}"
    eventually listens_on "$1:6379"
}

# sentinel_start ADDRESS MASTER [LINE]...: it knows the master as "cache", with a quorum of two.
sentinel_start() {
    printf '%s\n' "bind $1" "sentinel announce-ip $1" "sentinel monitor cache $2 6379 2" \
        'sentinel down-after-milliseconds cache 2000' 'sentinel failover-timeout cache 5000' "${@:3}" >"sentinel-$1.conf"
    start "sentinel-$1" "${REDIS_SERVER:-redis-server}" "$PWD/sentinel-$1.conf" --sentinel
    eventually listens_on "$1:26379"
}

# sentinel_is_ready ADDRESS: it knows two other Sentinels, and two replicas that it could promote.
sentinel_is_ready() {
    redis-cli -h "$1" -p 26379 info sentinel | grep 'status=ok.*slaves=2,sentinels=3' &&
        [[ $(redis-cli -h "$1" -p 26379 sentinel replicas cache | grep -cx -e slave -e ok) == 6 ]]
}

# sentinel_new MASTER REPLICA REPLICA: three servers, with a Sentinel beside each.
sentinel_new() {
    local address
    redis_start "$1"
    for address in "${@:2}"; do redis_start "$address" --replicaof "$1" 6379; done
    for address in "${@:2}"; do eventually redis_is_linked "$address"; done
    for address; do sentinel_start "$address" "$1"; done
    for address; do eventually -t 60 sentinel_is_ready "$address"; done
}

sentinel_master() { redis-cli -h "$1" -p 26379 sentinel get-master-addr-by-name cache | head -n 1; }
redis_is_linked() { redis-cli -h "$1" role | grep -x connected; }
listens_on() { [[ $(exec_on_database_host ss -Hlnt "src $1") ]]; }

# finds REASON ADDRESS [OPTION]...: for tests. The check $CHECK, on the port $PORT, gives that reason.
finds() {
    run ep-health --once --timeout 20s --profiles profiles --check "$CHECK" "${@:3}" "$2:$PORT"
    assert_line -n 1 --regexp "^$2:$PORT +[a-z]+ +$1 " || return
    refute_output --partial "$PROBE_PASSWORD" || return
    if [[ $1 == ok ]]; then assert_success; else assert_failure; fi
}

# warns_of_consent REASON ADDRESS [OPTION]...: as finds, after a warning that gives the lines to add.
warns_of_consent() {
    run --separate-stderr ep-health --once --timeout 20s --profiles profiles --check "$CHECK" "${@:3}" "$2:$PORT"
    assert_line -n 1 --regexp "^$2:$PORT +[a-z]+ +$1 "
    # shellcheck disable=SC2154 # run sets it
    assert_regex "$stderr" "\"send-unverified: true\", \"checks: .$CHECK.\" and \"ports: .$PORT.\""
}

# reports ADDRESS FILTER: for tests. Applies a jq filter to the prober's own RESULT for the check $CHECK
# on the port $PORT, under role: primary and with the profile "good". Texts come without quotes.
reports() {
    need_isolation
    jq -nc --arg address "$1" --arg check "$CHECK" --argjson port "$PORT" '{type: "PROBE", id: 1, $address, $check, $port,
        timeoutMs: (env.TIMEOUT_MS // "20000" | tonumber), intervalMs: 60000, settings: {role: "primary", profile: "good"}}' |
        must ep-probe --profiles profiles | jq -rcs "first(.[] | select(.type == \"RESULT\")) | $2"
}
