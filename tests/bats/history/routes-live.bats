#!/usr/bin/env bats
# kubectl why on routes and webhooks, against a real API server and a real Traefik.
# Prepare: scripts/binaries traefik

load ../../helpers/common
load ../../helpers/history
load ../../helpers/traffic
load ../../helpers/traefik

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# create_route_objects FILTER: the objects that a filter of helpers/routes.jq gives.
create_route_objects() {
    jq -n -L "$ROOT/tests/helpers" "include \"causes\"; include \"routes\"; {apiVersion: \"v1\", kind: \"List\",
        items: [$1 | del(.metadata.uid, .metadata.creationTimestamp, .spec.clusterIP)]}" | kubectl -n "$NS" apply -f - >/dev/null
}

# served_by NAME ADDRESS PORT: a Service on port 80, with one endpoint.
served_by() {
    echo "(manual | named(\"$1\")), (slice | named(\"$1\") | .metadata.labels[] = \"$1\" | .endpoints[0].addresses = [\"$2\"] | .ports[0].port = $3)"
}

# outcome WORD...: the outcome, and then each cause that is no note.
outcome() { why --json -n "$NS" "$@" | jq -r '[.summary.outcome, (.causes[] | select(.level != "note") | .level, .reason)] | join(" ")'; }

@test "a cluster without Gateway API, or rights in one namespace only, shorten the answer" {
    create_route_objects "(front | .spec.ingressClassName = \"gone\"), ingress_for(\"lost\"; \"lost.example\"; path_to(\"/\"; \"Prefix\"; \"b\")), class, $(served_by a 192.0.2.50 8080)"
    prints "fails fault no-class" outcome http://shop.example/
    prints "fails fault no-route" outcome http://other.example/
    kubectl -n "$NS" create rolebinding view --clusterrole system:aggregate-to-view --user guest
    eventually kubectl --as guest -n "$NS" get services
    prints "reaches" outcome --as guest http://shop.example/
    prints "fails fault not-found" outcome --as guest http://lost.example/
    prints "unknown" outcome --as guest http://other.example/
    why --as guest -n "$NS" http://other.example/ | grep "Ingresses outside $NS, which you may not list"
    KUBECONFIG=absent run -111 why --server http://127.0.0.1:9 http://shop.example/
    kubectl create clusterrole routes --verb list --resource ingresses,ingressclasses --dry-run=client -o json |
        jq -c '.rules += [{apiGroups: ["gateway.networking.k8s.io"], resources: ["*"], verbs: ["list"]}]' | kubectl create -f -
    kubectl create clusterrolebinding routes --clusterrole routes --user guest
    eventually prints "fails suspect no-route" outcome --as guest http://other.example/ # a vendor's route may have the host
    kubectl delete ingressclass,ingress -A --all
}

@test "random requests through Traefik reach the backend that is named, or differ as the manual explains" {
    prepare_traefik
    compare_with_traefik endpipe-why 1001 100
    assert_verdicts 100

    # Traefik refuses a Gateway that has a listener on a port which it lacks, and serves the other listeners.
    jq -c 'select(.kind == "Gateway").spec.listeners += [{name: "spare", port: 8099, protocol: "HTTP"}]' routes | put
    start_traefik
    eventually prints "reaches degraded rejected" outcome --via gateway/default/public http://ready.invalid:8080/ready
    stop traefik
    kubectl -n default get gateway public -o json | jq -e '.status.conditions[] | select(.type == "Accepted").status == "False"'
    delete <routes
}

