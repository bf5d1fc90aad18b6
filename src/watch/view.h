/* What one watch has told its reader, so that a relist can tell just the differences, deletions
 * included. It turns the server's replies into records, and does no I/O. */
#ifndef VIEW_H
#define VIEW_H

#include "index.h"
#include "record.h"
#include "resource.h"
#include "scan.h"

/* Starts as { 0 } with the first three members set. */
struct view {
    const struct resource *resource;
    bool raw;
    struct buf *out;

    char *resource_version; /* where a watch resumes */
    bool holds_back;        /* this listing is told only once it is complete */
    int64_t taken;          /* objects in this listing so far */
    struct index told;
    unsigned listing; /* counts them */
    struct buf held, object;
};

void view_begin_listing(struct view *view, bool holds_back);

/* Takes in the object of a listing that stands at the cursor, or else fails and changes nothing. */
bool view_take_listed(struct view *view, struct scan *s, struct error *err);

/* Tells what was held back, and then what the listing lacked. */
void view_end_listing(struct view *view);

enum watch_step {
    WATCH_GOES_ON,
    WATCH_EXPIRED, /* the server cannot continue from here: list again */
    WATCH_FAILED,
};

/* Takes in one line of a watch. */
enum watch_step view_take_event(struct view *view, struct span line, struct error *err);

void view_free(struct view *view);

#endif
