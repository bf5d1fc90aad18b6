# Questions about URLs, routes and webhooks, each with the objects of its own small dump. All that
# have no namespace are in "shop".
#
#   CASE | asked(WORDS)                       a case or look-alike, as in causes.jq, and its question
#   goes(TITLE; WORDS; RESULT; OBJECTS)       RESULT is the outcome, and then each backend with its share
#   CASE | saying(TEXT)                       the answer must also match TEXT

include "causes";

def asked($words): .question = ($words | split(" "));
def goes($title; $words; $result; objects): {$title, $result, objects: [objects]} | asked($words);
def saying($text): .text = $text;
def in($namespace): .metadata.namespace = $namespace;
def newer: .metadata.creationTimestamp = at("02:00");
def named($name): .metadata.name = $name;

def server($name): pod | named($name) | labelled({app: $name});
def slice_for($name; pods): slice_of(pods) | named($name) | .metadata.labels["kubernetes.io/service-name"] = $name;
def backend($name; edit): (server($name) | edit) as $pod | (selecting({app: $name}) | named($name)), $pod, slice_for($name; $pod);
def backend($name): backend($name; .);
def backends: backend("a"), backend("b"), backend("c");
def secret($name): object("v1"; "Secret"; $name);
def namespace($name; $labels): object("v1"; "Namespace"; $name) | .metadata.labels = $labels;
def condition($type; $status; $reason): {$type, $status, $reason, message: "as reported", observedGeneration: 1};
def controller(edit): backend("edge"; edit) | in("edge")
    | if .kind == "Service" then .spec.type = "LoadBalancer" | .status.loadBalancer.ingress = [{ip: "192.0.2.80"}] else . end;

def class($name; $controller): object("networking.k8s.io/v1"; "IngressClass"; $name) | .spec = {$controller};
def class: class("main"; "example.com/ingress");
def nginx: class("main"; "k8s.io/ingress-nginx");
def traefik: class("main"; "traefik.io/ingress-controller");
def alb: class("main"; "ingress.k8s.aws/alb");
def alb_says($key; $value): noted("alb.ingress.kubernetes.io/\($key)"; $value);
def on_gke: del(.spec.ingressClassName) | noted("kubernetes.io/ingress.class"; "gce-internal");
def nginx_says($key; $value): noted("nginx.ingress.kubernetes.io/\($key)"; $value);
def to_service($name): {service: {$name, port: {number: 80}}};
def path_to($path; $pathType; $name): {$path, $pathType, backend: to_service($name)};
def ingress_for($name; $host; paths): object("networking.k8s.io/v1"; "Ingress"; $name)
    | .spec = {ingressClassName: "main", rules: [{$host, http: {paths: [paths]}}]};
def front: ingress_for("front"; "shop.example"; path_to("/"; "Prefix"; "a"));
def with_tls: .spec.tls = [{hosts: ["shop.example"], secretName: "cert"}];
def addressed: .status.loadBalancer.ingress = [{ip: "192.0.2.80"}];

def gateway_object($kind; $name): object("gateway.networking.k8s.io/v1"; $kind; $name) | .metadata.generation = 1;
def gateway_class: gateway_object("GatewayClass"; "main") | .spec.controllerName = "example.com/gateway";
def listener($name; $port): {$name, $port, protocol: "HTTP"};
def gateway(listeners): gateway_object("Gateway"; "public") | .spec = {gatewayClassName: "main", listeners: [listeners]};
def gateway: gateway(listener("web"; 80));
def secure_gateway: gateway(listener("tls"; 443) + {protocol: "HTTPS", tls: {certificateRefs: [{name: "cert"}]}});
def listener_reports($condition): .status.listeners = [{name: .spec.listeners[0].name, conditions: [$condition]}];
def admitting($namespaces): gateway(listener("web"; 80) + {allowedRoutes: {$namespaces}}) | in("infra");
def two_listeners: secure_gateway | .spec.listeners += gateway.spec.listeners;
def section($name): .spec.parentRefs[0].sectionName = $name;
def in_mesh: .spec.parentRefs = [{group: "", kind: "Service", name: "b"}];
def to($name): {backendRefs: [{$name, port: 80}]};
def rule($match; $name): {matches: [$match]} + to($name);
def prefix($value): {path: {type: "PathPrefix", $value}};
def route($name; rules): gateway_object("HTTPRoute"; $name) | .spec = {parentRefs: [{name: "public"}], hostnames: ["shop.example"], rules: [rules]};
def route: route("front"; to("a"));
def redirecting($requestRedirect): route("front"; {filters: [{type: "RequestRedirect", $requestRedirect}]});
def grpc_route(rules): route("calls"; rules) | .kind = "GRPCRoute";
def from_infra: .spec.parentRefs[0].namespace = "infra";
def reported($condition): .status.parents = [{parentRef: .spec.parentRefs[0], conditions: [$condition]}];
def across: route | .spec.rules[0].backendRefs[0].namespace = "other";
def grant($to): gateway_object("ReferenceGrant"; "grant") | in("other")
    | .spec = {from: [{group: "gateway.networking.k8s.io", kind: "HTTPRoute", namespace: "shop"}], to: [{group: "", kind: "Service"} + $to]};
