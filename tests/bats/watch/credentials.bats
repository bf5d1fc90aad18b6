#!/usr/bin/env bats
# Every way to name a cluster and a user, against a real API server, with kubectl on the same file.
# shellcheck disable=SC2016,SC2030,SC2031

load ../../helpers/common
load ../../helpers/credentials

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    export HOME=$PWD
}

@test "the file is --kubeconfig, else KUBECONFIG, else ~/.kube/config" {
    client_certificate alice
    config "client-certificate: $PWD/alice.crt, client-key: $PWD/alice.key"
    mkdir .kube && mv config .kube/config
    config 'token: guest'
    both_are admin --kubeconfig "$CLUSTER_DIR/kubeconfig"
    both_are guest
    unset KUBECONFIG
    both_are alice
}

@test "with no configuration, the message says where it looked and what to set" {
    unset KUBECONFIG
    watch_refuses "no cluster is configured in $HOME/.kube/config: give --kubeconfig or set KUBECONFIG"
    KUBECONFIG=missing watch_refuses "no cluster is configured in missing"
    both_refuse "--kubeconfig: open missing: No such file" --kubeconfig missing
}

@test "in a KUBECONFIG list the first to define a name wins whole, and paths follow their own file" {
    mkdir one two
    echo admin >one/token && echo guest >two/token
    cp "$CLUSTER_DIR/ca.crt" two/authority
    touch empty
    cat >one/config <<END
users: [{name: me, user: {tokenFile: token}}]
contexts: [{name: other, context: {cluster: lab, user: you}}]
END
    cat >two/config <<END
current-context: here
clusters: [{name: lab, cluster: {$SERVER, certificate-authority: authority}}]
users: [{name: me, user: {token: guest, as: nobody}}, {name: you, user: {tokenFile: ../two/token}}]
contexts: [{name: here, context: {cluster: lab, user: me}}]
END
    echo 'current-context: other' >last
    export KUBECONFIG=:missing:empty:one/config::two/config:last
    both_are admin
    both_are guest --context other
    both_refuse 'no context "nope"; it has other, here' --context nope
    echo 'users: [' >last
    both_refuse "last: line 2:"
}

@test "kubeadm's shape: authority, certificate and key as data, in YAML or in JSON" {
    client_certificate alice
    config "client-certificate-data: $(base64 -w0 alice.crt), client-key-data: $(base64 -w0 alice.key)" \
        "$SERVER, certificate-authority-data: $(base64 -w0 "$CLUSTER_DIR/ca.crt")"
    both_are alice
    kubectl config view --raw -o json | jq --tab . >config.json
    both_are alice --kubeconfig config.json
}

@test "a context and a user with no name are used when none is named, as in kubectl" {
    config 'token: guest'
    sed -i '/^current-context/d; s/name: here, //' config
    both_are guest
    sed -i 's/name: me, //; s/, user: me//' config
    both_are guest
}

@test "a client key that OpenSSL finds too short is refused with its length" {
    openssl req -x509 -newkey rsa:1024 -nodes -subj /CN=old -keyout old.key -out old.crt \
        -CA "$CLUSTER_DIR/ca.crt" -CAkey "$CLUSTER_DIR/ca.key" -addext basicConstraints=CA:FALSE 2>/dev/null
    config 'client-certificate: old.crt, client-key: old.key'
    watch_refuses 'the client key has 1024 bits, which OpenSSL refuses as too few'
    printf '%s\n' openssl_conf=a '[a]' ssl_conf=b '[b]' system_default=c '[c]' CipherString=DEFAULT:@SECLEVEL=1 >lenient.cnf
    OPENSSL_CONF=$PWD/lenient.cnf both_are old
}

@test "a wrong authority, a wrong token and a missing permission each say what to do" {
    certificate stranger
    config 'token: admin' "$SERVER, certificate-authority: stranger.crt"
    both_refuse "check the certificate-authority, server and tls-server-name of the cluster \"lab\" in $PWD/config"
    config 'token: admin' "$SERVER"
    both_refuse "check the certificate-authority"
    config 'token: s3cret'
    both_refuse "the token of the user \"me\" in $PWD/config has expired or is not valid"
    config 'token: guest'
    both_refuse 'cannot list resource "nodes"'
}

@test "only the cluster's authority is trusted, even if the system trusts the server's" {
    certificate stranger
    mkdir certs && cp "$CLUSTER_DIR/ca.crt" certs/ca-certificates.crt && openssl rehash certs
    trusting() {
        unshare --mount sh -ec 'mount --bind certs /etc/ssl/certs
            mount --bind certs/ca-certificates.crt "$("${CURL_CONFIG:-curl-config}" --ca)"
            exec "$@"' - "$@" --once nodes
    }
    config 'token: admin' "$SERVER"
    run -0 trusting k8s-watch
    config 'token: admin' "$SERVER, certificate-authority: stranger.crt"
    run -100 trusting k8s-watch
    assert_output --partial "check the certificate-authority"
    run -100 trusting env LD_PRELOAD="$ROOT/build/obj/tools/default-authorities.so" "$PLAIN/bin/k8s-watch"
    assert_output --partial "check the certificate-authority"
}

