#!/usr/bin/env bats
# The rarer cases of tests/bats/pipelines/jobs-live.bats.

load ../helpers/common
load ../helpers/apply
load ../helpers/exposure
load ../helpers/live

setup_file() {
    cluster_up --endpoint-reconciler-type=none
    { worker w1 10.0.0.9 && worker w2 10.0.0.10; } | put
}
teardown_file() { cluster_down; }

@test "the server takes 405 ports with long names, and a headless Service with none, and nothing is written twice" {
    {
        service many '.spec.ports = [range(405) | {name: "a-port-with-a-long-name-\(.)", port: (. + 1)}]'
        service none '.spec.clusterIP = "None" | del(.spec.ports)'
        pod many-1 192.0.2.1 && pod none-1 192.0.2.2
    } | put
    for pipeline in slices endpoints; do
        run -0 "$PIPELINES/$pipeline" --namespace "$NS" --once
        assert_equal "$(grep -c '"outcome":"ok"' <<<"$output")" 2
        run -0 "$PIPELINES/$pipeline" --namespace "$NS" --once
        refute_output --partial RESULT
    done
    assert_equal "$(slices_of many | jq '.ports | length') $(ready_in none) $(addresses_of none)" "405 192.0.2.2 192.0.2.2"
}

@test "a create that a terminating namespace refuses is not tried again" {
    { service web && pod web-1 192.0.2.11; } | put
    api "/api/v1/namespaces/$NS" -X DELETE -o /dev/null
    eventually bash -c "! put-objects <<<'$(service "probe")'"
    start pipeline "$PIPELINES/slices" --namespace "$NS" --metrics-address 127.0.0.1:9001
    start legacy "$PIPELINES/endpoints" --namespace "$NS" --metrics-address 127.0.0.1:9002
    eventually prints 1 write_count_for web
    eventually grep -q '"outcome":"namespace-terminating".*"name":"web"' legacy.out
    await_heartbeat 9001 9002
    assert_equal "$(queued 9001) $(queued 9002)" "0 0"
    assert_equal "$(write_count_for web) $(grep -c '"name":"web"' legacy.out)" "1 1"
}

@test "slices follow pods as they come, go unready and leave, and a Service that is made again" {
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | put
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    pod web-1 192.0.2.11 "$UNREADY" | put
    eventually prints "192.0.2.12" ready_in web
    service web | delete
    service web | put
    owners() { slices_of web | jq -r '.metadata.ownerReferences[].uid'; }
    eventually prints "$(api "/api/v1/namespaces/$NS/services/web" | jq -r .metadata.uid)" owners
    pod web-2 192.0.2.12 | delete
    eventually prints "" ready_in web
    service web | delete
    eventually prints "" slices_of web
    stop pipeline
}

@test "the annotation follows pods, Nodes and Services, and is repaired" {
    { workload Deployment web && node_port_service web 30081; } | put
    start pipeline "$PIPELINES/public-endpoints" -n "$NS"
    eventually prints "10.0.0.10:30081" entries deployments web
    { worker w3 10.0.0.1 && host_pod web-1 w3; } | put
    eventually prints "10.0.0.1:30081 10.0.0.1:8080" entries deployments web
    worker w3 10.0.0.3 | put
    eventually prints "10.0.0.10:30081 10.0.0.3:8080" entries deployments web
    workload Deployment web '.metadata.annotations[env.ANNOTATION] = null' | put
    eventually prints "10.0.0.10:30081 10.0.0.3:8080" entries deployments web
    { worker w3 10.0.0.3 && service web; } | delete
    eventually prints null annotation deployments web
    stop pipeline
    prints null annotation deployments web
}

@test "Deckhouse's cases hold with slices" {
    no_servers
    follows_deckhouse_cases put_slices
}

@test "a command that failed is run again, after a restart too, and a lost file comes back" {
    no_servers
    apiserver_endpoints '6443 10.0.0.1' | put
    run -111 "$PIPELINES/apiservers" --once --file list --on-change false
    assert_output --partial "failed with status 1"
    start pipeline "$PIPELINES/apiservers" --file list --on-change 'test -e allowed && echo >>runs'
    eventually grep -q failed pipeline.err
    touch allowed
    eventually test -e runs
    rm list
    eventually prints '["10.0.0.1:6443"]' cat list
}

