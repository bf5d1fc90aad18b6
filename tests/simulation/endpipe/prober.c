#include "prober.h"

#include <stdio.h>

static struct request *add_request(struct prober *prober, int64_t id)
{
    struct request *request = &prober->requests[prober->count];

    if (prober->count++ == MAX_REQUESTS)
        diag_die(EXIT_CONFIG, "the model prober has run out of requests");
    *request = (struct request){ .id = id, .next_ms = history.now_ms };
    return request;
}

/* Returns the address, which is 0 for one outside the model. */
static int ask_probe(struct prober *prober, const struct probe_request *asked)
{
    const int address = address_from_ip(&asked->addr);
    struct request *request;

    if (!address)
        return 0;
    request = add_request(prober, asked->head.id);
    request->address = address;
    request->is_for_sentinel = asked->port == MODEL_SENTINEL_PORT;
    request->interval_ms = asked->interval_ms;
    request->timeout_ms = asked->timeout_ms;
    return address;
}

static void ask_lookup(struct prober *prober, const struct resolve_request *asked)
{
    struct request *request = add_request(prober, asked->head.id);

    snprintf(request->name, sizeof request->name, "%s", asked->name);
    request->interval_ms = setup.listing == LISTING_ONE_NAME ? SECOND_MS : 30 * SECOND_MS;
}

static void cancel(struct prober *prober, int64_t id)
{
    for (int i = 0; i < prober->count; i++)
        if (prober->requests[i].id == id)
            prober->requests[i] = prober->requests[--prober->count];
}

static void hurry(struct prober *prober, int64_t id, int64_t interval_ms)
{
    for (struct request *one = prober->requests; one < prober->requests + prober->count; one++)
        if (one->id == id && !one->done_ms && one->began_ms + interval_ms < one->next_ms)
            one->next_ms = one->began_ms + interval_ms;
}

uint64_t prober_take_messages(struct prober *prober, char *lines)
{
    uint64_t asked = 0;

    for (const char *line; *(line = strsep(&lines, "\n"));) {
        const cJSON *message = json_parse(span_of(line), NULL);
        const char *type = json_text(message, "type");
        struct probe_request probe;
        struct resolve_request lookup;
        struct error err;

        if (text_equal(type, "STOP"))
            cancel(prober, json_int(message, "id", 0));
        else if (text_equal(type, "HURRY"))
            hurry(prober, json_int(message, "id", 0), json_int(message, "intervalMs", 0));
        else if (text_equal(type, "PROBE") && probe_request_read(message, &probe, &err))
            asked |= bit_of(ask_probe(prober, &probe));
        else if (text_equal(type, "RESOLVE") && resolve_request_read(message, &lookup, &err))
            ask_lookup(prober, &lookup);
        else
            diag_die(EXIT_TEMPORARY, "the prober cannot read %s", line);
    }
    return asked;
}

static struct reply failure(const struct request *request, enum reason reason)
{
    return (struct reply){ request->address, request->is_for_sentinel, history.now_ms, reason };
}

static struct reply probe(const struct request *request, const struct probe_troubles *troubles)
{
    const struct reply reply = reply_from(request->address, request->is_for_sentinel);
    const bool logs_in = setup.sort != SORT_PLAIN && setup.sort != SORT_AGENT;

    if (history.now_ms < troubles->unreachable_until_ms &&
        is_in(troubles->unreachable, request->address))
        return failure(request, REASON_TIMEOUT);
    if (history.now_ms < troubles->refusing_until_ms &&
        is_in(troubles->refusing, request->address) && reply_is_answer(&reply))
        return failure(request, logs_in ? REASON_AUTH : REASON_LOCAL);
    return reply;
}

static int64_t latency_ms(const struct request *request)
{
    if (*request->name)
        return one_in(4) ? draw_ms(0, MAX_LOOKUP_MS) : TICK_MS;
    if (request->reply.reason == REASON_TIMEOUT)
        return request->timeout_ms;
    return one_in(3) ? draw_ms(0, request->timeout_ms - TICK_MS) : 0;
}

/* The second probe comes at any point of the interval, since probes are spread over it. */
static void begin(struct request *request, const struct probe_troubles *troubles)
{
    const bool is_first = !request->reply.address;

    request->reply = *request->name ? (struct reply){ network_resolve(request->name) }
                                    : probe(request, troubles);
    request->began_ms = history.now_ms;
    request->done_ms = history.now_ms + latency_ms(request);
    request->next_ms =
        history.now_ms + (is_first ? draw_ms(TICK_MS, request->interval_ms) : request->interval_ms);
}

bool prober_next_reply(struct prober *prober, const struct probe_troubles *troubles,
                       struct request *done)
{
    for (struct request *request = prober->requests; request < prober->requests + prober->count;
         request++) {
        if (history.now_ms < troubles->stalled_until_ms) {
            request->done_ms = 0;
            request->next_ms = troubles->stalled_until_ms;
            continue;
        }
        if (!request->done_ms && history.now_ms >= request->next_ms)
            begin(request, troubles);
        if (request->done_ms && history.now_ms >= request->done_ms) {
            *done = *request;
            request->done_ms = 0;
            return true;
        }
    }
    return false;
}
