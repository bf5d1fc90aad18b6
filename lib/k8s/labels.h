/* Label and annotation keys that more than one module needs. */
#ifndef K8S_LABELS_H
#define K8S_LABELS_H

#define LABEL_SERVICE_NAME "kubernetes.io/service-name"
#define LABEL_SLICE_MANAGER "endpointslice.kubernetes.io/managed-by"
#define LABEL_ENDPOINTS_MANAGER "endpoints.kubernetes.io/managed-by"
#define LABEL_MANAGER "app.kubernetes.io/managed-by"
#define LABEL_SKIP_MIRROR "endpointslice.kubernetes.io/skip-mirror"
#define LABEL_HEADLESS "service.kubernetes.io/headless"
#define LABEL_ZONE "topology.kubernetes.io/zone"

#define OUR_PREFIX "endpoint-controller/"

/* Names the job on objects that have no upstream counterpart, so that other jobs skip them. */
#define LABEL_JOB OUR_PREFIX "job"

/* Why the endpoints of a slice are not ready, as of its last write. */
#define ANNOTATION_REASONS OUR_PREFIX "reasons"

/* The present problems of a checked Service, on one of its slices. */
#define ANNOTATION_PROBLEMS OUR_PREFIX "problems"

/* The causes that kubectl why should not report for an object. */
#define ANNOTATION_WHY_IGNORE OUR_PREFIX "why-ignore"

/* What ep-health remembers of a Service's primary: on a Lease, and on slices as of their last
 * write. */
#define ANNOTATION_MEMORY OUR_PREFIX "memory"

/* Marks a memory Lease: one in endpipe's own namespace that stores something about one Service. The
 * value is the first part of the Lease's name, which is primary.NAMESPACE.SERVICE or
 * settings.NAMESPACE.SERVICE. */
#define LABEL_REMEMBERS OUR_PREFIX "remembers"

#define ANNOTATION_TRIGGER_TIME "endpoints.kubernetes.io/last-change-trigger-time"
#define ANNOTATION_LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

#endif
