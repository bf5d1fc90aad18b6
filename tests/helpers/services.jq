# Broken and healthy Services, each called web in a namespace of its own. A case has the objects to
# create and, if it is broken, the first cause that must be named. "late" objects are created once
# the controllers have stopped. A pod's "state" annotation tells "kubelet" what to report.

def service: {apiVersion: "v1", kind: "Service", metadata: {name: "web"},
    spec: {selector: {app: "web"}, ports: [{name: "http", port: 80, targetPort: 8080}]}};
def manual: service | del(.spec.selector);
def checked($notes): manual | .metadata.annotations = ($notes | with_entries(.key |= "endpoint-controller/\(.)"));
def template: {metadata: {labels: {app: "web"}}, spec: {nodeName: "node-1",
    containers: [{name: "app", image: "example/web:1", ports: [{name: "http", containerPort: 8080}]}]}};
def workload($kind; $name; edit): (template | edit) as $template
    | {apiVersion: "apps/v1", $kind, metadata: {$name},
       spec: {selector: {matchLabels: $template.metadata.labels}, $template}};
def deployment(edit): workload("Deployment"; "web"; edit) | .spec.replicas = 2;
def deployment: deployment(.);
def daemons(edit): workload("DaemonSet"; "web"; del(.spec.nodeName) | edit);
def pod($name; edit): template | edit | . + {apiVersion: "v1", kind: "Pod"} | .metadata.name = $name;
def state($name): .metadata.annotations.state = $name;
def init: .spec.initContainers = [{name: "migrate", image: "example/migrate"}];
def slice: {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4",
    metadata: {name: "web-1", labels: {"kubernetes.io/service-name": "web"}},
    endpoints: [{addresses: ["192.0.2.50"]}], ports: [{name: "http", port: 8080}]};
def endpoints: {apiVersion: "v1", kind: "Endpoints", metadata: {name: "web"},
    subsets: [{addresses: [{ip: "192.0.2.50"}], ports: [{name: "http", port: 8080}]}]};
# It shows that somebody relies on the Service.
def ingress: {apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: {name: "front"},
    spec: {defaultBackend: {service: {name: "web", port: {number: 80}}}}};
def hinted($address; $zone): {addresses: [$address], hints: {forZones: [{name: $zone}]}};

def fault($name; $reason; $words; objects): {$name, cause: "fault \($reason)", $words, objects: [objects]};
def suspect($name; $reason; $words; objects): fault($name; $reason; $words; objects) | .cause = "suspect \($reason)";
def degraded($name; $reason; $words; objects): fault($name; $reason; $words; objects) | .cause = "degraded \($reason)";
def healthy($name; objects): {name: "ok-\($name)", objects: [objects]};

