#!/usr/bin/env bats
# A profile's secrets go only to a verified server, or where send-unverified says. The impostors are
# mocks, since no real server asks for each login method on demand. tests/unit/profile.c has the rule.
# shellcheck disable=SC2016 # bash -c expands its own variables

load ../../helpers/common
load ../../helpers/health
load ../../helpers/profiles

A=192.0.2.11 FIRST_PORT=9000
MARKER='~^<zq7>^~' # HTTP/2 would not compress these characters
SECRETS=('user: probe' "password: '$MARKER'" "sentinel-password: '$MARKER'" "headers: {X-Token: '$MARKER'}"
    "steps: [{send: '$MARKER'}, {expect: welcome}]")

hex() { od -An -v -tx1 | tr -d ' \n'; }

# mysql_packet SEQUENCE HEX
mysql_packet() { printf 'hex %02x%02x00%02x%s' $((${#2} / 2 % 256)) $((${#2} / 512)) "$1" "$2"; }

# mysql_greeting CAPABILITIES: its nonce is all zeros, which leaves a password under the RSA key unmasked.
mysql_greeting() { mysql_packet 0 "0a3800$(printf %026d 0)$1$(printf %058d 0)$(printf 'caching_sha2_password\0' | hex)"; }

# Each line has the checks that an impostor can answer, and its script. The file heard.N gets what
# the Nth is sent.
impostor_scripts() {
    local unasked=http,https,grpc,cosmos,ethereum,send-expect,redis tls='tls impostor' start ask
    local plain_mysql secure_mysql sha2_full clear_text
    plain_mysql="$(mysql_greeting 0002) | keep @" secure_mysql="$(mysql_greeting 000a) | skip 36 | $tls | keep @"
    sha2_full="$(mysql_packet 2 0104) | keep @"
    clear_text="$(mysql_packet 2 "fe$(printf 'mysql_clear_password\0' | hex)") | keep @"
    for start in '' "$tls | "; do
        echo "$unasked ${start}keep @"
        for ask in NOAUTH NOPERM; do printf '%s\n' "sentinel ${start}keep @ | say -$ask\\r\\n | keep @"; done
    done
    for start in '' 'skip 8 | say N | ' "skip 8 | say S | $tls | "; do
        for ask in 520000000800000003 520000000c0000000573616c74; do # the password, and its MD5 with "salt"
            echo "postgres ${start}keep @ | hex $ask | keep @"
        done
    done
    printf 'mysql %s\n' "$plain_mysql | $clear_text" "$secure_mysql | $clear_text" "$secure_mysql | $sha2_full" \
        "$plain_mysql | $sha2_full | $(mysql_packet 4 "01$(openssl pkey -in rsa.key -pubout | hex)") | keep sealed"
}

# The impostors have a good certificate for a name of the tenant's own, as anyone can get from a
# public authority.
setup() {
    common_setup
    new_certificate public
    new_certificate impostor public DNS:mine.test
    export ENDPIPE_PROBE_CA_FILE=$PWD/public.crt
    openssl genpkey -quiet -algorithm RSA -out rsa.key
    impostor_scripts | awk '{ gsub(/@/, "heard." NR); print }' >impostors
    COUNT=$(wc -l <impostors)
    start impostors odd-server $A $FIRST_PORT < <(cut -d ' ' -f 2- impostors)
    eventually listens $((FIRST_PORT + COUNT - 1))
}

# requests PROFILE [SETTING]...: each check to each impostor that answers it, under each check-tls.
requests() {
    local port=$FIRST_PORT checks check tls more
    while read -r checks _; do
        for check in ${checks//,/ }; do
            more=(timeoutMs=5000 "profile=$1" "${@:2}")
            [[ $check != sentinel ]] || check=redis more+=(sentinel-master=cache)
            request "$check" $A:$port "${more[@]}"
            for tls in off insecure verify; do
                [[ $check$tls == httpsoff ]] || request "$check" $A:$port check-tls=$tls "${more[@]}"
            done
        done
        port=$((port + 1))
    done <impostors
}

# The numbers of the impostors that have learnt the marker or its MD5.
impostors_told() {
    local md5 piece
    md5=$(printf %s "${MARKER}probe" | md5sum | head -c 32 | cat - <(printf salt) | md5sum | head -c 32)
    touch sealed && split -b 260 sealed sealed.
    for piece in sealed.*; do
        [[ ! -e $piece ]] || tail -c 256 "$piece" |
            openssl pkeyutl -decrypt -inkey rsa.key -pkeyopt rsa_padding_mode:oaep >>"heard.$COUNT"
    done
    grep -alF -e "$MARKER" -e "md5$md5" heard.* | cut -d . -f 2 | sort -n | xargs
}

all_ports() { echo "ports: [$(seq -s , $FIRST_PORT $((FIRST_PORT + COUNT - 1)))]"; }

@test "a marker in each secret field reaches no impostor, under any annotation" {
    profile plain "${SECRETS[@]}"
    profile verifying "${SECRETS[@]}" 'tls: verify'
    profile elsewhere "${SECRETS[@]}" 'send-unverified: true' 'checks: [redis]' 'ports: [6379]'
    {
        requests plain
        requests plain check-host=mine.test
        requests verifying name=mine.test
        requests elsewhere tenant=
    } >asked
    run -0 ask <asked
    assert_equal "${#lines[@]}" "$(wc -l <asked)"
    refute_line ok
    assert_line 'profile: a secret goes only to a verified server, unless the profile has send-unverified'
    assert_equal "$(impostors_told)" ''
}

@test "with send-unverified every impostor gets the marker" {
    profile open "${SECRETS[@]}" 'send-unverified: true' "$(all_ports)" \
        'checks: [http, https, grpc, cosmos, ethereum, send-expect, redis, postgres, mysql]'
    run -0 ask < <(requests open)
    assert_equal "$(impostors_told)" "$(seq -s ' ' "$COUNT")"
}

@test "a certificate earns the secrets, under TLS only, if the profile names its authority or its name" {
    local under_tls
    under_tls=$(grep -n 'tls impostor' impostors | cut -d : -f 1 | xargs)
    profile named "${SECRETS[@]}" 'hosts: [mine.test]' 'tls: verify'
    run -0 ask < <(requests named check-host=mine.test)
    assert_equal "$(impostors_told)" "$under_tls"

    rm heard.* sealed*
    cp public.crt profiles/
    profile own "user: probe" "password: '$MARKER'" 'ca-file: public.crt'
    run -0 ask < <(requests own check-host=mine.test)
    assert_equal "$(impostors_told)" "$under_tls"
}

@test "a login that MySQL's cache spares says that the next may need consent" {
    start cached odd-server $A 3306 <<<"$(mysql_greeting 0002) | keep heard | $(mysql_packet 2 0103) | $(mysql_packet 3 00) | keep heard"
    eventually listens 3306
    profile db 'user: probe' "password: '$MARKER'"
    profile consenting 'user: probe' "password: '$MARKER'" 'send-unverified: true' 'checks: mysql' 'ports: 3306'
    run ep-health --once --timeout 20s --profiles profiles --check mysql --profile db $A:3306
    assert_output --partial '"send-unverified: true", "checks: [mysql]" and "ports: [3306]"'
    run ep-health --once --timeout 20s --profiles profiles --check mysql --profile consenting $A:3306
    refute_output --partial send-unverified
}

@test "without k8s-apply, one run names the profiles that need consent" {
    profile api "headers: {X-Token: '$MARKER'}"
    NS=shop checked web check=http targets=$A:$FIRST_PORT profile=api | once_stream >seen
    run -0 bash -c 'ep-compute <seen | ep-health --allow "$ALLOW" --profiles profiles'
    assert_line --regexp 'UnverifiedServer.*profile api.*checks: .http.'
}

warnings() { records STATUS health.out | tail -n 1 | jq -r '[.problems[]?.reason] | sort | join(" ")'; }

@test "a profile that needs consent withdraws nothing, and the lines in its Event mend it" {
    start redis redis-server --bind $A --save '' --requirepass "$MARKER"
    eventually listens 6379
    profile db "password: '$MARKER'" 'send-unverified: true' 'checks: redis' 'ports: 6379'
    stages --profiles profiles < <(NS=shop checked cache check=redis targets=$A:6379 profile=db fall=1 all-down=empty)
    eventually prints $A ready_now

    profile db "password: '$MARKER'"
    eventually prints 'BadProfile UnverifiedServer' warnings
    assert_equal "$(ready_now)" $A
    mapfile -t added < <(records EVENT health.out | jq -r 'select(.reason == "UnverifiedServer").message' |
        sed 's/.*the lines//' | grep -o '"[^"]*"' | tr -d '"')
    assert_equal "${#added[@]}" 3

    profile db "password: '$MARKER'" "${added[@]}"
    eventually prints '' warnings
    assert_equal "$(ready_now)" $A
}
