/* Prometheus's text format. Every name gets the prefix endpipe_. */
#ifndef STAGE_EXPOSITION_H
#define STAGE_EXPOSITION_H

#include <stdint.h>

#include "base/buf.h"

/* The metric whose samples are being written. */
struct metric {
    struct buf *out;
    const char *name;
};

/* name="value", escaped, in scratch. */
const char *metric_label(const char *name, struct span value);

struct metric metric_begin(struct buf *out, const char *name, const char *type, const char *help);

/* The labels may be NULL. */
void metric_sample(struct metric metric, const char *labels, double value);

/* Whole metrics with no labels. */
void metric_gauge(struct buf *out, const char *name, double value, const char *help);
void metric_counter(struct buf *out, const char *name, uint64_t value, const char *help);

#endif
