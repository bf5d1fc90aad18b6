/* The pure core of ep-health for one Service, shop/db, with a clock and results that the test
 * gives. Its targets are 192.0.2.1, .2 and so on, which the tests call by that last number. */
#ifndef UNIT_REPLICA_H
#define UNIT_REPLICA_H

#include "unit.h"

#include "health/monitor.h"
#include "k8s/subsets.h"

struct replica {
    struct monitor monitor;
    struct buf out; /* the records, until the test cuts them */
    char *seen;     /* the slice that it was last shown */
    char *slice;    /* the one that it last wanted, stamped as k8s-apply would */
    char *lease;    /* likewise */
};

static inline void replica_check(struct replica *replica, const char *line)
{
    struct record record;
    struct error err;

    assert_true(record_parse(span_of(line), &record, &err) &&
                monitor_read(&replica->monitor, &record, &err));
}

static inline void replica_start(struct replica *replica, int64_t now_ms)
{
    static uint64_t starts;

    *replica = (struct replica){ 0 };
    replica->monitor.context =
        (struct context){ .emitter = { .out = &replica->out, .may_remove = true },
                          .allow.any = true,
                          .last_series = ++starts << 32,
                          .now_ms = now_ms };
    replica_check(replica, quoted("{'type':'CHECK','action':'rules','memoryNamespace':'endpipe'}"));
}

static inline void replica_stop(struct replica *replica)
{
    monitor_free(&replica->monitor);
    buf_free(&replica->out);
    text_replace(&replica->slice, NULL);
    text_replace(&replica->lease, NULL);
    text_replace(&replica->seen, NULL);
}

/* The members are those of a CHECK record, with single quotes. */
static inline void replica_act(struct replica *replica, const char *action, const char *members)
{
    replica_check(
        replica,
        quoted(scratch_printf("{'type':'CHECK','action':'%s','namespace':'shop','service':'db',%s%s"
                              "'families':['IPv4'],'ports':[{'port':5432}]}",
                              action, members, *members ? "," : "")));
}

static inline void replica_want(struct replica *replica, const char *members)
{
    replica_act(replica, "want", members);
}

static inline void replica_show(struct replica *replica, const char *action, const char *object)
{
    replica_check(replica, scratch_printf("{\"type\":\"CHECK\",\"action\":\"%s\",\"object\":%s}",
                                          action, object));
}

static inline const char *slice_name(const char *slice)
{
    return json_string(json_get(json_tree(span_of(slice)), "metadata"), "name");
}

/* The cluster holds one slice, so one of another name has taken the place of the last. */
static inline void replica_see(struct replica *replica, const char *slice)
{
    if (replica->seen && !text_equal(slice_name(replica->seen), slice_name(slice)))
        replica_show(replica, "gone", replica->seen);
    text_replace(&replica->seen, slice);
    replica_show(replica, "live", slice);
}

static inline void keep_as_written(char **kept, const struct record *apply)
{
    cJSON *object = json_tree(apply->object);
    const struct stamp stamp = stamp_next(basis_read(record_extras(apply)), (struct stamp){ 0 });

    json_set(json_ensure_object(json_get(object, "metadata"), "annotations"), ANNOTATION_DECISION,
             cJSON_CreateString(stamp_format(stamp)));
    text_replace(kept, json_print(object));
}

static inline void replica_flush(struct replica *replica, int64_t after_ms)
{
    const size_t from = replica->out.len;

    replica->monitor.context.now_ms += after_ms;
    monitor_flush(&replica->monitor);
    for (const char *p = buf_span(&replica->out).p + from; (p = strstr(p, "{\"type\":\"APPLY\""));
         p++) {
        struct record record;
        struct error err;

        assert_true(record_parse((struct span){ p, strcspn(p, "\n") }, &record, &err));
        if (object_kind(record.object) != KIND_ENDPOINTS)
            keep_as_written(object_kind(record.object) == KIND_LEASE ? &replica->lease
                                                                     : &replica->slice,
                            &record);
    }
}

static inline struct monitored_service *replica_service(const struct replica *replica)
{
    return replica->monitor.services;
}

static inline void replica_report(struct replica *replica, struct group *group, int target,
                                  struct result result)
{
    result.passed = result.reason == REASON_OK;
    for (struct backend *backend = group->backends.table; backend; backend = backend->hh.next)
        if (backend->addr.bytes[backend->addr.family == FAMILY_IPV4 ? 3 : 15] == target &&
            backend->request.id)
            monitor_take_result(&replica->monitor, &backend->request,
                                &(struct probe_report){ .result = result });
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
