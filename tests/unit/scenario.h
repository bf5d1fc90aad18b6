/* The steps of the health_*.c tests, which each put one replica of ep-health through a scenario. */
#ifndef UNIT_SCENARIO_H
#define UNIT_SCENARIO_H

#include "replica.h"

#define THREE "'targets':['192.0.2.1','192.0.2.2','192.0.2.3']"
#define PRIMARY "'settings':{'check':'postgres','role':'primary'%s}," THREE

static struct replica replica;

static const struct result is_replica = { REASON_REPLICA, .server.role = ROLE_REPLICA };
static const struct result silence = { REASON_TIMEOUT }, passes = { REASON_OK };
static const struct result refused = { REASON_CONNECTION_REFUSED };

static inline struct result on_timeline(uint64_t cluster, uint32_t timeline)
{
    return (struct result){ REASON_OK,
                            .server = { ROLE_PRIMARY, .lineage = { cluster, timeline } } };
}

static inline void begin(const char *members)
{
    replica_start(&replica, 1000);
    replica_want(&replica, members);
    replica_flush(&replica, 0);
}

static inline void edit(const char *members)
{
    replica_want(&replica, members);
    replica_flush(&replica, 0);
}

/* Only what is published outlives it. */
static inline void restart(const char *members)
{
    const char *slice = scratch_printf("%s", replica.slice);

    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_want(&replica, members);
    replica_see(&replica, slice);
    replica_flush(&replica, 0);
}

static inline const char *ready(void)
{
    const unsigned bits = ready_bits(replica.slice);
    struct buf text = { 0 };

    for (int n = 1; n < 32; n++)
        if (bits & 1U << n)
            buf_printf(&text, "%s%d", text.len ? " " : "", n);
    return buf_to_scratch(&text);
}

/* Returns the targets that are then ready. */
static inline const char *report(int target, struct result result)
{
    replica_report(&replica, &replica_service(&replica)->targets, target, result);
    replica_flush(&replica, 10);
    return ready();
}

static inline const char *round_of(struct result first, struct result second, struct result third)
{
    report(1, first);
    report(2, second);
    return report(3, third);
}

static inline const char *vote(int sentinel, struct result result)
{
    replica_report(&replica, replica_service(&replica)->sentinels, sentinel, result);
    replica_flush(&replica, 10);
    return ready();
}

static inline size_t events(const char *reason)
{
    const char *member = quoted(scratch_printf("'reason':'%s'", reason));
    size_t count = 0;

    for (const char *p = replica.out.p; (p = strstr(p, "{\"type\":\"EVENT\"")); p++)
        count += memmem(p, strcspn(p, "\n"), member, strlen(member)) != NULL;
    return count;
}

static inline const char *unstamped(const char *slice)
{
    cJSON *json = json_tree(span_of(slice));

    json_set(json_at(json, "metadata.annotations"), ANNOTATION_DECISION, NULL);
    return json_print(json);
}

static inline struct stamp stamp_in(const char *slice)
{
    return stamp_parse(json_string(json_at(json_tree(span_of(slice)), "metadata.annotations"),
                                   ANNOTATION_DECISION));
}

/* What it wants is written, and the watch shows that. Returns the slice. */
static inline const char *echo(void)
{
    const char *slice = scratch_printf("%s", replica.slice);

    replica_see(&replica, slice);
    if (replica.lease)
        replica_show(&replica, "live", scratch_printf("%s", replica.lease));
    replica_flush(&replica, 10);
    return slice;
}

static inline void resolve(int address)
{
    struct lookup_report lookup = { 0 };

    answer_add(&lookup.answer, &(struct ip){ FAMILY_IPV4, { 192, 0, 2, (uint8_t)address } });
    monitor_take_answer(&replica.monitor, &replica_service(&replica)->targets.names.hosts->request,
                        lookup);
    replica_flush(&replica, 10);
}

static inline int stop(void **state)
{
    (void)state;
    allow_free(&replica.monitor.context.allow);
    replica_stop(&replica);
    return 0;
}

#endif
