#!/usr/bin/env bats
# kubectl why on URLs, Ingresses, Gateway API and webhooks, from dumps. The cases are in helpers/routes.jq.

load ../../helpers/common
load ../../helpers/history

with_routes() { jq -L "$ROOT/tests/helpers" "include \"causes\"; include \"routes\"; $1" "${@:2}"; }
dump() { with_routes "($1) | in_shop" -nc >objects.json; }

@test "each case gets its cause, or its outcome and backends, and each look-alike gets no cause" {
    with_routes route_cases -nc >cases
    assert_route_cases cases
}

@test "the answer shows each step, the rule that took the request, and the one that nearly did" {
    dump '(gateway | .status.addresses = [{value: "192.0.2.80"}]), controller(.), backend("a"), backend("b"; waiting("CrashLoopBackOff")),
        route("front"; rule(prefix("/cart") + {method: "POST"}; "a"), rule(prefix("/cart"); "b"))'
    run -1 why --exit-code http://shop.example/cart objects.json
    assert_line --index 0 "http://shop.example/cart fails: at the Service shop/b:80, 0 of 1 endpoint can take traffic"
    assert_line --index 1 "  Gateway shop/public, listener web"
    assert_line --index 2 "    Service edge/edge:80, the controller: 1 of 1 endpoint can take traffic"
    assert_line --index 3 "    HTTPRoute shop/front, rule 2 (PathPrefix /cart)"
    assert_line --index 4 "      Service shop/b:80: 0 of 1 endpoint can take traffic"
    assert_line --index 5 --partial "Fault: Pod shop/b"
    assert_line "Nearly: rule 1 (PathPrefix /cart, POST) of HTTPRoute shop/front needs the method POST."
    run -0 why --exit-code -X POST http://shop.example/cart objects.json
    assert_line --index 0 "http://shop.example/cart gets through: it leads to the Service shop/a:80"
}

@test "a scan lists routes and webhooks, with the Service whose trouble they share" {
    dump 'class, front, gateway, route("lost"; to("gone")), webhook("Fail"), (api_service | .spec = {}), backend("a"; waiting("CrashLoopBackOff"))'
    run -1 why --exit-code objects.json
    assert_line --index 0 "1 of 1 Service broken, 0 suspect, 0 degraded; 3 of 3 routes and webhooks broken, 0 suspect, 0 degraded"
    assert_line "  The same cause hits 2 more: Ingress shop/front, ValidatingWebhookConfiguration audit"
    assert_line --partial "HTTPRoute shop/lost is down"
    assert_equal "$(why --json objects.json | jq -c '[.routeSummary.broken, ([.routes[].path[0].name] | sort)]')" '[3,["audit","front","lost"]]'
}

@test "a bad URL, method, header or --via is refused, and no credential is repeated" {
    local words message arguments
    dump 'gateway, route, backends'
    while IFS='|' read -r words message; do
        read -ra arguments <<<"$words"
        run -100 why "${arguments[@]}" -f objects.json
        assert_output --partial "$message"
        refute_output --partial MARKER
    done <<'END'
ftp://shop.example/|must begin with http
http:///cart|is not HOST or HOST:PORT
http://shop.example:0/|is not HOST or HOST:PORT
http://me:MARKER@shop.example/|leave the user and the password out
http://shop.example/ -X G/T|is not an HTTP method
http://shop.example/ -H MARKER|must have the form
http://shop.example/ --via pod/x|is not gateway/NAME
http://shop.example/ --via gateway/x|found no Gateway x
shop/a -X GET|need a URL
END
}