front() {
    cat >nginx.conf <<END
daemon off; master_process off; user root; pid $PWD/nginx.lock; events {}
http {
    log_format seen '\$http_host \$http_authorization';
    access_log $PWD/seen seen;
    client_body_temp_path $PWD; proxy_temp_path $PWD; fastcgi_temp_path $PWD;
    uwsgi_temp_path $PWD; scgi_temp_path $PWD;
    server {
        listen 8443 ssl; listen 8080;
        ssl_certificate $CLUSTER_DIR/server.crt; ssl_certificate_key $CLUSTER_DIR/server.key;
        location /k8s/clusters/c-1/ { proxy_pass https://127.0.0.1:6443/; }
        location /plain/ { proxy_pass https://127.0.0.1:6443/; proxy_set_header Authorization "Bearer guest"; }
        location /echo/ { return 400 "bad header: \$http_authorization"; }
    }
}
END
    start nginx nginx -e stderr -c "$PWD/nginx.conf"
    eventually listening 8443
}

@test "behind a front end: a path prefix is kept, and Host is the server's, not tls-server-name" {
    front
    config 'token: admin' "server: 'https://192.0.2.9:8443/k8s/clusters/c-1/', $CA, tls-server-name: kubernetes"
    run -0 ask-identity
    assert_output --partial '"username":"admin"'
    run -0 kubectl auth whoami -o 'jsonpath={.status.userInfo.username}'
    assert_output admin
    assert_equal "$(sort -u seen)" "192.0.2.9:8443 Bearer admin"
}

@test "no token goes to an http server, and one that a front end echoes is not shown" {
    front
    config 'token: admin' "server: 'http://127.0.0.1:8080/plain'"
    run -0 ask-identity
    run -0 kubectl auth whoami
    assert_equal "$(sort -u seen)" "127.0.0.1:8080 -"
    config 'token: a-long-and-s3cret-token' "server: 'https://127.0.0.1:8443/echo', $CA"
    watch_refuses "HTTP 400: a reply that quotes the token"
}

# The stand-ins have names of their own, so that no real plugin on PATH can run in their place.
@test "an exec plugin in the shapes of EKS, GKE and AKS is given what kubectl gives it" {
    mkdir bin elsewhere
    write_script bin/stand-in-eks <<'END'
{ printf '<%s>' "$@" "$AWS_PROFILE" "$PWD" && jq -cS . <<<"$KUBERNETES_EXEC_INFO"; } >>"$HOME/given"
print_credential '"token":"guest","expirationTimestamp":"2999-01-01T00:00:00Z"'
END
    cp bin/stand-in-eks bin/stand-in-gke && cp bin/stand-in-eks bin/stand-in-aks
    cat >config <<END
clusters:
- name: lab
  cluster:
    $SERVER
    $CA
    tls-server-name: kubernetes
    extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: lab}}]
contexts:
- {name: eks, context: {cluster: lab, user: "arn:aws:eks:eu-west-1:1:cluster/lab"}}
- {name: gke, context: {cluster: lab, user: gke}}
- {name: aks, context: {cluster: lab, user: aks}}
users:
- name: arn:aws:eks:eu-west-1:1:cluster/lab
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: stand-in-eks
      args: [--region, eu-west-1, eks, get-token, --cluster-name, "a b;\$(c)"]
      env: [{name: AWS_PROFILE, value: lab}]
- name: gke
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args: null
      command: stand-in-gke
      env: null
      installHint: Install the plugin, as the provider's
        manual says
      interactiveMode: IfAvailable
      provideClusterInfo: true
- name: aks
  user:
    exec: {$EXEC_V1, command: bin/stand-in-aks, args: [get-token, --login, azurecli], provideClusterInfo: false}
END
    export KUBECONFIG=$PWD/config AWS_PROFILE=inherited
    PATH=$PWD/bin:$PATH
    cd elsewhere
    for context in eks gke aks; do both_are guest --context "$context"; done
    run -0 uniq -c ../given
    assert_equal "${#lines[@]}" 3
    assert_line --index 0 --partial '2 <--region><eu-west-1><eks><get-token><--cluster-name><a b;$(c)><lab>'
    assert_line --index 1 --partial '"config":{"audience":"lab"}'
    rm ../bin/stand-in-gke
    both_refuse "No such file or directory; Install the plugin, as the provider's manual says" --context gke
}

@test "a plugin runs once until a 401, which the caller never sees" {
    write_script plugin <<'END'
if ((run == 1)); then print_credential '"token":"stale"'; else print_credential '"token":"guest"'; fi
END
    config "exec: {$EXEC_V1, command: ./plugin}"
    ask-identity --times 5 >asker.out
    assert_equal "$(users_seen) $(wc -l <runs)" "guest 2"
}

