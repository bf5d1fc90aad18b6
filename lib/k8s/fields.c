#include "k8s/fields.h"

#include "base/mem.h"
#include "k8s/derived.h"
#include "k8s/labels.h"
#include "k8s/prefix.h"

/* clang-format off */
#define KEEP(key) { .name = (key) }
#define DROP(key) { .name = (key), .rule = FIELD_DROP }
#define IGNORE(key) { .name = (key), .rule = FIELD_IGNORE }
#define MASK(key) { .name = (key), .rule = FIELD_MASK }
#define ONLY(...) (const struct field[]){ __VA_ARGS__, { .rule = FIELD_DROP } }
#define ONLY_OURS_AND(...) \
    (const struct field[]){ __VA_ARGS__, { .rule = FIELD_DROP, .keeps = has_our_prefix_nearly } }
#define DERIVED_AND(function, ...) \
    (const struct field[]){ __VA_ARGS__, { .rule = FIELD_DROP, .derive = (function) } }
#define ALL_BUT(...) (const struct field[]){ __VA_ARGS__, { .rule = FIELD_KEEP } }
#define IN(key, fields) { .name = (key), .inner = (fields) }
#define READY(fields) { .name = "conditions", .inner = (fields), .only_type = "Ready" }

#define IDENTITY \
    KEEP("name"), KEEP("namespace"), KEEP("uid"), KEEP("resourceVersion"), \
    KEEP("creationTimestamp"), KEEP("deletionTimestamp"), KEEP("labels")

static const struct field *const pod = ONLY(
    IN("metadata", ONLY(IDENTITY)),
    IN("spec", ONLY(
        KEEP("nodeName"), KEEP("hostname"), KEEP("subdomain"),
        IN("containers", ONLY(KEEP("ports"))),
        IN("initContainers", ONLY(KEEP("ports"), KEEP("restartPolicy"))))),
    IN("status", ONLY(
        KEEP("phase"), KEEP("podIP"), KEEP("podIPs"),
        READY(ONLY(KEEP("type"), KEEP("status"), KEEP("lastTransitionTime"))))));

static const struct field *const node = ONLY(
    IN("metadata", ONLY(IDENTITY, IN("annotations", ONLY(KEEP("rke.cattle.io/external-ip"))))),
    IN("status", ONLY(
        KEEP("addresses"),
        IN("allocatable", ONLY(KEEP("cpu"))),
        READY(ONLY(KEEP("type"), KEEP("status"))))));

#define SERVICE(...) ONLY( \
    IN("metadata", ONLY(IDENTITY, IN("annotations", ONLY_OURS_AND( \
        KEEP("service.kubernetes.io/topology-*"), \
        KEEP("field.cattle.io/publicEndpoints"), \
        KEEP("field.cattle.io/targetWorkloadIds"), \
        KEEP("service.beta.kubernetes.io/aws-load-balancer-type"), \
        KEEP("service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"), __VA_ARGS__)), \
        KEEP("ownerReferences"))), \
    KEEP("spec"), \
    IN("status", ONLY(KEEP("loadBalancer"))))

static const struct field *const service = SERVICE(DROP(ANNOTATION_LAST_APPLIED));

#define ANNOTATED_METADATA \
    IN("metadata", ONLY(IDENTITY, KEEP("ownerReferences"), \
        IN("annotations", ONLY(KEEP("field.cattle.io/publicEndpoints")))))

static const struct field *const ingress = ONLY(
    ANNOTATED_METADATA,
    IN("spec", ONLY(KEEP("rules"), IN("tls", ONLY(KEEP("hosts"))))),
    IN("status", ONLY(KEEP("loadBalancer"))));

static const struct field *const workload = ONLY(
    ANNOTATED_METADATA,
    IN("spec", ONLY(KEEP("selector"), IN("template", ONLY(IN("metadata", ONLY(KEEP("labels"))))))));

/* What follows is for kubectl why, and is safe to record. So it has no message, argument, variable,
 * or path or header of a probe, but only the facts that derived.h takes from those. */
