#include "k8s/prefix.h"

#include <ctype.h>

#include "base/typo.h"
#include "k8s/labels.h"

/* The lengths that a misspelling of the prefix may have, before the mark that ends it. */
enum { SHORTEST = sizeof OUR_PREFIX - 5, LONGEST = sizeof OUR_PREFIX + 1 };

struct span name_after_our_prefix(struct span key)
{
    const char *end = key.p + key.len;

    if (span_starts_with(key, OUR_PREFIX))
        return (struct span){ key.p + strlen(OUR_PREFIX), key.len - strlen(OUR_PREFIX) };
    for (size_t len = SHORTEST; len <= LONGEST && len < key.len; len++) {
        const char *mark = key.p + len, *slash;
        char start[LONGEST + 1] = "";

        if (!ispunct((unsigned char)*mark) || !is_nearly(memcpy(start, key.p, len), OUR_PREFIX))
            continue;
        slash = memchr(mark, '/', (size_t)(end - mark));
        mark = slash ? slash : mark;
        return (struct span){ mark + 1, (size_t)(end - mark - 1) };
    }
    return (struct span){ 0 };
}

bool has_our_prefix_nearly(struct span key)
{
    return name_after_our_prefix(key).p != NULL;
}
