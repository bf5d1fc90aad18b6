#include "history/why/naming.h"

#include "base/typo.h"

enum { MOST_TYPOS = 2, MOST_SUGGESTIONS = 3 };

bool service_name_parse(char *const *words, size_t count, const char *namespace,
                        struct service_name *name, struct error *err)
{
    char *rest, *slash;

    *name = (struct service_name){ .namespace = namespace };
    if (count == 0)
        return true;
    if (count == 2 && kind_by_resource(words[0]) != KIND_SERVICE)
        return error_set(err, "\"%s %s\" is not a Service", words[0], words[1]);
    name->typed = words[count - 1];
    rest = scratch_printf("%s", name->typed);
    if ((slash = strchr(rest, '/'))) {
        *slash = '\0';
        *(kind_by_resource(rest) == KIND_SERVICE ? &name->literal : &name->namespace) = rest;
        rest = slash + 1;
    }
    if (strchr(rest, '/'))
        return error_set(err, "\"%s\" is not NAMESPACE/SERVICE", name->typed);
    rest[strcspn(rest, ":")] = '\0'; /* a port, as in a URL */
    name->name = strsep(&rest, ".");
    if (rest && (!slash || name->literal)) {
        name->namespace = strsep(&rest, ".");
        name->literal = NULL;
    }
    name->is_default = !name->namespace;
    name->namespace = name->namespace ? name->namespace : "default";
    return (*name->namespace && *name->name && (!rest || span_starts_with(span_of(rest), "svc"))) ||
           error_set(err, "\"%s\" is not NAMESPACE/SERVICE", name->typed);
}

enum fit service_name_fit(const struct service_name *name, const char *namespace)
{
    if (text_equal(namespace, name->literal))
        return FIT_LITERAL;
    if (text_equal(namespace, name->namespace))
        return FIT_NAMESPACE;
    return name->is_default ? FIT_ANYWHERE : FIT_NONE;
}

static size_t distance_to(const struct service_name *name, const struct item *service)
{
    const size_t typos = edit_distance(name->name, service->name);

    if (typos > 0 && !service_name_fit(name, service->namespace))
        return SIZE_MAX;
    if (typos <= MOST_TYPOS && typos < strlen(name->name))
        return typos;
    return strstr(service->name, name->name) || strstr(name->name, service->name) ? MOST_TYPOS + 1
                                                                                  : SIZE_MAX;
}

const char *service_name_suggestion(const struct service_name *name,
                                    const struct inventory *inventory)
{
    const char *nearest = NULL;
    size_t least = MOST_TYPOS + 2, count = 0;

    for (const struct item *item = inventory->items; item; item = item->hh.next) {
        const size_t distance = item->kind == KIND_SERVICE ? distance_to(name, item) : SIZE_MAX;

        if (distance < least) {
            least = distance;
            count = 1;
            nearest = table_key(item->namespace, item->name);
        } else if (nearest && distance == least && count++ < MOST_SUGGESTIONS) {
            nearest = scratch_printf("%s or %s/%s", nearest, item->namespace, item->name);
        }
    }
    return nearest ? scratch_printf("; did you mean %s?", nearest) : "";
}
