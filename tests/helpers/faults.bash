# shellcheck shell=bash
# What every fault is tried on: a cluster that keeps changing, a witness that reads each version of
# our slices from etcd, and Kubernetes' own controller as the oracle. A test calls "scene", starts a
# pipeline, calls "begin", does its damage, and calls "ends_well".

# Small slices, so that endpoints often move from one to another.
export ENDPIPE_MAX_ENDPOINTS_PER_SLICE=4
export ETCDCTL_API=3 ENDPIPE_QUIET=true
STEADY=10

fault_cluster_up() {
    cluster_up --storage-media-type=application/json "$@"
    oracle_up
}

# Starts it afresh: after a fault of its own it would take its time to reconnect.
oracle_up() {
    cluster stop-one controllers
    cluster start-controllers endpointslice-controller
}

# restart_apiserver [FLAG]...: after it was stopped.
restart_apiserver() {
    GOGC=300 cluster start-apiserver --storage-media-type=application/json "$@"
    oracle_up
}

# Every other pod serves the port "web" on another number.
mixed_pod() {
    local line
    line=$(pod_line "$1-$2" "198.18.${3:-0}.$2")
    if (($2 % 2)); then echo "$line"; else echo "${line/8080/9090}"; fi
}

# The pods web-1 to web-10 are steady: nothing ever happens to them.
scene() {
    local i
    export ENDPIPE_NAMESPACE=$NS
    {
        service web && service db
        for ((i = 1; i <= STEADY; i++)); do mixed_pod web "$i"; done
    } | put --parallel 4
}

event() { printf '{"type":"%s","object":%s}\n' "$@"; }

# Pods come, go and turn unready. Now and then web's port changes from a number to a name or back,
# which regroups all of its endpoints. Each round adds a line to the file "rounds".
churn_events() {
    local round n web apps=(web web db) ports=(8080 '"web"') ready=(True True False) pool=() exists=()
    web=$(service web)
    for n in {101..112}; do pool[n]=$(mixed_pod "${apps[n % 3]}" "$n" 1); done
    RANDOM=$BATS_TEST_NUMBER
    for ((round = 1; round <= 5000; round++)); do
        [[ ! -e calm ]] || break
        n=$((RANDOM % 12 + 101))
        if [[ ${exists[n]:-} ]] && ((RANDOM % 2)); then
            event DELETED "${pool[n]}" && exists[n]=
        else
            event ADDED "${pool[n]/True/${ready[RANDOM % 3]}}" && exists[n]=yes
        fi
        if ((round % 4 == 0)); then event MODIFIED "${web/8080/${ports[round / 4 % 2]}}"; fi
        echo "$round" >>rounds
        sleep 0.2
    done
}

keep_churning() {
    trap - DEBUG
    churn_events | play-events
}

# rounds COUNT: waits for that many more rounds of churn. Eight hold two regroupings.
rounds() { await_lines "$1" . rounds; }

# Starts from the slices as they are, and then has every later version.
witness() {
    local now prefix=/registry/endpointslices/$NS/
    now=$(etcdctl get --prefix "$prefix" -w json)
    jq -r '.kvs[]? | "PUT", (.key, .value | @base64d)' <<<"$now"
    echo BEGIN
    exec etcdctl watch --prefix "$prefix" --rev "$(jq '.header.revision + 1' <<<"$now")"
}

start_witness() {
    start witness witness
    eventually grep -q '^BEGIN' witness.out
}

# Fails, showing the write, if a steady endpoint was ever not ready in any of our slices.
witness_saw_no_gap() {
    api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices" -o /dev/null \
        --json '{"metadata":{"name":"last"},"addressType":"IPv4"}'
    eventually grep -q '/last$' witness.out
    stop witness || true
    run -0 jq -Rnr --argjson steady "$STEADY" -f "$FIXTURES/gaps.jq" witness.out
    assert_output --regexp '^no gap in [0-9]+ versions$'
}

