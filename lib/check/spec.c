#include "check/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "base/hash.h"
#include "check/target.h"

const struct check_type check_types[] = {
#define CHECK_TYPE(type_name, protocol, ...) { .name = (type_name), __VA_ARGS__ },
#include "check/types.def"
#undef CHECK_TYPE
    { 0 }
};

const char *check_type_names(void)
{
    struct buf all = { 0 };

    for (const struct check_type *type = check_types; type->name; type++)
        buf_printf(&all, "%s%s", !all.len ? "" : type[1].name ? ", " : " or ", type->name);
    return buf_to_scratch(&all);
}

/* The place of value among words, which end with NULL; or -1, with the words in err. */
static int choose(const char *value, const char *const *words, struct error *err)
{
    struct buf all = { 0 };

    for (int i = 0; words[i]; i++)
        if (strcasecmp(value, words[i]) == 0)
            return i;
    for (; *words; words++)
        buf_printf(&all, "%s%s", !all.len ? "" : words[1] ? ", " : " or ", *words);
    error_format(err, "is not %s", buf_to_scratch(&all));
    return -1;
}

static bool read_type(const char *value, struct check *check, struct error *err)
{
    check->probes_targets = check->probes_pods = strcasecmp(value, "none") != 0;
    if (!check->probes_targets)
        return true;
    while (check->type->name && strcasecmp(value, check->type->name) != 0)
        check->type++;
    check->tls = check->type->needs_tls     ? TLS_VERIFY
                 : check->type->prefers_tls ? TLS_PREFERRED
                                            : TLS_OFF;
    return check->type->name || error_set(err, "is not none, %s", check_type_names());
}

static bool read_tls(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, (const char *[]){ "off", "verify", "insecure", NULL }, err);

    if (choice == TLS_OFF && check->type->needs_tls)
        return error_set(err, "contradicts the check https; \"insecure\" turns verification off");
    check->tls = choice < 0 ? TLS_OFF : (enum check_tls)choice;
    return choice >= 0;
}

static bool read_lag_from(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, (const char *[]){ "median", "highest", NULL }, err);

    check->lag_from = choice < 0 ? LAG_FROM_MEDIAN : (enum lag_from)choice;
    return choice >= 0;
}

static bool read_all_down(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, (const char *[]){ "keep", "empty", "all", NULL }, err);

    check->all_down = choice < 0 ? ALL_DOWN_KEEP : (enum all_down)choice;
    return choice >= 0;
}

static bool read_port(const char *value, struct check *check, struct error *err)
{
    check->port = port_parse(value);
    if (check->port)
        return true;
    if (!strpbrk(value, "abcdefghijklmnopqrstuvwxyz"))
        return error_set(err, "is neither a number from 1 to 65535 nor a port's name");
    check->port_name = xstrdup(value);
    return true;
}

static bool read_path(const char *value, struct check *check, struct error *err)
{
    if (strstr(value, "://") && *value != '/')
        return error_set(err, "is a URL: give only the path, such as /healthz");
    for (const char *p = value; *p; p++)
        if (*p <= ' ' || *p > '~')
            return error_set(err,
                             "has a space, a control or a non-ASCII character: write it as %%XX");
    check->path = xstrdup(scratch_printf("%s%s", *value == '/' ? "" : "/", value));
    return true;
}

static bool read_host(const char *value, struct check *check, struct error *err)
{
    struct target host;
    const char *why = target_parse(value, &host);

    if (why)
        return error_set(err, "is no host: %s", why);
    check->host = xstrdup(target_format(&host));
    return true;
}

/* Reads "200", "200-299" or "2xx". */
static bool read_range(const char *word, struct status_range *range)
{
    const bool is_class = strlen(word) == 3 && strcasecmp(word + 1, "xx") == 0;
    char *end;
    long low = strtol(word, &end, 10), high = low;

    if (is_class)
        high = (low *= 100) + 99;
    else if (*end == '-')
        high = strtol(end + 1, &end, 10);
    *range = (struct status_range){ (uint16_t)low, (uint16_t)high };
    return (is_class || !*end) && low >= 100 && low <= high && high <= 599;
}

