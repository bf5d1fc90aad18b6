#!/usr/bin/env bats
# The postgres, mysql and redis checks against the real servers.
# shellcheck disable=SC2030,SC2031 # each test sets CHECK and PORT for itself

load ../../helpers/common
load ../../helpers/databases

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

setup() {
    common_setup
    db_profile good
    db_profile wrong 'user: probe' 'password: wrong' "${DB_CONSENT[@]}"
    db_profile cautious 'user: probe' "password: '$PROBE_PASSWORD'"
    server_certificate $A
}

logged_since() { tail -n "+$(($1 + 1))" $A.err; }

# The role is told from a wrong password, with the primary at $A and a replica at $B.
tells_roles() {
    finds ok $A --profile good --role primary
    finds primary $A --profile good --role replica
    finds replica $B --profile good --role primary
    finds ok $B --profile good --role replica
    finds ok $B --profile good
}

# The server at $A has TLS, and the one at $B has none.
negotiates_tls() {
    finds ok $A --profile good --check-tls verify --probe-ca-file ca.crt
    finds ok $A --profile good --check-tls off
    finds tls $A --profile good --check-tls verify
    # The second authority has the name of the first, and another key.
    (mkdir other && cd other && server_certificate $A)
    cp ca.crt profiles/ca.crt && cp other/ca.crt profiles/other.crt
    db_profile trusting 'user: probe' "password: '$PROBE_PASSWORD'" 'ca-file: ca.crt'
    db_profile distrusting 'user: probe' "password: '$PROBE_PASSWORD'" 'ca-file: other.crt'
    finds ok $A --profile trusting
    finds untrusted $A --profile distrusting
    finds tls $A --profile trusting --check-host another.example
    finds tls $B --profile good --check-tls insecure
}

@test "postgres: roles, TLS, each password method, starting and full; a passing check logs nothing" {
    export CHECK=postgres PORT=5432
    postgres_new $A ssl=on ssl_cert_file="$PWD/server.crt" ssl_key_file="$PWD/server.key"
    postgres_standby $B $A
    eventually postgres_sql $B 'SELECT 1'
    mark=$(wc -l <$A.err)
    tells_roles
    finds ok $A
    finds ok $A --check-tls off
    finds profile $A --role primary
    finds ok $A --profile cautious --role primary
    refute_output --partial send-unverified
    assert_equal "$(logged_since "$mark" | grep -v checkpoint)" ""
    negotiates_tls
    finds auth $A --profile wrong
    db_profile elsewhere 'user: probe' "password: '$PROBE_PASSWORD'" 'database: missing'
    finds profile $A --profile elsewhere
    db_profile closed 'user: probe' "password: '$PROBE_PASSWORD'" 'database: template0'
    finds profile $A --profile closed

    postgres_sql $A 'ALTER ROLE probe SET default_transaction_read_only = on'
    finds ok $A --profile good --role primary
    assert_output --partial "on timeline 1"
    postgres_sql $A 'REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC'
    finds ok $A --profile good --role primary
    refute_output --partial "on timeline"

    # The server accepts our proof, but signs with a wrong key; and then asks for too much work.
    local stored
    stored=$(postgres_sql $A "SELECT rolpassword FROM pg_authid WHERE rolname = 'probe'")
    postgres_sql $A "ALTER ROLE probe PASSWORD '${stored%:*}:$(head -c 32 /dev/zero | base64)'"
    finds bad-reply $A --profile good
    assert_output --partial "did not prove that it knows the password"
    postgres_sql $A "ALTER ROLE probe PASSWORD '${stored/4096:/100001:}'"
    finds profile $A --profile good
    postgres_sql $A "ALTER ROLE probe PASSWORD '$stored'"

    printf 'hostssl all %s\n' 'admin all trust' 'old all md5' 'probe all password' >$A/pg_hba.conf
    postgres_sql $A 'SET password_encryption = md5' "CREATE ROLE old LOGIN PASSWORD 'secret'" \
        'ALTER SYSTEM SET default_transaction_read_only = on' 'SELECT pg_reload_conf()'
    eventually prints on postgres_sql $A 'SHOW default_transaction_read_only'
    db_profile old 'user: old' 'password: secret' "${DB_CONSENT[@]}"
    finds replica $A --profile old --role primary
    finds auth $A --profile old --check-tls off
    db_profile old 'user: old' 'password: secret'
    warns_of_consent profile $A --profile old
    warns_of_consent profile $A --profile cautious --check-tls insecure
    finds ok $A --profile trusting
    finds ok $A --profile good

    postgres_stop $B
    postgres_start $B hot_standby=off
    finds starting $B --profile good --role primary
    finds starting $B
    postgres_stop $B
    rm $B/standby.signal
    postgres_start $B max_connections=2 superuser_reserved_connections=1
    eventually postgres_sql $B 'SELECT 1'
    start sleeper psql -X -h $B -U admin postgres -c 'SELECT pg_sleep(200)'
    eventually prints 1 postgres_sql $B "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    finds full $B --profile good
    stop sleeper INT || true
}

