#!/usr/bin/env bats
# Each kind of probe against a real server, servers that misbehave, and host names.
# shellcheck disable=SC2016 # servers and awk get their scripts in single quotes

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11 B=192.0.2.12 C=192.0.2.13

certificates() {
    local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2)
    "${new[@]}" -subj /CN=authority -keyout ca.key -out ca.crt 2>/dev/null
    "${new[@]}" -subj /CN=db -CA ca.crt -CAkey ca.key -keyout db.key -out db.crt \
        -addext "subjectAltName=DNS:db.test,IP:$A" -addext basicConstraints=CA:FALSE 2>/dev/null
}

@test "--once prints address, verdict, reason and latency, and its status says whether all are healthy" {
    backends
    run -1 ep-health --once --allow 192.0.2.0/24 $A:8080 "$B:81, 198.18.0.9:8080"
    assert_line -n 0 --regexp '^ADDRESS +VERDICT +REASON +LATENCY +DETAIL$'
    assert_line -n 1 --regexp "^$A:8080 +healthy +ok +[0-9.]+ms "
    assert_line -n 2 --regexp "^$B:81 +unhealthy +connection-refused +[0-9.]+ms +connection refused on port 81$"
    assert_line -n 3 --regexp '^198.18.0.9:8080 +refused +not-allowed +- '
    probe 0 --check-port 8080 $A
    run -100 ep-health --once $A
    assert_output "ep-health: $A has no port: write HOST:PORT, or give --check-port"
    run -100 ep-health --once --check htp $A:80
    assert_output --regexp '^ep-health: --check: "htp" is not none, tcp, http, https, grpc, cosmos(,| or) ethereum'
    run -100 ep-health $A:80
    assert_output --partial "need --once"
}

@test "a target that --allow does not cover gets no connection" {
    backends
    checked db check=http targets=$A,198.18.0.9 | settled >out
    assert_equal "$(probes_of $A) $(probes_of 198.18.0.9)" "1 0"
    checked db check=http targets=$B | once_stream | ep-compute | ep-health >out
    assert_equal "$(probes_of $B) $(verdicts <out)" "0 $B refused not-allowed"
}

@test "IPv6 targets are probed and published in slices of their own" {
    [[ $(ip -6 address show dev lo) == *2001:db8* ]] || skip "the kernel has no IPv6"
    backends
    checked db check=http "targets=$A,2001:DB8::11,[2001:db8::12]:81" '.spec.ipFamilies += ["IPv6"]' | settled >out
    assert_equal "$(ready <out)" "$A 2001:db8::11"
    grep -F 'GET / 200 [2001:db8::11]:8080' access.log
}

@test "http: status ranges, a body substring and the Host header; no proxy, and no body is echoed" {
    backends
    answer $A page "the secret word is: ready"
    http_proxy=http://$C:8080 probe 1 --check http --check-path /page $A:8080 $B:8080
    assert_output "$(lines_of "$A:8080 healthy ok HTTP status 200 on port 8080" "$B:8080 unhealthy status HTTP status 503 on port 8080")"
    assert_equal "$(probes_of $C)" 0
    probe 0 --check http --check-path /page --check-status '200, 500-503' $A:8080 $B:8080
    probe 0 --check http --check-path page --check-body 'is: ready' --check-host app.example $A:8080
    grep "^$A GET /page 200 app.example" access.log
    probe 0 --check http --check-host 2001:db8::1 $A:8080
    grep -F "GET / 200 [2001:db8::1] " access.log
    probe 1 --check http --check-path /page --check-body steady $A:8080
    assert_output --partial "unhealthy body"
    refute_output --partial secret
}

@test "http: chunked, unframed, interim and cut replies" {
    raw_server 9001 'printf "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3;x\r\nrea\r\n"; sleep .1; printf "2\r\ndy\r\n0\r\n\r\n"; cat >/dev/null'
    raw_server 9002 'sed -n "/^\r/q"; printf "HTTP/1.0 200 OK\n\nready"'
    raw_server 9003 'printf "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\ncontent-LENGTH: 5\r\n\r\nready"; cat >/dev/null'
    raw_server 9004 'sed -n "/^\r/q"; printf "HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nready"'
    raw_server 9005 'echo SSH-2.0-OpenSSH; cat >/dev/null'
    probe 1 --check http --check-body ready $A:900{1..5}
    assert_equal "$(cut -d ' ' -f 3 <<<"$output" | xargs)" "ok ok ok reset bad-reply"
}

