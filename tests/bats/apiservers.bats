#!/usr/bin/env bats
# pipelines/apiservers against a real API server, which leaves its own Service's endpoints to us.

load helpers

setup_file() { cluster_up --endpoint-reconciler-type=none; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    api /api/v1/namespaces/default/endpoints -X DELETE -o /dev/null
    api /apis/discovery.k8s.io/v1/namespaces/default/endpointslices -X DELETE -o /dev/null
    api '/api/v1/namespaces/kube-system/pods?gracePeriodSeconds=0' -X DELETE -o /dev/null
}

# endpoints 'PORT ADDRESS...'...: a subset for each argument.
endpoints() {
    jq -nc '{apiVersion: "v1", kind: "Endpoints", metadata: {name: "kubernetes", namespace: "default"},
        subsets: [$ARGS.positional[] / " " | {ports: [{name: "https", port: (.[0] | tonumber)}], addresses: [{ip: .[1:][]}]}]}' \
        --args "$@"
}

# slice NAME PORT ADDRESS...
slice() {
    jq -nc '$ARGS.positional | {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice",
        metadata: {name: .[0], namespace: "default", labels: {"kubernetes.io/service-name": "kubernetes"}},
        addressType: (if .[2] | test(":") then "IPv6" else "IPv4" end),
        ports: [{name: "https", port: (.[1] | tonumber)}], endpoints: [{addresses: [.[2:][]]}]}' --args "$@"
}

# server NAME ADDRESS [FILTER]: a kube-apiserver pod.
server() {
    NS=kube-system pod "$1" "$2" '.metadata.labels = {component: "kube-apiserver", tier: "control-plane"}'" | ${3:-.}"
}

latest() { tail -n 1 pipeline.out; }

# Deckhouse's own cases, in turn. The argument publishes addresses as "endpoints" does.
follows_deckhouse_cases() {
    local three='"10.0.3.192:6443","10.0.3.193:6443","10.0.3.194:6444"'
    "$1" '6443 10.0.3.192'
    start pipeline "$PIPELINES/apiservers"
    eventually prints '["10.0.3.192:6443"]' latest
    "$1" '6443 10.0.3.192 10.0.3.193 10.0.3.194'
    eventually prints '["10.0.3.192:6443","10.0.3.193:6443","10.0.3.194:6443"]' latest
    "$1" '6443 10.0.3.192'
    eventually prints '["10.0.3.192:6443"]' latest
    "$1" '6443 10.0.3.192 10.0.3.193' '6444 10.0.3.194'
    eventually prints "[$three]" latest
    server api-1 192.168.199.233 | put
    eventually prints "[$three,\"192.168.199.233:6443\"]" latest
    server api-2 192.168.199.244 | put
    eventually prints "[$three,\"192.168.199.233:6443\",\"192.168.199.244:6443\"]" latest
    stop pipeline
    assert_equal "$(uniq -d pipeline.out)" ""
}

put_endpoints() { endpoints "$@" | put; }

