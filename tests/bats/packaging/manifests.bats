#!/usr/bin/env bats
# What can be said of the chart, the kustomizations, the systemd unit and the workflow with no cluster.

load ../../helpers/common

as_json() { kubectl label --local -f - unused- -o json | jq -c '.items[]? // .'; }

# render VALUE=SETTING...: the chart's objects, one a line.
render() {
    local IFS=,
    must helm template endpipe "$ROOT/deploy/chart" --kube-version 1.29.0 --namespace home \
        --set image.repository=registry.example/endpipe --set "$*" | as_json
}

kustomized() { must kubectl kustomize "$ROOT/deploy/kubernetes/$1" | as_json; }

# What the roles on stdin grant, one "KIND VERB GROUP/RESOURCE" a line.
rights() {
    jq -r '.kind as $kind | .rules[]? | "\($kind) \(.verbs[]) \(.apiGroups[])/\(.resources[])\(if .resourceNames then " by name" else "" end)"' | sort
}

part() { jq -c --arg part "$1" 'select(.metadata.labels["app.kubernetes.io/component"] == $part)'; }

EVERYTHING=(pipelines.{slices,endpoints,public-endpoints,cosmos}.enabled=true flightRecorder.enabled=true)

@test "the chart and the kustomizations grant the same rights, and run the same commands with the same privileges" {
    local name widen container='.spec.template.spec | select(.) | [.hostNetwork, (.containers[] | .command, .securityContext, .livenessProbe)]'
    render "${EVERYTHING[@]}" >chart
    for name in targets slices endpoints public-endpoints cosmos disconnect; do
        kustomized "$name" >objects
        rights <objects | grep 'ClusterRole watch /services'
        # The kustomization of disconnect names its two Leases cluster-wide, since they are not in its namespace.
        # It cannot name its DaemonSet: see its role.yaml.
        [[ $name == disconnect ]] && widen='/leases/s/^Role /ClusterRole /; /daemonsets/s/ by name//' || widen=''
        assert_equal "$(part "$name" <chart | rights | sed "$widen" | sort)" "$(rights <objects)"
        assert_equal "$(part "$name" <chart | jq -cS "$container")" "$(jq -cS "$container" objects)"
        assert_equal "$(jq -r '.spec.template.spec.containers[]?.command[]' objects)" "endpipe-$name"
    done
    assert_equal "$(jq -r '.spec.template.spec.containers[]?.resources.limits.memory' chart | uniq -c | xargs)" "7 512Mi"
}

@test "the targets kustomization has the chart's resources, and so its memory limit" {
    local resources='.spec.template.spec.containers[]?.resources'
    assert_equal "$(kustomized targets | jq -cS "$resources")" "$(render replicas=2 | part targets | jq -cS "$resources")"
}

@test "the recorder and a shadow may only list and watch, and disconnect may also read its own DaemonSet and write its own Leases" {
    render "${EVERYTHING[@]}" pipelines.slices.options.dry-run=true pipelines.targets.options.shadow=true >chart
    for name in recorder slices targets; do
        assert_equal "$(part "$name" <chart | rights | cut -d ' ' -f 2 | sort -u | xargs)" "list watch"
    done
    assert_equal "$(part disconnect <chart | rights | grep -v ' list \| watch ')" \
        "$(printf 'Role %s by name\n' 'get apps/daemonsets' {create,get,patch}' coordination.k8s.io/leases' | sort)"
}

@test "with namespaces, targets has nothing cluster-wide, and the others only a view of Nodes" {
    render 'namespaces={shop,billing}' >chart
    assert_equal "$(jq -r '.metadata.namespace // .kind' chart | sort -u | xargs)" "billing home shop"
    render 'namespaces={shop}' readNodes=true "${EVERYTHING[@]}" >chart
    assert_equal "$(rights <chart | grep ^ClusterRole | uniq -c | xargs)" "4 ClusterRole list /nodes 4 ClusterRole watch /nodes"
}

