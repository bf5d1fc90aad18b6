/* Turns the lines of --list-options back into tables of options. */
#ifndef OPTIONS_LISTING_H
#define OPTIONS_LISTING_H

#include "base/opts.h"

/* The options that have no scope or one of these, each once. Spaces separate the scopes, and none
 * stands for all but "standalone". Every option is a text, since its stage checks the value. The
 * tables are in scratch, and point into the listing. Dies on a line that is not an option's. */
const struct opt_group *listing_read(char *listing, const char *scopes);

#endif
