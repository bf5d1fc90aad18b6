/* How a Service is checked, and its policies. Annotations, CHECK records and the command line of
 * ep-health all give these as texts under the same names, and are all read here. */
#ifndef CHECK_H
#define CHECK_H

#include "bounds.h"
#include "json.h"

enum check_kind {
    CHECK_DEFAULT, /* tcp for listed targets, none for pods */
    CHECK_NONE,
    CHECK_TCP,
    CHECK_HTTP,
    CHECK_HTTPS,
    CHECK_GRPC,
    CHECK_CHAIN, /* reads a height, as its struct chain says */
};

enum check_tls { TLS_OFF, TLS_VERIFY, TLS_INSECURE };
enum lag_from { LAG_FROM_MEDIAN, LAG_FROM_HIGHEST };
enum all_down { ALL_DOWN_KEEP, ALL_DOWN_EMPTY, ALL_DOWN_ALL };

enum { MIN_INTERVAL_MS = 100, MAX_STATUS_RANGES = 16 };

/* Where a kind of node tells its height. */
struct chain {
    const char *name;
    const char *path;
    const char *post;   /* the request's body, or NULL for a GET */
    const char *height; /* a dotted path in the reply */
    int base;
    const char *catching_up; /* the path of a flag that fails the probe, or NULL */
};

struct status_range {
    uint16_t low, high;
};

/* Owns its texts, each of which may be NULL. */
struct check {
    enum check_kind kind;
    const struct chain *chain;
    enum check_tls tls;
    uint16_t port; /* 0 if not given as a number */
    char *port_name, *path, *host, *body, *service;
    struct status_range statuses[MAX_STATUS_RANGES];
    size_t status_count;
    int64_t interval_ms, timeout_ms, rise, fall, max_lag, max_ready; /* max_ready 0: no limit */
    enum lag_from lag_from;
    enum all_down all_down;
    bool archway; /* the cosmos preset's verdicts; no setting turns this on */
};

/* Reads an object of texts, and ignores members that it does not know. On failure there is nothing
 * to free, and err starts with the setting's name. */
bool check_read(const cJSON *settings, struct check *check, struct error *err);
void check_free(struct check *check);

/* The name of the nth setting, or NULL after the last. */
const char *check_setting_name(size_t n);

/* Changes with anything that can change the result of one probe. */
uint64_t check_probe_hash(const struct check *check);

bool check_accepts_status(const struct check *check, unsigned status);

#endif
