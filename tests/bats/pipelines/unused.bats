#!/usr/bin/env bats
# The pipelines keep from their later stages the objects that those would only record.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/health-live

A=192.0.2.11 B=192.0.2.12

# foreign_endpoints NAME ADDRESS: an Endpoints object and a slice that someone else keeps for that Service.
foreign_endpoints() {
    jq -cn --arg name "$1" --arg ip "$2" --arg namespace "$NS" '[{name: "http", port: 8080}] as $ports
        | {apiVersion: "v1", kind: "Endpoints", metadata: {$name, $namespace}, subsets: [{addresses: [{$ip}], $ports}]},
          {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", $ports,
           metadata: {name: "\($name)-other", $namespace, labels: {"kubernetes.io/service-name": $name}},
           endpoints: [{addresses: [$ip]}]}'
}

# left_out JOB: what ep-compute --omit-unused drops from its output for ./seen. Fails if it adds any.
left_out() {
    must ep-compute "$1" <seen >all
    must ep-compute --omit-unused "$1" <seen >less
    diff all less | grep '^[<>]' | sed 's/^< //' | jq -r '"\(.object.kind) \(.object.metadata.name)"' | paste -sd ,
}

@test "only unused objects are left out, and the same is wanted either way" {
    { node node-1 && service web && pod web-1 $A && checked db targets=$B && foreign_endpoints web $A && foreign_endpoints db $B; } |
        stream >seen
    prints "Node node-1,Service web,Pod web-1,Service db" left_out slices
    prints "Node node-1,Pod web-1,Endpoints web,EndpointSlice web-other" left_out targets
    prints "Node node-1,Pod web-1" left_out endpoints
}

@test "a Service that opts in later takes over its Endpoints, and borrows from a slice that was left out" {
    { service db 'del(.spec.selector)' && service old && foreign_endpoints db $A && foreign_endpoints old $B; } | create
    start pipeline "$PIPELINES/targets"
    checked first targets=$A | create
    eventually prints $A ready_in first
    checked db targets=$A,service:old | create
    eventually prints "$A $B" endpoints_of db
    assert_equal "$(records RESULT pipeline.out | jq -r 'select(.object.kind == "Endpoints" and .object.metadata.name == "db")
        | "\(.action) \(.outcome)"' | sort -u)" "update ok"
}

@test "the metrics count the objects that are left out, and a recording has them" {
    added() { curl -fsS 127.0.0.1:9001/metrics | sed -n 's/^endpipe_watch_events_total{type="ADDED"} //p'; }
    { service web && pods web 3; } | put
    start pipeline "$PIPELINES/slices" --metrics-address 127.0.0.1:9001
    eventually prints 6 added # with the Node and the slice
    stop pipeline
    "$PIPELINES/slices" --once --record recording
    assert_equal "$("$PIPELINES/replay" recording | grep -c '"kind":"Pod","metadata"')" 3
}

@test "the Event for a refused slice has the uid of its Service" {
    local uid
    service web | put
    uid=$(api "/api/v1/namespaces/$NS/services/web" | jq -r .metadata.uid)
    start pipeline bash -c "exec k8s-apply < <(k8s-watch services pods nodes endpointslices |
        ep-compute --omit-unused slices | sed -u 's/\"addressType\":\"IPv4\"/\"addressType\":\"none\"/')"
    subject() { api "/api/v1/namespaces/$NS/events?fieldSelector=reason=FailedToWrite" | jq -r '.items[] | "\(.reason) \(.involvedObject.uid)"' | sort -u; }
    eventually prints "FailedToWrite $uid" subject
}