static bool read_status(const char *value, struct check *check, struct error *err)
{
    char *words = scratch_alloc(strlen(value) + 1), *p = words, *rest, *word;

    for (; *value; value++) /* "200 - 299" is one range */
        if (*value != ' ' || (value[strspn(value, " ")] != '-' && value[-1] != '-'))
            *p++ = *value;
    *p = '\0';
    check->status_count = 0;
    for (; (word = strtok_r(words, ",; \t\r\n", &rest)); words = NULL)
        if (check->status_count == MAX_STATUS_RANGES ||
            !read_range(word, &check->statuses[check->status_count++]))
            break;
    return (!word && check->status_count) ||
           error_set(err, "is not a list of up to %d status codes or ranges, such as 200,300-399",
                     MAX_STATUS_RANGES);
}

static bool read_body(const char *value, struct check *check, struct error *err)
{
    (void)err;
    check->body = xstrdup(value);
    return true;
}

static bool read_service(const char *value, struct check *check, struct error *err)
{
    (void)err;
    check->service = xstrdup(value);
    return true;
}

static bool read_name(const char *value, struct check *check, struct error *err)
{
    struct target host;
    const char *why = target_parse(value, &host);

    if (why || !host.name || host.port)
        return error_set(err, "is no DNS name%s%s", why ? ": " : "", why ? why : "");
    check->name = xstrdup(host.name);
    return true;
}

/* A word that goes into a file's name, or to a server as an argument. */
static bool read_word(const char *value, char **word, struct error *err)
{
    for (const char *p = value; *p; p++)
        if (!isalnum((unsigned char)*p) && (p == value || !strchr("-_.", *p)))
            return error_set(err, "must start with a letter or a digit, and have only those, "
                                  "dashes, underscores and dots");
    *word = xstrdup(value);
    return true;
}

static bool read_profile(const char *value, struct check *check, struct error *err)
{
    return read_word(value, &check->profile, err);
}

/* It comes before the settings whose defaults it changes. */
static bool read_role(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, (const char *[]){ "primary", "replica", NULL }, err);

    if (choice < 0)
        return false;
    if (check->type->reads_height)
        return error_set(err, "does not apply to the nodes of a chain");
    check->role = choice == 0 ? ROLE_PRIMARY : ROLE_REPLICA;
    if (check->role == ROLE_REPLICA)
        return check->type->role_source == ROLE_FROM_SERVER ||
               error_set(err, "needs a check that asks a database");
    check->max_ready = check->rise = 1;
    check->all_down = ALL_DOWN_EMPTY;
    return true;
}

static bool read_sentinel_master(const char *value, struct check *check, struct error *err)
{
    if (!check->type->has_sentinels)
        return error_set(err, "needs the check redis");
    if (check->role == ROLE_REPLICA)
        return error_set(err, "contradicts the role replica");
    return read_role("primary", check, err) && read_word(value, &check->sentinel_master, err);
}

static bool read_two_primaries(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, (const char *[]){ "keep", "none", NULL }, err);

    check->two_primaries = choice < 0 ? TWO_PRIMARIES_KEEP : (enum two_primaries)choice;
    return choice >= 0;
}

#define NUMBER(member, low, high) NULL, offsetof(struct check, member), low, high

static const struct setting {
    const char *name;
    bool (*read)(const char *value, struct check *check, struct error *err); /* or else: */
    size_t offset;
    int64_t min, max;
    bool is_duration;
} settings[] = {
    { "check", read_type },
    { "check-port", read_port },
    { "check-path", read_path },
    { "check-host", read_host },
    { "check-status", read_status },
    { "check-body", read_body },
    { "check-service", read_service },
    { "check-tls", read_tls },
    { "check-name", read_name },
    { "profile", read_profile },
    { "role", read_role },
    { "two-primaries", read_two_primaries },
    { "sentinel-master", read_sentinel_master },
    { "forget-timeline", NUMBER(forget_timeline, 1, UINT32_MAX) },
    { "interval", NUMBER(interval_ms, MIN_INTERVAL_MS, 86400000), true },
    { "timeout", NUMBER(timeout_ms, 10, 60000), true },
    { "rise", NUMBER(rise, 1, 100) },
    { "fall", NUMBER(fall, 1, 100) },
    { "max-lag", NUMBER(max_lag, 0, 1000000000) },
    { "lag-from", read_lag_from },
    { "max-ready", NUMBER(max_ready, 1, 1000000) },
    { "all-down", read_all_down },
};

