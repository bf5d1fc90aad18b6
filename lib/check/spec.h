/* How a Service is checked, and its policies. Annotations, CHECK records and the command line of
 * ep-health all give these as texts under the same names, and are all read here. */
#ifndef CHECK_SPEC_H
#define CHECK_SPEC_H

#include "base/limits.h"
#include "check/result.h"
#include "json/json.h"

/* How a check tells whether a server is the primary. */
enum role_source {
    ROLE_FROM_NOTHING, /* the check cannot tell */
    ROLE_FROM_PASSING, /* only a server with that role passes the check */
    ROLE_FROM_SERVER,  /* the database says what it is */
};

/* A row of types.def. */
struct check_type {
    const char *name;
    const char *uses; /* the check-* settings that it reads, beside check-port */

    /* What the check sends. */
    bool connects_only; /* it passes if the ports accept a connection */
    bool is_datagram;   /* over UDP */
    bool needs_tls;
    bool prefers_tls; /* the protocol negotiates TLS, so by default it is used where offered */
    const char *default_path; /* NULL unless it makes an HTTP/1 request */
    const char *fixed_method; /* of the HTTP request; NULL if the profile may choose */
    bool sends_headers;       /* it sends the profile's headers */
    bool runs_script;         /* it runs the profile's steps */

    /* What the check learns. */
    enum role_source role_source;
    bool has_timelines, has_sentinels;
    bool reads_height; /* a Service's targets are probed together, and their heights compared */
    bool has_lenient_preset; /* the cosmos preset makes it lenient, as in struct check */
};

/* In the order of types.def, so the first is tcp. Ends with { 0 }. */
extern const struct check_type check_types[];

enum check_tls {
    TLS_OFF,
    TLS_VERIFY,
    TLS_INSECURE,
    TLS_PREFERRED, /* unverified, and only if the server offers it */
};
enum two_primaries { TWO_PRIMARIES_KEEP, TWO_PRIMARIES_NONE, TWO_PRIMARIES_NEWEST };
enum lag_from { LAG_FROM_MEDIAN, LAG_FROM_HIGHEST };
enum all_down { ALL_DOWN_KEEP, ALL_DOWN_EMPTY, ALL_DOWN_ALL };

enum { MIN_INTERVAL_MS = 100, DEFAULT_MAX_LAG = 6, SENTINEL_PORT = 26379, MAX_STATUS_RANGES = 16 };

enum { DEFAULT_REPLICA_LAG_MS = 30000 };

enum { CLAIM_DIGITS = 8 }; /* of the hash in a value of accept-primary */

struct status_range {
    uint16_t low, high;
};

/* Owns its texts, each of which may be NULL. */
struct check {
    const struct check_type *type;
    bool probes_targets, probes_pods; /* "none" clears both; by default pods are not probed */
    enum check_tls tls;
    uint16_t port; /* 0 if not given as a number */
    char *port_name, *path, *host, *body, *service, *name, *profile;
    char *sentinel_master; /* in a request to the prober, it means that the address is a Sentinel */
    enum role role;
    enum two_primaries two_primaries;
    char *accept_primary;
    struct status_range statuses[MAX_STATUS_RANGES];
    size_t status_count;
    int64_t interval_ms, timeout_ms, rise, fall, max_ready; /* max_ready 0: no limit */
    int64_t max_lag; /* in blocks; but in milliseconds for a database, or under a role */
    enum lag_from lag_from;
    enum all_down all_down;

    /* The cosmos preset sets these, and no annotation does. */
    bool all_ports_open; /* every port must accept a connection before the check is run */
    bool lenient;        /* with all ports open, only a lagging height fails a target */
};

/* Reads an object of texts, and ignores members that it does not know. On failure there is nothing
 * to free, and err starts with the setting's name. */
bool check_read(const cJSON *settings, struct check *check, struct error *err);
void check_free(struct check *check);

/* The name of the nth setting, or NULL after the last. */
const char *check_setting_name(size_t n);

/* What a setting's value may be, whatever the other settings are. The chart's admission policy is
 * made from these. A setting with no words and no range is not judged there. */
struct setting_form {
    const char *name;
    const char *const *words; /* ends with NULL; their letter case does not count */
    struct setting_range {
        int64_t min, max; /* a max of 0 means that there is no range */
    } numbers, durations_ms;
    bool needs_no_enable; /* it is read even on a Service that has not opted in */
};

/* The form of the nth setting. Its name is NULL after the last. */
struct setting_form check_setting_form(size_t n);

/* If a setting is given but has no effect, returns a sentence that starts with its name. Otherwise
 * returns NULL. */
const char *check_unused_setting(const struct check *check, const cJSON *given);

/* All the types, listed as in a sentence. In scratch. */
const char *check_type_names(void);

/* The settings that decide what a probe sends, including the implied ones. Returns a JSON object in
 * scratch. */
const char *check_probe_settings(const struct check *check);

static inline bool check_measures_lag(const struct check *check)
{
    return check->role == ROLE_REPLICA && check->type->role_source == ROLE_FROM_SERVER;
}

bool check_accepts_status(const struct check *check, unsigned status);

#endif
