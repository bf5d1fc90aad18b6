#include "sink.h"

struct buf *sink_open(struct sink *sink, enum record_type type)
{
    record_open(sink->out, type);
    return sink->out;
}

void sink_close(struct sink *sink)
{
    record_close(sink->out);
    sink->uncommitted = true;
    if (sink->spill)
        sink->spill();
}

void sink_remove(struct sink *sink, const struct identity *id)
{
    if (!sink->may_remove)
        return;
    object_put_reference(sink_open(sink, RECORD_REMOVE), "object", id);
    sink_close(sink);
}

void sink_release(struct sink *sink, const struct identity *id)
{
    struct sink aside = { .out = &sink->held }, *to = sink->holds ? &aside : sink;

    object_put_reference(sink_open(to, RECORD_RELEASE), "object", id);
    sink_close(to);
}

void sink_hold_releases(struct sink *sink, bool holds)
{
    sink->holds = holds;
    if (holds || sink->held.len == 0)
        return;
    buf_add_span(sink->out, buf_span(&sink->held));
    buf_free(&sink->held);
    sink->uncommitted = true;
}

void sink_event(struct sink *sink, const struct identity *id, const struct notice *notice)
{
    struct buf *out = sink_open(sink, RECORD_EVENT);

    json_put_string(out, "severity", notice->warning ? "Warning" : "Normal");
    json_put_string(out, "reason", notice->reason);
    json_put_string(out, "message", notice->message);
    object_put_reference(out, "object", id);
    sink_close(sink);
}

void sink_commit(struct sink *sink, struct span time)
{
    json_put_raw(sink_open(sink, RECORD_COMMIT), "time", time);
    sink_close(sink);
    sink->uncommitted = false;
}
