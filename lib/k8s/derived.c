#include "k8s/derived.h"

#include <ctype.h>
#include <strings.h>

#include "base/hash.h"
#include "base/mem.h"
#include "json/filter.h"

#define DIGITS "0123456789"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_" DIGITS
#define HOSTS_MEMBER "derivedHosts"
#define LOOPBACKS_MEMBER "derivedLoopbacks"

enum { LONGEST_SETTING = 60, MOST_FACTS = 200 };

/* 0 unless the text is a port's number. */
static int port_in(struct span text)
{
    const char *copy = scratch_copy(text.p, text.len);
    const long number = copy[strspn(copy, DIGITS)] ? 0 : strtol(copy, NULL, 10);

    return number <= UINT16_MAX ? (int)number : 0;
}

static const char *text_of(const cJSON *element)
{
    return cJSON_IsString(element) ? element->valuestring : "";
}

/* Adds {port, KEY: text} to a list. */
static void add_fact(cJSON *list, int port, const char *key, const char *text)
{
    const cJSON *known;
    cJSON *fact;
    int count = 0;

    cJSON_ArrayForEach(known, list)
        if (++count == MOST_FACTS ||
            (json_int(known, "port", 0) == port && strcmp(json_text(known, key), text) == 0))
            return;
    fact = cJSON_CreateObject();
    cJSON_AddStringToObject(fact, key, text);
    if (port)
        cJSON_AddNumberToObject(fact, "port", port);
    cJSON_AddItemToArray(list, fact);
}

const char *host_digest(const char *name, const char *namespace)
{
    return scratch_printf("%08x", (unsigned)(uint32_t)hash_text(hash_text(0, name), namespace));
}

static bool is_named_for_a_host(const char *setting)
{
    return strcasestr(setting, "host") || strcasestr(setting, "addr") ||
           strcasestr(setting, "server") || strcasestr(setting, "endpoint");
}

static bool ends_with_any(const char *text, const char *const *endings)
{
    const size_t len = strlen(text);

    for (; *endings; endings++)
        if (len >= strlen(*endings) && strcasecmp(text + len - strlen(*endings), *endings) == 0)
            return true;
    return false;
}

/* DB_PASSWORD and SECRET_KEY_BASE are named for secrets, and TOKEN_SERVICE_HOST is not. */
static bool is_named_for_a_secret(const char *setting)
{
    static const char *const endings[] = { "pass",  "pwd",  "_pw",      "_pin",  "salt",
                                           "key",   "user", "username", "-auth", "_auth",
                                           "login", "-u",   NULL };
    static const char *const parts[] = { "passw", "passphrase", "secret", "token", "credential" };
    static const char *const places[] = { "host",    "hostname", "addr", "address", "server",
                                          "service", "endpoint", "url",  NULL };

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(setting, parts[i]) && !ends_with_any(setting, places))
            return true;
    return ends_with_any(setting, endings);
}

/* Gives the end of the setting's value if that is a secret, and otherwise its start. A URL does not
 * count as a secret, since its syntax tells the host from the login. */
static const char *end_of_secret(const char *setting, const char *value, const char *stops)
{
    const char *slashes = value + strspn(value, HOST_LETTERS "+:\"'");
    const bool is_url = slashes > value && slashes[-1] == ':' && strncmp(slashes, "//", 2) == 0;

    return is_named_for_a_secret(setting) && !is_url ? value + strcspn(value, stops) : value;
}

/* A single word counts as a host only where its place says so: before a port, in a URL, or as the
 * whole value of a variable that is named for a host. A login, as in user:1234@db, is no host.
 * The setting is the word before the text, and the last word of the text is returned. */
