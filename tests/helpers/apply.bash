# shellcheck shell=bash
# Streams made by hand for k8s-apply, and ways to watch what it does with them.

# want TYPE [MEMBERS]: wraps each manifest on stdin in a record, with these extra members.
want() {
    sed "s|^|{\"type\":\"$1\",${2:+$2,}\"object\":|; s/\$/}/"
}

commit() { echo '{"type":"COMMIT"}'; }

# note NAME VALUE [METADATA MEMBERS]: a ConfigMap.
note() {
    printf '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"%s","namespace":"%s"%s},"data":{"a":"%s"}}\n' \
        "$1" "$NS" "${3:+,$3}" "$2"
}

# slice SERVICE-SUFFIX [N | -N]...: lists 192.0.2.N on port $PORT, or 80; not ready if negative.
slice() {
    local name=$1 n ready endpoints=
    for n in "${@:2}"; do
        ready=true && [[ $n == -* ]] && ready=false
        endpoints+="${endpoints:+,}{\"addresses\":[\"192.0.2.${n#-}\"],\"conditions\":{\"ready\":$ready,\"serving\":$ready}}"
    done
    printf '{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","metadata":{"name":"%s","namespace":"%s","labels":{"kubernetes.io/service-name":"%s"}},"addressType":"IPv4","endpoints":[%s],"ports":[{"name":"","port":%s,"protocol":"TCP"}]}\n' \
        "$name" "$NS" "${name%-*}" "$endpoints" "${PORT:-80}"
}

# verdict SERVICE N STATE HEALTHY REASON: about 192.0.2.N.
verdict() {
    printf '{"type":"VERDICT","namespace":"%s","service":"%s","address":"192.0.2.%s","state":"%s","healthy":%s,"reason":"%s"}\n' \
        "$NS" "$@"
}

# fed NAME COMMAND...: like start, but COMMAND reads what "tell NAME" is given, until "hang_up NAME".
fed() {
    local name=$1
    mkfifo "$name.in"
    start "$name-holder" sh -c "exec sleep 300 >$name.in"
    start "$name" "${@:2}" <"$name.in"
}

tell() { cat >"$1.in"; }
hang_up() { stop "$1-holder" || true; }

# "ACTION OUTCOME NAME" for each RESULT in the files, or on stdin.
results() {
    sed -nE 's/^\{"type":"RESULT".*"action":"([a-z]+)","outcome":"([a-z-]+)".*"metadata":\{"name":"([^"]*)".*/\1 \2 \3/p' "$@"
}

# page PORT PATH: the status code and the body.
page() {
    curl -s -m 10 -o page.body -w '%{http_code} ' "http://127.0.0.1:$1$2" && cat page.body
}

# metric PORT SERIES: its value. The series is spelt out whole, without "endpipe_".
metric() {
    curl -fsS -m 10 "http://127.0.0.1:$1/metrics" | awk -v series="endpipe_$2" '$1 == series { print $2 }'
}

# queued PORT [STATE]: how many objects that k8s-apply still has to write. STATE is a regular expression.
queued() {
    curl -fsS -m 10 "http://127.0.0.1:$1/metrics" | awk -v state="\"(${2:-.*})\"" '
        /^endpipe_queue_depth/ && $1 ~ state { total += $2; found = 1 } END { if (found) print total }'
}

# await_read NAME: waits until that k8s-apply has read all that it was told. It passes on a record of
# a type that it does not know.
await_read() {
    local marker="{\"type\":\"MARKER\",\"at\":\"$EPOCHREALTIME\"}"
    tell "$1" <<<"$marker"
    eventually grep -qF "$marker" "$1.out"
}

# await_heartbeat PORT...: waits until a new record has come through every stage of each pipeline,
# behind all that its k8s-watch had printed by now. In an idle cluster that takes up to five seconds.
await_heartbeat() {
    local port since=$EPOCHREALTIME
    for port; do eventually has_heard_since "$port" "$since" || return; done
}

has_heard_since() {
    local now=$EPOCHREALTIME
    metric "$1" pipeline_silence_seconds | awk -v now="$now" -v since="$2" '{ heard = now - $1 > since } END { exit !heard }'
}

# log_versions RESOURCE-PATH: from now on, versions.out gets every version of those objects.
log_versions() {
    local version
    version=$(api "$1" | tee versions.first | jq -r .metadata.resourceVersion)
    start versions curl -sSN -m 200 --cacert "$CLUSTER_DIR/ca.crt" -A test \
        -H 'Authorization: Bearer admin' "https://127.0.0.1:6443$1?watch=true&resourceVersion=$version"
}

# The ready addresses of the logged slices at first and after each write, a state a line.
ready_history() {
    jq -rn --slurpfile first versions.first '
        def show: [.[].endpoints[]? | select(.conditions.ready) | .addresses[0]] | unique | join(" ");
        ($first[0].items | INDEX(.metadata.name)) | show,
        foreach inputs as $e (.; if $e.type == "DELETED" then del(.[$e.object.metadata.name])
                                 else .[$e.object.metadata.name] = $e.object end; show)' versions.out | uniq
}

# grant_guest ROLE GROUP RESOURCES VERBS: lets the user "guest" do that in $NS. The lists have commas.
grant_guest() {
    local head='"apiVersion":"rbac.authorization.k8s.io/v1","metadata":{"name":"'$1'","namespace":"'$NS'"}'
    put <<END
{$head,"kind":"Role","rules":[{"apiGroups":["$2"],"resources":["${3//,/\",\"}"],"verbs":["${4//,/\",\"}"]}]}
{$head,"kind":"RoleBinding","roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"$1"},"subjects":[{"kind":"User","name":"guest"}]}
END
}

as_guest() {
    sed 's/token: admin/token: guest/' "$KUBECONFIG" >guest.kubeconfig
    echo "$PWD/guest.kubeconfig"
}

# watching RESOURCE: starts k8s-apply as "apply", fed by a real watch and by "tell apply". What is
# told at one go must be under 4 kB, or the watch's records may land inside it.
watching() {
    fed apply k8s-apply
    # shellcheck disable=SC2016
    start watch bash -c 'while IFS= read -r line; do
                             cat <<<"$line"$'\''\n{"type":"COMMIT"}'\'' >apply.in
                             echo "$line"
                         done < <(exec k8s-watch --namespace "$NS" "$0")' "$1"
    eventually grep -q SYNCED watch.out
}

# apply_change [MEMBERS]: tells "apply" that the manifests on stdin are wanted, as one change.
apply_change() {
    { want APPLY "$@" && commit; } >change.json
    tell apply <change.json
}

serving() {
    fed apply k8s-apply --dry-run --metrics-address 127.0.0.1:9001 "$@"
    eventually prints "200 ok" page 9001 /healthz
}

last_result() { results apply.out | tail -n 1; }

# applies RESULTS [OPTION]...: k8s-apply succeeds on stdin, with these results in this order.
applies() {
    k8s-apply "${@:2}" >run.out 2>run.err
    assert_equal "$(results run.out | paste -sd ,)" "$1"
}
