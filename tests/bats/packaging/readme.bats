#!/usr/bin/env bats
# The demo, the README's examples as an ordinary user would type them, and the guides' short ones.

load ../../helpers/common
load ../../helpers/databases
load ../../helpers/health
load ../../helpers/shipping

setup_file() {
    installed_up local
    cp "$KUBEBUILDER_ASSETS/kubectl" "$PUBLIC/local/bin"
    install -d -m 777 "$PUBLIC/home"
}

teardown_file() { installed_down; }

setup() {
    common_setup
    PATH=$PUBLIC/local/bin:$PATH
}

# as_user HEADING N: sets TYPED to a command that runs that example.
as_user() {
    choose_unprivileged
    TYPED=("${UNPRIVILEGED[@]}" env -i -C "$PUBLIC/home" HOME="$PUBLIC/home"
        PATH="$PUBLIC/local/bin:$SYSTEM_PATH" KUBECONFIG="$PUBLIC/kubeconfig"
        bash -e -o pipefail -c "$(typed_in "$@")")
}

# answers_as_shown HEADING N: the command after "$" prints the lines below it, but for ages.
answers_as_shown() {
    as_user "$@"
    prints_as_shown "$1" "$2" "${TYPED[@]}"
}

# As the chart of an ingress controller does.
install_ingress_class() {
    jq -nc -L "$ROOT/tests/helpers" 'include "causes"; include "routes";
        class | noted("ingressclass.kubernetes.io/is-default-class"; "true")' | put
}

@test "kubectl why finds the planted fault, in the words shown" {
    install_ingress_class
    as_user 'A URL that fails' 1
    "${TYPED[@]}"
    answers_as_shown 'A URL that fails' 2
    as_user endpipe 2
    run -0 "${TYPED[@]}"
    assert_output --partial app=wbe
    kubectl delete deployment,service web # the demo uses that name
    kubectl delete ingress shop
}

