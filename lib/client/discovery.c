#include "client/discovery.h"

#include <strings.h>

#include "base/mem.h"

static bool list_has(const cJSON *resource, const char *key, const char *word)
{
    const cJSON *list = json_array(resource, key), *item;

    cJSON_ArrayForEach(item, list)
        if (text_equal(cJSON_GetStringValue(item), word))
            return true;
    return false;
}

static bool answers_to(const cJSON *resource, const char *name)
{
    return strcasecmp(json_text(resource, "name"), name) == 0 ||
           strcasecmp(json_text(resource, "singularName"), name) == 0 ||
           strcasecmp(json_text(resource, "kind"), name) == 0 ||
           list_has(resource, "shortNames", name);
}

bool discovery_find(const cJSON *list, const char *name, struct discovered *found)
{
    const cJSON *resources = json_array(list, "resources"), *resource;

    cJSON_ArrayForEach(resource, resources) {
        const bool is_subresource = strchr(json_text(resource, "name"), '/') != NULL;

        if (!is_subresource && answers_to(resource, name)) {
            *found = (struct discovered){
                .resource = json_text(resource, "name"),
                .kind = json_text(resource, "kind"),
                .namespaced = json_tristate(resource, "namespaced") == TRI_TRUE,
                .listable = list_has(resource, "verbs", "list"),
                .watchable = list_has(resource, "verbs", "watch"),
            };
            return true;
        }
    }
    return false;
}

static bool is_meant(const char *ending, const char *group, const char *version, bool by_start)
{
    if (by_start)
        return ending && strncmp(group, ending, strlen(ending)) == 0;
    return !ending || strcmp(group, ending) == 0 ||
           strcmp(scratch_printf("%s.%s", version, group), ending) == 0;
}

/* The server lists groups, and the versions of each, in its order of preference. */
static cJSON *versions_meant(const cJSON *groups, const char *ending, bool by_start)
{
    cJSON *meant = cJSON_CreateArray();
    const cJSON *group, *version;

    cJSON_ArrayForEach(group, groups) {
        const cJSON *versions = json_array(group, "versions");

        cJSON_ArrayForEach(version, versions)
            if (is_meant(ending, json_text(group, "name"), json_text(version, "version"), by_start))
                cJSON_AddItemToArray(meant, cJSON_CreateString(json_text(version, "groupVersion")));
    }
    return meant;
}

cJSON *discovery_versions(const cJSON *group_list, const char *ending)
{
    const cJSON *groups = json_array(group_list, "groups");
    cJSON *meant = versions_meant(groups, ending, false);

    return meant->child ? meant : versions_meant(groups, ending, true);
}