@test "a backend that hangs, drips, never stops or redirects costs one failed probe and bounded memory" {
    backends
    answer $A redirects
    answer $A moved
    raw_server 9001 'cat >/dev/null'
    raw_server 9002 'printf "HTTP/1.1 200 OK\r\n\r\n"; while printf x; do sleep .1; done'
    raw_server 9003 'printf "HTTP/1.1 200 OK\r\n\r\n"; exec cat /dev/zero'
    raw_server 9006 'sed -n "/^\r/q"; printf "HTTP/1.1 200 OK\r\n\r\n"; head -c 2M /dev/zero'
    raw_server 9004 'printf "HTTP/1.1 200 OK\r\n"; exec yes "X: y"'
    raw_server 9005 'exec cat /dev/zero'
    probe 1 --check http --timeout 500ms $A:900{1..3}
    assert_equal "$(cut -d ' ' -f 3 <<<"$output" | xargs)" "timeout timeout timeout"
    probe 1 --check http --check-status 200 $A:900{4..6} $A:8080
    assert_equal "$(cut -d ' ' -f 3 <<<"$output" | xargs)" "too-large too-large ok status"
    assert_output --partial "HTTP status 302 on port 8080: a redirect, which probes never follow"
    assert_equal "$(probes_of $A)" 1
    run -1 bash -c 'ulimit -d 16384 && exec "$@"' - "$PLAIN/bin/ep-health" --once --check http --check-body y \
        --timeout 20s 192.0.2.{11..40}:9006
    assert_equal "$(grep -c 'unhealthy *body' <<<"$output")" 30
}

