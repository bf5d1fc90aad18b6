/* Reads a node's height from the body of its reply, as the check's chain says. */
#ifndef HEIGHT_H
#define HEIGHT_H

#include "check.h"
#include "reason.h"

/* Sets the result's reason, and its height if that is REASON_OK. */
void height_read(const struct check *check, struct span body, struct result *result);

#endif
