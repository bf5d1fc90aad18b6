#!/usr/bin/env bats
# The rarer ways to name a cluster and a user, and credentials that change with time.
# shellcheck disable=SC2016,SC2030,SC2031

load ../helpers/common
load ../helpers/credentials

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    export HOME=$PWD
}

@test "a file saved on Windows reads the same" {
    config 'token: guest'
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' config; } >crlf
    { printf '\xff\xfe' && sed 's/$/\r/' config | iconv -t UTF-16LE; } >wide
    both_are guest --kubeconfig crlf
    both_are guest --kubeconfig wide
}

@test "tokenFile beats token, a certificate beats both, and either keeps a plugin from running" {
    printf ' guest\r\n' >token
    client_certificate alice
    write_script plugin <<<"print_credential '\"token\":\"admin\"'"
    config 'token: admin, tokenFile: token'
    both_are guest
    config 'token: admin, client-certificate: alice.crt, client-key: alice.key'
    both_are alice
    config "token: guest, exec: {$EXEC_V1, command: ./plugin}"
    both_are guest
    config "client-certificate: alice.crt, client-key: alice.key, exec: {$EXEC_V1, command: ./plugin}"
    both_are alice
    assert [ ! -e runs ]
}

@test "impersonation gives the same user, uid, groups and extras" {
    config 'token: admin, as: bob, as-uid: "7", as-groups: [a, b], as-user-extra: {example.com/why: [x, z]}'
    both_are bob
    run -0 ask-identity
    assert_output --partial '"uid":"7","groups":["a","b","system:authenticated"],"extra":{"example.com/why":["x","z"]}'
    config 'token: admin, as-groups: [a]'
    both_refuse 'need "as" too'
    config 'token: admin, as: "bob\r\nX-Other: 1"'
    both_refuse "lines of plain text"
}

@test "a key that kubectl does not know either is named, without any secret in it" {
    config 'token: guest, tokenfile: x, password:s3cret'
    both_are guest
    run -0 ask-identity
    assert_line --partial '"tokenfile" is not a kubeconfig key'
    assert_line --partial '"password..." is not a kubeconfig key'
    refute_output --partial s3cret
}

@test "mistakes that kubectl refuses are refused, with the cause" {
    client_certificate alice
    client_certificate bob
    openssl pkey -in alice.key -aes128 -passout pass:s3cret -out locked.key
    config 'token: admin' "$SERVER, $CA, certificate-authority-data: AAAA"
    both_refuse "keep one"
    config 'token: admin' "$SERVER, $CA, insecure-skip-tls-verify: true"
    both_refuse "keep one"
    config 'token: admin' "$SERVER, insecure-skip-tls-verify: 'true'"
    both_refuse "must be true or false"
    config 'token: admin' "$SERVER, certificate-authority: alice.key"
    both_refuse "not a certificate in PEM form"
    config 'token: admin' "$SERVER, certificate-authority: none"
    both_refuse "open $PWD/none: No such"
    config 'token: admin' "server: '127.0.0.1:6443', $CA"
    both_refuse "not a URL such as https://"
    config 'client-certificate: alice.crt'
    both_refuse "no client-key"
    config 'client-certificate: alice.crt, client-key: bob.key'
    both_refuse "does not belong"
    config 'client-certificate: alice.crt, client-key: locked.key'
    both_refuse "passphrase"
    config 'client-certificate: alice.crt, client-key-data: s3cret!'
    both_refuse "client-key-data is not base64"
    config 'token: 12345'
    both_refuse "token must be text"
    config 'token: "s3cret\nX-Other: 1"'
    both_refuse "more than one line"
    config 'tokenFile: none'
    both_refuse "open $PWD/none: No such"
    config 'token: admin}}, {name: me, user: {'
    both_refuse 'two users are called "me"'
    config 'exec: {apiVersion: client.authentication.k8s.io/v1, command: cat}'
    both_refuse "needs an interactiveMode"
    config 'token: admin'
    sed -i s/Config/Pod/ config
    both_refuse 'its kind is "Pod"'
    config 'token: admin'
    sed -i /current-context/d config
    watch_refuses "give --context, one of: here"
}

