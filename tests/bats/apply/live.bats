#!/usr/bin/env bats
# What k8s-apply writes to a real API server, and what it leaves alone.

load ../../helpers/common
load ../../helpers/apply

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

notes() { echo "/api/v1/namespaces/$NS/configmaps"; }
slices() { echo "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"; }
live() { api "$(notes)/$1" | jq -c "$2"; }

@test "it creates, skips what is equal, updates and deletes, and logs each write" {
    note x 1 | want APPLY | applies "create ok x"
    assert_equal "$(<run.err)" "k8s-apply: ConfigMap $NS/x: created"
    assert_equal "$(jq -c '[.code, .resourceVersion, .object.metadata.uid]' run.out)" \
        "$(live x '[201, .metadata.resourceVersion, .metadata.uid]')"
    note x 1 | want APPLY | applies ""
    note x 2 | want APPLY | applies "update ok x" --quiet
    assert_equal "$(live x .data)$(<run.err)" '{"a":"2"}'
    note x 2 | want REMOVE | applies "delete ok x"
    note x 2 | want REMOVE | applies ""
}

@test "others' annotations and finalizers are kept, unless unset or ownsAnnotations says otherwise" {
    note x 1 '"labels":{"old":"1"},"annotations":{"theirs":"1","spare":"1"},"finalizers":["example.com/theirs"]' | put
    local ours='"labels":{"new":"1"},"annotations":{"ours":"1"}' meta='.metadata | [.labels, (.annotations | keys), .finalizers]'
    note x 1 "$ours" | want APPLY | applies "update ok x"
    assert_equal "$(live x "$meta")" '[{"new":"1"},["ours","spare","theirs"],["example.com/theirs"]]'
    note x 1 "$ours" | want APPLY '"unset":["absent"]' | applies ""
    note x 1 "$ours" | want APPLY '"unset":["spare"]' | applies "update ok x"
    assert_equal "$(live x '.metadata.annotations | keys')" '["ours","theirs"]'
    note x 1 "$ours" | want APPLY '"ownsAnnotations":true' | applies "update ok x"
    assert_equal "$(live x "$meta")" '[{"new":"1"},["ours"],["example.com/theirs"]]'
    note x 1 | want REMOVE | applies "delete ok x"
    note x 1 | want REMOVE | applies "" # it is going already
}

@test "the reasons annotation rides on other writes, and causes none" {
    because() { jq -c --arg why "$1" '.metadata.annotations["endpoint-controller/reasons"] = $why' | want APPLY; }
    reasons() { slices_of web | jq -r '.metadata.annotations["endpoint-controller/reasons"]'; }
    slice web-a 1 -2 | because first | applies "create ok web-a"
    slice web-a 1 -2 | because second | applies ""
    slice web-a 1 -2 | want APPLY '"ownsAnnotations":true' | applies ""
    assert_equal "$(reasons)" first
    slice web-a -1 -2 | because third | applies "update ok web-a"
    assert_equal "$(reasons)" third
    slice web-a 1 2 | want APPLY | applies "update ok web-a"
    assert_equal "$(reasons)" null
}

@test "an annotation that the watch leaves out survives an update" {
    note x 1 '"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"marker"}' | put
    watching v1/configmaps
    note x 2 | apply_change
    eventually prints "update ok x" results apply.out
    assert_equal "$(live x '[.metadata.annotations[], .data.a]')" '["marker","2"]'
}

@test "a PATCH changes only what it names; it and updateOnly create nothing" {
    patch() { note x - | jq -c ".data = $1" | want PATCH; }
    patch '{"b":"2"}' | applies ""
    note x 1 | want APPLY '"updateOnly":true' | applies ""
    note x 0 | put
    note x 1 | want APPLY '"updateOnly":true' | applies "update ok x"
    patch '{"b":"2"}' | applies "patch ok x"
    patch '{"b":"2","c":null}' | applies ""
    assert_equal "$(live x .data)" '{"a":"1","b":"2"}'
    patch '{"a":null}' | applies "patch ok x"
    assert_equal "$(live x .data)" '{"b":"2"}'
}

@test "a REMOVE spares another incarnation, even one that the watch has not shown yet" {
    note x 1 | put
    api "$(notes)/x" >old.json
    note x 1 | delete
    note x 2 | put
    want REMOVE <old.json | applies ""
    { began && seen ADDED <old.json && synced && want REMOVE <old.json && commit && ended; } |
        applies "delete conflict x"
    assert_equal "$(live x .data.a)" '"2"'
}

