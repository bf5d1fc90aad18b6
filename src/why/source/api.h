/* Fills the model from the API server: it makes every pending query at once, and writes nothing. */
#ifndef WHY_SOURCE_API_H
#define WHY_SOURCE_API_H

#include "why/source/source.h"

struct api_settings {
    int64_t timeout_ms; /* for each request */
    bool watches;       /* each listing is followed by a watch */
};

/* Call it after client_init(). Only one source can use the API server at a time. */
void api_open(struct model_source *source, struct api_settings settings);

/* Applies what the watches report for this long. False if one has ended, or could not begin: the
 * model must then be listed anew. */
bool api_follow(int64_t duration_ms);

/* Ends every request and watch. */
void api_close(void);

#endif
