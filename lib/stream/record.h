/* The records that pass between stages: reading one line, and writing the common ones.
 * endpipe-records(5) describes the format. */
#ifndef STREAM_RECORD_H
#define STREAM_RECORD_H

#include "k8s/object.h"
#include "json/json.h"

enum record_type {
    RECORD_UNKNOWN,
    RECORD_START,
    RECORD_ADDED,
    RECORD_MODIFIED,
    RECORD_DELETED,
    RECORD_RELIST,
    RECORD_SYNCED,
    RECORD_GAP,
    RECORD_RESUMED,
    RECORD_HEARTBEAT,
    RECORD_CHECK,
    RECORD_VERDICT,
    RECORD_DNS,
    RECORD_STATUS,
    RECORD_APPLY,
    RECORD_PATCH,
    RECORD_REMOVE,
    RECORD_RELEASE,
    RECORD_EVENT,
    RECORD_COMMIT,
    RECORD_RESULT,
    RECORD_APISERVERS,
    RECORD_EXPOSED,
    RECORD_DIFFERENCE,
    RECORD_DISCONNECT,
    RECORD_RECORDING,
    RECORD_END,
    RECORD_TYPES
};

/* Borrows the line. */
struct record {
    enum record_type type;
    struct span line;   /* without its newline */
    struct span object; /* absent if there is none */
    struct span time;   /* the JSON string, quotes included */
    bool has_extras;    /* members other than type, time and object */
};

/* Checks the whole line, but builds nothing. */
bool record_parse(struct span line, struct record *record, struct error *err);

/* The members other than type, time and object, in scratch. NULL if there are none. */
const cJSON *record_extras(const struct record *record);

static inline bool record_is_seen(const struct record *record)
{
    return record->type >= RECORD_ADDED && record->type <= RECORD_DELETED;
}

/* APPLY, PATCH, REMOVE or RELEASE. */
static inline bool record_is_want(const struct record *record)
{
    return record->type >= RECORD_APPLY && record->type <= RECORD_RELEASE;
}

const char *record_type_name(enum record_type type);

/* What a START record says. */
struct start {
    bool once;              /* the stream ends after the first SYNCED */
    bool dump;              /* made from a dump: nothing may be removed */
    unsigned kinds;         /* the known kinds that are watched, as KIND_BITs */
    const cJSON *resources; /* in scratch */
};

/* Refuses a newer format version, by name. */
bool record_read_start(const struct record *record, struct start *start, struct error *err);

/* Whether this is the START of a replayed recording. */
bool record_starts_replay(const struct record *record);

/* What an END record says. Texts are in scratch, and NULL if absent. */
struct ending {
    int status;
    const char *signal; /* "TERM", "INT" or "HUP" if a stage was told to stop */
    const char *stage, *reason;
};

struct ending record_read_end(const struct record *record);

/* A record is written as record_open, any json_put calls, and record_close. */
void record_open(struct buf *out, enum record_type type);
void record_open_now(struct buf *out, enum record_type type); /* with the wall clock's time */
void record_close(struct buf *out);

void record_pass_on(struct buf *out, const struct record *record);

/* What an EVENT says. */
struct event_text {
    bool warning;
    const char *reason; /* one word in CamelCase */
    const char *message;
};

void record_put_end(struct buf *out, const struct ending *ending);

/* The record's time, or the fallback if it has none. */
int64_t record_time_ms(const struct record *record, int64_t fallback);

#endif
