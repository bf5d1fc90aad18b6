#include "k8s/fields.h"

#include "k8s/labels.h"
#include "k8s/prefix.h"

/* clang-format off */
#define KEEP(key) { .name = (key) }
#define DROP(key) { .name = (key), .rule = FIELD_DROP }
#define IGNORE(key) { .name = (key), .rule = FIELD_IGNORE }
#define ONLY(...) (const struct field[]){ __VA_ARGS__, { .rule = FIELD_DROP } }
#define ONLY_OURS_AND(...) \
    (const struct field[]){ __VA_ARGS__, { .rule = FIELD_DROP, .keeps = has_our_prefix_nearly } }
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

static const struct field *const service = ONLY(
    IN("metadata", ONLY(IDENTITY, IN("annotations", ONLY_OURS_AND(
        KEEP("service.kubernetes.io/topology-*"),
        KEEP("field.cattle.io/publicEndpoints"),
        KEEP("field.cattle.io/targetWorkloadIds"))))),
    KEEP("spec"),
    IN("status", ONLY(KEEP("loadBalancer"))));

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

/* What follows is for explanations. Each macro takes the fields that only DETAIL_MESSAGES keeps. A
 * container's termination message is the program's own output, and is never kept. */
#define PORT_ONLY ONLY(KEEP("port"))
#define PROBE(key) \
    IN(key, ONLY(IN("httpGet", PORT_ONLY), IN("tcpSocket", PORT_ONLY), IN("grpc", PORT_ONLY)))
#define CONTAINERS(key, ...) IN(key, ONLY(KEEP("name"), KEEP("ports"), KEEP("restartPolicy"), \
    PROBE("readinessProbe"), PROBE("startupProbe"), PROBE("livenessProbe"), __VA_ARGS__))
#define STATE(key, ...) IN(key, ONLY( \
    IN("waiting", ONLY(KEEP("reason"), __VA_ARGS__)), \
    IN("running", ONLY(KEEP("startedAt"))), \
    IN("terminated", ONLY(KEEP("reason"), KEEP("exitCode")))))
#define STATUSES(key, ...) IN(key, ONLY( \
    KEEP("name"), KEEP("ready"), KEEP("started"), KEEP("restartCount"), \
    STATE("state", __VA_ARGS__), STATE("lastState", __VA_ARGS__)))
#define CONDITIONS(...) IN("conditions", ONLY( \
    KEEP("type"), KEEP("status"), KEEP("reason"), KEEP("lastTransitionTime"), __VA_ARGS__))
#define POD_SPEC(...) IN("spec", ONLY( \
    KEEP("nodeName"), KEEP("hostname"), KEEP("subdomain"), \
    KEEP("readinessGates"), KEEP("schedulingGates"), \
    CONTAINERS("containers", __VA_ARGS__), CONTAINERS("initContainers", __VA_ARGS__)))
#define POD(...) ONLY( \
    IN("metadata", ONLY(IDENTITY, KEEP("ownerReferences"))), \
    POD_SPEC(__VA_ARGS__), \
    IN("status", ONLY( \
        KEEP("phase"), KEEP("reason"), KEEP("podIP"), KEEP("podIPs"), CONDITIONS(__VA_ARGS__), \
        STATUSES("containerStatuses", __VA_ARGS__), \
        STATUSES("initContainerStatuses", __VA_ARGS__), __VA_ARGS__)))
#define TEMPLATE IN("template", ONLY(IN("metadata", ONLY(KEEP("labels"))), POD_SPEC(KEEP("image"))))

static const struct field *const pod_with_reasons = POD(DROP("message"));
static const struct field *const pod_with_messages = POD(KEEP("message"), KEEP("image"));

static const struct field *const node_with_messages = ONLY(
    IN("metadata", ONLY(IDENTITY)),
    IN("spec", ONLY(KEEP("taints"))),
    IN("status", ONLY(KEEP("addresses"), CONDITIONS(KEEP("message")))));

static const struct field *const workload_with_messages = ONLY(
    IN("metadata", ONLY(IDENTITY, KEEP("ownerReferences"))),
    IN("spec", ONLY(KEEP("replicas"), KEEP("paused"), KEEP("selector"), TEMPLATE)),
    IN("status", ONLY(
        KEEP("replicas"), KEEP("desiredNumberScheduled"), KEEP("currentNumberScheduled"),
        KEEP("observedGeneration"), CONDITIONS(KEEP("message")))));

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

const struct field *fields_in_detail(enum kind kind, enum detail detail)
{
    const struct field *const plain = fields_of(kind);

    if (kind == KIND_POD && detail != DETAIL_PLAIN)
        return detail == DETAIL_REASONS ? pod_with_reasons : pod_with_messages;
    if (detail != DETAIL_MESSAGES)
        return plain;
    if (kind == KIND_NODE)
        return node_with_messages;
    return plain == workload ? workload_with_messages : plain;
}
