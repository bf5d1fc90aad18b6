#!/usr/bin/env bats
# A change of the probes' password on a real PostgreSQL, where the new profile arrives late, as a Secret does.

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12

pipeline_log_count() { grep -c "$1" pipeline.err || true; }
has_logged_in() { grep -q "authorized: user=$1" "$2.err"; }

@test "with a second user, as the guide says, no login is refused and a failover in between does not wait" {
    serve_postgres
    postgres_sql "$A" "CREATE ROLE second LOGIN PASSWORD 'new'"
    postgres_switchover "$A" "$B"
    client_reaches "$B"
    sed -i 's/^user: .*/user: second/; s/^password: .*/password: new/' profiles/db.yaml
    eventually has_logged_in second "$B"
    postgres_sql "$B" 'DROP ROLE probe'
    postgres_follow "$A" "$B"
    eventually has_logged_in second "$A"
    prints 0 pipeline_log_count 'is not being checked'
    has_every_write "$B"
}

@test "a password that is changed in place is warned of, and its mending logs only that the problem is over" {
    local warnings
    serve_postgres
    postgres_sql "$A" "ALTER ROLE probe PASSWORD 'new'"
    is_refused_again() { (($(grep -c 'password authentication failed' "$1.err") > 2)); }
    eventually is_refused_again "$A"
    eventually is_refused_again "$B"
    eventually warning LoginRefused
    warnings=$(wc -l <pipeline.err)
    sed -i 's/^password: .*/password: new/' profiles/db.yaml
    eventually prints 1 pipeline_log_count 'the problem LoginRefused is over'
    prints "k8s-apply: Service $NS/pg-primary: the problem LoginRefused is over" tail -n "+$((warnings + 1))" pipeline.err
    prints 1 pipeline_log_count 'pg-primary: .*is not being checked'
    prints "$A" primaries_so_far
}
