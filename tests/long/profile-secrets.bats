#!/usr/bin/env bats
# No secret in a profile gets anywhere but to its targets. Against a real API server.
# shellcheck disable=SC2016 # the pipeline and the servers get their scripts in single quotes

load ../helpers/common
load ../helpers/health
load ../helpers/health-live
load ../helpers/profiles

A=192.0.2.11 MARKER=zq7marker

# Every field holds the marker, and so does every way to break a file.
marked_profiles() {
    local common=("user: user-$MARKER" "database: database-$MARKER" "method: GET"
        "checks: [http, grpc, send-expect, redis, postgres]" "ports: [8080, 9001, 9002, 9003, 9004]" "send-unverified: true"
        "headers: {Authorization: Bearer header-$MARKER, X-name-$MARKER: x}"
        "steps: [{send: \"send-$MARKER\\r\\n\"}, {expect: expect-$MARKER}]")
    profile inline "password: inline-$MARKER" "${common[@]}"
    profile filed "password-file: name-$MARKER" "${common[@]}"
    echo "filed-$MARKER" >"profiles/name-$MARKER"
    (cd profiles && new_certificate "cert-$MARKER")
    profile certified "cert-file: cert-$MARKER.crt" "key-file: cert-$MARKER.key" "ca-file: cert-$MARKER.crt"
    profile broken-alias "password: *$MARKER"
    profile broken-key "password$MARKER: x"
    profile broken-quote "password: \"$MARKER"
    profile broken-file "password-file: absent-$MARKER"
    profile broken-header "headers: {\"$MARKER:\": $MARKER}"
    profile broken-pem "ca-file: name-$MARKER"
    sed -i "s/\[shop\]/[$NS]/" profiles/*.yaml
    profile foreign "password: foreign-$MARKER"
}

# checked_by SERVICE CHECK PORT PROFILE
checked_by() {
    checked "$1" "check=$2" "targets=$A:$3" "profile=$4" interval=200ms timeout=5s fall=1 "${@:5}"
}

services() {
    local name
    checked_by refused http 9001 inline
    checked_by quoted http 9002 inline
    checked_by echoed send-expect 9002 inline
    checked_by grpc grpc 9002 inline
    checked_by redis redis 9003 filed role=primary
    checked_by valkey redis 9003 inline role=primary
    checked_by postgres postgres 9004 inline check-tls=off role=primary
    checked_by healthy http 8080 inline
    checked_by certified https 8080 certified
    for name in foreign broken-{alias,key,quote,file,header,pem}; do checked_by "$name" http 9001 "$name"; done
}

has_results() { (($(records RESULT prober-out.pipe | grep -o '"id":[0-9]*' | sort -u | wc -l) >= $1)); }

@test "a marker in every secret field reaches no pipe, recording, log, metric, Event or process list" {
    local field
    marked_profiles
    # Each server repeats what it is sent, where its protocol has room for an error's text.
    raw_server 9001 'said=$(sed "/^\r/q" | tee -a heard | tr -d "\r\n"); printf "HTTP/1.1 401 %s\r\nX: %s\r\n\r\n%s" "$said"{,,}'
    raw_server 9002 'head -n 1 | tee -a heard'
    raw_server 9003 'printf -- "-WRONGPASS %s\r\n" "$(head -n 7 | tee -a heard | tr -d "\r\n")"'
    raw_server 9004 'said=$(timeout 1 cat | tee -a heard | tr -cd a-z0-9-)
        printf "E\0\0\0\341SFATAL\0C28P01\0M%-204s\0\0" "$said"'
    services | create
    printf '#!/bin/bash\ntee prober-in.pipe | ep-probe | tee prober-out.pipe\n' >spy && chmod +x spy
    ENDPIPE_PROFILES=$PWD/profiles start pipeline bash -c 'exec k8s-apply --record recording --metrics-address 127.0.0.1:9100 < <(
        k8s-watch services endpointslices endpoints | tee 1.pipe | ep-compute targets | tee 2.pipe |
            ep-health --prober ./spy | tee 3.pipe)'

    eventually has_results "$(services | wc -l)"
    eventually prints $A ready_in healthy
    for field in user database header send inline filed; do eventually grep -aq "$field-$MARKER" heard; done
    for field in LoginRefused BadProfile 'its namespaces do not include' 'not valid YAML' 'is unknown' 'cannot read the file' \
        'its name is not' 'holds no certificate'; do
        eventually events_say "$field"
    done

    curl -fsS 127.0.0.1:9100/metrics >metrics.seen
    kubectl -n "$NS" get events,services,endpoints,endpointslices -o json >cluster.seen
    ps axeww >processes.seen
    stop pipeline || true
    zcat -f recording/*.ndjson* >recording.seen
    grep -q ep-probe processes.seen
    grep -q VERDICT recording.seen
    grep -q broken-key metrics.seen
    run -1 grep -ail -e $MARKER -e "$(sed -n 2p "profiles/cert-$MARKER.key")" -- *.pipe *.seen pipeline.out pipeline.err
}
