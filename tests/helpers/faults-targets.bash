# shellcheck shell=bash
# What faults of the targets pipeline are tried on. Load it after health, processes and faults.
#
# Two replicas, "one" and "two", run with the default timers, each behind a fault-proxy of its own;
# "one" leads at first. The Service web has ten steady targets, one that is always dead, and others
# that come, go and flap. The Service db follows whichever of A and B is the primary.

A=192.0.2.11 B=192.0.2.12 DEAD=198.18.3.1

# In seconds. Longer than the Lease, --stall-after, every timeout and every pause between retries.
: "${OUTAGE:=70}"

setup_file() { cluster_up --storage-media-type=application/json; }
teardown_file() { cluster_down; }

http_checked() { checked "$1" check=http timeout=10s "${@:2}" | sed 's/"clusterIP":"[0-9.]*",//'; }
web_with() { http_checked web interval=1s "targets=$(numbered 198.18.0.%g "$STEADY"),$DEAD,$1"; }
db_with() { http_checked db interval=500ms check-path=/primary max-ready=1 "targets=$1"; }

on_two() { PROXY=2 "$@"; }
on_both() { "$@" && on_two "$@"; }

start_replica() {
    local PROXY=
    [[ $1 == one ]] || PROXY=2
    start "$1" proxied "$PIPELINES/targets" --lease "$NS/lead" --lease-identity "$1" \
        --metrics-address "127.0.0.1:900${PROXY:-1}"
}

leader() { api "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/lead" | jq -r .spec.holderIdentity; }

churn_targets() {
    local round versions=("$(web_with 198.18.1.1,198.18.1.2)" "$(web_with "$(numbered 198.18.1.%g 7)")")
    trap - DEBUG
    for ((round = 0; round < 200; round++)); do
        [[ ! -e calm ]] || break
        timeout 5 put-objects <<<"${versions[round % 2]}" 2>/dev/null || true # the server may be away
        if ((round / 3 % 2)); then answer 198.18.1.1 fails; else rm -f www/198.18.1.1/fails; fi
        sleep 2
    done
}

setup() {
    common_setup
    export ENDPIPE_NAMESPACE=$NS ENDPIPE_ALLOW=192.0.2.0/24,198.18.0.0/15
    backends
    answer $A primary
    answer $DEAD fails
    { web_with 198.18.1.1 && db_with $A,$B; } | put
    on_both start_proxy
    start_replica one
    eventually prints $A ready_in db
    eventually web_is_ready_with 198.18.1.1
    start_replica two
    eventually curl -fsS -m 5 http://127.0.0.1:9002/readyz
    start_witness
    start churn churn_targets
}

web_is_ready_with() {
    prints "$({ seq -f 198.18.0.%g "$STEADY" && echo "$1"; } | LC_ALL=C sort | paste -sd ' ')" ready_in web
}

fail_over() { answer "$2" primary && unanswer "$1" primary; }

outage_begins() { outage_began=$SECONDS; }
outage_runs_out() { sleep $((SECONDS < outage_began + OUTAGE ? outage_began + OUTAGE - SECONDS : 0)); }

# break_watches [RESOURCE]: listings fail too, while writes and the Lease work.
break_watches() {
    faults "503 1 GET */${1:-*}[?]*"
    cut_watches
}

# ready_sets SERVICE: each set of ready addresses that the witness saw, one a line, in order.
ready_sets() {
    jq -Rnr --arg service "$1" 'foreach inputs as $line ({slices: {}};
            if $line == "PUT" or $line == "DELETE" then .verb = $line
            elif $line | startswith("/registry/") then .key = $line | if .verb == "DELETE" then del(.slices[$line]) else . end
            elif $line | startswith("{") then .slices[.key] = [$line | fromjson
                | select(.metadata.labels["kubernetes.io/service-name"] == $service)
                | .endpoints[]? | select(.conditions.ready) | .addresses[0]]
            elif $line == "BEGIN" then .begun = true
            else . end;
            select(.begun) | [.slices[][]] | unique | join("+") | if . == "" then "none" else . end)' witness.out | uniq
}

# primaries_were ADDRESS...: ends a test. In no version of the slices was anything else ready in db,
# a steady target not ready, or the dead one ready; and the replicas still follow a change.
primaries_were() {
    local name
    eventually -t 60 prints "${!#}" ready_in db
    end_churn
    web_with 198.18.2.1 | put
    eventually -t 60 web_is_ready_with 198.18.2.1
    witness_saw_no_gap
    assert_equal "$(ready_sets db | paste -sd ' ')" "$*"
    run -0 ready_sets web
    assert_output --partial 198.18.2.1
    refute_output --partial $DEAD
    for name in one two; do
        if [[ -f $name.pid ]]; then
            assert is_running "$(<"$name.pid")"
            stop "$name"
        fi
    done
}
