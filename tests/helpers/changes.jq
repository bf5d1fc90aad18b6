# Cases for --diff, with the builders of routes.jq and clients.jq.
#
#   applying(TITLE; STATE; MANIFESTS; LINES)   LINES are all the changed paths, as "CHANGE PATH", in order
#   CASE | pruning                             it is asked with --prune
#   CASE | saying(TEXT)                        the JSON answer must also match TEXT

include "causes";
include "routes";
include "clients";

def as_manifest: del(.metadata.uid, .metadata.creationTimestamp, .status, .spec.clusterIP, .spec.ipFamilies);
def applying($title; state; manifests; lines):
    {$title, state: [state | in_shop], manifests: [manifests | as_manifest], lines: [lines], options: []};
def pruning: .options = ["--prune"];
def applied($previous): noted("kubectl.kubernetes.io/last-applied-configuration"; $previous | as_manifest | tojson);

def workload_of($name): deployment | named($name) | labelled({app: $name}) | .spec.selector.matchLabels = {app: $name};
def service_of($name): selecting({app: $name}) | named($name);
def app($name): workload_of($name), backend($name);
def chart($name): workload_of($name), service_of($name) | as_manifest;
def shop: class, front, app("a"), app("b");
def gated: gateway_class, gateway, route, app("a"), app("b");
def uses($value): container(.env = [{name: "API", $value}]);
def caller($value): till_workload, till | uses($value);
def with_root: "breaks Service shop/a:80", "breaks http://shop.example/*";
def split(weights): {backendRefs: [weights | {name: .[0], port: 80, weight: .[1]}]};
def crashing($name): workload_of($name), backend($name; waiting("CrashLoopBackOff"));

def workload_changes:
    applying("the same manifests"; shop; front, chart("a"), chart("b"); empty),
    applying("a new image"; shop; workload_of("a") | container(.image = "example/web:2"); empty),
    applying("a typo in a selector"; shop; service_of("a") | .spec.selector.app = "aa"; with_root),
    (applying("a template's labels"; shop; workload_of("a") | labelled({app: "z"}); with_root) | saying("would refuse the Deployment shop/a")),
    applying("labels and selector together"; shop; (workload_of("a") | labelled({app: "a", tier: "x"})), (service_of("a") | .spec.selector = {tier: "x"}); empty),
    applying("a renamed port"; class, front, (app("a") | on_service(.spec.ports[0].targetPort = "http"));
        workload_of("a") | container(.ports[0].name = "www"); with_root),
    applying("a moved port"; shop; workload_of("a") | container(.ports[0].containerPort = 9090); "risks Service shop/a:80", "risks http://shop.example/*"),
    applying("a port moved at both ends"; shop; (workload_of("a") | container(.ports[0].containerPort = 9090)), (service_of("a") | .spec.ports[0].targetPort = 9090); empty),
    applying("no replicas"; shop; workload_of("a") | .spec.replicas = 0; with_root),
    applying("replicas left to an autoscaler"; class, front, service_of("a"), (workload_of("a") | .spec.replicas = 0), slice_for("a"; empty); workload_of("a") | del(.spec.replicas); empty),
    applying("a scale-up"; class, front, service_of("a"), (workload_of("a") | .spec.replicas = 0), slice_for("a"; empty); workload_of("a");
        "mends Service shop/a:80", "mends http://shop.example/*"),
    applying("an operator's label stays"; workload_of("a"), (backend("a"; .metadata.labels.role = "primary") | on_service(.spec.selector.role = "primary"));
        workload_of("a") | .spec.template.metadata.labels.version = "2"; empty),
    applying("what already fails"; class, front, crashing("a"); service_of("a") | .spec.selector.app = "aa"; empty),
    applying("a Service's other port"; shop; service_of("b") | .spec.ports[0].port = 81; "breaks Service shop/b:80", "adds Service shop/b:81"),
    applying("a port that the route follows"; shop; (service_of("a") | .spec.ports[0].port = 81), (front | .spec.rules[0].http.paths[0].backend.service.port.number = 81);
        "changes http://shop.example/*", "removes Service shop/a:80", "adds Service shop/a:81"),
    applying("a selector's key that another user set"; workload_of("a"), app("b"),
        (backend("a") | on_service(.spec.selector.color = "blue" | applied(service_of("a"))) | select(.kind != "EndpointSlice")), slice_for("a"; empty);
        service_of("a"); empty),
    applying("a selector's key that the manifest drops"; workload_of("a"), app("b"),
        (backend("a") | on_service(.spec.selector.color = "blue" | applied(.)) | select(.kind != "EndpointSlice")), slice_for("a"; empty);
        service_of("a"); "mends Service shop/a:80");

