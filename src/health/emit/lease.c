#include "health/emit/lease.h"

/* The Lease is written after the slices, so it never names a primary that was not served. */
static void apply(const struct outlet *outlet, const struct lease_input *input,
                  const struct identity *id)
{
    struct buf *out = outlet_begin_apply(outlet, input->live ? input->live->highest_number : 0);

    if (input->slices)
        slice_set_put_after(input->slices, out);
    json_open(out, "object", '{');
    json_put_string(out, "apiVersion", id->api_version);
    json_put_string(out, "kind", id->kind_name);
    json_open(out, "metadata", '{');
    json_put_string(out, "name", id->name);
    json_put_string(out, "namespace", id->namespace);
    json_open(out, "labels", '{');
    json_put_string(out, LABEL_REMEMBERS, "primary");
    json_put_string(out, LABEL_MANAGER, outlet->manager);
    json_close(out, '}');
    json_open(out, "annotations", '{');
    json_put_string(out, ANNOTATION_MEMORY, input->memory);
    buf_add(out, "}}}");
    emit_end(outlet->emitter);
}

void lease_emit(struct printed_want *printed, const struct outlet *outlet,
                const struct lease_input *input)
{
    const char *uid = !input->memory && input->live ? input->live->uid : NULL;
    const struct printed_want now = { input->memory ? WANT_APPLIED
                                      : input->live ? WANT_REMOVED
                                                    : WANT_NONE,
                                      hash_text(hash_text(0, input->memory), uid) };
    struct identity id;

    if (now.state == printed->state && (now.hash == printed->hash || now.state == WANT_NONE))
        return;
    id = object_named(KIND_LEASE, input->namespace,
                      scratch_printf("primary.%s.%s", outlet->namespace, outlet->name), uid);
    if (now.state == WANT_APPLIED)
        apply(outlet, input, &id);
    else
        (now.state == WANT_REMOVED ? emit_remove : emit_release)(outlet->emitter, &id);
    *printed = now;
}
