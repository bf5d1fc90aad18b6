# A cluster for bench/changes, $tenths tenths of its full size, and then two changes that undo each other.
# With $what "lender", one endpoint of a Service that ten others borrow changes its readiness. With
# "node", a Node that no Service selects does. The borrowers have a spec.selector, and so no legacy
# Endpoints of ours: that object is written whole for each change, with up to 1,000 addresses.
def address($n): "10.\($n / 62500 | floor).\(($n / 250 | floor) % 250).\($n % 250 + 1)";
def ports: [{name: "http", protocol: "TCP", port: 8080}];

def service($name; $settings): {apiVersion: "v1", kind: "Service", spec: {ipFamilies: ["IPv4"], ports: ports},
    metadata: {$name, namespace: "bench", uid: $name, annotations: ($settings | with_entries(.key |= "endpoint-controller/" + .))}};

def node($n; $pool; $ready): {apiVersion: "v1", kind: "Node", metadata: {name: "node-\($n)", labels: {$pool}},
    status: {addresses: [{type: "InternalIP", address: address($n)}], conditions: [{type: "Ready", status: $ready}]}};

def slice($n; $ready): {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", ports: ports,
    metadata: {name: "web-\($n)", namespace: "bench", labels: {"kubernetes.io/service-name": "web"}},
    endpoints: [range(100 * $n; 100 * $n + 100) | {addresses: [address(62500 + .)], conditions: {ready: ($ready or . > 0)},
        targetRef: {kind: "Pod", namespace: "bench", name: "web-\(.)"}}]};

{type: "START", version: 1},
((range(500 * $tenths) | node(.; "pool-\(. / 10 | floor)"; "True")),
 (range(50 * $tenths) | service("pool-\(.)"; {enable: "true", check: "none", "node-selector": "pool=pool-\(.)"})),
 service("web"; {}), (range(3 * $tenths) | slice(.; true)),
 (range(10) | service("front-\(.)"; {enable: "true", targets: "service:web"}) | .spec.selector = {app: "none"})
 | {type: "ADDED", object: .}),
{type: "SYNCED"},
(if $what == "lender" then slice(0; false, true) else node(99999; "spare"; "False", "True") end | {type: "MODIFIED", object: .})