def speaks_tls: container(.readinessProbe.httpGet = {port: "http", scheme: "HTTPS"});

def webhook($policy): object("admissionregistration.k8s.io/v1"; "ValidatingWebhookConfiguration"; "audit")
    | .webhooks = [{name: "audit.shop.example", failurePolicy: $policy, rules: [{resources: ["configmaps"]}],
                    clientConfig: {caBundle: "QQ==", service: {namespace: "shop", name: "a", port: 80}}}];
def service_with(edit): if .kind == "Service" then edit else . end;
def crashing($name): backend($name; waiting("CrashLoopBackOff"));
def api_service: object("apiregistration.k8s.io/v1"; "APIService"; "v1.stats.example")
    | .spec = {insecureSkipTLSVerify: true, service: {namespace: "shop", name: "a", port: 80}};

def url: "http://shop.example/";
def audit: "validatingwebhookconfiguration/audit";

def route_cause_cases:
    (finds("no-route"; "fault"; "has one for shop.example"; class, front, backends) | asked("http://shap.example/")),
    (finds("no-route"; "fault"; "nearest.*needs the header v=2"; gateway, route("front"; rule({headers: [{name: "v", value: "2"}]}; "a")), backends) | asked(url)),
    (quiet("no-route"; backends) | asked(url)),
    (finds("no-class"; "fault"; "main does not exist.*only other"; class("other"; "x"), front, backends) | asked(url)),
    (finds("no-class"; "suspect"; "names no class"; class, (front | del(.spec.ingressClassName)), backends) | asked("ingress/front")),
    (finds("no-class"; "fault"; "GatewayClass main"; (gateway_class | named("other")), gateway, route, backends) | asked(url)),
    (quiet("no-class"; (class | noted("ingressclass.kubernetes.io/is-default-class"; "true")), (front | del(.spec.ingressClassName)), backends) | asked(url)),
    (quiet("no-class"; class("other"; "x"), (front | addressed), backends) | asked(url)),
    (finds("no-parent"; "fault"; "Gateway shop/public"; admitting({from: "All"}), route, backends) | asked(url, "httproute/front")),
    (finds("no-parent"; "fault"; "infra/public"; gateway, (route | from_infra), route("r"; rule(prefix("/x"); "b")), namespace("infra"; {}), backends) | asked(url)),
    (finds("no-class"; "fault"; "class gone"; class, (front | .spec.ingressClassName = "gone"), ingress_for("i"; "shop.example"; path_to("/x"; "Prefix"; "b")), backends) | asked(url)),
    (quiet("no-class"; class, front, (ingress_for("i"; "shop.example"; path_to("/x"; "Prefix"; "b")) | .spec.ingressClassName = "gone"), backends) | asked(url)),
    (finds("no-route"; "suspect"; "only /x"; class, front, gateway, route("r"; rule(prefix("/x"); "b")), backends) | asked(url)),
    (finds("no-parent"; "fault"; "kind Gatway, which should be Gateway"; gateway, (route | .spec.parentRefs[0].kind = "Gatway"), backends) | asked(url, "httproute/front")),
    (finds("no-parent"; "fault"; "kind gateway"; gateway, (route | .spec.parentRefs[0].kind = "gateway"), route("r"; rule(prefix("/x"); "b")), backends) | asked(url)),
    (finds("no-parent"; "fault"; "has the group"; gateway, (route | .spec.parentRefs[0].group = "gateway.networking.k8s.io/v1") | manifest) | asked(url)),
    (quiet("no-parent"; gateway, (route | .spec.parentRefs[0] += {group: "networking.istio.io", kind: "Gateway"}), backends) | asked(url, "httproute/front")),
    (finds("no-parent"; "suspect"; "which have the Gateway shop/public"; (gateway, (route | .spec.parentRefs[0].name = "pubic") | manifest)) | asked(url, "httproute/front")),
    (finds("no-parent"; "suspect"; "which have the Gateway infra/public"; (admitting({from: "All"}), route | manifest)) | asked(url)),
    (quiet("no-parent"; (gateway, (route | from_infra) | manifest)) | asked(url)),
    (quiet("no-parent"; ((gateway | named("edge-1")), (route | .spec.parentRefs[0].name = "edge-2") | manifest)) | asked(url)),
    (finds("no-certificate"; "fault"; "missing or malformed"; (secure_gateway | listener_reports(condition("ResolvedRefs"; "False"; "InvalidCertificateRef"))), route, backends) | asked("https://shop.example/")),
    (rather("no-certificate"; "rejected"; (secure_gateway | listener_reports(condition("ResolvedRefs"; "False"; "InvalidRouteKinds"))), route, backends) | asked("https://shop.example/")),
    (quiet("no-parent"; route, backends) | asked(url, "httproute/front")),
    (finds("no-listener"; "fault"; "HTTPS shop.example:443, only HTTP"; gateway, route, backends) | asked("https://shop.example/")),
    ((gateway_class | .spec.controllerName = "traefik.io/gateway-controller") as $traefik
        | (finds("no-listener"; "fault"; "only HTTP other.example:80"; $traefik, gateway(listener("web"; 80) + {hostname: "other.example"}), route, backends) | asked(url)),
          (goes("an unseen Service may translate the port"; url; "unknown"; $traefik, gateway(listener("web"; 8000)), route, backends) | saying("may translate the port"))),
    (quiet("no-listener"; (gateway(listener("web"; 8080)) | .status.addresses = [{value: "192.0.2.80"}]), controller(.), route, backends) | asked(url)),
    (finds("not-attached"; "fault"; "only routes from the namespace infra; its controller says"; admitting({}),
        (route | from_infra | reported(condition("Accepted"; "False"; "NotAllowedByListeners"))), backends) | asked(url, "httproute/front")),
    (finds("not-attached"; "fault"; "selector"; admitting({from: "Selector", selector: {matchLabels: {team: "a"}}}), namespace("shop"; {}), (route | from_infra), backends) | asked(url)),
    (finds("not-attached"; "fault"; "named tls"; gateway, (route | .spec.parentRefs[0].sectionName = "tls"), backends) | asked(url, "gateway/public")),
    (finds("not-attached"; "fault"; "hostnames"; gateway(listener("web"; 80) + {hostname: "*.shop.example"}), route, backends) | asked("httproute/front")),
    (quiet("not-attached"; admitting({from: "Selector", selector: {matchExpressions: [{key: "kubernetes.io/metadata.name", operator: "In", values: ["shop"]}]}}),
        (route | from_infra), backends) | asked(url)),
    (finds("rejected"; "fault"; "UnsupportedValue.*as reported"; gateway, (route | reported(condition("Accepted"; "False"; "UnsupportedValue"))), backends) | asked(url)),
    (finds("rejected"; "fault"; "PortUnavailable"; (gateway | .status.listeners = [{name: "web", conditions: [condition("Accepted"; "False"; "PortUnavailable")]}]), route, backends) | asked(url)),
    (finds("rejected"; "fault"; "FailedDiscoveryCheck"; (api_service | .status.conditions = [condition("Available"; "False"; "FailedDiscoveryCheck")]), backends) | asked("apiservice/v1.stats.example")),
    (quiet("rejected"; gateway, (route | reported(condition("Accepted"; "False"; "UnsupportedValue")) | .metadata.generation = 2), backends) | asked(url)),
    (finds("shadowed"; "suspect"; "rule 1 of HTTPRoute shop/old"; gateway, (route | newer), route("old"; to("b")), backends) | asked("httproute/front")),
    (finds("shadowed"; "suspect"; "Ingress shop/old"; class, (front | newer), ingress_for("old"; "shop.example"; path_to("/"; "Prefix"; "b")), backends) | asked("ingress/front")),
    (quiet("shadowed"; gateway, (route | newer | .spec.hostnames += ["www.example"]), route("old"; to("b")), backends) | asked("httproute/front")),
    (quiet("shadowed"; nginx, (front | newer | nginx_says("canary"; "true")), ingress_for("old"; "shop.example"; path_to("/"; "Prefix"; "b")), backends) | asked("ingress/front")),
    (finds("no-certificate"; "suspect"; "cert does not exist in shop .there is one in other"; class, (front | with_tls), (secret("cert") | in("other")), backends) | asked("https://shop.example/", "ingress/front")),
    (finds("no-certificate"; "fault"; "shop/cert"; secure_gateway, route, secret("other"), backends) | asked("https://shop.example/")),
    (quiet("no-certificate"; class, (front | with_tls), backends) | asked("https://shop.example/")),
    (quiet("no-certificate"; class, (front | with_tls), secret("other"), backends) | asked(url)),
    (finds("not-granted"; "fault"; "other/a"; gateway, across, grant({name: "b"}), (backends | in("other"))) | asked(url)),
    (quiet("not-granted"; gateway, across, grant({}), (backends | in("other"))) | asked(url)),
    (quiet("not-granted"; gateway, across, (backends | in("other"))) | asked(url)),
    (finds("no-backend"; "fault"; "answers 500"; gateway, route("front"; {})) | asked(url)),
    (finds("no-backend"; "fault"; "weight 0"; gateway, (route | .spec.rules[0].backendRefs[0].weight = 0), backends) | asked(url)),
    (quiet("no-backend"; gateway, route("front"; {filters: [{type: "RequestRedirect"}]})) | asked(url)),
    (finds("backend-kind"; "fault"; "Pod a"; gateway, (route | .spec.rules[0].backendRefs[0].kind = "Pod"), backends) | asked(url)),
    (quiet("backend-kind"; gateway, (route | .spec.rules[0].backendRefs[0] += {group: "multicluster.x-k8s.io", kind: "ServiceImport"})) | asked(url)),
    (finds("backend-tls"; "fault"; "readinessProbe"; nginx, front, backend("a"; speaks_tls)) | asked(url)),
    (finds("backend-tls"; "suspect"; "readinessProbe"; gateway, route, backend("a"; speaks_tls)) | asked(url)),
    (quiet("backend-tls"; nginx, (front | nginx_says("backend-protocol"; "HTTPS")), backend("a"; speaks_tls)) | asked(url)),
    (quiet("backend-tls"; gateway, route, (gateway_object("BackendTLSPolicy"; "a") | .spec.targetRefs = [{name: "a"}]), backend("a"; speaks_tls)) | asked(url)),
    (finds("no-ca-bundle"; "suspect"; "audit.shop.example"; (webhook("Fail") | del(.webhooks[0].clientConfig.caBundle)), backends) | asked(audit)),
    (quiet("no-ca-bundle"; (webhook("Fail") | del(.webhooks[0].clientConfig.caBundle) | manifest), backends) | asked(audit)),
    (finds("no-ca-bundle"; "suspect"; "audit.shop.example"; (webhook("Fail") | .webhooks[0].clientConfig.caBundle = "Cg=="), backends) | asked(audit)),
    (finds("no-cluster-ip"; "suspect"; "headless"; (webhook("Fail"), api_service), (backend("a") | service_with(.spec.clusterIP = "None"))) | asked(audit, "apiservice/v1.stats.example")),
    (quiet("no-cluster-ip"; class, front, (backend("a") | service_with(.spec.clusterIP = "None"))) | asked(url)),
    (finds("redirect-loop"; "fault"; "to the same URL"; two_listeners, redirecting({scheme: "https"})) | asked("https://shop.example/")),
    (quiet("redirect-loop"; two_listeners, redirecting({scheme: "https"})) | asked(url)),
    (({hostname: "www.example"}, {port: 8443}, {path: {type: "ReplaceFullPath"}}) as $change | quiet("redirect-loop"; two_listeners, redirecting({scheme: "https"} + $change)) | asked("https://shop.example/")),
    (finds("no-service-port"; "fault"; "80/UDP"; class, front, (backend("a"; container(.ports[0].protocol = "UDP")) | (.spec.ports[]?, .ports[]?).protocol = "UDP")) | asked(url)),
    (finds("load-balancer-pending"; "suspect"; "no address"; alb, front, backends) | asked(url, "ingress/front")),
    (quiet("load-balancer-pending"; class, front, webhook("Fail"), (backend("a") | service_with(.spec.type = "LoadBalancer")),
        warning("Service"; "a"; "SyncLoadBalancerFailed"; "no quota")) | asked(url, audit)),
    (quiet("local-traffic-policy"; class, front, (backend("a") | service_with(.spec.internalTrafficPolicy = "Local") | del(.endpoints[]?.nodeName))) | asked(url)),
    (finds("no-route"; "suspect"; "only /x"; traefik, (front | .spec.rules[0].http.paths[0].path = "/x"), backends) | asked("http://shop.example/xy") | saying("strictPrefixMatching")),
    (finds("no-route"; "suspect"; "only /x"; class, (front | .spec.rules[0].http.paths[0].path = "/x"), backends) | asked("http://shop.example//x", "http://shop.example/%78")),
    (finds("not-attached"; "suspect"; "attached to the listener any, but not to own"; gateway(listener("any"; 80), listener("own"; 80) + {hostname: "shop.example"}),
        (route | section("any")), backends) | asked(url) | saying("isolation")),
    (finds("not-attached"; "fault"; "attached to the listener tls, but not to web"; two_listeners, (route | section("tls")), backends) | asked(url)),
    (finds("no-listener"; "suspect"; "web conflicts with the listener raw"; gateway(listener("web"; 80), listener("raw"; 80) + {protocol: "TCP"}), route, backends) | asked(url, "httproute/front")),
    (quiet("no-listener"; (secure_gateway | .spec.listeners += [listener("raw"; 443) + ({protocol: "TLS", hostname: "db.example"}, {protocol: "UDP"})]), route, backends) | asked("https://shop.example/")),
    (finds("no-certificate"; "suspect"; "shop/cert"; (secure_gateway | .status.listeners = [{name: "tls", conditions: [condition("ResolvedRefs"; "True"; "ResolvedRefs")]}]),
        route, secret("other"), backends) | asked("https://shop.example/")),
    (finds("rejected"; "suspect"; "Programmed=False"; (gateway | .status.listeners = [{name: "web", conditions: [condition("Programmed"; "False"; "Pending")]}]), route, backends) | asked(url)),
    (finds("rejected"; "suspect"; "UnsupportedProtocol"; gateway, (route | reported(condition("ResolvedRefs"; "False"; "UnsupportedProtocol"))), backends) | asked(url, "httproute/front")),
    (finds("rejected"; "suspect"; "PartiallyInvalid=True"; gateway, (route | reported(condition("PartiallyInvalid"; "True"; "UnsupportedValue"))), backends) | asked(url)),
    (quiet("rejected"; gateway, (route("front"; to("a"), rule(prefix("/x"); "gone")) | reported(condition("ResolvedRefs"; "False"; "BackendNotFound"))), backends) | asked(url) | saying("BackendNotFound")),
    (finds("rejected"; "fault"; "NotAllowedByListeners"; (route | from_infra | reported(condition("Accepted"; "False"; "NotAllowedByListeners"))), backends) | asked(url)),
    (quiet("not-granted"; (across | in_mesh), grant({name: "b"}), (backends | in("other"))) | asked("httproute/front")),
    (quiet("no-backend"; route("front"; {}) | in_mesh) | asked("httproute/front")),
    (finds("crash"; "suspect"; "CrashLoopBackOff"; nginx, (front | .spec.rules[0].http.paths[0].path = "/(.*)" | nginx_says("use-regex"; "true")), crashing("a")) | asked(url)),
    (finds("crash"; "suspect"; "CrashLoopBackOff"; nginx, front, (ingress_for("new"; "shop.example"; path_to("/"; "Prefix"; "b")) | newer | nginx_says("canary"; "true")),
        crashing("a"), backend("b")) | asked(url)),
    (finds("not-modelled"; "note"; "server-snippet"; nginx, (front | nginx_says("server-snippet"; "return 418;")), backends) | asked(url)),
    (quiet("not-modelled"; traefik, (front | nginx_says("server-snippet"; "return 418;")), backends) | asked(url)),
    (finds("not-found"; "fault"; "shop/a, which does not exist"; webhook("Fail"), backend("b")) | asked(audit)),
    (finds("not-found"; "degraded"; "shop/a"; webhook("Ignore"), backend("b")) | asked(audit)),
    (finds("not-found"; "suspect"; "not in the manifests"; (front, backend("b")) | manifest) | asked(url));

