#!/usr/bin/env bats
# ep-probe's SRV look-ups, and how it shares itself out among tenants and their Services.

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11

# prober [OPTION]...: ep-probe, which reads what is written to $FEED.
prober() {
    mkfifo feed
    exec {FEED}<>feed
    start prober ep-probe "$@" <feed
}

# has_reports COUNT ID
has_reports() { (($(grep -c "\"id\":$2," prober.out) >= $1)); }

@test "SRV records come sorted, each once and capped, and are renewed as their time to live says" {
    {
        printf 'srv-host=_pg._tcp.test,%s\n' b.test,5432,10 C.test,5433,0 a.test,5432,10 b.test,5432,20 d.test,0,0
        echo srv-host=_none._tcp.test
        seq -f 'srv-host=_many._tcp.test,h%g.test,80' 100 299
    } >zone
    start dns dnsmasq -d -C zone -p 5353 -a 192.0.2.1 -z -R -h --local=/test/ -T 1
    eventually listens 5353
    printf '{"type":"RESOLVE","id":%d,"name":"%s","srv":true}\n' \
        1 _pg._tcp.test 2 _none._tcp.test 3 _missing._tcp.test 4 _pg._tcp.refused.example 5 _many._tcp.test >requests
    must ep-probe <requests | jq -cs 'map(select(.id)) | unique_by(.id)' >out
    run -0 jq -r '.[0].records[] | "\(.priority) \(.name):\(.port)"' out
    assert_output "$(lines_of '0 c.test:5433' '10 a.test:5432' '10 b.test:5432')"
    prints '[[null,false],[null,false],[null,true]]' jq -c '.[1:4] | map([.records, has("error")])' out
    prints '[true,128,"h227.test"]' jq -c '.[4] | [.more, (.records | length), .records[-1].name]' out
    prober
    head -n 1 requests >&"$FEED"
    eventually -t 20 has_reports 3 1
}

# probes TENANT GROUP FIRST-ID COUNT MEMBERS: PROBE requests.
probes() {
    seq -f "{\"type\":\"PROBE\",\"id\":%.0f,\"tenant\":\"$1\",\"group\":\"$2\",\"address\":\"$A\",$5}" "$3" $(($3 + $4 - 1))
}

# lookups TENANT GROUP FIRST-ID COUNT NAME: RESOLVE requests.
lookups() {
    seq -f "{\"type\":\"RESOLVE\",\"id\":%.0f,\"tenant\":\"$1\",\"group\":\"$2\",\"name\":\"$5\",\"families\":[\"IPv4\"]}" "$3" $(($3 + $4 - 1))
}

# The kernel takes a few connections on port 9000, and drops the rest. None gets a reply.
silent_server() {
    start silent socat -u TCP-LISTEN:9000,reuseaddr OPEN:/dev/null
    eventually listens 9000
    kill -STOP "$(<silent.pid)"
}

SILENT='"port":9000,"check":"http","timeoutMs":60000'
REFUSING='"port":9001,"intervalMs":100'

in_flight() { ss -Htn state established state syn-sent 'dport = :9000' | wc -l; }

# The ids in the prober's reports, in order.
reported() { grep -o '"id":[0-9]*' prober.out | cut -d : -f 2; }

# Ids below 10 are the small Services'.
small_ones_are_not_throttled() { refute grep '"id":[0-9],.*throttled' prober.out; }

@test "silent targets with long timeouts, in several Services and namespaces, hold up no small Service" {
    silent_server
    prober --max-probes 800
    {
        probes big a 1000 1000 "$SILENT" && probes big b 2000 1000 "$SILENT"
        probes other a 3000 1000 "$SILENT" && probes third a 4000 1000 "$SILENT"
        for n in {50..79}; do probes "tenant-$n" a "${n}00" 50 "$SILENT"; done
    } >&"$FEED"
    eventually prints 600 in_flight
    {
        probes shop db 1 1 "$REFUSING" && probes big db 2 1 "$REFUSING"
        probes shop hanging 3 2 '"port":9000,"check":"http","timeoutMs":100,"intervalMs":100'
    } >&"$FEED"
    for id in 1 2 3 4; do eventually has_reports 5 $id; done
    assert_equal "$(reported | sort -u | paste -sd ' ')" "1 2 3 4"
    small_ones_are_not_throttled
}