def route_changes:
    applying("a new application"; shop; chart("c"), ingress_for("new"; "new.example"; path_to("/"; "Prefix"; "c")); "adds Service shop/c:80", "adds http://new.example/*"),
    applying("a new route that fails"; shop; ingress_for("new"; "new.example"; path_to("/"; "Prefix"; "c")); "adds http://new.example/*"),
    applying("a new route takes a part"; shop; ingress_for("new"; "shop.example"; path_to("/cart"; "Prefix"; "b")); "changes http://shop.example/cart/*"),
    applying("and fails it"; shop; ingress_for("new"; "shop.example"; path_to("/cart"; "Exact"; "gone")); "breaks http://shop.example/cart"),
    applying("a prefix becomes exact"; shop; front | .spec.rules[0].http.paths[0].pathType = "Exact"; "breaks http://shop.example/*"),
    applying("a class that does not exist"; class, (front | addressed), app("a"); front | .spec.ingressClassName = "gone"; "breaks http://shop.example/*"),
    applying("the class that admission gave"; shop; front | del(.spec.ingressClassName); empty),
    applying("two rules swap backends"; gateway, route("front"; rule(prefix("/x"); "a"), rule(prefix("/y"); "b")), app("a"), app("b");
        route("front"; rule(prefix("/x"); "b"), rule(prefix("/y"); "a")); "changes http://shop.example/x/*", "changes http://shop.example/y/*"),
    applying("a new route loses a tie"; gated; route("earlier-name"; to("gone")); empty),
    applying("and so it does in manifests"; gateway, route, chart("a") | as_manifest; route("earlier-name"; to("gone")); empty),
    applying("a header takes a part"; gated; route("canary"; rule({method: "POST", headers: [{name: "v", value: "2"}]}; "gone"));
        "breaks http://shop.example/* -X POST -H 'v: 2'"),
    applying("weights"; gated; route("front"; split(["a", 9], ["b", 1])); "changes http://shop.example/*"),
    applying("more weight on a failing backend"; gateway, route("front"; split(["a", 9], ["gone", 1])), app("a");
        route("front"; split(["a", 1], ["gone", 1])); "breaks http://shop.example/*"),
    applying("a listener's hostname"; gated; gateway(listener("web"; 80) + {hostname: "other.example"}); "breaks HTTPRoute shop/front", "breaks http://shop.example/*"),
    applying("a chart without its Gateway"; route, chart("a") | as_manifest; route("front"; to("gone")); "breaks HTTPRoute shop/front", "breaks http://shop.example/*"),
    applying("a pattern"; gateway, route("front"; rule({path: {type: "RegularExpression", value: "/a.*"}}; "a")), app("a");
        route("front"; rule({path: {type: "RegularExpression", value: "/a.*"}}; "gone")); "breaks HTTPRoute shop/front"),
    applying("a new webhook with no server"; app("b"); webhook("Fail"); "breaks ValidatingWebhookConfiguration audit"),
    applying("one that may be ignored"; app("b"); webhook("Ignore"); "adds ValidatingWebhookConfiguration audit"),
    applying("an injected bundle"; webhook("Fail"), app("a"); webhook("Fail") | del(.webhooks[0].clientConfig.caBundle); empty),
    applying("a failing webhook becomes binding"; webhook("Ignore"), app("b"); webhook("Fail"); "breaks ValidatingWebhookConfiguration audit");

