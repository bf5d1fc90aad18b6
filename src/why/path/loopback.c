/* A server that is told to listen on the loopback address, which no other pod can reach. */
#include <ctype.h>

#include "why/path/probes.h"
#include "why/path/subject.h"

enum { LONGEST_SETTING = 60 };

/* The port after a loopback address, 0 if it has none, or -1 if the value is anything else. */
static int32_t loopback_port(const char *value)
{
    static const char *const hosts[] = { "127.0.0.1", "localhost", "[::1]", "::1" };
    const char *scheme = strstr(value, "://");

    value = scheme ? scheme + 3 : value;
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        const char *rest =
            span_starts_with(span_of(value), hosts[i]) ? value + strlen(hosts[i]) : NULL;

        if (rest && !*rest)
            return 0;
        if (rest && *rest == ':' && port_parse(rest + 1))
            return port_parse(rest + 1);
    }
    return -1;
}

/* Whether every word of the setting's name is one that servers use for their own address. DB_HOST
 * and --upstream are a client's, and --metrics-bind-address is another port's. */
static bool names_own_address(const char *setting)
{
    static const char own[] = " bind listen host hostname address addr ip ";
    static const char neutral[] =
        " http https grpc web server app api run flask uvicorn client urls ";
    char *rest = scratch_printf("%s", setting);
    bool has_own = strcmp(setting, "-b") == 0;

    for (char *p = rest; *p; p++)
        *p = (char)tolower((unsigned char)*p);
    for (const char *word; strcmp(setting, "-b") != 0 && (word = strsep(&rest, "-_."));) {
        const char *spaced = scratch_printf(" %s ", word);

        if (*word && !strstr(own, spaced) && !strstr(neutral, spaced))
            return false;
        has_own |= *word && strstr(own, spaced);
    }
    return has_own;
}

/* Without a port, the setting is taken for the target's only if the container is known to have it.
 */
static bool binds_target(const char *setting, const char *value, int32_t target, bool has_target)
{
    const int32_t port = loopback_port(value);

    if (port < 0 || strlen(setting) > LONGEST_SETTING)
        return false;
    if (!port)
        return has_target && names_own_address(setting);
    return port == target &&
           (names_own_address(setting) || HAS_ANY_PART(setting, "bind", "listen"));
}

/* A shell's -c has a whole command line in one argument. */
static cJSON *command_words(const cJSON *container)
{
    const cJSON *lists[] = { json_array(container, "command"), json_array(container, "args") };
    cJSON *words = cJSON_CreateArray();
    const cJSON *argument;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        cJSON_ArrayForEach(argument, lists[i]) {
            char *rest =
                scratch_printf("%s", cJSON_IsString(argument) ? argument->valuestring : "");

            for (const char *word; (word = strsep(&rest, " \t\n=\"';"));)
                if (*word)
                    names_add(words, word);
        }
    }
    return words;
}

/* The setting and its value, or NULL. */
static const char *loopback_setting(const cJSON *container, int32_t target, bool has_target)
{
    const cJSON *words = command_words(container), *variables = json_array(container, "env"), *item;

    cJSON_ArrayForEach(item, words)
        if (item->next && *item->valuestring == '-' &&
            binds_target(item->valuestring, item->next->valuestring, target, has_target))
            return scratch_printf("%s %s", item->valuestring, item->next->valuestring);
    cJSON_ArrayForEach(item, variables)
        if (binds_target(json_text(item, "name"), json_text(item, "value"), target, has_target))
            return scratch_printf("%s=%s", json_text(item, "name"), json_text(item, "value"));
    return NULL;
}

static bool declares(const cJSON *container, int32_t number)
{
    const cJSON *ports = json_array(container, "ports"), *port;

    cJSON_ArrayForEach(port, ports)
        if (json_int(port, "containerPort", 0) == number)
            return true;
    return false;
}

/* A probe that passes on the port proves that something listens on the pod's address. */
static void judge_server(struct subject *s, const struct item *server, const cJSON *containers,
                         int32_t target)
{
    const cJSON *container;

    cJSON_ArrayForEach(container, containers)
        if (server->pod->ready && probe_reaches_port(container, target))
            return;
    cJSON_ArrayForEach(container, containers) {
        const char *setting = loopback_setting(
            container, target, declares(container, target) || cJSON_GetArraySize(containers) == 1);

        if (setting)
            walk_blame(
                s->walk,
                (struct cause){ CAUSE_LOOPBACK, server,
                                scratch_printf("container %s is started with %s, so port %d "
                                               "refuses connections from outside the pod",
                                               json_text(container, "name"), setting, target) });
    }
}

bool hop_loopback(struct walk *walk, struct step *step)
{
    struct subject *s = step->subject;
    const struct item_array *servers = subject_servers(s);

    if (servers->count && walk->model->input == INPUT_RECORDING)
        walk_skips(walk, "containers' arguments and Events' messages, which are not recorded");
    for (size_t i = 0; i < servers->count; i++) {
        const struct item *server = servers->items[i];
        const bool may_say_so = HAS_ANY_PART(server->text, "127.0.0.1", "localhost", "::1");
        const cJSON *containers =
            may_say_so ? json_at(template_of(item_json(server)), "spec.containers") : NULL;

        for (size_t k = 0; containers && k < s->port_count && !pod_is_leaving(server->pod); k++) {
            const int32_t target =
                member_port(&(struct member){ s->service, server->pod }, &s->ports[k]);

            if (target)
                judge_server(s, server, containers, target);
        }
    }
    return servers->count > 0;
}