static bool read_number(const struct setting *setting, const char *value, struct check *check,
                        struct error *err)
{
    int64_t *number = (int64_t *)((char *)check + setting->offset);
    char *end;

    if (setting->is_duration) {
        if (!duration_parse(value, number))
            return error_set(err, "is not a duration with its unit, such as 500ms or 2s");
        return (*number >= setting->min && *number <= setting->max) ||
               error_set(err, "is not between %" PRId64 "ms and %" PRId64 "s", setting->min,
                         setting->max / 1000);
    }
    *number = strtoll(value, &end, 10);
    return (!*end && *number >= setting->min && *number <= setting->max) ||
           error_set(err, "is not a whole number from %" PRId64 " to %" PRId64, setting->min,
                     setting->max);
}

static bool read_setting(const struct setting *setting, const char *value, struct check *check,
                         struct error *err)
{
    if (strlen(value) > MAX_SETTING_BYTES)
        return error_set(err, "is longer than %d bytes", MAX_SETTING_BYTES);
    return setting->read ? setting->read(value, check, err)
                         : read_number(setting, value, check, err);
}

bool check_read(const cJSON *given, struct check *check, struct error *err)
{
    *check = (struct check){ .type = check_types,
                             .probes_targets = true,
                             .statuses = { { 200, 399 } },
                             .status_count = 1,
                             .interval_ms = 2000,
                             .timeout_ms = 1000,
                             .rise = 2,
                             .fall = 3,
                             .max_lag = DEFAULT_MAX_LAG };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = text_trim(json_text(given, settings[i].name));
        struct error why;

        if (*value && !read_setting(&settings[i], value, check, &why)) {
            check_free(check);
            return error_set(err, "%s: \"%.100s\" %s", settings[i].name, value, why.text);
        }
    }
    return true;
}

void check_free(struct check *check)
{
    free(check->port_name);
    free(check->path);
    free(check->host);
    free(check->body);
    free(check->service);
    free(check->name);
    free(check->profile);
    free(check->sentinel_master);
    *check = (struct check){ 0 };
}

const char *check_setting_name(size_t n)
{
    return n < COUNT_OF(settings) ? settings[n].name : NULL;
}

bool check_setting_is_for_prober(size_t n)
{
    return (span_starts_with(span_of(settings[n].name), "check-") &&
            settings[n].read != read_port) ||
           settings[n].read == read_profile || settings[n].read == read_role;
}

const char *check_unused_setting(const struct check *check, const cJSON *given)
{
    if (check->role != ROLE_PRIMARY && json_filled(given, "two-primaries"))
        return "two-primaries";
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (span_starts_with(span_of(settings[i].name), "check-") &&
            settings[i].read != read_port && json_filled(given, settings[i].name) &&
            !strstr(check->type->uses, settings[i].name))
            return settings[i].name;
    return NULL;
}

uint64_t check_probe_hash(const struct check *check)
{
    const char *const texts[] = { check->port_name,
                                  check->path,
                                  check->host,
                                  check->body,
                                  check->service,
                                  check->name,
                                  check->profile,
                                  check->sentinel_master,
                                  role_name(check->role),
                                  check->type ? check->type->name : NULL };
    uint64_t hash = hash_number(hash_number(check->probes_targets + check->probes_pods, check->tls),
                                check->port);

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_text(hash_number(hash, i), texts[i]);
    return hash_bytes(hash, check->statuses, check->status_count * sizeof check->statuses[0]);
}

bool check_accepts_status(const struct check *check, unsigned status)
{
    for (size_t i = 0; i < check->status_count; i++)
        if (status >= check->statuses[i].low && status <= check->statuses[i].high)
            return true;
    return false;
}
