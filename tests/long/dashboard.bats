#!/usr/bin/env bats
# The chart's Grafana dashboard, on a real Prometheus that has scraped a failover of PostgreSQL.
# shellcheck disable=SC2016 # these variables are Grafana's and jq's

load ../helpers/common
load ../helpers/traffic
load ../helpers/databases
load ../helpers/failovers
load ../helpers/primaries

A=192.0.2.11 B=192.0.2.12

# ask_prometheus PATH [CURL OPTION]...: the data in Prometheus's answer.
ask_prometheus() { curl -sSG --fail-with-body "http://127.0.0.1:9090/api/v1/$1" "${@:2}" | jq -c .data; }

now() { ask_prometheus query --data-urlencode "query=$1" | jq -c '.result[]'; }
has_now() { [[ $(now "$1") ]]; }

# shows QUERY: whether that query of a panel has had a number at any time in the test.
shows() {
    ask_prometheus query_range --data-urlencode "query=$1" -d "start=$began&end=$EPOCHSECONDS&step=1" |
        jq -e 'any(.result[].values[][1]; . != "NaN")' >/dev/null || fail "no data for $1"
}

# The dashboard as the chart ships it, with values for its variables as Grafana would fill them in.
shipped_dashboard() {
    helm template endpipe "$ROOT/deploy/chart" --set image.repository=r,dashboard.enabled=true -s templates/monitoring.yaml |
        kubectl label --local -f - unused- -o json | jq -r 'select(.metadata.labels.grafana_dashboard == "1").data["endpipe.json"]' |
        sed "s/\$namespace/$NS/g"'; s/$service/.*/g; s/$__range/1h/g; s/$__interval/2s/g; s/$__rate_interval/10s/g'
}

# primaries: the rows of the first panel.
primaries() {
    now "$(jq -r '.panels[0].targets[0].expr' dashboard.json)" | jq -r '"\(.metric.service_name) \(.metric.target) \(.value[1] | tonumber / 1000 | floor)"'
}

@test "each query of the dashboard gets data, and the first panel tells the new primary and since when" {
    local began=$EPOCHSECONDS query selector label moved seen service primary since
    shipped_dashboard >dashboard.json
    # Both have only just been started, so the signal may come before they handle it.
    stop pipeline || (($? == 143))
    stop disconnect || (($? == 143))
    ENDPIPE_METRICS_ADDRESS=127.0.0.1:9001 start_pipeline
    start disconnect "$PIPELINES/disconnect" --namespace "$NS" --metrics-address 127.0.0.1:9002
    cat >prometheus.yaml <<END
global: {scrape_interval: 1s}
scrape_configs:
- {job_name: targets, static_configs: [{targets: ["127.0.0.1:9001"]}]}
- {job_name: disconnect, static_configs: [{targets: ["127.0.0.1:9002"]}]}
END
    start prometheus prometheus --config.file prometheus.yaml --storage.tsdb.path tsdb --web.listen-address 127.0.0.1:9090
    postgres_new "$A"
    postgres_standby "$B" "$A"
    serve "$STREAMING" pg-primary postgres 5432
    eventually -t 90 has_now "endpipe_target_primary{address='$A'} offset 5s"
    eventually has_now endpipe_target_lag_seconds

    # The old primary keeps running and turns read-only, so the client's connection has to be closed.
    moved=$EPOCHSECONDS
    postgres_sql "$A" 'ALTER SYSTEM SET default_transaction_read_only = on' 'SELECT pg_reload_conf()'
    eventually has_now 'endpipe_service_problem{service_name="pg-primary", reason="AllTargetsDown"}'
    postgres_sql "$B" 'SELECT pg_promote()'
    client_reaches "$B"
    eventually has_now 'endpipe_connections_closed_total > 0'
    eventually has_now "endpipe_target_primary{address='$B'}"
    seen=$EPOCHSECONDS
    eventually has_now "endpipe_target_primary{address='$B'} offset 10s"

    run -0 primaries
    read -r service primary since <<<"$output"
    assert_equal "${#lines[@]} $service $primary" "1 pg-primary $B"
    assert [ "$since" -ge "$moved" -a "$since" -le $((seen + 3)) ]
    sed -i 's/\[1h:/[4s:/' dashboard.json
    prints "pg-primary $B 0" primaries

    jq -er '.panels[].targets[].expr' dashboard.json >queries
    while read -r query; do shows "$query"; done <queries
    jq -er '.templating.list[].query | capture("^label_values.(?<selector>.*), (?<name>\\w+).$") | "\(.selector) \(.name)"' \
        dashboard.json >variables
    while read -r selector label; do
        ask_prometheus "label/$label/values" --data-urlencode "match[]=$selector" | jq -e 'length > 0'
    done <variables
}
