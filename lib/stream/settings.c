#include "stream/settings.h"

#include "base/mem.h"
#include "json/scan.h"

void settings_put(struct buf *out, const struct opt *table)
{
    for (const struct opt *opt = table; opt && opt->name; opt++)
        json_put_string(out, opt->name, opt_value(opt));
}

void record_pass_on_with(struct buf *out, const struct record *record, const char *key,
                         struct span json)
{
    const struct members members = members_of(record->line);

    buf_add_char(out, '{');
    for (const struct member_span *m = members.items; m && m < members.items + members.count; m++) {
        if (!span_is(m->key, key))
            json_put_member(out, m);
    }
    json_put_raw(out, key, json);
    record_close(out);
}
