/* The readable log of changes: "shop/web: +192.0.2.7, -192.0.2.4 (timeout)". */
#ifndef CHANGELOG_H
#define CHANGELOG_H

#include "agenda.h"
#include "opts.h"
#include "verdicts.h"

extern const struct opt changelog_options[];

/* The line to print if this step succeeds, which the caller frees, or NULL. It is made beforehand,
 * because the write's echo may replace the live object before the reply comes. */
char *changelog_line(const struct step *step, const struct verdicts *verdicts);

#endif