def cases:
    fault("typo"; "selector-mismatch"; "app=wbe .it has app=web"; (service | .spec.selector.app = "wbe"), deployment),
    fault("extra-label"; "selector-mismatch"; "no label tier"; (service | .spec.selector.tier = "front"), deployment),
    fault("own-labels"; "workload-labels"; "its own labels"; (service | .spec.selector = {team: "red"}),
        (deployment | .metadata.labels.team = "red")),
    fault("elsewhere"; "other-namespace"; "1 does in the namespace no-pods"; service | .spec.selector = {only: "there"}),
    fault("no-pods"; "no-pods"; "app=nothing"; (service | .spec.selector.app = "nothing"), ingress,
        pod("stray"; .metadata.labels = {only: "there"})),
    fault("zero"; "scaled-to-zero"; "zero"; service, (deployment | .spec.replicas = 0), ingress),
    suspect("zero-set"; "scaled-to-zero"; "zero"; service, (workload("StatefulSet"; "web"; .) | .spec.replicas = 0)),
    fault("quota"; "cannot-create-pods"; "ResourceQuota none allows 0 of pods";
        {apiVersion: "v1", kind: "ResourceQuota", metadata: {name: "none"}, spec: {hard: {pods: "0"}},
         status: {hard: {pods: "0"}, used: {pods: "0"}}}, service, deployment),
    fault("no-class"; "cannot-create-pods"; "PriorityClass"; service, deployment(.spec.priorityClassName = "absent")),
    suspect("no-node-fits"; "no-eligible-node"; "nodeSelector gpu=yes"; service, daemons(.spec.nodeSelector.gpu = "yes")),
    fault("paused"; "paused"; "paused"; service, (deployment | .spec.paused = true)),
    suspect("two-workloads"; "second-workload"; "Deployment web and Deployment worker"; service, deployment,
        workload("Deployment"; "worker"; .metadata.labels.part = "worker")),
    fault("unschedulable"; "unschedulable"; "Insufficient memory"; service, deployment(del(.spec.nodeName) | state("unschedulable"))),
    fault("no-scheduler"; "unscheduled"; "no scheduler"; service, deployment(del(.spec.nodeName) | state("untouched"))),
    fault("scheduling-gate"; "scheduling-gate"; "example.com/queue"; service,
        deployment(del(.spec.nodeName) | .spec.schedulingGates = [{name: "example.com/queue"}] | state("untouched"))),
    fault("image"; "image"; "example/web:1 .ImagePullBackOff"; service, deployment(state("ImagePullBackOff"))),
    fault("config"; "cannot-start"; "CreateContainerConfigError"; service, deployment(state("CreateContainerConfigError"))),
    fault("creating"; "starting"; "ContainerCreating"; service, deployment(state("stuck"))),
    fault("crash"; "crash"; "OOMKilled, exit 137; 9 restarts"; service, deployment(state("crash"))),
    degraded("one-crashes"; "crash"; "exit 137"; service, deployment, pod("web-odd"; state("crash"))),
    fault("init-crash"; "init-container"; "migrate is in CrashLoopBackOff"; service, deployment(init | state("init-crash"))),
    fault("init-waits"; "init-container"; "migrate has not finished"; service, deployment(init | state("init-runs"))),
    fault("probe"; "probe-port"; "readiness probe .*port 9000"; service,
        deployment(.spec.containers[0].readinessProbe.httpGet.port = 9000 | state("unready"))),
    fault("gate"; "readiness-gate"; "example.com/lb is not set"; service,
        deployment(.spec.readinessGates = [{conditionType: "example.com/lb"}] | state("gated"))),
    fault("node-down"; "node-not-ready"; "node-3"; service, deployment(.spec.nodeName = "node-3" | state("gated"))),
    fault("node-gone"; "node-unknown"; "node-9"; service, deployment(.spec.nodeName = "node-9")),
    fault("evicted"; "evicted"; "Evicted"; service, pod("web-1"; state("evicted"))),
    fault("finished"; "finished"; "has finished"; service, pod("web-1"; state("finished")), ingress),
    fault("family"; "wrong-family"; "no IPv6 address"; (service | .spec.ipFamilies = ["IPv6"]), deployment),
    fault("port-name"; "no-port"; "no port named www"; (service | .spec.ports[0].targetPort = "www"), deployment),
    suspect("port-number"; "target-port"; "targetPort 81, .* 8080"; (service | .spec.ports[0].targetPort = 81), deployment),
    fault("port-protocol"; "port-protocol"; "declared as UDP"; (service | .spec.ports[0].targetPort = "http"),
        deployment(.spec.containers[0].ports[0].protocol = "UDP")),
    fault("no-selector"; "no-selector"; "nobody publishes"; manual, deployment, ingress),
    fault("slice-port-name"; "slice-port-name"; "named www"; manual, (slice | .ports[0].name = "www")),
    fault("slice-unnamed-port"; "slice-port-name"; "has no name"; manual, (slice | del(.ports[0].name))),
    fault("slice-protocol"; "slice-port-protocol"; "UDP"; manual, (slice | .ports[0].protocol = "UDP")),
    fault("slice-no-port"; "slice-port"; "no port"; manual, (slice | del(.ports))),
    fault("slice-label"; "slice-label"; "lacks the label"; manual, (slice | del(.metadata.labels))),
    fault("slice-headless"; "slice-headless"; "headless"; manual, (slice | .metadata.labels["service.kubernetes.io/headless"] = "")),
    fault("slice-family"; "slice-family"; "no IPv6 cluster IP"; manual,
        (slice | .addressType = "IPv6" | .endpoints[0].addresses = ["2001:db8::50"])),
    fault("slice-fqdn"; "slice-address-type"; "FQDN"; manual, (slice | .addressType = "FQDN" | .endpoints[0].addresses = ["db.example"])),
    fault("slice-unready"; "none-ready"; "no endpoint"; manual, (slice | .endpoints[0].conditions.ready = false)),
    suspect("second-port"; "port-not-published"; "admin"; (manual | .spec.ports += [{name: "admin", port: 81}]), slice),
    fault("mirrored-port"; "slice-port-name"; "named www"; manual, (endpoints | .subsets[0].ports[0].name = "www")),
    fault("skip-mirror"; "not-mirrored"; "skip-mirror"; manual,
        (endpoints | .metadata.labels["endpointslice.kubernetes.io/skip-mirror"] = "true")),
    fault("cluster-ip"; "cluster-ip-target"; "ok-plain/web"; manual, (slice | .endpoints[0].addresses = ["10.96.0.77"])),
    suspect("internal-local"; "local-traffic-policy"; "clients on node-1 get nothing";
        (service | .spec.internalTrafficPolicy = "Local"), deployment(.spec.nodeName = "node-2")),
    fault("local-no-node"; "local-traffic-policy"; "no endpoint is on a node"; (manual | .spec.internalTrafficPolicy = "Local"), slice),
    suspect("external-local"; "local-traffic-policy"; "arrives at node-1 is dropped";
        (service | .spec += {type: "NodePort", externalTrafficPolicy: "Local"}), deployment(.spec.nodeName = "node-2")),
    degraded("hints"; "zone-hints"; "zone-z"; (manual | .spec.trafficDistribution = "PreferClose"),
        (slice | .endpoints = [hinted("192.0.2.50"; "zone-a"), hinted("192.0.2.51"; "zone-b"), hinted("192.0.2.52"; "zone-z")])),
    suspect("other-proxy"; "other-proxy"; "mine"; (service | .metadata.labels["service.kubernetes.io/service-proxy-name"] = "mine"), deployment),
    suspect("no-balancer"; "load-balancer-pending"; "no address"; (service | .spec.type = "LoadBalancer"), deployment),
    fault("alias"; "external-name"; "ok-plain/wbe"; service | .spec = {type: "ExternalName", externalName: "wbe.ok-plain.svc.cluster.local"}),
    fault("not-checked"; "not-checked"; "not being checked"; checked({enable: "true", targets: "192.0.2.50"})),
    fault("not-enabled"; "not-enabled"; "enable"; checked({targets: "192.0.2.50"})),
    fault("bad-setting"; "bad-setting"; "timeout"; checked({enable: "true", targets: "192.0.2.50", timeout: "1,5s"})),
    suspect("leftover"; "leftover-slice"; "had a selector"; service, deployment) + {late: [service | .spec = {selector: null}]},
    fault("no-controller"; "not-published"; "nobody is publishing"; deployment) + {late: [service]},
    suspect("stale-port"; "stale-slice"; "port 8080, where targetPort gives 9090"; service, deployment(del(.spec.containers[0].ports)))
        + {late: [service | .spec.ports[0].targetPort = 9090]},

    healthy("plain"; (service | .spec.clusterIP = "10.96.0.77"), deployment),
    healthy("named-port"; (service | .spec.ports[0].targetPort = "http"), deployment),
    healthy("undeclared-port"; service, deployment(del(.spec.containers[0].ports))),
    healthy("sidecar-port"; (service | .spec.ports[0].targetPort = "mesh"), deployment(init
        | .spec.initContainers[0] += {restartPolicy: "Always", ports: [{name: "mesh", containerPort: 15001}]})),
    healthy("udp"; (service | .spec.ports[0].protocol = "UDP"), deployment(.spec.containers[0].ports[0].protocol = "UDP")),
    healthy("headless"; (service | .spec.clusterIP = "None" | del(.spec.ports)), workload("StatefulSet"; "web"; .)),
    healthy("peers"; (service | .spec += {clusterIP: "None", publishNotReadyAddresses: true}), deployment(state("unready"))),
    healthy("node-port"; (service | .spec.type = "NodePort"), deployment),
    healthy("balancer"; (service | .spec += {type: "LoadBalancer", externalTrafficPolicy: "Local"}
        | .status.loadBalancer.ingress = [{ip: "192.0.2.80"}]), deployment),
    healthy("local"; (service | .spec.internalTrafficPolicy = "Local"), pod("web-1"; .), pod("web-2"; .spec.nodeName = "node-2")),
    healthy("prefer-close"; (service | .spec.trafficDistribution = "PreferClose"), deployment),
    healthy("auto-hints"; (service | .metadata.annotations["service.kubernetes.io/topology-mode"] = "Auto"), deployment),
    healthy("dual-stack"; (service | .spec.ipFamilyPolicy = "RequireDualStack"), deployment(state("dual-stack"))),
    healthy("canary"; service, deployment, workload("Deployment"; "web-canary"; .metadata.labels.track = "canary")),
    healthy("blue-green"; service, deployment, (workload("Deployment"; "web-green"; .metadata.labels.slot = "green") | .spec.replicas = 0)),
    healthy("rollout"; service, deployment, pod("web-new"; state("ContainerCreating")), pod("web-old"; state("evicted"))),
    healthy("slice"; manual, slice),
    healthy("endpoints"; manual, endpoints),
    healthy("alias"; service | .spec = {type: "ExternalName", externalName: "web.ok-plain.svc.cluster.local"}),
    healthy("outside"; service | .spec = {type: "ExternalName", externalName: "db.example"});

