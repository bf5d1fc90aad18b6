#include "apply/observe/settings_line.h"

#include "base/clock.h"
#include "base/version.h"
#include "k8s/labels.h"

enum { MAX_VALUE_BYTES = 120 }; /* so that a long list leaves room for the rest of the line */

static const struct opt_group *own_groups;

static void add_setting(struct buf *line, const char *name, const char *value)
{
    int64_t ms;

    if (!value || !*value)
        return;
    if (strchr(value, '.') && duration_parse(value, &ms))
        value = scratch_printf("%.10gs", (double)ms / 1000);
    buf_printf(line, " %s=%.*s%s", name, MAX_VALUE_BYTES, value,
               strlen(value) > MAX_VALUE_BYTES ? "..." : "");
}

/* The distinct values of this key in the list's objects, joined by commas. With no key, the list
 * holds the values themselves. */
static const char *distinct(const cJSON *list, const char *key)
{
    const char *text = ",";
    const cJSON *item;

    cJSON_ArrayForEach(item, list) {
        const char *value = key ? json_filled(item, key) : cJSON_GetStringValue(item);

        if (value && strlen(text) <= MAX_VALUE_BYTES + 2 &&
            !strstr(text, scratch_printf(",%s,", value)))
            text = scratch_printf("%s%s,", text, value);
    }
    return text[1] ? scratch_copy(text + 1, strlen(text) - 2) : NULL;
}

static void add_stage(struct buf *line, const cJSON *stage)
{
    const cJSON *options = json_object(stage, "options"), *option;

    add_setting(line, "jobs", distinct(json_array(stage, "jobs"), NULL));
    cJSON_ArrayForEach(option, options)
        add_setting(line, option->string, cJSON_GetStringValue(option));
}

/* The Leases of endpipe's memory have a namespace of their own, whichever others are watched. */
static const char *watched_namespaces(const cJSON *resources)
{
    cJSON *others = cJSON_CreateArray();
    const cJSON *resource;

    cJSON_ArrayForEach(resource, resources)
        if (!text_equal(json_string(resource, "selector"), LABEL_REMEMBERS))
            cJSON_AddItemToArray(others, cJSON_Duplicate(resource, true));
    return distinct(others, "namespace");
}

/* Logs nothing for a single run or a replay, whose user has just typed the settings. */
static void log_settings(const struct record *record)
{
    const cJSON *start = record->type == RECORD_START ? record_extras(record) : NULL;
    const cJSON *resources = json_array(start, "resources");
    const char *namespaces = watched_namespaces(resources);
    struct buf line = { 0 };

    if (!resources || json_tristate(start, "once") == TRI_TRUE ||
        json_tristate(start, "dump") == TRI_TRUE || record_starts_replay(record))
        return;
    add_setting(&line, "version", ENDPIPE_VERSION);
    add_setting(&line, "watch", distinct(resources, "resource"));
    add_setting(&line, "namespace", namespaces ? namespaces : "*");
    add_stage(&line, json_object(start, "compute"));
    add_stage(&line, json_object(start, "health"));
    for (const struct opt_group *group = own_groups; group->opts; group++)
        for (const struct opt *opt = group->opts; opt->name; opt++)
            if (!strstr(line.p, scratch_printf(" %s=", opt->name)))
                add_setting(&line, opt->name, opt_value(opt));
    diag_warn("settings:%s", buf_to_scratch(&line));
}

const struct observer *settings_line_observer(const struct opt_group *groups)
{
    static const struct observer observer = { .on_record = log_settings };

    own_groups = groups;
    return &observer;
}
