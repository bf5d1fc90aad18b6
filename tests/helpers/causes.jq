# A case and a look-alike for every cause of src/why/causes.def, as a dump would hold them. Each is a
# Service called web in a namespace of its own. The dump is taken at 03:00.
#
#   finds(REASON; LEVEL; WORDS; OBJECTS)   the first cause, whose message matches WORDS
#   quiet(REASON; OBJECTS)                 looks like that cause, and draws nothing above a note
#   rather(REASON; OTHER; OBJECTS)         looks like that cause, and draws the other in its place
#
# A case with "ask" is asked in those words. One with "stream" is a saved stream.

def at($time): "2026-12-24T\($time):00Z";
def long_ago: at("01:00");
def object($api; $kind; $name): {apiVersion: $api, $kind, metadata: {$name, uid: $name, creationTimestamp: long_ago}};
def manifest: del(.metadata.uid, .status, .spec.clusterIP, .spec.ipFamilies);
def owned($kind; $name): .metadata.ownerReferences = [{$kind, $name, controller: true}];
def noted($key; $value): .metadata.annotations[$key] = $value;

def node($name; $ready): object("v1"; "Node"; $name) | .metadata.labels = {disk: "hdd", "topology.kubernetes.io/zone": $name}
    | .status = {allocatable: {cpu: "4", memory: "8Gi"}, conditions: [{type: "Ready", status: $ready, lastHeartbeatTime: at("03:00")}]};
def cluster_wide: node("n1"; "True"), node("n2"; "True"),
    (node("n3"; "Unknown") | .status.conditions[0].message = "Kubelet stopped posting node status."
        | .spec.taints = [{key: "node.kubernetes.io/unreachable", effect: "NoSchedule"}]),
    (node("gpu"; "True") | .metadata.labels.gpu = "yes" | .spec.taints = [{key: "team", value: "ml", effect: "NoSchedule"}]),
    (object("storage.k8s.io/v1"; "StorageClass"; "late") | .volumeBindingMode = "WaitForFirstConsumer"),
    (object("v1"; "PersistentVolume"; "small") | .spec = {storageClassName: "static", capacity: {storage: "100Mi"}, accessModes: ["ReadWriteOnce"]}),
    (object("v1"; "PersistentVolume"; "far") | .spec.nodeAffinity.required.nodeSelectorTerms =
        [{matchExpressions: [{key: "topology.kubernetes.io/zone", operator: "In", values: ["gone"]}]}]);

def service: object("v1"; "Service"; "web")
    | .spec = {clusterIP: "10.96.0.10", ipFamilies: ["IPv4"], selector: {app: "web"}, ports: [{name: "http", port: 80, targetPort: 8080}]};
def selecting($labels): service | .spec.selector = $labels;
def manual: service | del(.spec.selector);
def headless: service | .spec.clusterIP = "None";
def alias($name): service | .spec = {type: "ExternalName", externalName: $name};
def balanced: service | .spec.type = "LoadBalancer";
def checked($settings): manual | .metadata.annotations = ($settings | with_entries(.key |= "endpoint-controller/\(.)"));
def checked: checked({enable: "true", targets: "192.0.2.50, 192.0.2.51"});

def template: {metadata: {labels: {app: "web"}}, spec: {containers: [{name: "app", image: "example/web:1", ports: [{name: "http", containerPort: 8080}]}]}};
def workload($kind; $name): object("apps/v1"; $kind; $name) | .spec = {replicas: 1, template: template};
def deployment: workload("Deployment"; "web");
def at_zero: deployment | .spec.replicas = 0;
def daemons: workload("DaemonSet"; "web") | del(.spec.replicas);
def labelled($labels): if .kind == "Pod" then .metadata.labels = $labels else .spec.template.metadata.labels = $labels end;
def container(edit): if .kind == "Pod" then .spec.containers[0] |= edit else .spec.template.spec.containers[0] |= edit end;

def pod($n): object("v1"; "Pod"; "web-\($n)") * template | .spec.nodeName = "n1"
    | .status = {phase: "Running", podIP: "192.0.2.\($n)", conditions: [{type: "Ready", status: "True", lastTransitionTime: long_ago}],
                 containerStatuses: [{name: "app", ready: true, restartCount: 0, state: {running: {startedAt: long_ago}}}]};
def pod: pod(1);
def state(edit): .status.containerStatuses[0] |= edit;
def unready: .status.conditions[0].status = "False" | state(.ready = false);
def waiting($reason): unready | state(.state = {waiting: {$reason}});
def creating: waiting("ContainerCreating") | .status.phase = "Pending" | del(.status.podIP);
def pending: del(.spec.nodeName) | .status = {phase: "Pending"};
def unplaced: pending | .status.conditions = [{type: "PodScheduled", status: "False",
    message: "0/4 nodes are available: 2 Insufficient memory. preemption: none would help"}];
def new: .metadata.creationTimestamp = at("02:59");
def died($reason; $code; $count): state(.restartCount = $count
    | .lastState.terminated = {$reason, exitCode: $code, startedAt: at("02:55"), finishedAt: at("02:57")});
def restarted_at($time): state(.state.running.startedAt = at($time));
def probed($kind; $path; $port): container(.["\($kind)Probe"].httpGet = {$path, $port});
def mounts($volume): .spec.volumes = [{name: "v"} + $volume];
def claims: mounts({persistentVolumeClaim: {claimName: "data"}});
def claim($phase; $class): object("v1"; "PersistentVolumeClaim"; "data")
    | . + {spec: {storageClassName: $class, resources: {requests: {storage: "1Gi"}}}, status: {$phase}};

def warning($kind; $name; $reason; $message): object("v1"; "Event"; "\($name).\($reason)")
    + {type: "Warning", involvedObject: {$kind, $name, uid: $name}, $reason, $message, count: 9, lastTimestamp: at("02:58")};
def warning($reason; $message): warning("Pod"; "web-1"; $reason; $message);
def old: .lastTimestamp = at("02:00");
def liveness_failure: warning("Unhealthy"; "Liveness probe failed: statuscode: 500");
def startup_failure: warning("Unhealthy"; "Startup probe failed: refused");
def looping($reason; $code; $ran_s): probed("liveness"; "/"; 8080) | waiting("CrashLoopBackOff") | died($reason; $code; 7)
    | state(.lastState.terminated |= (.startedAt = (.finishedAt | fromdate - $ran_s | todate)));
