#include "check/target.h"

#include <ctype.h>
#include <strings.h>

#include "base/hash.h"
#include "base/mem.h"
#include "k8s/validate.h"
#include "json/json.h"

#define DIGITS "0123456789"
#define SERVICE_MARK "service:"

enum { MAX_NAME_BYTES = 253, MAX_LABEL_BYTES = 63 };

/* What word processors, wikis and chat programs put where a space was meant. */
static const char *const spaces[] = { " ",      "\t",     "\n",     "\r",     "\v",     "\f",
                                      "\u00A0", "\u2002", "\u2003", "\u2007", "\u2009", "\u200B",
                                      "\u2028", "\u2029", "\u202F", "\u3000", "\uFEFF", NULL };
static const char *const separators[] = { ",",      ";",      "\"",     "'",
                                          "\u2018", "\u2019", "\u201C", "\u201D",
                                          "\u3001", "\uFF0C", "\uFF1B", NULL };
static const char *const bullets[] = { "-", "*", "\u2013", "\u2022", NULL };

static size_t starts_with_any(const char *text, const char *const *marks)
{
    for (; *marks; marks++)
        if (*text == **marks && strncmp(text, *marks, strlen(*marks)) == 0)
            return strlen(*marks);
    return 0;
}

const char *word_among(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

char *text_trim(const char *text)
{
    const char *end;
    size_t len;

    while ((len = starts_with_any(text, spaces)))
        text += len;
    end = text;
    for (const char *p = text; *p; p += len ? len : 1) {
        len = starts_with_any(p, spaces);
        if (!len)
            end = p + 1;
    }
    return scratch_copy(text, (size_t)(end - text));
}

static bool is_made_of(const char *text, const char *characters)
{
    return *text && text[strspn(text, characters)] == '\0';
}

uint16_t port_parse(const char *text)
{
    const long number = is_made_of(text, DIGITS) && strlen(text) <= 5 ? strtol(text, NULL, 10) : 0;

    return number <= UINT16_MAX ? (uint16_t)number : 0;
}

static const char *read_ipv4(const char *text, struct target *target)
{
    if (!ip_parse(text, &target->addr))
        return "an IPv4 address is four numbers from 0 to 255";
    if (strcmp(ip_format(&target->addr).text, text) != 0)
        return "it has a leading zero, which some programs read as octal";
    return NULL;
}

static const char *read_ipv6(const char *text, struct target *target)
{
    if (strchr(text, '%'))
        return "an address with a zone is of no use to other hosts";
    if (!ip_parse(text, &target->addr))
        return "it is no IPv6 address; with a port, write [ADDRESS]:PORT";
    return NULL;
}

static char *lower(char *text)
{
    for (char *p = text; *p; p++)
        *p = (char)tolower((unsigned char)*p);
    return text;
}

/* A name whose last label starts with a digit is a mistyped or disguised address. */
static const char *read_name(char *text, struct target *target)
{
    size_t len = strlen(text);
    const char *last = text;

    if (len > 1 && text[len - 1] == '.')
        text[--len] = '\0';
    lower(text);
    if (!is_made_of(text, "abcdefghijklmnopqrstuvwxyz" DIGITS "-_."))
        return "a host name has only ASCII letters, digits, dashes and dots";
    for (const char *label = text; label <= text + len; label += strcspn(label, ".") + 1) {
        const size_t size = strcspn(label, ".");

        if (size == 0 || size > MAX_LABEL_BYTES || *label == '-' || label[size - 1] == '-')
            return "each part of a host name has 1 to 63 characters, and no dash at either end";
        last = label;
    }
    if (isdigit((unsigned char)*last))
        return "it is neither an address nor a host name";
    target->name = text;
    return len > MAX_NAME_BYTES ? "a host name has at most 253 characters" : NULL;
}

const char *target_parse(const char *text, struct target *target)
{
    char *host = scratch_copy(text, strlen(text)), *colon = strchr(host, ':');
    const bool bracketed = *host == '[';

    *target = (struct target){ 0 };
    if (strstr(text, "://"))
        return "it is a URL: give only the host and perhaps a port, and set check and check-path";
    if (strchr(text, '/'))
        return is_made_of(strchr(text, '/') + 1, DIGITS)
                   ? "it is a CIDR range: list each address"
                   : "it has a path, which belongs in check-path";
    if (bracketed) {
        char *close = strchr(host++, ']');

        if (!close || (close[1] && close[1] != ':'))
            return "its brackets do not match: write [ADDRESS] or [ADDRESS]:PORT";
        colon = close[1] ? close + 1 : NULL;
        *close = '\0';
    } else if (colon && strchr(colon + 1, ':')) {
        colon = NULL;
    }
    if (colon) {
        *colon = '\0';
        target->port = port_parse(colon + 1);
        if (!target->port)
            return "a port is a number from 1 to 65535";
    }
    if (strchr(host, ':'))
        return read_ipv6(host, target);
    return is_made_of(host, DIGITS ".") ? read_ipv4(host, target) : read_name(host, target);
}

bool name_is_srv(const char *name)
{
    return name && *name == '_' && strncmp(name + strcspn(name, "."), "._", 2) == 0;
}

static const char *read_service(const char *text, struct target *target)
{
    const size_t len = strcspn(text, "/");

    *target = (struct target){ .service = text };
    if (dns_label_valid(scratch_copy(text, len)) && (!text[len] || dns_label_valid(text + len + 1)))
        return NULL;
    return "write service:NAME or service:NAMESPACE/NAME, with no port";
}

const char *target_parse_item(const char *text, struct target *target)
{
    char *item = lower(scratch_copy(text, strlen(text))), *equals = strchr(item, '=');
    const char *why;

    if (span_starts_with(span_of(item), SERVICE_MARK))
        return read_service(item + strlen(SERVICE_MARK), target);
    if (!equals || strstr(item, "://")) {
        why = target_parse(item, target);
    } else {
        *equals = '\0';
        why = target_parse(equals + 1, target);
        target->hostname = item;
    }
    if (why)
        return why;
    if (target->hostname && !dns_label_valid(target->hostname))
        return "the name before = has up to 63 letters, digits and inner dashes";
    if (name_is_srv(target->name) && (target->port || target->hostname))
        return "an SRV name takes no port and no name before it: its records give both";
    return NULL;
}

const char *target_format(const struct target *target)
{
    const struct ip_text address = ip_format(&target->addr);
    const char *host = target->name ? target->name : address.text;

    struct buf text = { 0 };

    if (target->service)
        return scratch_printf(SERVICE_MARK "%s", target->service);
    if (target->hostname)
        buf_printf(&text, "%s=", target->hostname);
    if (!target->port)
        buf_add(&text, host);
    else
        buf_printf(&text, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, target->port);
    return buf_to_scratch(&text);
}

/* Turns comments, separators and every kind of space into plain spaces. */
static void blank_out(char *text)
{
    for (const char *const start = text; *text;) {
        const bool slashes = strncmp(text, "//", 2) == 0 && (text == start || text[-1] == ' ');
        size_t len =
            *text == '#' || slashes ? strcspn(text, "\r\n") : starts_with_any(text, spaces);

        if (!len)
            len = starts_with_any(text, separators);
        memset(text, ' ', len);
        text += len ? len : 1;
    }
}

/* Removes the brackets around an array. In "[::1] [::2]" the first and the last bracket are not a
 * pair, and so they stay. */
static char *unwrap(char *text)
{
    size_t depth = 0;

    for (char *p = text; *text == '[' && *p; p++) {
        depth += *p == '[';
        if (*p != ']' || --depth > 0)
            continue;
        if (p[1])
            break;
        *p = '\0';
        return text + 1;
    }
    return text;
}

/* A well-formed JSON array may hold escapes. Anything else is read as plain text. */
static char *plain_words(const char *text)
{
    char *words = text_trim(text);
    const cJSON *array = *words == '[' ? json_parse(span_of(words), NULL) : NULL, *item;

    if (array) {
        struct buf lines = { 0 };

        cJSON_ArrayForEach(item, array) {
            if (cJSON_IsString(item))
                buf_add(&lines, item->valuestring);
            else
                json_add_tree(&lines, item);
            buf_add_char(&lines, '\n');
        }
        buf_add_char(&lines, '\n');
        words = buf_to_scratch(&lines);
    }
    blank_out(words);
    return array ? words : unwrap(text_trim(words));
}

/* "db1 = 192.0.2.1" and "service: web" are each one item. */
static bool continues(const struct buf *words, const char *word)
{
    const char *last = words->len > 0 ? strrchr(words->p, ' ') + 1 : NULL;

    return last &&
           (*word == '=' || words->p[words->len - 1] == '=' || strcasecmp(last, SERVICE_MARK) == 0);
}

char *list_words(const char *text)
{
    char *plain = plain_words(text), *rest, *word;
    struct buf words = { 0 };

    for (; (word = strtok_r(plain, " ", &rest)); plain = NULL)
        if (starts_with_any(word, bullets) != strlen(word))
            buf_printf(&words, "%s%s", continues(&words, word) ? "" : " ", word);
    buf_add_char(&words, ' ');
    return buf_to_scratch(&words);
}

bool list_has_word(const char *words, const char *word)
{
    return word && strcasestr(words, scratch_printf(" %s ", word));
}

static void add_word(struct target_list *list, uint64_t *known, const char *word)
{
    struct target target;
    const char *why = target_parse_item(word, &target);
    uint64_t hash;

    /* A name needs a dot. Otherwise a stray word, or a template's "null", would pass for a name and
     * displace real targets. */
    if (!why && target.name && !strchr(word, '.'))
        why = "a host name must be complete, like db.example.com: search domains do not apply";
    if (why) {
        list->bad[list->bad_count++] = (struct bad_target){ word, why };
        return;
    }
    hash = hash_text(0, target_format(&target));
    for (size_t i = 0; i < list->count; i++)
        if (known[i] == hash)
            return;
    list->overflows = list->count == MAX_TARGETS;
    if (!list->overflows) {
        known[list->count] = hash;
        list->items[list->count++] = target;
    }
}

struct target_list targets_parse(const char *text)
{
    char *words = list_words(text), *rest, *word;
    const size_t most = strlen(words) / 2 + 1, room = most < MAX_TARGETS ? most : MAX_TARGETS;
    uint64_t *known = scratch_array(room, sizeof *known);
    struct target_list list = { .items = scratch_array(room, sizeof *list.items),
                                .bad = scratch_array(most, sizeof *list.bad) };

    for (; !list.overflows && (word = strtok_r(words, " ", &rest)); words = NULL)
        add_word(&list, known, word);
    return list;
}
