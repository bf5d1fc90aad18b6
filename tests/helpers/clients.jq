# Questions with --from, and about the policies behind an ingress controller. They have the form of
# those in routes.jq. The client is the pod till, and the server is the Service a, on 80 -> 8080.

include "causes";
include "routes";

def till: pod(9) | named("till") | labelled({app: "till"});
def till_workload: deployment | named("till") | labelled({app: "till"}) | .spec.selector.matchLabels = {app: "till"};
def nightly: object("batch/v1"; "CronJob"; "nightly") | .spec = {schedule: "@daily", jobTemplate: {spec: {template: till_workload.spec.template}}};
def db: backend("a");
def from($to): "\($to) --from pod/till";
def on_service(edit): if .kind == "Service" then edit else . end;
def cluster_dns(edit): backend("kube-dns"; edit | labelled({"k8s-app": "kube-dns"}) | container(del(.ports))) | in("kube-system")
    | [{name: "tcp", port: 53, protocol: "TCP"}, {name: "udp", port: 53, protocol: "UDP"}] as $ports
    | if .kind == "Service" then .spec += {clusterIP: "10.96.0.53", selector: {"k8s-app": "kube-dns"}, $ports}
      elif .kind == "EndpointSlice" then .ports = $ports else . end;
def cluster_dns: cluster_dns(.), namespace("kube-system"; {});
def own_dns($config): .spec += {dnsPolicy: "None", dnsConfig: $config};
def members(edit): (server("a") | named("a-0") | edit) as $pod | (headless | named("a") | .spec.selector = {app: "a"}), $pod,
    (slice_for("a"; $pod) | .endpoints[0].hostname = "a-0");
def stateful($service): (headless | named("a") | .spec.selector = {app: "a"}),
    (workload("StatefulSet"; "a") | labelled({app: "a"}) | .spec.serviceName = $service);

def pods($app): {podSelector: {matchLabels: {$app}}};
def spaces($matchLabels): {namespaceSelector: {$matchLabels}};
def block($cidr): {to: [{ipBlock: {$cidr}}]};
def on($port): {ports: [{$port}]};
def policy($name; $spec): object("networking.k8s.io/v1"; "NetworkPolicy"; $name) | .spec = $spec;
def admits(rules): policy("guard"; pods("a") + {ingress: [rules]});
def lets_out(rules): policy("leash"; pods("till") + {policyTypes: ["Egress"], egress: [rules]});
def to_dns($protocol): {to: [spaces({"kubernetes.io/metadata.name": "kube-system"})], ports: [{port: 53, $protocol}]};
def vendor($api; $kind; $spec): object($api; $kind; "theirs") | .spec = $spec;
def sidecar($name): .spec.containers += [{$name}];
def istio($kind; $spec): vendor(if $kind | test("Auth") then "security.istio.io/v1" else "networking.istio.io/v1" end; $kind; $spec);