def gateway_cases:
    [gateway, backends] as $base
    | goes("Exact outranks a prefix"; "http://shop.example/x"; "reaches b"; $base[], route("r"; rule(prefix("/x") + {method: "GET"}; "a"), rule({path: {type: "Exact", value: "/x"}}; "b"))),
    (goes("a prefix is of whole segments"; "http://shop.example/xy"; "reaches a"; $base[], route("r"; to("a"), rule(prefix("/x"); "b"))) | saying("Nearly: rule 2")),
    goes("a method outranks headers"; "\(url) -X PUT -H v:1"; "reaches b"; $base[], route("r"; rule({headers: [{name: "V", value: "1"}]}; "a"), rule({method: "PUT"}; "b"))),
    goes("headers outrank parameters"; "\(url)?q=1 -H v:1"; "reaches b"; $base[], route("r"; rule({queryParams: [{name: "q", value: "1"}]}; "a"), rule({headers: [{name: "V", value: "1"}]}; "b"))),
    goes("parameters are decoded"; "\(url)?q=a%20b#part"; "reaches b"; $base[], route("r"; to("a"), rule({queryParams: [{name: "q", value: "a b"}]}; "b"))),
    goes("a hostname outranks a path"; "http://shop.example/x"; "reaches a"; $base[], route, (route("r"; rule(prefix("/x"); "b")) | .spec.hostnames = ["*.example"])),
    (goes("the older route wins a tie"; url; "reaches b"; $base[], (route | newer), route("old"; to("b"))) | saying("Outranked: rule 1 .* shop/front")),
    goes("a Host header chooses the route"; "http://192.0.2.80/ -H Host:SHOP.example:80"; "reaches a"; $base[], route),
    goes("a listener keeps its host to itself"; url; "fails"; gateway(listener("any"; 80), listener("own"; 80) + {hostname: "shop.example"}), backends, (route | .spec.parentRefs[0].sectionName = "any")),
    goes("weights give shares"; url; "partly a=0.75 gone=0.25"; $base[], route("r"; {backendRefs: ([["a", 3], ["gone", 1], ["b", 0]] | map({name: .[0], port: 80, weight: .[1]}))})),
    goes("a redirect answers"; url; "answered"; $base[], route("r"; {filters: [{type: "RequestRedirect"}]})),
    goes("a pattern may match"; "http://shop.example/x/1"; "unknown"; $base[], route("r"; to("a"), rule({path: {type: "RegularExpression", value: "/x/[0-9]"}}; "b"))),
    goes("a pattern cannot match"; "http://shop.example/y"; "reaches a"; $base[], route("r"; to("a"), rule({path: {type: "RegularExpression", value: "/x/[0-9]"}}; "b"))),
    goes("a vendor's filter may answer"; url; "unknown gone"; $base[], route("r"; to("gone") + {filters: [{type: "ExtensionRef", extensionRef: {kind: "Reply", name: "x"}}]})),
    goes("a gRPC method outranks its service"; "http://shop.example/p.Cart/Add"; "reaches b"; $base[], grpc_route(rule({method: {service: "p.Cart"}}; "a"), rule({method: {service: "p.Cart", method: "Add"}}; "b"))),
    goes("another gRPC service has no rule"; "http://shop.example/p.Till/Add"; "fails"; $base[], grpc_route(rule({method: {service: "p.Cart"}}; "a"))),
    (goes("a wildcard's route serves what the host's own do not"; url; "reaches a"; $base[], (route | .spec.hostnames = ["*.example"]), route("r"; rule(prefix("/x"); "b"))) | saying("Some controllers keep to")),
    goes("a chart lacks its Gateway"; url; "reaches a"; (route, (selecting({app: "web"}) | named("a")), deployment) | manifest),
    goes("a dump lacks the Gateway that accepts the route"; url; "fails a"; (route | from_infra | reported(condition("Accepted"; "True"; "Accepted"))), crashing("a")),
    (goes("an unseen listener may not take the request"; url; "unknown"; (route | section("tls") | reported(condition("Accepted"; "True"; "Accepted"))), crashing("a")) | saying("CrashLoopBackOff")),
    goes("an Ingress serves what an unseen Gateway does not"; url; "unknown a"; class, front, route("r"; rule(prefix("/x"); "b")), backends),
    goes("an unseen listener may have another host"; url; "unknown"; (route | del(.spec.hostnames) | reported(condition("Accepted"; "True"; "Accepted"))), backends),
    (goes("a ListenerSet is the parent"; url; "unknown"; gateway, (route | .spec.parentRefs = [{kind: "ListenerSet", name: "more"}]), crashing("a")) | saying("CrashLoopBackOff.*ListenerSet shop/more")),
    (goes("a ListenerSet has a closer listener"; url; "unknown"; (gateway | .spec.allowedListeners = {}), route, backends,
        (gateway_object("ListenerSet"; "more") | .spec = {parentRef: {name: "public"}, listeners: [listener("own"; 80) + {hostname: "shop.example"}]})) | saying("ListenerSet shop/more")),
    goes("a dump lacks the ListenerSets"; "https://shop.example/"; "unknown"; (gateway | .spec.allowedListeners = {namespaces: {from: "All"}}), route, backends),
    (goes("a TLS listener passes the host through"; "https://db.example/"; "unknown"; route, backends,
        gateway(listener("web"; 80), listener("raw"; 443) + {protocol: "TLS", hostname: "db.example", tls: {mode: "Passthrough"}})) | saying("protocol TLS")),
    (goes("a TCP listener takes any host"; "http://db.example:9000/"; "unknown"; route, backends, gateway(listener("web"; 80), listener("raw"; 9000) + {protocol: "TCP"})) | saying("protocol TCP")),
    goes("a TCP listener leaves a named host alone"; url; "reaches a"; $base[], route, (gateway(listener("raw"; 80) + {protocol: "TCP"}) | named("other"))),
    (goes("a Gateway need not follow an alias"; url; "unknown out"; $base[], route("r"; to("out")), (alias("a.shop.svc.cluster.local") | named("out"))) | saying("ExternalName")),
    (goes("a load balancer has the address"; "http://192.0.2.80/"; "unknown"; $base[], route, controller(.)) | saying("Service edge/edge")),
    goes("a load balancer has a longer name"; "http://www.example/"; "fails"; $base[], route,
        (balanced | .status.loadBalancer.ingress = [{hostname: "www.example.net"}] | noted("external-dns.alpha.kubernetes.io/hostname"; "*.example.net"))),
    goes("a recording lacks the value of a header"; "http://shop.example/ -H X-Key:1"; "unknown"; $base[], route("front"; rule({headers: [{name: "X-Key", value: "(not recorded)"}]}; "a"))),
    goes("and the request lacks that header"; url; "fails"; $base[], route("front"; rule({headers: [{name: "X-Key", value: "(not recorded)"}]}; "a"))),
    goes("two such values may differ"; "httproute/front"; "reaches a=0.5 b=0.5"; $base[], route("front"; rule({headers: [{name: "X-Key", value: "(not recorded)"}]}; "a", "b"))),
    (goes("a load balancer has the host"; "http://www.example/"; "unknown"; $base[], route,
        (balanced | noted("external-dns.alpha.kubernetes.io/hostname"; "x.example,www.example"))) | saying("Service shop/web")),
    goes("a Gateway leads to all its routes"; "gateway/public"; "reaches a=0.5 b=0.5"; $base[], route, route("r"; rule(prefix("/x"); "b"))),
    goes("both entrances are followed"; url; "reaches a=0.5 b=0.5"; $base[], class, front, route("r"; to("b"))),
    goes("--via picks a Gateway"; "\(url) --via gateway/public"; "reaches b"; $base[], class, front, route("r"; to("b"))),
    goes("--via picks a class"; "\(url) --via ingressclass/main"; "reaches a"; $base[], class, front, route("r"; to("b"))),
    (goes("a vendor's route has the host"; url; "unknown"; $base[], (route | .spec.hostnames = ["www.example"]),
        (object("traefik.io/v1alpha1"; "IngressRoute"; "own") | .spec.routes = [{match: "Host(`shop.example`)"}])) | saying("IngressRoute shop/own"));