def ingress: object("networking.k8s.io/v1"; "Ingress"; "front")
    | .spec.rules = [{http: {paths: [{backend: {service: {name: "web", port: {number: 80}}}}]}}];
def client($address): pod(9) | .metadata.name = "till" | labelled({app: "till"}) | container(.env = [{name: "API", value: $address}]);
def autoscaler($name): object("autoscaling/v2"; "HorizontalPodAutoscaler"; $name) | .spec.scaleTargetRef = {kind: "Deployment", name: "web"};
def scaled_object($spec): object("keda.sh/v1alpha1"; "ScaledObject"; "web") | .spec = {scaleTargetRef: {name: "web"}} + $spec;
def publishing_all: service | .spec.publishNotReadyAddresses = true;
def quota($used): object("v1"; "ResourceQuota"; "team") | .status = {hard: {"requests.cpu": "2"}, used: {"requests.cpu": $used}};

def slice: object("discovery.k8s.io/v1"; "EndpointSlice"; "web-1") | .metadata.labels["kubernetes.io/service-name"] = "web"
    | . + {addressType: "IPv4", endpoints: [{addresses: ["192.0.2.50"]}], ports: [{name: "http", port: 8080}]};
def upstream: .metadata.labels["endpointslice.kubernetes.io/managed-by"] = "endpointslice-controller.k8s.io";
def endpoint_of($pod): ($pod.status.conditions[0].status == "True") as $serving | ($pod.metadata.deletionTimestamp != null) as $terminating
    | {addresses: [$pod.status.podIP], nodeName: $pod.spec.nodeName, targetRef: {kind: "Pod", name: $pod.metadata.name},
       conditions: {ready: ($serving and ($terminating | not)), $serving, $terminating}};
def slice_of(pods): [pods | endpoint_of(.)] as $endpoints | slice | upstream | .endpoints = $endpoints;
def endpoints: object("v1"; "Endpoints"; "web") | .subsets = [{addresses: [{ip: "192.0.2.50"}], ports: [{name: "http", port: 8080}]}];
def hinted($address; $zone): {addresses: [$address], hints: {forZones: [{name: $zone}]}};
def ours($reasons): slice | .metadata.labels["endpoint-controller/job"] = "targets"
    | .endpoints += [{addresses: ["192.0.2.51"], conditions: {ready: false}}] | noted("endpoint-controller/reasons"; $reasons | tojson);
def ours: ours({"192.0.2.51": "backup: not needed"});
def with_problem($reason): noted("endpoint-controller/problems"; [{$reason, message: "as reported"}] | tojson);
def written($outcome): slice | .metadata.namespace = "NAMESPACE" | {type: "APPLY", object: .}, {type: "RESULT", action: "update", $outcome, object: .};

# A deployed Service with a selector gets the slice that Kubernetes would give it, unless it has one.
def published: .[0] as $service
    | if any(.kind == "EndpointSlice" or .unpublished) or ($service.spec.selector and $service.metadata.uid | not) then .
      else . as $all | . + [slice_of($all[] | select(.kind == "Pod" and .status.podIP and .status.phase == "Running" and .spec.nodeName != "n9" and .metadata.namespace == null
          and (.metadata.labels | . + $service.spec.selector == .)))
          | .ports = [$service.spec.ports[] | select(.targetPort | type == "number" or . == "http") | {name, protocol, port: 8080}]
          | .ports[] |= (if .name == "http" and ($service.spec.ports[0].targetPort | type == "number") then .port = $service.spec.ports[0].targetPort else . end)] end;

def finds($reason; $level; $words; objects): {$reason, first: $reason, $level, $words, objects: [objects]};
def quiet($reason; objects): {$reason, is_look_alike: true, objects: [objects]};
def rather($reason; $other; objects): quiet($reason; objects) + {first: $other};

def two_protocols: service | .spec.ports = [{name: "quic", port: 80, protocol: "UDP", targetPort: 8080}, {name: "http", port: 80, protocol: "TCP", targetPort: "www"}];
def service_cases:
    finds("not-found"; "fault"; "does not exist at this time"; {type: "ADDED", object: service}, {type: "DELETED", object: service}) + {ask: "web", stream: true},
    quiet("not-found"; {type: "DELETED", object: service}, {type: "ADDED", object: (service, pod)}) + {ask: "web", stream: true},
    finds("no-service-port"; "fault"; "no port 8080, only http .80/TCP.; 8080 is the pods' port"; service, pod) + {ask: "web:8080"},
    finds("no-service-port"; "suspect"; "set to use web:8080, but that Service has no port 8080"; service, pod, client("http://web:8080/api")),
    quiet("no-service-port"; service, pod, client("image=web:7")),
    quiet("no-service-port"; service, pod, client("postgres://web:1234@db/MARKER --password web:1234")),
    quiet("no-service-port"; service, pod) + {ask: "web:http"},
    quiet("no-service-port"; headless, pod) + {ask: "web:9000"},
    finds("external-name"; "fault"; "Service NAMESPACE/wbe, which does not exist"; alias("wbe.NAMESPACE.svc.cluster.local")),
    finds("external-name"; "suspect"; "the address 192.0.2.1"; alias("192.0.2.1")),
    quiet("external-name"; alias("wbe.NAMESPACE.svc.clusterset.local")),
    finds("service-terminating"; "suspect"; "being deleted"; (service | .metadata.deletionTimestamp = at("02:59")), pod),
    quiet("service-terminating"; (service | .metadata.finalizers = ["example.com/keep"]), pod),
    finds("load-balancer-pending"; "fault"; "no suitable subnets"; balanced, pod, warning("Service"; "web"; "SyncLoadBalancerFailed"; "no suitable subnets")),
    finds("load-balancer-pending"; "suspect"; "no address yet"; balanced, pod, (warning("Service"; "web"; "SyncLoadBalancerFailed"; "x") | old)),
    finds("load-balancer-pending"; "suspect"; "no address yet"; balanced, pod, warning("Service"; "web"; "ClusterIPNotAllocated"; "repairing")),
    quiet("load-balancer-pending"; (balanced | .status.loadBalancer.ingress = [{ip: "192.0.2.80"}]), pod, warning("Service"; "web"; "SyncLoadBalancerFailed"; "x"));