@test "mysql: roles, TLS and a wrong password; a passing check logs nothing, and none counts towards a block" {
    export CHECK=mysql PORT=3306
    mysql_new $A --ssl-cert="$PWD/server.crt" --ssl-key="$PWD/server.key" --performance-schema
    mysql_new $B --read-only --performance-schema --skip-ssl
    mysql_follow $B $A
    eventually grep binlog_dump $A.err
    eventually prints true reports $B .replicating
    mark=$(wc -l <$A.err)
    tells_roles
    assert_equal "$(logged_since "$mark")" ""
    assert_equal "$(mysql_sql $A "SHOW STATUS LIKE 'Aborted_c%'" | cut -f 2 | xargs)" "0 0 0"
    negotiates_tls
    finds ok $B --profile cautious
    refute_output --partial send-unverified
    finds auth $A --profile wrong
    finds ok $A
    finds profile $A --role primary
    mysql_sql $A "INSTALL SONAME 'auth_ed25519'" "CREATE USER curve IDENTIFIED VIA ed25519 USING PASSWORD('secret')"
    db_profile curve 'user: curve' 'password: secret'
    finds auth $A --profile curve
    assert_output --partial "plugin is not supported"
    for address in $A $B; do
        grep "Access denied for user 'endpipe'" "$address.err"
        assert_equal "$(mysql_sql "$address" 'SELECT ip, count_handshake_errors FROM performance_schema.host_cache' | xargs)" "192.0.2.1 0"
    done
    mysql_sql $A 'CREATE USER endpipe'
    finds ok $A --role primary
}

@test "redis: roles, TLS, a wrong password, loading and a broken link; a passing check logs nothing" {
    export CHECK=redis PORT=6379
    local users=(--requirepass admin --masterauth admin --user probe on ">$PROBE_PASSWORD" +ping +role)
    export REDISCLI_AUTH=admin
    redis_start $A "${users[@]}" --tls-port 6380 --tls-cert-file "$PWD/server.crt" --tls-key-file "$PWD/server.key" \
        --tls-auth-clients no --enable-debug-command yes
    redis_start $B "${users[@]}" --replicaof $A 6379
    eventually redis_is_linked $B
    mark=$(wc -l <$A.err)
    tells_roles
    finds ok $A
    finds profile $A --role primary
    PORT=6380 finds ok $A --profile good --role primary --check-tls verify --probe-ca-file ca.crt
    assert_equal "$(logged_since "$mark" | grep -v -i -e replica -e RDB -e saving)" ""
    PORT=6380 finds tls $A --profile good --check-tls verify
    finds auth $A --profile wrong
    warns_of_consent profile $A --profile cautious
    PORT=6380 finds ok $A --profile cautious --role primary --check-tls verify --probe-ca-file ca.crt
    db_profile default 'password: admin' "${DB_CONSENT[@]}"
    finds ok $A --profile default --role primary
    redis_start $C
    finds ok $C --role primary
    finds ok $C --profile default --role primary

    redis-cli -h $A debug populate 5000
    redis-cli -h $A save
    stop $A
    eventually eval "! redis_is_linked $B"
    finds not-synced $B --profile good --role replica
    finds replica $B --profile good --role primary
    redis_start $A "${users[@]}" --key-load-delay 20000 --loading-process-events-interval-bytes 1024
    finds starting $A --profile good --role primary
    stop $A KILL || true
}

@test "a full PgBouncer, and a full Redis that can only drop a TLS connection, have not said no" {
    export CHECK=postgres PORT=5432
    pgbouncer_start $C $A 'max_client_conn = 1'
    exec {held}<>/dev/tcp/$C/5432
    printf '\0' >&"$held" # PgBouncer accepts a connection only once it has sent something
    finds full $C --profile good
    exec {held}>&-

    export CHECK=redis PORT=6380
    redis_start $A --tls-port 6380 --tls-cert-file "$PWD/server.crt" --tls-key-file "$PWD/server.key" --tls-auth-clients no
    finds ok $A --check-tls insecure
    exec {held}<>/dev/tcp/$A/6379
    redis-cli -h $A config set maxclients 1
    finds tls $A --check-tls insecure
    exec {held}>&-
}

@test "postgres: error 08P01 is a refused login only in answer to the password, as PgBouncer sends it" {
    local CHECK=postgres PORT=6432
    printf 'E\0\0\0\14C08P01\0\0' >error
    { printf 'R\0\0\0\14\0\0\0\5salt' && cat error; } >reply
    start pooler socat "TCP-LISTEN:$PORT,bind=$A,fork,reuseaddr" 'SYSTEM:cat reply; cat >/dev/null'
    eventually listens_on "$A:$PORT"
    finds auth $A --profile wrong --check-tls off
    cp error reply
    finds server-error $A --profile wrong --check-tls off
    assert_output --partial "SQLSTATE 08P01"
}