#define HELM_RELEASE KEEP("meta.helm.sh/release-name")
#define INJECTION KEEP("linkerd.io/inject"), KEEP("consul.hashicorp.com/connect-inject"), \
    KEEP("kuma.io/sidecar-injection")
#define NOTES(...) IN("annotations", ONLY(KEEP(ANNOTATION_WHY_IGNORE), HELM_RELEASE, __VA_ARGS__))
#define OWNED(...) IN("metadata", ONLY(IDENTITY, KEEP("ownerReferences"), NOTES(__VA_ARGS__)))
#define HANDLER KEEP("port"), KEEP("scheme"), MASK("host")
#define PROBE(key) IN(key, ONLY( \
    IN("httpGet", DERIVED_AND(derive_from_http_get, HANDLER)), \
    IN("tcpSocket", ONLY(HANDLER)), IN("grpc", ONLY(HANDLER)), \
    KEEP("initialDelaySeconds"), KEEP("periodSeconds"), KEEP("timeoutSeconds"), \
    KEEP("failureThreshold")))
#define CONTAINERS(key) IN(key, DERIVED_AND(derive_from_container, \
    KEEP("name"), KEEP("image"), KEEP("ports"), KEEP("restartPolicy"), KEEP("resources"), \
    PROBE("readinessProbe"), PROBE("startupProbe"), PROBE("livenessProbe")))
#define STATE(key) IN(key, ONLY( \
    IN("waiting", ONLY(KEEP("reason"))), \
    IN("running", ONLY(KEEP("startedAt"))), \
    IN("terminated", ONLY(KEEP("reason"), KEEP("exitCode"), KEEP("startedAt"), KEEP("finishedAt")))))
#define STATUSES(key) IN(key, ONLY( \
    KEEP("name"), KEEP("ready"), KEEP("started"), KEEP("restartCount"), \
    STATE("state"), STATE("lastState")))
#define CONDITIONS IN("conditions", ONLY( \
    KEEP("type"), KEEP("status"), KEEP("reason"), KEEP("lastTransitionTime")))
#define SOURCES \
    IN("secret", ONLY(KEEP("name"), KEEP("secretName"), KEEP("optional"))), \
    IN("configMap", ONLY(KEEP("name"), KEEP("optional")))

/* This list and pod_template have names of their own, because clang-tidy's time grows exponentially
 * with the depth of an initializer. */
static const struct field pod_spec[] = {
    KEEP("nodeName"), KEEP("hostname"), KEEP("subdomain"), KEEP("readinessGates"),
    KEEP("schedulingGates"), KEEP("schedulerName"), KEEP("nodeSelector"), KEEP("affinity"),
    KEEP("topologySpreadConstraints"), KEEP("hostNetwork"), KEEP("dnsPolicy"), KEEP("dnsConfig"),
    KEEP("hostAliases"), KEEP("terminationGracePeriodSeconds"),
    IN("tolerations", ONLY(KEEP("key"), KEEP("operator"), KEEP("value"), KEEP("effect"))),
    IN("volumes", ONLY(
        KEEP("persistentVolumeClaim"), SOURCES, IN("projected", ONLY(IN("sources", ONLY(SOURCES)))))),
    CONTAINERS("containers"), CONTAINERS("initContainers"),
    { .rule = FIELD_DROP } };

static const struct field *const pod_with_reasons = ONLY(
    OWNED(KEEP("helm.sh/hook"), KEEP("argocd.argoproj.io/hook"),
          KEEP("ambient.istio.io/redirection"), INJECTION),
    IN("spec", pod_spec),
    IN("status", ONLY(
        KEEP("phase"), KEEP("reason"), KEEP("podIP"), KEEP("podIPs"), KEEP("startTime"), CONDITIONS,
        STATUSES("containerStatuses"), STATUSES("initContainerStatuses"))));

