/* The address records that cluster DNS has for a Service. */
#ifndef WHY_PATH_DNS_RECORDS_H
#define WHY_PATH_DNS_RECORDS_H

#include "why/path/subject.h"

/* The hostname is that of one endpoint, or NULL for the Service as a whole. */
enum tristate dns_has_record(const struct subject *subject, const char *hostname);

/* The port that the client itself dials on a pod, since DNS gave it the pod's address. It is 0 if
 * a proxy or a controller picks the port, or if the question names no number. */
int32_t untranslated_port(const struct path_step *step);

#endif
