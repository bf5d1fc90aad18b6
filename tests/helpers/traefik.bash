# shellcheck shell=bash
# A real Traefik beside the test's API server, as a judge of kubectl why. Load traffic.bash too.

install_gateway_api() {
    jq -nc -f "$ROOT/tests/helpers/gateway-api.jq" | put
    eventually api /apis/gateway.networking.k8s.io/v1/backendtlspolicies
}

random_routes() { jq -L "$ROOT/tests/helpers" "include \"random-routes\"; $1" "${@:2}"; }

prepare_traefik() {
    TRAEFIK=$("$ROOT/scripts/binaries" traefik)/traefik
    install_gateway_api
    random_routes '[fixed_objects] | {apiVersion: "v1", kind: "List", items: .[:2]}' -n | kubectl create -f - >/dev/null
    random_routes '[fixed_objects][2:][]' -nc | put --parallel 8
    # shellcheck disable=SC2046 # one word for each address
    web_server backends $(random_routes 'backend_numbers | "192.0.2.\(.):9000"' -nr)
}

traefik_is_ready() { curl -fsS -m 2 --fail-early -H 'Host: ready.invalid' 'http://127.0.0.1:{8080,8081}/ready'; }

start_traefik() {
    start traefik "$TRAEFIK" --global.checknewversion=false --global.sendanonymoususage=false \
        --entrypoints.gateway.address=127.0.0.1:8080 --entrypoints.ingress.address=127.0.0.1:8081 --entrypoints.ingress.asdefault \
        --providers.kubernetesgateway --providers.kubernetesingress.strictprefixmatching --providers.providersthrottleduration=100ms
    eventually -t 90 traefik_is_ready
}

# Prints the Service that answered each request in the file "requests", or "fails" for a 404.
send_requests() {
    jq -r '"next", "url = \(.url | @json)", "request = \(.method)", "connect-to = \"::127.0.0.1:\"", "max-time = 20",
        (.headers | to_entries[] | "header = \"\(.key): \(.value)\"")' requests | sed 1d | curl -sS -K - |
        sed 's/^192\.0\.2\./s/; s/^404 page not found$/fails/'
}

# ask_about_requests PROGRAM: the same, and the notes, as the program works them out from "objects.json".
ask_about_requests() {
    local words
    jq -r '[.url, "-X", .method, "--via", if .port == 8081 then "ingressclass/traefik" else "gateway/public" end,
        (.headers | to_entries[] | "-H", "\(.key):\(.value)")] | join(" ")' requests |
        (
            trap - DEBUG
            while read -ra words; do "$1" --json "${words[@]}" objects.json; done
        ) | jq -r '[if .summary.outcome == "reaches" then .backends[0].service else .summary.outcome end, (.notes | join(" "))] | @tsv'
}

# compare_with_traefik PROGRAM SEED COUNT: adds a word for each request to the file "verdicts". Traefik
# starts after the objects are made, so that no request meets a configuration that is half built.
compare_with_traefik() {
    random_routes "$2 | random_objects" -nc >routes
    random_routes "$2 | random_requests($3)" -nc >requests
    put <routes
    start_traefik
    send_requests >real
    stop traefik
    kubectl get -o json ingressclasses,ingresses,gatewayclasses,gateways,httproutes,services,endpointslices |
        jq -c 'del(.items[].status)' >objects.json
    ask_about_requests "$1" >said
    # shellcheck disable=SC2016 # jq gets its program in single quotes
    paste requests real said | random_routes 'split("\t") | (.[0] | fromjson) + {real: .[1], said: .[2], notes: .[3]} | judge($dump[0].items)' \
        -Rr --slurpfile dump objects.json | sed "/^[A-Z]/s/$/, seed $2/" >>verdicts
    delete <routes
}

# assert_verdicts COUNT: every answer is the specification's, and every difference is one that the
# manual explains. Most requests must show no difference, and many must reach a backend.
assert_verdicts() {
    cut -d ' ' -f 1 verdicts | sort | uniq -c | xargs echo '#' >&3
    assert_equal "$(grep '^[A-Z]' verdicts | head -n 10)" ""
    assert_equal "$(wc -l <verdicts)" "$1"
    (($(grep -c '^same-' verdicts) > $1 * 3 / 4 && $(grep -c '^same-backend' verdicts) > $1 / 4))
}
