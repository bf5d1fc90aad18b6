/* Whether the stream's view of Services and slices is whole and current. */
#ifndef DISCONNECT_FRESHNESS_H
#define DISCONNECT_FRESHNESS_H

#include "stream/state.h"
#include "stream/view.h"

/* Starts as { 0 }. */
struct freshness {
    struct stream_state stream;
    struct view view;
    int64_t heard_ms;     /* the last record of any kind */
    int64_t confirmed_ms; /* every watch has heard from the server since then */
    int64_t synced_ms;    /* the last SYNCED or RESUMED */
};

/* Refuses a START that does not promise every slice of every Service that it shows. */
bool freshness_check_start(const struct record *start, struct error *err);

void freshness_update(struct freshness *freshness, const struct record *record, int64_t now_ms);

/* Whether k8s-watch has stopped sending even its heartbeats. */
bool freshness_is_stalled(const struct freshness *freshness, int64_t now_ms);

/* Whether what is known of that namespace may be acted on. */
bool freshness_holds(const struct freshness *freshness, const char *namespace, int64_t now_ms);

void freshness_free(struct freshness *freshness);

#endif
