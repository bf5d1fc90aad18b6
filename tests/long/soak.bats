#!/usr/bin/env bats
# Memory and descriptors stay flat while objects come and go. These use the plain build, since a
# sanitizer holds on to what is freed. SOAK_EVENTS and SOAK_SECONDS set their lengths.

: "${SOAK_EVENTS:=1000000}" "${SOAK_SECONDS:=600}"
export BATS_TEST_TIMEOUT=$((SOAK_SECONDS + 1200))

load ../helpers/common
load ../helpers/processes
load ../helpers/faults

teardown_file() { if cluster_is_up; then cluster_down; fi; }

# measure STAGE...: appends "STAGE KILOBYTES DESCRIPTORS" for each to the file "samples". Pages of
# files are left out, since the kernel takes those away as it likes.
measure() {
    local stage pid
    for stage; do
        pid=$(pid_of pipeline "$stage")
        echo "$stage $(awk '/^RssAnon/ { print $2 }' "/proc/$pid/status") $(find "/proc/$pid/fd" -mindepth 1 | wc -l)"
    done >>samples
}

# stays_flat DESCRIPTORS: the last quarter of the samples against the second. Memory may grow by
# half a megabyte, and the least number of descriptors by as many as are given.
stays_flat() {
    # shellcheck disable=SC2016
    run -0 awk -v slack="$1" '
        { n[$1]++; kb[$1, n[$1]] = $2; fds[$1, n[$1]] = $3 }
        function quarter(stage, q,    i) {
            most = 0; least = 1e9
            for (i = int(n[stage] * (q - 1) / 4) + 1; i <= n[stage] * q / 4; i++) {
                if (kb[stage, i] > most) most = kb[stage, i]
                if (fds[stage, i] < least) least = fds[stage, i]
            }
        }
        END {
            for (stage in n) {
                quarter(stage, 2); early_kb = most; early_fds = least; quarter(stage, 4)
                printf "# %s: %d to %d kB, %d to %d descriptors: %s\n", stage, early_kb, most, early_fds, least,
                    (early_kb > 0 && most <= early_kb + 512 && least <= early_fds + slack) ? "flat" : "GROWS"
            }
        }' samples
    echo "$output" >&3
    assert_output --partial flat
    refute_output --partial GROWS
}

# Passes events on, and then deletes whatever they leave.
then_deleted() {
    awk '{ print; match($0, /"kind":"[^"]*"/); key = substr($0, RSTART, RLENGTH)
           match($0, /"name":"[^"]*"/); last[key substr($0, RSTART, RLENGTH)] = $0 }
         END { for (key in last) if (sub(/^{"type":"(ADDED|MODIFIED)"/, "{\"type\":\"DELETED\"", last[key])) print last[key] }'
}

# generation N: a namespace's whole life, in at least 5000 events. No name is used again.
generation() {
    local script=script-$(($1 % 10))
    local notes='"endpoint-controller/enable":"true","endpoint-controller/selector":"app"'
    [[ -f $script ]] ||
        random-cluster --seed $(($1 % 10)) --namespace NAMESPACE --services 6 --pods 30 --changes 5000 --endpoints |
        sed "/\"kind\":\"Service\".*\"name\":\"s0\"/s|\"metadata\":{|&\"annotations\":{$notes},|" | then_deleted >"$script"
    LC_ALL=C sed "s/NAMESPACE/life-$1/g" "$script"
}

offline_pipeline() {
    PATH=$PLAIN/bin:$PATH
    exec k8s-apply --dry-run > >(grep --line-buffered -o '^{"type":"MARK"' >marks) < <(
        ep-compute slices endpoints mirror targets public-endpoints <events | ep-health
    )
}

@test "a million events through ep-compute, ep-health and k8s-apply" {
    local n events
    mkfifo events
    start pipeline offline_pipeline
    exec {events}>events
    { began && synced; } >&"$events"
    for ((n = 1; n * 5000 <= SOAK_EVENTS; n++)); do
        generation "$n" >&"$events"
        ((n % 10 == 0)) || continue
        echo '{"type":"MARK"}' >&"$events"
        eventually has_lines $((n / 10)) MARK marks
        measure ep-compute ep-health k8s-apply
    done
    ended >&"$events"
    finish pipeline
    stays_flat 0
}

# Plays the server: an empty listing, and then 20,000 events on each watch, about pods that are new.
mock_server() {
    cat >serve <<'END'
#!/bin/bash
read -r request
while read -r header && [[ $header != $'\r' ]]; do :; done
printf 'HTTP/1.0 200 OK\r\n\r\n'
[[ $request =~ resourceVersion=([0-9]+) ]] || exec echo '{"metadata":{"resourceVersion":"1"},"items":[]}'
exec awk -v from="${BASH_REMATCH[1]}" 'BEGIN {
    for (n = from + 1; n <= from + 20000; n++)
        printf "{\"type\":\"%s\",\"object\":{\"metadata\":{\"name\":\"p%d\",\"namespace\":\"a\",\"uid\":\"u%d\",\"resourceVersion\":\"%d\"}}}\n",
            n % 2 ? "DELETED" : "ADDED", pod = int(n / 2) - n % 2 * 500, pod, n }'
END
    chmod +x serve
    exec socat TCP-LISTEN:6443,bind=127.0.0.1,reuseaddr,fork EXEC:./serve,nofork
}

