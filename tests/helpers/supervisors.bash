# shellcheck shell=bash
# What a service directory must do, under either supervisor.

setup_file() { installed_up usr; }
teardown_file() { installed_down; }

setup() {
    common_setup
    export share=$PUBLIC/usr/share/endpipe kubeconfig=$PUBLIC/kubeconfig user=
    export scan=$PUBLIC/scan-$NS service=$PUBLIC/$NS
    if can_change_user; then user=nobody; fi
    mkdir "$scan"
}

teardown() {
    local pid pids
    if [[ -f $CLUSTER_DIR/apiserver.pid ]]; then kill -CONT "$(<"$CLUSTER_DIR/apiserver.pid")"; fi
    if [[ -f supervisor.pid ]]; then
        pids=$(descendants "$(<supervisor.pid)")
        stop supervisor KILL || true
        for pid in $pids; do kill -KILL "$pid" 2>/dev/null || true; done
    fi
    tail -n 20 "$service/log/main/current" || true
    common_teardown
}

# supervise (s6 | runit) [FILE=VALUE]...: with more settings in env/.
supervise() {
    local setting launch=(start supervisor env -i PATH="$PUBLIC/usr/bin:$SYSTEM_PATH")
    supervisor=$1
    share=$PWD/share
    mkdir "$share"
    cp -R "$PUBLIC/usr/share/endpipe/$supervisor" "$share"
    for setting in ENDPIPE_NAMESPACE="$NS" "${@:2}"; do
        echo "${setting#*=}" >"$share/$supervisor/env/${setting%%=*}"
    done
    if [[ $supervisor == s6 ]]; then
        "${launch[@]}" s6-svscan "$scan"
        eventually s6-svscanctl "$scan"
        follow supervisors s6
        eventually s6-svok "$service"
    else
        follow supervisors runit
        "${launch[@]}" runsvdir -P "$scan"
        eventually sv status "$service"
    fi
}

# control ACTION: runs the command from that row of the page's table.
control() {
    local command column=4
    [[ $supervisor == runit ]] || column=3
    command=$(grep "^| $1" "$ROOT/docs/supervisors.md" | cut -d '|' -f "$column" | tr -d '`')
    SVWAIT=${SVWAIT:-60} timeout 90 bash -c "${command:?}"
}

is_ready() { control See || return 1; }

is_wanted_down() {
    if [[ $supervisor == s6 ]]; then
        prints 'false false' s6-svstat -o up,wantedup "$service"
    else
        sv status "$service" | grep -q '^down: [^;]*normally up;'
    fi
}

supervised_pid() {
    if [[ $supervisor == s6 ]]; then s6-svstat -o pid "$service"; else cat "$service/supervise/pid"; fi
}

descendants() {
    local child
    for child in $(pgrep -P "$1"); do echo "$child" && descendants "$child"; done
}

# The pipeline's processes, a "PID NAME" on each line.
processes() {
    local pid
    pid=$(supervised_pid)
    ps -o pid=,comm= -p "$( (echo "$pid" && descendants "$pid") | paste -sd ,)"
}

all_gone() {
    local pid _
    while read -r pid _; do
        if is_running "$pid"; then return 1; fi
    done <<<"$1"
}

logged() { grep -c -- "$1" "$service/log/main/current"; }

runs_and_goes_down() {
    local before
    checked_service
    supervise "$1"
    control Start
    eventually prints 192.0.2.10 ready_in db
    assert_equal "$(ps -o uid= -p "$(supervised_pid)" | xargs)" "$(id -u ${user:+"$user"})"
    eventually logged '^20[0-9-]*[ T][0-9:.]* *{"type":"RESULT"'
    before=$(processes)
    control Restart
    eventually all_gone "$before"
    eventually is_ready
    before=$(processes)
    control Stop
    eventually all_gone "$before"
    run -1 is_ready
    prints 192.0.2.10 ready_in db
}

survives_each_stage() {
    local stage before pid address=20
    supervise "$1" PIPELINE=slices
    service web | put
    eventually is_ready
    for stage in k8s-watch ep-compute k8s-apply; do
        before=$(processes)
        pid=$(awk -v stage="$stage" '$2 == stage { print $1 }' <<<"$before")
        kill -KILL "${pid:?no $stage in $before}"
        eventually all_gone "$before"
        eventually has_all_stages 3 # until then the supervisor may not have noticed
        eventually is_ready
        assert_equal "$(processes | awk '$2 ~ /^(k8s|ep)-/ { print $2 }' | sort | xargs)" \
            "ep-compute k8s-apply k8s-watch"
        address=$((address + 1))
        pod web-1 "192.0.2.$address" | put
        eventually prints "192.0.2.$address" ready_in web
    done
}

has_all_stages() { (($(processes | grep -cE ' (k8s|ep)-') == ${1:-4})); }

is_ready_only_after_sync() {
    kill -STOP "$(<"$CLUSTER_DIR/apiserver.pid")"
    supervise "$1" ENDPIPE_METRICS_ADDRESS=127.0.0.1:9001
    eventually has_all_stages
    eventually prints 'the first listing is not complete' curl -sS -m 5 http://127.0.0.1:9001/readyz
    run -1 is_ready
    kill -CONT "$(<"$CLUSTER_DIR/apiserver.pid")"
    eventually is_ready
}

stays_down_on_wrong_settings() {
    local setting file good failures=0
    supervise "$1" ENDPIPE_PAGE_SIZE=500
    eventually is_ready
    for setting in ENDPIPE_PAGE_SIZE=many ENDPIPE_ALLOW=somewhere KUBECONFIG=/absent PIPELINE=absent RUN_AS=absent; do
        file=$service/env/${setting%%=*}
        good=$(<"$file")
        echo "${setting#*=}" >"$file"
        control Stop
        if [[ $supervisor == s6 ]]; then s6-svc -u "$service"; else sv up "$service"; fi
        eventually prints $((++failures)) logged 'is a configuration error'
        eventually is_wanted_down
        echo "$good" >"$file"
    done
    prints "$failures" logged 'is a configuration error'
    logged 'ENDPIPE_PAGE_SIZE: "many"'
    control Start
    is_ready
}
