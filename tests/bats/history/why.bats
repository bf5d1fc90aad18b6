#!/usr/bin/env bats
# pipelines/why on saved streams and dumps: the reasons for pods, times, gaps and the timeline.

load ../../helpers/common
load ../../helpers/history

setup() { common_setup && NS=shop; }

# Saves what the slices job makes of the manifests on stdin.
save() { { listing 03:00:00 && ended; } | must ep-compute slices >saved; }

# explains "NAME WANTED REASON: DETAIL": whether that is the answer for the manifests on stdin, both
# from a stream that ep-compute has passed and from a dump.
explains() {
    local source
    tee dump | save
    node node-1 >>dump
    assert_equal "$(for source in saved dump; do why --json "$NS/web" "$source"; done |
        jq -r '(.endpoints[] | "\(.name) \(.wanted) \(.reason): \(.detail)"), "--"')" "$1"$'\n--\n'"$1"$'\n--'
}

# Adds the server's echo of each APPLY to the stream on stdin.
echoed() {
    jq -c 'if .type == "APPLY" then ., {type: "MODIFIED", object} else . end'
}

# web-1 is unready from 03:10 to 03:15, and web-2 is deleted at 03:20.
night() { made_once night make_night; }

make_night() {
    { { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | listing 03:00:00
        pod web-1 192.0.2.11 "$UNREADY" | at 03:10:00 MODIFIED
        pod web-1 192.0.2.11 | at 03:15:00 MODIFIED
        pod web-2 192.0.2.12 | at 03:20:00 DELETED
        heartbeat | at 03:40:00
        ended; } | ep-compute slices | echoed >night
}

instant() { why --json --at "$1" "$NS/web" night | sed -E 's/.*"at":"([^"]*)".*/\1/'; }

@test "the table has a line for each pod, with its state, since when, and the reason" {
    night
    run -0 "$PIPELINES/why" --at 03:12 "$NS/web" night
    assert_output - <<END
Service $NS/web is degraded: 1 of 2 endpoints can take traffic (at 2026-12-24 03:12:00.000 UTC)
Degraded: Pod web-1: the pod is not ready
  To do: read its status and its Events
    kubectl -n $NS describe pod/web-1
NAME   ADDRESS     STATE      FOR   REASON
web-1  192.0.2.11  not-ready  2m    the pod is not ready
web-2  192.0.2.12  ready      >12m  the pod is ready
Not checked: Events and workloads, which the input lacks; containers' arguments and Events' messages, which are not recorded; NetworkPolicies, routes and meshes.
END
}

@test "JSON has the same answer" {
    night
    ENDPIPE_RECORD=night run -0 "$PIPELINES/why" -o json --at 03:12 -n "$NS" web
    assert_equal "$(jq -c '[.at, .known, .endpoints[0]]' <<<"$output")" \
        '["2026-12-24T03:12:00.000Z",true,{"name":"web-1","kind":"pod","address":"192.0.2.11","wanted":"not-ready","confirmed":"not-ready","since":"2026-12-24T03:10:00.000Z","exact":true,"reason":"not-ready","detail":"the pod is not ready"}]'
}

@test "reason: the selector misses by this label" {
    { service web '.spec.selector.tier = "front"' && pod web-1 192.0.2.11 '.metadata.labels.tier = "back"' &&
        pod web-2 192.0.2.12 && pod db-1 192.0.2.21; } |
        explains "web-1 absent selector: the selector wants tier=front (it has tier=back)
web-2 absent selector: the selector wants tier=front (it has no label tier)"
}

@test "a selector of one label shows the pods that look meant, and --all the rest" {
    { service web '.spec.selector.app = "storefront"' && pod shop-1 192.0.2.11 '.metadata.labels.app = "Storefrnot"' &&
        pod db-1 192.0.2.21; } |
        explains "shop-1 absent selector: the selector wants app=storefront (it has app=Storefrnot)"
    assert_equal "$(rows --all "$NS/web" saved)" $'db-1 absent absent selector\nshop-1 absent absent selector'
}

@test "a pod that was in and is relabelled keeps its line" {
    { { service web && pod x-1 192.0.2.11 '.metadata.labels.app = "web"'; } | listing 03:00:00
        pod x-1 192.0.2.11 '.metadata.labels.app = "quarantine"' | at 03:10:00 MODIFIED
        ended; } | ep-compute slices >saved
    assert_equal "$(rows "$NS/web" saved)" "x-1 absent absent selector"
}

@test "reason: no IP yet" {
    { service web && pod web-1 - '.status = {phase: "Pending"}'; } | explains "web-1 absent no-ip: the pod has no IP yet"
}

@test "reason: not ready, since the time that the pod gives" {
    { service web && pod web-1 192.0.2.11 "$UNREADY"' | .status.conditions[0].lastTransitionTime = "2026-12-23T22:00:00Z"'; } |
        explains "web-1 not-ready not-ready: the pod is not ready"
    run -0 why "$NS/web" saved
    assert_line --regexp '^web-1 .* not-ready +5h '
}

@test "reason: terminating" {
    { service web && pod web-1 192.0.2.11 '.metadata.deletionTimestamp = "2026-12-24T03:00:30Z"'; } |
        explains "web-1 not-ready terminating: the pod is terminating, and still serving"
}

@test "reason: finished" {
    { service web && pod web-1 192.0.2.11 '.status.phase = "Succeeded"'; } | explains "web-1 absent finished: the pod has finished"
}

@test "reason: its node is unknown, until it comes" {
    shop() { service web && pod web-1 192.0.2.11 '.spec.nodeName = "node-9"'; }
    shop | explains "web-1 absent node-unknown: its node, node-9, is unknown"
    { shop | listing 03:00:00 && node node-9 | at 03:01:00 ADDED && ended; } | ep-compute slices >saved
    assert_equal "$(rows "$NS/web" saved)" "web-1 ready absent ready"
}

@test "reason: no port of that name" {
    { service web '.spec.ports[0].targetPort = "http"' && pod web-1 192.0.2.11 && pod web-2 192.0.2.12 "$UNREADY"; } |
        explains "web-1 ready no-port: no port named http (it has web)
web-2 not-ready not-ready: the pod is not ready; no port named http (it has web)"
}

@test "reason: wrong family" {
    { service web && pod web-1 2001:db8::1; } | explains "web-1 absent wrong-family: wrong family: the pod has no IPv4 address"
    { service web '.spec.ipFamilies += ["IPv6"]' && pod web-1 192.0.2.11; } |
        explains "web-1 absent wrong-family: wrong family: the pod has no IPv6 address
web-1 ready ready: the pod is ready"
}

@test "reasons: an address that the server would refuse, and publishNotReadyAddresses" {
    { service web '.spec.publishNotReadyAddresses = true' && pod web-1 127.0.0.1 && pod web-2 192.0.2.12 "$UNREADY"; } | save
    assert_equal "$(rows "$NS/web" saved)" $'web-1 absent absent bad-address\nweb-2 ready absent publish-not-ready'
}

@test "a pod that was deleted keeps its line for ten minutes" {
    night
    run -0 why --at 03:25 "$NS/web" night
    assert_line --regexp '^web-2 +192.0.2.12 +left-out +5m +the pod was deleted$'
    assert_equal "$(rows "$NS/web" night)" "web-1 ready ready ready"
}

@test "an address in hand-made Endpoints is listed, and a deleted Service is said to be gone" {
    { service web 'del(.spec.selector)' &&
        service web '.kind = "Endpoints" | del(.spec) | .subsets = [{addresses: [{ip: "192.0.2.7"}]}]'; } >dump
    assert_equal "$(rows "$NS/web" dump)" "192.0.2.7 unknown ready listed"
    { { service web && pod web-1 192.0.2.11; } | listing 03:00:00 && service web | at 03:01:00 DELETED; } >saved
    run -0 why "$NS/web" saved
    assert_line --regexp '^web-1 .* left-out +0s +the Service does not exist$'
}

@test "a stage of one's own that changes what is wanted is pointed out" {
    { service web && pod web-1 192.0.2.11; } | save
    jq -c 'if .type == "APPLY" then .object.endpoints[].conditions.ready = false else . end' saved >filtered
    assert_equal "$(rows "$NS/web" filtered)" "web-1 not-ready absent overridden"
}

@test "it tells wanted from confirmed, and a write confirms" {
    { service web && pod web-1 192.0.2.11; } | save
    result() {
        head -n -1 saved
        wanted <saved | jq -c "{type: \"RESULT\", action: \"create\", $1, object: {apiVersion, kind, metadata}}" | at 03:00:01
    }
    assert_equal "$(rows "$NS/web" saved)" "web-1 ready absent ready"
    assert_equal "$(result 'outcome: "planned"' | rows "$NS/web" -)" "web-1 ready absent ready"
    assert_equal "$(result 'outcome: "ok", resourceVersion: "5"' | rows "$NS/web" -)" "web-1 ready ready ready"
    assert_equal "$(result 'outcome: "no-reply", message: "timed out"' | rows "$NS/web" -)" "web-1 ready absent write-failed"
}

@test "while the watch was down the answer is unknown, with the times" {
    about='"apiVersion":"v1","kind":"Pod"'
    { { service web && pod web-1 192.0.2.11; } | listing 03:00:00
        echo "{\"type\":\"GAP\",$about,\"since\":\"2026-12-24T03:11:30.000Z\",\"reason\":\"no reply\"}" | at 03:12:15
        echo "{\"type\":\"RESUMED\",$about}" | at 03:33:00
        ended; } | ep-compute slices | echoed >saved
    run -0 why --at 03:12 "$NS/web" saved
    assert_line "Unknown from 03:11:30.000 until 03:33:00.000: the watch of pods was down: no reply"
    assert_line --regexp '^web-1 +192.0.2.11 +was ready '
    assert_equal "$(why --json --at 03:12 "$NS/web" saved | jq -c '[.known, .gaps[].until, .endpoints[].lastKnown]')" \
        '[false,"2026-12-24T03:33:00.000Z",{"wanted":"ready","confirmed":"ready"}]'
    for time in 03:11 03:33; do assert_equal "$(rows --at $time "$NS/web" saved)" "web-1 ready ready ready"; done
    sed -i '/"GAP"\|"RESUMED"/s/"kind":"Pod"/&,"namespace":"other"/' saved
    assert_equal "$(rows --at 03:12 "$NS/web" saved)" "web-1 ready ready ready"
}

@test "it is also unknown before the recording, after it, and between two runs" {
    night
    run -0 why --at "2026-12-24 02:00" "$NS/web" night
    assert_line "Unknown until 03:00:00.000: the recording begins later"
    run -0 why --at 04:00 "$NS/web" night
    assert_line "Unknown from 03:40:00.000 on: the recording ends there"
    { { service web && pod web-1 192.0.2.11; } | listing 04:10:00 && ended; } | ep-compute slices | echoed >>night
    run -0 why --at 04:00 "$NS/web" night
    assert_line "Unknown from 03:40:00.000 until 04:10:00.000: the pipeline was stopped"
    run -0 why "$NS/web" night
    assert_line --regexp '^web-1 +192.0.2.11 +ready +55m '
}

@test "--timeline has one line for each change" {
    night
    run -0 why --timeline "$NS/web" night
    assert_output - <<END
Changes of Service $NS/web (up to 2026-12-24 03:40:00.000 UTC)
TIME          NAME   ADDRESS     STATE      REASON
03:00:00.000  web-1  192.0.2.11  ready      the pod is ready (first seen then)
03:00:00.000  web-2  192.0.2.12  ready      the pod is ready (first seen then)
03:10:00.000  web-1  192.0.2.11  not-ready  the pod is not ready
03:15:00.000  web-1  192.0.2.11  ready      the pod is ready
03:20:00.000  web-2  192.0.2.12  left-out   the pod was deleted
END
    assert_equal "$(why --timeline --json --at 03:12 "$NS/web" night | jq -c '.timeline[-1] | [.time, .reason]')" \
        '["2026-12-24T03:10:00.000Z","not-ready"]'
}

@test "times are taken as RFC 3339, as a local date and time, and as a time of day" {
    night
    for time in 2026-12-24T03:12:00Z 2026-12-24t04:12:00.000+01:00 "2026-12-24 03:12" " 3:12 " 03:12:00 \
        "2026-12-24 03:12:00.000 UTC"; do
        assert_equal "$(instant "$time")" 2026-12-24T03:12:00.000Z
    done
    assert_equal "$(TZ=CET-1 instant "2026-12-24 04:12")" 2026-12-24T03:12:00.000Z
    assert_equal "$(TZ=CET-1 instant 04:12)" 2026-12-24T03:12:00.000Z
    assert_equal "$(instant 23:00)" 2026-12-23T23:00:00.000Z
}

@test "times are taken as a while ago" {
    night
    for time in "10m ago" "10 minutes ago" "9m 60s ago"; do
        before=$(date +%s) taken=$(date -d "$(instant "$time")" +%s)
        ((taken >= before - 600 && taken <= $(date +%s) - 600))
    done
}

@test "a time that is unclear or does not exist is refused" {
    night
    for time in yesterday 10m 25:00 "2026-02-30 03:12" 12/11/2026 "03:12 PST" "3:12pm" 2026-12-24; do
        run -100 why --at "$time" "$NS/web" night
        assert_output --partial "--at: \"$time\" is not a time"
    done
}

@test "a dump gives the same answer in every form, and has no history" {
    placeless() { why shop/web "$1" | sed -E 's/ \([^ ]+:[0-9]+\)//'; }
    placeless "$FIXTURES/dumps/list.json" >clean
    grep -q '^web-2 .* not-ready .*the pod is not ready$' clean
    for file in "$FIXTURES"/dumps/*; do placeless "$file" | cmp - clean; done
    sed 's/$/\r/' "$FIXTURES/dumps/list.yaml" | iconv -t UTF-16 | placeless - | cmp - clean
    gzip <"$FIXTURES/dumps/list.json" | placeless - | cmp - clean
    run -100 why --at 03:12 shop/web "$FIXTURES/dumps/list.json"
    assert_output --partial "a dump has no history"
}

@test "a dump that is cut short, or lacks the Service, is a failure that says so" {
    run -100 why shop/web - < <(head -n 100 "$FIXTURES/dumps/list.json")
    assert_output "endpipe-why: stdin: line 101, column 1: the JSON is cut short"
    run -100 why "$NS/web" - < <(pod web-1 192.0.2.11)
    assert_output --partial "the answer needs services, which the input lacks"
    run -100 why shop/wbe "$FIXTURES/dumps/list.json"
    assert_output "endpipe-why: found no Service shop/wbe; did you mean shop/web?"
}

@test "other people's text cannot steer the terminal" {
    { service web && pod web-1 192.0.2.11 '.metadata.labels.app = "\u001b[2J\nweb"'; } | save
    run -0 why "$NS/web" saved
    assert_line --partial '(it has app=\x1b[2J\x0aweb)'
}

@test "a watch that stops beating is unknown too, though it reports no gap" {
    { { service web && pod web-1 192.0.2.11; } | listing 03:00:00
        for time in 03:00:05 03:00:30 03:30:00 03:30:05; do heartbeat | at $time; done
        echo '{"type":"HEARTBEAT","stage":"ep-health"}' | at 03:31:00; } >saved
    run -0 why --at "2026-12-24 03:12" "$NS/web" saved
    assert_line "Unknown from 03:00:30.000 until 03:30:00.000: the pipeline was stalled: nothing came from k8s-watch"
    run -0 why --timeline "$NS/web" saved
    assert_line --partial "Unknown from 03:30:05.000 on: the pipeline was stalled"
    refute_line --partial "from 03:00:05"
}

@test "legacy Endpoints leave out a terminating pod and one with no port, and ask for no node" {
    { service web '.spec.ports[0].targetPort = "web"' && pod web-1 192.0.2.11 | sed s/node-1/node-9/ &&
        pod web-2 192.0.2.12 | sed 's/"labels"/"deletionTimestamp":"2026-12-24T03:00:30Z",&/' &&
        pod web-3 192.0.2.13 | sed 's/"name":"web",/"name":"other",/' && node node-1; } >dump
    stream <dump | ep-compute endpoints >saved
    wanted <saved >>dump
    assert_equal "$(rows "$NS/web" dump)" $'web-1 ready ready ready\nweb-2 absent absent terminating\nweb-3 absent absent no-port'
    run -0 why "$NS/web" saved
    assert_line --regexp '^web-2 +192.0.2.12 +left-out .* still serving, so Endpoints leave it out$'
}

@test "an address of hand-made Endpoints is said to be mirrored, or not" {
    service_with_own_endpoints() {
        service web | sed 's/"selector":{[^}]*},//' &&
            echo '{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"web","namespace":"shop","uid":"u"},"subsets":[{"addresses":[{"ip":"192.0.2.7"},{"ip":"127.0.0.1"}],"ports":[{"port":80}]}]}'
    }
    service_with_own_endpoints | stream | ep-compute mirror 2>/dev/null | echoed >saved
    run -0 why "$NS/web" saved
    assert_line --regexp '^192.0.2.7 .* ready .* the Endpoints list it$'
    assert_line --regexp '^127.0.0.1 +127.0.0.1 +left-out .* the Endpoints list it, but no slice does$'
}

@test "a pod that registers itself is said to, and the selector's pods keep their own reasons" {
    { service web && pod web-1 192.0.2.11 | sed s/True/False/ && pod web-2 192.0.2.12; } | stream |
        ep-compute self-register --service shop/web --ports http=8080 --pod web-1 --pod-ip 192.0.2.11 2>/dev/null >saved
    assert_equal "$(rows "$NS/web" saved)" $'web-1 ready unknown self-registered\nweb-2 ready unknown ready'
}

@test "it calls nothing that only Linux has" {
    run -0 nm -u "$PLAIN/bin/endpipe-why"
    assert_line --partial curl_multi_init
    refute_line --regexp ' (epoll_|inotify_|timerfd_|signalfd|eventfd|prctl|memrchr|pipe2|accept4|ppoll|getrandom|syscall)'
}
