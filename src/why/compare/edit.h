/* What an edit of a Service changed, in words. */
#ifndef WHY_COMPARE_EDIT_H
#define WHY_COMPARE_EDIT_H

#include "json/json.h"

/* A sentence, in scratch. */
const char *edit_describe(const cJSON *before, const cJSON *after);

#endif
