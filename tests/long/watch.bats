#!/usr/bin/env bats
# What k8s-watch does only after half a minute.

load ../helpers/common
load ../helpers/watch
load ../helpers/credentials

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "a watch that the server ends on time is renewed in silence, or relisted if that is due" {
    service a | put
    start steady k8s-watch -n "$NS" svc
    eventually grep -q SYNCED steady.out
    start relisting k8s-watch -n "$NS" --relist-every 1s svc
    eventually -t 90 prints "ADDED a, SYNCED, RELIST, SYNCED" told relisting.out
    service b | put
    eventually prints "ADDED a, SYNCED, ADDED b" told steady.out
    assert_equal "$(records HEARTBEAT steady.out | jq -s 'length > 0 and all(.stage == "k8s-watch")')" true
    assert [ ! -s steady.err ]
}

@test "a plugin that hangs is killed, and run again" {
    write_script plugin <<<"((run > 1)) || sleep 100; print_credential '\"token\":\"admin\"'"
    config "exec: {$EXEC_V1, command: ./plugin}"
    run -0 k8s-watch --once nodes
    assert_line --partial "it did not finish within 30 s"
    assert_line --partial '"name":"node-1"'
}

@test "a renewal that fails is tried again while the old token serves" {
    write_script plugin <<'END'
case $run in
1) print_credential "\"token\":\"admin\",\"expirationTimestamp\":\"$(date -u -d '41 seconds' +%FT%TZ)\"" ;;
2) exit 1 ;;
*) print_credential '"token":"guest"' ;;
esac
END
    config "exec: {$EXEC_V1, command: ./plugin}"
    start asker "$ROOT/build/sanitized/obj/tools/ask-identity" --times 1000
    eventually -t 90 grep -q guest asker.out
    assert_equal "$(jq -r .username asker.out | uniq | xargs)" "admin guest"
    assert_regex "$(<asker.err)" "status 1.*its last answer serves meanwhile$"
}
