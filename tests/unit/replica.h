/* The pure core of ep-health for one Service, shop/db, with a clock and results that the test
 * gives. Its targets are 192.0.2.1, .2 and so on, which the tests call by that last number. */
#ifndef UNIT_REPLICA_H
#define UNIT_REPLICA_H

#include "unit.h"

#include "health/monitor.h"
#include "health/state/hosts.h"
#include "health/state/probe_results.h"
#include "k8s/subsets.h"

struct replica {
    struct services all;
    struct result_source source;
    struct buf out; /* the records, until the test cuts them */
    char *seen;     /* the slice that it was last shown */
    char *slice;    /* the one that it last wanted */
};

static void ask_probe(struct result_source *source, struct backend *backend)
{
    (void)source;
    backend->request.id = 1;
}

static void ask_lookup(struct result_source *source, struct host *host)
{
    (void)source;
    host->request.id = 1;
}

static void cancel_request(struct result_source *source, struct request_slot *slot)
{
    (void)source;
    *slot = (struct request_slot){ 0 };
}

static inline void replica_start(struct replica *replica, int64_t now_ms)
{
    *replica = (struct replica){ .source = { ask_probe, ask_lookup, cancel_request } };
    replica->all = (struct services){ .source = &replica->source,
                                      .emitter = { .out = &replica->out, .may_remove = true },
                                      .allow.any = true,
                                      .now_ms = now_ms };
}

static inline void replica_stop(struct replica *replica)
{
    monitor_free(&replica->all);
    buf_free(&replica->out);
    text_replace(&replica->slice, NULL);
    text_replace(&replica->seen, NULL);
}

static inline void replica_check(struct replica *replica, const char *line)
{
    struct record record;
    struct error err;

    assert_true(record_parse(span_of(line), &record, &err) &&
                monitor_update(&replica->all, &record, &err));
}

/* The members are those of a CHECK record, with single quotes. */
static inline void replica_want(struct replica *replica, const char *members)
{
    replica_check(replica, quoted(scratch_printf(
                               "{'type':'CHECK','action':'want','namespace':'shop','service':'db','"
                               "families':['IPv4'],'ports':[{'port':5432}],%s}",
                               members)));
}

static inline const char *slice_name(const char *slice)
{
    return json_string(json_get(json_tree(span_of(slice)), "metadata"), "name");
}

/* The cluster holds one slice, so one of another name has taken the place of the last. */
static inline void replica_see(struct replica *replica, const char *slice)
{
    if (replica->seen && !text_equal(slice_name(replica->seen), slice_name(slice)))
        replica_check(replica,
                      scratch_printf("{\"type\":\"CHECK\",\"action\":\"gone\",\"object\":%s}",
                                     replica->seen));
    text_replace(&replica->seen, slice);
    replica_check(replica,
                  scratch_printf("{\"type\":\"CHECK\",\"action\":\"live\",\"object\":%s}", slice));
}

static inline void replica_flush(struct replica *replica, int64_t after_ms)
{
    const size_t from = replica->out.len;

    replica->all.now_ms += after_ms;
    monitor_flush(&replica->all);
    for (const char *p = buf_span(&replica->out).p + from; (p = strstr(p, "{\"type\":\"APPLY\""));
         p++) {
        struct record record;
        struct error err;

        assert_true(record_parse((struct span){ p, strcspn(p, "\n") }, &record, &err));
        free(replica->slice);
        replica->slice = span_dup(record.object);
    }
}

static inline void service_report(struct checked_service *service, int target, struct result result)
{
    result.passed = result.reason == REASON_OK;
    for (struct backend *backend = service->backends; backend; backend = backend->hh.next)
        if (backend->addr.bytes[3] == target && backend->request.id)
            backend_add_result(backend, &(struct probe_report){ .result = result });
}

static inline struct checked_service *replica_service(const struct replica *replica)
{
    return service_find(&replica->all, "shop", "db");
}

/* A bit for each target that the slice has ready. It may be NULL. */
static inline unsigned ready_bits(const char *slice)
{
    const struct offers offers = offers_read(json_tree(span_of(slice)));
    unsigned bits = 0;

    for (size_t i = 0; i < offers.count; i++)
        if (endpoint_is_ready(&offers.items[i].endpoint))
            bits |= 1U << strtol(strrchr(offers.items[i].endpoint.address, '.') + 1, NULL, 10);
    return bits;
}

#endif
