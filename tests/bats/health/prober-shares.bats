#!/usr/bin/env bats
# ep-probe's SRV look-ups, and how it shares itself out among tenants and their Services.

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11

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

# prober [OPTION]...: ep-probe, which reads what is written to $FEED.
prober() {
    mkfifo feed
    exec {FEED}<>feed
    start prober ep-probe "$@" <feed
}

# has_reports COUNT ID
has_reports() { (($(grep -c "\"id\":$2," prober.out) >= $1)); }
