# shellcheck shell=bash
# Replicas that contend for the Lease $NS/lead.

QUICK=(--lease-duration 4s --lease-renew-deadline 3s --lease-retry-period 500ms)
leases() { echo "/apis/coordination.k8s.io/v1/namespaces/$NS/leases"; }
holder() { api "$(leases)/lead" | sed -nE 's/.*"holderIdentity":"([^"]*)".*/\1/p'; }
note_value() { api "/api/v1/namespaces/$NS/configmaps/$1" | sed -nE 's/.*"data":\{"a":"([^"]*)".*/\1/p'; }

# replica NAME [OPTION]...: a whole pipeline. By default its Lease outlasts the test.
replica() {
    start "$1" "$PIPELINES/slices" --namespace "$NS" --lease "$NS/lead" --lease-identity "$1" \
        --lease-duration 10m --lease-renew-deadline 9m --lease-retry-period 500ms "${@:2}"
}

# applier NAME [OPTION]...: k8s-apply alone, on a stream that the test writes.
applier() {
    fed "$1" k8s-apply --lease "$NS/lead" --lease-identity "$1" "${QUICK[@]}" "${@:2}"
    commit | tell "$1"
}

transitions() { api "$(leases)/lead" | jq .spec.leaseTransitions; }

lease_renew_time() { api "$(leases)/lead" | grep -o '"renewTime":"[^"]*"'; }

# await_renewals COUNT: returns just after the holder has renewed the Lease that many more times.
await_renewals() {
    local n before deadline
    for ((n = 0; n < $1; n++)); do
        before=$(lease_renew_time) deadline=$((SECONDS + 30))
        while [[ $(lease_renew_time) == "$before" ]]; do
            ((SECONDS < deadline)) || fail "the Lease was not renewed in 30 s" || return
            sleep 0.05
        done
    done
}

# The standby that has offered to take the Lease over, or null.
successor() { api "$(leases)/lead" | jq -r '.metadata.annotations["endpoint-controller/successor"]'; }

# has_probed REPLICA COUNT: it has found at least that many targets healthy.
has_probed() { (($(records VERDICT "$1.out" | grep -c '"healthy":true') >= $2)); }

# make_island: a network for one replica's prober, whose routes the test can change with on_island.
make_island() {
    start island unshare --net sleep 300
    eventually island_is_apart
    ip link add near type veth peer name far netns "$(<island.pid)"
    ip address add 203.0.113.1/24 dev near && ip link set near up
    on_island sh -c 'ip address add 203.0.113.2/24 dev far && ip link set far up &&
                     ip route add default via 203.0.113.1'
}

island_is_apart() { [[ $(readlink "/proc/$(<island.pid)/ns/net") != "$CLUSTER_NETNS" ]]; }
on_island() { nsenter -t "$(<island.pid)" -n "$@"; }
island_prober() { echo "exec nsenter -t $(<island.pid) -n ep-probe"; }
