/* What tenants write in annotations, what their servers reply, and what is made of the results. */
#include "check/allow.h"
#include "check/target.h"
#include "fuzz.h"
#include "health/run/recording.h"
#include "k8s/selector.h"
#include "probe/protocols/protocol.h"
#include "prober_api/messages.h"

void fuzz_targets(struct span input)
{
    const struct target_list list = targets_parse(fuzz_text(input));
    struct allow allow = { 0 };
    struct target again;
    struct error err;

    allow_parse(fuzz_text(input), &allow, &err);
    for (const struct target *target = list.items; target < list.items + list.count; target++) {
        const char *text = target_format(target);

        REQUIRE(!text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]=/")]);
        REQUIRE(!target_parse_item(text, &again) && strcmp(target_format(&again), text) == 0);
        if (!target->name && !target->service && allow_verdict(&allow, &target->addr) == REASON_OK)
            REQUIRE(!allow_forbids(&target->addr) && !ip_unpublishable(&target->addr));
    }
    allow_free(&allow);
}

void fuzz_selector(struct span input)
{
    struct selector selector = { 0 }, copy;
    struct error err;

    if (!selector_parse(fuzz_text(input), &selector, &err))
        return;
    copy = selector_copy(&selector);
    for (size_t i = 0; i < selector.count; i++) {
        const struct requirement *term = &copy.items[i];

        REQUIRE(requirement_holds(term, NULL) ==
                (term->op == SELECT_NOT_IN || term->op == SELECT_ABSENT));
        REQUIRE(requirement_holds(term, "5") == requirement_holds(&selector.items[i], "5"));
    }
    selector_free(&selector);
    selector_free(&copy);
}

/* The first line holds the settings, and the rest is left in input. */
static bool take_check(struct span *input, struct check *check)
{
    struct span line;
    struct error err;

    return fuzz_line(input, &line) && check_read(json_parse(line, NULL), check, &err);
}

static void use_type(struct check *check, const char *name)
{
    for (check->type = check_types; strcmp(check->type->name, name) != 0;)
        check->type++;
}

static size_t head_lines(const struct check *check)
{
    struct exchange *exchange = exchange_new(check, NULL, CLEARANCE_NONE, "192.0.2.1");
    size_t count = 0, spaces = 0;

    for (const char *p = exchange->out.p; strncmp(p, "\r\n\r\n", 4) != 0; p++) {
        count += *p == '\r' || *p == '\n';
        spaces += count == 0 && *p == ' ';
    }
    REQUIRE(spaces == 2);
    exchange_free(exchange);
    return count;
}

/* No setting adds a line to the request. */
void fuzz_check(struct span input)
{
    struct check check, plain;

    if (!take_check(&input, &check))
        return;
    check_probe_settings(&check);
    if (!check.type->reads_height)
        use_type(&check, "http");
    plain = check;
    plain.path = plain.host = NULL;
    REQUIRE(head_lines(&check) == head_lines(&plain));
    check_free(&check);
}

static struct span next_piece(struct span *rest, size_t size)
{
    const struct span piece = { rest->p, size < rest->len ? size : rest->len };

    *rest = (struct span){ rest->p + piece.len, rest->len - piece.len };
    return piece;
}

static struct result read_reply(const struct check *check, struct span rest, size_t piece)
{
    struct exchange *exchange = exchange_new(check, NULL, CLEARANCE_NONE, "192.0.2.1");
    enum progress progress = PROGRESS_MORE;
    struct result_summary summary;
    struct result result;

    while (progress == PROGRESS_MORE && rest.len > 0)
        progress = protocol_of(check)->receive(exchange, next_piece(&rest, piece));
    if (progress == PROGRESS_MORE)
        exchange_closed(exchange);
    result = exchange->result;
    summary = result_summarize(&result);
    result_describe(&summary, check->max_lag);
    exchange_free(exchange);
    return result;
}