static const struct field *const node_with_reasons = ONLY(
    OWNED(KEEP("rke.cattle.io/external-ip")),
    IN("spec", ONLY(KEEP("taints"), KEEP("unschedulable"))),
    IN("status", ONLY(
        KEEP("addresses"), KEEP("allocatable"),
        READY(ONLY(KEEP("type"), KEEP("status"), KEEP("reason"))))));

static const struct field pod_template[] = {
    IN("metadata", DERIVED_AND(derive_from_template_metadata,
        KEEP("labels"), IN("annotations", ONLY(INJECTION)))),
    IN("spec", pod_spec),
    { .rule = FIELD_DROP } };

static const struct field *const workload_with_reasons = ONLY(
    OWNED(KEEP("field.cattle.io/publicEndpoints"), KEEP("helm.sh/hook"),
          KEEP("argocd.argoproj.io/hook"), KEEP("downscaler/original-replicas"), KEEP("idling.*")),
    IN("spec", ONLY(
        KEEP("replicas"), KEEP("paused"), KEEP("selector"), KEEP("serviceName"), KEEP("ordinals"),
        IN("template", pod_template),
        IN("jobTemplate", ONLY(IN("spec", ONLY(IN("template", pod_template))))))),
    IN("status", ONLY(
        KEEP("replicas"), KEEP("desiredNumberScheduled"), KEEP("currentNumberScheduled"),
        KEEP("observedGeneration"), CONDITIONS)));

/* With these annotations a Service tells an ingress controller to use TLS. */
static const struct field *const service_with_reasons = SERVICE(
    HELM_RELEASE,
    KEEP("traefik.ingress.kubernetes.io/service.serversscheme"),
    KEEP("alb.ingress.kubernetes.io/backend-protocol"), KEEP("cloud.google.com/app-protocols"),
    KEEP("konghq.com/protocol"), KEEP("projectcontour.io/upstream-protocol.*"),
    KEEP("external-dns.alpha.kubernetes.io/hostname"), KEEP("haproxy.org/server-ssl"));

/* A controller's annotation may hold a credential, so most are recorded only by their names. */
static const struct field *const ingress_with_reasons = ONLY(
    OWNED(KEEP("field.cattle.io/publicEndpoints"), KEEP("kubernetes.io/ingress.class"),
          KEEP("nginx.ingress.kubernetes.io/backend-protocol"),
          KEEP("nginx.ingress.kubernetes.io/server-alias"), KEEP("konghq.com/host-aliases"),
          KEEP("traefik.ingress.kubernetes.io/router.entrypoints"),
          KEEP("alb.ingress.kubernetes.io/listen-ports"),
          KEEP("alb.ingress.kubernetes.io/group.name"), KEEP("alb.ingress.kubernetes.io/auth-type"),
          MASK("kubernetes.io/ingress.allow-http"), MASK("networking.gke.io/*"),
          MASK("ingress.gcp.kubernetes.io/*"),
          MASK("nginx.ingress.kubernetes.io/*"), MASK("traefik.ingress.kubernetes.io/*"),
          MASK("alb.ingress.kubernetes.io/*"), MASK("ingress.kubernetes.io/*"), MASK("konghq.com/*"),
          MASK("nginx.org/*"), MASK("haproxy*"), MASK("zalando.org/*")),
    KEEP("spec"),
    IN("status", ONLY(KEEP("loadBalancer"))));

#define PLAIN_METADATA IN("metadata", ONLY(IDENTITY, KEEP("ownerReferences")))

/* A route's filters may set headers to credentials, so only their types are kept. */
#define ROUTING_METADATA IN("metadata", ONLY(IDENTITY, KEEP("generation"), \
    NOTES(KEEP("ingressclass.kubernetes.io/is-default-class"))))
#define ROUTING_CONDITIONS IN("conditions", ONLY( \
    KEEP("type"), KEEP("status"), KEEP("reason"), KEEP("observedGeneration")))
#define FILTERS IN("filters", ONLY( \
    KEEP("type"), KEEP("extensionRef"), \
    IN("requestRedirect", ALL_BUT(IN("path", ONLY(KEEP("type")))))))