static const char *read_hosts(cJSON *hosts, const char *text, const char *setting, bool is_variable)
{
    const char *delimiter = text;
    bool has_scheme = false;
    const char *secret_end =
        is_variable || *setting == '-' ? end_of_secret(setting, text, "") : text;

    for (const char *p = text; *(p += strcspn(p, HOST_LETTERS));) {
        const char *end = p + strspn(p, HOST_LETTERS), *word = scratch_copy(p, (size_t)(end - p));
        const int port =
            *end == ':' ? port_in((struct span){ end + 1, strspn(end + 1, HOST_LETTERS) }) : 0;
        const bool follows_scheme = p - text >= 3 && strncmp(p - 3, "://", 3) == 0;
        const bool in_url = follows_scheme || (has_scheme && p[-1] == '@');
        const bool is_whole = is_variable && p == text && !*end && is_named_for_a_host(setting);
        char *rest = scratch_printf("%s", word);
        const char *name = strsep(&rest, "."), *namespace = strsep(&rest, ".");

        if (delimiter < end)
            delimiter = end + strcspn(end, "@/, \t\n");
        if (*delimiter != '@' &&
            (rest ? span_starts_with(span_of(rest), "svc")
                  : p >= secret_end &&
                        (in_url || ((port || is_whole) && !is_named_for_a_secret(setting)))))
            add_fact(hosts, port, "digest", host_digest(name, namespace));
        if (p >= secret_end && (*end == '=' || (*word == '-' && *end == ' ')))
            secret_end = end_of_secret(word, end + 1, " \t\n;&");
        has_scheme |= follows_scheme;
        setting = word;
        p = end;
    }
    return setting;
}

const cJSON *container_hosts(const cJSON *container)
{
    const cJSON *lists[] = { json_array(container, "command"), json_array(container, "args") };
    const cJSON *variables = json_array(container, "env"), *element;
    const char *previous = "";
    cJSON *hosts = json_array(container, HOSTS_MEMBER);

    if (hosts)
        return hosts;
    hosts = cJSON_CreateArray();
    cJSON_ArrayForEach(element, variables)
        read_hosts(hosts, json_text(element, "value"), json_text(element, "name"), true);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        cJSON_ArrayForEach(element, lists[i])
            previous = read_hosts(hosts, text_of(element), previous, false);
    return hosts;
}

bool text_may_name_hosts(const char *text)
{
    return strstr(text, "\"env\"") || strstr(text, "\"args\"") || strstr(text, "\"command\"") ||
           strstr(text, HOSTS_MEMBER);
}

/* The port after a loopback address, 0 if it has none, or -1 if the value is anything else. */
static int loopback_port(const char *value)
{
    static const char *const hosts[] = { "127.0.0.1", "localhost", "[::1]", "::1" };
    const char *scheme = strstr(value, "://");

    value = scheme ? scheme + 3 : value;
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        const char *rest =
            span_starts_with(span_of(value), hosts[i]) ? value + strlen(hosts[i]) : NULL;

        if (rest && !*rest)
            return 0;
        if (rest && *rest == ':' && port_in(span_of(rest + 1)))
            return port_in(span_of(rest + 1));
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

static void read_loopback(cJSON *loopbacks, const char *setting, char separator, const char *value)
{
    const int port = loopback_port(value);

    if (port >= 0 && strlen(setting) <= LONGEST_SETTING &&
        (names_own_address(setting) ||
         (port && (strcasestr(setting, "bind") || strcasestr(setting, "listen")))))
        add_fact(loopbacks, port, "setting", scratch_printf("%s%c%s", setting, separator, value));
}

/* A shell's -c has a whole command line in one argument, so each argument is split into words. */
const cJSON *container_loopbacks(const cJSON *container)
{
    const cJSON *lists[] = { json_array(container, "command"), json_array(container, "args") };
    const cJSON *variables = json_array(container, "env"), *element;
    const char *previous = "";
    cJSON *loopbacks = json_array(container, LOOPBACKS_MEMBER);

    if (loopbacks)
        return loopbacks;
    loopbacks = cJSON_CreateArray();
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        cJSON_ArrayForEach(element, lists[i]) {
            char *rest = scratch_printf("%s", text_of(element));

            for (const char *word; (word = strsep(&rest, " \t\n=\"';"));) {
                if (*previous == '-')
                    read_loopback(loopbacks, previous, ' ', word);
                previous = *word ? word : previous;
            }
        }
    }
    cJSON_ArrayForEach(element, variables)
        read_loopback(loopbacks, json_text(element, "name"), '=', json_text(element, "value"));
    return loopbacks;
}

bool text_may_name_loopback(const char *text)
{
    return strstr(text, "127.0.0.1") || strstr(text, "localhost") || strstr(text, "::1") ||
           strstr(text, LOOPBACKS_MEMBER);
}

