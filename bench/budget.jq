# The objects of bench/budget, one a line: $shape in six namespaces, each of which asks for more than
# the whole budget of $mib MiB.
def address($n): "198.\(18 + ($n / 62500 | floor) % 2).\(($n / 250 | floor) % 250).\($n % 250 + 1)";
def list(count; item): [range(count) | item] | join(",");
def uid: "00000000-0000-4000-8000-\(1e12 + . | tostring | .[1:])";
def one_port: [{name: "http", protocol: "TCP", port: 8080}];
def ports(count): [range(count) | {name: "port-\(.)", protocol: "TCP", port: (8080 + .)}];

# Takes {ANNOTATION: VALUE...}, and perhaps ports and labels.
def service($namespace; $n): {
    apiVersion: "v1", kind: "Service",
    metadata: {name: "service-\($n)", $namespace, uid: ($n | uid), labels: (.labels // {app: "service-\($n)"}),
        annotations: ({enable: "true", interval: "1m"} + del(.ports, .labels) | with_entries(.key |= "endpoint-controller/" + .))},
    spec: {ipFamilies: ["IPv4"], clusterIP: "10.96.0.9", ports: (.ports // one_port)}};

def ready: {conditions: [{type: "Ready", status: "True"}]};
def pod_name: "application-7d9f6c5b84-\(1e5 + .)";
def node_name: "ip-10-0-\(. / 250 | floor)-\(. % 250).eu-west-1.compute.internal";

def pods($namespace): range(1000) | {
    apiVersion: "v1", kind: "Pod", metadata: {name: pod_name, $namespace, uid: uid, labels: {app: "web"}},
    spec: {nodeName: node_name}, status: (ready + {phase: "Running", podIP: address(.)})};

def nodes: range(1000) | {
    apiVersion: "v1", kind: "Node", metadata: {name: node_name, uid: uid, labels: {"topology.kubernetes.io/zone": "eu-west-1a"}},
    status: (ready + {addresses: [{type: "InternalIP", address: address(.)}]})};

def lender($namespace):
    {apiVersion: "v1", kind: "Service", metadata: {name: "web", $namespace}, spec: {ports: one_port}},
    (range(10) as $slice | {
        apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", ports: one_port,
        metadata: {name: "web-\($slice)", $namespace, labels: {"kubernetes.io/service-name": "web"}},
        endpoints: [range(100 * $slice; 100 * $slice + 100) | {addresses: [address(.)], nodeName: node_name, zone: "eu-west-1a",
            conditions: {ready: true, serving: true, terminating: false}, targetRef: {kind: "Pod", $namespace, name: pod_name, uid: uid}}]});

# Each shape gives its Services' settings, and how many of them there are for each 256 MiB.
def shapes: {
    borrowed: [100, {targets: "service:web"}],
    nodes: [100, {"node-selector": "*"}],
    pods: [100, {selector: "app=web", check: "http"}],
    listed: [60, {targets: list(1000; address(.)), check: "http"}],
    sentinels: [40, {targets: list(1000; address(.)), check: "redis", "sentinel-master": "db"}],
    names: [40, {targets: list(1000; "host-\(.).databases.test")}],
    ports: [600, {targets: list(50; address(.)), check: "http", ports: ports(200)}],
    "own-ports": [20, {targets: list(1000; "\(address(.)):\(1000 + .)"), ports: ports(5)}],
    labels: [40, {targets: list(20; "\(address(.)):\(1000 + .)"), labels: ([range(500) | {key: "label-\(.)", value: ("x" * 60)}] | from_entries)}],
    small: [4000, {targets: list(2; address(.)), check: "postgres", role: "primary"}],
    empty: [0, {}]};

shapes[$shape] as [$count, $settings]
| if $shape == "nodes" then nodes else empty end,
  (range(6) | "tenant-\(.)" as $namespace
   | if $shape == "pods" then pods($namespace) elif $shape == "borrowed" then lender($namespace) else empty end,
     (range($count * $mib / 256) as $n | $settings | service($namespace; $n)))
