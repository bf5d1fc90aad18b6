#!/usr/bin/env bats
# What ep-probe and ep-compute can no longer do. These use the ordinary build, since a sanitized
# one must be able to write its reports.
# shellcheck disable=SC2016,SC2154 # sh gets its scripts in single quotes; run sets $stderr

load ../../helpers/common
load ../../helpers/health
load ../../helpers/processes

A=192.0.2.11 B=192.0.2.12
NEEDED='tcp udp read-profile kept-variable'
READING='read-token read-token-by-link read-proc'
OTHERS='inherited-descriptor other-variable write create truncate chmod remove fork signal signal-by-descriptor'

setup() {
    common_setup
    mkdir profiles
    echo dummy-token >token
    touch profiles/db.yaml
    ln -s ../token profiles/link
    start other sleep 600
}

need_landlock() {
    "$PLAIN/bin/ep-probe" </dev/null 2>said
    ! grep -Eq 'Landlock: (Function not implemented|Operation not supported)' said || skip "this kernel has no Landlock"
}

# abilities MODE [WRAPPER]...: what the stand-in can do, on one line.
abilities() {
    touch scrap
    rm -f profiles/new
    KEPT_SETTING=1 DUMMY_SECRET=dummy-token "${@:2}" confined-stand-in "$1" "$(<other.pid)" 7<token </dev/null 2>missing |
        paste -sd ' '
}

@test "a confined program, with or without privileges, keeps IP sockets and its own files, and nothing else" {
    need_landlock
    run -0 abilities free
    assert_output --regexp "^$NEEDED unix-socket netlink-socket $READING $OTHERS( trace)? run$"
    prints "$NEEDED" abilities network
    prints "$NEEDED" abilities network setpriv --bounding-set -all --inh-caps -all
    prints "" cat missing
}

@test "without Landlock a confined program can still only read" {
    prints "$NEEDED $READING" abilities network without-call landlock_create_ruleset
}

@test "a program without sockets can open none, and can still read" {
    run -0 abilities no-sockets
    assert_output --regexp "^read-profile kept-variable $READING"
}

@test "the real prober follows a mounted Secret, but cannot be led to the token, and keeps nothing that it inherited" {
    need_landlock
    backends
    # As the kubelet lays a Secret out, and replaces it.
    secret() {
        mkdir "profiles/..$1"
        printf 'namespaces: [shop]\naddresses: [192.0.2.0/24]\n%s\n' "$2" >"profiles/..$1/web.yaml"
        ln -s "..$1" profiles/..new && mv -T profiles/..new profiles/..data
    }
    last_says() { grep RESULT prober.out | tail -n 1 | tee /dev/stderr | grep -q "$1"; }
    secret 1 'method: HEAD'
    ln -s ..data/web.yaml profiles/web.yaml
    mkfifo feed
    exec {feed}<>feed
    DUMMY_SECRET=dummy-token start prober "$PLAIN/bin/ep-probe" --require-confinement --profiles profiles <feed 7<token
    echo '{"type":"PROBE","id":1,"tenant":"shop","address":"'$A'","port":8080,"check":"http","intervalMs":100,"settings":{"profile":"web"}}' >&"$feed"
    eventually last_says '"passed":true'
    secret 2 'ca-file: link'
    eventually last_says '"reason":"profile".*Permission denied'
    secret 3 'method: GET'
    eventually last_says '"passed":true'
    run -0 cat "/proc/$(<prober.pid)/status"
    assert_line --regexp '^Seccomp:\s2$'
    assert_line --regexp '^CapEff:\s0+[0246]$'
    refute grep -qa dummy-token "/proc/$(<prober.pid)/environ"
    # A probe's socket may close while find reads the directory.
    eventually prints "" find "/proc/$(<prober.pid)/fd" -lname '*/token'
    prints "" cat prober.err
}

@test "where the kernel lacks a part, the prober says so once and goes on, unless confinement is required" {
    backends
    echo '{"type":"PROBE","id":1,"address":"'$A'","port":8080}' >request
    run -0 --separate-stderr without-call landlock_create_ruleset "$PLAIN/bin/ep-probe" <request
    assert_output --partial '"passed":true'
    assert_equal "$stderr" "ep-probe: not fully confined: reading files is not restricted (Landlock: Function not implemented)"
    run -100 without-call seccomp without-call prctl "$PLAIN/bin/ep-probe" --require-confinement <request
    assert_output --regexp '^ep-probe: --require-confinement: .*system calls are not restricted \(seccomp: [A-Za-z ]*\)$'
}

@test "a confined prober follows a resolv.conf that is replaced by a rename, and leaves no process behind" {
    load ../../helpers/processes
    unset ENDPIPE_DNS_SERVER
    for pair in 192.0.2.53=$A 192.0.2.54=$B; do
        ip address replace "${pair%=*}/32" dev lo
        start "${pair%=*}" dnsmasq -d -C /dev/null -a "${pair%=*}" -z -R -h -T 1 "--host-record=db.test,${pair#*=}"
    done
    mkdir etc && echo 'nameserver 192.0.2.53' >etc/resolv.conf
    mkfifo feed
    exec {feed}<>feed
    start prober unshare --mount sh -c 'mount --bind etc /etc && exec "$0"' "$PLAIN/bin/ep-probe" <feed
    echo '{"type":"RESOLVE","id":1,"name":"db.test","families":["IPv4"]}' >&"$feed"
    eventually grep -qF $A prober.out
    echo 'nameserver 192.0.2.54' >etc/new && mv etc/new etc/resolv.conf
    eventually grep -qF $B prober.out
    reader=$(pid_of prober ep-resolv-conf)
    stop prober KILL || true
    eventually has_ended "$reader"
}

@test "a confined prober trusts the authorities that the environment names, and runs under faketime" {
    mkdir authorities
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
        -addext "subjectAltName=IP:$A" -keyout key.pem -out authorities/cert.pem 2>/dev/null
    openssl rehash authorities
    backends "server { listen 8443 ssl; ssl_certificate $PWD/authorities/cert.pem; ssl_certificate_key $PWD/key.pem; return 200; }"
    echo '{"type":"PROBE","id":1,"address":"'$A'","port":8443,"check":"https","timeoutMs":20000}' >request
    "$PLAIN/bin/ep-probe" <request | grep '"reason":"tls"'
    SSL_CERT_DIR=/missing:authorities "$PLAIN/bin/ep-probe" <request | grep '"passed":true'
    export SSL_CERT_FILE=authorities/cert.pem
    "$PLAIN/bin/ep-probe" <request | grep '"passed":true'
    faketime '+5 days' "$PLAIN/bin/ep-probe" <request | grep 'certificate has expired'
}

@test "ep-compute runs under a seccomp filter of its own" {
    filters() { sed -n 's/^Seccomp_filters:\s*//p' "/proc/$1/status"; }
    mkfifo feed
    start compute "$PLAIN/bin/ep-compute" <>feed
    eventually prints $(($(filters $$) + 1)) filters "$(<compute.pid)"
}
