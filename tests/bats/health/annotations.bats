#!/usr/bin/env bats
# What the targets job makes of annotations, and what --allow makes of addresses. Nothing here
# opens a socket.

load ../../helpers/common
load ../../helpers/health

A=192.0.2.11 B=192.0.2.12

computed() { stream | must ep-compute; }

# The distinct lists of targets among the "want" records on stdin, each with how often it occurs.
lists() { grep '"action":"want"' | grep -o '"targets":\[.*\],"backups"' | sed 's/^"targets"://; s/,"backups"$//' | uniq -c | xargs -0 | tr -s ' '; }

# For Services that need no probe: the records that ep-health writes.
unprobed() { must ep-compute | must ep-health --replay --allow any; }

@test "lists as people type them give the same result as a clean one" {
    local list n=0 nbsp=$'\xc2\xa0'
    local forms=(
        "$A,$B,2001:db8::a,[2001:db8::b]:5433,db.example:81"
        " $A  $B 2001:db8::a"$'\t'"[2001:db8::b]:5433 db.example:81 "
        "$nbsp$A,$nbsp$B${nbsp}2001:db8::a,"$'\xe2\x80\x8b'"[2001:db8::b]:5433,db.example:81$nbsp"
        "$A;$B; 2001:db8::a;[2001:db8::b]:5433;db.example:81;"
        "$(lines_of $A $B 2001:db8::a '[2001:db8::b]:5433' db.example:81)"$'\n'
        $'\xef\xbb\xbf'"$(printf '%s\r\n' $A $B 2001:db8::a '[2001:db8::b]:5433' db.example:81)"
        ",$A,,$B,, ,2001:db8::a,[2001:db8::b]:5433,db.example:81,"
        "$A,$A,$B,::ffff:$B,2001:db8::a,2001:db8:0::a,[2001:db8::b]:5433,db.example:81,DB.example.:81"
        "$(lines_of "# don't use 192.0.2.99, it's old" "$A # rack 1" "$B#rack 2" '2001:db8::a, [2001:db8::b]:5433' db.example:81)"
        "$(lines_of "// not 192.0.2.99" "$A,$B // rack 1" '2001:db8::a, [2001:db8::b]:5433' db.example:81)"
        "$(printf -- '  - %s\n' $A "\"$B\"" 2001:db8::a "'[2001:db8::b]:5433'" db.example:81)"
        "[\"$A\", \"$B\", \"2001:db8::a\", \"[2001:db8::b]:5433\", \"db\\u002eexample:81\"]"$'\n'
        "[$A, '$B', [2001:db8::a], [2001:db8::b]:5433, db.example:81,]"
        "$A,$B,[2001:DB8:0:0:0:0:0:A],[2001:0DB8::B]:5433,DB.Example:81"
    )
    for list in "${forms[@]}"; do checked "s$((n++))" "targets=$list" '.spec.ipFamilies += ["IPv6"]'; done | computed >out
    run lists <out
    assert_output " ${#forms[@]} [\"$A\",\"$B\",\"2001:db8::a\",\"[2001:db8::b]:5433\",\"db.example:81\"]"
    assert_equal "$(events <out)" ""
    run lists < <({ checked a 'targets=[2001:db8::a]' && checked b 'targets=["2001:db8::a"]'; } | computed)
    assert_output ' 2 ["2001:db8::a"]'
}

@test "letter case and a trailing newline on any value change nothing" {
    local clean=("targets=$A" check=http check-port=http check-path=/up check-host=db.example "check-status=200,300-302"
        check-body=ok interval=1s timeout=500ms rise=1 fall=1 max-lag=3 lag-from=highest max-ready=1 all-down=empty
        selector=app=db)
    checked db "${clean[@]}" | computed | grep '"want"' >clean
    checked db "${clean[@]/%/$'\r\n'}" enable=$'True\n' | computed | grep '"want"' | cmp - clean
    checked db targets=$A check=HTTPS all-down=Keep 'check-status=2XX, 300 - 302' | computed >out
    assert_equal "$(events <out)$(grep -c '"want"' out)" 1
}

