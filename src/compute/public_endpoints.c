#include "job.h"

static struct job *create(const struct job_context *context, struct error *err)
{
    (void)context;
    error_set(err, "this job is not built yet");
    return NULL;
}

const struct job_type public_endpoints_job = { .name = "public-endpoints",
                                               .summary = "not built yet",
                                               .create = create };