def prune_changes:
    applying("what is left out stays"; shop; front; empty),
    (applying("a pruned Service"; shop; front, workload_of("a"), chart("b"); "breaks http://shop.example/*", "removes Service shop/a:80") | pruning),
    (applying("a pruned workload"; shop; front, service_of("a"), chart("b"); with_root) | pruning),
    (applying("a retired application"; shop; front, chart("a"); "removes Service shop/b:80") | pruning),
    (applying("a renamed route"; shop; (front | named("other")), chart("a"), chart("b"); empty) | pruning),
    (applying("a pruned route"; shop; chart("a"), chart("b"); "breaks http://shop.example/*") | pruning),
    (applying("another release, and another namespace"; (app("a") | .metadata.labels["app.kubernetes.io/instance"] = "theirs"), (app("c") | in("other")), app("b");
        chart("b"); empty) | pruning),
    (applying("a pruned grant"; gateway, across, grant({}), (app("a") | in("other")); chart("a") | in("other"); "breaks http://shop.example/*") | pruning),
    (applying("old manifests and new"; front, chart("a") | as_manifest; front, chart("b"); "breaks http://shop.example/*", "removes Service shop/a:80", "adds Service shop/b:80") | pruning);

def client_changes: "Deployment shop/till to Service shop/a:80" as $pair |
    applying("a policy that admits the client"; till_workload, till, app("a"); admits({from: [pods("till")]}); empty),
    (applying("one that does not"; till_workload, till, app("a"); admits({from: [pods("other")]}); "breaks \($pair)") | saying("ingress-denied")),
    applying("one that names the Service's port"; till_workload, till, app("a"), admits(on(8080)); admits(on(80)); "breaks \($pair)"),
    applying("one that is mended"; till_workload, till, app("a"), admits({from: [pods("other")]}); admits({from: [pods("till")]}); "mends \($pair)"),
    applying("a client loses the label"; (till_workload, till | labelled({app: "till", may: "yes"})), app("a"), admits({from: [{podSelector: {matchLabels: {may: "yes"}}}]});
        till_workload; "breaks \($pair)"),
    applying("a Namespace loses the label"; (till_workload, till | in("other")), namespace("other"; {team: "x"}), app("a"), admits({from: [spaces({team: "x"})]});
        namespace("other"; {}); "breaks Deployment other/till to Service shop/a:80"),
    applying("a port moves out of a policy"; till_workload, till, app("a"), admits(on(8080));
        (workload_of("a") | container(.ports[0].containerPort = 9090)), (service_of("a") | .spec.ports[0].targetPort = 9090); "breaks \($pair)"),
    (applying("egress rules that forget DNS"; till_workload, till, app("a"); lets_out({to: [pods("a")]}); "breaks \($pair)") | saying("DNS")),
    applying("and that do not"; till_workload, till, app("a"); lets_out({to: [pods("a")]}, to_dns("UDP")); empty),
    applying("a policy shuts out the controller"; class, (front | addressed), controller(.), app("a"); admits({from: [pods("a")]});
        "breaks Pod edge/edge to Service shop/a:80", "breaks http://shop.example/*"),
    applying("a client that names the Service"; caller("a:80"), app("a"); service_of("a") | .spec.ports[0].port = 81;
        "breaks \($pair)", "removes Service shop/a:80", "adds Service shop/a:81"),
    applying("a client is given the wrong port"; caller("a:80"), app("a"); till_workload | uses("a:8080"); "breaks \($pair)80", "removes \($pair)"),
    (applying("new pods are on no known node"; cluster_wide, till_workload, till, app("a");
        (till_workload | uses("c:80")), (chart("c") | on_service(.spec += {type: "NodePort", externalTrafficPolicy: "Local", internalTrafficPolicy: "Local"}));
        "adds Deployment shop/till to Service shop/c:80", "adds Service shop/c:80") | saying("a Local traffic policy, since")),
    applying("a client leaves cluster DNS"; caller("a:80"), app("a"); till_workload | uses("a:80") | .spec.template.spec.dnsPolicy = "Default"; "breaks \($pair)");

