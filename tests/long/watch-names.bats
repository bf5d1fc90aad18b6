#!/usr/bin/env bats
# k8s-watch with selectors, discovery and narrow roles, and on a terminal.
# shellcheck disable=SC2030,SC2031

load ../helpers/common
load ../helpers/watch

setup_file() { custom_cluster_up; }
teardown_file() { cluster_down; }

@test "label and field selectors apply to all resources, or to one" {
    { pod web-1 192.0.2.11 && pod web-2 192.0.2.12 && pod db-1 192.0.2.13 && service web; } | put
    export ENDPIPE_NAMESPACE=$NS
    prints "web-1 web-2" listed_names -l app=web pods services
    prints "db-1" listed_names --selector 'app in (db, x),!tier' pods
    prints "web-2" listed_names --field-selector status.podIP=192.0.2.12 pods
    prints "db-1 web" listed_names 'pods?selector=app!=web' services
    prints "web-1" listed_names -l app=web 'pods?selector=app&field-selector=metadata.name!=web-2'
    prints "db-1 web-1 web-2" listed_names 'po?selector=app=web' pods v1/pods
    run -100 k8s-watch -l 'app=web&limit=1' pods
    assert_line --regexp '^k8s-watch: list pods in .*: HTTP 400: .*web&limit'
}

@test "an object that leaves the selector is DELETED, and ADDED when it returns" {
    service web '.metadata.labels.tier = "a"' | put
    start watch k8s-watch -n "$NS" -l tier=a svc
    eventually grep -q SYNCED watch.out
    service web '.metadata.labels.tier = "b"' | put
    service web '.metadata.labels.tier = "a"' | put
    eventually prints "ADDED web, SYNCED, DELETED web, ADDED web" told watch.out
}

@test "any resource can be named as kubectl names it" {
    {
        custom example.com/v1 Widget w "$NS" && custom example.com/v1 Gadget g
        custom serving.example.org/v1 Service k "$NS" && service plain
        custom v1 ConfigMap c "$NS"
    } | put
    export ENDPIPE_NAMESPACE=$NS
    for name in widgets widget Widget wd wd.example.com widgets.v1.example.com widgets.example example.com/v1/widgets; do
        prints w listed_names "$name"
        assert_equal "$(jq -c '.resources // empty' listed.out)" \
            '[{"apiVersion":"example.com/v1","kind":"Widget","resource":"widgets","namespace":"'"$NS"'"}]'
    done
    prints w listed_names widgets.v1beta1.example.com
    assert_equal "$(jq -c '.object // empty | [.apiVersion, .kind, .spec]' listed.out)" '["example.com/v1beta1","Widget",{"size":3}]'
    prints "c g k plain" listed_names cm gd ksvc services v1/configmaps services.serving.example.org
    prints g listed_names -n "$NS,default" gadgets
    prints "" listed_names deployments.v1.apps
    assert_equal "$(jq -r '.resources[0].kind // empty' listed.out)" Deployment
}

@test "a name that cannot be watched is a mistake in the set-up, and the reader is told" {
    run -100 --separate-stderr k8s-watch pods wigdets
    assert_equal "$(jq -c '[.type, .status, .reason]' <<<"$output")" \
        '["END",100,"look up wigdets: the server has no such resource; see kubectl api-resources"]'
    run -100 k8s-watch example.net/v1/widgets
    assert_line --partial "look up widgets: /apis/example.net/v1: HTTP 404"
    run -100 k8s-watch pods/web-1
    assert_line --partial "add --field-selector metadata.name=web-1"
    run -100 k8s-watch bindings
    assert_line "k8s-watch: the server cannot list bindings"
    run -100 k8s-watch componentstatuses
    assert_line "k8s-watch: the server cannot watch componentstatuses; list them with --once"
    run -100 k8s-watch 'pods?label=x'
    assert_line --partial "after ? comes"
}

