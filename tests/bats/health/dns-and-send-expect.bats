#!/usr/bin/env bats
# The checks dns and send-expect, against real servers and against ones that misbehave.
# shellcheck disable=SC2016 # servers get their scripts in single quotes

load ../../helpers/common
load ../../helpers/health
load ../../helpers/profiles

A=192.0.2.11

@test "dns: a name must resolve, and with no name any answer will do" {
    dns_server $A db.test
    run -0 ask < <(
        request dns 192.0.2.1:5353 check-name=DB.test.
        request dns 192.0.2.1:5353 check-name=absent.test
        request dns 192.0.2.1:5353 check-name=elsewhere.example
        request dns 192.0.2.1:5353
        request dns 192.0.2.1:5354
    )
    assert_output "$(lines_of ok 'dns-error: NXDOMAIN' 'dns-error: REFUSED' ok connection-refused)"
    probe 0 --check dns --check-name db.test 192.0.2.1:5353
    kill -STOP "$(<dns.pid)"
    run -0 ask < <(request dns 192.0.2.1:5353 timeoutMs=300)
    assert_output 'timeout: no reply'
}

@test "dns: a Service whose only port is UDP gets the name servers that answer" {
    dns_server $A db.test
    checked resolver check=dns check-name=db.test timeout=20s targets=192.0.2.1,$A \
        '.spec.ports = [{name: "dns", protocol: "UDP", port: 53, targetPort: 5353}]' | settled >out
    assert_equal "$(verdicts <out)" "$(lines_of '192.0.2.1 ready ok' "$A not-ready connection-refused")"
}

@test "dns: an echo of the query is no answer, over either family" {
    [[ $(ip -6 address show dev lo) == *2001:db8* ]] || skip "the kernel has no IPv6"
    start echo4 socat -T 1 UDP4-RECVFROM:7,bind=$A,fork PIPE
    start echo6 socat -T 1 UDP6-RECVFROM:8,fork PIPE
    eventually listens 7
    eventually listens 8
    run -0 ask < <(request dns $A:7 && request dns 2001:db8::1:8)
    assert_output "$(lines_of 'bad-reply: no answer to the query' 'bad-reply: no answer to the query')"
}

@test "send-expect talks to Redis, in the clear and over TLS" {
    mkdir profiles && (cd profiles && new_certificate ca && new_certificate db ca "IP:$A")
    start redis redis-server --bind $A --port 6379 --tls-port 6380 --tls-auth-clients no --save '' \
        --tls-cert-file profiles/db.crt --tls-key-file profiles/db.key --requirepass good
    eventually listens 6379
    eventually listens 6380
    local rest='{expect: "+OK"}, {send: "PING\r\n"}, {expect: "+PONG"}, {send: "QUIT\r\n"}'
    consenting good "steps: [{send: \"AUTH good\\r\\n\"}, $rest]"
    profile tls 'ca-file: ca.crt' "steps: [{send: \"AUTH good\\r\\n\"}, $rest]"
    consenting stale "steps: [{send: \"AUTH stale\\r\\nQUIT\\r\\n\"}, $rest]"
    profile waits 'steps: [{expect: hello}]'
    profile stepless 'user: probe'
    run -0 ask < <(
        request send-expect $A:6379 profile=good
        request send-expect $A:6380 profile=good check-tls=insecure
        request send-expect $A:6380 profile=tls
        request send-expect $A:6379 profile=stale
        request send-expect $A:6379 profile=waits timeoutMs=3000
        request send-expect $A:6379 profile=stepless
        request send-expect $A:6379
    )
    assert_output - <<END
ok
ok
ok
bad-reply: step 4 did not get what it expects
timeout: step 1 did not get what it expects
profile: stepless: it has no steps, which the check send-expect needs
profile: none is named, and this check needs one
END
}

@test "send-expect waits for a greeting, sends any bytes, and says goodbye" {
    raw_server 9000 'printf 22; sleep .1; printf "0 hi\r\n"; head -c 4 >got; printf "\0\377"; cat >goodbye'
    consenting mail 'steps: [{expect: "220 "}, {send: "a\0"}, {send-binary: FF 0a}, {expect-binary: 00ff}, {send: QUIT}]'
    run -0 ask < <(request send-expect $A:9000 profile=mail)
    assert_output ok
    assert_equal "$(od -An -tx1 got)" ' 61 00 ff 0a'
    eventually prints QUIT cat goodbye
}