put_slices() {
    local i words
    for ((i = 1; i <= $#; i++)); do read -ra words <<<"${!i}" && slice "kubernetes-ipv4-$i" "${words[@]}"; done | put
}

@test "Deckhouse's cases hold with Endpoints" {
    follows_deckhouse_cases put_endpoints
}

@test "Deckhouse's cases hold with slices" {
    follows_deckhouse_cases put_slices
}

@test "the list is a bytewise union of what is ready, with IPv6 in brackets" {
    {
        server api-1 10.0.0.9 && server api-2 10.0.0.8 "$UNREADY" && server api-3 fd00::1
        server api-4 10.0.0.7 'del(.status.podIP, .status.podIPs)' && server other-1 10.0.0.6 '.metadata.labels.tier = "x"'
        endpoints '6443 10.0.0.9 10.0.0.10' | edit '.subsets[0] |= (.notReadyAddresses = [{ip: "10.0.0.5"}] | .ports += [{name: "http", port: 80}])'
        slice six 6443 fd00::1 && slice unready 6443 10.0.0.4 | edit '.endpoints[0].conditions.ready = false'
    } | put
    run -0 "$PIPELINES/apiservers" --once
    assert_output '["10.0.0.10:6443","10.0.0.9:6443","[fd00::1]:6443"]'
    run -0 "$PIPELINES/apiservers" --once --apiserver-port 443
    assert_output '["10.0.0.10:6443","10.0.0.9:443","10.0.0.9:6443","[fd00::1]:443","[fd00::1]:6443"]'
}

@test "an empty list is an error, and never replaces the last one" {
    echo before >list
    run -111 --separate-stderr "$PIPELINES/apiservers" --once --file list --on-change 'echo >>runs'
    assert_output ""
    prints before cat list
    endpoints '6443 10.0.0.1' | put
    start pipeline "$PIPELINES/apiservers" --file list --on-change 'echo >>runs'
    eventually prints '["10.0.0.1:6443"]' latest
    endpoints | put
    eventually grep -q "no API server was found" pipeline.err
    prints '["10.0.0.1:6443"]' cat list
    { endpoints '6443 10.0.0.1' && endpoints '6443 10.0.0.2'; } | put
    eventually prints $'["10.0.0.1:6443"]\n["10.0.0.2:6443"]' cat pipeline.out
    prints 2 wc -l <runs
}

# shellcheck disable=SC2016 # the command is for sh to expand
@test "the file is replaced by rename, and neither it nor the command is touched on a restart" {
    keep() { "$PIPELINES/apiservers" --once --file 'a $dir/list' --line 'server {}; # & {}' --on-change 'echo "$APISERVERS" >>runs' "$@"; }
    mkdir 'a $dir' && echo old >real && chmod 640 real && ln real held && ln -s ../real 'a $dir/list'
    endpoints '6443 10.0.0.1 10.0.0.2' | put
    run -0 keep --dry-run
    prints old cat real
    run -0 keep
    prints $'server 10.0.0.1:6443; # & 10.0.0.1:6443\nserver 10.0.0.2:6443; # & 10.0.0.2:6443' cat real
    prints old cat held
    prints 640 stat -c %a real
    local before
    before=$(stat -c '%i %y' real)
    run -0 keep
    prints "$before" stat -c '%i %y' real
    prints '["10.0.0.1:6443","10.0.0.2:6443"]' cat runs
    prints "" find . -name '.real*'
}

@test "a command that failed is run again, after a restart too, and a lost file comes back" {
    endpoints '6443 10.0.0.1' | put
    run -111 "$PIPELINES/apiservers" --once --file list --on-change false
    assert_output --partial "failed with status 1"
    start pipeline "$PIPELINES/apiservers" --file list --on-change 'test -e allowed && echo >>runs'
    eventually grep -q failed pipeline.err
    touch allowed
    eventually test -e runs
    rm list
    eventually prints '["10.0.0.1:6443"]' cat list
}

@test "wrong settings are refused" {
    run -100 "$PIPELINES/apiservers" --apiserver-port 0
    run -100 "$PIPELINES/apiservers" --file missing/list
    run -100 "$PIPELINES/apiservers" --file .
    run -100 "$PIPELINES/apiservers" --file list --line 'server;'
    run -100 "$PIPELINES/apiservers" --line '{}'
    assert_output "apiservers: --line needs --file"
}

@test "the pipeline ends when a stage dies, and when its reader is gone" {
    endpoints '6443 10.0.0.1' | put
    run -0 timeout 60 bash -c "'$PIPELINES/apiservers' | head -n 1"
    assert_output '["10.0.0.1:6443"]'
    start pipeline "$PIPELINES/apiservers"
    eventually test -s pipeline.out
    kill -KILL "$(pgrep -x k8s-watch -P "$(pgrep -d , -P "$(<pipeline.pid)")")"
    local status=0
    finish pipeline || status=$?
    assert_equal "$status" 111
}

@test "the nginx recipe sends connections to the present API servers" {
    backends() { for _ in 1 2 3 4; do socat -T 5 -u TCP:127.0.0.1:6445 -; done | sort -u | xargs; }
    # shellcheck disable=SC2016 # socat's shell expands it
    start backend socat TCP-LISTEN:7443,fork,reuseaddr SYSTEM:'echo $SOCAT_SOCKADDR'
    mkdir bin proxy && ln -s "$PIPELINES/apiservers" bin/endpipe-apiservers && cp "$ROOT"/deploy/nginx/* proxy
    PATH=$PWD/bin:$PATH
    endpoints '7443 192.0.2.21' | put
    start nginx proxy/proxy
    start pipeline proxy/follow
    eventually prints 192.0.2.21 backends
    endpoints '7443 192.0.2.22 192.0.2.23' | put
    eventually prints "192.0.2.22 192.0.2.23" backends
    { endpoints && slice six 7443 2001:db8::24; } | put
    eventually prints 'server [2001:db8::24]:7443;' cat proxy/apiservers
    nginx -q -t -p "$PWD/proxy" -c nginx.conf
}
