#include "health/emit/outlet.h"

#include "base/clock.h"

void outlet_event(const struct outlet *outlet, struct event_text event)
{
    const struct identity id =
        object_named(KIND_SERVICE, outlet->namespace, outlet->name, outlet->uid);

    emit_event(outlet->emitter, &id, &event);
}

struct buf *outlet_begin(const struct outlet *outlet, enum record_type type)
{
    struct buf *out = emit_begin(outlet->emitter, type);

    json_put_string(out, "time", outlet->wall_ms ? time_format(outlet->wall_ms) : NULL);
    json_put_string(out, "namespace", outlet->namespace);
    json_put_string(out, "service", outlet->name);
    return out;
}

struct buf *outlet_begin_apply(const struct outlet *outlet, int64_t number)
{
    struct buf *out = emit_begin(outlet->emitter, RECORD_APPLY);

    basis_put(out, (struct stamp){ number, outlet->series, outlet->wall_ms });
    return out;
}
