/* Completion under "kubectl why". kubectl runs kubectl_complete-why with the words typed so far,
 * and reads a candidate from each line, and then a line of flags. */
#ifndef WHY_COMPLETION_H
#define WHY_COMPLETION_H

#include "base/opts.h"

/* The namespace points to the variable that holds the value of -n. */
void completion_print(const struct program *program, const char *const *namespace, int argc,
                      char **argv);

#endif