@test "a bad item is skipped with an Event that names it and says why, and the good ones are used" {
    {
        checked a "targets=192.0.2.999,$A,192.0.02.1,http://$B/"
        checked b "targets=192.0.2.0/24,$A,$B:70000,0x7f000001"
        checked c "targets=$A,fe80::1%eth0,[2001:db8::1,\$(reboot)"
        checked d "targets=primary $A"
    } | computed >out
    run lists <out
    assert_output " 4 [\"$A\"]"
    run events <out
    assert_line 'BadTarget: endpoint-controller/targets: skipped "192.0.2.999": an IPv4 address is four numbers from 0 to 255'
    assert_line --regexp '"192.0.02.1": .*leading zero'
    assert_line --regexp "\"http://$B/\": it is a URL"
    assert_line --regexp '"192.0.2.0/24": it is a CIDR range'
    assert_line --regexp "\"$B:70000\": a port is"
    assert_line --regexp '"0x7f000001": it is neither'
    assert_line --regexp 'eth0": .*zone'
    assert_line --regexp 'db8::1": .*brackets'
    assert_line --regexp 'reboot\)": a host name has only'
    assert_line --regexp '"primary": a host name must be complete'
}

@test "an unknown or idle annotation gets an Event, once, even on a Service that has not opted in" {
    { checked a targets=$A note=mine && checked b enable= owner=me && checked c targets=$A check-path=/up; } >in
    { began && seen ADDED <in && synced && seen MODIFIED <in && ended; } | must ep-compute >out
    run events <out
    assert_equal "${#lines[@]} $(grep -c '"action":"leave"' out)" "3 0"
    assert_line 'UnknownAnnotation: endpoint-controller/note is no known annotation, and is ignored'
    assert_line --partial 'UnknownAnnotation: endpoint-controller/owner is no known'
    assert_line --partial 'UnusedAnnotation: endpoint-controller/check-path has no effect until'
}

@test "a name that is nearly one of ours is a bad setting, prefix included" {
    local key n=0 keys=(endpoint-controller/{rol,rloe} endpoint-controler/role endpoint-controller.role)
    {
        for key in "${keys[@]}"; do checked "s$((n++))" targets=$A check=postgres ".metadata.annotations[\"$key\"] = \"primary\""; done
        checked lone '.metadata.annotations = {"endpoints-controller/enable": "true"}'
        checked off enable=false rol=primary && checked foreign targets=$A '.metadata.annotations["ingress-controller/role"] = "x"'
    } | must ep-compute >out # a dump is trimmed as by k8s-watch
    assert_equal "$(jq -r 'select(.service) | "\(.service) \(.action)"' out | xargs)" \
        "s0 leave s1 leave s2 leave s3 leave lone leave foreign want"
    run events <out
    for key in "${keys[@]}"; do
        assert_line --partial "BadSetting: $key is no known annotation (did you mean endpoint-controller/role?); the endpoints are left"
    done
    assert_line --partial "BadSetting: endpoints-controller/enable is no known annotation (did you mean endpoint-controller/enable?)"
}

@test "each bad setting is named in an Event, and harms no other Service" {
    local bad said settings n=0 cases=(
        check=htpp interval=2 interval=10ms timeout=2m rise=0 fall=x max-ready=0 max-lag=-1 lag-from=mean all-down=none
        check-port=0 check-port=nosuch check-status=600 check-status=300-200 'check-path=/a b' check-tls=maybe
        check-path=$'/\r\nX:y' check-host=$'a\r\nX: y' "check-body=$(printf %02000d 0)" enable=yes
        'selector=app in (a' 'selector=app: db' 'selector=a=b c' 'selector=size>big'
        role=primary 'role=primary&check=tcp'
    )
    {
        for bad in "${cases[@]}"; do
            mapfile -t -d '&' settings < <(printf %s "$bad")
            checked "s$((n++))" targets=$A "${settings[@]}"
        done
        checked good targets=$A
    } | computed >out
    mapfile -t said < <(events <out | grep ^BadSetting)
    n=0
    for bad in "${cases[@]}"; do
        assert_regex "${said[n++]}" "^BadSetting: endpoint-controller/${bad%%=*}: "
    done
    assert_equal "$(grep -c '"action":"leave"' out) $(grep -c '"action":"want"' out)" "$n 1"
}