# Proxies on ports 3128 (http), 3129 (https) and 1080 (socks5). They note what they are asked for in
# ./asked, and connect to the API server whatever it is.
proxies() {
    write_script tunnel <<'END'
read -r _ target _
while read -r name value && [[ $value ]]; do
    [[ $name != Proxy-Authorization: ]] || target+=" ${value%$'\r'}"
done
echo "$target" >>asked
printf 'HTTP/1.1 200 OK\r\n\r\n'
exec socat - TCP:127.0.0.1:6443
END
    write_script socks <<'END'
number() { head -c 1 | od -An -tu1 | tr -d ' '; }
head -c 1 >/dev/null && head -c "$(number)" >/dev/null && printf '\5\0'
head -c 4 >/dev/null && echo "socks $(head -c "$(number)")" >>asked && head -c 2 >/dev/null
printf '\5\0\0\1\0\0\0\0\0\0'
exec socat - TCP:127.0.0.1:6443
END
    start http socat TCP-LISTEN:3128,reuseaddr,fork EXEC:./tunnel
    start https socat "OPENSSL-LISTEN:3129,reuseaddr,fork,verify=0,cert=$CLUSTER_DIR/server.crt,key=$CLUSTER_DIR/server.key" EXEC:./tunnel
    start socks socat TCP-LISTEN:1080,reuseaddr,fork EXEC:./socks
    for port in 3128 3129 1080; do eventually listening "$port"; done
}

# both_ask TEXT: kubectl and we each asked the proxy for TEXT; with "", neither used it.
both_ask() {
    : >asked
    both_are admin
    assert_equal "$(<asked)" "${1:+$1$'\n'$1}"
}

@test "proxy-url may be http, https or socks5, and NO_PROXY does not undo it" {
    proxies
    export NO_PROXY='*'
    config 'token: admin' "$SERVER, $CA, proxy-url: 'http://me:pass@127.0.0.1:3128'"
    both_ask "127.0.0.1:6443 Basic $(printf me:pass | base64)"
    config 'token: admin' "server: 'https://192.0.2.9:1', $CA, tls-server-name: kubernetes, proxy-url: 'http://127.0.0.1:3128'"
    both_ask 192.0.2.9:1
    config 'token: admin' "$SERVER, $CA, proxy-url: 'https://127.0.0.1:3129'"
    both_ask 127.0.0.1:6443
    config 'token: admin' "server: 'https://kubernetes', $CA, proxy-url: 'socks5://127.0.0.1:1080'"
    both_ask "socks kubernetes"
}

@test "HTTPS_PROXY and NO_PROXY mean what they mean to kubectl" {
    proxies
    config 'token: admin' "server: 'https://192.0.2.1:6443', $CA"
    ALL_PROXY=http://127.0.0.1:3128 both_ask ""
    export HTTPS_PROXY=127.0.0.1:3128
    NO_PROXY='192.0.2.128/25,192.0.2.1:443,example.com' both_ask 192.0.2.1:6443
    NO_PROXY='example.com, 192.0.2.0/25' both_ask ""
    no_proxy=192.0.2.1:6443 both_ask ""
    config 'token: admin'
    both_ask ""
    config 'token: admin' "server: 'https://api.lab.invalid', $CA, tls-server-name: kubernetes"
    NO_PROXY=ab.invalid,.api.lab.invalid both_ask api.lab.invalid:443
}

@test "a plugin's certificate is used, and replaced when it expires" {
    client_certificate alice
    client_certificate bob
    echo alice >name
    write_script plugin <<'END'
name=$(<name)
print_credential "\"clientCertificateData\":\"$(sed -z 's/\n/\\n/g' "$name.crt")\",
    \"clientKeyData\":\"$(sed -z 's/\n/\\n/g' "$name.key")\",
    \"expirationTimestamp\":\"$(date -u -d '2 seconds' +%FT%TZ)\""
END
    config "exec: {$EXEC_V1, command: ./plugin}"
    both_are alice
    start_asking
    eventually prints alice users_seen
    echo bob >next && mv next name
    eventually prints "alice bob" users_seen
}

