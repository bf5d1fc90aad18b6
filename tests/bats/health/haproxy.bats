#!/usr/bin/env bats
# The replies in fixtures/odd-replies.txt go to both HAProxy's checks and ep-probe.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/profiles

A=192.0.2.11 FIRST_PORT=9000 TIMEOUT_MS=8000

odd_replies() { grep -v -e '^#' -e '^$' "$FIXTURES/odd-replies.txt"; }

certificates() {
    new_certificate ca
    new_certificate stranger '' "IP:$A"
    new_certificate good ca "IP:$A"
    new_certificate misnamed ca DNS:other.test
    openssl req -new -key good.key -subj /CN=expired -addext "subjectAltName=IP:$A" |
        openssl x509 -req -copy_extensions copy -CA ca.crt -CAkey ca.key -days -1 -out expired.crt
    cp good.key expired.key
}

# Each server is checked once, at the start.
haproxy_config() {
    local name check port=$FIRST_PORT
    printf '%s\n' global 'nbthread 1' 'maxconn 200' 'max-spread-checks 1' "stats socket $A:8999" \
        defaults 'mode http' "timeout connect $TIMEOUT_MS" 'timeout server 60s' 'timeout client 60s' "timeout check $TIMEOUT_MS"
    while read -r name check _; do
        printf '%s\n' "backend $name" 'option httpchk' "http-check send ver HTTP/1.1 hdr host $A"
        [[ $check != body ]] || echo 'http-check expect string ready'
        printf 'server s %s check inter 1h' "$A:$((port++))"
        if [[ $check == tls ]]; then echo ' ssl ca-file ca.crt'; else echo; fi
    done < <(odd_replies)
    printf '%s\n' 'frontend unused' "bind $A:8998"
}

requests() {
    local check port=$FIRST_PORT
    while read -r _ check _; do
        case $check in
        http) set -- http ;;
        body) set -- http check-body=ready ;;
        tls) set -- https ;;
        esac
        request "$1" "$A:$((port++))" "${@:2}" timeoutMs=$TIMEOUT_MS
    done < <(odd_replies)
}

# Writes "up" or "down" for each row, and fails until all the checks are over.
haproxy_verdicts() {
    socat - "TCP:$A:8999" <<<'show stat' | awk -F , '$2 == "s" {
        print $37 ~ /^L7OK/ ? "up" : "down"; waits += $37 ~ /INI|\*/; rows++ } END { exit waits || !rows }' >theirs
}

@test "each odd reply gets the listed verdicts from ep-probe and from HAProxy" {
    certificates
    start odd odd-server $A $FIRST_PORT < <(odd_replies |
        sed -E 's/^([^ ]+ +){4}//; s/(say|drip) ((.*\\n)?)OK/\1 \2HTTP\/1.1 200 OK\\r\\n/')
    eventually listens $((FIRST_PORT + $(odd_replies | wc -l) - 1))
    haproxy_config >haproxy.cfg
    start haproxy haproxy -db -q -f haproxy.cfg
    requests | ENDPIPE_PROBE_CA_FILE=ca.crt ask | cut -d : -f 1 >ours
    eventually haproxy_verdicts
    diff <(odd_replies | awk '{ print $1, $3, $4 }') <(odd_replies | cut -d ' ' -f 1 | paste -d ' ' - ours theirs)
}

@test "the manual explains exactly the replies on which the two differ" {
    # shellcheck disable=SC2016 # Markdown's backquotes
    diff <(odd_replies | awk '($3 == "ok") != ($4 == "up") { print $1 }' | sort) \
        <(grep '^|' "$ROOT/docs/targets.md" | sed -n '/^| Reply/,$p' | cut -d '|' -f 2 | grep -o '`[^`]*`' | tr -d '`' | sort)
}