def selector_cases:
    finds("selector-mismatch"; "fault"; "app=wbe .it has app=web"; selecting({app: "wbe"}), deployment, pod),
    finds("selector-mismatch"; "fault"; "no label tier"; (selecting({app: "web", tier: "front"}), deployment | manifest)),
    finds("selector-mismatch"; "suspect"; "no label tier"; (selecting({app: "web", tier: "front"}) | owned("Shop"; "shop")), deployment, pod),
    rather("selector-mismatch"; "no-pods"; selecting({release: "r", part: "web"}), (selecting({part: "queue"}) | .metadata.name = "queue" | manifest),
        (pod | .metadata.name = "queue-1" | labelled({release: "r", part: "queue"}))),
    finds("workload-labels"; "fault"; "its own labels"; selecting({team: "red"}), (deployment | .metadata.labels.team = "red"), pod),
    quiet("workload-labels"; service, (deployment | .metadata.labels.app = "web"), pod),
    finds("other-namespace"; "fault"; "1 does in the namespace NAMESPACE-b"; selecting({only: "there"}),
        (pod | labelled({only: "there"}) | .metadata.namespace = "NAMESPACE-b")),
    rather("other-namespace"; "no-pods"; selecting({also: "there"}),
        ((selecting({also: "there"}) | manifest), (pod | labelled({also: "there"})) | .metadata.namespace = "NAMESPACE-b")),
    finds("no-role"; "fault"; "no pod has the label role=primary.*Pod till is set to use"; selecting({app: "web", role: "primary"}),
        (pod | labelled({app: "web", role: "replica"})), client("web:80")),
    finds("no-role"; "fault"; "role=replica.*Pod till is set to use"; selecting({app: "web", role: "replica"}),
        (pod | labelled({app: "web", role: "primary"})), client("web:80")),
    finds("no-role"; "suspect"; "role=replica"; selecting({app: "web", role: "replica"}),
        (pod | labelled({app: "web", role: "primary"})), (pod(2) | waiting("CrashLoopBackOff"))),
    quiet("no-role"; selecting({app: "web", role: "replica"}), (pod | labelled({app: "web", role: "primary"}))),
    quiet("no-role"; (selecting({app: "web", operator: "leader"}), deployment | manifest)),
    finds("no-pods"; "fault"; "app=nothing, and Ingress front sends requests"; selecting({app: "nothing"}), ingress),
    finds("no-pods"; "suspect"; "app=nothing$"; selecting({app: "nothing"}), client("web")),
    quiet("no-pods"; headless | .spec.selector = {component: "etcd"}),
    quiet("no-pods"; selecting({app: "nothing"}) | owned("Cluster"; "db"));

def workload_cases:
    finds("scaled-to-zero"; "fault"; "zero replicas, and Pod till is set to use"; service, at_zero, client("http://web.NAMESPACE.svc/x")),
    finds("scaled-to-zero"; "suspect"; "zero replicas$"; service, at_zero, autoscaler("web")),
    quiet("scaled-to-zero"; service, at_zero, autoscaler("keda-hpa-web"), ingress),
    finds("scaled-to-zero"; "fault"; "Application shop has scaled it to zero, and Ingress front"; service, (at_zero | owned("Application"; "shop")), ingress),
    finds("scaled-to-zero"; "fault"; "zero replicas"; service, at_zero, scaled_object({minReplicaCount: 2}), autoscaler("keda-hpa-web"), ingress),
    finds("scaled-to-zero"; "fault"; "zero replicas"; service, at_zero, (scaled_object({}) | .status.conditions = [{type: "Ready", status: "False"}]), ingress),
    finds("scaled-to-zero"; "note"; "ScaledObject web has scaled it"; service, (at_zero | owned("Application"; "shop")), scaled_object({}), ingress),
    quiet("scaled-to-zero"; service, at_zero, scaled_object({minReplicaCount: 2, idleReplicaCount: 0}), ingress),
    quiet("scaled-to-zero"; service, at_zero, (scaled_object({minReplicaCount: 2}) | noted("autoscaling.keda.sh/paused-replicas"; "0")), ingress),
    quiet("scaled-to-zero"; service, (at_zero | owned("Revision"; "web-1"))),
    quiet("scaled-to-zero"; service, at_zero, workload("Deployment"; "web-green"), pod),
    finds("no-eligible-node"; "suspect"; "nodeSelector disk=ssd .the label is hdd"; service,
        (daemons | .spec.template.spec.nodeSelector.disk = "ssd" | .status = {observedGeneration: 1, desiredNumberScheduled: 0})),
    quiet("no-eligible-node"; service, (daemons | .status = {observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 1}), pod),
    finds("paused"; "fault"; "paused"; service, (deployment | .spec.paused = true)),
    quiet("paused"; service, (deployment | .spec.paused = true), pod),
    finds("cannot-create-pods"; "fault"; "ResourceQuota team allows 2 of requests.cpu, 1900m is in use, and a pod needs 500m"; service,
        (deployment | container(.resources.requests.cpu = "500m")), quota("1900m")),
    finds("cannot-create-pods"; "degraded"; "serviceaccount \"shop\" not found"; service, (workload("StatefulSet"; "web") | .spec.replicas = 2), pod,
        warning("StatefulSet"; "web"; "FailedCreate"; "serviceaccount \"shop\" not found")),
    quiet("cannot-create-pods"; service, (deployment | container(.resources.requests.cpu = "500m") | .status.replicas = 1), pod, quota("2"),
        warning("Deployment"; "web"; "FailedCreate"; "exceeded quota: team")),
    rather("cannot-create-pods"; "terminating"; service, workload("StatefulSet"; "web"), (pod | unready | .metadata.deletionTimestamp = at("02:50"))),
    finds("second-workload"; "suspect"; "StatefulSet web and StatefulSet worker"; service, (pod | owned("StatefulSet"; "web")), (pod(2) | owned("StatefulSet"; "worker"))),
    finds("second-workload"; "suspect"; "Deployment web and StatefulSet web-cache"; service,
        (pod | owned("ReplicaSet"; "web-5d8f") | .metadata.labels["pod-template-hash"] = "5d8f"), (pod(2) | owned("StatefulSet"; "web-cache"))),
    quiet("second-workload"; service, (pod | owned("StatefulSet"; "web")), (pod(2) | owned("StatefulSet"; "web-canary"))),
    finds("unreadable"; "fault"; "replicas cannot be read"; (service, (deployment | .spec.replicas = "2") | manifest)),
    quiet("unreadable"; (service | manifest), (pod | .status.podIP = "***"));

