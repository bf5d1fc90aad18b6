# shellcheck shell=bash
# For the tests of self-registration under the Service "hook", beside the upstream controllers.

# They stay for the rest of the file.
controllers_up() {
    [[ ! -f $CLUSTER_DIR/controllers.pid ]] || return 0
    node node-1 zone-a | put
    cluster start-controllers endpoints-controller,endpointslice-controller,endpointslice-mirroring-controller
}

# register POD ADDRESS [VARIABLE=VALUE]...: runs the pipeline in place of the calling process.
register() {
    exec env "ENDPIPE_SERVICE=$NS/hook" ENDPIPE_PORTS=http=8080 "ENDPIPE_POD=$1" "ENDPIPE_POD_IP=$2" \
        "${@:3}" "$PIPELINES/self-register"
}

register_once() { register "$@" ENDPIPE_ONCE=1; }

endpoints_object() { api "/api/v1/namespaces/$NS/endpoints/$1"; }
selector_of() { api "/api/v1/namespaces/$NS/services/$1" | jq -c .spec.selector; }

# "NAME=ADDRESS" for the Endpoints and each slice of the Service hook.
registered_addresses() {
    { api "/api/v1/namespaces/$NS/endpoints" | jq -c '.items[]' && slices_of hook; } |
        jq -rs 'map("\(.metadata.name)=\([.subsets[]?.addresses[]?.ip, .endpoints[]?.addresses[]] | join(","))") | join(" ")'
}

holder_is() { prints "hook=$1 hook=$1" registered_addresses; }

# The uid and version of what is registered.
versions() { { endpoints_object hook && slices_of hook; } | jq -r '.metadata | .uid, .resourceVersion'; }

# The fewest ready addresses that the Endpoints, or the slices together, ever had in a stream.
fewest_ready() {
    jq -n '[foreach (inputs | select(.object)) as $r ({};
            .[$r.object.kind][$r.object.metadata.name] = ([$r | select(.type != "DELETED").object
                | .subsets[]?.addresses[]?, (.endpoints[]? | select(.conditions.ready))] | length);
            .[] | add)] | min' "$1"
}