@test "a bad setting, or a list with nothing usable, leaves what is published as it is" {
    local bad
    checked db targets=$A check=none | stream | unprobed | wanted >live.json
    assert_equal "$(wc -l <live.json)" 2
    for bad in rise=x targets=192.0.2.999,null '.metadata.annotations |= del(.["endpoint-controller/targets"])'; do
        { checked db targets=$B check=none "$bad" && cat live.json; } | stream | unprobed >restarted
        run -1 grep -E '^\{"type":"(APPLY|REMOVE)"' restarted
        {
            began && { checked db targets=$A check=none && cat live.json; } | seen ADDED && synced
            checked db targets=$B check=none "$bad" | seen MODIFIED && ended
        } | unprobed | sed -n '/"MODIFIED"/,$p' >edited
        run -1 grep -E '^\{"type":"(APPLY|REMOVE|RELEASE)"' edited
        grep -q '"checked":false,"problems":.*"BadSetting"' restarted
        grep -q '"checked":true,"problems":.*"BadSetting".*the last good settings stay in force' edited
    done
}

@test "a forgotten --allow leaves what is published as it is, and a narrower one withdraws it" {
    checked db targets=$A check=none | stream | unprobed | wanted >live.json
    { checked db targets=$A,$B check=none && cat live.json; } | stream | ep-compute >checks
    ep-health <checks >out
    run -1 grep -E '^\{"type":"(APPLY|REMOVE)"' out
    assert_regex "$(events <out)" '^NothingAllowed: .*left as they are; .*--allow \(ENDPIPE_ALLOW\)'
    ep-health --allow $B <checks >out
    assert_equal "$(ready <out)" $B
}

@test "a Service with no TCP port must say what to probe" {
    run events < <(checked dns targets=$A '.spec.ports[0].protocol = "UDP"' | computed)
    assert_output --partial 'the Service has no TCP port to probe: set endpoint-controller/check-port'
}

@test "past 1000 targets the first are used, with an Event" {
    checked big check=none "targets=$(echo 198.18.{1..5}.{1..250})" | stream | unprobed >out
    assert_equal "$(ready <out | wc -w)" 1000
    grep -q 'LimitExceeded.*first 1000 targets' out
}

@test "selectors mean what they mean to kubectl" {
    local selector n=0
    {
        pod db-1 $A '.metadata.labels += {role: "leader", size: "10"}'
        pod db-2 $B '.metadata.labels += {role: "follower", "example.org/canary": ""}'
        pod web-1 192.0.2.13
        for selector in app=db 'app == db , role!=leader' 'role in (leader,follower)' 'role notin (leader)' role '!role' \
            'size>9' 'size<10' example.org/canary= $'app=db,\n!example.org/canary'; do
            checked "s$((n++))" "selector=$selector"
        done
    } | computed >out
    run jq -r 'select(.action == "want") | [.pods[].name] | sort | "=" + join(" ")' out
    assert_output "$(printf '=%s\n' 'db-1 db-2' db-2 'db-1 db-2' 'db-2 web-1' 'db-1 db-2' web-1 db-1 '' db-2 db-1)"
}

@test "one pod's change is one small record and one slice, and an irrelevant change is none" {
    {
        began && { checked web selector=app=web '.spec.selector = {app: "other"}' && pods web 250; } | seen ADDED && synced
        pod web-7 198.18.0.7 '.metadata.labels.note = "x"' | seen MODIFIED
        pod web-7 198.18.0.7 "$UNREADY" | seen MODIFIED && ended
    } | ep-compute >checks
    assert_equal "$(sed -n '/"MODIFIED"/,$p' checks | grep -c '"CHECK"')" 1
    ep-health <checks >out
    assert_equal "$(sed -n '/"MODIFIED"/,$p' out | records APPLY | wc -l) $(ready <out | wc -w)" "1 249"
    run -1 grep '"kind":"Endpoints"' out
}

@test "selecting pods that are not watched publishes nothing" {
    checked db selector=app=db | stream | sed '1s/}$/,"resources":[{"apiVersion":"v1","kind":"Service"}]}/' | unprobed >out
    assert_equal "$(wanted <out)" ""
    grep -q 'needs pods, which the input lacks' out
    assert_equal "$(checked db selector=app=db | unprobed | wanted)" ""
}

@test "the twin is marked skip-mirror, and both use a numeric targetPort" {
    checked db check=none targets=$A,$B:5433 '.spec.ports += [{name: "named", port: 90, targetPort: "web"}]' |
        stream | unprobed | wanted >objects
    run jq -c 'select(.subsets) | .metadata.labels["endpointslice.kubernetes.io/skip-mirror"],
        (.subsets[] | [.addresses[].ip, .ports[].port])' objects
    assert_output "$(lines_of '"true"' "[\"$A\",8080,90]" "[\"$B\",5433,90]")"
}

