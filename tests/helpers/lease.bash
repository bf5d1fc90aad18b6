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
