/* Turns the lines of --list-options back into tables of options. */
#ifndef OPTIONS_LISTING_H
#define OPTIONS_LISTING_H

#include "base/opts.h"

/* Returns the options that have no scope or one of these scopes, without duplicates. Spaces
 * separate the scopes. An empty list selects every scope but "standalone". Every option takes its
 * value as text, since its stage checks the value. The tables are in scratch, and point into the
 * listing. Dies on a malformed line. */
const struct opt_group *listing_read(char *listing, const char *scopes);

#endif
