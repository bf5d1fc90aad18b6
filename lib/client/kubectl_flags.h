/* kubectl's own options for the connection, for a program that people run as its plugin. */
#ifndef CLIENT_KUBECTL_FLAGS_H
#define CLIENT_KUBECTL_FLAGS_H

#include "base/opts.h"
#include "client/kubeconfig.h"

extern const struct opt kubectl_flag_options[];

/* In scratch. */
struct kubeconfig_choice kubectl_flags_overrides(void);

#endif
