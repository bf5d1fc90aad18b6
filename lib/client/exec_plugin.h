/* Runs a kubeconfig's exec plugin beside the event loop, one run at a time. */
#ifndef CLIENT_EXEC_PLUGIN_H
#define CLIENT_EXEC_PLUGIN_H

#include "client/kubeconfig.h"

/* Borrowed for the callback. */
struct plugin_result {
    const char *failure; /* NULL if it exited with 0 */
    struct span output;
};

/* False if the command cannot be started. Otherwise done is called later, exactly once. */
bool exec_plugin_start(const struct kubeconfig *config,
                       void (*done)(const struct plugin_result *result), struct error *err);

bool exec_plugin_running(void);

#endif