def placement_cases:
    finds("scheduling-gate"; "fault"; "example.com/queue"; service, (pod | pending | .spec.schedulingGates = [{name: "example.com/queue"}])),
    quiet("scheduling-gate"; service, (pod | .spec.schedulingGates = [])),
    finds("unscheduled"; "fault"; "schedulerName is mine"; service, (pod | pending | .spec.schedulerName = "mine")),
    quiet("unscheduled"; service, pod, (pod(2) | pending | new)),
    finds("unschedulable"; "fault"; "4 of 4 nodes not matching its nodeSelector disk=ssd .the label is hdd"; service, (pod | unplaced | .spec.nodeSelector.disk = "ssd")),
    finds("unschedulable"; "fault"; "1 of 4 nodes with the taint team=ml:NoSchedule"; service, (pod | unplaced
        | .spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms = [{matchExpressions: [{key: "gpu", operator: "Exists"}]}])),
    finds("unschedulable"; "degraded"; "with 4 of cpu in all, where it requests 64"; service, pod, (pod(2) | unplaced | container(.resources.requests.cpu = "64"))),
    finds("unschedulable"; "fault"; "Insufficient memory.$"; service,
        (pod | unplaced | .status.conditions[0].message |= sub(" preemption"; " no new claims to deallocate, preemption"))),
    finds("unschedulable"; "fault"; "asks for 6Gi of memory.*Insufficient memory.$"; service, (pod | unplaced | container(.resources.requests.memory = "6Gi"))),
    finds("unschedulable"; "fault"; "PersistentVolumeClaim data does not exist"; service, (pod | unplaced | claims)),
    finds("unschedulable"; "fault"; "StorageClass fast does not exist"; service, (pod | unplaced | claims), claim("Pending"; "fast")),
    finds("unschedulable"; "fault"; "the PersistentVolume small has only 100Mi"; service, (pod | unplaced | claims), claim("Pending"; "static")),
    finds("unschedulable"; "fault"; "the PersistentVolume small lacks the access mode ReadWriteMany"; service, (pod | unplaced | claims),
        (claim("Pending"; "static") | .spec += {resources: {}, accessModes: ["ReadWriteMany"]})),
    finds("unschedulable"; "fault"; "its claim data, which needs topology.kubernetes.io/zone=gone"; service, (pod | unplaced | claims),
        (claim("Bound"; "late") | .spec.volumeName = "far")),
    finds("unschedulable"; "fault"; "^no node can take it: 4 of 4 nodes not matching"; service, (pod | unplaced | claims | .spec.nodeSelector.disk = "ssd"), claim("Pending"; "late")),
    quiet("unschedulable"; service, pod, warning("FailedScheduling"; "0/4 nodes are available")),
    finds("node-not-ready"; "fault"; "n3, is not ready: Kubelet stopped posting"; service, (pod | unready | .spec.nodeName = "n3")),
    quiet("node-not-ready"; service, pod, (pod(2) | unready | .spec.nodeName = "n3" | .metadata.deletionTimestamp = at("02:50"))),
    finds("node-unknown"; "fault"; "n9, does not exist"; service, (pod | .spec.nodeName = "n9")),
    quiet("node-unknown"; service, ((pod | .spec.nodeName = "n9") | ., slice_of(.)));

