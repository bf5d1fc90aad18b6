#include "check/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "base/mem.h"
#include "check/target.h"

const struct check_type check_types[] = {
#define CHECK_TYPE(type_name, protocol, ...) { .name = (type_name), __VA_ARGS__ },
#include "check/types.def"
#undef CHECK_TYPE
    { 0 }
};

static const char *const type_words[] = { "none",
#define CHECK_TYPE(type_name, ...) (type_name),
#include "check/types.def"
#undef CHECK_TYPE
                                          NULL };
static const char *const tls_words[] = { "off", "verify", "insecure", NULL };
static const char *const lag_from_words[] = { "median", "highest", NULL };
static const char *const all_down_words[] = { "keep", "empty", "all", NULL };
static const char *const role_words[] = { "primary", "replica", NULL };
static const char *const two_primaries_words[] = { "keep", "none", "newest", NULL };
static const struct status_range default_statuses = { 200, 399 };

const char *check_type_names(void)
{
    struct buf all = { 0 };

    for (const struct check_type *type = check_types; type->name; type++)
        buf_printf(&all, "%s%s", !all.len ? "" : type[1].name ? ", " : " or ", type->name);
    return buf_to_scratch(&all);
}

/* Returns the index of value among the words, which end with NULL. If it is not among them, returns
 * -1 and lists the words in err. */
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

static enum check_tls default_tls(const struct check_type *type)
{
    return type->needs_tls ? TLS_VERIFY : type->prefers_tls ? TLS_PREFERRED : TLS_OFF;
}

static bool read_type(const char *value, struct check *check, struct error *err)
{
    check->probes_targets = check->probes_pods = strcasecmp(value, "none") != 0;
    if (!check->probes_targets)
        return true;
    while (check->type->name && strcasecmp(value, check->type->name) != 0)
        check->type++;
    check->tls = default_tls(check->type);
    return check->type->name || error_set(err, "is not none, %s", check_type_names());
}

static bool read_tls(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, tls_words, err);

    if (choice == TLS_OFF && check->type->needs_tls)
        return error_set(err, "contradicts the check https; \"insecure\" turns verification off");
    check->tls = choice < 0 ? TLS_OFF : (enum check_tls)choice;
    return choice >= 0;
}

static bool read_lag_from(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, lag_from_words, err);

    check->lag_from = choice < 0 ? LAG_FROM_MEDIAN : (enum lag_from)choice;
    return choice >= 0;
}

static bool read_all_down(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, all_down_words, err);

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

/* The role is read before the settings whose defaults it changes. */
static bool read_role(const char *value, struct check *check, struct error *err)
{
    const int choice = choose(value, role_words, err);

    if (choice < 0)
        return false;
    check->role = choice == 0 ? ROLE_PRIMARY : ROLE_REPLICA;
    if (check->role == ROLE_REPLICA)
        check->max_lag = DEFAULT_REPLICA_LAG_MS;
    else
        check->rise = 1;
    return check->type->role_source != ROLE_FROM_NOTHING ||
           error_set(err, "needs a check that can tell the primary, such as postgres or http");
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
    const int choice = choose(value, two_primaries_words, err);

    if (choice == TWO_PRIMARIES_NEWEST && !check->type->has_timelines)
        return error_set(err, "needs the check postgres, whose timelines tell the newest");
    check->two_primaries = choice < 0 ? TWO_PRIMARIES_KEEP : (enum two_primaries)choice;
    return choice >= 0;
}

static bool read_accept_primary(const char *value, struct check *check, struct error *err)
{
    const char *slash = strchr(value, '/');
    struct target place;

    if (!slash || target_parse(scratch_copy(value, (size_t)(slash - value)), &place) ||
        strspn(slash + 1, "0123456789abcdef") != CLAIM_DIGITS)
        return error_set(err, "names no claim: copy the value from the Service's Event, or from "
                              "ep-health --once");
    check->accept_primary = xstrdup(value);
    return true;
}

#define NUMBER(member, low, high) NULL, offsetof(struct check, member), low, high

