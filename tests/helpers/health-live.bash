# shellcheck shell=bash
# shellcheck disable=SC2016 # jq gets its programs in single quotes
# For tests of health checks against a real API server. Load it after health.

setup_file() { cluster_up --enable-admission-plugins=OwnerReferencesPermissionEnforcement; }
teardown_file() { cluster_down; }

setup() {
    common_setup
    export ENDPIPE_NAMESPACE=$NS ENDPIPE_ALLOW=$ALLOW
    backends
}

endpoints_of() {
    api "/api/v1/namespaces/$NS/endpoints?fieldSelector=metadata.name=$1" | grep -o '"addresses":[^]]*' |
        grep -o '"ip":"[^"]*' | cut -d '"' -f 4 | paste -sd ' '
}

events_say() { api "/api/v1/namespaces/$NS/events" | grep -qF "$1"; }

# Records every version of every slice, from now on.
watch_all_slices() {
    start versions k8s-watch endpointslices
    eventually grep -q SYNCED versions.out
}

# The most endpoints that were ever ready at once.
most_ready() {
    jq -n '[foreach (inputs | select(.object)) as $e ({};
                .[$e.object.metadata.name] = if $e.type == "DELETED" then [] else $e.object.endpoints end;
                [.[][]? | select(.conditions.ready)] | length)] | max' versions.out
}

archway_endpoints() {
    printf '{"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"rpc","namespace":"%s","labels":{"team":"chain"}},%s}\n' \
        "$NS" "\"subsets\":[{\"addresses\":[{\"ip\":\"$B\"},{\"ip\":\"$A\"}],\"ports\":[{\"name\":\"http\",\"port\":8080}]}]"
}
