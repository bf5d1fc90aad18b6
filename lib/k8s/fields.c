#include "k8s/fields.h"

#include "k8s/labels.h"

/* clang-format off */
#define KEEP(key) { .name = (key) }
#define DROP(key) { .name = (key), .rule = FIELD_DROP }
#define IGNORE(key) { .name = (key), .rule = FIELD_IGNORE }
#define ONLY(...) (const struct field[]){ __VA_ARGS__, { .rule = FIELD_DROP } }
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
    IN("metadata", ONLY(IDENTITY, IN("annotations", ONLY(
        KEEP(OUR_PREFIX "*"),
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

/* Endpoints and slices stay whole, because updates are built on them; so do unknown kinds. */
static const struct field *const whole = ALL_BUT(
    IN("metadata", ALL_BUT(
        IGNORE("managedFields"),
        IN("annotations", ALL_BUT(DROP(ANNOTATION_LAST_APPLIED))))));
/* clang-format on */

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