@test "only our own objects are swept, and never from a dump or before SYNCED" {
    checked db targets=$A check=none | stream | unprobed | wanted >ours.json
    sed 's/"endpipe"/"someone"/g; s/"name":"db/"name":"other/' ours.json >theirs.json
    sed 's|,"endpoint-controller/job":"targets"||; s/"name":"db/"name":"third/' ours.json >>theirs.json
    run jq -r .object.metadata.name < <(cat ours.json theirs.json | stream | unprobed | records REMOVE)
    assert_equal "$(sort <<<"$output" | cut -c 1-3 | xargs)" "db db-"
    assert_equal "$({ service db && cat ours.json; } | unprobed | records REMOVE)" ""
    assert_equal "$({ began && seen ADDED <ours.json && ended; } | unprobed | records REMOVE)" ""
}

@test "without the targets job, ep-health passes every byte on, --once or not" {
    checked db targets=$A check=none | stream | unprobed | wanted >ours.json
    { service web && node node-1 && pods web 3 && cat ours.json; } | once_stream | sed '2i{"type":"NOTE", "x":[1.0]}' |
        ep-compute slices >in
    ep-health <in >out
    cmp in out
    ENDPIPE_ONCE=1 ep-health <in >out
    cmp in out
}

@test "--allow covers exactly its ranges" {
    run -0 allow-verdict '192.0.2.64/26, 198.18.0.1 2001:db8:8000::/33' 192.0.2.{63,64,127,128} 198.18.0.{1,2} \
        2001:db8:{7fff,8000}::1 ::ffff:192.0.2.65
    assert_equal "$(xargs <<<"$output")" "not-allowed ok ok not-allowed ok not-allowed not-allowed ok ok"
    run -0 allow-verdict '' 192.0.2.1
    assert_output not-allowed
    for range in 192.0.2.0/33 192.0.2.0/ 192.0.02.0/24 example.org all; do
        run -100 ep-health --allow $range </dev/null
        assert_output --partial "--allow: \"$range\" is not a range"
    done
}

@test "loopback, link-local, multicast, unspecified and metadata addresses are refused however they are spelt" {
    local never=(127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 169.254.169.254 169.254.0.1 224.0.0.1 239.1.1.1 255.255.255.255
        100.100.100.200 168.63.129.16 192.0.0.192 :: ::1 '[0:0:0:0:0:0:0:1]:80' FE80::1 febf::1 ff05::2 fd00:ec2::254
        fd20:ce::254 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::1)
    run -0 allow-verdict any,0.0.0.0/0,::/0,169.254.169.254 "${never[@]}"
    assert_equal "$(uniq -c <<<"$output" | xargs)" "${#never[@]} forbidden"
    run -0 allow-verdict any 2130706433 0x7f000001 0x7f.0.0.1 0177.0.0.1 127.1 127.0.0.1. 169.254.43518
    assert_equal "$(uniq <<<"$output")" malformed
    run -0 allow-verdict any 10.0.0.1 64:ff9b::c000:201 fd00::1
    assert_equal "$(uniq <<<"$output")" ok
}

@test "a refused address is not published, whether listed or resolved, and the Event says what to set" {
    {
        began && checked db check=none targets=$A,198.18.0.9,169.254.169.254,db.test | seen ADDED
        echo "{\"type\":\"DNS\",\"namespace\":\"$NS\",\"service\":\"db\",\"name\":\"db.test\",\"addresses\":[\"127.0.0.1\"]}"
        synced && ended
    } | ep-compute | ep-health --replay --allow 192.0.2.0/24 >out
    assert_equal "$(wanted <out | grep -Eo '[0-9]+(\.[0-9]+){3}' | sort -u)" $A
    run events <out
    assert_line --regexp '^TargetRefused: 198.18.0.9 is refused: .* add 198.18.0.9/32, or a wider range, to --allow \(ENDPIPE_ALLOW\)'
    assert_line 'TargetRefused: 169.254.169.254 is refused: cloud metadata addresses are never allowed'
    assert_line 'TargetRefused: 127.0.0.1 (db.test) is refused: loopback addresses are never allowed'
}