@test "the flight recorder gives the outcomes that the cluster gave, and keeps no secret of a route" {
    local url before=''
    install_gateway_api
    create_route_objects "nginx, gateway_class, gateway, $(served_by a 192.0.2.50 8080),
        (route | .spec.hostnames = [\"good.example\"] | .spec.rules[0].filters = [{type: \"RequestHeaderModifier\", requestHeaderModifier: {set: [{name: \"key\", value: \"MARKER\"}]}}]),
        (route(\"astray\"; to(\"a\")) | .spec.hostnames = [\"astray.example\"] | .spec.parentRefs[0].sectionName = \"gone\"),
        (redirecting({scheme: \"http\"}) | named(\"loop\") | .spec.hostnames = [\"loop.example\"]),
        (redirecting({scheme: \"http\", path: {type: \"ReplaceFullPath\", replaceFullPath: \"/MARKER\"}}) | named(\"moved\") | .spec.hostnames = [\"moved.example\"]),
        (front | nginx_says(\"configuration-snippet\"; \"MARKER\")),
        (front | named(\"plain\") | .spec.rules[0].host = \"plain.example\" | nginx_says(\"canary\"; \"false\"))"
    start recorder "$PIPELINES/recorder" --record rec
    eventually grep -rq SYNCED rec
    stop recorder
    for url in http://{good,astray,shop,plain,other,loop,moved}.example/; do
        before+="$(outcome "$url"), "
        assert_equal "$url $(outcome "$url" rec)" "$url $(outcome "$url")"
    done
    assert_equal "$before" "reaches, fails fault not-attached, unknown, reaches, fails fault no-route, fails fault redirect-loop, answered, "
    refute grep -r MARKER rec
}

# hook_is EDIT: a webhook for the ConfigMaps of $NS, which calls port 80 of the Service "hook".
hook_is() {
    create_route_objects "webhook(\"Fail\") | .webhooks[0] |= (. + {sideEffects: \"None\", admissionReviewVersions: [\"v1\"], timeoutSeconds: 5,
        namespaceSelector: {matchLabels: {\"kubernetes.io/metadata.name\": \"$NS\"}},
        rules: [{operations: [\"CREATE\"], apiGroups: [\"\"], apiVersions: [\"v1\"], resources: [\"configmaps\"]}],
        clientConfig: {caBundle: \"$(base64 -w 0 hook.crt)\", service: {namespace: \"$NS\", name: \"hook\", port: 80}}} | $1)"
}

# server_says TEXT: whether the API server's reply to a new ConfigMap has the text.
server_says() {
    { api "/api/v1/namespaces/$NS/configmaps?dryRun=All" -H 'Content-Type: application/json' -d '{"metadata":{"name":"admitted"}}' || true; } | grep -E "$1"
}

@test "the API server calls a webhook, or fails to, as the answer says" {
    local question=validatingwebhookconfiguration/audit
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hook -addext "subjectAltName=DNS:hook.$NS.svc" \
        -keyout hook.key -out hook.crt 2>/dev/null
    cat >reply <<'END'
#!/bin/bash
while read -r line && [[ $line != $'\r' ]]; do
    if [[ ${line,,} == content-length:* ]]; then length=${line//[^0-9]/}; fi
done
printf 'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n'
head -c "$length" | jq -c '{apiVersion, kind, response: {uid: .request.uid, allowed: false, status: {message: "the webhook was reached"}}}'
END
    chmod +x reply
    start hook socat OPENSSL-LISTEN:9443,bind=192.0.2.60,fork,reuseaddr,cert=hook.crt,key=hook.key,verify=0 EXEC:./reply

    create_route_objects "$(served_by hook 192.0.2.60 9443) | select(.endpoints)"
    kubectl -n "$NS" create service clusterip hook --clusterip None --tcp 80 --dry-run=client -o json |
        jq -c --arg ns "$NS" '.metadata.namespace = $ns | del(.spec.selector) | .spec.ports[0].name = "http"' | put
    hook_is .
    eventually server_says 'cannot route to service with ClusterIP'
    prints "unknown suspect no-cluster-ip" outcome "$question"
    cluster stop-one apiserver
    cluster start-apiserver --enable-aggregator-routing # it dials endpoints, so no kube-proxy is needed
    eventually server_says 'the webhook was reached'

    kubectl -n "$NS" delete service hook
    eventually server_says 'service .*hook.* not found'
    prints "fails fault not-found" outcome "$question"
    hook_is '.failurePolicy = "Ignore"'
    eventually server_says '"name": ?"admitted"'
    prints "fails degraded not-found" outcome "$question"

    create_route_objects "$(served_by hook 192.0.2.60 9443)"
    hook_is .
    eventually server_says 'the webhook was reached'
    prints reaches outcome "$question"
    hook_is '.clientConfig.service.port = 9443'
    eventually server_says 'no service port 9443'
    prints "fails fault no-service-port" outcome "$question"
    hook_is 'del(.clientConfig.caBundle)'
    eventually server_says 'unknown authority'
    prints "unknown suspect no-ca-bundle" outcome "$question"
    hook_is '.clientConfig.caBundle = "Cg=="'
    eventually server_says 'unable to (load root certificates|parse bytes)'
    prints "unknown suspect no-ca-bundle" outcome "$question"

    hook_is .
    create_route_objects "($(served_by hook 192.0.2.60 9443)) | select(.endpoints) | .endpoints[0].conditions.ready = false"
    eventually server_says 'no endpoints available'
    prints "fails fault none-ready" outcome "$question"

    create_route_objects "api_service | .spec += {group: \"stats.example\", version: \"v1\", groupPriorityMinimum: 100, versionPriority: 10} | .spec.service += {namespace: \"$NS\", name: \"gone\"}"
    eventually prints "fails fault rejected fault not-found" outcome apiservice/v1.stats.example
    why apiservice/v1.stats.example | grep 'Available=False (ServiceNotFound)'
}