def ingress_cases:
    def any_host: ingress_for("rest"; ""; path_to("/"; "Prefix"; "b"));
    def only_x($type): ingress_for("front"; "shop.example"; path_to("/x"; $type; "a"));
    def only_y: ingress_for("more"; "shop.example"; path_to("/y"; "Prefix"; "b"));
    def globs($a; $b): ingress_for("front"; "shop.example"; path_to($a; "ImplementationSpecific"; "a"), path_to($b; "ImplementationSpecific"; "b"));
    def rival: ingress_for("rival"; "shop.example"; path_to("/"; "Prefix"; "b")) | newer;
    goes("the longest path wins"; "http://shop.example/x/y"; "reaches b"; class, backends, ingress_for("i"; "shop.example"; path_to("/"; "Prefix"; "a"), path_to("/x/"; "Prefix"; "b"))),
    goes("Exact wins a tie"; "http://shop.example/x"; "reaches b"; class, backends, ingress_for("i"; "shop.example"; path_to("/x/"; "Prefix"; "a"), path_to("/x"; "Exact"; "b"))),
    goes("a wildcard is one label"; "http://a.shop.example/"; "fails"; class, backends, (front | .spec.rules[0].host = "*.example")),
    goes("a wildcard takes a host"; url; "reaches a"; class, backends, (front | .spec.rules[0].host = "*.example"), any_host),
    goes("the default backend comes last"; url; "reaches c"; class, backends, (only_x("Prefix") | .spec.defaultBackend = to_service("c"))),
    goes("a port has a name"; url; "reaches a"; class, backends, (front | .spec.rules[0].http.paths[0].backend.service.port = {name: "http"})),
    (goes("the pods' port is not the Service's"; url; "fails a"; class, backends, (front | .spec.rules[0].http.paths[0].backend.service.port.number = 8080)) | saying("no-service-port")),
    goes("some controller may look beyond the host"; url; "unknown"; class, backends, only_x("Prefix"), any_host),
    goes("Traefik does"; url; "reaches b"; traefik, backends, only_x("Prefix"), any_host),
    goes("ingress-nginx does not"; url; "fails"; nginx, backends, only_x("Prefix"), any_host),
    goes("equal rules tie"; url; "unknown"; class, backends, front, rival),
    goes("ingress-nginx takes the older"; url; "reaches a"; nginx, backends, front, rival),
    goes("a canary may take it"; url; "unknown"; nginx, backends, front, (rival | nginx_says("canary"; "true"))),
    goes("a path is left to the controller"; "http://shop.example/xy"; "unknown"; class, backends, only_x("ImplementationSpecific")),
    goes("ingress-nginx takes it for a prefix"; "http://shop.example/xy"; "reaches a"; nginx, backends, only_x("ImplementationSpecific")),
    goes("a rewrite makes patterns"; "http://shop.example/X"; "unknown"; nginx, backends, (only_x("Prefix") | nginx_says("rewrite-target"; "/"))),
    goes("an alias adds a host"; "http://www.example/"; "reaches a"; nginx, backends, (front | nginx_says("server-alias"; "x.example, www.example"))),
    goes("an annotation redirects"; url; "answered"; nginx, (front | nginx_says("force-ssl-redirect"; "true"))),
    goes("a login may refuse"; url; "unknown a"; nginx, backends, (front | nginx_says("auth-url"; "http://login.example/"))),
    goes("an action answers"; url; "answered"; alb, backends,
        (front | .spec.rules[0].http.paths[0].backend.service.port = {name: "use-annotation"} | alb_says("actions.a"; {type: "redirect"} | tojson))),
    goes("an alias needs no ports"; url; "reaches out"; nginx, backends, ingress_for("i"; "shop.example"; path_to("/"; "Prefix"; "out")), (alias("a.shop.svc.cluster.local") | named("out"))),
    goes("a default backend takes other hosts"; "http://www.example/"; "reaches c"; class, backends, (front | .spec.defaultBackend = to_service("c"))),
    goes("in ingress-nginx that depends on the release"; "http://www.example/"; "unknown"; nginx, backends, (front | .spec.defaultBackend = to_service("c"))),
    goes("ingress-nginx keeps a named host from the catch-all"; url; "fails"; nginx, backends, only_x("Prefix"), (any_host | .spec = {ingressClassName: "main", defaultBackend: to_service("c")})),
    goes("a rewrite makes patterns of the whole host"; "http://shop.example/X"; "unknown"; nginx, backends, only_x("Prefix"), (only_y | nginx_says("rewrite-target"; "/"))),
    goes("a rewrite leaves other hosts alone"; "http://shop.example/X"; "fails"; nginx, backends, only_x("Prefix"), (only_y | .spec.rules[0].host = "www.example" | nginx_says("rewrite-target"; "/"))),
    goes("an alias serves the whole host"; "http://www.example/y"; "reaches b"; nginx, backends, only_y, (front | nginx_says("server-alias"; "www.example"))),
    goes("an alias may be a pattern"; "http://www.example/"; "unknown"; nginx, backends, (front | nginx_says("server-alias"; "~^w+\\.example$"))),
    goes("the www twin of a host is redirected"; "http://www.shop.example/"; "unknown"; nginx, backends, (front | nginx_says("from-to-www-redirect"; "true"))),
    goes("the host itself is not"; url; "reaches a"; nginx, backends, (front | nginx_says("from-to-www-redirect"; "true"))),
    goes("a plain prefix may need its last slash"; "http://shop.example/x"; "unknown"; traefik, backends, globs("/x/"; "/z")),
    goes("GKE takes the longest glob"; "http://shop.example/x/1"; "reaches b"; backends, (globs("/*"; "/x/*") | on_gke)),
    goes("a glob needs its slash"; "http://shop.example/x"; "reaches a"; backends, (globs("/*"; "/x/*") | on_gke)),
    goes("AWS takes the first glob"; "http://shop.example/x/1"; "reaches a"; alb, backends, globs("/*"; "/x/*")),
    ({http: "answered", https: "unknown"} | to_entries[] | goes("a redirect to HTTPS is listed first"; "\(.key)://shop.example/"; .value; alb, backends,
        (globs("/*"; "/*") | .spec.rules[0].http.paths[0].backend.service.port = {name: "use-annotation"} | alb_says("listen-ports"; [{HTTP: 80}, {HTTPS: 443}] | tojson)
            | alb_says("actions.a"; {Type: "redirect", RedirectConfig: {Protocol: "HTTPS"}} | tojson)))),
    goes("each Ingress has its own load balancer"; "http://shop.example/y"; "unknown"; alb, backends, front, only_y),
    goes("a group shares one"; "http://shop.example/y"; "reaches b"; alb, backends, (front, only_y | alb_says("group.name"; "shop"))),
    goes("one address shows a group"; "http://shop.example/y"; "reaches b"; alb, backends, (front, only_y | addressed)),
    goes("AWS listens only on port 80 by default"; "https://shop.example/"; "unknown"; alb, backends, front),
    goes("a certificate moves it to 443"; url; "unknown"; alb, backends, (front | alb_says("certificate-arn"; "arn"))),
    goes("its ports are listed"; "https://shop.example/"; "reaches a"; alb, backends, (front | alb_says("listen-ports"; [{HTTP: 80}, {HTTPS: 443}] | tojson) | alb_says("auth-type"; "none"))),
    goes("GKE needs a certificate for HTTPS"; "https://shop.example/"; "unknown"; backends, (front | on_gke)),
    goes("a managed one will do"; "https://shop.example/"; "reaches a"; backends, (front | on_gke | noted("networking.gke.io/managed-certificates"; "shop"))),
    goes("GKE is told to refuse HTTP"; url; "unknown"; backends, (front | on_gke | noted("kubernetes.io/ingress.allow-http"; "false"))),
    goes("a FrontendConfig may redirect"; url; "unknown"; backends, (front | on_gke | noted("networking.gke.io/v1beta1.FrontendConfig"; "secure"))),
    goes("the controller runs"; url; "reaches a"; class, backends, (front | addressed), controller(.)),
    (goes("the controller crashes"; url; "fails a"; class, backends, (front | addressed), controller(waiting("CrashLoopBackOff"))) | saying("CrashLoopBackOff"));

