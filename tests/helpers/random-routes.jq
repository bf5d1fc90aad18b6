# Random Ingresses, HTTPRoutes and requests, and a second reading of the specifications, which settles
# a difference between kubectl why and a real controller. Every rule has a Service of its own, and the
# Service sN has the address 192.0.2.N. Ingresses are served on port 8081, and the Gateway on 8080.

# Each generator takes a seed. draw gives an independent seed for each number.
def step: . * 48271 % 2147483647;
def draw($n): (. + $n * 7919 + 1) % 2147483647 | step | (. + (. % 65521) * (. % 32749)) % 2147483647 | step;
def pick($n; $choices): $choices[draw($n) % ($choices | length)];
def some($n; $counts): draw($n) as $seed | range(pick($n + 1000; $counts)) as $i | $seed | draw($i);

def gateway_api($kind; $name): {apiVersion: "gateway.networking.k8s.io/v1", $kind, metadata: {$name}};
def rule_path($n): pick($n; ["/", "/a", "/a/", "/ab", "/a/b", "/a/b/c", "/b", "/A"]);
def backend_numbers: range(100; 160);

def fixed_objects:
    {apiVersion: "networking.k8s.io/v1", kind: "IngressClass", metadata: {name: "traefik"}, spec: {controller: "traefik.io/ingress-controller"}},
    (gateway_api("GatewayClass"; "traefik") | .spec.controllerName = "traefik.io/gateway-controller"),
    (backend_numbers as $n | {name: "s\($n)", namespace: "default"} as $metadata
        | {apiVersion: "v1", kind: "Service", $metadata, spec: {clusterIP: "None", ports: [{name: "http", port: 80}]}},
          {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", metadata: ($metadata + {labels: {"kubernetes.io/service-name": "s\($n)"}}),
           addressType: "IPv4", ports: [{name: "http", port: 9000}], endpoints: [{addresses: ["192.0.2.\($n)"], conditions: {ready: true}}]});

def ingress($i): {apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: {name: "i\($i)"},
    spec: {ingressClassName: pick(1; ["traefik", "traefik", "traefik", "traefik", "other"]),
           rules: [{host: pick(2; ["a.test", "a.test", "x.a.test", "*.a.test", "b.test", null]),
                    http: {paths: [[some(3; [1, 2, 3])] | to_entries[] | .key as $k | .value
                        | {path: rule_path(1), pathType: pick(2; ["Prefix", "Prefix", "Exact"]),
                           backend: {service: {name: "s\(100 + 3 * $i + $k)", port: pick(3; [{number: 80}, {name: "http"}])}}}]}}]}};

def exactly($name; $value): {type: "Exact", $name, $value};
def match: {path: {type: pick(1; ["PathPrefix", "PathPrefix", "Exact"]), value: rule_path(2)}, method: pick(3; [null, null, null, "GET", "POST"]),
            headers: pick(4; [null, null, null, [exactly("v"; "1")], [exactly("V"; "2")], [exactly("v"; "1"), exactly("w"; "1")]]),
            queryParams: pick(5; [null, null, null, [exactly("q"; "1")], [exactly("q"; "1"), exactly("r"; "1")]])};
def parent($section): {group: "gateway.networking.k8s.io", kind: "Gateway", name: "public", sectionName: $section};
def service_ref($n): {group: "", kind: "Service", name: "s\($n)", port: 80, weight: 1};
def route($i): gateway_api("HTTPRoute"; "r\($i)") + {spec: {
    parentRefs: [parent(pick(1; [null, null, null, "any", "wild", "gone"]))],
    hostnames: pick(2; [null, ["a.test"], ["x.a.test"], ["*.a.test"], ["a.test", "b.test"], ["*.test"]]),
    rules: [[some(3; [1, 2, 3])] | to_entries[] | .key as $k | .value | {matches: [some(1; [1, 1, 2]) | match], backendRefs: [service_ref(130 + 3 * $i + $k)]}]}};
def listener($name; $hostname; $port): {$name, $hostname, $port, protocol: "HTTP", allowedRoutes: {namespaces: {from: "Same"}}};

# A request for ready.invalid shows that the controller has read each API.
def random_objects:
    (gateway_api("Gateway"; "public") + {spec: {gatewayClassName: "traefik", listeners: [listener("ready"; "ready.invalid"; 8080),
        (pick(1; [["any"], ["any"], ["wild"], ["any", "wild"]])[] | listener(.; {wild: "*.a.test"}[.]; 8080))]}},
     (range(9) as $i | (draw(10 + $i) | ingress($i)), (draw(30 + $i) | route($i))),
     gateway_api("HTTPRoute"; "ready") + {spec: {parentRefs: [parent("ready")], hostnames: ["ready.invalid"],
        rules: [{matches: [{path: {type: "Exact", value: "/ready"}}], backendRefs: [service_ref(159)]}]}},
     (ingress(9) | .spec.ingressClassName = "traefik" | .spec.rules[0] |= (.host = "ready.invalid" | .http.paths |= [.[0] + {path: "/ready", pathType: "Exact"}])))
    | .metadata.namespace = "default" | del(.. | nulls);

