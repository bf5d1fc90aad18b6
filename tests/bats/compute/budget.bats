#!/usr/bin/env bats
# What the targets job lets a namespace cause, and how little it says about one change.
# shellcheck disable=SC2030,SC2031 # each test exports its own budget

load ../../helpers/common
load ../../helpers/health
load ../../helpers/processes

unprobed() { must ep-compute | must ep-health --replay --allow any; }
limited() { jq -r 'select(.type == "EVENT" and .reason == "LimitExceeded").object.metadata.name' | sort -u | xargs; }

# ready_count_of SERVICE: how many of its endpoints the records on stdin want ready.
ready_count_of() { grep "\"name\":\"$1-" | ready | wc -w; }

# lender NAME COUNT [PORTS]: a Service, and a slice with that many endpoints.
lender() {
    service "$1"
    jq -cn --arg name "$1" --argjson count "$2" "{apiVersion: \"discovery.k8s.io/v1\", kind: \"EndpointSlice\", addressType: \"IPv4\",
        metadata: {name: \"\(\$name)-1\", namespace: env.NS, labels: {\"kubernetes.io/service-name\": \$name}},
        ports: ${3:-[{name: \"http\", port: 8080\}]}, endpoints: [range(\$count) | {addresses: [\"198.18.9.\(. + 1)\"]}]}"
}

# shellcheck disable=SC2016 # jq expands it
LONG_PORTS='[range(1; 1001) | {name: "p\(.)", port: ., appProtocol: ("x" * 300)}]'

@test "pods or a lender borrowed twice, times long ports, never make a record that the next stage refuses" {
    {
        checked wide selector=app=web ".spec.ports = $LONG_PORTS" && pods web 100
        checked twice "targets=service:web,service:$NS/web" ".spec.ports = $LONG_PORTS" && lender web 60 "$LONG_PORTS"
        checked db check=none targets=192.0.2.11
    } | stream | confined ep-compute >checks
    assert [ "$(wc -L <checks)" -le $((8 << 20)) ]
    confined ep-health --replay --allow any <checks >out
    assert_equal "$(limited <out), $(ready_count_of db <out)" "twice wide, 1"
    assert [ "$(ready_count_of wide <out)" -ge 10 ]
    assert [ "$(ready_count_of twice <out)" -ge 10 ]
}

@test "at its limit a namespace keeps what works through a restart and a rolling update, and the cut Service gets room that is freed" {
    export ENDPIPE_MEMORY_BUDGET=1
    { checked working selector=app=web && pods web 100; } >working.json
    { checked cut selector=app=big && pods big 100 101; } >cut.json
    { began && seen ADDED <working.json && synced && seen ADDED <cut.json && ended; } | unprobed >first
    assert_equal "$(limited <first), $(ready_count_of working <first)" "cut, 100"
    { began && { cat cut.json working.json && wanted <first; } | seen ADDED && synced; } >restart
    { cat restart && ended; } | unprobed >out
    assert_equal "$(limited <out), $(ready_count_of working <out)" "cut, 100"
    assert_equal "$(ready <out)" "$(ready <first)"
    { cat restart && pods web 20 | seen DELETED && pods web 20 301 | seen ADDED && ended; } | unprobed >out
    assert_equal "$(limited <out), $(ready_count_of working <out)" "cut, 100"
    { cat restart && head -n 1 working.json | seen DELETED && ended; } | unprobed >out
    assert_equal "$(ready_count_of cut <out) $(records STATUS out | jq -c 'select(.service == "cut").problems' | tail -n 1)" "100 []"
}

@test "a restart keeps room for a Service whose pods have yet to be listed" {
    local watch="\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"namespace\":\"$NS\""
    export ENDPIPE_MEMORY_BUDGET=1
    { checked working selector=app=web && pods web 100; } | stream | unprobed | wanted >live.json
    {
        began && echo "{\"type\":\"GAP\",$watch,\"pending\":true}"
        { checked cut check=none "targets=$(seq -s , -f 198.18.7.%g 250)" && checked working selector=app=web && cat live.json; } | seen ADDED
        synced && pods web 100 | seen ADDED && echo "{\"type\":\"RESUMED\",$watch}" && ended
    } | unprobed >out
    assert_equal "$(limited <out), $(ready_count_of working <out)" "cut, 100"
}

@test "names have no limit while room is plentiful, and otherwise one that grows with what is published" {
    limits() { jq -r 'select(.action == "want").addressLimit' | xargs; }
    checked db targets=db.example | stream >in
    assert_equal "$(must ep-compute <in | limits)" null
    checked db check=none "targets=$(seq -s , -f 198.18.7.%g 8)" | stream | unprobed | wanted >live.json
    {
        began && { checked other check=none "targets=$(seq -s , -f 198.18.8.%g 100)" && checked db targets=db.example; } | seen ADDED && synced
        seen ADDED <live.json && ended
    } | must ep-compute --memory-budget 1 >out
    assert_equal "$(limits <out)" "null 8 16"
}

@test "one change of a lender's endpoint or of a Node is one small record, and one that nobody selects is none" {
    edge() { node "$1" zone-a ".metadata.labels.role = \"$2\" | .status.addresses = [{type: \"InternalIP\", address: \"$3\"}] | ${4:-.}"; }
    {
        began
        { checked front check=none targets=service:web node-selector=role=edge && lender web 200; } | seen ADDED
        { edge a edge 192.0.2.11 && edge b edge 192.0.2.12 && edge c other 192.0.2.13; } | seen ADDED && synced
        { edge c other 192.0.2.13 "$UNREADY" && edge b edge 192.0.2.12 "$UNREADY" && lender web 199 | tail -n 1; } | seen MODIFIED && ended
    } | must ep-compute >checks
    assert_equal "$(sed -n '/"MODIFIED"/,$p' checks | jq -r 'select(.type == "CHECK") | "\(.action) \(.name // .address)"' | xargs)" \
        "node b borrowed 198.18.9.200"
    assert_equal "$(must ep-health --replay --allow any <checks | ready_count_of front)" 200
}

@test "an edit that enlarges a published Service counts as growth, unless it is small" {
    local large
    large=$(echo h{1..200}.example)
    actions() { must ep-compute --memory-budget 1 | jq -r 'select(.service == "db" and (.action | IN("want", "leave"))).action' | xargs; }
    checked db targets=192.0.2.11 check=none | stream | unprobed | wanted >live.json
    NS=other checked greedy "targets=$(echo h{1..250}.example)" >greedy.json
    {
        began && { checked db targets=192.0.2.11 check=none && cat live.json greedy.json; } | seen ADDED && synced
        checked db "targets=192.0.2.11 $large" check=none | seen MODIFIED
    } >before
    assert_equal "$({ cat before && ended; } | actions)" "want leave"
    assert_equal "$({ cat before && checked db targets=192.0.2.11,192.0.2.12 check=none | seen MODIFIED && ended; } | actions)" "want leave want"
    assert_equal "$({ cat before && seen DELETED <greedy.json && ended; } | actions)" "want leave want"
    # After a restart, nothing tells which part of the settings is new.
    assert_equal "$({ cat greedy.json live.json && checked db "targets=192.0.2.11 $large" check=none; } | stream | actions)" want
}