void derive_from_container(const cJSON *container, struct buf *out)
{
    const cJSON *hosts = container_hosts(container), *loopbacks = container_loopbacks(container);
    cJSON *loopback;

    cJSON_ArrayForEach(loopback, loopbacks)
        json_set(loopback, "setting", NULL);
    json_put_tree(out, HOSTS_MEMBER, hosts->child ? hosts : NULL);
    json_put_tree(out, LOOPBACKS_MEMBER, loopbacks->child ? loopbacks : NULL);
}

/* The role must be a whole segment of the path, and not a part of its query. */
bool probe_asks_for_leader(const cJSON *http_get)
{
    const char *path = json_text(http_get, "path");
    const char *segments = scratch_printf("/%.*s/", (int)strcspn(path, "?"), path);

    return json_get(http_get, "derivedAsksForLeader") || strcasestr(segments, "/leader/") ||
           strcasestr(segments, "/primary/") || strcasestr(segments, "/master/") ||
           strcasestr(segments, "/active/");
}

void derive_from_http_get(const cJSON *http_get, struct buf *out)
{
    if (probe_asks_for_leader(http_get))
        json_put_bool(out, "derivedAsksForLeader", true);
}

bool metadata_asks_for_sidecar(const cJSON *metadata)
{
    return json_get(metadata, "derivedAsksForSidecar") ||
           (metadata && strcasestr(json_print(metadata), "inject"));
}

void derive_from_template_metadata(const cJSON *metadata, struct buf *out)
{
    if (metadata_asks_for_sidecar(metadata))
        json_put_bool(out, "derivedAsksForSidecar", true);
}

/* The two API groups of Events name the member differently. */
const char *event_message(const cJSON *event)
{
    return json_text(event, json_get(event, "message") ? "message"
                            : json_get(event, "note")  ? "note"
                                                       : "derivedMessage");
}

const char *object_digest(const char *kind, const char *name)
{
    return host_digest(name, kind);
}

/* The kubelet says: MountVolume.SetUp failed for volume "tls" : secret "cert" not found */
const char *event_missing_object(const cJSON *event)
{
    static const char *const kinds[][2] = { { "Secret", "secret \"" },
                                            { "ConfigMap", "configmap \"" } };

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *start = strstr(event_message(event), kinds[i][1]);
        const char *name = start ? start + strlen(kinds[i][1]) : "";
        const size_t len = strcspn(name, "\"");

        if (span_starts_with(span_of(name + len), "\" not found"))
            return object_digest(kinds[i][0], scratch_copy(name, len));
    }
    return json_string(event, "derivedMissingObject");
}

/* The derived message is made only of these fixed words and three digits. */
void derive_from_event(const cJSON *event, struct buf *out)
{
    static const char *const openings[] = { "Readiness probe ", "Startup probe ",
                                            "Liveness probe " };
    static const char label[] = "statuscode: ";
    const char *message = event_message(event), *status = strstr(message, label);
    const bool has_status = status && strspn(status + strlen(label), DIGITS) == 3;

    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (span_starts_with(span_of(message), openings[i]))
            json_put_string(
                out, "derivedMessage",
                scratch_printf("%sfailed: %s", openings[i],
                               has_status ? scratch_copy(status, strlen(label) + 3) : ""));
    json_put_string(out, "derivedMissingObject", event_missing_object(event));
}

/* A route may admit only the requests that carry a key in a header or in the query. */
void derive_from_route_match(const cJSON *match, struct buf *out)
{
    const char *name = json_text(match, "name");
    const bool is_secret = is_named_for_a_secret(name) || strcasestr(name, "auth") ||
                           strcasestr(name, "cookie") || strcasestr(name, "signature") ||
                           strcasestr(name, "verify");

    json_put_string(out, "value", is_secret ? MASKED_VALUE : json_string(match, "value"));
}

/* Of Host(`a.example`) && Header(`X-Key`, `k`), only the matchers of the host are kept. */
void derive_from_traefik_route(const cJSON *route, struct buf *out)
{
    struct buf hosts = { 0 };
    bool is_quoted = false, is_host = false;

    buf_add(&hosts, "");
    for (const char *p = json_text(route, "match"); *p; p++) {
        is_quoted ^= *p == '`' || *p == '"';
        is_host |= !is_quoted && span_starts_with(span_of(p), "Host");
        if (is_host)
            buf_add_char(&hosts, *p);
        is_host &= is_quoted || *p != ')';
    }
    json_put_string(out, "derivedMatch", buf_to_scratch(&hosts));
}
