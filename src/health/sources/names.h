/* The host names and SRV names in a list of targets, and what they resolve to. */
#ifndef HEALTH_SOURCES_NAMES_H
#define HEALTH_SOURCES_NAMES_H

#include "health/observe/requests.h"
#include "health/spec/service_spec.h"
#include "prober_api/messages.h"

struct host {
    UT_hash_handle hh;
    struct prober_request request;
    unsigned families;       /* the FAMILY_BITs that are asked for */
    struct answer answer;    /* the addresses in use */
    char *records;           /* for an SRV name, its records as a JSON object; else NULL */
    char *error;             /* NULL if the last lookup went well */
    unsigned nxdomain_count; /* how many lookups in a row found no address */
    int64_t added_ms;
    bool known;       /* answered, or remembered from before a restart */
    bool is_in_doubt; /* it has our answer and another ep-health's, until its next lookup */
    bool answered, marked;
    uint64_t published; /* a hash of the answer that a slice last noted, or 0 */
    uint64_t printed;   /* a hash of the last DNS record, for emit/names.c */
    char name[];
};

/* Starts as { 0 }. */
struct names {
    struct host *hosts;
    bool moved;    /* some addresses or records have changed since the caller cleared this */
    bool has_news; /* some addresses, records or errors have changed */
};

/* In scratch, with the best priority first. */
struct srv_records {
    const struct srv_record *items;
    size_t count;
};

struct srv_records host_records(const struct host *host);
struct srv_records srv_records_from(const cJSON *array);

struct host *host_find(const struct names *names, const char *name);

/* Keeps the names that the list has, directly or through SRV records, and no others. Those that are
 * new are looked up, and start from the addresses in "remembered", which is JSON or NULL. */
void names_follow(struct names *names, const struct group_spec *spec, const struct requester *by,
                  const char *remembered, int64_t now_ms);
void names_free(struct names *names);

/* Reads a slice's ANNOTATION_RESOLVED, which may be NULL. If another ep-health has changed a name's
 * addresses, either its answer or ours may be the newer. Both are used until the name has been
 * looked up again. */
void names_see_published(struct names *names, const char *answers, bool is_foreign,
                         const struct requester *by);

/* Adds the result of one lookup, and frees the report's answer. After a failure, the last answer
 * stays in use. */
void host_add_lookup(struct names *names, struct host *host, struct lookup_report report);

/* These set the addresses or records in use. The first becomes the owner of the answer. */
void host_set_answer(struct names *names, struct host *host, struct answer answer,
                     const char *error);
void host_set_records(struct names *names, struct host *host, struct srv_records records);

/* The first says whether every name has addresses to start from or has been looked up. The second
 * says whether every name has been looked up. */
bool names_are_known(const struct names *names);
bool names_are_answered(const struct names *names);

bool names_are_in_doubt(const struct names *names);

/* Whether a name that was added since that time may still turn out to have addresses. */
bool names_are_awaited(const struct names *names, int64_t since_ms);

#endif
