#!/usr/bin/env bats
# Relists that take as long as a test likes, from a server that is a directory of replies.

load ../../helpers/common
load ../../helpers/watch
load ../../helpers/credentials

# object NAME VERSION
object() { printf '{"metadata":{"name":"%s","namespace":"n","uid":"%s","resourceVersion":"%s"}}' "$1" "$1" "$2"; }

# answer_listing RESOURCE VERSION OBJECTS: for the next request, or the one that is waiting.
answer_listing() {
    printf '{"metadata":{"resourceVersion":"%s"},"items":[%s]}' "$2" "$3" >next && mv next "$1.list"
    eventually test ! -e "$1.list"
}

# send RESOURCE LINE: on the newest watch. The line END ends it.
send() {
    echo "$2" >next && mv next "$1.event"
    eventually test ! -e "$1.event"
}

watch_event() { printf '{"type":"%s","object":%s}' "$1" "$(object "$2" "$3")"; }
GONE='{"type":"ERROR","object":{"code":410,"message":"too old"}}'

asked() { eventually prints "$2" grep -c "$1" asked; }

setup() {
    common_setup
    write_script reply <<'END'
read -r _ path _
while read -r _ value && [[ $value ]]; do :; done
resource=${path%%\?*} && resource=${resource##*/}
what=list && [[ $path != *watch=true* ]] || what=event
echo $$ >"$resource.$what.reader"
echo "$what $resource ${path##*=}" >>asked
[[ $what == list ]] || printf 'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n'
while [[ -e server.pid && $(<"$resource.$what.reader") == "$$" ]]; do
    if mv "$resource.$what" "taken.$$" 2>/dev/null; then
        [[ $what == event ]] || printf 'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n'
        grep -vx END "taken.$$" && [[ $what == event ]] || exit 0
    fi
    sleep 0.1
done
END
    start server socat -t 60 TCP-LISTEN:8080,reuseaddr,fork EXEC:./reply
    eventually listening 8080
    config "" "server: 'http://127.0.0.1:8080'"
    start watch k8s-watch --relist-every 1s services pods
    answer_listing services 1 "$(object db 1)"
    answer_listing pods 2 "$(object a 1),$(object b 2)"
    asked ^event 2
}

since_synced() { sed 1,/SYNCED/d watch.out | told; }

begin_periodic_relist() {
    sleep 1.1 # longer than --relist-every
    send pods END
    asked 'list pods' 2
    asked 'event pods' 2
}

@test "a slow relist holds up no other watch, and comes in one burst" {
    send pods "$GONE"
    asked 'list pods' 2
    send services "$(watch_event MODIFIED db 3)"
    eventually prints "GAP, MODIFIED db" since_synced
    answer_listing pods 4 "$(object a 4)"
    eventually prints "GAP, MODIFIED db, RELIST, MODIFIED a, DELETED b, RESUMED, SYNCED" since_synced
}

@test "a quick relist is not left open while a slow one runs, and both are printed together" {
    send pods "$GONE"
    send services "$GONE"
    asked ^list 4
    answer_listing services 3 "$(object db 3)"
    eventually prints 1 open_connections 8080 # k8s-watch has read the Services, and waits for the pods
    prints "GAP, GAP" since_synced
    answer_listing pods 4 "$(object a 1)"
    eventually prints "GAP, GAP, RELIST, MODIFIED db, RESUMED, RELIST, DELETED b, RESUMED, SYNCED" since_synced
    asked 'event services 3' 1
    asked 'event pods 4' 1
}

@test "the watch goes on during a periodic relist, which never undoes it" {
    begin_periodic_relist
    send pods "$(watch_event MODIFIED a 3)"
    send pods "$(watch_event DELETED b 4)"
    send pods "$(watch_event ADDED c 5)"
    eventually prints "MODIFIED a, DELETED b, ADDED c" since_synced
    answer_listing pods 2 "$(object a 1),$(object b 2)"
    send pods "$(watch_event MODIFIED c 6)"
    eventually prints "MODIFIED a, DELETED b, ADDED c, MODIFIED c" since_synced
    asked 'list pods' 2
}

@test "a periodic relist repairs what a busy watch has missed" {
    begin_periodic_relist
    send pods "$(watch_event MODIFIED a 4)"
    eventually prints "MODIFIED a" since_synced
    answer_listing pods 3 "$(object a 1)"
    asked 'list pods' 3
    eventually prints "MODIFIED a, GAP" since_synced
    answer_listing pods 4 "$(object a 4)"
    eventually prints "MODIFIED a, GAP, RELIST, DELETED b, RESUMED, SYNCED" since_synced
}

@test "a periodic relist replaces a silent watch, as after a restore of the server's store" {
    begin_periodic_relist
    answer_listing pods 1 "$(object a 1)"
    eventually prints "RELIST, DELETED b, SYNCED" since_synced
    asked 'event pods 1' 1
}
