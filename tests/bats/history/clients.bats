#!/usr/bin/env bats
# kubectl why --from, on dumps and manifests: names, NetworkPolicies and meshes. The cases are in helpers/clients.jq.

load ../../helpers/common
load ../../helpers/history

with_clients() { jq -L "$ROOT/tests/helpers" "include \"causes\"; include \"routes\"; include \"clients\"; $1" "${@:2}"; }
dump() { with_clients "($1) | in_shop" -nc >objects.json; }

@test "each case gets its cause, or its outcome and backends, and each look-alike gets no cause" {
    with_clients client_cases -nc >cases
    assert_route_cases cases
}

@test "the answer shows the client, DNS and the Service, and names the policy with what its nearest rule lacks" {
    dump 'till, till_workload, db, cluster_dns, admits({from: [pods("till")]} + on(80))'
    run -1 why --exit-code a.shop:80 --from deploy/till objects.json
    assert_line --index 0 "a.shop:80 from Deployment shop/till fails: at the Service shop/a:80, a NetworkPolicy denies the connection"
    assert_line --index 1 "  Service kube-system/kube-dns:53, cluster DNS: 1 of 1 endpoint can take traffic"
    assert_line --index 2 "  Service shop/a:80: a NetworkPolicy denies the connection"
    assert_line --index 3 "Fault: NetworkPolicy guard (objects.json:10): no policy allows ingress from Pod shop/till to Pod shop/a on 8080/TCP; \
its ingress rule 1 allows only 80/TCP (80 is the Service's port, but a policy sees the pod's port 8080)"
    assert_equal "$(why --json a:80 --from deploy/till objects.json | jq -c '[.path[] | "\(.kind) \(.name)"]')" '["Deployment till","Service kube-dns","Service a"]'
}

@test "a dump without policies or cluster DNS says that it checked neither" {
    dump 'till, db'
    run -0 why --strict a:80 --from pod/till objects.json
    assert_line --index 0 "a:80 from Pod shop/till gets through: it leads to the Service shop/a:80"
    assert_line --regexp "^Not checked: .*NetworkPolicies, which the input lacks.*whether cluster DNS is up"
}

@test "a bad client or destination is refused" {
    local words message arguments
    dump 'till, db'
    while IFS='|' read -r words message; do
        read -ra arguments <<<"$words"
        run -100 why "${arguments[@]}" -n shop -f objects.json
        assert_output --partial "$message"
    done <<'END'
--from pod/till|needs a host or a Service
ingress a --from pod/till|needs a host or a Service
a:80 --from till|is not a pod or a workload
a:80 --from svc/a|is not a pod or a workload
a:80 --from pod/till:80|is not a pod or a workload
a:80 --from pod/tll|did you mean till
a: --from pod/till|no port after its colon
a:99999 --from pod/till|is not from 1 to 65535
svc/a:0 --from pod/till|is not from 1 to 65535
a:65536|is not from 1 to 65535
a..b:80 --from pod/till|is not HOST or HOST:PORT
[a:80 --from pod/till|is not HOST or HOST:PORT
http://a/ -X PUT --from pod/till|need a URL without --from
END
}
