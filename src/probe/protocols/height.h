/* Reads a blockchain node's height from its JSON reply. */
#ifndef PROBE_HEIGHT_H
#define PROBE_HEIGHT_H

#include "base/buf.h"
#include "check/result.h"

/* The value at a dotted path, or an absent span. */
struct span reply_member(struct span value, const char *path);

/* Sets the result from a height in that base: "ok" with the height, or else "no-height". The text
 * may be NULL, and may have a sign only if may_be_signed. */
void height_read(const char *text, int base, bool may_be_signed, struct result *result);

#endif
