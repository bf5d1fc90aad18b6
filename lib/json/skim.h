/* The scanner's fast path: validates compact JSON 64 bytes at a time, with a bit for each byte.
 * Most of what an API server sends is only skipped or passed on, so validation is a large part of
 * each stage's work. */
#ifndef JSON_SKIM_H
#define JSON_SKIM_H

#include "base/buf.h"

enum { SKIM_MAX_DEPTH = 64 }; /* an empty pair of brackets inside 63 open ones */

/* The length of the valid object or array that text starts with. Gives 0 when in doubt: for any
 * fault, white space between tokens, deep nesting, or a processor without AVX2. */
size_t skim_container(struct span text);

#endif
