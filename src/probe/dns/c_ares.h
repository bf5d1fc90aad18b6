/* The header of c-ares, for every version from 1.18 on. The calls that replace the deprecated ones
 * came only with 1.28, which Debian 12 does not have. */
#ifndef PROBE_C_ARES_H
#define PROBE_C_ARES_H

#define CARES_NO_DEPRECATED
#include <ares.h>

#endif