@test "requests go on with the old token while a slow plugin renews it" {
    write_script plugin <<'END'
if ((run == 1)); then print_credential "\"token\":\"admin\",\"expirationTimestamp\":\"$(date -u -d '25 seconds' +%FT%TZ)\"" && exit; fi
before=$(wc -l <asker.out)
for _ in {1..300}; do
    (($(wc -l <asker.out) < before + 2)) || { print_credential '"token":"guest"' && exit; }
    sleep 0.1
done
END
    config "exec: {$EXEC_V1, command: ./plugin}"
    start_asking
    eventually -t 60 prints "admin guest" users_seen
}

@test "a plugin that hangs holds up no timer, and ends with us, children and all" {
    write_script plugin <<<'sleep 100 & echo $! >child; wait'
    config "exec: {$EXEC_V1, command: ./plugin}"
    start_asking --timeout 200ms
    eventually has_lines 3 . asker.out
    eventually test -s child
    assert_equal "$(sort -u asker.out) $(wc -l <runs)" "timed out while waiting for credentials 1"
    stop asker
    eventually eval "! is_running $(<child)"
}

@test "a plugin that fails is tried again" {
    write_script plugin <<<"((run > 2)) || { echo s3cret; echo s3cret >&2; exit 3; }; print_credential '\"token\":\"admin\"'"
    config "exec: {$EXEC_V1, command: ./plugin}"
    run -0 k8s-watch --once nodes
    assert_line --partial "it exited with status 3; run kubectl with this kubeconfig"
    assert_line --partial '"name":"node-1"'
    refute_output --partial s3cret
}

@test "a certificate on disk may rotate, and half a rotation breaks nothing" {
    client_certificate alice
    client_certificate bob
    config 'client-certificate: alice.crt, client-key: alice.key'
    start_asking
    eventually prints alice users_seen
    mv bob.crt alice.crt
    eventually grep -q "does not belong.*keeping the credentials" asker.err
    mv bob.key alice.key
    eventually prints "alice bob" users_seen
}

@test "anchors, merges, yes, and the last of a repeated key" {
    cat >config <<END
current-context: gone
clusters:
- name: base
  cluster: &base
    server: https://127.0.0.1:1
    insecure-skip-tls-verify: yes
- name: &lab api-example-com:6443/lab
  cluster:
    <<: *base
    $SERVER
users: [{name: me, user: {token: admin, token: guest}}]
contexts: [{name: here, context: {cluster: *lab, user: me}}]
current-context: here
END
    both_are guest --kubeconfig config
}

@test "what is not supported is refused by name" {
    config 'username: me, password: s3cret'
    watch_refuses "username is not supported"
    config 'auth-provider: {name: oidc, config: {id-token: s3cret}}'
    watch_refuses "the user \"me\" in $PWD/config: auth-provider is not supported"
    config 'exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: cat}'
    both_refuse 'v1alpha1" is not supported'
    config 'exec: {apiVersion: client.authentication.k8s.io/v1, command: cat, interactiveMode: Always}'
    both_refuse "interactiveMode Always is not supported"
    config 'token: admin' "server: 'https://me:s3cret@127.0.0.1:6443', $CA"
    watch_refuses "a user name"
    config 'token: admin' "$SERVER, $CA, proxy-url: 'ftp://me:s3cret@127.0.0.1'"
    both_refuse "its proxy-url is not"
}

@test "tls-server-name is the name that the certificate must have" {
    config 'token: admin' "server: 'https://192.0.2.9:6443', $CA"
    both_refuse "tls-server-name"
    config 'token: admin' "server: 'https://192.0.2.9:6443', $CA, tls-server-name: kubernetes"
    both_are admin
    config 'token: admin' "$SERVER, $CA, tls-server-name: other"
    both_refuse "tls-server-name"
}

@test "in a pod, the host may be an IPv6 address" {
    [[ $(ip -6 address show dev lo) == *2001:db8::1* ]] || skip "the kernel has no IPv6"
    pod_runner 2001:db8::1
    run -0 ./in-pod kubectl auth whoami -o 'jsonpath={.status.userInfo.username}'
    assert_output "system:serviceaccount:$NS:first"
    run -0 ./in-pod "$ROOT/build/sanitized/obj/tools/ask-identity"
    assert_output --partial "system:serviceaccount:$NS:first"
}
