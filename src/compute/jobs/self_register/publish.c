#include "compute/jobs/self_register/publish.h"

#include "k8s/endpoint.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"

enum publish_step { AFTER_SLICES, AFTER_SELECTOR, AFTER_ENDPOINTS };

static void add_earlier(struct buf *out, enum kind kind, const char *name)
{
    json_open(out, NULL, '{');
    json_put_string(out, "apiVersion", kinds[kind].api_version);
    json_put_string(out, "kind", kinds[kind].name);
    json_put_string(out, "name", name);
    json_close(out, '}');
}

static void put_after(struct buf *out, const struct registered_objects *publication,
                      enum publish_step step)
{
    const struct registration *registration = publication->registration;

    json_open(out, "after", '[');
    for (size_t i = 0; i < registration->ip_count; i++)
        add_earlier(out, KIND_SLICE, publication->slice_names[i]);
    if (step >= AFTER_SELECTOR)
        add_earlier(out, KIND_SERVICE, registration->service);
    if (step >= AFTER_ENDPOINTS)
        add_earlier(out, KIND_ENDPOINTS, registration->service);
    json_close(out, ']');
}

static cJSON *labels_for(const struct registered_objects *publication, enum kind kind)
{
    cJSON *labels = json_tree(span_of(publication->registration->labels));

    json_set(labels, LABEL_SERVICE_NAME, cJSON_CreateString(publication->registration->service));
    json_set(labels, LABEL_JOB, cJSON_CreateString("self-register"));
    if (kind == KIND_SLICE)
        json_set(labels, LABEL_SLICE_MANAGER, cJSON_CreateString(publication->manager));
    else
        json_set(labels, LABEL_SKIP_MIRROR, cJSON_CreateString("true"));
    return labels;
}

static void open_object(struct buf *out, enum kind kind, const char *namespace, const char *name)
{
    json_open(out, "object", '{');
    json_put_string(out, "apiVersion", kinds[kind].api_version);
    json_put_string(out, "kind", kinds[kind].name);
    json_open(out, "metadata", '{');
    json_put_string(out, "name", name);
    json_put_string(out, "namespace", namespace);
}

/* Leaves the object open, after its metadata. */
static void open_registered(struct buf *out, const struct registered_objects *publication,
                            enum kind kind, const char *name)
{
    json_put_bool(out, "ephemeral", true);
    if (!publication->claim->replaces)
        json_put_raw(out, "unset", span_of("[\"" ANNOTATION_REPLACES "\"]"));
    open_object(out, kind, publication->registration->namespace, name);
    json_put_tree(out, "labels", labels_for(publication, kind));
    json_open(out, "annotations", '{');
    json_put_string(out, ANNOTATION_CREATED_BY, publication->claim->pod);
    json_put_string(out, ANNOTATION_REPLACES, publication->claim->replaces);
    json_close(out, '}');
    json_close(out, '}');
}

static struct target_ref target_of(const struct registration *registration)
{
    return (struct target_ref){ .kind = "Pod",
                                .namespace = registration->namespace,
                                .name = registration->pod,
                                .uid = registration->pod_uid };
}

void publish_slice(struct emitter *emitter, const struct registered_objects *publication,
                   size_t index)
{
    const struct registration *registration = publication->registration;
    const struct ip_text address = ip_format(&registration->ips[index]);
    struct buf *out = emit_begin(emitter, RECORD_APPLY);

    open_registered(out, publication, KIND_SLICE, publication->slice_names[index]);
    json_put_string(out, "addressType", family_name(registration->ips[index].family));
    json_open(out, "endpoints", '[');
    endpoint_add(out, &(struct endpoint){ .address = address.text,
                                          .node = registration->node,
                                          .target = target_of(registration),
                                          .ready = TRI_TRUE,
                                          .serving = TRI_TRUE,
                                          .terminating = TRI_FALSE });
    json_close(out, ']');
    json_put_raw(out, "ports", span_of(registration->ports));
    json_close(out, '}');
    emit_end(emitter);
}

void publish_no_selector(struct emitter *emitter, const struct registered_objects *publication,
                         const char *uid)
{
    const struct registration *registration = publication->registration;
    struct buf *out = emit_begin(emitter, RECORD_PATCH);

    put_after(out, publication, AFTER_SLICES);
    open_object(out, KIND_SERVICE, registration->namespace, registration->service);
    json_put_string(out, "uid", *uid ? uid : NULL);
    buf_add(out, "},\"spec\":{\"selector\":null}}");
    emit_end(emitter);
}

void publish_endpoints(struct emitter *emitter, const struct registered_objects *publication)
{
    const struct registration *registration = publication->registration;
    const struct ip_text address = ip_format(&registration->ips[0]);
    struct offer offer = {
        { .address = address.text, .node = registration->node, .target = target_of(registration) },
        ports_read(json_tree(span_of(registration->ports)))
    };
    const struct endpoint *listed = &offer.endpoint;
    struct subset subset = { .ready = { &listed, 1 },
                             .ports = (struct port *)offer.ports.items,
                             .port_count = offer.ports.count };
    struct buf *out = emit_begin(emitter, RECORD_APPLY);

    offer.endpoint.target.api_version = "v1";
    put_after(out, publication, AFTER_SELECTOR);
    open_registered(out, publication, KIND_ENDPOINTS, registration->service);
    json_put_raw(out, "subsets", span_of(subsets_text((struct subsets){ &subset, 1 })));
    json_close(out, '}');
    emit_end(emitter);
}

void publish_removal(struct emitter *emitter, const struct registered_objects *publication,
                     const struct identity *slice)
{
    struct buf *out;

    if (!emitter->may_remove)
        return;
    out = emit_begin(emitter, RECORD_REMOVE);
    put_after(out, publication, AFTER_ENDPOINTS);
    object_put_reference(out, "object", slice);
    emit_end(emitter);
}
