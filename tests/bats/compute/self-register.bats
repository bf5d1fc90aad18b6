#!/usr/bin/env bats
# The self-register job, with no cluster.

load ../../helpers/common

export ENDPIPE_PORTS=http=8080 ENDPIPE_POD=hook-1 ENDPIPE_POD_IP=192.0.2.11

setup() { common_setup && export ENDPIPE_SERVICE=$NS/hook; }

# held_by POD [REPLACED] [FAMILY]: the slice "hook", as another pod wrote it.
held_by() {
    printf '{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","metadata":{"name":"hook","namespace":"%s","annotations":{"created-by":"%s","endpoint-controller/replaces":"%s"}},"addressType":"%s"}\n' \
        "$NS" "$1" "${2:-}" "${3:-IPv4}"
}

# aged POD YEAR [MORE METADATA]
aged() { pod "$1" 192.0.2.1 | sed "s/\"labels\"/\"creationTimestamp\":\"$2-01-01T00:00:00Z\",${3:-}&/"; }

# The writes and Events that the manifests on stdin lead to, on one line.
decided() {
    stream | ep-compute self-register | jq -rs 'map(select(.type | IN("APPLY", "PATCH", "REMOVE", "EVENT"))
        | .reason // "\(.type) \(.object.metadata.name)") | join(", ")'
}

@test "pods that exist, stay, are younger or registered later win, in that order" {
    local takes="APPLY hook, APPLY hook" leaving='"deletionTimestamp":"2026-01-01T00:00:00Z",'
    { aged hook-1 2020 && held_by hook-2 hook-1; } | prints "$takes" decided
    { aged hook-1 2020 && aged hook-2 2021 "$leaving" && held_by hook-2 hook-1; } | prints "$takes" decided
    { aged hook-1 2021 "$leaving" && aged hook-2 2020 && held_by hook-2; } | prints Superseded decided
    { aged hook-1 2020 && aged hook-2 2021 && held_by hook-2; } | prints Superseded decided
    { aged hook-1 2021 && aged hook-2 2020 && held_by hook-2 hook-1; } | prints "$takes" decided
    { aged hook-1 2020 && aged hook-2 2020 && held_by hook-2 hook-0,hook-1; } | prints Superseded decided
    held_by hook-2 hook-11 | prints "$takes" decided
}

@test "a successor lists its last eight predecessors" {
    run -0 ep-compute self-register < <(held_by p9 p8,p7,p6,p5,p4,p3,p2,p1 | stream)
    assert_output --partial '"created-by":"hook-1","endpoint-controller/replaces":"p9,p8,p7,p6,p5,p4,p3,p2"'
}

@test "a slice of the other family is replaced under another name" {
    held_by hook-0 "" IPv6 | prints "APPLY hook-ipv4, APPLY hook, REMOVE hook" decided
    ENDPIPE_POD_IP=2001:db8::11,192.0.2.11 prints "APPLY hook, APPLY hook-ipv4, APPLY hook" decided </dev/null
}

@test "another job's object is not taken" {
    held_by "" | edit '.metadata.labels["endpoint-controller/job"] = "targets"' | stream >input
    run -111 ep-compute self-register <input
    assert_output --partial "another job or Service has the EndpointSlice hook"
    refute_output --partial '"APPLY"'
}

@test "nor is another Service's slice that has this Service's name" {
    held_by "" | edit '.metadata.labels["kubernetes.io/service-name"] = "other"' | prints NameTaken decided
}

@test "ports that would leave the Service without traffic are refused before any write" {
    local two='.spec.ports += [{name: "metrics", port: 81}]'
    export ENDPIPE_REMOVE_SELECTOR=1
    service hook | ENDPIPE_PORTS=http=8080/UDP prints PortMissing decided
    service hook "$two" | prints PortMissing decided
    service hook "$two | del(.spec.selector)" | prints "APPLY hook, APPLY hook" decided
    service hook 'del(.spec.ports[0].name)' | ENDPIPE_PORTS=8080 prints "APPLY hook, PATCH hook, APPLY hook" decided
    run -111 ep-compute self-register --ports 8080 < <(service hook | stream)
    assert_output --partial "--ports lacks the Service's TCP port named \"http\""
}

@test "ports and labels are read as people type them" {
    run -0 jq -c 'select(.type == "APPLY").object | select(.ports) | .ports, .metadata.labels["a.example/b"]' < <(
        stream </dev/null | ep-compute self-register --ports 'https = 8443, dns=53/udp' --labels 'x=, a.example/b = c'
    )
    assert_output $'[{"name":"https","port":8443,"protocol":"TCP"},{"name":"dns","port":53,"protocol":"UDP"}]\n"c"'
}

@test "START records what Deckhouse's variables stand for, so that a replay needs none of them" {
    unset ENDPIPE_SERVICE ENDPIPE_PORTS ENDPIPE_POD ENDPIPE_POD_IP
    stream </dev/null | ADDON_OPERATOR_LISTEN_ADDRESS=192.0.2.7 DECKHOUSE_NODE_NAME=n DECKHOUSE_POD=dh-1 ep-compute self-register >out
    run -0 records START out
    assert_output --regexp 'd8-system/deckhouse.*webhook=9651.*dh-1.*192.0.2.7.*remove-selector'
}

@test "each missing or invalid setting is named" {
    compute_refuses() {
        run -100 env "${@:2}" ep-compute self-register </dev/null
        assert_output --partial "$1"
    }
    compute_refuses "--service is needed" ENDPIPE_SERVICE=
    compute_refuses "--ports is needed" ENDPIPE_PORTS=
    compute_refuses "--pod is needed" ENDPIPE_POD=
    compute_refuses "--pod-ip is needed" ENDPIPE_POD_IP=
    compute_refuses "DECKHOUSE_NODE_NAME is empty or not set" ENDPIPE_SERVICE= DECKHOUSE_POD=dh-1
    compute_refuses "is not NAMESPACE/NAME" "ENDPIPE_SERVICE=$NS/a/b"
    compute_refuses "is not an IP address" ENDPIPE_POD_IP=example.com
    compute_refuses "is unspecified" ENDPIPE_POD_IP=0.0.0.0
    compute_refuses "a second IPv4 address" ENDPIPE_POD_IP=192.0.2.1,192.0.2.2
    compute_refuses "from 1 to 65535" ENDPIPE_PORTS=http=65536
    compute_refuses "TCP, UDP or SCTP" ENDPIPE_PORTS=http=80/QUIC
    compute_refuses "a name of its own" ENDPIPE_PORTS=a=80,a=81
    compute_refuses "a name of its own" ENDPIPE_PORTS=80,b=81
    compute_refuses "is not a label's KEY=VALUE" 'ENDPIPE_LABELS=a=b c'
    compute_refuses "the name of a pod" ENDPIPE_POD=Hook
    compute_refuses "the name of a node" ENDPIPE_NODE=a..b
}
