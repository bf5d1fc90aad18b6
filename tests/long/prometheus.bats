#!/usr/bin/env bats
# The metrics and alert rules in a real Prometheus.

load ../helpers/common
load ../helpers/apply

@test "a real Prometheus scrapes it, and raises an alert from the shipped rules" {
    serving
    cat >prometheus.yaml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: ["$ROOT/deploy/alerts.yaml"]
scrape_configs: [{job_name: endpipe, static_configs: [{targets: ["127.0.0.1:9001"]}]}]
END
    start prometheus prometheus --config.file prometheus.yaml --storage.tsdb.path tsdb \
        --web.listen-address 127.0.0.1:9090
    query() {
        curl -fsS http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" | sed -nE 's/.*"value":\[[^,]*,"([^"]*)".*/\1/p'
    }
    slice web-a {1..12} | apply_change
    eventually -t 90 prints 12 query 'endpipe_ready_endpoints{job="endpipe"}'
    slice web-a 1 | apply_change
    eventually prints 1 query 'ALERTS{alertname="EndpipeMassRemoval",alertstate="firing"}'
}
