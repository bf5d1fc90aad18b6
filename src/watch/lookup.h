/* Asks the server what the names on the command line mean, where the table of kinds does not say.
 */
#ifndef LOOKUP_H
#define LOOKUP_H

#include "resource.h"

/* Calls done once every resource has its kind, which may be at once. Exits if one has none. */
void lookup_start(struct resources *resources, bool once, void (*done)(void));

#endif
