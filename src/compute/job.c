#include "compute/job.h"

const struct job_type *const job_types[] = {
#define JOB(type) &(type),
#include "compute/jobs.def"
#undef JOB
    NULL
};

const struct job_type *job_type_named(const char *name)
{
    for (const struct job_type *const *type = job_types; *type; type++)
        if (strcmp((*type)->name, name) == 0)
            return *type;
    return NULL;
}