@test "a million events through k8s-watch" {
    local n
    unreachable_server
    start server mock_server
    mkfifo pipeline.out
    start pipeline "$PLAIN/bin/k8s-watch" pods
    {
        for ((n = 0; n < SOAK_EVENTS; n += 50000)); do
            assert_equal "$(timeout 120 grep -cm 50000 -E '"(ADDED|DELETED)"')" 50000
            measure k8s-watch
        done
        stop pipeline
    } <pipeline.out
    stays_flat 1
}

# service_with_three_targets NAME CHECK: two targets that answer HTTP, and one that refuses.
service_with_three_targets() {
    service "$1" 'del(.spec.selector) | .metadata.annotations = ({
        enable: "true", targets: "192.0.2.11, 192.0.2.12, 192.0.2.13:9", check: "'"$2"'", interval: "200ms"
    } | with_entries(.key |= "endpoint-controller/" + .))'
}

backend() {
    echo "daemon off; master_process off; user root; pid $PWD/nginx; events {}
          http { access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
                 uwsgi_temp_path .; scgi_temp_path .; server { listen 8080; return 200; } }" >nginx.conf
    exec nginx -e stderr -p "$PWD" -c nginx.conf
}

live_pipeline() {
    PATH=$PLAIN/bin:$PATH
    exec k8s-apply --lease "$NS/soak" --record recording < <(
        k8s-watch services pods nodes endpointslices endpoints --relist-every 1m |
            ep-compute slices targets | ep-health --allow 192.0.2.0/24
    )
}

@test "ten minutes of live churn with probes" {
    local n end checks=(tcp http grpc https)
    fault_cluster_up
    namespace "$NS" | put
    scene
    start backend backend
    start pipeline live_pipeline
    begin
    for ((n = 0, end = SECONDS + SOAK_SECONDS; SECONDS < end; n++)); do
        { service_with_three_targets "checked-$n" "${checks[n % 4]}" && pod "db-brief$n" 198.18.5.1; } | put
        if ((n >= 8)); then { service "checked-$((n - 8))" && pod "db-brief$((n - 8))" 198.18.5.1; } | delete; fi
        if ((n % 20 == 10)); then stop backend || true; fi
        if ((n % 20 == 12)); then start backend backend; fi
        sleep 2
        # shellcheck disable=SC2086
        if ((n % 5 == 0)); then measure $TARGETS_STAGES; fi
    done
    has_lines "$n" '"VERDICT".*"state":"ready"' pipeline.out
    kubectl -n "$NS" delete services --field-selector metadata.name!=web,metadata.name!=db
    echo "# $n checked Services, $(wc -l <rounds) rounds of churn, $(writes pipeline) writes" >&3
    ends_well
    stays_flat 8 # k8s-apply opens a connection for each write in flight, as it comes to need them
}
