/* Resolves, through the server's discovery API, the resources on the command line that the table of
 * kinds lacks. */
#ifndef WATCH_LOOKUP_H
#define WATCH_LOOKUP_H

#include "watch/resource.h"

/* Calls done, perhaps at once, when every resource has its kind. Exits if the server lacks a
 * resource. */
void lookup_start(struct resources *resources, bool once, void (*done)(void));

#endif
