/* Reads the server's list of the resources of one group and version. */
#ifndef DISCOVERY_H
#define DISCOVERY_H

#include "json.h"

/* Texts are in scratch. */
struct discovered {
    const char *resource, *kind;
    bool namespaced;
};

/* Finds a resource in an APIResourceList by its plural, singular, kind or short name. */
bool discovery_find(const cJSON *list, const char *name, struct discovered *found);

#endif
