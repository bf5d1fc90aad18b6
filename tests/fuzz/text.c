/* JSON, streams of records, and the small texts: times, durations and addresses. */
#include "base/clock.h"
#include "base/ip.h"
#include "fuzz.h"
#include "k8s/fields.h"
#include "recording/when.h"
#include "stream/reader.h"
#include "json/filter.h"
#include "json/scan.h"
#include "json/skim.h"

static const char *printed(const cJSON *tree)
{
    struct buf text = { 0 };

    json_add_tree(&text, tree);
    return buf_to_scratch(&text);
}

static void trim_as(enum kind kind, struct span value)
{
    struct scan s = scan_on(value);
    struct buf out = { 0 };

    filter_object(&s, &(struct filter){ "v1", "Thing", fields_of(kind) }, &out);
    REQUIRE(s.problem || json_parse(buf_span(&out), NULL));
    REQUIRE(s.problem || !memchr(out.p, '\n', out.len));
    buf_free(&out);
}

/* The fast scanner takes only what the careful one does, and what we print we can read again. */
void fuzz_json(struct span input)
{
    struct scan careful = scan_on(input), usual = scan_on(input);
    struct span value;
    const cJSON *again;
    const char *text;

    careful.spaced = true;
    value = scan_value(&careful);
    REQUIRE(scan_value(&usual).len == value.len);
    if (input.len > 0 && (input.p[0] == '{' || input.p[0] == '['))
        REQUIRE(skim_container(input) == 0 || skim_container(input) == value.len);
    trim_as((enum kind)(input.len % KIND_COUNT), input);
    if (!value.p)
        return;
    /* The first printing may have had to replace malformed UTF-8. */
    again = json_parse(span_of(printed(json_tree(value))), NULL);
    REQUIRE(again);
    text = printed(again);
    REQUIRE(strcmp(printed(json_parse(span_of(text), NULL)), text) == 0);
}

/* What a stage would pass on, if the input came in pieces of this size. */
static const char *pass_through(struct span rest, size_t piece)
{
    struct reader in = { 0 };
    struct buf out = { 0 };
    struct record record;
    struct ending ending;
    struct identity id;
    struct error err;
    enum reader_step step;

    while ((step = reader_next(&in, &record, &ending)) == READER_RECORD ||
           step == READER_NEEDS_INPUT) {
        const size_t len = piece < rest.len ? piece : rest.len;

        if (step == READER_RECORD) {
            record_extras(&record);
            if (record.object.p && object_identify(record.object, &id, &err))
                REQUIRE(!strchr(id.name, '/') && !strchr(id.namespace, '/'));
            record_pass_on(&out, &record);
            continue;
        }
        linebuf_feed(&in.lines, (struct span){ rest.p, len });
        rest = (struct span){ rest.p + len, rest.len - len };
        in.at_end = len == 0;
    }
    REQUIRE(step == READER_ENDED || ending.status != EXIT_DONE);
    record_put_end(&out, &ending);
    require_records(buf_span(&out));
    linebuf_free(&in.lines);
    return buf_to_scratch(&out);
}

void fuzz_records(struct span input)
{
    REQUIRE(strcmp(pass_through(input, input.len), pass_through(input, input.len % 31 + 1)) == 0);
}

void fuzz_words(struct span input)
{
    const int64_t now_ms = 1700000000000;
    const char *text = fuzz_text(input);
    struct ip addr, again;
    struct error err;
    int64_t ms;

    if (time_parse(text, &ms))
        time_format(ms);
    if (when_parse(text, now_ms, now_ms, &ms, &err))
        when_format(ms);
    if (duration_parse(text, &ms))
        REQUIRE(ms >= 0);
    if (ip_parse(text, &addr))
        REQUIRE(ip_parse(ip_format(&addr).text, &again) && memcmp(&addr, &again, sizeof addr) == 0);
}
