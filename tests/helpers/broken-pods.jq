# Workloads that a real kubelet or scheduler breaks, each behind a Service of its name. $image is the
# image of tests/tools/pod-workload.c. "container" and "pod" are added to the template. "fault" is the
# word that kubectl why must give, and "says" is a regular expression for its message.

def probe($port): {httpGet: {port: $port}, timeoutSeconds: 10};
def answers($status): {args: ["serve", "8080", $status], readinessProbe: probe(8080)};

def healthy: {name: "healthy", container: answers("200")};

def restarting: [
    {name: "crashing", fault: "crash", says: "Error, exit 3; [0-9]+ restart",
     container: {args: ["crash"], readinessProbe: probe(8080)}},
    {name: "out-of-memory", fault: "crash", says: "OOMKilled, exit 137, at its memory limit of 48Mi",
     container: {args: ["fill-memory"], readinessProbe: probe(8080), resources: {limits: {memory: "48Mi"}}}},
    {name: "killed", fault: "liveness-probe", says: "is killed by its liveness probe.*500; last Completed, exit 0;",
     container: (answers("500") + {livenessProbe: (probe(8080) + {failureThreshold: 1})})},
    {name: "no-command", fault: "cannot-start", says: "/absent: no such file", container: {command: ["/absent"]}},
    {name: "failed-init", fault: "init-container", says: "init container prepare .*exit 3",
     pod: {initContainers: [{name: "prepare", $image, args: ["crash"]}]}}
];

def stuck: [
    {name: "web", fault: "probe", says: "readiness probe .*503", container: answers("503")},
    {name: "wrong-port", fault: "probe-port", says: "8081.*declares only 8080",
     container: (answers("200") + {readinessProbe: probe(8081)})},
    {name: "no-secret", fault: "cannot-start", says: "secret \"absent\" not found",
     container: {envFrom: [{secretRef: {name: "absent"}}]}},
    {name: "no-volume", fault: "volume", says: "configmap \"absent\" not found",
     container: {volumeMounts: [{name: "settings", mountPath: "/settings"}]},
     pod: {volumes: [{name: "settings", configMap: {name: "absent"}}]}},
    {name: "no-image", fault: "image", says: "cannot pull its image registry.example/absent:1",
     container: {image: "registry.example/absent:1"}},
    {name: "too-big", fault: "unschedulable", says: "requests 100.*Insufficient cpu\\.$",
     container: {resources: {requests: {cpu: "100"}}}}
];

def cases: restarting + stuck;

# The Service and the Deployment of one case.
def manifests: {app: .name} as $labels
    | {apiVersion: "v1", kind: "Service", metadata: {name}, spec: {selector: $labels, ports: [{port: 80, targetPort: 8080}]}},
      {apiVersion: "apps/v1", kind: "Deployment", metadata: {name},
       spec: {selector: {matchLabels: $labels}, template: {metadata: {$labels},
           spec: ({containers: [{name: "main", $image, imagePullPolicy: "Never", ports: [{containerPort: 8080}]} + .container]} + .pod)}}};
