#!/usr/bin/env bats
# What CHANGELOG.md does not list as changed since release 0.1.0 still works: options, variables,
# records, annotations, metrics and exit statuses. upgrade.bats has its objects and roles.
# shellcheck disable=SC2154 # run sets $stderr

load ../../helpers/common
load ../../helpers/health
load ../../helpers/apply

RELEASE=$FIXTURES/release-0.1.0

# A value that each option took.
sample() {
    case $1 in
    allow) echo any ;;
    at) echo 03:12 ;;
    dns-server | pod-ip) echo 192.0.2.1 ;;
    lease-* | relist-every | settle | stall-after | timeout) echo 5s ;;
    *) echo 5 ;;
    esac
}

# spellings COMMAND: each of its released options in every spelling, one argument a line.
spellings() (
    trap - DEBUG
    while read -r _ name letter kind; do
        if [[ $kind == switch ]]; then
            printf '%s\n' "--$name" "--$name=false"
            [[ $letter == - ]] || echo "$letter"
        else
            printf '%s\n' "--$name" "$(sample "$name")" "--$name=$(sample "$name")"
            [[ $letter == - ]] || printf '%s\n' "$letter" 5 "${letter}5" "$letter=5"
        fi
    done < <(grep "^$1 " "$RELEASE/options")
)

@test "each program and pipeline still takes every option, in every spelling" {
    local command arguments
    for command in "$PLAIN"/bin/{k8s-watch,ep-compute,ep-health,k8s-apply} \
        "$PLAIN"/pipelines/{apiservers,cosmos,endpoints,public-endpoints,replay,self-register,slices,targets,why}; do
        mapfile -t arguments < <(spellings "${command##*/}")
        ((${#arguments[@]} > 10))
        # Options are read in order, so the first complaint is about the last.
        run -100 --separate-stderr "$command" "${arguments[@]}" --the-end </dev/null
        assert_regex "${stderr##*$'\n'}" 'unknown option --the-end;'
    done
}

@test "each program still reads every option that it checks from its variable" {
    local program name kind variable count=0
    while read -r program name _ kind; do
        [[ $kind == switch || $name =~ ^(page-size|relist-every|max-(endpoints|probes).*|sync-period|block-miss|apiserver-port|concurrency|stall-after|settle|lease-(dur|re).*|ready-fd|mass-.*)$ ]] || continue
        variable=ENDPIPE_${name^^} variable=${variable//-/_}
        run -100 env "$variable=nonsense" "$PLAIN/bin/$program" </dev/null
        assert_output --partial "$variable: \"nonsense\""
        count=$((count + 1))
    done < <(grep -E '^(k8s|ep)-' "$RELEASE/options" | grep -v '^ep-history')
    assert_equal "$count" 29
}

@test "a text option's variable still reaches it" {
    ENDPIPE_MANAGER=mine run -0 ep-compute slices < <({ service web && node node-1; } | stream)
    assert_output --partial '"endpointslice.kubernetes.io/managed-by":"mine"'
    ENDPIPE_ALLOW=nonsense run -100 ep-health </dev/null
    assert_output --partial '--allow: "nonsense"'
}

@test "every annotation is still known, and reaches ep-health" {
    local settings=(check=grpc check-port=1 check-path=/a check-host=a.test check-status=200 check-body=b
        check-service=c check-tls=insecure interval=1s timeout=2s rise=3 fall=4 max-lag=5 lag-from=highest
        max-ready=6 all-down=all)
    checked db targets=192.0.2.11 backups=192.0.2.12 selector=app=db "${settings[@]}" | stream | must ep-compute >out
    # No check reads them all, and those that it does not read are pointed out.
    assert_equal "$(events <out | cut -d : -f 1)" UnusedAnnotation
    run -0 jq -r 'select(.action == "want") | (.settings | to_entries[] | "\(.key)=\(.value)"), .targets[], .backups[], .pods' out
    assert_output "$(lines_of "${settings[@]}" 192.0.2.11 192.0.2.12 '[]')"
}

@test "every record type is still in the manual, and no stage takes one for another" {
    local type
    for type in START HEARTBEAT END ADDED MODIFIED DELETED RELIST SYNCED GAP RESUMED APPLY PATCH REMOVE RELEASE \
        EVENT COMMIT CHECK VERDICT DNS APISERVERS EXPOSED RESULT DIFFERENCE RECORDING; do
        grep -qE "^\.It Ic (.* , )?$type( |$)" "$ROOT/man/endpipe-records.5" || fail "the manual lacks $type"
    done
    printf '{"type":"%s","a":1}\n' APISERVERS EXPOSED DIFFERENCE RECORDING VERDICT MINE >passing
    { began && cat passing && ended; } | must ep-compute | must ep-health | must k8s-apply --dry-run | cmp - passing
}

@test "every metric is still there, with its type and labels" {
    serving
    echo '{"type":"VERDICT","namespace":"a","service":"b","address":"192.0.2.1","state":"ready"}' | tell apply
    echo '{"type":"HEARTBEAT","stage":"ep-health","probes":{"ok":1}}' | tell apply
    missing() {
        curl -fsS 127.0.0.1:9001/metrics | sed -nE 's/^# TYPE //p; /^#/d; s/"[^"]*"//g; s/ .*//p' | sort -u |
            comm -13 - <(sort "$RELEASE/metrics")
    }
    eventually prints "" missing
}

@test "the exit statuses still mean what they did" {
    backends
    run -0 ep-health --once 192.0.2.11:8080
    run -1 ep-health --once 192.0.2.11:81
    run -1 k8s-apply --shadow <<<'{"type":"APPLY","object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}}'
    run -100 ep-compute no-such-job </dev/null
    run -100 ep-history replay absent
    run -100 k8s-watch --kubeconfig absent
    run -111 ep-health < <(began)
    run -111 k8s-apply --dry-run <<<'not a record'
}