def container_cases:
    finds("volume"; "fault"; "secret \"key\" not found"; service, (pod | creating), warning("FailedMount"; "secret \"key\" not found")),
    finds("volume"; "fault"; "configmap \"flags\" not found"; service, (pod | creating | mounts({configMap: {name: "flags"}})),
        warning("FailedMount"; "MountVolume.SetUp failed for volume \"v\" : configmap \"flags\" not found")),
    finds("volume"; "fault"; "mounts the ConfigMap settings, which does not exist"; service, (pod | creating | mounts({configMap: {name: "settings"}})),
        object("v1"; "ConfigMap"; "other")),
    rather("volume"; "starting"; service, (pod | creating), (warning("FailedMount"; "x") | old)),
    rather("volume"; "starting"; service, (pod | creating), (warning("FailedMount"; "x") | .involvedObject.uid = "an earlier pod")),
    rather("volume"; "starting"; service, (pod | creating | mounts({configMap: {name: "settings", optional: true}}))),
    finds("pod-network"; "fault"; "no IP addresses available"; service, (pod | creating), (warning("FailedCreatePodSandBox"; "")
        | {apiVersion: "events.k8s.io/v1", kind, metadata, type, reason, regarding: .involvedObject, note: "no IP addresses available",
           series: {count: 5, lastObservedTime: at("02:59")}})),
    quiet("pod-network"; service, pod, warning("FailedCreatePodSandBox"; "no IP addresses available")),
    finds("image"; "fault"; "example/web:1 .ImagePullBackOff.: Failed to pull image .* unauthorized$"; service, (pod | waiting("ImagePullBackOff")),
        (warning("Failed"; "Failed to pull image \("and so on " * 60)unauthorized") | old)),
    quiet("image"; service, pod, warning("Failed"; "Failed to pull image")),
    finds("starting"; "fault"; "ContainerCreating.$"; service, (pod | creating)),
    finds("starting"; "suspect"; "the pod is new"; service, (pod | creating | new)),
    quiet("starting"; service, pod, (pod(2) | creating | new)),
    finds("cannot-start"; "fault"; "no such file"; service, (pod | waiting("CrashLoopBackOff") | died("StartError"; 128; 3) | state(.lastState.terminated.message = "no such file"))),
    rather("cannot-start"; "crash"; service, (pod | waiting("CrashLoopBackOff") | died("Error"; 1; 3) | state(.lastState.terminated.message = "MARKER"))),
    finds("init-container"; "fault"; "migrate has ended: Error, exit 1"; service, (pod | waiting("PodInitializing")
        | .status.initContainerStatuses = [{name: "migrate", state: {terminated: {reason: "Error", exitCode: 1}}}])),
    quiet("init-container"; service, (pod | .status.initContainerStatuses = [{name: "migrate", restartCount: 4, state: {terminated: {exitCode: 0}}}])),
    finds("crash"; "fault"; "OOMKilled, exit 137, at its memory limit of 64Mi; 9 restarts"; service,
        (pod | waiting("CrashLoopBackOff") | died("OOMKilled"; 137; 9) | probed("liveness"; "/"; 8080) | container(.resources.limits.memory = "64Mi"))),
    finds("crash"; "degraded"; "exit 127 .a command was not found"; service, pod, (pod(2) | waiting("CrashLoopBackOff") | died("Error"; 127; 2))),
    finds("crash"; "fault"; "CrashLoopBackOff"; publishing_all, (pod | waiting("CrashLoopBackOff")), slice_of(pod)),
    finds("crash"; "suspect"; "CrashLoopBackOff"; publishing_all, pod, (pod(2) | waiting("CrashLoopBackOff")), slice_of(pod, pod(2))),
    quiet("crash"; service, pod, (pod(2) | waiting("CrashLoopBackOff") | noted("endpoint-controller/why-ignore"; "image, crash"))),
    finds("liveness-probe"; "suspect"; "killed by its liveness probe .GET /live on port 8080., which allows it 30s to start: .*500"; service,
        (pod | probed("liveness"; "/live?key=MARKER"; 8080) | died("Error"; 137; 4) | restarted_at("02:58")), warning("Unhealthy"; "Liveness probe failed: statuscode: 500")),
    finds("liveness-probe"; "suspect"; "killed by its liveness probe.*; last Completed, exit 0; 4 restarts"; service,
        (pod | probed("liveness"; "/"; 8080) | died("Completed"; 0; 4) | restarted_at("02:58")),
        (warning("Unhealthy"; "Liveness probe failed: statuscode: 500") | .count = 12)),
    finds("liveness-probe"; "fault"; "probably killed by its liveness probe .GET / on port 81.*; the container declares only 8080"; service,
        (pod | probed("liveness"; "/"; 81) | probed("readiness"; "/"; 8080) | unready | died("Error"; 137; 4)), warning("Unhealthy"; "")),
    rather("liveness-probe"; "crash"; service, (pod | probed("liveness"; "/"; 8080) | waiting("CrashLoopBackOff") | died("Error"; 1; 40)
        | state(.lastState.terminated.startedAt = "2026-12-24T02:56:55Z")), warning("Unhealthy"; "Liveness probe failed: refused")),
    quiet("liveness-probe"; service, (pod | probed("liveness"; "/"; 8080) | died("Error"; 137; 1) | restarted_at("02:57"))),
    rather("liveness-probe"; "crash"; service, (pod | probed("liveness"; "/"; 8080) | waiting("CrashLoopBackOff") | died("Error"; 1; 4)),
        (warning("Unhealthy"; "Liveness probe failed: refused") | .count = 1)),
    quiet("liveness-probe"; service, (pod | probed("liveness"; "/"; 8080)), warning("Unhealthy"; "Liveness probe failed: timeout")),
    # The first probe can come at once, and no probe comes before the initial delay.
    finds("liveness-probe"; "fault"; "is killed by its liveness probe.*500; last Completed, exit 0; 7 restarts"; service,
        (pod | looping("Completed"; 0; 1) | container(.livenessProbe.failureThreshold = 1)), liveness_failure),
    finds("liveness-probe"; "fault"; "is killed by its liveness probe"; service, (pod | looping("Completed"; 0; 19)), liveness_failure),
    rather("liveness-probe"; "crash"; service, (pod | looping("Error"; 1; 100) | container(.livenessProbe.initialDelaySeconds = 120)), liveness_failure),
    ((1, 137) as $code | rather("liveness-probe"; "crash"; service,
        (pod | looping("Error"; $code; 1) | container(.livenessProbe.failureThreshold = 1)), liveness_failure)),
    # A slow server fails its startup probe at every start, and may end by itself much later.
    rather("liveness-probe"; "crash"; service, (pod | looping("Error"; 137; 200) | probed("startup"; "/"; 8080)), startup_failure),
    rather("liveness-probe"; "crash"; service, (pod | looping("Completed"; 0; 200) | probed("startup"; "/"; 8080)), (startup_failure | old)),
    finds("liveness-probe"; "fault"; "is killed by its startup probe"; service,
        (pod | looping("Error"; 137; 200) | probed("startup"; "/"; 8080) | container(.startupProbe.timeoutSeconds = 60)), startup_failure),
    finds("liveness-probe"; "fault"; "is killed by its startup probe"; service,
        (pod | looping("Error"; 137; 200) | probed("startup"; "/"; 8080) | .spec.terminationGracePeriodSeconds = 170), startup_failure),
    # In a long back-off, the kubelet drops most Events.
    finds("liveness-probe"; "fault"; "is probably killed by its liveness probe.*; last Completed, exit 0; 7 restarts"; service,
        (pod | looping("Completed"; 0; 30)), (liveness_failure | old)),
    finds("liveness-probe"; "fault"; "is probably killed by its liveness probe.*exit 137"; service,
        (pod | looping("Error"; 137; 110) | probed("startup"; "/"; 8080) | state(.started = false)), (liveness_failure | .lastTimestamp = at("02:50"))),
    finds("liveness-probe"; "fault"; "is probably killed by its startup probe.*exit 143"; service,
        (pod | looping("Error"; 143; 30) | probed("startup"; "/"; 8080)), (startup_failure | old)),
    rather("liveness-probe"; "crash"; service, (pod | looping("Error"; 1; 30)), (liveness_failure | old)),
    rather("liveness-probe"; "crash"; service, (pod | looping("Completed"; 0; 5)), (liveness_failure | old)),
    rather("liveness-probe"; "crash"; service, (pod | looping("Error"; 137; 200)), (liveness_failure | old)),
    rather("liveness-probe"; "crash"; service, (pod | looping("Error"; 137; 30)), (liveness_failure | old | .count = 5)),
    rather("liveness-probe"; "crash"; service, (pod | looping("Completed"; 0; 0) | container(.livenessProbe.failureThreshold = 1)),
        (liveness_failure | .count = 1 | .lastTimestamp = at("02:56"))),
    finds("liveness-probe"; "fault"; "is probably killed by its startup probe"; service, (pod | looping("Error"; 137; 60) | probed("startup"; "/"; 8080)),
        (liveness_failure | old), (startup_failure | .metadata.name = "newer" | .lastTimestamp = at("02:45"))),
    rather("liveness-probe"; "crash"; service, (pod | looping("Error"; 137; 30) | state(.restartCount = 2)), (liveness_failure | old)),
    rather("liveness-probe"; "probe"; service, (pod | probed("liveness"; "/"; 8080) | probed("readiness"; "/"; 8080) | unready | died("Error"; 137; 7)
        | state(.lastState.terminated += {startedAt: at("01:59"), finishedAt: at("02:00")}) | restarted_at("02:00")), (liveness_failure | old)),
    finds("restarting"; "suspect"; "ready now.*Error, exit 1; 5 restarts"; service, (pod | died("Error"; 1; 5) | restarted_at("02:58"))),
    finds("restarting"; "suspect"; "OOMKilled.*50 restarts"; service, (pod | died("OOMKilled"; 137; 50) | restarted_at("02:45")
        | state(.lastState.terminated += {startedAt: at("02:25"), finishedAt: at("02:45")}))),
    quiet("restarting"; service, (pod | died("OOMKilled"; 137; 5))),
    quiet("restarting"; service, (pod | died("Error"; 1; 1) | restarted_at("02:58"))),
    finds("probe"; "fault"; "readiness probe .GET /ready on port 8080. does not pass: statuscode: 503"; service,
        (pod | probed("readiness"; "/ready"; 8080) | unready), warning("Unhealthy"; "Readiness probe failed: statuscode: 503")),
    finds("probe"; "suspect"; "does not pass"; publishing_all, (pod | probed("readiness"; "/ready"; 8080) | unready), slice_of(pod)),
    quiet("probe"; publishing_all, pod, (pod(2) | probed("readiness"; "/ready"; 8080) | unready), slice_of(pod, pod(2))),
    finds("probe"; "degraded"; "does not pass"; service, (pod, (pod(2) | unready) | probed("readiness"; "/health?wait_for=/active"; 8080))),
    finds("probe"; "degraded"; "does not pass"; service, (pod, (pod(2) | unready) | probed("readiness"; "/interactive"; 8080))),
    finds("probe"; "degraded"; "does not pass"; service, (pod, pod(3), (pod(2) | unready) | probed("readiness"; "/leader"; 8080))),
    finds("probe"; "note"; "stands by"; service, (pod, (pod(2) | unready) | probed("readiness"; "/v1/primary?lag=1"; 8080))),
    quiet("probe"; service, (pod, (pod(2) | unready) | probed("readiness"; "/leader"; 8080))),
    quiet("probe"; service, pod, (pod(2) | unready | probed("readiness"; "/"; 8080) | container(.readinessProbe.initialDelaySeconds = 120) | restarted_at("02:58"))),
    finds("probe-port"; "fault"; "port 9000.*declares only 8080"; service, (pod | probed("readiness"; "/"; 9000) | unready)),
    finds("probe-port"; "fault"; "names the port www"; (service, (deployment | probed("readiness"; "/"; "www")) | manifest)),
    quiet("probe-port"; service, (pod | probed("readiness"; "/"; 9000))),
    finds("readiness-gate"; "fault"; "example.com/lb is not set"; service, (pod | .status.conditions[0].status = "False" | .spec.readinessGates = [{conditionType: "example.com/lb"}])),
    quiet("readiness-gate"; service, (pod | .spec.readinessGates = [{conditionType: "lb"}] | .status.conditions += [{type: "lb", status: "True"}])),
    finds("not-ready"; "fault"; "not ready"; service, (pod | unready | del(.status.containerStatuses))),
    quiet("not-ready"; (headless | .spec.publishNotReadyAddresses = true), (pod | unready | new | del(.status.containerStatuses)), slice_of(pod)),
    finds("no-ip"; "fault"; "no IP"; service, (pod | .status = {phase: "Pending"})),
    quiet("no-ip"; service, pod, (pod(2) | .status = {phase: "Pending"} | new)),
    finds("evicted"; "fault"; "low on memory"; service, (pod | .status = {phase: "Failed", reason: "Evicted", message: "low on memory"})),
    quiet("evicted"; service, pod, (pod(2) | .status = {phase: "Failed", reason: "Evicted"})),
    finds("finished"; "fault"; "has finished.*Ingress front"; service, (pod | .status = {phase: "Succeeded"}), ingress),
    quiet("finished"; headless, (pod | .status = {phase: "Succeeded"} | .metadata.labels["job-name"] = "train")),
    finds("terminating"; "fault"; "terminating"; service, (pod | unready | .metadata.deletionTimestamp = at("02:59")), ingress),
    finds("terminating"; "fault"; "terminating"; service, workload("StatefulSet"; "web"), (pod | unready | .metadata.deletionTimestamp = at("02:50"))),
    quiet("terminating"; service, pod, (pod(2) | .metadata.deletionTimestamp = at("02:59"))),
    finds("wrong-family"; "fault"; "no IPv6 address"; (service | .spec.ipFamilies = ["IPv6"]), pod, slice_of(empty)),
    quiet("wrong-family"; (headless | .spec.ipFamilies += ["IPv6"]), pod),
    finds("bad-address"; "fault"; "would refuse its address"; service, (pod | .status.podIP = "127.0.0.1"), slice_of(empty)),
    quiet("bad-address"; service, (pod | .status.podIP = "100.64.0.1"));