#define MATCHES(key) IN(key, DERIVED_AND(derive_from_route_match, KEEP("name"), KEEP("type")))
#define ROUTE ONLY( \
    ROUTING_METADATA, \
    IN("spec", ALL_BUT(IN("rules", ONLY( \
        KEEP("name"), IN("matches", ALL_BUT(MATCHES("headers"), MATCHES("queryParams"))), \
        FILTERS, IN("backendRefs", ALL_BUT(FILTERS)))))), \
    IN("status", ONLY(IN("parents", ONLY(KEEP("parentRef"), ROUTING_CONDITIONS)))))
#define GATEWAY ONLY( \
    ROUTING_METADATA, \
    IN("spec", ONLY( \
        KEEP("gatewayClassName"), KEEP("allowedListeners"), KEEP("parentRef"), \
        IN("listeners", ALL_BUT(IN("tls", ALL_BUT(DROP("options"))))))), \
    IN("status", ONLY( \
        KEEP("addresses"), ROUTING_CONDITIONS, \
        IN("listeners", ONLY(KEEP("name"), ROUTING_CONDITIONS)))))
#define WEBHOOKS ONLY( \
    ROUTING_METADATA, \
    IN("webhooks", ONLY( \
        KEEP("name"), KEEP("failurePolicy"), KEEP("rules"), \
        IN("clientConfig", ONLY(KEEP("service"), MASK("url"), MASK("caBundle"))))))
#define SPEC_WITH(...) ONLY(ROUTING_METADATA, IN("spec", ONLY(__VA_ARGS__)), \
    IN("status", ONLY(ROUTING_CONDITIONS)))

/* A vendor's rules may match on headers that hold credentials, so of those only peers and ports
 * are kept. Vendors' kinds share names with the standard ones, so one list serves them all. */
#define POLICY_RULES(key) IN(key, ONLY(KEEP("from"), KEEP("to"), KEEP("ports")))
#define POLICY_SPEC(key) IN(key, ONLY( \
    KEEP("podSelector"), KEEP("policyTypes"), KEEP("endpointSelector"), KEEP("selector"), \
    KEEP("namespaceSelector"), KEEP("types"), KEEP("appliedTo"), KEEP("subject"), KEEP("tier"), \
    POLICY_RULES("ingress*"), POLICY_RULES("egress*")))
static const struct field *const policy = ONLY(
    ROUTING_METADATA, POLICY_SPEC("spec"), POLICY_SPEC("specs"));

