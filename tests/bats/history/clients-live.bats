#!/usr/bin/env bats
# kubectl why --from, against a real API server. CoreDNS, kube-proxy and glibc confirm the answers for names.

load ../../helpers/common
load ../../helpers/history
load ../../helpers/traffic

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# create_client_objects FILTER: the objects that a filter of helpers/clients.jq gives, in $NS unless they name a namespace.
create_client_objects() {
    jq -n -L "$ROOT/tests/helpers" "include \"causes\"; include \"routes\"; include \"clients\";
        def listed(\$name; \$address): (manual | named(\$name)), (slice | named(\$name) | .metadata.labels[] = \$name | .endpoints[0].addresses = [\$address]);
        {apiVersion: \"v1\", kind: \"List\", items: [$1 | .metadata.namespace //= \"$NS\"
            | del(.status, .metadata.uid, .metadata.creationTimestamp, (.spec.clusterIP | select(. != \"None\")))]}" | kubectl apply -f - >/dev/null
}

# outcome WORD...: the outcome, and then each cause, with the object that a note names.
outcome() {
    why --json -n "$NS" "$@" | jq -r '[.summary.outcome, (.causes[] | if .level == "note" then .kind else .reason end)] | join(" ")'
}

# address_for POD HOST: what glibc resolves, with the resolv.conf of that pod in a private mount namespace.
address_for() {
    # shellcheck disable=SC2016 # the inner shell expands its arguments
    unshare --mount sh -c 'mount --bind "$1" /etc/resolv.conf && getent ahostsv4 "$2"' sh "$1.conf" "$2" | awk 'NR == 1 { print $1 }'
}

@test "a name resolves, or does not, as the answer says" {
    local far=$NS-far dns pod host address answer
    local own="search $NS.svc.cluster.local svc.cluster.local cluster.local"
    cluster start-proxy
    cluster start-dns
    kubectl create namespace "$far"
    create_client_objects "(cluster_dns(.status.podIP = \"192.0.2.53\") | select(.kind != \"Pod\") | if .spec then del(.spec.selector) else del(.endpoints[0].targetRef) | .metadata.labels = {\"kubernetes.io/service-name\": \"kube-dns\"} end),
        listed(\"a\"; \"192.0.2.11\"), (listed(\"b\"; \"192.0.2.12\") | in(\"$far\")),
        (listed(\"db\"; \"192.0.2.21\") | if .spec then .spec.clusterIP = \"None\" | .spec.ports[0].targetPort = 80 else .endpoints[0].hostname = \"db-0\"
            | .endpoints += [{addresses: [\"192.0.2.22\"], hostname: \"db-1\", conditions: {ready: false}}] end),
        (listed(\"idle\"; \"192.0.2.23\") | if .spec then .spec.clusterIP = \"None\" else .endpoints[0].conditions.ready = false end),
        (alias(\"b.$far.svc.cluster.local\") | named(\"whole\")), (alias(\"b.$far\") | named(\"short\")), (alias(\"gone.$far.svc.cluster.local\") | named(\"lost\"))"
    dns=$(NS=kube-system cluster_ip kube-dns)
    create_client_objects "till, (till | named(\"searching\") | .spec.dnsConfig = {searches: [\"$far.svc.cluster.local\"], options: [{name: \"ndots\", value: \"1\"}]}),
        (till | named(\"bare\") | own_dns({nameservers: [\"$dns\"]}))"
    printf '%s\n' "nameserver $dns" "options timeout:1 attempts:1" >bare.conf
    printf '%s\n' "$own" "options ndots:5" | cat bare.conf - >till.conf
    printf '%s\n' "$own $far.svc.cluster.local" "options ndots:1" | cat bare.conf - >searching.conf
    eventually prints "$(cluster_ip a)" address_for till a

    while read -r pod host address answer; do
        assert_equal "$pod $host $(address_for "$pod" "$host")" "$pod $host ${address#-}"
        assert_equal "$pod $host $(outcome "$host:80" --from "pod/$pod")" "$pod $host $answer"
    done <<END
till a $(cluster_ip a) reaches
till a.$NS.svc $(cluster_ip a) reaches
till b - fails no-name
till b.$far $(NS=$far cluster_ip b) reaches
till b.$far.svc.cluster.local. $(NS=$far cluster_ip b) reaches
till b.$NS - fails no-name
till b.$far.cluster.local - fails no-name
till db 192.0.2.21 reaches
till db-0.db 192.0.2.21 reaches
till db-1.db - fails no-name
till db-2.db.$NS - fails no-name
till 192-0-2-11.a 192.0.2.11 reaches
till 192-0-2-21.db - fails no-name
till idle - fails none-ready
till whole $(NS=$far cluster_ip b) reaches
till short - fails external-name
till lost - fails external-name
searching b $(NS=$far cluster_ip b) reaches
searching a.$NS $(cluster_ip a) reaches
bare a - fails dns-policy
bare a.$NS.svc.cluster.local $(cluster_ip a) reaches
END

    kubectl -n kube-system patch endpointslice kube-dns --type json -p '[{"op":"replace","path":"/endpoints/0/conditions/ready","value":false}]'
    eventually prints "" address_for till a
    prints "fails none-ready" outcome a:80 --from pod/till
    prints reaches outcome svc/a:80 --from pod/till
    kubectl -n kube-system delete service,endpointslice kube-dns
}

# install_kind GROUP VERSION[,VERSION] KIND PLURAL: a definition that takes any object.
install_kind() {
    jq -n --arg group "$1" --arg versions "$2" --arg kind "$3" --arg plural "$4" '{apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition",
        metadata: {name: "\($plural).\($group)"}, spec: {$group, scope: "Namespaced", names: {$kind, $plural}, versions: [($versions / ",") as $names | $names[] | {name: ., served: true, storage: (. == $names[0]),
            schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' | kubectl create -f -
    eventually kubectl get "$4.$1"
}

@test "policies give the same answers in the cluster and in the flight recorder, and hidden ones only shorten the answer" {
    local question answers=''
    install_kind cilium.io v2 CiliumNetworkPolicy ciliumnetworkpolicies
    install_kind crd.projectcalico.org v1 NetworkPolicy networkpolicies
    install_kind networking.istio.io v1,v1beta1 DestinationRule destinationrules
    kubectl label namespace "$NS" team=shop
    create_client_objects "till, (till | named(\"host\") | .spec.hostNetwork = true), (till | named(\"meshed\") | sidecar(\"istio-proxy\") | .spec.containers[1].image = \"proxy\"),
        (backend(\"a\", \"b\", \"c\", \"d\", \"e\") | if .endpoints then .endpoints[0].targetRef.namespace = \"$NS\" else . end),
        admits({from: [pods(\"till\") + spaces({team: \"shop\"})]} + on(\"http\")), (admits(on(80)) | named(\"b\") | .spec += pods(\"b\")),
        (admits({}) | named(\"e\") | .spec += pods(\"e\")),
        vendor(\"cilium.io/v2\"; \"CiliumNetworkPolicy\"; {endpointSelector: {matchLabels: {app: \"c\"}}, ingress: [{toPorts: [{rules: {http: [{headers: [\"MARKER\"]}]}}]}]}),
        (vendor(\"crd.projectcalico.org/v1\"; \"NetworkPolicy\"; {selector: \"app == 'd'\", ingress: [{http: {paths: [{exact: \"MARKER\"}]}}]}) | named(\"guard\")),
        istio(\"DestinationRule\"; {host: \"a\", trafficPolicy: {tls: {sni: \"MARKER\"}}})"
    for question in a b c d e; do
        kubectl -n "$NS" patch pod "$question" --subresource status -p '{"status":{"phase":"Running","podIP":"192.0.2.1","conditions":[{"type":"Ready","status":"True"}]}}'
    done
    start recorder "$PIPELINES/recorder" --record rec
    eventually grep -rq SYNCED rec
    stop recorder
    for question in {a,b,c,d,e}:80/till a:80/{host,meshed}; do
        answers+="$(outcome "${question%/*}" --from "pod/${question#*/}"), "
        assert_equal "$question $(outcome "${question%/*}" --from "pod/${question#*/}" rec)" "$question $(outcome "${question%/*}" --from "pod/${question#*/}")"
    done
    assert_equal "$answers" "reaches, fails ingress-denied, unknown CiliumNetworkPolicy, unknown NetworkPolicy.crd.projectcalico.org, reaches, \
fails dns-policy, unknown DestinationRule, "
    refute grep -r MARKER rec
    ln -s "$(command -v endpipe-why)" kubectl_complete-why
    prints $'pod/till\n:4' ./kubectl_complete-why -n "$NS" a:80 --from pod/t

    kubectl -n "$NS" create role some --verb get,list --resource pods,services,endpointslices
    kubectl -n "$NS" create rolebinding some --role some --user guest
    eventually kubectl --as guest -n "$NS" get services
    prints reaches outcome --as guest b:80 --from pod/till
    run -0 why --as guest -n "$NS" b:80 --from pod/till
    assert_line --regexp "^Not checked: .*NetworkPolicies, which you may not list.*whether cluster DNS is up"
    assert_line --partial "vendors' policies and meshes"
    prints unknown outcome --as guest b.elsewhere:80 --from pod/till
    run -100 why --as guest -n "$NS" b:80 --from deploy/till
    assert_output --partial "list deployments"
}
