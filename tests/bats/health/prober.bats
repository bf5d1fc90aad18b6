#!/usr/bin/env bats
# ep-probe by itself, probers of one's own, and name servers.
# shellcheck disable=SC2016,SC2154 # probers get their scripts in single quotes; run sets $stderr

load ../../helpers/common
load ../../helpers/health
load ../../helpers/shipping

A=192.0.2.11 B=192.0.2.12

@test "ep-probe answers each request once at the end of its input" {
    backends
    dns_server $A db.test
    must ep-probe >out <<END
{"type":"PROBE","id":1,"address":"$A","port":8080,"check":"http"}
{"type":"PROBE","id":2,"address":"$A","port":8080,"openPorts":[81]}
{"type":"RESOLVE","id":3,"name":"db.test","families":["IPv4"]}
{"type":"PROBE","id":4,"address":"$A","port":8080}
{"type":"STOP","id":4}
END
    run -0 jq -cs 'map(select(.id)) | unique_by(.id)[] | [.id, .passed, .reason, .port, .addresses]' out
    assert_output "$(lines_of '[1,true,null,8080,null]' '[2,false,"connection-refused",81,null]' "[3,null,null,null,[\"$A\"]]")"
    run -100 ep-probe <<<'{"type":"PROBE","id":1,"address":"db.test"}'
    assert_output 'ep-probe: PROBE request: "address" is no IP address'
}

@test "the manual's shell prober decides readiness" {
    run -0 follow own-stages "A prober"
    assert_line --regexp "^$A:5432 +healthy +ok"
    stages --prober ./file-prober < <(checked db interval=100ms targets=$A,$B)
    eventually prints $A ready_now
    mv up/$A up/$B
    eventually prints "$(lines_of "$A not-ready failed" "$B ready ok")" verdicts_now
}

@test "a prober that dies is started again, and no verdict changes meanwhile" {
    backends
    stages < <(checked db check=http interval=100ms timeout=20s fall=1 all-down=empty targets=$A)
    eventually prints $A ready_now
    kill -KILL "$(prober_of health)"
    eventually grep -q 'the prober ended by signal 9; no verdict changes' health.err
    await_probes 3 $A
    # On a busy machine, the new slice may be published before the first answer.
    assert_equal "$(history | sed '1{/^$/d}')" $A
    answer $A fails
    eventually prints "" ready_now
}

@test "a prober that hangs is killed with its children, and what is published stands" {
    checked db targets=$A,$B check=none | settled | wanted >live.json
    stages --prober 'sleep 600 & echo $! >>sleepers; wait' < <(checked db targets=$A,$B timeout=10ms all-down=empty && cat live.json)
    eventually grep -q 'the prober has stopped answering' health.err
    refute is_running "$(head -n 1 sleepers)"
    assert_equal "$(history)" "$A $B"
    stop health
    refute is_running "$(tail -n 1 sleepers)"
}

@test "a prober cannot answer what was not asked, nor name an address that is not allowed" {
    cat >wild <<'END'
#!/bin/bash
while read -r request; do
    id=$(jq .id <<<"$request")
    echo '{"type":"RESULT","id":999,"passed":true}'
    echo '{"type":"APPLY","object":{"apiVersion":"v1","kind":"Secret","metadata":{"name":"planted"}}}'
    echo 'not JSON' && echo "{\"type\":\"RESULT\",\"id\":$id}"
    echo "{\"type\":\"ANSWER\",\"id\":$id,\"addresses\":[\"192.0.2.12\",\"198.18.0.9\"]}"
    echo "{\"type\":\"RESULT\",\"id\":$id,\"passed\":true,\"address\":\"192.0.2.99\"}"
done
END
    chmod +x wild
    checked db targets=$A,db.test | settled --prober ./wild >out 2>log
    assert_equal "$(ready <out)" "$A $B"
    grep -q '"198.18.0.9".*"not-allowed"' out
    refute grep -q planted out
    assert_equal "$(<log)" "ep-health: ignoring a line from the prober that answers nothing that was asked"
}

@test "a single run fails if its prober keeps dying or never ends a line" {
    run -111 ep-health --once --prober 'read -r line; exit 3' $A:80
    assert_line "ep-health: the prober exited with status 3"
    run -111 ep-health --once --prober 'exec cat /dev/zero' $A:80
    assert_line "ep-health: the prober wrote a line without end"
}

# name_server ADDRESS [OPTION]...: on port 53, logging its queries to ADDRESS.err.
name_server() {
    start "$1" dnsmasq -d -C /dev/null -a "$1" -z -R -h --local=/test/ -T 1 -q "${@:2}"
    eventually grep -q started "$1.err"
}

# The stages, with the file resolv.conf in place of the machine's, in a mount namespace of their own.
with_resolv_conf() {
    ip address add 192.0.2.53/32 dev lo 2>/dev/null || true
    ip address add 192.0.2.54/32 dev lo 2>/dev/null || true
    printf 'nameserver %s\n' "$@" >resolv.conf
    mkdir -p wrapped
    printf '#!/bin/sh\nexec unshare --mount sh -c '\''mount --bind resolv.conf /etc/resolv.conf && exec "$@"'\'' - %s "$@"\n' \
        "$(command -v ep-health)" >wrapped/ep-health
    chmod +x wrapped/ep-health
    PATH=$PWD/wrapped:$PATH
    unset ENDPIPE_DNS_SERVER
}

@test "name servers are asked in order, so only the first need know a private zone" {
    with_resolv_conf 192.0.2.53 192.0.2.54
    name_server 192.0.2.53 --host-record=db.test,$A,2001:db8::11
    name_server 192.0.2.54
    stages < <(checked db check=none targets=db.test '.spec.ipFamilies += ["IPv6"]')
    asked_often() { (($(grep -c 'query\[A\]' 192.0.2.53.err) >= 4)); }
    eventually asked_often
    assert_equal "$(ready_now)" "$A 2001:db8::11"
    refute grep -q query 192.0.2.54.err
}

@test "a rewritten resolv.conf is followed, and while a server is down only targets are asked for" {
    with_resolv_conf 192.0.2.53
    name_server 192.0.2.53 --host-record=db.test,$A
    name_server 192.0.2.54 --host-record=db.test,$B
    stages < <(checked db check=none targets=db.test)
    eventually prints $A ready_now
    stop 192.0.2.53
    start silent socat -u UDP-RECV:53,bind=192.0.2.53 OPEN:queries,creat
    eventually grep -q 'LookupFailed.*its last answer stands' health.out
    eventually grep -qa test queries
    assert_equal "$(tr -c '[:lower:]' '\n' <queries | grep -E '.{3}' | sort -u)" test
    echo 'nameserver 192.0.2.54' >resolv.conf
    eventually prints $B ready_now
}

@test "a name that looks short is told that search domains do not apply" {
    dns_server
    checked db targets=db1.dc1 | settled >out
    events <out | grep 'db1.dc1 cannot be resolved: .*search domains'
}

@test "HURRY brings one probe forward" {
    backends
    mkfifo requests
    exec {requests}<>requests
    start prober sh -c 'exec ep-probe <requests'
    echo "{\"type\":\"PROBE\",\"id\":1,\"address\":\"$A\",\"port\":8080,\"intervalMs\":86400000}" >&"$requests"
    for count in 1 2 3; do
        eventually prints $count grep -c RESULT prober.out
        echo '{"type":"HURRY","id":1,"intervalMs":100}' >&"$requests"
    done
}