def with_port($name; $target): .spec.ports += [{$name, port: 81, targetPort: $target}];
def port_cases:
    finds("no-port"; "fault"; "no port named www"; (service | .spec.ports[0].targetPort = "www"), pod),
    finds("no-port"; "fault"; "no port named www"; (service | .spec.ports[0].targetPort = "www" | with_port("metrics"; 8080)), pod),
    finds("no-port"; "fault"; "no port named admin"; (service | with_port("admin"; "admin")), pod, client("web:81")),
    finds("no-port"; "fault"; "no port named admin"; (service | with_port("admin"; "admin")), pod) + {ask: "web:81"},
    finds("no-port"; "fault"; "no port named www"; two_protocols, (pod | container(.ports += [{containerPort: 8080, protocol: "UDP"}]))) + {ask: "web:80"},
    finds("no-port"; "suspect"; "no port named mesh"; ((service | .spec.ports[0].targetPort = "mesh"),
        (deployment | .spec.template.metadata.annotations["example.com/inject"] = "true") | manifest)),
    quiet("no-port"; (service | with_port("admin"; "admin")), pod, client("web:80")),
    quiet("no-port"; ((service | .spec.ports[0].targetPort = "http"), deployment, (pod | noted("helm.sh/hook"; "test") | container(del(.ports))) | manifest)),
    finds("port-protocol"; "fault"; "declared as UDP"; ((service | .spec.ports[0].targetPort = "http"), (deployment | container(.ports[0].protocol = "UDP")) | manifest)),
    quiet("port-protocol"; service, (pod | container(.ports += [{containerPort: 8080, protocol: "UDP"}]))),
    finds("target-port"; "suspect"; "targetPort 81, but it declares only 8080"; (service | .spec.ports[0].targetPort = 81), pod),
    quiet("target-port"; (service | .spec.ports[0].targetPort = 81), (pod | probed("readiness"; "/"; 81))),
    finds("loopback"; "suspect"; "--host 127.0.0.1, so port 8080"; service, (pod | container(.command = ["sh", "-c", "serve --key MARKER --host 127.0.0.1"]))),
    finds("loopback"; "suspect"; "LISTEN_ADDR=localhost:8080"; (service, (deployment | container(.env = [{name: "LISTEN_ADDR", value: "localhost:8080"}])) | manifest)),
    quiet("loopback"; service, (pod | container(.args = ["--db-host=127.0.0.1", "--metrics-bind-address=127.0.0.1:9090", "--upstream=http://127.0.0.1:8080"]))),
    quiet("loopback"; service, (pod | container(.args = ["--host", "127.0.0.1"]) | probed("readiness"; "/"; 8080)));