# shellcheck disable=SC2016 # the kubelet would expand $(HOME)
@test "options reach the pipeline as they were written" {
    printf '%s\n' 'pipelines: {targets: {options: {max-probes: 1000000, prober: "echo $(HOME): \"#1\"", quiet: true}}}' >values.yaml
    helm template x "$ROOT/deploy/chart" --set image.repository=r,image.tag=20261224,disconnect.enabled=false -f values.yaml | as_json >chart
    run -0 jq -r '.spec.template.spec.containers[]? | .image, .args[:3][]' chart
    assert_output 'r:20261224
--max-probes=1000000
--prober=echo $$(HOME): "#1"
--quiet=true'
}

@test "a wrong value is refused, by name" {
    local setting
    for setting in alow=any allow=192.0.2.0/24 'allow={office}' 'namespaces={Shop}' pipelines.slice.enabled=true \
        flightRecorder=true recordings.maxSize=lots pipelines.targets.options.namespace=shop image.repository=; do
        run -1 helm template x "$ROOT/deploy/chart" --set image.repository=r --set "$setting"
        setting=${setting%=*} && setting=${setting%.enabled}
        assert_output --regexp "Error: .*${setting##*.}"
    done
}

@test "the chart has the programs' version, and the alert rules of deploy/alerts.yaml" {
    local version
    version=$(k8s-watch --version | cut -d ' ' -f 3)
    assert_equal "$(grep -ciE "^(app)?version: $version$" "$ROOT/deploy/chart/Chart.yaml")" 2
    render alerts.enabled=true alerts.labels.release=mine >chart
    { printf 'apiVersion: v1\nkind: Rules\nmetadata: {name: x}\n' && cat "$ROOT/deploy/alerts.yaml"; } | as_json >rules
    assert_equal "$(jq -cS 'select(.kind == "PrometheusRule" and .metadata.labels.release == "mine").spec.groups' chart)" \
        "$(jq -cS .groups rules)"
}

@test "each pipeline has a PodMonitor, and EndpipeStalled can fire before the pod is restarted" {
    render podMonitor.enabled=true alerts.enabled=true flightRecorder.enabled=true >chart
    for name in targets recorder disconnect; do
        part "$name" <chart | jq -s '(.[].spec.template // empty) as $pod | .[] | select(.kind == "PodMonitor").spec
            | .selector.matchLabels as $wanted | .podMetricsEndpoints[0].port as $port
            | ($pod.metadata.labels | contains($wanted)) and $pod.spec.containers[0].ports[0].name == $port' | grep -x true
    done
    # /healthz fails after 30 s of silence, and the kubelet by default restarts at the third failure, 10 s apart.
    jq -s 'def seconds: (.[:-1] | tonumber) * {s: 1, m: 60}[.[-1:]];
        (.[].spec.groups[]?.rules[] | select(.alert == "EndpipeStalled")) as $rule
        | first(.[].spec.podMetricsEndpoints[]?.interval | seconds) as $scrape
        | first(.[].spec.template.spec.containers[]?.livenessProbe) as $probe
        | ($rule.expr | capture("> (?<n>[0-9]+)").n | tonumber) + ($rule.for // "0s" | seconds) + $scrape
            < 30 + (($probe.failureThreshold // 3) - 1) * ($probe.periodSeconds // 10)' chart | grep -x true
}

@test "the kustomizations' shared base cannot be applied alone" {
    run -1 --separate-stderr kubectl kustomize "$ROOT/deploy/kubernetes/base"
    assert_output ""
}

@test "systemd finds no fault in the unit, and rates it as hardened" {
    local name
    for name in targets disconnect; do
        run -0 env SYSTEMD_UNIT_PATH="$ROOT/deploy/systemd:" systemd-analyze verify --man=no "endpipe@$name.service"
        assert_output ""
    done
    systemd-analyze security --offline=true --threshold=20 "$ROOT/deploy/systemd/endpipe@.service"
}

@test "actionlint finds no fault in the release workflow" {
    actionlint "$ROOT"/.github/workflows/*.yaml
}
