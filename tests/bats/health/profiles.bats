#!/usr/bin/env bats
# Profiles: what they send, who may use them, and how they change. tests/unit/profile.c has the rest.
# shellcheck disable=SC2016 # servers get their scripts in single quotes

load ../../helpers/common
load ../../helpers/health
load ../../helpers/profiles

A=192.0.2.11 OUTSIDE=192.0.2.17

# On port 8081, only the token "good" is let in.
guarded_backends() {
    backends 'server { listen 8081; if ($http_authorization = "Bearer banned") { return 403; }
        if ($http_authorization != "Bearer good") { return 401; } return 200 "fine\n"; }' "$@"
}

@test "a profile's method and headers are sent, each once, and a reply to HEAD has no body" {
    raw_server 9000 'sed "/^\r/q" >>asked; printf "HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n"; cat >/dev/null'
    consenting web 'paths: /healthz' 'method: HEAD' 'headers:' '  Authorization: |' '    Bearer a%s"b' '  user-agent: mine' '  Host: app.test'
    run -0 ask < <(request http $A:9000 profile=web check-path=/healthz)
    assert_output ok
    assert_equal "$(tr -d '\r' <asked)" "$(lines_of 'HEAD /healthz HTTP/1.1' 'Accept: */*' 'Connection: close' \
        'Authorization: Bearer a%s"b' 'user-agent: mine' 'Host: app.test')"
}

@test "refused credentials are our fault, and a 401 without any is the target's" {
    guarded_backends
    for token in good stale banned; do consenting $token "headers: {Authorization: Bearer $token}"; done
    profile bare 'method: HEAD'
    run -0 ask < <(for name in good stale banned bare; do request http $A:8081 profile=$name; done
        request http $A:8081 profile=stale check-status=401)
    assert_output "$(lines_of ok 'auth: HTTP status 401' 'auth: HTTP status 403' status ok)"
}

@test "by hand, a profile needs no namespace, but keeps to its addresses" {
    guarded_backends
    consenting web 'headers: {Authorization: Bearer good}' 'paths: /other'
    probe 0 --profiles profiles --profile web --check http --check-body fine $A:8081
    run ! ep-health --once --profiles profiles --profile web --check http $OUTSIDE:8081
    assert_output --partial "web: its addresses do not cover $OUTSIDE"
    assert_equal "$(probes_of $OUTSIDE)" 0
}

@test "gRPC carries the headers too, and UNAUTHENTICATED is our fault" {
    backends 'server { listen 8082 http2; add_header grpc-status $code;
        set $code 16; if ($http_authorization = "Bearer good") { set $code 12; } return 200; }'
    for token in good stale; do consenting $token "headers: {Authorization: Bearer $token, Host: app.test}"; done
    run -0 ask < <(request grpc $A:8082 profile=good && request grpc $A:8082 profile=stale && request grpc $A:8082)
    assert_output "$(lines_of 'not-serving: the server has no health service' auth not-serving)"
    grep 'Health/Check 200 app.test' access.log
}

@test "the examples in the manual are valid profiles" {
    mkdir profiles && echo x >profiles/pg-password
    awk '/^\.Ed/ { file = "" } file { gsub(/\\e/, "\\"); print >file } /^\.Bd/ { file = "profiles/" ++n ".yaml" }' \
        "$ROOT/man/endpipe-profiles.5"
    run -0 ask < <(request postgres $A:5432 profile=1 &&
        request http $A:8443 profile=2 check-path=/healthz check-host=app.example.com &&
        request redis $A:6379 profile=3 && request send-expect 192.0.2.25:25 profile=4 tenant=mail)
    assert_output "$(lines_of connection-refused{,,,})"
}

