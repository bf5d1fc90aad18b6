/* A pool is one checked Service, and a member one of its endpoints. This is what the modules that
 * keep them share; the rest of the program sees only pools.h. */
#ifndef POOL_H
#define POOL_H

#include "alarm.h"
#include "names.h"
#include "packing.h"
#include "policy.h"
#include "pools.h"
#include "probe.h"
#include "resolver.h"
#include "targetlist.h"

/* Keeps the addresses of host names through a restart. */
#define ANNOTATION_RESOLVED OUR_PREFIX "resolved"

/* One set of ports, shared by the members of a pool that have it. */
struct port_set {
    UT_hash_handle hh;
    uint64_t hash;
    size_t users, count;
    struct port items[];
};

struct pod_facts {
    char *uid;
    char *endpoint; /* JSON, as it would be with no check */
    bool ready, serving, terminating;
};

enum state { STATE_UNTOLD, STATE_READY, STATE_NOT_READY, STATE_REFUSED, STATE_GONE };

struct outlook {
    enum state state;
    enum reason reason;
    bool healthy;
};

struct member {
    UT_hash_handle hh;
    uint64_t id;
    struct pool *pool;
    struct addr addr;
    uint16_t port;         /* its own, or 0 */
    uint32_t rank;         /* its place in the list */
    char *name;            /* of its host or its pod, or NULL */
    struct pod_facts *pod; /* NULL for a listed target */
    struct port_set *ports;
    enum reason refusal; /* REASON_OK if it is allowed */

    struct candidate candidate;
    struct result cause;          /* the latest result that agrees with its health */
    struct result latest;         /* which may still await the other members' heights */
    struct outlook told, noticed; /* in the last VERDICT, and in the last Event */
    enum reason told_cause;

    struct prober prober;
    struct alarm next_probe;
    struct member *prev, *next; /* in the queue for a place among the probes */
    uint16_t local_failures;    /* in a row */
    bool waits_for_place, awaits_reference;
    bool settled; /* a result has agreed with its health */

    bool fresh; /* it has yet to be started, or started again */
    bool dirty, marked, gone;
};

struct members_list {
    struct member **items;
    size_t count, room;
};

struct host {
    UT_hash_handle hh;
    struct pool *pool;
    struct lookup lookup;
    char *error; /* NULL if the last lookup went well */
    bool known;  /* answered, or remembered from before a restart */
    bool answered, marked;
    uint64_t told; /* the hash of the last DNS record */
    char name[];
};

/* One item of targets or backups. Its name is that of its host. */
struct listing {
    struct target target;
    struct host *host;
    bool backup;
};

struct pool {
    UT_hash_handle hh;
    struct pools *all;
    struct pool *prev, *next; /* in the queue for pools_settle */
    bool queued;
    enum { POOL_LEFT, POOL_WANTED, POOL_REMOVED } stance;

    /* What the last "want" said. */
    char *uid, *labels, *ports;
    unsigned families;
    bool terminating, wants_twin, has_backups, has_own_ports;
    struct check check;
    struct listing *listings;
    size_t listing_count;

    struct member *members;
    struct members_list dirty; /* the gone are only here */
    struct member *witness;    /* ready and passing when the policies last saw it, or NULL */
    struct port_set *port_sets;
    struct host *hosts;
    bool relist;   /* the listings, or their names' addresses, have changed */
    bool restated; /* so has something that all of its objects share */
    bool unsorted, overflows;
    bool lacks_allow; /* a member has been refused for want of any --allow at all */

    struct live *lives;
    bool adopting; /* new members start from what is published */
    bool held;     /* its objects wait for first results, so that one write will do */
    int64_t held_until_ms, changed_ms;
    struct alarm reminder;

    struct packer *packer;
    bool notes_answers, twin_stale;
    enum { TWIN_UNTOLD, TWIN_APPLIED, TWIN_REMOVED } twin;
    uint64_t twin_hash;
    bool twin_is_taken; /* by the targets pipeline, as the last Event about it said */

    char *namespace;
    const char *service;
    char key[];
};

static inline struct ports member_ports(const struct member *member)
{
    return (struct ports){ member->ports->items, member->ports->count };
}

static inline bool member_is_listed(const struct member *member)
{
    return member->refusal == REASON_OK && member->candidate.health.known;
}

/* pools.c */
struct pool *pool_for(struct pools *all, const char *namespace, const char *service);
void pool_enqueue(struct pool *pool);
enum reason pools_allow(const struct pools *all, const struct addr *addr);
void pool_notify(struct pool *pool, struct notice notice);

/* members.c */
void member_touch(struct member *member);
bool member_is_probed(const struct member *member);
void member_restart(struct member *member); /* its check has changed */
void member_free(struct member *member);    /* once it has gone */
void members_take_pod(struct pool *pool, const cJSON *pod);
void members_take_pods(struct pool *pool, const cJSON *pods);
void members_relist(struct pool *pool);
void members_retire_all(struct pool *pool);
void members_sort(struct pool *pool);

/* portset.c */
struct port_set *port_set_hold(struct pool *pool, struct ports ports);
void port_set_release(struct pool *pool, struct port_set *set);

/* hosts.c */
void hosts_take_listings(struct pool *pool, const cJSON *want); /* NULL drops them all */
void hosts_start(struct pool *pool);
void host_take_answer(struct host *host, struct answer answer, const char *error);
struct answer hosts_read_answer(const cJSON *addresses);
void hosts_tell(struct pool *pool);
bool hosts_are_known(const struct pool *pool);
cJSON *hosts_annotations(struct pool *pool);

/* live.c */
struct sighting {
    bool listed, ready, serving;
};

struct live_twin {
    bool exists, ours, has_job, enabled;
    const char *uid;
};

void live_take(struct pools *all, struct span object, bool gone);
void live_forget_all(struct pools *all);
struct sighting live_sighting(const struct member *member);
const char *live_answers(const struct pool *pool); /* the annotation, or NULL */
bool live_has_slices(const struct pool *pool);
struct live_twin live_twin(const struct pool *pool);

/* rounds.c */
int64_t rounds_start(struct member *member); /* returns when its first probe is due */
void rounds_stop(struct member *member);
void rounds_retime(struct member *member); /* the interval has changed */
void rounds_compare_heights(struct pool *pool);

/* publish.c */
bool publish_wanted(struct pool *pool); /* false if it must be left as it is, for want of --allow */
void publish_departures(struct pool *pool, const char *why);
struct endpoint publish_endpoint(const struct member *member);

/* twin.c */
void twin_publish(struct pool *pool);
void twin_withdraw(struct pool *pool);

/* verdict.c */
struct news {
    size_t counts[2]; /* of the changes that deserve an Event: good, then bad */
};

struct outlook verdict_outlook(const struct member *member);
const char *verdict_detail(const struct member *member, enum reason reason);
const char *verdict_target(const struct member *member);
void verdict_tell(struct member *member, struct news *news);
void verdict_tell_gone(const struct member *member, const char *why);
void verdict_sum_up(struct pool *pool, const struct news *news);
struct buf *verdict_open(struct pool *pool, enum record_type type);

/* replay.c */
void replay_forget_all(struct pools *all);
bool replay_has_begun(const struct pool *pool);
void replay_recall_answers(struct pool *pool);
void replay_recall_verdicts(struct pool *pool);
const char *replay_detail(const struct member *member, enum reason reason); /* or NULL */

#endif