def objects(part): cases | .name as $namespace | part[]? | .metadata.namespace = $namespace;

# The status that a kubelet, or the scheduler, would write for pod number $n.
def kubelet($n):
    def long_ago: "2020-01-01T00:00:00Z";
    def conditions($ready): [{type: "PodScheduled", status: "True"}, {type: "Ready", status: $ready}];
    def container($name; $state): {$name, $state, ready: false, restartCount: 0, image: "example", imageID: ""};
    def waits($name; $reason): container($name; {waiting: {$reason, message: "MARKER-message"}});
    def crashes($name): waits($name; "CrashLoopBackOff") + {restartCount: 9, lastState: {terminated: {reason: "OOMKilled", exitCode: 137}}};
    (.metadata.annotations.state // "ready") as $state | "198.18.1.\($n + 1)" as $ip
    | {phase: "Running", podIP: $ip, podIPs: [{$ip}], conditions: conditions("False"),
       containerStatuses: [container("app"; {running: {}})]}
    | if $state == "untouched" then {phase: "Pending", startTime: long_ago}
      elif $state == "stuck" then . + {phase: "Pending", startTime: long_ago, containerStatuses: [waits("app"; "ContainerCreating")]}
      elif $state == "unschedulable" then {phase: "Pending", conditions: [{type: "PodScheduled", status: "False",
          reason: "Unschedulable", message: "0/3 nodes are available: 3 Insufficient memory."}]}
      elif $state == "unready" then .
      elif $state == "gated" then .containerStatuses[0].ready = true
      elif $state == "crash" then .containerStatuses = [crashes("app")]
      elif $state == "evicted" then {phase: "Failed", reason: "Evicted", message: "The node was low on memory."}
      elif $state == "finished" then {phase: "Succeeded"}
      elif $state | startswith("init-") then . + {phase: "Pending", startTime: long_ago} | .containerStatuses = [waits("app"; "PodInitializing")]
          | .initContainerStatuses = [if $state == "init-crash" then crashes("migrate") else container("migrate"; {running: {}}) end]
      elif $state | test("^[A-Z]") then .phase = "Pending" | .containerStatuses = [waits("app"; $state)]
      else .conditions = conditions("True") | .containerStatuses[0].ready = true
          | if $state == "dual-stack" then .podIPs += [{ip: "2001:db8::1:\($n + 1)"}] else . end
      end;