@test "a Service that needs more places than there are is told, and all its targets get their turn" {
    silent_server
    prober --max-probes 8
    { probes big a 100 30 '"port":9000,"check":"http","timeoutMs":200,"intervalMs":200' && probes big db 1 1 "$REFUSING"; } >&"$FEED"
    throttled_count() { grep throttled prober.out | grep -o '"id":[0-9]*' | sort -u | wc -l; }
    eventually prints 30 throttled_count
    small_ones_are_not_throttled
}

@test "probes that keep a body take more places, which bounds their memory" {
    silent_server
    prober
    probes big a 1000 1500 "$SILENT"',"settings":{"check-body":"ok"}' >&"$FEED"
    probes big db 1 1 "$REFUSING" >&"$FEED"
    eventually has_reports 5 1
    run -0 in_flight
    ((output > 1000 && output <= 1024))
}

@test "a Service that needs more CPU than there is gets slower probes, and is told" {
    backends
    prober
    # Each probe makes 100 connections, so each batch asks for 300,000 a second. A fast machine needs several batches.
    for first in {1..9}000; do
        probes big a "$first" 300 '"port":8080,"intervalMs":100,"timeoutMs":20000,"openPorts":['"$(yes 8080 | head -n 99 | paste -sd ,)]" >&"$FEED"
        eventually -t 120 has_reports 1 $((first + 299))
        if grep -q '"passed":true.*"throttled":true' prober.out; then break; fi
    done
    { probes shop db 1 1 "$REFUSING" && probes big db 2 1 "$REFUSING"; } >&"$FEED"
    eventually has_reports 5 1
    eventually has_reports 5 2
    stop prober
    grep -q '"passed":true.*"throttled":true' prober.out
    small_ones_are_not_throttled
}

@test "a first probe waits neither for another Service's first probes nor for those of a deleted one" {
    {
        for first in {10..29}000; do
            probes big edited "$first" 1000 '"port":9001,"intervalMs":60000'
            seq -f '{"type":"STOP","id":%.0f}' "$first" $((first + 999))
        done
        probes big large 50000 6000 '"port":9001,"intervalMs":60000'
        probes big db 1 1 "$REFUSING"
    } >requests
    must "$PLAIN/bin/ep-probe" <requests >prober.out
    before=$(reported | sed '/^1$/q' | grep -c '^5....$' || true)
    ((before < 3000))
    assert_equal "$(reported | grep '^5....$' | sort -u | wc -l)" 6000
}

@test "thousands of names that get no answer hold up no other name" {
    start dns holding-dns
    eventually listens 5353
    { lookups big a 10000 5000 held.test && lookups shop db 1 1 db.test && lookups big db 2 1 db.test; } >requests
    start prober "$PLAIN/bin/ep-probe" <requests
    eventually grep -q 'throttled.*no name server answered in time' prober.out
    assert_equal "$(reported | head -n 2 | sort | paste -sd ' ')" "1 2"
    has_reports 3 1
    has_reports 3 2
    refute grep '"id":[0-9],.*error' prober.out
    small_ones_are_not_throttled
}

@test "a burst of answers is not lost in the prober's sockets" {
    dropped() { awk '/^Udp: [0-9]/ { print $6 }' /proc/net/snmp; }
    count_is_at_least() { (($(grep -c "$2" "$3") >= $1)); }
    start dns holding-dns
    eventually listens 5353
    prober
    lookups big a 1000 2000 held.test >&"$FEED"
    eventually count_is_at_least 2000 held dns.out
    kill -STOP "$(<prober.pid)"
    before=$(dropped)
    release() { echo >/dev/udp/192.0.2.1/5353 && grep -q released dns.out; }
    eventually release
    assert_equal "$(dropped)" "$before"
    kill -CONT "$(<prober.pid)"
    eventually count_is_at_least 1000 "$A" prober.out
}
