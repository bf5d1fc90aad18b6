# shellcheck shell=bash
# Stands in for the kubelet: runs a container of a real Pod object from the programs installed under
# $PUBLIC/usr, as process 1, unprivileged, on a read-only root, with the pod's own command,
# arguments, environment, volumes and ServiceAccount token. It shares the test's network.
# It starts a pod in a moment, which suits tests of roles and options. node.bash has a real kubelet.

# pod_of NAMESPACE [INDEX]: a pod that the Deployment's controller made.
pod_of() {
    api "/api/v1/namespaces/$1/pods" | jq -ce --argjson index "${2:-0}" '.items[$index]'
}

# pod_for NAMESPACE COMPONENT: the newest pod of that part of the chart.
pod_for() {
    api "/api/v1/namespaces/$1/pods?labelSelector=app.kubernetes.io/component=$2" |
        jq -ce '.items | max_by(.metadata.resourceVersion | tonumber)'
}

# command_line POD CONTAINER: VARIABLE=VALUE... COMMAND ARGUMENT..., each ended by a NUL.
command_line() {
    api "/api/v1/namespaces/$(jq -r .metadata.namespace <<<"$1")/configmaps" |
        jq -j --argjson pod "$1" --arg name "$2" '
            def expand($vars): gsub("\\$\\((?<name>\\w+)\\)"; $vars[.name] // error("no $(\(.name))"));
            def field: . as $path | $pod | getpath($path | split(".")) // error("no \($path)");
            (.items | map({(.metadata.name): (.data // {})}) | add) as $maps
            | $pod.spec | .containers[], .initContainers[]? | select(.name == $name)
            | (reduce .env[]? as $e ([.envFrom[]? | $maps[.configMapRef.name] // error("no ConfigMap")] | add // {};
                . as $vars | .[$e.name] = if $e.value then $e.value | expand($vars)
                                          else $e.valueFrom.fieldRef.fieldPath | field end)) as $vars
            | ($vars | to_entries[] | "\(.key)=\(.value)"), (.command[], .args[]? | expand($vars))
            | . + "\u0000"'
}

# mount_volumes NAME POD: makes the token's directory and an empty one for each volume, and lists the mounts.
mount_volumes() {
    local namespace account volume target
    read -r namespace account < <(jq -r '"\(.metadata.namespace) \(.spec.serviceAccountName)"' <<<"$2")
    mkdir -p "$1.volumes/account"
    api "/api/v1/namespaces/$namespace/serviceaccounts/$account/token" -H 'Content-Type: application/json' \
        -d '{"spec":{}}' | jq -je .status.token >"$1.volumes/account/token"
    printf %s "$namespace" >"$1.volumes/account/namespace"
    cp "$CLUSTER_DIR/ca.crt" "$1.volumes/account/"
    echo "$PWD/$1.volumes/account /var/run/secrets/kubernetes.io/serviceaccount ro"
    while read -r volume target; do
        install -d -m 777 "$1.volumes/$volume"
        echo "$PWD/$1.volumes/$volume $target rw"
    done < <(jq -r '.spec.containers[0].volumeMounts[]? | "\(.name) \(.mountPath)"' <<<"$2")
    chmod -R a+rX "$1.volumes"
}

# Sets ENTRY to a command that runs another with a container's user and its first variables.
choose_entry() {
    choose_unprivileged
    ENTRY=("${UNPRIVILEGED[@]}" env -i PATH="$PUBLIC/usr/bin:$SYSTEM_PATH" HOME=/
        KUBERNETES_SERVICE_HOST=192.0.2.1 KUBERNETES_SERVICE_PORT=6443)
}

# start_container NAME POD [ARGUMENT]...: like "start", for the pod's container named endpipe.
start_container() {
    local words
    command_line "$2" endpipe >"$1.command"
    mapfile -d '' words <"$1.command"
    mount_volumes "$1" "$2" >"$1.mounts"
    choose_entry
    start "$1" unshare --mount --pid --fork --kill-child "$ROOT/tests/helpers/run-container" "$PWD/$1.mounts" \
        "${ENTRY[@]}" "${words[@]}" "${@:3}"
}

# exec_in NAME COMMAND...: as "kubectl exec" would, with the container's mounts and variables.
exec_in() {
    local variables
    mapfile -d '' variables < <(grep -z '^[A-Z_]*=' "$1.command")
    choose_entry
    nsenter --target "$(pgrep -P "$(<"$1.pid")")" --mount --pid "${ENTRY[@]}" "${variables[@]}" "${@:2}"
}

# stop_container NAME: sends SIGTERM to its process 1, and returns the exit status.
stop_container() {
    local pid
    if pid=$(pgrep -P "$(<"$1.pid")"); then kill -TERM "$pid"; fi
    finish "$1"
}

# kubelet_probe POD (livenessProbe | readinessProbe)
kubelet_probe() {
    curl -fsS -m 5 "http://$(jq -r --arg probe "$2" '.spec.containers[0] | .[$probe].httpGet as $get
        | "192.0.2.1:\(.ports[] | select(.name == $get.port).containerPort)\($get.path)"' <<<"$1")"
}
