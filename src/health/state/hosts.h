/* A Service's list of targets, and the host names in it. */
#ifndef HEALTH_STATE_HOSTS_H
#define HEALTH_STATE_HOSTS_H

#include "health/state/service.h"

/* From the arrays of a CHECK record, either of which may be NULL. */
void hosts_set_targets(struct checked_service *service, const cJSON *targets, const cJSON *backups);

struct host *host_find(const struct checked_service *service, const char *name);

/* In scratch, with the best priority first. */
struct srv_records {
    const struct srv_record *items;
    size_t count;
};

struct srv_records host_records(const struct host *host);
struct srv_records srv_records_from(const cJSON *array);

/* Follows SRV records to their hosts, and asks for the names that are new. They start from the
 * addresses in this JSON, which may be NULL.
 */
void hosts_start(struct checked_service *service, const char *remembered);

/* The result of one lookup, whose answer it takes over. After a failure the last answer stands. */
void host_add_lookup(struct host *host, struct lookup_report report);

/* Sets the addresses in use, and takes over the answer. */
void host_set_answer(struct host *host, struct answer answer, const char *error);

void host_set_records(struct host *host, struct srv_records records);

/* Whether every name has addresses to start from, or has been looked up. */
bool hosts_are_known(const struct checked_service *service);

#endif
