#include "discovery.h"

#include <strings.h>

#include "mem.h"

static bool answers_to(const cJSON *resource, const char *name)
{
    const cJSON *short_names = json_array(resource, "shortNames"), *short_name;

    cJSON_ArrayForEach(short_name, short_names)
        if (text_equal(cJSON_GetStringValue(short_name), name))
            return true;
    return strcmp(json_text(resource, "name"), name) == 0 ||
           strcmp(json_text(resource, "singularName"), name) == 0 ||
           strcasecmp(json_text(resource, "kind"), name) == 0;
}

bool discovery_find(const cJSON *list, const char *name, struct discovered *found)
{
    const cJSON *resources = json_array(list, "resources"), *resource;

    cJSON_ArrayForEach(resource, resources) {
        const bool is_subresource = strchr(json_text(resource, "name"), '/') != NULL;

        if (!is_subresource && answers_to(resource, name)) {
            *found = (struct discovered){ json_text(resource, "name"), json_text(resource, "kind"),
                                          json_tristate(resource, "namespaced") == TRI_TRUE };
            return true;
        }
    }
    return false;
}
