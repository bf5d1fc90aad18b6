#include "k8s/validate.h"

#include <ctype.h>
#include <string.h>

#include "base/mem.h"

enum { LONGEST_NAME = 253, LONGEST_LABEL = 63 };

bool dns_name_valid(const char *text)
{
    for (const char *p = text; *p; p++) {
        const bool inner = p > text && p[-1] != '.' && p[1] && p[1] != '.';

        if (!islower((unsigned char)*p) && !isdigit((unsigned char)*p) &&
            !(inner && (*p == '-' || *p == '.')))
            return false;
    }
    return *text && strlen(text) <= LONGEST_NAME;
}

bool dns_label_valid(const char *text)
{
    return dns_name_valid(text) && !strchr(text, '.') && strlen(text) <= LONGEST_LABEL;
}

bool label_value_valid(const char *text)
{
    const size_t len = strlen(text);

    for (size_t i = 0; i < len; i++)
        if (!isalnum((unsigned char)text[i]) && (i == 0 || i == len - 1 || !strchr("-_.", text[i])))
            return false;
    return len <= 63;
}

bool label_key_valid(const char *text)
{
    const char *slash = strchr(text, '/'), *name = slash ? slash + 1 : text;

    return *name && label_value_valid(name) &&
           (!slash || dns_name_valid(scratch_copy(text, (size_t)(slash - text))));
}