@test "a plugin gets neither our stdin nor our log, and its output is never quoted" {
    config "exec: {$EXEC_V1, command: ./plugin, args: [--secret, s3cret]}"
    write_script plugin <<<'cat >read; echo s3cret >&2; echo "s3cret: ["'
    watch_refuses "the exec plugin $PWD/./plugin of the user \"me\" in $PWD/config: it did not print an ExecCredential" <<<record
    assert [ ! -s read ]
    write_script plugin <<<"print_credential '\"token\":\"s3cret\",\"expirationTimestamp\":\"s3cret\"'"
    both_refuse "expirationTimestamp is not"
    write_script plugin <<<"print_credential '\"clientKeyData\":\"s3cret\"'"
    both_refuse "neither a token, nor both"
    write_script plugin <<<"KUBERNETES_EXEC_INFO=client.authentication.k8s.io/v1beta1 print_credential '\"token\":\"admin\"'"
    both_refuse "did not answer in client.authentication.k8s.io/v1,"
    write_script plugin <<<'exec yes s3cret'
    run -111 ask-identity
    assert_output --partial "it printed more than 1 MiB"
    refute_output --partial s3cret
}

@test "in a pod, the service account's token is used and followed as it rotates" {
    pod_runner 192.0.2.1
    run -0 ./in-pod kubectl auth whoami -o 'jsonpath={.status.userInfo.username}'
    assert_output "system:serviceaccount:$NS:first"
    start asker ./in-pod "$ROOT/build/sanitized/obj/tools/ask-identity" --times 600
    eventually prints "system:serviceaccount:$NS:first" users_seen
    ln -s second secrets/next && mv -T secrets/next secrets/..data
    eventually prints "system:serviceaccount:$NS:first system:serviceaccount:$NS:second" users_seen
    rm secrets/token
    run -100 ./in-pod k8s-watch
    assert_output --partial "set automountServiceAccountToken"
}

@test "an authority's file that is replaced is read again, unless it is half written" {
    certificate other
    cp other.crt ca.crt
    config 'token: admin' "$SERVER, certificate-authority: ca.crt"
    start_asking
    eventually grep -q certificate asker.out
    cp "$CLUSTER_DIR/ca.crt" ca.crt
    eventually grep -q '"admin"' asker.out
    head -c 100 other.crt >ca.crt
    await_lines 20 . asker.out # the file is looked at after every ten answers at most
    tail -n 1 asker.out | grep -q '"admin"'
}

@test "data that is tagged !!binary, as Python writes bytes, is read as kubectl reads it" {
    client_certificate alice
    twice() { echo "!!binary \"$(base64 -w 0 "$1" | base64 -w 0)\""; }
    config "client-certificate-data: $(twice alice.crt), client-key-data: $(twice alice.key)" \
        "$SERVER, certificate-authority-data: $(twice "$CLUSTER_DIR/ca.crt")"
    both_are alice
}

@test "a proxy URL with no port means port 80" {
    write_script tunnel <<<'while read -r _ value && [[ $value ]]; do :; done
        printf "HTTP/1.1 200 OK\r\n\r\n" && exec socat - TCP:127.0.0.1:6443'
    start proxy socat TCP-LISTEN:80,reuseaddr,fork EXEC:./tunnel
    eventually listening 80
    config 'token: admin' "$SERVER, $CA, proxy-url: 'http://127.0.0.1'"
    both_are admin
}

@test "a plugin's answer that expires at Go's zero time never expires" {
    write_script plugin <<<"print_credential '\"token\":\"admin\",\"expirationTimestamp\":\"0001-01-01T00:00:00Z\"'"
    config "exec: {$EXEC_V1, command: ./plugin}"
    start_asking
    eventually grep -q admin asker.out
    await_lines 25 . asker.out # an answer that had expired would serve for ten of them at most
    assert_equal "$(wc -l <runs)" 1
}

@test "a redirect is named with its target, less the query" {
    write_script redirect <<<'while read -r _ value && [[ $value ]]; do :; done
        printf "HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:9/login?key=s3cret\r\nContent-Length: 0\r\n\r\n"'
    start server socat TCP-LISTEN:8080,reuseaddr,fork EXEC:./redirect
    eventually listening 8080
    config "" "server: 'http://127.0.0.1:8080'"
    start watch k8s-watch nodes
    eventually grep -q 'HTTP 307: redirected to http://127.0.0.1:9/login, which is not followed' watch.err
}

@test "a slow lookup of the server's name does not stop the loop" {
    config 'token: admin' "server: 'https://kubernetes:6443', $CA"
    start watch env LD_PRELOAD="$ROOT/build/obj/tools/slow-names.so" "$PLAIN/bin/k8s-watch" nodes
    eventually prints 2 grep -c -m 2 HEARTBEAT watch.out
    grep -q 'Resolving timed out' watch.err
}

@test "--print-namespace gives the context's namespace, or default" {
    config 'token: admin'
    prints default k8s-watch --print-namespace
    sed -i 's/user: me/&, namespace: shop/' config
    prints shop k8s-watch --print-namespace
}