def webhook_cases:
    goes("a webhook is served"; audit; "reaches a"; webhook("Fail"), backends),
    goes("a webhook's port is 443 by default"; audit; "fails a"; (webhook("Fail") | del(.webhooks[0].clientConfig.service.port)), backends),
    goes("a webhook calls a URL"; audit; "unknown"; webhook("Fail") | .webhooks[0].clientConfig = {url: "https://audit.example/"}),
    goes("an APIService has no ready pod"; "apiservice/v1.stats.example"; "fails a"; api_service, backend("a"; unready)),
    goes("an APIService is local"; "apiservice/v1.stats.example"; "answered"; api_service | .spec = {});

def served_cases:
    def both: route("front"; to("gone"), rule(prefix("/x"); "a"));
    def sends_a_twice: route("front"; to("a"), rule(prefix("/x"); "a"));
    (goes("a workload is reached by its own rules only"; "deploy/a"; "reaches a"; gateway, both, backends, (deployment | named("a") | labelled({app: "a"}))) | saying("HTTPRoute")),
    (goes("a route to a pod is not attached"; "pod/a"; "partly a=0.5"; class, front, gateway, (both | .spec.parentRefs[0].sectionName = "tls"), backends) | saying("not-attached")),
    goes("a pod has a Service and no route"; "pod/b"; "reaches b"; gateway, both, backends),
    (goes("no Service selects a pod"; "pod/z"; "unknown"; backends, server("z")) | saying("no Service selects it")),
    (goes("a cause is told once"; "httproute/front"; "fails a"; gateway, sends_a_twice, backend("a"; waiting("CrashLoopBackOff"))) | saying("\"faults\":1,"));

def in_shop: .metadata.namespace //= "shop";
def route_cases: route_cause_cases, gateway_cases, ingress_cases, webhook_cases, served_cases | .objects |= map(in_shop);

def result: [.summary.outcome, (.backends[] | .service + (if .share < 1 then "=\(.share)" else "" end))] | join(" ");

# What is wrong with the answer to the case, if anything.
def route_mistake($answer): .name = "\(.title // .reason) (\(.question | join(" ")))"
    | (.text as $text | select($text and ($answer | tojson | test($text) | not)) | "\(.name): the answer lacks \($text)"),
      if .result then select(.result != ($answer | result)) | "\(.name): wanted \(.result), and got \($answer | result)"
      elif .reason == "not-modelled" then select(($answer.summary.outcome == "unknown" and $answer.causes[0].reason == .reason) == (.is_look_alike == true))
          | "\(.name): got \($answer | result)"
      else mistake($answer) end;
