/* Reads what the server says of its groups, versions and resources. */
#ifndef CLIENT_DISCOVERY_H
#define CLIENT_DISCOVERY_H

#include "json/json.h"

/* Texts are in scratch. */
struct discovered {
    const char *resource, *kind;
    bool namespaced;
    bool listable, watchable;
};

/* Finds a resource in an APIResourceList by its plural, singular, kind or short name. */
bool discovery_find(const cJSON *list, const char *name, struct discovered *found);

/* The API versions in an APIGroupList that a name's ending may mean, best first, as an array of
 * texts in scratch. The ending is GROUP, the start of one, or VERSION.GROUP; NULL means any. */
cJSON *discovery_versions(const cJSON *group_list, const char *ending);

#endif
