# shellcheck shell=bash
# Kubeconfigs, certificates and exec plugins for the tests of credentials.

export SERVER='server: "https://127.0.0.1:6443"'
export CA="certificate-authority: $CLUSTER_DIR/ca.crt"
export EXEC_V1='apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never'

# config USER_KEYS [CLUSTER_KEYS]: writes ./config and makes it the kubeconfig. Keys are in YAML's
# flow style.
config() {
    cat >config <<END
apiVersion: v1
kind: Config
current-context: here
clusters: [{name: lab, cluster: {${2:-$SERVER, $CA}}}]
users: [{name: me, user: {$1}}]
contexts: [{name: here, context: {cluster: lab, user: me}}]
END
    export KUBECONFIG=$PWD/config
}

# certificate NAME [OPENSSL OPTION]...: NAME.crt and NAME.key, self-signed unless options say more.
certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 \
        -subj "/CN=$1" -keyout "$1.key" -out "$1.crt" "${@:2}" 2>/dev/null
}

client_certificate() {
    certificate "$1" -CA "$CLUSTER_DIR/ca.crt" -CAkey "$CLUSTER_DIR/ca.key" \
        -addext basicConstraints=CA:FALSE
}

# write_script FILE: makes a shell script of stdin. In it, "print_credential MEMBERS" prints an
# ExecCredential with that status, and $run counts the script's runs.
write_script() {
    {
        echo '#!/bin/bash'
        echo "echo >>'$PWD/runs'; run=\$(wc -l <'$PWD/runs')"
        declare -f print_credential
        cat
    } >"$1"
    chmod +x "$1"
}

print_credential() {
    [[ $KUBERNETES_EXEC_INFO =~ client.authentication.k8s.io/[a-z0-9]+ ]]
    echo "{\"kind\":\"ExecCredential\",\"apiVersion\":\"${BASH_REMATCH[0]}\",\"status\":{$1}}"
}

# The sanitized build of the helper, since it is the client that is under test.
ask-identity() { "$ROOT/build/sanitized/obj/tools/ask-identity" "$@"; }

# both_are USER [OPTION]...: the server takes kubectl and us for the same user, with the same groups.
both_are() {
    local ours theirs
    ours=$(ask-identity "${@:2}") || fail "we failed: $ours" || return
    theirs=$(kubectl "${@:2}" create --raw /apis/authentication.k8s.io/v1/selfsubjectreviews -f - <<<'{}')
    [[ $ours == "{\"username\":\"$1\""* ]] || fail "expected $1, got: $ours" || return
    [[ $theirs == *"\"userInfo\":$ours}"* ]] || fail "kubectl disagrees with $ours: $theirs"
}

# watch_refuses TEXT [OPTION]...: k8s-watch ends with 100, and one line that holds TEXT.
watch_refuses() {
    local status=0 said
    said=$(timeout 60 k8s-watch --once nodes "${@:2}" 2>&1 >refused.out) || status=$?
    [[ $status == 100 && $said == *"$1"* && $said != *$'\n'* ]] ||
        fail "expected 100 and: $1"$'\n'"got $status and: $said" || return
    [[ $said$(<refused.out) != *s3cret* ]] || fail "a secret was shown: $said"
}

both_refuse() {
    watch_refuses "$@" || return
    if kubectl "${@:2}" get --raw /api/v1/nodes </dev/null &>/dev/null; then fail "kubectl accepts it"; fi
}

listening() { [[ $(ss -Hltn "sport = :$1") ]]; }

# open_connections PORT: how many connections to that port their clients have not yet closed.
open_connections() { ss -Htn state established state close-wait "dport = :$1" | wc -l; }

# The users in the answers of "start asker ask-identity ...", each once for a row of the same.
users_seen() { sed 's/^{"username":"\([^"]*\)".*/\1/' asker.out | uniq | xargs -d '\n'; }

start_asking() { start asker "$ROOT/build/sanitized/obj/tools/ask-identity" --times 600 "$@"; }

# pod_runner HOST: makes ./in-pod, which runs a command with ./secrets mounted as a kubelet would.
pod_runner() {
    local name
    for name in first second; do
        mkdir -p "secrets/$name" && cp "$CLUSTER_DIR/ca.crt" "secrets/$name"
        kubectl -n "$NS" create serviceaccount "$name"
        kubectl -n "$NS" create token "$name" >"secrets/$name/token"
    done
    ln -s first secrets/..data && ln -s ..data/token ..data/ca.crt secrets
    write_script in-pod <<END
unset KUBECONFIG
export KUBERNETES_SERVICE_HOST=$1 KUBERNETES_SERVICE_PORT=6443
exec unshare --mount sh -ec 'to=/var/run/secrets/kubernetes.io/serviceaccount
    mount -t tmpfs none /var/run && mkdir -p \$to && mount --bind secrets \$to && exec "\$@"' - "\$@"
END
}
