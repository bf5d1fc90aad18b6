#!/usr/bin/env bats
# Pods are listed in protobuf and watched in JSON. Both must give the same bytes.
# shellcheck disable=SC2016,SC2030,SC2031

load ../../helpers/common
load ../../helpers/watch
load ../../helpers/credentials

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# The last record of each pod, without its type and time.
last_seen() { grep '"object"' "$1" | tac | sed 's/.*Z","trimmed"/"trimmed"/' | sort -s -u -t , -k 4,4; }

@test "a listing gives the same bytes as the watch, for every field that is kept" {
    start watch k8s-watch -n "$NS" pods
    eventually grep -q SYNCED watch.out
    {
        pod plain-1 192.0.2.11
        pod bare-1 192.0.2.12 'del(.status, .metadata.labels, .spec.nodeName, .spec.containers[0].ports)'
        pod full-1 192.0.2.13 '.metadata.labels += {empty: "", "example.com/Z": "1", A: "b"}
            | .metadata.finalizers = ["example.com/hold"] | .spec += {hostname: "h", subdomain: "s"}
            | .spec.containers += [{name: "more", image: "i", ports: [{containerPort: 53, hostPort: 65535,
                hostIP: "192.0.2.1", protocol: "UDP"}, {containerPort: 54}]}]
            | .spec.initContainers = [{name: "first", image: "i"},
                {name: "sidecar", image: "i", restartPolicy: "Always", ports: [{name: "admin", containerPort: 9}]}]
            | .status.podIPs += [{ip: "2001:db8::13"}]
            | .status.conditions = [{type: "Initialized", status: "True"},
                {type: "Ready", status: "False", reason: "Slow", lastTransitionTime: "2026-02-03T04:05:06Z"}]'
    } | put
    kubectl -n "$NS" delete pod full-1 --wait=false
    eventually grep -q deletionTimestamp watch.out
    k8s-watch --once -n "$NS" --page-size 2 pods >listing
    assert_equal "$(last_seen listing | wc -l)" 3
    assert_equal "$(last_seen listing)" "$(last_seen watch.out)"
}

@test "a refusal in protobuf is given in the server's words" {
    config 'token: guest'
    run -100 k8s-watch --once -n "$NS" pods
    assert_output --partial 'HTTP 403: pods is forbidden: User "guest" cannot list resource "pods"'
}

@test "a listing in protobuf that is cut short is never SYNCED" {
    pods web 3 | put
    curl -fsS --cacert "$CLUSTER_DIR/ca.crt" -H 'Authorization: Bearer admin' -o whole \
        -H 'Accept: application/vnd.kubernetes.protobuf' "https://127.0.0.1:6443/api/v1/namespaces/$NS/pods"
    # shellcheck disable=SC2016 # for the script
    write_script reply <<<'while read -r _ value && [[ $value ]]; do :; done
        printf "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" && cat body'
    start server socat TCP-LISTEN:8080,reuseaddr,fork EXEC:./reply
    eventually listening 8080
    config "" "server: 'http://127.0.0.1:8080'"
    cp whole body
    prints "web-1 web-2 web-3" listed_names pods
    head -c -100 whole >body
    run -111 k8s-watch --once pods
    assert_output --partial "it is cut short"
    refute_output --partial SYNCED
}
