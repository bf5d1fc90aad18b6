# shellcheck shell=bash
# Stands in for the kubelet: runs a container of a real Pod object from the programs installed under
# $PUBLIC/usr, as process 1, unprivileged, on a read-only root, with the pod's own command,
# arguments, environment and ServiceAccount token. It shares the test's network.

# pod_of NAMESPACE [INDEX]: a pod that the Deployment's controller made.
pod_of() {
    api "/api/v1/namespaces/$1/pods" | jq -ce --argjson index "${2:-0}" '.items[$index]'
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

# start_container NAME POD [ARGUMENT]...: like "start", for the pod's container named endpipe.
start_container() {
    local words namespace account
    command_line "$2" endpipe >"$1.command"
    mapfile -d '' words <"$1.command"
    read -r namespace account < <(jq -r '"\(.metadata.namespace) \(.spec.serviceAccountName)"' <<<"$2")
    mkdir -p "$1.secrets"
    api "/api/v1/namespaces/$namespace/serviceaccounts/$account/token" -H 'Content-Type: application/json' \
        -d '{"spec":{}}' | jq -je .status.token >"$1.secrets/token"
    printf %s "$namespace" >"$1.secrets/namespace"
    cp "$CLUSTER_DIR/ca.crt" "$1.secrets/"
    choose_unprivileged
    # shellcheck disable=SC2016 # for the inner shell, in a mount namespace of its own
    start "$1" unshare --mount --pid --fork --kill-child bash -ec '
        umask 022
        mount -t tmpfs -o mode=755 secrets /var/run
        install -D -m 644 -t /var/run/secrets/kubernetes.io/serviceaccount "$0"/*
        for point in $(findmnt -no TARGET -T /tmp) / /var/run; do mount -o remount,bind,ro "$point"; done
        cd /
        exec "$@"' "$PWD/$1.secrets" "${UNPRIVILEGED[@]}" env -i HOME=/ PATH="$PUBLIC/usr/bin:$SYSTEM_PATH" \
        KUBERNETES_SERVICE_HOST=192.0.2.1 KUBERNETES_SERVICE_PORT=6443 "${words[@]}" "${@:3}"
}

# stop_container NAME: sends SIGTERM to its process 1, and returns the exit status.
stop_container() {
    local pid
    if pid=$(pgrep -P "$(<"$1.pid")"); then kill -TERM "$pid"; fi
    finish "$1"
}

# probe POD (livenessProbe | readinessProbe)
probe() {
    curl -fsS -m 5 "http://192.0.2.1:$(jq -r --arg probe "$2" '.spec.containers[0] | .[$probe].httpGet as $get
        | "\(.ports[] | select(.name == $get.port).containerPort)\($get.path)"' <<<"$1")"
}
