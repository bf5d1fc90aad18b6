/* Lists and watches each resource until the process ends, and prints SYNCED when the listings are
 * complete. */
#ifndef WATCH_REFLECTOR_H
#define WATCH_REFLECTOR_H

#include <stdint.h>

#include "k8s/fields.h"
#include "watch/resource.h"

struct watch_settings {
    bool raw, once;
    enum detail detail;
    int64_t page_size;
    int64_t relist_ms;    /* 0 for never */
    int64_t max_watches;  /* a watch on demand starts only while fewer are running */
    const char *shortage; /* a clause for messages, which says what sets that limit */
};

/* Borrows both for the life of the process. */
void reflectors_start(const struct resources *resources, const struct watch_settings *settings);

/* The longest time that any watch has gone without hearing from the server. */
int64_t reflectors_silent_ms(void);

#endif
