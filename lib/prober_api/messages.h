/* The messages between ep-health and its prober, each written and read here. ep-probe(1) describes
 * them. Texts and arrays are borrowed by the writers, and are in scratch after the readers. */
#ifndef PROBER_API_MESSAGES_H
#define PROBER_API_MESSAGES_H

#include "base/opts.h"
#include "check/result.h"
#include "prober_api/answer.h"

/* What every request has. The prober shares its capacity fairly among tenants, and then among each
 * tenant's groups. */
struct request_head {
    int64_t id; /* above 0, and never used twice */
    const char *tenant, *group;
};

/* PROBE: keep probing this address. */
struct probe_request {
    struct request_head head;
    struct ip addr;
    const char *name;           /* the host name that resolved to the address, or NULL */
    uint16_t port;              /* the port to run the check on; 0 if the target has none */
    const uint16_t *open_ports; /* ports that must accept a connection first */
    size_t open_port_count;
    const char *check;
    struct span settings; /* a JSON object: the check-* annotations */
    int64_t interval_ms, timeout_ms;
    bool lenient; /* as in struct check */
};

/* RESOLVE: keep looking this name up. */
struct resolve_request {
    struct request_head head;
    const char *name;
    unsigned families; /* FAMILY_BITs */
    bool srv;          /* its SRV records are wanted, not its addresses */
};

/* RESULT: what one probe found. */
struct probe_report {
    struct result result;
    /* On the prober's clock, or 0: when this probe was due, and when the next is. They tell which
     * heights belong to the same round. */
    int64_t due_ms, next_ms;
    bool throttled; /* it came late, because its tenant or group asks for more than its share */
};

struct srv_record {
    const char *name;
    uint16_t port, priority;
};

/* ANSWER: what one lookup found. With nothing found and no failure, there is no such name. */
struct lookup_report {
    struct answer answer; /* whoever calls lookup_report_read frees it */
    unsigned failed;      /* the FAMILY_BITs about which nothing was learnt */
    const char *error;    /* why they failed; NULL if none did */
    const struct srv_record *records;
    size_t record_count;
    bool throttled; /* as for a probe */
};

void probe_request_put(struct buf *out, const struct probe_request *request);
void resolve_request_put(struct buf *out, const struct resolve_request *request);
void stop_request_put(struct buf *out, int64_t id);
void hurry_request_put(struct buf *out, int64_t id, int64_t interval_ms); /* one probe only */
void probe_report_put(struct buf *out, int64_t id, const struct probe_report *report);
void lookup_report_put(struct buf *out, int64_t id, const struct lookup_report *report);

bool probe_request_read(const cJSON *message, struct probe_request *request, struct error *err);
bool resolve_request_read(const cJSON *message, struct resolve_request *request, struct error *err);

/* False if the message does not say what was found. */
bool probe_report_read(const cJSON *message, struct probe_report *report);
bool lookup_report_read(const cJSON *message, struct lookup_report *report);

/* These write the member "records", and read its array. An invalid element is skipped. */
void srv_records_put(struct buf *out, const struct srv_record *records, size_t count);
const struct srv_record *srv_records_read(const cJSON *array, size_t *count);

/* The options of ep-probe. ep-health takes them too, and hands them on in the environment. */
struct prober_settings {
    const char *dns_servers, *ca_file, *profiles;
    int64_t max_probes;
    bool require_confinement;
};

extern struct prober_settings prober_settings;
extern const struct opt prober_options[];

#endif