@test "an update that meets a conflict is built again on the newer object" {
    note x 1 | put
    api "$(notes)/x" >old.json
    note x 1 '"annotations":{"theirs":"new"}' | put
    { began && seen ADDED <old.json && synced && note x 2 | want APPLY && commit && ended; } |
        applies "update conflict x,update ok x"
    assert_equal "$(live x '[.data.a, .metadata.annotations.theirs]')" '["2","new"]'
}

@test "the late echo of an earlier write causes no write, and a real edit does" {
    fed apply k8s-apply
    echo '{"type":"START","resources":[{"apiVersion":"v1","kind":"ConfigMap"}]}' | tell apply
    synced | tell apply
    note x 1 | apply_change
    eventually prints "create ok x" last_result
    api "$(notes)/x" >first.json
    note x 2 | apply_change
    eventually prints "update ok x" last_result
    { seen ADDED <first.json && commit && note fence 1 | want APPLY && commit; } | tell apply
    eventually prints "create ok fence" last_result
    note x edited | put
    { api "$(notes)/x" | seen MODIFIED && commit && ended; } | tell apply
    finish apply
    assert_equal "$(results apply.out | paste -sd ,)" "create ok x,update ok x,create ok fence,update ok x"
    assert_equal "$(live x .data.a)" '"2"'
}

@test "edits and deletions are repaired until RELEASE" {
    watching v1/configmaps
    note x 1 | apply_change
    eventually prints 1 writes apply
    note x edited | put
    eventually prints '"1"' live x .data.a
    note x 1 | delete
    eventually prints '"1"' live x .data.a
    { note x 1 | want RELEASE && commit && note fence 1 | want APPLY && commit; } >change.json
    tell apply <change.json
    eventually prints "create ok fence" last_result
    note x theirs | put
    note fence edited | put
    eventually prints "update ok fence" last_result
    assert_equal "$(live x .data.a) $(writes apply)" '"theirs" 5'
}

@test "with no watch, an object that is asked for again is read again" {
    fed apply k8s-apply
    note x 1 | apply_change
    eventually prints 1 writes apply
    note x edited | put
    note x 1 | apply_change
    eventually prints '"1"' live x .data.a
}

@test "nothing is written before SYNCED and COMMIT, nor removed for a dump" {
    note kept 1 | put
    { began && note x 1 | want APPLY && commit && ended; } | applies ""
    { began && synced && note x 1 | want APPLY && ended; } | applies ""
    grep -q "has no COMMIT" run.err
    run -111 k8s-apply < <(began && synced && note kept 1 | want REMOVE)
    { echo '{"type":"START","dump":true}' && synced && note kept 1 | want REMOVE && commit && ended; } | applies ""
    assert_equal "$(api "$(notes)" | jq -c '[.items[].metadata.name]')" '["kept"]'
}

@test "SIGTERM withdraws an ephemeral object, unless someone has changed it" {
    fed apply k8s-apply
    { note ours 1 && note taken 1; } | apply_change '"ephemeral":true'
    note lasting 1 | apply_change
    eventually prints 3 writes apply
    note taken theirs | put
    stop apply
    assert_equal "$(api "$(notes)" | jq -c '[.items[].metadata.name]')" '["lasting","taken"]'
}

@test "a write waits for those in its \"after\", and stays undone if they fail" {
    after() { printf '"after":[{"apiVersion":"v1","kind":"ConfigMap","name":"%s"}]' "$1"; }
    { began && synced && note c 1 | want APPLY "$(after b)" && note b 1 | want APPLY "$(after a)" &&
        note a 1 | want APPLY && commit && ended; } | applies "create ok a,create ok b,create ok c"
    run -100 k8s-apply < <(began && synced && note a 1 | want REMOVE "$(after BAD)" &&
        note BAD 1 | want APPLY && note free 1 | want APPLY && commit && ended)
    assert_equal "$(results <<<"$output" | sort | paste -sd ,)" "create ok free,create rejected BAD"
    assert_output --partial "2 objects were not written"
}

@test "an endpoint stays in its old slice while the new one is refused, and other changes go on" {
    watching endpointslices
    slice web-a 1 2 3 | apply_change
    eventually prints 1 writes apply
    { slice web-a 1 -3 && slice web-b 2 | jq -c '.endpoints[0].hostname = "not valid"'; } | apply_change
    eventually prints "192.0.2.1 192.0.2.2" ready_in web
    slice web-b 2 | apply_change
    eventually prints 5 writes apply
    assert_equal "$(results apply.out | paste -sd ,)" \
        "create ok web-a,create rejected web-b,update ok web-a,create ok web-b,update ok web-a"
    assert_equal "$(grep web: apply.err)" "k8s-apply: $NS/web: +192.0.2.1, +192.0.2.2, +192.0.2.3
k8s-apply: $NS/web: -192.0.2.3 (not ready)"
    reported() { api "/api/v1/namespaces/$NS/events" | jq -r '.items[] | "\(.involvedObject.kind) \(.involvedObject.name) \(.reason)"'; }
    eventually prints "Service web FailedToWrite" reported
}