def random_requests($count): range($count) as $i | draw(100 + $i)
    | {port: pick(1; [8080, 8081]), host: pick(2; ["a.test", "a.test", "x.a.test", "y.a.test", "y.x.a.test", "b.test", "c.example"]),
       path: pick(3; ["/", "/a", "/a/", "/ab", "/abc", "/a/b", "/a/b/", "/a/bc", "/a/b/c", "/a/b/c/d", "/b", "/b/a", "/A", "/c"]),
       method: pick(4; ["GET", "GET", "POST", "PUT"]), headers: pick(5; [{}, {v: "1"}, {v: "2"}, {v: "1", w: "1"}]), query: pick(6; [{}, {}, {q: "1"}, {q: "2"}, {q: "1", r: "1"}])}
    | .url = "http://\(.host):\(.port)\(.path)" + (.query | to_entries | map("\(.key)=\(.value)") | if . == [] then "" else "?" + join("&") end);

def segments: rtrimstr("/") | split("/");
def has_prefix($prefix): ($prefix | segments) as $wanted | segments[:$wanted | length] == $wanted;
def fits($pattern): $pattern == null or . == $pattern or (($pattern | startswith("*")) and endswith($pattern[1:]));
def specificity: if . == null then 0 elif startswith("*") then length else 1000 end;

# Traefik tries the rule with the highest score. For an Ingress, that is the length of the rule in
# Traefik's own syntax. For an HTTPRoute it is a sum, in which a method can outweigh a longer path.
def traefik_ingress_score($host): (if $host then "Host('\($host)') && " else "" end) + (.path as $path | ($path | rtrimstr("/")) as $stem
    | if .pathType == "Exact" then "Path('\($path)')" elif $path == "/" then "PathPrefix('/')" else "(Path('\($stem)') || PathPrefix('\($stem)/'))" end) | length;
def traefik_route_score($hostname; $later_rules): ($hostname | length) + $later_rules
    + (.path | if .type == "Exact" then 100000 elif .value == "/" then 1 else 10000 + 100 * (.value | length) end)
    + (if .method then 1000 else 0 end) + 100 * (.headers | length) + 10 * (.queryParams | length);

# The rules that match, each with Traefik's score and with its rank, of which the lowest wins.
def ingress_matches($request): .[] | select(.kind == "Ingress" and .spec.ingressClassName == "traefik").spec.rules[] | .host as $host
    | select($host == null or $host == $request.host or $host == "*" + $request.host[$request.host | index("."):])
    | .http.paths[] | . as {$path, $pathType} | select($request.path | if $pathType == "Exact" then . == $path else has_prefix($path) end)
    | {service: .backend.service.name, score: traefik_ingress_score($host), rank: [-($host | specificity), -($path | rtrimstr("/") | length), $pathType != "Exact"]};

def route_matches($request): [.[] | select(.kind == "Gateway").spec.listeners[] | select(.hostname as $pattern | $request.host | fits($pattern))] as $listeners
    | ($listeners | max_by(.hostname | specificity).name) as $own | $listeners[] as $listener
    | .[] | select(.kind == "HTTPRoute" and (.spec.parentRefs[0].sectionName // $listener.name) == $listener.name) | .metadata as $metadata
    | ((.spec.hostnames // [null])[] | select(. as $pattern | $request.host | fits($pattern)) | [., $listener.hostname] | max_by(specificity)) as $host
    | .spec.rules | length as $count | to_entries[] | .key as $number | .value | .backendRefs[0].name as $service | .matches[] | .path as {$type, $value}
    | select(($request.path | if $type == "Exact" then . == $value else has_prefix($value) end) and (.method // $request.method) == $request.method
        and all(.headers[]?; $request.headers[.name | ascii_downcase] == .value) and all(.queryParams[]?; $request.query[.name] == .value))
    | {$service, is_isolated: ($listener.name != $own), score: traefik_route_score($host; $count - $number),
       rank: [-($host | specificity), $type != "Exact", -($value | length), .method == null, -(.headers | length), -(.queryParams | length), $metadata.creationTimestamp, $metadata.name, $number]};

# One word for a request, which has what the controller did in "real", and the answer and its notes in
# "said" and "notes". A word in capitals fails the test. The answer must be the specification's, Traefik
# must have taken the rule with the highest score, and a note must warn of each difference.
def judge($objects): . as $request
    | [$objects | if $request.port == 8081 then ingress_matches($request) else route_matches($request) end] as $matches
    | ($matches | map(select(.is_isolated | not))) as $own | ($own | group_by(.rank)[0] // [{service: "fails"}]) as $best
    | ($best | map(.service) | unique) as $services | ($own | map(select(.service == $request.real)) | min_by(.rank)) as $taken
    | def warned($word; $note): if $request.notes | contains($note) then $word else "UNWARNED \($request | tojson)" end;
      if .said != (if $services[1] then "unknown" else $services[0] end) then "WRONG \(tojson) by the specification: \($services)"
      elif all($matches | group_by(.score)[-1] // [{service: "fails"}] | .[]; .service != $request.real) then "UNEXPLAINED \(tojson)"
      elif .real == .said then if .real == "fails" then "same-refusal" else "same-backend" end
      elif .said == "unknown" then "tie"
      elif $taken == null then warned("listener"; "listener isolation")
      else warned(if $taken.rank[0] == $best[0].rank[0] then "rank" else "hostname" end; "score of its own") end;