@test "https verifies by default, against the operator's CA file, for the name in SNI" {
    certificates
    backends "ssl_certificate $PWD/db.crt; ssl_certificate_key $PWD/db.key;
        server { listen 8443 ssl; return 200 \"sni=\$ssl_server_name. host=\$http_host.\"; }"
    dns_server $B db.test
    SSL_CERT_FILE=/dev/null probe 1 --check https $A:8443
    assert_output --regexp 'unhealthy tls .*(issuer|verify)'
    probe 0 --check https --check-tls insecure $B:8443
    export ENDPIPE_PROBE_CA_FILE=ca.crt
    probe 1 --check https --check-body 'sni=. ' $A:8443 $B:8443 $A:8080
    assert_output --regexp "^$A:8443 healthy.*$B:8443 unhealthy tls .*IP address mismatch.*$A:8080 unhealthy tls"
    probe 0 --check https --check-host db.test --check-body 'sni=db.test. host=db.test.' $B:8443
    probe 0 --check https --check-body 'sni=db.test. host=db.test:8443.' db.test:8443
    probe 1 --check https --check-host other.test $A:8443
    assert_output --partial 'hostname mismatch'
    run -100 ep-health --probe-ca-file ca.key </dev/null
    assert_output --partial 'ca.key: it holds no certificate'
}

@test "grpc asks etcd's health service, with and without TLS" {
    certificates
    backends
    start etcd etcd --data-dir etcd --listen-client-urls "http://$A:2379,https://$A:2479" --listen-peer-urls http://127.0.0.1:2380 \
        --advertise-client-urls http://$A:2379 --cert-file db.crt --key-file db.key
    eventually ep-health --once --check grpc $A:2379
    probe 0 --check grpc --check-tls verify --probe-ca-file ca.crt $A:2479
    probe 1 --check grpc --check-service "$(printf %0200d 0)" $A:2379 $A:8080
    assert_output --regexp "^$A:2379 unhealthy not-serving gRPC status 5 .*$A:8080 unhealthy (bad-reply|reset)"
    stop etcd KILL || true
    rm etcd.err
}

@test "cosmos fails a node that is catching up, or whose height cannot be read" {
    backends
    answer $A status "$(cosmos_status 10)"
    answer $B status "$(cosmos_status 9000 true)"
    answer $C status '{"result":{}}'
    probe 1 --check cosmos --lag-from highest --check-port 26657 $A $B $C 192.0.2.14
    assert_equal "$(cut -d ' ' -f 3 <<<"$output" | xargs)" "ok catching-up no-height status"
}

@test "cosmos reads a height that has no JSON-RPC envelope, as on Sei" {
    backends
    answer $A status '{"node_info":{},"sync_info":{"latest_block_height":"900","catching_up":false}}'
    answer $B status '{"sync_info":{"latest_block_height":"900","catching_up":true}}'
    probe 1 --check cosmos --check-port 26657 $A $B
    assert_output --regexp "^$A healthy ok height 900 .*$B unhealthy catching-up"
}

@test "ethereum posts eth_blockNumber, and compares the answers" {
    backends "server { listen 8545; location / { proxy_pass http://\$server_addr:8080/root; } }"
    answer $A root '{"jsonrpc":"2.0","id":1,"result":"0x384"}'
    answer $B root '{"jsonrpc":"2.0","id":1,"result":"0x19A"}'
    answer $C root '{"jsonrpc":"2.0","id":1,"error":{"code":-32000}}'
    probe 1 --check ethereum --check-port 8545 $A $B $C
    assert_output --regexp "^$A healthy ok height 900 .*$B unhealthy lag height 410, reference 900, limit 6.*$C unhealthy no-height"
    grep 'POST / .*method.*eth_blockNumber' access.log
}

@test "running out of descriptors is never a target's failure" {
    backends
    run -0 bash -c 'ulimit -n 20 && exec "$@"' - "$PLAIN/bin/ep-health" --once --check http --timeout 20s 192.0.2.{11..99}:8080
    PATH=$PLAIN/bin:$PATH stages < <(checked db check=http interval=100ms timeout=20s fall=1 all-down=empty targets=$A)
    eventually prints "$A" ready_now
    prlimit --pid "$(prober_of health)" --nofile=4:
    eventually grep -q 'cannot probe: Too many open files; no target is blamed' health.err
    prlimit --pid "$(prober_of health)" --nofile=1024:
    await_probes 3 $A
    assert_equal "$(records VERDICT health.out | grep -c '"healthy":false')" 0
    eventually grep -Eq '"HEARTBEAT".*"stage":"ep-health","probes":\{"ok":[0-9]+,"local":[0-9]+\}' health.out
}

@test "time that ep-probe loses between the steps of a probe is not the target's" {
    # Each part of the reply is prompt, but ep-probe reads the first only once the timeout is over.
    raw_server 9000 'sed -n "/^\r/q"; echo >>asked; kill -STOP "$(pgrep -x -P "$(<id)" ep-probe)"; printf "HTTP/1.0 200 OK\r\n"
        sleep 4.1; kill -CONT "$(pgrep -x -P "$(<id)" ep-probe)"; sleep .5; printf "\r\n"'
    start once bash -c 'echo $$ >id; exec "$@"' - ep-health --once --check http --timeout 4s $A:9000
    finish once
    assert_equal "$(wc -l <asked) $(<once.err)" "1 "
}

@test "a silent target fails even if ep-probe is held up at every deadline" {
    raw_server 9000 'kill -STOP "$(pgrep -x -P "$(<id)" ep-probe)"; sleep 1.5; kill -CONT "$(pgrep -x -P "$(<id)" ep-probe)"; cat >/dev/null'
    start once bash -c 'echo $$ >id; exec "$@"' - ep-health --once --check http --timeout 1s $A:9000
    finish once || assert_equal $? 1
    grep -E 'unhealthy +timeout' once.out
}

@test "an answer too large for UDP is fetched over TCP, and one over the limit gets an Event" {
    # shellcheck disable=SC2046 # pairs of words
    dns_server $(printf '198.18.0.%s big.test ' {1..100}) $(printf '198.18.1.%s huge.test ' {1..200})
    { checked big check=none targets=big.test && checked huge check=none targets=huge.test; } >services.json
    ALLOW=any settled <services.json >out
    assert_equal "$(ready <out)" "$(lines_of 198.18.0.{1..100} 198.18.1.{1..128} | LC_ALL=C sort | xargs)"
    assert_equal "$(events <out | grep -Ev '^(TargetReady|MoreTargets)')" \
        'LimitExceeded: only the lowest 128 addresses of huge.test are used: that is the limit'

    wanted <out >live.json
    start udp-only socat -T 2 UDP-RECVFROM:5354,fork UDP-SENDTO:192.0.2.1:5353
    eventually listens 5354
    cat services.json live.json | ALLOW=any settled --dns-server 192.0.2.1:5354 >out
    assert_equal "$(ready <out | wc -w)" 228
    grep -q 'big.test cannot be resolved: the answer is too large for UDP, and TCP gave none; its last answer stands' out
}

@test "a name is followed by its TTL, and its last answer outlives an outage and a restart" {
    backends
    dns_server $A db.test $B db.test
    checked db check=http interval=100ms timeout=20s targets=db.test >service.json
    stages <service.json
    eventually prints "$A $B" ready_now
    names $B db.test $C db.test
    eventually prints "$B $C" ready_now
    grep -q "^$C GET / 200 db.test:8080" access.log
    stop dns
    eventually grep -q 'LookupFailed.*db.test cannot be resolved: .*its last answer stands' health.out
    assert_equal "$(ready_now)" "$B $C"
    stop health
    wanted <health.out >live.json
    stages < <(cat service.json live.json)
    await_probes 3 $B $C
    eventually prints "$(<live.json)" eval 'wanted <health.out'
    assert_equal "$(records APPLY health.out | wc -l)" 2
    dns_server $A db.test
    eventually prints "$A" ready_now
}

@test "nothing of ep-health's own goes inside an open change" {
    backends
    mkfifo in && exec 5<>in
    start health ep-health --allow "$ALLOW" <in 5>&-
    checked db check=http interval=100ms timeout=20s fall=1 all-down=empty targets=$A | stream | ep-compute | head -n -1 >&5
    eventually prints "$A" ready_now
    service other | seen ADDED >&5
    eventually grep -q '"other"' health.out
    answer $A fails
    await_probes 3 $A
    assert_regex "$(tail -n 1 health.out)" '^\{"type":"ADDED"'
    echo '{"type":"COMMIT"}' >&5
    eventually prints "" ready_now
}
