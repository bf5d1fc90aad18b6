#include "why/path/wording.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/typo.h"

enum { MOST_TYPOS = 2, LONGEST_VALUE = 63, NAMES_SHOWN = 3 };
enum { MESSAGE_HEAD = 70, MESSAGE_TAIL = 170 };

static void add_port_names(struct buf *text, const struct pod_ports *ports)
{
    size_t named = 0;

    for (const struct pod_port *port = ports->items; port < ports->items + ports->count; port++) {
        if (!port->name)
            continue;
        buf_printf(text, "%s%s", named++ ? ", " : "", port->name);
        if (strcmp(port->protocol, "TCP") != 0)
            buf_printf(text, "/%s", port->protocol);
    }
    if (!named)
        buf_add(text, "no named port");
}

const char *missing_ports(const struct member *member)
{
    const struct service *service = member->service;
    struct buf text = { 0 };

    for (size_t i = 0; i < service->port_count; i++) {
        const struct service_port *port = &service->ports[i];

        if (!port->target_name || member_port(member, port))
            continue;
        buf_printf(&text, "%s%s", text.len ? " or " : "no port named ", port->target_name);
        if (strcmp(port->protocol, "TCP") != 0)
            buf_printf(&text, "/%s", port->protocol);
    }
    if (!text.len)
        return NULL;
    buf_add(&text, " (it has ");
    add_port_names(&text, member->pod->ports);
    buf_add_char(&text, ')');
    return buf_to_scratch(&text);
}

/* With no default, so that a new kind of membership does not compile until it has words. */
static struct explanation plain_reason(const struct member *member, enum membership membership,
                                       enum family family)
{
    const struct pod *pod = member->pod;

    switch (membership) {
    case MEMBER_READY:
        if (pod->ready && !pod->terminating)
            break;
        return (struct explanation){ "publish-not-ready",
                                     "the pod is not ready, but publishNotReadyAddresses is set" };
    case MEMBER_NOT_READY:
        return (struct explanation){ "not-ready", "the pod is not ready" };
    case MEMBER_TERMINATING:
        return (struct explanation){ "terminating",
                                     pod->ready ? "the pod is terminating, and still serving"
                                                : "the pod is terminating" };
    case MEMBER_FINISHED:
        return (struct explanation){ "finished", "the pod has finished" };
    case MEMBER_NO_IP:
        return (struct explanation){ "no-ip", *pod->node ? "the pod has no IP yet"
                                                         : "the pod has no IP yet, and no node" };
    case MEMBER_NODE_UNKNOWN:
        return (struct explanation){ "node-unknown",
                                     *pod->node
                                         ? scratch_printf("its node, %s, is unknown", pod->node)
                                         : "the pod is on no node" };
    case MEMBER_WRONG_FAMILY:
        return (struct explanation){ "wrong-family",
                                     scratch_printf("wrong family: the pod has no %s address",
                                                    family_name(family)) };
    case MEMBER_BAD_ADDRESS:
        return (struct explanation){ "bad-address",
                                     scratch_printf("the server would refuse its address: %s",
                                                    ip_unpublishable(&pod->ips[family])) };
    }
    return (struct explanation){ "ready", "the pod is ready" };
}

struct explanation explain_membership(const struct member *member, enum membership membership,
                                      enum family family)
{
    const struct explanation reason = plain_reason(member, membership, family);
    const char *missing = membership_is_listed(membership) ? missing_ports(member) : NULL;

    if (!missing)
        return reason;
    if (membership == MEMBER_READY)
        return (struct explanation){ "no-port", missing };
    return (struct explanation){ reason.word, scratch_printf("%s; %s", reason.detail, missing) };
}

/* As kubectl -l spells it. */
static void add_requirement(struct buf *text, const struct requirement *r)
{
    static const char *const signs[] = {
        [SELECT_IN] = "=",    [SELECT_NOT_IN] = "!=", [SELECT_EXISTS] = "",
        [SELECT_ABSENT] = "", [SELECT_ABOVE] = ">",   [SELECT_BELOW] = "<"
    };
    const bool is_set = r->value_count > 1;
    const char *set_sign = r->op == SELECT_IN ? " in (" : " notin (";

    buf_printf(text, "%s%s%s", r->op == SELECT_ABSENT ? "!" : "", r->key,
               is_set ? set_sign : signs[r->op]);
    for (size_t i = 0; i < r->value_count; i++)
        buf_printf(text, "%s%s", i ? "," : "", r->values[i]);
    buf_add(text, is_set ? ")" : "");
}

static bool misses(const struct pod *pod, const struct requirement *requirement)
{
    return !requirement_holds(requirement, pod_label(pod, requirement->key));
}

struct explanation explain_miss(const struct pod *pod, const struct selector *selector)
{
    struct buf text = { 0 };

    for (size_t i = 0; i < selector->count; i++) {
        const struct requirement *requirement = &selector->items[i];
        const char *value = pod_label(pod, requirement->key);

        if (!misses(pod, requirement))
            continue;
        buf_add(&text, text.len ? ", and " : "the selector wants ");
        add_requirement(&text, requirement);
        if (value)
            buf_printf(&text, " (it has %s=%s)", requirement->key, value);
        else
            buf_printf(&text, " (it has no label %s)", requirement->key);
    }
    return (struct explanation){ "selector", buf_to_scratch(&text) };
}