def in_manifests(objects): objects | as_manifest;
def metrics_monitor: object("monitoring.coreos.com/v1"; "ServiceMonitor"; "a");
def loss_changes:
    (applying("manifests lose their Gateway"; in_manifests(gateway, route, chart("a")); route, chart("a");
        "breaks HTTPRoute shop/front", "breaks http://shop.example/*") | pruning),
    (applying("and never had it"; in_manifests(route, chart("a")); route, chart("a"); empty) | pruning),
    (applying("manifests lose a certificate"; in_manifests(secure_gateway, secret("cert"), route, chart("a")); secure_gateway, route, chart("a"); "breaks https://shop.example/*") | pruning),
    (applying("manifests lose the target of an alias"; in_manifests(alias("a.shop.svc.cluster.local"), chart("a")); alias("a.shop.svc.cluster.local");
        "breaks Service shop/web", "removes Service shop/a:80") | pruning),
    applying("a typo in a parent's name"; in_manifests(gateway, route, chart("a")); route | .spec.parentRefs[0].name = "pubic"; "breaks HTTPRoute shop/front", "breaks http://shop.example/*"),
    (applying("manifests lose a workload"; in_manifests(front, metrics_monitor, chart("a")); front, metrics_monitor, service_of("a"); with_root) | pruning),
    (applying("an operator may take its place"; in_manifests(chart("a")); object("example.com/v1"; "Shop"; "a"), service_of("a"); "changes Service shop/a:80") | pruning),
    applying("manifests scale a workload to zero"; in_manifests(front, chart("a")); workload_of("a") | .spec.replicas = 0; with_root),
    applying("and it was at zero before"; in_manifests(front, service_of("a"), (workload_of("a") | .spec.replicas = 0)); workload_of("a") | .spec.replicas = 0; empty),
    applying("a dump without pods loses a workload"; shop | select(.kind != "Pod"); workload_of("a") | .spec.replicas = 0; with_root),
    applying("and keeps it"; shop | select(.kind != "Pod"); chart("a"); empty),
    (applying("only the cluster names the release"; shop | noted("meta.helm.sh/release-name"; "ours"); front, service_of("a"), chart("b"); with_root) | pruning),
    applying("a port turns to UDP"; caller("a:80"), app("a"); service_of("a") | .spec.ports[0].protocol = "UDP";
        "breaks Deployment shop/till to Service shop/a:80", "breaks Service shop/a:80"),
    (applying("a probe names a port that is gone"; shop; workload_of("a") | probed("readiness"; "/"; "web"); "risks Service shop/a:80", "risks http://shop.example/*") | saying("probe-port")),
    applying("a probe names a port that is there"; shop; workload_of("a") | probed("readiness"; "/"; "http"); empty),
    applying("a policy shuts out a CronJob"; nightly, app("a"); admits({from: [pods("other")]}); "breaks CronJob shop/nightly to Service shop/a:80"),
    applying("manifests lose a selector"; in_manifests(front, chart("a")); service_of("a") | del(.spec.selector); with_root),
    (applying("an Ingress loses its certificate"; class, (front | with_tls), app("a"); front; "risks https://shop.example/*") | saying("no longer has a certificate")),
    applying("a controller's prefix becomes exact"; nginx, ingress_for("front"; "shop.example"; path_to("/api"; "ImplementationSpecific"; "a")), app("a");
        ingress_for("front"; "shop.example"; path_to("/api"; "Exact"; "a")); "breaks http://shop.example/api/*"),
    applying("a glob was exact already"; (ingress_for("front"; "shop.example"; path_to("/"; "ImplementationSpecific"; "a")) | on_gke | addressed), app("a");
        ingress_for("front"; "shop.example"; path_to("/"; "Exact"; "a")) | on_gke; empty),
    applying("a load balancer is asked for"; shop; service_of("a") | .spec.type = "LoadBalancer"; empty),
    applying("an Ingress moves to a load balancer"; class, (alb | named("aws")), (front | addressed), app("a"); front | .spec.ingressClassName = "aws"; empty),
    (webhook("Fail") | .webhooks[0].clientConfig.caBundle = ("", "Cg==", null)) as $bare
        | applying("a bundle is injected after kubectl apply"; (webhook("Fail") | applied($bare)), app("a"); $bare; empty);

def change_cases: workload_changes, route_changes, prune_changes, client_changes, loss_changes;

# What is wrong with the JSON answer to the case, if anything.
def change_mistake($answer): [$answer.changes[] | "\(.change) \(.path)"] as $lines
    | select($lines != .lines or (.text as $text | $text and ($answer | tojson | test($text) | not)))
    | "\(.title): wanted \(.lines) \(.text // ""), and got \($lines) \([$answer.changes[].causes[]?.message] | unique)";