@test "a part that the server stores otherwise than it was sent is not written over and over" {
    # The server drops a repeated owner, much as an admission webhook might add a label.
    local owner='{"apiVersion":"v1","kind":"Service","name":"web","uid":"1"}'
    altered() { slice web-a "$@" | sed "s/\"labels\"/\"ownerReferences\":[$owner,$owner],&/"; }
    ENDPIPE_METRICS_ADDRESS=127.0.0.1:9001 watching endpointslices
    altered 1 2 3 | apply_change
    eventually prints 1 writes apply
    { altered 1 -3 && slice web-b 2 | sed 's/"conditions"/"hostname":"not valid",&/'; } | apply_change
    eventually prints "192.0.2.1 192.0.2.2" ready_in web
    # The watch event of each write could cause the next write. A marker follows that event through the watch.
    for n in 1 2 3 4; do
        slice "marker-$n" | put
        eventually grep -q "marker-$n" watch.out
        await_read apply
        eventually prints 0 queued 9001 'ready|sent'
    done
    (($(results apply.out | grep -c ' ok ') <= 3)) # the watch's spelling of the endpoint that stays may cost one more
    slice web-a 1 2 -3 4 | put
    eventually prints "192.0.2.1 192.0.2.2" ready_in web
}

# shuffles ROUNDS READY [MEMBERS]: deals six endpoints among three slices anew in each round; that
# many of them are ready. An empty slice is removed.
shuffles() (
    trap - DEBUG
    local round n s lead hands
    RANDOM=7
    for ((round = 0; round < $1; round++)); do
        hands=("" "" "") lead=$((RANDOM % 6))
        for n in 0 1 2 3 4 5; do
            s=$((RANDOM % 3))
            if (((n + lead) % 6 < $2)); then hands[s]+=" 1$n"; else hands[s]+=" -1$n"; fi
        done
        for s in 0 1 2; do
            # shellcheck disable=SC2086
            if [[ ${hands[s]} ]]; then slice web-$s ${hands[s]} | want APPLY "${3:-}"; else slice web-$s | want REMOVE; fi
        done >change.json
        commit >>change.json
        tell apply <change.json
        sleep "0.0$((RANDOM % 6))"
    done
)

# Waits until the slices, and then the log of their versions, are as the last change wants.
await_wanted_slices() {
    local shape='map([.metadata.name, .endpoints]) | sort'
    as_wanted() { slices_of web | jq -cs "$shape"; }
    eventually prints "$(wanted <change.json | jq -cs "$shape")" as_wanted
    slice fence-1 | put
    eventually grep -q fence-1 versions.out
}

@test "however endpoints are dealt among slices, none is ever missing" {
    watching endpointslices
    slice web-0 10 11 12 13 14 15 | apply_change
    eventually prints 1 writes apply
    log_versions "$(slices)"
    shuffles 20 6
    await_wanted_slices
    assert_equal "$(ready_history)" "$(echo 192.0.2.1{0..5})"
    assert_equal "$(grep -c web: apply.err)" 1 # a move is no change to the Service
}

@test "under demoteFirst no two endpoints are ever ready, in whichever slices they are" {
    watching endpointslices
    log_versions "$(slices)"
    shuffles 20 1 '"demoteFirst":true'
    await_wanted_slices
    run -0 ready_history
    refute_line --regexp ' '
    assert_line --regexp '^192'
}

@test "an addition goes before a removal" {
    slice web-a 1 | put
    slices_of web | jq -c '.apiVersion = "discovery.k8s.io/v1" | .kind = "EndpointSlice"' >old.json
    { began && seen ADDED <old.json && synced && want REMOVE <old.json && slice web-b 2 | want APPLY &&
        commit && ended; } | applies "create ok web-b,delete ok web-a"
}

role() { verdict db "$1" "$2" "$3" "$4" | jq -c '.latest = .reason'; }

# Starts k8s-apply, and has it publish the first of db's two servers as the primary.
serve_primary() {
    fed apply k8s-apply --concurrency 1
    { printf '{"type":"STATUS","namespace":"%s","service":"db","checked":true,"primaries":1}\n' "$NS" &&
        role 1 ready true ok && role 2 not-ready false replica && slice db-a 1 -2 | want APPLY && commit; } >change.json
    tell apply <change.json
    eventually prints "create ok db-a" last_result
}