@test "a missing, broken or forbidden profile names the cause, and makes no connection" {
    raw_server 9000 'echo >>connected'
    consenting web 'headers: {Authorization: Bearer good}'
    profile broken 'pasword: x'
    profile piped 'password-file: pipe'
    mkfifo profiles/pipe
    run -0 ask < <(
        for name in absent broken piped; do request http $A:9000 profile=$name; done
        request http $A:9000 profile=web tenant=other
        request tcp $OUTSIDE:9000 profile=web
        request http $OUTSIDE:9000 profile=web tenant=
        request http $A:9000 profile=web check-host=mine.test
    )
    assert_output - <<END
profile: absent: cannot read absent.yaml in the directory of --profiles: No such file or directory
profile: broken: key 3 is unknown; is it password?
profile: piped: password-file: cannot read the file: it is not a regular file
profile: web: its namespaces do not include other
profile: web: its addresses do not cover $OUTSIDE
profile: web: its addresses do not cover $OUTSIDE
profile: web: its hosts must list mine.test, the check-host
END
    assert_equal "$(request http $A:9000 profile=web | must ep-probe | outcomes)" \
        'profile: web: endpipe was started without --profiles'
    [[ ! -e connected ]]
    ask < <(request http $A:9000 profile=web tenant=)
    [[ -e connected ]]
}

@test "a profile's CA replaces the others and turns TLS on, and its certificate is shown" {
    mkdir profiles && cd profiles
    new_certificate ca
    new_certificate other
    new_certificate db ca "IP:$A"
    new_certificate client ca
    new_certificate stranger other
    cd ..
    backends "ssl_certificate $PWD/profiles/db.crt; ssl_certificate_key $PWD/profiles/db.key;
        server { listen 8443 ssl; return 200; }
        server { listen 8444 ssl; ssl_client_certificate $PWD/profiles/ca.crt; ssl_verify_client on; return 200; }"
    start strict openssl s_server -quiet -www -accept $A:8445 -cert profiles/db.crt -key profiles/db.key \
        -CAfile profiles/ca.crt -Verify 1 -verify_return_error
    eventually listens 8445
    profile ca 'ca-file: ca.crt'
    profile other 'ca-file: other.crt'
    for name in client stranger; do profile $name 'ca-file: ca.crt' "cert-file: $name.crt" "key-file: $name.key"; done
    profile mixed 'cert-file: client.crt' 'key-file: stranger.key'
    ENDPIPE_PROBE_CA_FILE=profiles/ca.crt run -0 ask < <(
        request http $A:8443 profile=ca check-tls=off
        request https $A:8443 profile=other
        request https $A:8443 profile=other check-tls=insecure
        request https $A:8443
        request https $A:8444 profile=ca
        request https $A:8444 profile=client
        request https $A:8445 profile=client
        request https $A:8445 profile=stranger
        request https $A:8444 profile=mixed
    )
    assert_output - <<END
ok
untrusted: unable to get local issuer certificate
profile: other: it has the server verified, so check-tls cannot be insecure
ok
status
ok
ok
auth: tlsv1 alert unknown ca
profile: mixed: the key in key-file is not that of the first certificate in cert-file
END
}

latest_is() { [[ $(records RESULT prober.out | tail -n 1 | outcomes) == "$1"* ]]; }

# secret VERSION TOKEN: changes the directory as the kubelet changes a mounted Secret.
secret() {
    mkdir -p "profiles/..$1"
    printf '%s\n' 'namespaces: [shop]' "addresses: [$A]" "headers: {Authorization: Bearer $2}" 'password-file: pw' \
        'send-unverified: true' 'checks: http' 'ports: 8081' >"profiles/..$1/web.yaml"
    echo "${3-x}" >"profiles/..$1/pw"
    touch -d @0 "profiles/..$1/"*
    ln -s "..$1" profiles/..data_tmp && mv -T profiles/..data_tmp profiles/..data
    ln -sf ..data/web.yaml ..data/pw profiles/
    rm -rf "profiles/..$(($1 - 1))"
}

@test "a profile that appears, changes as a Secret does, or goes, takes effect with no restart" {
    guarded_backends
    mkdir profiles && mkfifo in && exec 5<>in
    start prober ep-probe --profiles profiles <in 5>&-
    request http $A:8081 profile=web intervalMs=100 >&5
    eventually latest_is 'profile: web: cannot read web.yaml'
    secret 1 good
    eventually latest_is ok
    secret 2 oops
    eventually latest_is auth
    secret 3 oops ''
    eventually latest_is 'profile: web: password-file: it is empty'
    secret 4 good
    eventually latest_is ok
    rm profiles/web.yaml
    eventually latest_is 'profile: web: cannot read web.yaml'
}
