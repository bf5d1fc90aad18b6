/* The ENDPIPE_* variables. The stages of a pipeline share one environment, so each program knows
 * the option names of all the others. */
#ifndef BASE_VARIABLES_H
#define BASE_VARIABLES_H

#include <stddef.h>

/* ENDPIPE_SOME_OPTION for "some-option", in scratch. */
const char *variable_for(const char *option);

/* NULL if the option's variable is unset or empty, or if Kubernetes has set it for a Service. */
const char *variable_value(const char *option);

/* Dies if an ENDPIPE_* variable has a value and is no option of any program, since a misspelt
 * ENDPIPE_DRY_RUN would mean real writes. The caller's own options are always known. */
void variables_refuse_unknown(const char *const *own_options, size_t count);

#endif