/* A reply means the same however it is split, for whichever type of check the settings name. */
void fuzz_http(struct span input)
{
    struct result whole, split;
    struct check check;

    if (!take_check(&input, &check))
        return;
    if (!check.type->default_path)
        use_type(&check, "http");
    whole = read_reply(&check, input, input.len);
    split = read_reply(&check, input, input.len % 7 + 1);
    REQUIRE(whole.reason == split.reason && whole.height == split.height);
    check_free(&check);
}

void fuzz_grpc(struct span input)
{
    struct check check = { .service = "web" };

    use_type(&check, "grpc");
    read_reply(&check, input, input.len % 61 + 1);
}

enum { CANDIDATES = 8 };

/* Each byte is something that befalls one of eight newcomers, of which the last two are backups. */
void fuzz_policy(struct span input)
{
    static const enum reason reasons[] = { REASON_OK, REASON_TIMEOUT, REASON_OK, REASON_REPLICA,
                                           REASON_AUTH };
    struct observation seen[CANDIDATES];
    struct observed_backend all[CANDIDATES];
    struct memory memory = { 0 };
    struct check check;

    if (!take_check(&input, &check))
        return;
    for (size_t i = 0; i < CANDIDATES; i++) {
        seen[i] = observation_none();
        all[i] = (struct observed_backend){ &seen[i],
                                            { .name = scratch_printf("pod/%zu", i) },
                                            .eligible = true,
                                            .backup = i >= CANDIDATES - 2 };
    }
    for (size_t at = 0; at < input.len; at++) {
        const unsigned byte = (unsigned char)input.p[at];
        const enum reason reason = reasons[byte / CANDIDATES % COUNT_OF(reasons)];
        const int64_t most = check.role == ROLE_PRIMARY ? 1 : check.max_ready;
        struct decision decision;
        int64_t ready = 0;

        if (byte >= 0xf0)
            all[byte % CANDIDATES].eligible = !all[byte % CANDIDATES].eligible;
        else
            observation_add(&seen[byte % CANDIDATES],
                            &(struct result){ reason, reason == REASON_OK }, &check,
                            1000 * (int64_t)(at + 1));
        decision = decide(&check, &(struct observations){ all, CANDIDATES }, &memory);
        memory = decision.memory;
        for (size_t i = 0; i < CANDIDATES; i++) {
            all[i].was_ready = decision.choices[i].ready;
            REQUIRE(!all[i].was_ready || (all[i].eligible && seen[i].known &&
                                          !(check.role != ROLE_NONE && seen[i].said_no)));
            ready += all[i].was_ready;
        }
        REQUIRE(most == 0 || ready <= most);
    }
    for (size_t i = 0; i < CANDIDATES; i++)
        observation_clear(&seen[i]);
    check_free(&check);
}

static void require_allowed(const cJSON *slice)
{
    const cJSON *endpoint;
    struct ip addr;

    cJSON_ArrayForEach(endpoint, json_array(slice, "endpoints")) {
        const cJSON *address = cJSON_GetArrayItem(json_array(endpoint, "addresses"), 0);

        REQUIRE(ip_parse(cJSON_GetStringValue(address), &addr) && !ip_unpublishable(&addr));
    }
}

/* All that ep-health decides, with recorded verdicts in place of the network. */
void fuzz_monitor(struct span input)
{
    struct buf out = { 0 };
    struct recorded_results recording = recording_source(false);
    struct monitor all = { { .pace = PACE_RECORDED,
                             .recorded = &recording.source,
                             .allow.any = true,
                             .emitter = { .out = &out, .may_remove = true },
                             .now_ms = 1 } };
    struct record record;
    struct error err;

    for (bool ok = true; ok && fuzz_record(&input, &record);) {
        if (record.type == RECORD_CHECK)
            ok = monitor_read(&all, &record, &err);
        else if (record.type == RECORD_VERDICT || record.type == RECORD_DNS)
            recording_add(&recording, &all, &record);
        if (ok && record.type != RECORD_CHECK)
            monitor_flush(&all);
    }
    require_records(buf_span(&out));
    for (struct span rest = buf_span(&out); fuzz_record(&rest, &record);)
        if (record.type == RECORD_APPLY)
            require_allowed(json_tree(record.object));
    monitor_free(&all);
    recording_free(&recording);
    buf_free(&out);
}
