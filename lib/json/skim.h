/* The scanner's fast path: checks compact JSON 64 bytes at a time, with a bit for each byte. Most
 * of what an API server sends is stepped over or passed on, and every stage pays for checking it.
 */
#ifndef JSON_SKIM_H
#define JSON_SKIM_H

#include "base/buf.h"

enum { SKIM_MAX_DEPTH = 64 }; /* an empty pair within 63 others */

/* The length of the valid object or array that text starts with. Gives 0 when in doubt: for any
 * fault, white space between tokens, deep nesting, or a processor without AVX2. */
size_t skim_container(struct span text);

#endif
