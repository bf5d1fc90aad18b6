/* How long to wait before trying again. */
#ifndef BASE_BACKOFF_H
#define BASE_BACKOFF_H

#include <stdint.h>

/* A lost API server is tried again at most this far apart. */
enum { BACKOFF_SERVER_MS = 2000 };

/* Doubles from 100 ms with each failure in a row, up to cap_ms. Jitter takes up to half off, so
 * that replicas do not return in step. */
int64_t backoff_ms(unsigned failures, int64_t cap_ms);

#endif