static const struct setting {
    const char *name;
    bool (*read)(const char *value, struct check *check, struct error *err); /* NULL for a number */
    size_t offset;
    int64_t min, max;
    bool is_duration;
    const char *const *words; /* if it takes nothing but one of these */
} settings[] = {
    { "check", read_type, .words = type_words },
    { "check-port", read_port },
    { "check-path", read_path },
    { "check-host", read_host },
    { "check-status", read_status },
    { "check-body", read_body },
    { "check-service", read_service },
    { "check-tls", read_tls, .words = tls_words },
    { "check-name", read_name },
    { "profile", read_profile },
    { "role", read_role, .words = role_words },
    { "two-primaries", read_two_primaries, .words = two_primaries_words },
    { "sentinel-master", read_sentinel_master },
    { "accept-primary", read_accept_primary },
    { "interval", NUMBER(interval_ms, MIN_INTERVAL_MS, 86400000), true },
    { "timeout", NUMBER(timeout_ms, 10, 60000), true },
    { "rise", NUMBER(rise, 1, 100) },
    { "fall", NUMBER(fall, 1, 100) },
    { "max-lag", NUMBER(max_lag, 0, 1000000000) },
    { "lag-from", read_lag_from, .words = lag_from_words },
    { "max-ready", NUMBER(max_ready, 1, 1000000) },
    { "all-down", read_all_down, .words = all_down_words },
};

static bool lag_is_a_duration(const struct check *check)
{
    return check->role != ROLE_NONE || check->type->role_source == ROLE_FROM_SERVER;
}

static bool read_number(const struct setting *setting, const char *value, struct check *check,
                        struct error *err)
{
    int64_t *number = (int64_t *)((char *)check + setting->offset);
    char *end;

    if (setting->is_duration || (number == &check->max_lag && lag_is_a_duration(check))) {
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
                             .statuses = { default_statuses },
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
    free(check->accept_primary);
    *check = (struct check){ 0 };
}

const char *check_setting_name(size_t n)
{
    return n < COUNT_OF(settings) ? settings[n].name : NULL;
}

/* Whether max-lag is a number or a duration depends on the check, so its form has both. */
struct setting_form check_setting_form(size_t n)
{
    const struct setting *setting = n < COUNT_OF(settings) ? &settings[n] : &(struct setting){ 0 };
    const struct setting_range range = { setting->min, setting->max };
    struct setting_form form = { setting->name, setting->words };

    if (!setting->is_duration)
        form.numbers = range;
    if (setting->is_duration || setting->offset == offsetof(struct check, max_lag))
        form.durations_ms = range;
    return form;
}

const char *check_unused_setting(const struct check *check, const cJSON *given)
{
    if (check->role == ROLE_PRIMARY && check->max_ready > 1)
        return "max-ready has no effect under the role primary, where at most one server is ready";
    if (json_filled(given, "max-lag") && lag_is_a_duration(check) && !check_measures_lag(check))
        return "max-lag has no effect unless role is replica and the check asks a database";
    for (const struct setting *one = settings; one < settings + COUNT_OF(settings); one++) {
        if (!json_filled(given, one->name))
            continue;
        if (check->role != ROLE_PRIMARY &&
            (one->read == read_two_primaries || one->read == read_accept_primary))
            return scratch_printf("%s has no effect until role is set to primary", one->name);
        if (!span_starts_with(span_of(one->name), "check-") || one->read == read_port ||
            strstr(check->type->uses, one->name))
            continue;
        if (check->type->connects_only)
            return scratch_printf("%s has no effect until check is set to http or the like",
                                  one->name);
        return scratch_printf("%s has no effect on a %s check", one->name, check->type->name);
    }
    return NULL;
}

/* NULL for the default. */
static const char *statuses_text(const struct check *check)
{
    struct buf text = { 0 };

    if (check->status_count == 1 &&
        memcmp(check->statuses, &default_statuses, sizeof default_statuses) == 0)
        return NULL;
    for (size_t i = 0; i < check->status_count; i++)
        buf_printf(&text, "%s%u-%u", i > 0 ? "," : "", check->statuses[i].low,
                   check->statuses[i].high);
    return buf_to_scratch(&text);
}

const char *check_probe_settings(const struct check *check)
{
    struct buf out = { 0 };

    json_open(&out, NULL, '{');
    json_put_string(&out, "check-path", check->path);
    json_put_string(&out, "check-host", check->host);
    json_put_string(&out, "check-status", statuses_text(check));
    json_put_string(&out, "check-body", check->body);
    json_put_string(&out, "check-service", check->service);
    json_put_string(&out, "check-tls",
                    check->tls == default_tls(check->type) ? NULL : tls_words[check->tls]);
    json_put_string(&out, "check-name", check->name);
    json_put_string(&out, "profile", check->profile);
    json_put_string(&out, "role", role_name(check->role));
    json_put_string(&out, "sentinel-master", check->sentinel_master);
    json_close(&out, '}');
    return buf_to_scratch(&out);
}

bool check_accepts_status(const struct check *check, unsigned status)
{
    for (size_t i = 0; i < check->status_count; i++)
        if (status >= check->statuses[i].low && status <= check->statuses[i].high)
            return true;
    return false;
}
