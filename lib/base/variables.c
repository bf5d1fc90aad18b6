#include "base/variables.h"

#include <ctype.h>
#include <regex.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/portable.h"
#include "base/typo.h"

#define PREFIX "ENDPIPE_"

enum { MAX_SLIPS = 2 }; /* between a variable and the one that is suggested for it */

static const char *const known_options[] = {
#define OPTION(name) name,
#include "base/variables.def"
#undef OPTION
};

const char *variable_for(const char *option)
{
    char *variable = scratch_printf(PREFIX "%s", option);

    for (char *p = variable; *p; p++)
        *p = (char)(*p == '-' ? '_' : toupper((unsigned char)*p));
    return variable;
}

/* For a Service named endpipe-check, Kubernetes sets ENDPIPE_CHECK_SERVICE_HOST=10.96.0.9,
 * ENDPIPE_CHECK_PORT=tcp://10.96.0.9:80 and more in every pod of its namespace. */
static bool is_service_link(const char *variable, const char *value)
{
    static const char pattern[] = "^[A-Z0-9_]+_(SERVICE_(HOST|PORT(_[A-Z0-9_]+)?)=|"
                                  "PORT_[0-9]+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=|"
                                  "PORT=(tcp|udp|sctp)://)";
    regex_t link;
    bool matches;

    if (!strstr(variable, "_PORT") && !strstr(variable, "_HOST"))
        return false;
    if (regcomp(&link, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        mem_exhausted();
    matches = regexec(&link, scratch_printf("%s=%s", variable, value), 0, NULL, 0) == 0;
    regfree(&link);
    return matches;
}

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value && !is_service_link(variable, value) ? value : NULL;
}

const char *variable_value(const char *option)
{
    return value_of(variable_for(option));
}

static bool names_one_of(const char *variable, const char *const *options, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(variable, variable_for(options[i])))
            return true;
    return false;
}

static _Noreturn void refuse(const char *variable)
{
    const char *nearest = variable_for(known_options[0]);

    for (size_t i = 1; i < COUNT_OF(known_options); i++) {
        const char *other = variable_for(known_options[i]);

        if (edit_distance(variable, other) < edit_distance(variable, nearest))
            nearest = other;
    }
    if (edit_distance(variable, nearest) <= MAX_SLIPS)
        diag_die(EXIT_CONFIG, "%s is no option; did you mean %s?", variable, nearest);
    diag_die(EXIT_CONFIG, "%s is no option of any endpipe program; unset it", variable);
}

void variables_refuse_unknown(const char *const *own_options, size_t count)
{
    for (char **entry = environ; *entry; entry++) {
        const struct scratch_mark mark = scratch_mark();
        const char *variable = scratch_copy(*entry, strcspn(*entry, "="));

        if (span_starts_with(span_of(variable), PREFIX) && value_of(variable) &&
            !text_equal(variable, PREFIX "PIPELINE") &&
            !names_one_of(variable, own_options, count) &&
            !names_one_of(variable, known_options, COUNT_OF(known_options)))
            refuse(variable);
        scratch_release(mark);
    }
}
