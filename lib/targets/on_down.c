#include "targets/on_down.h"

#include <strings.h>

#include "base/mem.h"
#include "check/target.h"
#include "k8s/labels.h"

const char *const on_down_words[] = { "close", "keep", NULL };

static const char *setting(const cJSON *service, const char *key)
{
    return text_trim(json_text(json_at(service, "metadata.annotations"), key));
}

/* The role is read alone, so that a mistake in another annotation does not hide it. */
static bool has_role_primary(const cJSON *service)
{
    const char *enable = setting(service, OUR_PREFIX "enable");

    return *enable && strcasecmp(enable, "false") != 0 &&
           (strcasecmp(setting(service, OUR_PREFIX "role"), "primary") == 0 ||
            *setting(service, OUR_PREFIX "sentinel-master"));
}

static bool asks_to_close(const cJSON *service, bool has_primary_in_force)
{
    const char *value = setting(service, OUR_PREFIX "on-down");

    return *value ? strcasecmp(value, "close") == 0
                  : has_primary_in_force || has_role_primary(service);
}

/* A manifest from a file may leave out the cluster IP and the protocol. */
static bool is_proxied(const cJSON *service)
{
    const cJSON *spec = json_object(service, "spec"), *port;

    if (text_equal(json_string(spec, "clusterIP"), "None") ||
        text_equal(json_string(spec, "type"), "ExternalName"))
        return false;
    cJSON_ArrayForEach(port, json_array(spec, "ports"))
        if (!json_filled(port, "protocol") || strcmp(json_text(port, "protocol"), "TCP") == 0)
            return true;
    return false;
}

bool on_down_closes(const cJSON *service, bool has_primary_in_force)
{
    return asks_to_close(service, has_primary_in_force) && is_proxied(service);
}

bool on_down_problem(const cJSON *service, struct problem *problem)
{
    const char *value = setting(service, OUR_PREFIX "on-down");

    if (*value && !word_among(value, on_down_words))
        *problem =
            (struct problem){ PROBLEM_BAD_SETTING,
                              scratch_printf(OUR_PREFIX
                                             "on-down: \"%.63s\" is neither close nor keep, so "
                                             "connections are left open",
                                             value) };
    else if (asks_to_close(service, false) && !is_proxied(service))
        *problem = (struct problem){ PROBLEM_CANNOT_CLOSE,
                                     "connections to a wrong endpoint are left open: closing them "
                                     "needs a cluster IP and a TCP port" };
    else
        return false;
    return true;
}