@test "the guide follows a URL, and stops a pull request that would break it" {
    local shop='include "causes"; include "routes"; include "changes";'
    shop() { jq -nc -L "$ROOT/tests/helpers" "$shop $1 | as_manifest"; }
    jq -nc -f "$ROOT/tests/helpers/gateway-api.jq" | put
    eventually api /apis/gateway.networking.k8s.io/v1/backendtlspolicies
    cp "$KUBECONFIG" kubeconfig
    export KUBECONFIG=$PWD/kubeconfig
    kubectl config set-context --current --namespace "$NS"
    mkdir -p chart/templates
    echo '{apiVersion: v2, name: shop, version: 1.0.0}' >chart/Chart.yaml
    shop 'route("cart"; to("cart"))' >chart/templates/route.yaml
    shop 'service_of("cart")' >chart/templates/service.yaml
    shop 'workload_of("cart")' >chart/templates/workload.yaml
    helm template ./chart | kubectl apply -f -
    shop '(gateway_class, secure_gateway, secret("cert"))' | kubectl apply -f -
    { node n1 && jq -nc -L "$ROOT/tests/helpers" "$shop server(\"cart\") | .metadata.namespace = \"$NS\" | for_a_server"; } | put
    "$PIPELINES/slices" -n "$NS" --once
    run -0 follow why 'Follow a URL'
    assert_equal "$(grep -cE "^(https://shop.example/cart gets through|HTTPRoute .* is healthy|Deployment .* is healthy)" <<<"$output")" 4

    git init -q -b main && git add chart && git -c user.name=test -c user.email=test@example.com commit -qm chart
    run -0 follow why 'Check a pull request' 1
    assert_line --index 0 --partial "no difference"
    run -0 follow why 'Check a pull request' 3
    sed -i 's/"port":80/"port":8000/' chart/templates/service.yaml
    run -1 follow why 'Check a pull request' 1
    assert_equal "$(grep -v '^Not checked' <<<"${output//$NS/shop}")" "$(example why 'Check a pull request' 2)"
    rm -r base
    run -1 follow why 'Check a pull request' 3
    assert_line --partial "Breaks: HTTPRoute"
}

@test "the demo follows a pod and a backend, and ends with a why" {
    local alone=(unshare --map-root-user) # as for an ordinary user, whose namespace has no other
    "${alone[@]}" true || alone=()
    run -0 "${alone[@]}" "$ROOT/scripts/demo"
    assert_line --regexp 'slice web-.*: 192.0.2.11 ready, 192.0.2.12 NOT READY$'
    assert_line --regexp 'slice db-.*: 192.0.2.21 ready, 192.0.2.22 NOT READY$'
    assert_line --regexp '192.0.2.22.* not-ready .*refused'
}

@test "the commands that other files run are the same here" {
    assert_equal "$(example ../README endpipe 1)" "$(example deploy 'Install the chart')"
    assert_equal "$(example ../README 'A database outside the cluster' 2)" "$(example deploy 'Give probes their passwords')"
    assert_equal "$(example ../README Install)" "$(example install 'From source, without root' | head -n 2)"
}

@test "a PostgreSQL primary gets behind a Service as written, and the Service follows a promotion" {
    local story='A database outside the cluster' commands
    PROBE_PASSWORD=example postgres_new 192.0.2.11
    postgres_standby 192.0.2.12 192.0.2.11
    as_user "$story" 1
    "${TYPED[@]}"
    mapfile -t commands < <(example ../README 'Try it on a throwaway cluster' | sed 's/ &$//')
    env -C "$ROOT" bash -ec "${commands[0]}"
    start disconnect bash -c "exec ${commands[1]}"
    as_user 'Try it on a throwaway cluster'
    start pipeline "${TYPED[@]:0:${#TYPED[@]}-1}" "exec ${commands[2]}"
    as_user "$story" 3
    "${TYPED[@]}"
    NS=default eventually prints 192.0.2.11 ready_in pg-primary
    eventually answers_as_shown "$story" 4
    postgres_stop 192.0.2.11
    postgres_sql 192.0.2.12 'SELECT pg_promote()'
    NS=default eventually prints 192.0.2.12 ready_in pg-primary
    run -0 kubectl why -n default svc/pg-primary
    refute_output --partial 'no target is the primary'
    run -0 kubectl get service -n default pg-primary -o 'jsonpath={.spec.clusterIP}'
    eventually prints 192.0.2.12 postgres_sql "$output" 'SELECT inet_server_addr()'
    "$ROOT/scripts/cluster" stop-one proxy
}

@test "the composed examples work, and write nothing" {
    { service shop '.spec.type = "NodePort"' && pod shop-1 192.0.2.31; } | put
    as_user 'How it works, and what else it does'
    run -0 "${TYPED[@]}"
    assert_line --regexp '^\{"type":"APPLY".*"192.0.2.31"'
    assert_line --regexp '^\{"type":"RESULT".*"planned".*"team":"red".*"192.0.2.31"'
    assert_line --regexp "^$NS .*shop"
    assert_equal "$(slices_of shop)" ""
}

@test "the guide to health-checked Services works as written" {
    local A=192.0.2.11 B=192.0.2.12 C=192.0.2.13 NS=default
    backends
    answer $B healthz
    heights 1000 1000 900 1000
    example targets 'Put servers behind a Service' | kubectl create -f -
    example targets 'Serve from the nodes that follow a blockchain' | kubectl create -f -
    start pipeline endpipe-targets --allow 192.0.2.0/24
    eventually prints $B ready_in legacy-api
    run -0 follow targets 'See why a target is down' 1
    assert_line --regexp "^$A .*not-ready .*HTTP status"
    follow targets 'See why a target is down' 2
    eventually prints "$A $B" ready_in rpc
    run -1 follow targets 'Serve from the nodes that follow a blockchain' 2
    assert_line --regexp "^$C +unhealthy"

    answer $A healthz
    answer $C healthz
    echo "{\"api\": {\"hosts\": [\"$B\", \"$C\"]}}" >inventory.json
    follow targets 'Take the list from an inventory or a cloud'
    eventually prints "$B $C" ready_in legacy-api
    for inventory in '{"api": {"hosts": []}}' '{"api": {"hosts": ["192.0.2.12"]}} cut'; do
        echo "$inventory" >inventory.json
        run ! follow targets 'Take the list from an inventory or a cloud'
        refute_output --partial annotated
    done

    follow targets 'Give each target a name'
    eventually prints "$A $B" ready_in legacy-api
    follow targets 'Take a target out for maintenance' 1
    eventually prints $A ready_in legacy-api
    follow targets 'Take a target out for maintenance' 2
    eventually prints "$A $B" ready_in legacy-api
}

@test "the guides' commands to connect, to compare and to replay work as written" {
    { service cart && pod cart-1 192.0.2.32; } | put
    run -0 follow install 'Connect to a cluster'
    assert_line --partial SYNCED
    ENDPIPE_SETTLE=200ms run -1 follow kubernetes 'Compare first'
    assert_line --partial "only wanted: 192.0.2.32"
    cd "$ROOT"
    run -0 follow why 'Replay a recording'
    assert_line --regexp '^\{"type":"RESULT".*"planned"'
    assert_line --regexp '^\{"type":"APPLY".*"192.0.2.11"'
    TZ=UTC run -0 sh -c "$(example why 'Ask about the past' | sed -n 's/^\$ //p')"
    assert_output "$(example why 'Ask about the past' | sed 1d)"
}
