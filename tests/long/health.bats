#!/usr/bin/env bats
# Health checks with no cluster: the variations that take many rounds of probes.
# shellcheck disable=SC2016 # servers get their scripts in single quotes

load ../helpers/common
load ../helpers/health

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13
QUICK=(check=http check-path=/up interval=100ms timeout=10s)

@test "a restart wants exactly what is published, whatever the policy" {
    backends
    local policy
    answer $A up
    answer $B up
    for policy in max-ready=1 backups=192.0.2.14 all-down=all; do
        published "${QUICK[@]}" targets=$B,$A,$C $policy >live.json
        [[ $policy != all-down=all ]] || mv www gone
        [[ $policy != all-down=all ]] || published "${QUICK[@]}" targets=$B,$A,$C $policy >live.json
        stages < <(sed "s/\"$B,$A,$C\"/\"$A,$B,$C\"/" live.json)
        await_probes 6 $A $C
        stop health
        assert_equal "$(history)" "$(settled <service.json | ready)"
    done
}

@test "a standby takes its incumbent from what the leader publishes" {
    backends
    answer $A up
    answer $B up
    published "${QUICK[@]}" targets=$B,$A max-ready=1 | tail -n +2 >leader.json
    stages < <(checked db "${QUICK[@]}" targets=$A,$B max-ready=1)
    eventually prints "$A" ready_now
    change ADDED <leader.json
    eventually prints "$B" ready_now
}

@test "one Service's silent targets cannot take every place among the probes" {
    backends
    raw_server 9000 'echo >>hanging; cat >/dev/null'
    answer $A up
    stages --max-probes 8 < <(checked db "${QUICK[@]}" targets=$A)
    eventually prints "$A" ready_now
    checked silent "${QUICK[@]}" timeout=60s check-port=9000 "targets=$(echo 192.0.2.{21..40})" | change ADDED
    eventually prints 6 grep -c '' hanging
    await_probes 5 $A
    assert_equal "$(wc -l <hanging)" 6
}

@test "all-down never readies a new Service's failed targets under keep, or unprobed ones under all" {
    backends
    checked db "${QUICK[@]}" targets=$A,$B | settled >out
    assert_equal "$(verdicts <out)" "$(lines_of "$A not-ready status" "$B not-ready status")"
    raw_server 9000 'sleep 60'
    stages < <(checked db "${QUICK[@]}" timeout=60s targets=$A,$B:9000 all-down=all)
    await_probes 5 $A
    eventually prints "$(lines_of "$A not-ready status" "$B:9000 not-ready unprobed")" verdicts_now
}

@test "probes are spread over the interval" {
    backends "log_format when \$msec; server { listen 8081; access_log $PWD/when.log when; return 200; }"
    stages < <(checked db check=http check-port=8081 interval=1s timeout=20s "targets=$(echo 192.0.2.{11..110})")
    eventually bash -c '(($(wc -l <when.log) >= 300))'
    (($(tail -n +101 when.log | cut -d . -f 2 | cut -c 1 | sort -u | wc -l) >= 5))
}

@test "a name that does not exist delays nobody, and loses its addresses only when that is repeated" {
    backends
    dns_server $B db.test
    stages < <(checked db timeout=20s targets=$A,db.test,typo.test)
    eventually prints "$A $B" ready_now
    grep -q 'LookupFailed.*typo.test cannot be resolved: no such name' health.out
    names $C other.test
    eventually prints "$A" ready_now
    grep -q "\"name\":\"db.test\",\"addresses\":\[\"$B\"\],\"error\":\"no such name" health.out
    probe 1 typo.test:80
    assert_output --regexp '^typo.test unhealthy unresolved'
}

@test "a deadline that passes while the prober is stopped is not the target's failure" {
    raw_server 9000 'touch asked; until [[ -f go ]]; do sleep .05; done; printf "HTTP/1.0 200 OK\r\n\r\n"; sed -n "/^\r/q"'
    start once ep-health --once --check http --timeout 3s $A:9000
    eventually test -f asked
    kill -STOP "$(prober_of once)"
    sleep 3.5
    kill -CONT "$(prober_of once)"
    eventually grep -q 'held up' once.err
    touch go
    finish once
}

@test "grpc fails a server that says NOT_SERVING" {
    printf '\0\0\0\0\2\10\2' >message
    backends "server { listen 8090 http2; root $PWD; default_type application/grpc;
        location / { error_page 405 =200 /message; return 405; } location = /message { add_trailer grpc-status 0 always; } }"
    probe 1 --check grpc $A:8090
    assert_output "$A:8090 unhealthy not-serving not serving on port 8090"
    printf '\0\0\0\0\2\10\1' >message
    probe 0 --check grpc $A:8090
}