@test "an API group that is down does not hide the others" {
    echo '{"apiVersion":"apiregistration.k8s.io/v1","kind":"APIService","metadata":{"name":"v1.down.example.com"},"spec":{"group":"down.example.com","version":"v1","groupPriorityMinimum":5000,"versionPriority":1,"insecureSkipTLSVerify":true,"service":{"namespace":"default","name":"none"}}}' >down
    put <down
    is_announced() { api /apis | grep -q down.example.com; }
    eventually is_announced
    prints "" listed_names -n "$NS" widgets
    run -111 k8s-watch --once things
    assert_line --partial "not found, but /apis/down.example.com/v1 is down"
    delete <down
}

@test "with no server, --once gives up with 111, and a watch waits for it" {
    sed s/6443/7443/ "$KUBECONFIG" >relayed
    start watch k8s-watch --kubeconfig relayed nodes
    run -111 k8s-watch --kubeconfig relayed --once nodes
    refute_output --partial SYNCED
    eventually grep -q "list nodes: .*7443.*; trying again" watch.err
    relay
    eventually prints "ADDED node-1, SYNCED" told watch.out
    assert_equal "$(tail -n +2 watch.err)" "k8s-watch: nodes: in touch again"
}

@test "leave to list but not to watch is a mistake in the set-up, named by verb and resource" {
    account lister
    grant_account lister list pods
    eventually k8s-watch --kubeconfig lister -n "$NS" --once pods
    run -100 timeout 60 k8s-watch --kubeconfig lister -n "$NS" pods
    assert_line --regexp '^k8s-watch: watch pods in .*cannot watch resource "pods".*grant that in a Role'
}

@test "with --namespace a pipeline needs only a Role, and leave to read Nodes" {
    account tenant
    grant_account tenant list,watch pods,services
    grant_account tenant get,list,watch,create,update,delete endpointslices.discovery.k8s.io
    kubectl -n "$NS" create role finalizers --verb update --resource services/finalizers
    kubectl -n "$NS" create rolebinding finalizers --role finalizers --serviceaccount "$NS:tenant"
    kubectl create clusterrole nodes --verb list,watch --resource nodes
    kubectl create clusterrolebinding nodes --clusterrole nodes --serviceaccount "$NS:tenant"
    start pipeline "$PIPELINES/slices" --kubeconfig tenant --namespace "$NS"
    { service web && pod web-1 192.0.2.11; } | put
    eventually prints 192.0.2.11 ready_in web
    stop pipeline
    run -1 grep -i forbidden pipeline.err
}

@test "a long first listing shows its progress on a terminal, and nowhere else" {
    custom v1 ConfigMap c "$NS" |
        jq -c 'range(20) as $i | .metadata.name += "\($i)" | .data.filler = "x" * 100000' | put
    slowly="k8s-watch --once -n $NS --page-size 1 configmaps | { read -r && sleep 2 && cat; } >records"
    TERM=xterm script -qec "$slowly" /dev/null >screen </dev/null
    assert_regex "$(<screen)" "k8s-watch: listing configmaps in $NS: [0-9]+ of 20.*"$'\r\e\\[K$'
    prints 20 grep -c ADDED records
    TERM=xterm run -0 bash -c "$slowly"
    assert_output ""
}

@test "-n takes a list, -A overrides it, and kinds without a namespace ignore it" {
    namespace "$NS-b" | put
    { service a && NS=$NS-b service b; } | put
    prints "a node-1" listed_names -n "$NS" svc no
    prints "a b node-1" listed_names -n "$NS, $NS-b," svc,no
    prints "a b" listed_names -n "$NS" svc "svc?namespace=$NS-b"
    ENDPIPE_NAMESPACE=$NS run -0 listed_names -A svc
    assert_output --regexp '^a b kubernetes'
    run -100 k8s-watch -n ../x
    assert_line 'k8s-watch: "../x" cannot be the name of a namespace'
    run -100 k8s-watch -n ,
}

@test "custom resources are paged and followed" {
    for name in a b c; do custom example.com/v1 Widget $name "$NS"; done | put
    start watch k8s-watch -n "$NS" --page-size 2 wd
    eventually grep -q SYNCED watch.out
    custom example.com/v1 Widget b "$NS" | delete
    eventually prints "ADDED a, ADDED b, ADDED c, SYNCED, DELETED b" told watch.out
}