static bool starts_word(const char *text, const char *word)
{
    const size_t len = strlen(word);

    return strncmp(text, word, len) == 0 && !isalnum((unsigned char)text[len]);
}

bool is_typo_of(const char *value, const char *wanted)
{
    size_t typos;

    if (strlen(value) > LONGEST_VALUE || strlen(wanted) > LONGEST_VALUE)
        return false;
    typos = edit_distance(value, wanted);
    return typos <= MOST_TYPOS && typos < strlen(wanted);
}

static bool looks_like(const char *value, const char *wanted)
{
    return starts_word(value, wanted) || starts_word(wanted, value) || is_typo_of(value, wanted);
}

bool is_near_miss(const struct pod *pod, const struct selector *selector, const char *service)
{
    const struct requirement *first = pod_first_miss(pod, selector);
    const char *value = first ? pod_label(pod, first->key) : NULL;
    size_t count = 0;

    if (!first || starts_word(pod->name, service))
        return true;
    for (size_t i = 0; i < selector->count; i++)
        count += misses(pod, &selector->items[i]);
    if (selector->count > 1)
        return count == 1;
    for (size_t i = 0; first->op == SELECT_IN && i < first->value_count; i++)
        if (starts_word(pod->name, first->values[i]) ||
            (value && looks_like(value, first->values[i])))
            return true;
    return false;
}

size_t selector_distance(const struct pod *pod, const struct selector *selector)
{
    size_t distance = 0;

    for (const struct requirement *r = selector->items; r < selector->items + selector->count;
         r++) {
        const char *value = pod_label(pod, r->key);

        if (misses(pod, r))
            distance += value && r->op == SELECT_IN && r->value_count
                            ? edit_distance(r->values[0], value)
                            : LONGEST_VALUE;
    }
    return distance;
}

const char *selector_text(const struct selector *selector)
{
    struct buf text = { 0 };

    buf_add(&text, "");
    for (size_t i = 0; i < selector->count; i++) {
        buf_add(&text, i ? "," : "");
        add_requirement(&text, &selector->items[i]);
    }
    return buf_to_scratch(&text);
}

const char *requirement_text(const struct requirement *requirement)
{
    struct buf text = { 0 };

    add_requirement(&text, requirement);
    return buf_to_scratch(&text);
}

const char *service_port_title(const struct service_port *port)
{
    if (!*port->name)
        return scratch_printf("%d/%s", port->port, port->protocol);
    return scratch_printf("%s (%d/%s)", port->name, port->port, port->protocol);
}

const char *message_after_colon(const char *message)
{
    size_t len = message ? strlen(message) : 0, head = MESSAGE_HEAD, tail;

    while (len && isspace((unsigned char)message[len - 1]))
        len--;
    if (len <= MESSAGE_HEAD + MESSAGE_TAIL + 20)
        return len ? scratch_printf(": %.*s", (int)len, message) : "";
    while (head && message[head] != ' ')
        head--;
    for (tail = len - MESSAGE_TAIL; tail < len - MESSAGE_TAIL / 2 && message[tail - 1] != ' ';)
        tail++;
    while ((message[tail] & 0xC0) == 0x80)
        tail++;
    return scratch_printf(": %.*s ... %.*s", (int)head, message, (int)(len - tail), message + tail);
}

const char *age_text(int64_t ms)
{
    const int64_t seconds = ms > 0 ? ms / 1000 : 0, minutes = seconds / 60, hours = minutes / 60;

    if (minutes < 2)
        return scratch_printf("%" PRId64 "s", seconds);
    if (hours < 2)
        return scratch_printf("%" PRId64 "m", minutes);
    return scratch_printf("%" PRId64 "%c", hours < 48 ? hours : hours / 24, hours < 48 ? 'h' : 'd');
}

bool has_any_part(const char *text, const char *const *parts)
{
    while (*parts && !strcasestr(text, *parts))
        parts++;
    return *parts != NULL;
}

const char *names_in_full(const cJSON *names)
{
    const cJSON *name;
    struct buf text = { 0 };

    buf_add(&text, "");
    cJSON_ArrayForEach(name, names)
        buf_printf(&text, "%s%s", !text.len ? "" : name->next ? ", " : " and ", name->valuestring);
    return buf_to_scratch(&text);
}

void names_add(cJSON *names, const char *name)
{
    cJSON_AddItemToArray(names, cJSON_CreateString(name));
}

const char *names_in_brief(const cJSON *names)
{
    const int count = cJSON_GetArraySize(names);
    const cJSON *name = names->child;
    struct buf text = { 0 };

    for (int i = 0; name && i < NAMES_SHOWN; i++, name = name->next)
        buf_printf(&text, "%s%s", i ? ", " : "", name->valuestring);
    if (name)
        buf_printf(&text, " and %d more", count - NAMES_SHOWN);
    return count ? buf_to_scratch(&text) : "none";
}