@test "the write that empties a Service whose primary has stepped down lets a later one go first" {
    serve_primary
    { role 1 not-ready false replica && { slice db-a -1 -2 && slice web-a 7; } | want APPLY && commit; } >change.json
    tell apply <change.json
    eventually prints "update ok db-a" last_result
    assert_equal "$(writes apply)" 3
}

@test "a write that waits for the next primary is made when the input ends" {
    serve_primary
    { role 1 not-ready false replica && slice db-a -1 -2 | want APPLY && commit; } >change.json
    tell apply <change.json
    hang_up apply
    finish apply
    assert_equal "$(last_result)" "update ok db-a"
}

@test "the log gives each address with the reason of its verdict" {
    slice web-a 4 -7 9 | put
    { verdict web 4 not-ready false timeout && verdict web 7 ready true ok && slice web-a -4 7 | want APPLY; } |
        applies "update ok web-a"
    run -0 cat run.err
    assert_output "k8s-apply: $NS/web: +192.0.2.7, -192.0.2.4 (timeout), -192.0.2.9"
    slice many-a {1..12} | want APPLY | applies "create ok many-a"
    grep -F '+192.0.2.9, +192.0.2.10, +2 more' run.err
}

@test "Events are written on their object, at most 25 at once, and not under --no-events" {
    odd_event() { service "$1" | want EVENT '"severity":"Warning","reason":"Odd","message":"a \\"b\\"\\nc"'; }
    odd_event muted | applies "" --no-events
    { yes "$(odd_event noisy)" | head -n 40 && odd_event calm; } >burst
    applies "" <burst
    api "/api/v1/namespaces/$NS/events" >events.json
    assert_equal "$(jq -c '[.items[].involvedObject.name] | group_by(.) | map([.[0], length])' events.json)" \
        '[["calm",1],["noisy",25]]'
    assert_equal "$(jq -c '.items[0] | [.type, .reason, .message, .involvedObject.uid]' events.json)" \
        '["Warning","Odd","a \"b\"\\x0ac","uid-calm"]'
}

@test "a create in a terminating namespace is dropped without a retry or a complaint" {
    api "/api/v1/namespaces/$NS" -X DELETE >/dev/null
    terminating() { note probe 1 | api "$(notes)?dryRun=All" -H 'Content-Type: application/json' -d @- | grep -q NamespaceTerminating; }
    eventually terminating
    note x 1 | want APPLY | applies "create namespace-terminating x"
    assert_equal "$(<run.err)" ""
}

@test "a warning from the server is logged once" {
    { slice web-a 1 2 && slice db-a 3; } | sed 's/"ready"/"raedy"/g' | want APPLY | k8s-apply --quiet >run.out 2>run.err
    run -0 cat run.err
    assert_equal "${#lines[@]}" 1
    assert_output --partial ': the server warns: unknown field "endpoints[0].conditions.raedy"'
}

@test "a decision is stamped, and is not written over a newer one that the stream shows" {
    stamp() { slices_of web | jq -r '.metadata.annotations["endpoint-controller/decision"]'; }
    decided() {
        k8s-watch --once --namespace "$NS" endpointslices | grep -v '"type":"END"'
        slice web-a "$1" | want APPLY "\"basis\":\"$2\"" && commit && echo '{"type":"END","status":0}'
    }
    decided 1 "4 a" | applies "create ok web-a"
    assert_equal "$(stamp)" "5 a"
    decided 1 "9 b" | applies ""
    decided 2 "4 b" >stale.json
    run -111 k8s-apply <stale.json
    assert_equal "$(grep -v 'the stream is .* old' <<<"$output")" "k8s-apply: 1 object was not written"
    applies "update planned web-a" --dry-run <stale.json
    decided 2 "5 b" | applies "update ok web-a"
    assert_equal "$(stamp)" "6 b"
    # With no watch, as under endpipe-replay --write, nothing would restate the decision.
    slice web-a 3 | want APPLY '"basis":"1 c"' | applies "update ok web-a"
    assert_equal "$(stamp)" "7 c"
}

@test "a memory Lease is written, but is in neither the log nor a shadow's differences" {
    memory() {
        printf '{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"primary.shop.db","namespace":"%s","labels":{"endpoint-controller/remembers":"primary"},"annotations":{"endpoint-controller/memory":"%s"}}}\n' "$NS" "$1"
    }
    memory one | want APPLY '"basis":"0 a"' | applies "create ok primary.shop.db"
    memory one | want APPLY '"basis":"1 a"' | applies ""
    memory two | want APPLY '"basis":"1 a"' | applies "update ok primary.shop.db"
    assert_equal "$(<run.err)" ""
    memory three | want APPLY | applies "" --shadow
    assert_equal "$(cat run.out run.err)" ""
    memory two | want REMOVE | applies "delete ok primary.shop.db"
}
