/* Damages each JSON line on stdin in many seeded ways, and checks that the scanner's fast path
 * never accepts what the careful one refuses, and never doubts valid, compact text; and that
 * our trees are those that cJSON's parser builds. */
#include <stdio.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/linebuf.h"
#include "base/mem.h"
#include "json/json.h"
#include "json/scan.h"
#include "json/skim.h"

static long accepted, refused;

static void compare_trees(struct span text)
{
    const cJSON *ours = json_tree(text), *theirs = cJSON_ParseWithLength(text.p, text.len);

    if (theirs && !memmem(text.p, text.len, "\\u0000", 6) &&
        strcmp(cJSON_PrintUnformatted(ours), cJSON_PrintUnformatted(theirs)) != 0)
        diag_die(EXIT_DIFFERS, "the trees differ: %.*s", (int)text.len, text.p);
}

static void compare(const char *bytes, size_t len)
{
    char *copy = memcpy(xmalloc(len), bytes, len); /* so that reading past it is caught */
    const struct span text = { copy, len };
    struct scan careful = scan_on(text);
    size_t fast, slow;

    careful.spaced = true;
    fast = skim_container(text);
    slow = scan_value(&careful).len;
    if (fast != slow && (fast > 0 || (slow == len && !strpbrk(scratch_copy(copy, len), " \n\t\r"))))
        diag_die(EXIT_DIFFERS, "fast %zu, careful %zu: %.*s", fast, slow, (int)len, copy);
    if (slow > 0)
        compare_trees((struct span){ copy, slow });
    ++*(fast ? &accepted : &refused);
    free(copy);
}

static void damage(struct span line, unsigned *seed)
{
    static const char alphabet[] = "{}[]{}[],,::\"\"\"\\\\u0n1-.e \n\x80";
    char *text = scratch_alloc(line.len + 8);
    size_t len = line.len;

    memcpy(text, line.p, len);
    for (int edits = rand_r(seed) % 3; edits >= 0 && len > 2; edits--) {
        const size_t at = 1 + (size_t)rand_r(seed) % (len - 1);
        const int how = rand_r(seed) % 3;

        if (how == 0)
            memmove(text + at, text + at + 1, --len - at);
        else if (how == 1)
            memmove(text + at + 1, text + at, len++ - at);
        if (how != 0)
            text[at] = alphabet[(size_t)rand_r(seed) % sizeof alphabet];
    }
    compare(text, len);
}

/* One level too deep, and that an empty pair, for which the fast path keeps no count. */
static void compare_nesting(void)
{
    static const char core[] = "0,[]";
    char text[MAX_JSON_DEPTH + sizeof core - 1 + MAX_JSON_DEPTH];

    memset(text, '[', MAX_JSON_DEPTH);
    memset(mempcpy(text + MAX_JSON_DEPTH, core, sizeof core - 1), ']', MAX_JSON_DEPTH);
    for (int depth = 0; depth < MAX_JSON_DEPTH; depth++) {
        struct scan s = scan_on((struct span){ text, sizeof text });

        for (int i = 0; i < depth; i++)
            scan_enter(&s, '[');
        if (scan_value(&s).p)
            diag_die(EXIT_DIFFERS, "nesting beyond the limit passes from depth %d", depth);
    }
}

int main(int argc, char **argv)
{
    const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    static struct linebuf input;
    struct span line;
    unsigned seed = 1;

    diag_init("compare-scanners");
    compare_nesting();
    while (linebuf_read(&input, STDIN_FILENO) > 0) {
        while (linebuf_next(&input, &line)) {
            for (long round = 0; round < rounds; round++) {
                const struct scratch_mark mark = scratch_mark();
                /* Padding moves every token across the edge of a block. */
                const struct span moved = span_of(scratch_printf(
                    "[\"%0*d\",%.*s]", (int)(round % 64 + 1), 0, (int)line.len, line.p));

                compare(moved.p, (size_t)round % (line.len + 6) + 1);
                damage(round % 2 ? moved : line, &seed);
                scratch_release(mark);
            }
        }
    }
    printf("%ld accepted, %ld refused\n", accepted, refused);
    return EXIT_DONE;
}