def name_cases:
    (finds("no-name"; "fault"; "a.shop.svc.cluster.local.*there is a Service other/a"; till, (db | in("other")), cluster_dns) | asked(from("a:80"))),
    (finds("no-name"; "fault"; "there is a Service shop/a"; till, db, cluster_dns) | asked(from("a.kube-system:80"), from("a.svc:80"))),
    (finds("no-name"; "suspect"; "there is a Service shop/a"; till, db, cluster_dns) | asked(from("a.shpo:80", "a.shop.:80"))),
    (finds("no-name"; "suspect"; "there is a Service shop/a"; till, db) | asked(from("a.shopp:80"))),
    (finds("no-name"; "fault"; "b.shop.svc.cluster.local"; till, db) | asked(from("b.shop.svc:80"))),
    (goes("the name may be that of an unseen Service"; from("a.other:80"); "unknown"; till, db) | saying("no Service that could be seen has that name")),
    (quiet("no-name"; till, db) | asked(from("a.other:80"))),
    (finds("no-name"; "suspect"; "no Service has"; (till | .spec.dnsConfig.searches = ["corp.example"]), db, cluster_dns) | asked(from("b:80"))),
    (finds("no-name"; "suspect"; "in the manifests"; till, db | manifest) | asked(from("b:80"))),
    (finds("no-name"; "fault"; "hostname a-1"; till, members(.)) | asked(from("a-1.a:8080"))),
    (finds("no-name"; "fault"; "hostname a-0"; till, stateful("other") | manifest) | asked(from("a-0.a:8080"))),
    (quiet("no-name"; till, db, cluster_dns) | asked(from("a:80", "A.shop:80", "a.shop.svc:http", "a.shop.svc.cluster.local.:80", "www.example.com:443"))),
    (quiet("no-name"; till, stateful("a") | manifest) | asked(from("a-0.a:8080"))),
    (finds("dns-policy"; "fault"; "Default"; (till | .spec.dnsPolicy = "Default"), db) | asked(from("a.shop.svc.cluster.local:80"))),
    (finds("dns-policy"; "fault"; "hostNetwork"; (till | .spec.hostNetwork = true), db) | asked(from("a:80"))),
    (finds("dns-policy"; "fault"; "search path"; (till | own_dns({nameservers: ["10.96.0.53"]})), db, cluster_dns) | asked(from("a:80"))),
    (finds("dns-policy"; "suspect"; "search path"; (till | own_dns({nameservers: ["192.0.2.53"], searches: ["corp.example"]})), db, cluster_dns) | asked(from("a:80"))),
    (finds("dns-policy"; "fault"; "search path"; (till | own_dns({nameservers: ["192.0.2.53"], searches: ["corp.example"]})), db, cluster_dns) | asked(from("a.shop.svc:80"))),
    (quiet("dns-policy"; (till | .spec += {hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet"}), db) | asked(from("a:80"))),
    (quiet("dns-policy"; (till | .spec.dnsPolicy = "Default"), db) | asked(from("svc/a:80", "www.example.com:80"))),
    (finds("untranslated-port"; "suspect"; "80 into the targetPort 8080"; till, members(.)) | asked(from("a:80", "a-0.a:80"))),
    (quiet("untranslated-port"; till, members(.)) | asked(from("a:8080", "a:http"))),
    (finds("external-name"; "fault"; "short name"; till, db, alias("a.shop")) | asked(from("web:80"))),
    (finds("local-traffic-policy"; "fault"; "n2"; (till | .spec.nodeName = "n2"), (db | on_service(.spec.internalTrafficPolicy = "Local"))) | asked(from("a:80"))),
    (quiet("local-traffic-policy"; till, node("n2"; "True"), node("n1"; "True"), (db | on_service(.spec.internalTrafficPolicy = "Local"))) | asked(from("a:80"))),
    goes("a load balancer is not on a client's way"; from("a:80"); "reaches a"; till, (db | on_service(.spec.type = "LoadBalancer")), warning("Service"; "a"; "FailedBuildModel"; "no subnets")),
    goes("a search domain finds another namespace"; from("a:80"); "reaches a"; (till | .spec.dnsConfig.searches = ["other.svc.cluster.local"]), (db | in("other"))),
    goes("a listed nameserver is cluster DNS"; from("a.shop.svc.cluster.local:80"); "reaches a"; (till | own_dns({nameservers: ["10.96.0.53"]})), db, cluster_dns),
    goes("a listed nameserver is another"; from("a.shop.svc.cluster.local:80"); "unknown a"; (till | own_dns({nameservers: ["192.0.2.53"]})), db, cluster_dns),
    (goes("musl skips the search path"; from("a.shop:80"); "reaches a"; (till | .spec.dnsConfig.options = [{name: "ndots", value: "1"}]), db) | saying("musl")),
    (goes("cluster DNS is down"; from("a:80"); "fails a"; till, db, cluster_dns(waiting("CrashLoopBackOff"))) | saying("at cluster DNS, which is the Service kube-system/kube-dns:53, 0 of 1")),
    (goes("cluster DNS is starting"; from("a:80"); "fails a"; till, db, cluster_dns(unready)) | saying("and the request needs cluster DNS")),
    goes("a Service that is named needs no DNS"; from("svc/a:80", "shop/a:80", "10.96.0.10:80"); "reaches a"; till, db, cluster_dns(unready)),
    goes("hostAliases come before DNS"; from("b:80"); "reaches a"; (till | .spec.hostAliases = [{ip: "10.96.0.10", hostnames: ["b"]}]), db, cluster_dns(unready)),
    goes("a URL stands for its host and port"; from("http://a.shop/cart"); "reaches a"; till, db),
    ([db | on_service(.spec.ports[0].protocol = "UDP") | if .kind == "EndpointSlice" then .ports[0].protocol = "UDP" else . end] as $udp
        | goes("a URL cannot use a UDP port"; from("http://a/"); "fails a"; till, $udp[]),
          (finds("no-service-port"; "fault"; "only http .80/UDP.$"; till, ($udp[] | on_service(.spec.ports[0].targetPort = 80))) | asked(from("http://a/"))),
          (goes("a host and port may mean UDP"; from("a:80"); "reaches a"; till, $udp[]) | saying("Port 80 of the Service shop/a is only UDP"))),
    (goes("a TCP port needs no such note"; from("a:80"); "reaches a"; till, db) | saying("\"notes\":\\[]")),
    (finds("external-name"; "fault"; "shop/web -> shop/b -> shop/web"; till, alias("b.shop.svc.cluster.local"), (alias("web.shop.svc.cluster.local") | named("b"))) | asked(from("web:80"), "web")),
    (finds("external-name"; "fault"; "loop.*shop/web -> shop/web$"; alias("web.shop.svc.cluster.local.") | manifest) | asked("web")),
    goes("an alias leads to its namesake"; from("a:80"); "reaches a"; till, (alias("a.other.svc.cluster.local") | named("a")), (db | in("other"))),
    goes("a URL has a cluster IP of IPv6"; from("http://[2001:db8::a]/"); "reaches a"; till, (db | on_service(.spec.clusterIP = "2001:db8::a"))),
    (goes("a headless Service has nothing ready"; from("a:8080"); "fails a"; till, members(unready)) | saying("does not resolve")),
    (goes("a member is not ready"; from("a-0.a:8080"); "fails a"; till, members(unready)) | saying("a-0 is not ready")),
    goes("an alias leads to a member"; from("web:8080"); "reaches web"; till, members(.), alias("a-0.a.shop.svc.cluster.local")),
    goes("a name is outside the cluster"; from("www.example.com:443", "[2001:db8::1]:443", "localhost:80"); "unknown"; till, db);

def policy_cases:
    (finds("ingress-denied"; "fault"; "rule 2 allows only 80/TCP .80 is the Service's port"; till, db, admits({from: [pods("x")]}, {from: [pods("till")]} + on(80))) | asked(from("a:80"))),
    (finds("ingress-denied"; "fault"; "the client to have the label app=x"; till, db, admits({from: [pods("x")]})) | asked(from("a:80"))),
    (finds("ingress-denied"; "fault"; "no ingress rule"; till_workload, (selecting({app: "a"}) | named("a")), (deployment | labelled({app: "a"})), admits(empty) | manifest) | asked("a:80 --from deploy/till")),
    (finds("ingress-denied"; "fault"; "Pod edge/edge.*no namespaceSelector"; class, (front | addressed), controller(.), db, admits({from: [{podSelector: {}}]})) | asked(url, "ingress/front")),
    (finds("ingress-denied"; "fault"; "the controller.*allows only 80/TCP"; gateway, route, db, admits(on(80))) | asked(url)),
    (finds("ingress-denied"; "suspect"; "no ingress rule"; till, db, admits(empty), vendor("cilium.io/v2"; "CiliumNetworkPolicy"; {endpointSelector: {}, ingress: [{}]})) | asked(from("a:80"))),
    (quiet("ingress-denied"; till, db, admits({from: [pods("till")]} + on(8080, "http"))) | asked(from("a:80"))),
    (quiet("ingress-denied"; class, (front | addressed), (controller(.), admits(empty) | in("edge")), db, admits({from: [spaces({"kubernetes.io/metadata.name": "edge"})]})) | asked(url)),
    (finds("egress-denied"; "fault"; "to Pod shop/a on 8080/TCP"; till, db, cluster_dns, lets_out(to_dns("UDP"))) | asked(from("a:80"))),
    (finds("egress-denied"; "fault"; "53/UDP for DNS.*allows only 53/TCP"; till, db, cluster_dns, lets_out({to: [pods("a")]}, to_dns("TCP"))) | asked(from("a:80"))),
    (finds("egress-denied"; "fault"; "usual pods in kube-system"; till, db, lets_out({to: [pods("a")]})) | asked(from("a:80"))),
    (finds("egress-denied"; "fault"; "www.example.com on 443"; till, alias("www.example.com"), lets_out(to_dns("UDP"))) | asked(from("www.example.com:443", "web:443"))),
    (finds("egress-denied"; "fault"; "address 192.0.2.50.*selects only pods"; till, manual, slice, lets_out({to: [spaces({})]})) | asked(from("svc/web:80"))),
    (finds("egress-denied"; "fault"; "Pod edge/edge"; class, (front | addressed), controller(.), db, (policy("leash"; {podSelector: {}, policyTypes: ["Egress"]}) | in("edge"))) | asked(url)),
    (quiet("egress-denied"; till, db, cluster_dns, lets_out({to: [pods("a")]}, to_dns("UDP"))) | asked(from("a:80"))),
    (quiet("egress-denied"; till, db, cluster_dns, lets_out({to: [pods("a")]})) | asked(from("svc/a:80"))),
    (finds("egress-denied"; "suspect"; "53/UDP for DNS"; till, db, cluster_dns, lets_out({to: [pods("a")]}, block("10.96.0.53/32")))
        | asked(from("a:80")) | saying("\"unknown\".*holds the cluster IP of the Service kube-system/kube-dns. Enforcers differ")),
    (finds("egress-denied"; "fault"; "53/UDP for DNS"; till, db, cluster_dns, lets_out({to: [pods("a")]}, block("10.96.0.54/32"), block("10.96.0.53/32") + on(443))) | asked(from("a:80"))),
    goes("an ipBlock has a Service's cluster IP and port"; from("svc/a:80"); "unknown a"; till, db, lets_out(block("10.96.0.0/12") + on(80))),
    goes("an egress rule has only the Service's port"; from("svc/a:80"); "fails a"; till, db, lets_out(on(80))),
    (finds("egress-denied"; "suspect"; "usual pods in kube-system"; till, db, lets_out({to: [pods("a")]}, (to_dns("UDP") | .to[0].podSelector.matchLabels["k8s-app"] = "coredns")))
        | asked(from("a:80")) | saying("\"unknown\".*usual label")),
    goes("a CronJob is a client"; "a:80 --from cronjob/nightly", "a:80 --from cj/nightly"; "reaches a"; nightly, db, admits({from: [pods("till")]})),
    (finds("ingress-denied"; "fault"; "from CronJob shop/nightly"; nightly, db, admits({from: [pods("x")]})) | asked("a:80 --from cronjob/nightly")),
    (quiet("second-workload"; service, deployment, (nightly | .spec.jobTemplate.spec.template.metadata.labels.app = "web") | manifest) | asked("web")),
    goes("use-vc needs only TCP"; from("a:80"); "reaches a"; (till | .spec.dnsConfig.options = [{name: "use-vc"}]), db, cluster_dns, lets_out({to: [pods("a")]}, to_dns("TCP"))),
    goes("a cache on the node may be exempt"; from("a:80"); "unknown a"; till, db, cluster_dns, (daemons | named("node-local-dns") | in("kube-system")), lets_out({to: [pods("a")]})),
    (goes("one endpoint of two is isolated"; from("a:80"); "partly a"; till, (selecting({tier: "db"}) | named("a")), admits(empty),
        ([pod(1, 2) | labelled({tier: "db", app: (if .metadata.name == "web-1" then "a" else "b" end)})] | .[], slice_for("a"; .[]))) | saying("1 of 2")),
    goes("one pod of a workload lacks the label"; "a:80 --from deploy/till"; "partly a"; till_workload, till, (till | named("new") | .metadata.labels.v = "2"), db,
        admits({from: [{podSelector: {matchLabels: {v: "2"}}}]})),
    goes("a headless port is not translated"; from("a:9000"); "reaches a"; till, members(.), admits(on(9000))),
    goes("a policy holds behind an alias"; from("web:80"); "fails web"; till, db, alias("a.shop.svc.cluster.local"), admits(empty)),
    (goes("an ipBlock has the client's address"; from("a:80"); "reaches a"; till, db, admits({from: [{ipBlock: {cidr: "192.0.2.8/30"}}]})) | saying("Cilium")),
    goes("a namespace's labels are not in the input"; from("a:80"); "unknown a"; till, db, admits({from: [spaces({team: "x"})]})),
    goes("a namespace lacks the label"; from("a:80"); "fails a"; till, db, namespace("shop"; {}), admits({from: [spaces({team: "x"})]})),
    goes("the pods are not in the input"; from("a:80"); "fails a"; till, (db | select(.kind != "Pod")), admits(empty)),
    goes("the controller's pods were not found"; url; "unknown a"; class, front, db, admits({from: [pods("edge")]}));

# Each object makes the outcome unknown when it is for the app a, and changes nothing when it is for another.
def vendor_cases:
    def for_app($app): {matchLabels: {$app}} as $selector
        | vendor("cilium.io/v2"; "CiliumNetworkPolicy"; {endpointSelector: {matchLabels: {"k8s:app": $app}}, ingressDeny: [{}]}),
          (vendor("cilium.io/v2"; "CiliumClusterwideNetworkPolicy"; null) | .specs = [{endpointSelector: $selector, ingress: []}]),
          vendor("projectcalico.org/v3"; "NetworkPolicy"; {selector: "app == '\($app)'"}),
          vendor("crd.projectcalico.org/v1"; "GlobalNetworkPolicy"; {selector: "app=='\($app)'", types: ["Ingress"]}),
          vendor("crd.antrea.io/v1beta1"; "NetworkPolicy", "ClusterNetworkPolicy"; {appliedTo: [{podSelector: $selector}], ingress: [{}]}),
          vendor("policy.networking.k8s.io/v1alpha1"; "AdminNetworkPolicy", "BaselineAdminNetworkPolicy"; {subject: {pods: {podSelector: $selector}}, ingress: [{}]}),
          istio("VirtualService"; {hosts: [$app]}),
          istio("DestinationRule"; {host: "\($app).shop.svc.cluster.local", trafficPolicy: {}}),
          (istio("AuthorizationPolicy"; {$selector}) | in("shop", "istio-system")),
          (route("theirs"; to("b")) | .spec.parentRefs = [{kind: "Service", name: $app}]);
    [(till | sidecar("istio-proxy")), backend("a"; sidecar("istio-proxy")), policy("theirs"; pods("z"))] as $meshed
    | (for_app("a") | goes("\(.apiVersion) \(.kind) applies"; from("a:80"); "unknown a"; $meshed[], .) | saying("not-modelled[^}]*theirs")),
    (for_app("z") | goes("\(.apiVersion) \(.kind) is for others"; from("a:80"); "reaches a"; $meshed[], .)),
    goes("Istio's objects need a sidecar"; from("a:80"); "reaches a"; till, db, istio("VirtualService"; {hosts: ["a"]}), istio("AuthorizationPolicy"; {})),
    goes("a VirtualService may avoid a broken Service"; from("a:80"); "unknown a"; $meshed[0], backend("a"; unready), istio("VirtualService"; {hosts: ["*.shop.svc.cluster.local"]})),
    goes("a VirtualService is only for a gateway"; from("a:80"); "reaches a"; $meshed[], istio("VirtualService"; {hosts: ["a"], gateways: ["edge"]})),
    goes("strict mTLS meets a plain client"; from("a:80"); "unknown a"; till, $meshed[1:][], istio("PeerAuthentication"; {mtls: {mode: "STRICT"}})),
    goes("strict mTLS meets a sidecar"; from("a:80"); "reaches a"; $meshed[], istio("PeerAuthentication"; {mtls: {mode: "STRICT"}})),
    goes("a Sidecar limits the client"; from("a:80"); "unknown a"; $meshed[], istio("Sidecar"; {})),
    goes("another mesh has a sidecar"; from("a:80"); "unknown a"; till, backend("a"; sidecar("linkerd-proxy"))),
    (goes("a template asks for a sidecar"; "a:80 --from deploy/till"; "unknown a"; (till_workload | .spec.template |= noted("linkerd.io/inject"; "enabled")), db) | saying("set to get the sidecar linkerd-proxy")),
    (namespace("shop"; {}) | noted("linkerd.io/inject"; "enabled")) as $injecting
    | goes("its namespace asks for one"; "a:80 --from deploy/till"; "unknown a"; $injecting, till_workload, db),
    goes("the template opts out"; "a:80 --from deploy/till"; "reaches a"; $injecting, (till_workload | .spec.template |= noted("linkerd.io/inject"; "disabled")), db),
    goes("the pods were made without one"; from("a:80"); "reaches a"; $injecting, till, db),
    (goes("a policy allows only the port of Linkerd's sidecar"; from("a:80"); "unknown a"; till, backend("a"; sidecar("linkerd-proxy")), admits(on(4143))) | saying("mesh may use the port 4143")),
    goes("Linkerd is yet to inject its sidecar"; from("a:80"); "unknown a"; till, backend("a"; noted("linkerd.io/inject"; "enabled")), admits(on(4143))),
    goes("a policy allows only the port of Consul's sidecar"; from("a:80"); "unknown a"; till, backend("a"; sidecar("consul-dataplane")), admits(on(20000))),
    goes("a policy denies the sidecar's port too"; from("a:80"); "fails a"; till, backend("a"; sidecar("linkerd-proxy")), admits(on(80))),
    goes("an ambient mesh uses another port"; from("a:80"); "unknown a"; till, backend("a"; noted("ambient.istio.io/redirection"; "enabled")), admits(on(15008))),
    goes("a NetworkPolicy overrides the baseline"; from("a:80"); "reaches a"; till, db, admits({}), (for_app("a") | select(.kind | test("Baseline")))),
    goes("a vendor's policy cannot undo a denial at the other end"; from("svc/a:80"); "fails a"; till, db, lets_out(empty), first(for_app("a")));

def client_cases: name_cases, policy_cases, vendor_cases | .objects |= map(in_shop);
