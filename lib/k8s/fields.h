/* The one table of the fields that leave k8s-watch. A job that needs another field adds it here. */
#ifndef K8S_FIELDS_H
#define K8S_FIELDS_H

#include "k8s/kinds.h"
#include "json/filter.h"

const struct field *fields_of(enum kind kind);

enum detail {
    DETAIL_PLAIN,   /* what the jobs read */
    DETAIL_REASONS, /* also what kubectl why reads, as far as it is safe to record */
};

const struct field *fields_in_detail(enum kind kind, const char *kind_name, enum detail detail);

/* No job reads a Secret, so enum kind has no value for it. These fields omit its data, and its
 * annotations, in which tools keep copies of the data. */
const struct field *fields_of_secret(void);

/* Keeps everything. */
extern const struct field fields_raw[];

#endif