def local($field): service | .spec[$field] = "Local";
def slice_cases:
    finds("no-selector"; "fault"; "nobody publishes.*Ingress front"; manual, ingress),
    quiet("no-selector"; manual | owned("Gateway"; "public")),
    finds("not-published"; "fault"; "nobody is publishing"; (service | .unpublished = true), pod),
    quiet("not-published"; (service | manifest), pod),
    finds("stale-slice"; "suspect"; "gone or no longer selected"; service, pod, slice_of(pod, pod(2))),
    quiet("stale-slice"; service, pod, slice_of(pod), (slice | .metadata.name = "web-extra")),
    finds("not-mirrored"; "fault"; "no slice mirrors"; manual, endpoints),
    quiet("not-mirrored"; (manual, endpoints | manifest)),
    finds("leftover-slice"; "suspect"; "had a selector"; manual, (slice | upstream)),
    quiet("leftover-slice"; manual, slice, (slice_of(empty) | .metadata.name = "web-old")),
    finds("none-ready"; "fault"; "no endpoint"; manual, (slice | .endpoints[0].conditions.ready = false)),
    quiet("none-ready"; manual, (slice | .endpoints += [{addresses: ["192.0.2.51"], conditions: {ready: false}}])),
    finds("slice-label"; "fault"; "lacks the label"; manual, (slice | del(.metadata.labels))),
    rather("slice-label"; "no-selector"; manual, (slice | del(.metadata.labels) | .metadata.name = "webadmin-x")),
    finds("slice-headless"; "fault"; "headless"; manual, (slice | .metadata.labels["service.kubernetes.io/headless"] = "")),
    quiet("slice-headless"; (headless | del(.spec.selector)), (slice | .metadata.labels["service.kubernetes.io/headless"] = "")),
    finds("slice-family"; "fault"; "no IPv6 cluster IP"; manual, (slice | .addressType = "IPv6" | .endpoints[0].addresses = ["2001:db8::50"])),
    quiet("slice-family"; checked, ours, (ours | .metadata.name = "web-6" | .addressType = "IPv6" | .endpoints = [{addresses: ["2001:db8::50"]}])),
    finds("slice-address-type"; "fault"; "FQDN"; manual, (slice | .addressType = "FQDN" | .endpoints[0].addresses = ["db.example"])),
    quiet("slice-address-type"; manual, slice, (slice | .metadata.name = "web-2" | .addressType = "FQDN" | .endpoints = [])),
    finds("slice-port"; "fault"; "no port"; manual, (slice | del(.ports))),
    quiet("slice-port"; (headless | del(.spec.selector)), (slice | del(.ports))),
    finds("slice-port-name"; "fault"; "named www"; manual, (slice | .ports[0].name = "www")),
    quiet("slice-port-name"; (manual | del(.spec.ports[0].name)), (slice | .ports[0].name = "")),
    finds("slice-port-protocol"; "fault"; "UDP"; manual, (slice | .ports[0].protocol = "UDP")),
    quiet("slice-port-protocol"; manual, (slice | .ports[0].protocol = "TCP")),
    finds("port-not-published"; "suspect"; "admin"; (manual | with_port("admin"; 81)), slice),
    quiet("port-not-published"; (manual | with_port("admin"; 81)), slice, (slice | .metadata.name = "web-2" | .ports[0].name = "admin")),
    finds("duplicate-address"; "fault"; "192.0.2.1 twice, first for web-2"; service,
        ([(pod(2) | unready | .status.podIP = "192.0.2.1" | .metadata.deletionTimestamp = at("02:00")), pod] | .[], slice_of(.[]))),
    quiet("duplicate-address"; service, ([pod, (pod(2) | unready | .status.podIP = "192.0.2.1" | .metadata.deletionTimestamp = at("02:00"))] | .[], slice_of(.[]))),
    finds("cluster-ip-target"; "fault"; "cluster IP of the Service"; manual, (slice | .endpoints[0].addresses = ["10.96.0.10"])),
    quiet("cluster-ip-target"; (headless | del(.spec.selector)), (slice | .endpoints[0].addresses = ["10.96.0.10"])),
    finds("local-traffic-policy"; "suspect"; "clients on n2 get nothing"; local("internalTrafficPolicy"), pod, client("web:80")),
    finds("local-traffic-policy"; "fault"; "Pod till on n2 is set to use"; local("internalTrafficPolicy"), pod, (client("web:80") | .spec.nodeName = "n2")),
    quiet("local-traffic-policy"; local("internalTrafficPolicy"), pod, (pod(2) | .spec.nodeName = "n2" | .metadata.deletionTimestamp = at("02:59"))),
    quiet("local-traffic-policy"; (local("externalTrafficPolicy") | del(.spec.selector) | .status.loadBalancer.ingress = [{ip: "192.0.2.80"}]
        | .spec += {type: "LoadBalancer", allocateLoadBalancerNodePorts: false}), slice),
    finds("zone-hints"; "degraded"; "zone nowhere"; manual,
        (slice | .endpoints = [hinted("192.0.2.50"; "n1"), hinted("192.0.2.51"; "n2"), hinted("192.0.2.52"; "gpu"), hinted("192.0.2.53"; "nowhere")])),
    quiet("zone-hints"; manual, (slice | .endpoints = [hinted("192.0.2.50"; "n1"), hinted("192.0.2.53"; "nowhere")])),
    finds("other-proxy"; "suspect"; "names mine"; (service | .metadata.labels["service.kubernetes.io/service-proxy-name"] = "mine"), pod),
    quiet("other-proxy"; (service | noted("service.kubernetes.io/service-proxy-name"; "mine")), pod),
    finds("write-failed"; "suspect"; "last write failed"; manual, slice, written("rejected")),
    finds("write-failed"; "suspect"; "last write failed"; manual, slice, (written("rejected") | .object = endpoints)),
    quiet("write-failed"; manual, slice, written("conflict"));

