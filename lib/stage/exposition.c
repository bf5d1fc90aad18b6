#include "stage/exposition.h"

#include "base/mem.h"
#include "base/utf8.h"

/* A malformed byte would make Prometheus refuse the whole page. */
const char *metric_label(const char *name, struct span value)
{
    const char *end = value.p + value.len;
    struct buf text = { 0 };

    buf_printf(&text, "%s=\"", name);
    for (const char *p = value.p; p < end;) {
        const size_t len = utf8_printable(p, end);

        if (*p == '"' || *p == '\\')
            buf_add_char(&text, '\\');
        if (len > 0)
            buf_append(&text, p, len);
        else
            buf_printf(&text, "%%%02X", (unsigned char)*p);
        p += len > 0 ? len : 1;
    }
    buf_add_char(&text, '"');
    return buf_to_scratch(&text);
}

struct metric metric_begin(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP endpipe_%s %s\n# TYPE endpipe_%s %s\n", name, help, name, type);
    return (struct metric){ out, name };
}

void metric_sample(struct metric metric, const char *labels, double value)
{
    buf_printf(metric.out, "endpipe_%s", metric.name);
    if (labels)
        buf_printf(metric.out, "{%s}", labels);
    buf_printf(metric.out, " %.15g\n", value);
}

void metric_gauge(struct buf *out, const char *name, double value, const char *help)
{
    metric_sample(metric_begin(out, name, "gauge", help), NULL, value);
}

void metric_counter(struct buf *out, const char *name, uint64_t value, const char *help)
{
    metric_sample(metric_begin(out, name, "counter", help), NULL, (double)value);
}