/* The kinds that only kubectl why reads. */
static const struct {
    const char *kind;
    const struct field *fields;
} others_with_reasons[] = {
    { "Event", DERIVED_AND(derive_from_event,
        PLAIN_METADATA, KEEP("type"), KEEP("reason"), KEEP("involvedObject"), KEEP("count"),
        KEEP("lastTimestamp"), KEEP("eventTime"), KEEP("series")) },
    { "HorizontalPodAutoscaler", ONLY(
        PLAIN_METADATA, IN("spec", ONLY(KEEP("scaleTargetRef"), KEEP("minReplicas")))) },
    { "ScaledObject", ONLY(
        OWNED(KEEP("autoscaling.keda.sh/paused*")),
        IN("spec", ONLY(
            IN("scaleTargetRef", ONLY(KEEP("kind"), KEEP("name"))),
            KEEP("minReplicaCount"), KEEP("idleReplicaCount"))),
        IN("status", ONLY(CONDITIONS))) },
    { "PersistentVolumeClaim", ONLY(
        PLAIN_METADATA,
        IN("spec", ONLY(
            KEEP("storageClassName"), KEEP("volumeName"), KEEP("resources"), KEEP("accessModes"),
            KEEP("selector"))),
        IN("status", ONLY(KEEP("phase")))) },
    { "PersistentVolume", ONLY(
        PLAIN_METADATA,
        IN("spec", ONLY(
            KEEP("storageClassName"), KEEP("capacity"), KEEP("accessModes"), KEEP("claimRef"),
            KEEP("nodeAffinity")))) },
    { "StorageClass", ONLY(PLAIN_METADATA, KEEP("provisioner"), KEEP("volumeBindingMode")) },
    { "ResourceQuota", ONLY(PLAIN_METADATA, KEEP("spec"), KEEP("status")) },
    { "Namespace", ONLY(OWNED(INJECTION)) },
    { "IngressClass", SPEC_WITH(KEEP("controller")) },
    { "GatewayClass", SPEC_WITH(KEEP("controllerName")) },
    { "Gateway", GATEWAY },
    { "ListenerSet", GATEWAY },
    { "HTTPRoute", ROUTE },
    { "GRPCRoute", ROUTE },
    { "ReferenceGrant", SPEC_WITH(KEEP("from"), KEEP("to")) },
    { "BackendTLSPolicy", SPEC_WITH(KEEP("targetRefs")) },
    { "VirtualService", SPEC_WITH(KEEP("hosts"), KEEP("gateways"), KEEP("exportTo")) },
    { "DestinationRule", SPEC_WITH(KEEP("host"), MASK("trafficPolicy")) },
    { "Sidecar", SPEC_WITH(KEEP("workloadSelector")) },
    { "AuthorizationPolicy", SPEC_WITH(KEEP("selector")) },
    { "PeerAuthentication", SPEC_WITH(KEEP("selector"), KEEP("mtls"), KEEP("portLevelMtls")) },
    { "IngressRoute", SPEC_WITH(
        IN("routes", DERIVED_AND(derive_from_traefik_route, DROP("match")))) },
    { "HTTPProxy", SPEC_WITH(IN("virtualhost", ONLY(KEEP("fqdn")))) },
    { "Route", SPEC_WITH(KEEP("host")) },
    { "ValidatingWebhookConfiguration", WEBHOOKS },
    { "MutatingWebhookConfiguration", WEBHOOKS },
    { "APIService", SPEC_WITH(KEEP("service"), KEEP("insecureSkipTLSVerify"), MASK("caBundle")) },
};

/* Endpoints and slices stay whole, because updates are built on them; so do unknown kinds. */
static const struct field *const whole = ALL_BUT(
    IN("metadata", ALL_BUT(
        IGNORE("managedFields"),
        IN("annotations", ALL_BUT(DROP(ANNOTATION_LAST_APPLIED))))));

static const struct field *const secret = ONLY(IN("metadata", ONLY(IDENTITY)), KEEP("type"));
/* clang-format on */

const struct field *fields_of_secret(void)
{
    return secret;
}

const struct field fields_raw[] = { { .rule = FIELD_KEEP } };

const struct field *fields_of(enum kind kind)
{
    switch (kind) {
    case KIND_POD:
        return pod;
    case KIND_NODE:
        return node;
    case KIND_SERVICE:
        return service;
    case KIND_INGRESS:
        return ingress;
    case KIND_DEPLOYMENT:
    case KIND_DAEMON_SET:
    case KIND_STATEFUL_SET:
    case KIND_REPLICA_SET:
    case KIND_REPLICATION_CONTROLLER:
        return workload;
    default:
        return whole;
    }
}

const struct field *fields_in_detail(enum kind kind, const char *kind_name, enum detail detail)
{
    const struct field *const plain = fields_of(kind);

    if (detail == DETAIL_PLAIN)
        return plain;
    if (kind == KIND_OTHER && (text_equal(kind_name, "Job") || text_equal(kind_name, "CronJob")))
        return workload_with_reasons;
    if (kind == KIND_OTHER && kind_name && strstr(kind_name, "NetworkPolicy"))
        return policy;
    for (size_t i = 0; kind == KIND_OTHER && i < COUNT_OF(others_with_reasons); i++)
        if (text_equal(kind_name, others_with_reasons[i].kind))
            return others_with_reasons[i].fields;
    return plain == pod        ? pod_with_reasons
           : plain == node     ? node_with_reasons
           : plain == service  ? service_with_reasons
           : plain == ingress  ? ingress_with_reasons
           : plain == workload ? workload_with_reasons
                               : plain;
}