def check_cases:
    finds("not-enabled"; "fault"; "enable"; checked({targets: "192.0.2.50"})),
    quiet("not-enabled"; (service | noted("endpoint-controller/why-ignore"; "crash")), pod),
    finds("not-checked"; "fault"; "not being checked"; checked),
    quiet("not-checked"; checked | manifest),
    finds("target-down"; "degraded"; "no reply"; checked, ours({"192.0.2.51": "timeout: no reply"})),
    finds("target-down"; "fault"; "it is a replica"; checked, (ours({"192.0.2.51": "replica: it is a replica"}) | del(.endpoints[0]))),
    quiet("target-down"; checked({enable: "true", targets: "192.0.2.50, 192.0.2.51", check: "http", role: "primary"}), ours({"192.0.2.51": "status: HTTP 503"})),
    finds("target-failing"; "suspect"; "only because"; checked, ours({"192.0.2.50": "all-down: ready only because no target is healthy"})),
    quiet("target-failing"; checked, ours),
    finds("problem"; "degraded"; "as reported"; checked, (ours | with_problem("TwoPrimaries"))) + {first: "two-primaries"},
    finds("problem"; "suspect"; "as reported"; checked, (ours | with_problem("FromALaterRelease"))) + {first: "from-a-later-release"},
    finds("problem"; "suspect"; "as reported"; checked, (ours({"192.0.2.50": "all-down: kept"}) | with_problem("AllTargetsDown"))) + {first: "all-targets-down"},
    quiet("problem"; checked, (ours | with_problem("AllTargetsDown"))),
    quiet("problem"; checked, (ours | with_problem("NoZones")));

def cases: [service_cases, selector_cases, workload_cases, placement_cases, container_cases, port_cases, slice_cases, check_cases]
    | to_entries[] | "\(.value.reason)-\(.key)" as $name | .value
    | .objects |= (if .[0].type then . else published end
        | map(if .kind then .metadata.namespace //= $name else .object.metadata.namespace = $name end))
    | tojson | gsub("NAMESPACE"; $name) | fromjson | .name = $name;

# An object of a case as a real API server takes it, with 03:00 moved to the present.
def for_a_server: ((now | floor) - (at("03:00") | fromdate)) as $shift
    | walk(if type == "string" and startswith("2026-12-24T") then fromdate + $shift | todate else . end)
    | del(.metadata.deletionTimestamp, .involvedObject.uid, (.spec.clusterIP | select(. != "None")), .spec.ipFamilies)
    | (.metadata.ownerReferences[]? += {apiVersion: "example.com/v1", uid: "u"})
    | (.status.containerStatuses[]?, .status.initContainerStatuses[]?) += {image: "i", imageID: ""}
    | if .spec.template and .kind != "Job" then .spec.selector.matchLabels = .spec.template.metadata.labels
      elif .regarding then empty
      elif .kind == "Event" then .involvedObject.namespace = .metadata.namespace
      elif .kind == "HorizontalPodAutoscaler" then .spec.maxReplicas = 9 | .spec.scaleTargetRef.apiVersion = "apps/v1"
      elif .kind == "StorageClass" then .provisioner //= "example.com/disks"
      elif .kind == "PersistentVolume" then .spec = {capacity: {storage: "1Gi"}, accessModes: ["ReadWriteOnce"], hostPath: {path: "/v"}} + .spec
      elif .kind == "PersistentVolumeClaim" then .spec.accessModes //= ["ReadWriteOnce"] | .spec.resources.requests.storage //= "1Mi"
      elif .kind == "Ingress" then .spec.rules[].http.paths[] += {path: "/", pathType: "Prefix"}
      else . end;
def scaled_objects_definition: object("apiextensions.k8s.io/v1"; "CustomResourceDefinition"; "scaledobjects.keda.sh")
    | .spec = {group: "keda.sh", names: {kind: "ScaledObject", plural: "scaledobjects"}, scope: "Namespaced", versions: [{name: "v1alpha1",
        served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]};

# The causes whose usual harm in causes.def is a note.
def usual_notes: ["not-modelled"];

# What is wrong with the answer to the case, if anything. Notes count only in a case that is about one.
def mistake($answer): . as $case | (.level == "note" or any(usual_notes[]; . == $case.reason)) as $keeps_notes
    | [$answer.causes[] | select(.level != "note" or $keeps_notes)] as $causes
    | select(if $answer == null then true
        elif .first == null then $causes != []
        elif .is_look_alike then $causes[0].reason != .first or any($causes[]; .reason == $case.reason)
        else $causes[0] | .reason != $case.first or .level != $case.level or (.message | test($case.words) | not) end)
    | "\(.name): wanted \(.level // "") \(.first // "nothing") \(.words // ""), and got \($causes | map("\(.level) \(.reason): \(.message)"))";