# But for the Service that REFUSED names.
equals_oracle() {
    api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices" | jq -r '
        def meaning($manager):
            [.items[] | select(.metadata.labels["endpointslice.kubernetes.io/managed-by"] == $manager)
             | (.metadata.ownerReferences[0] | {name, uid}) as $owner | select($owner.name != $ENV.REFUSED)
             | {endpoint: (.endpoints[]? // null), $owner, ports: (.ports // []), addressType}] | sort;
        meaning("endpipe") as $ours | meaning("endpointslice-controller.k8s.io") as $theirs
        | if $ours == $theirs and $ours != [] then empty
          else "only ours: \(($ours - $theirs)[:3])\nonly theirs: \(($theirs - $ours)[:3])\n" | halt_error(1) end'
}

begin() {
    eventually equals_oracle
    start_witness
    touch rounds
    start churn keep_churning
    rounds 1
}

end_churn() {
    touch calm
    eventually -t 90 has_ended "$(<churn.pid)"
    finish churn
    rm calm
}

# With a last change, so that two writers that are equally far behind cannot pass for agreeing.
settles() {
    local address=198.18.2.$((++marks))
    pod "db-$marks" "$address" | put
    eventually -t "${1:-30}" is_listed_twice "$address"
    eventually -t "${1:-30}" equals_oracle
}

is_listed_twice() {
    [[ $(api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices") == *\"$1\"*\"$1\"* ]]
}

ends_well() {
    rounds 4
    end_churn
    settles 60
    witness_saw_no_gap
    assert is_running "$(<pipeline.pid)"
    stop pipeline
}

# After this, "start NAME proxied COMMAND..." talks to the server through fault-proxy. With PROXY
# set to a digit from 2 up, these functions work on another one.
start_proxy() {
    sed "s|https://127.0.0.1:6443|$(proxy_url)|; /certificate-authority/d" "$KUBECONFIG" >"proxy${PROXY:-}.yaml"
    start "proxy${PROXY:-}" fault-proxy --listen "800${PROXY:-1}" "$@"
    eventually faults
}

proxy_url() { echo "http://127.0.0.1:800${PROXY:-1}"; }

proxied() {
    export KUBECONFIG=$PWD/proxy${PROXY:-}.yaml
    if [[ $(type -t "$1") == function ]]; then "$@"; else exec "$@"; fi
}

# faults [RULE]...: replaces the proxy's rules.
faults() {
    printf '%s\n' "$@" | curl -fsS -m 30 --data-binary @- "$(proxy_url)/rules"
}

cut_watches() { curl -fsS -m 30 -d '' "$(proxy_url)/cut"; }

# struck COUNT PATTERN: waits until the proxy has logged that many requests like this.
struck() { eventually -t 60 has_lines "$1" "^$2" "proxy${PROXY:-}.out"; }

# await_lease_reads COUNT: waits until a standby behind the proxy has read the Lease that many more times.
await_lease_reads() { await_lines "$1" ' GET .*/leases/lead$' "proxy${PROXY:-}.out"; }

# The slices pipeline, with what k8s-watch prints kept in the file "seen".
tapped() {
    exec k8s-apply < <(k8s-watch services pods nodes endpointslices "$@" | tee seen | ep-compute slices | ep-health)
}

# Has the server reject every slice of that Service as invalid, until the binding "refuse" goes.
forbid_slices_of() {
    export REFUSED=$1
    kubectl apply -f - <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refuse}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {kubernetes.io/service-name: $1}}
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [endpointslices]}]
  validations: [{expression: "false", message: never}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refuse}
spec: {policyName: refuse, validationActions: [Deny]}
END
    eventually refute api "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices?dryRun=All" --json \
        '{"metadata":{"name":"x","labels":{"kubernetes.io/service-name":"'"$1"'"}},"addressType":"IPv4"}'
}

# Returns at a write, and so at a moment when others are likely to be in flight.
await_write() {
    timeout 60 grep -qm 1 RESULT < <(exec timeout 60 tail -n +1 -f -s 0.05 --pid "$(<pipeline.pid)" pipeline.out)
}

# kill_and_restart STAGE COMMAND...: kills that stage once COMMAND is done, and plays supervisor.
kill_and_restart() {
    local victim family
    eventually pid_of pipeline "$1"
    victim=$(pid_of pipeline "$1")
    "${@:2}"
    mapfile -t family < <(family_of "$(<pipeline.pid)")
    kill -KILL "$victim"
    eventually has_ended "${family[@]}"
    finish pipeline || true
    start pipeline "$PIPELINES/slices"
}

# Starts the scene with a Service "poison", whose slice the server has just refused.
begin_with_a_rejection() {
    scene
    forbid_slices_of poison
    start pipeline "$PIPELINES/slices"
    begin
    service poison | put
    eventually grep -q '"outcome":"rejected"' pipeline.out
}
