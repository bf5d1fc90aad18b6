/* How long to wait before trying again. */
#ifndef BASE_BACKOFF_H
#define BASE_BACKOFF_H

#include <stdint.h>

/* The longest wait between attempts to reach the API server. */
enum { BACKOFF_SERVER_MS = 2000 };

/* Doubles from 100 ms with each failure in a row, up to cap_ms. A random part, up to half, is taken
 * off, so that replicas do not all retry at once. */
int64_t backoff_ms(unsigned failures, int64_t cap_ms);

#endif