@test "the pipeline ends when a stage dies, and when its reader is gone" {
    no_servers
    apiserver_endpoints '6443 10.0.0.1' | put
    run -0 timeout 60 bash -c "'$PIPELINES/apiservers' | head -n 1"
    assert_output '["10.0.0.1:6443"]'
    start pipeline "$PIPELINES/apiservers"
    eventually test -s pipeline.out
    kill -KILL "$(pgrep -x k8s-watch -P "$(pgrep -d , -P "$(<pipeline.pid)")")"
    local status=0
    finish pipeline || status=$?
    assert_equal "$status" 111
}

@test "wrong settings are refused" {
    run -100 "$PIPELINES/apiservers" --apiserver-port 0
    run -100 "$PIPELINES/apiservers" --file missing/list
    run -100 "$PIPELINES/apiservers" --file .
    run -100 "$PIPELINES/apiservers" --file list --line 'server;'
    run -100 "$PIPELINES/apiservers" --line '{}'
    assert_output "apiservers: --line needs --file"
}

# shellcheck disable=SC2016 # the command is for sh to expand
@test "the file is replaced by rename, and neither it nor the command is touched on a restart" {
    no_servers
    keep() { "$PIPELINES/apiservers" --once --file 'a $dir/list' --line 'server {}; # & {}' --on-change 'echo "$APISERVERS" >>runs' "$@"; }
    mkdir 'a $dir' && echo old >real && chmod 640 real && ln real held && ln -s ../real 'a $dir/list'
    apiserver_endpoints '6443 10.0.0.1 10.0.0.2' | put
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

@test "the list is a bytewise union of what is ready, with IPv6 in brackets" {
    no_servers
    {
        server api-1 10.0.0.9 && server api-2 10.0.0.8 "$UNREADY" && server api-3 fd00::1
        server api-4 10.0.0.7 'del(.status.podIP, .status.podIPs)' && server other-1 10.0.0.6 '.metadata.labels.tier = "x"'
        apiserver_endpoints '6443 10.0.0.9 10.0.0.10' | edit '.subsets[0] |= (.notReadyAddresses = [{ip: "10.0.0.5"}] | .ports += [{name: "http", port: 80}])'
        apiserver_slice six 6443 fd00::1 && apiserver_slice unready 6443 10.0.0.4 | edit '.endpoints[0].conditions.ready = false'
    } | put
    run -0 "$PIPELINES/apiservers" --once
    assert_output '["10.0.0.10:6443","10.0.0.9:6443","[fd00::1]:6443"]'
    run -0 "$PIPELINES/apiservers" --once --apiserver-port 443
    assert_output '["10.0.0.10:6443","10.0.0.9:443","10.0.0.9:6443","[fd00::1]:443","[fd00::1]:6443"]'
}

@test "just after a restart, an edited, a deleted and a relabelled slice are put right, and another manager's is left" {
    { service web && pod web-1 192.0.2.11; } | put
    run -0 "$PIPELINES/slices" --namespace "$NS" --once
    slices_of web | jq -c '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice"} + . | .metadata |= {name, namespace, labels}' >ours
    jq -c '.metadata.name = "theirs" | .metadata.labels["endpointslice.kubernetes.io/managed-by"] = "other"
        | .endpoints[0].addresses = ["192.0.2.99"]' ours | tee theirs | put
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    caught_up first
    delete <ours
    eventually prints "192.0.2.11 192.0.2.99" ready_in web
    jq -c '.endpoints[0].conditions.ready = false | .metadata.annotations.note = "kept"' ours | put
    eventually prints "192.0.2.11 192.0.2.99" ready_in web
    assert_equal "$(slices_of web | jq -r '.metadata.annotations.note // empty')" kept
    sed 's/"other"/"endpipe"/' theirs | put
    eventually prints 192.0.2.11 ready_in web
}

@test "an empty list is an error, and never replaces the last one" {
    no_servers
    echo before >list
    run -111 --separate-stderr "$PIPELINES/apiservers" --once --file list --on-change 'echo >>runs'
    assert_output ""
    prints before cat list
    apiserver_endpoints '6443 10.0.0.1' | put
    start pipeline "$PIPELINES/apiservers" --file list --on-change 'echo >>runs'
    eventually prints '["10.0.0.1:6443"]' latest
    apiserver_endpoints | put
    eventually grep -q "no API server was found" pipeline.err
    prints '["10.0.0.1:6443"]' cat list
    { apiserver_endpoints '6443 10.0.0.1' && apiserver_endpoints '6443 10.0.0.2'; } | put
    eventually prints $'["10.0.0.1:6443"]\n["10.0.0.2:6443"]' cat pipeline.out
    prints 2 wc -l <runs
}
