/* random-annotations SEED COUNT: prints Services, one a line, whose annotations are right, nearly
 * right or wrong. Most have just one annotation that may be a mistake. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "k8s/labels.h"
#include "targets/annotations.h"

#define ANY_OF(...)                                                                                \
    ((const char *[]){ __VA_ARGS__ })[below(COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

static uint64_t seed;

static size_t below(size_t bound)
{
    static uint64_t drawn;

    return hash_number(hash_number(0, seed), ++drawn) % bound;
}

/* The text after that many slips, or changes of case or punctuation. */
static const char *mistyped(const char *text, size_t slips)
{
    for (; slips > 0 && strlen(text) > 1; slips--) {
        const int at = (int)below(strlen(text) - 1);
        const char here = text[at], next = text[at + 1], other = "aeiorstl0-._"[below(12)];

        text = scratch_printf("%.*s%s%s", at, text,
                              ANY_OF(scratch_printf("%c", next), scratch_printf("%c", here),
                                     scratch_printf("%c%c", next, here),
                                     scratch_printf("%c%c", other, next),
                                     scratch_printf("%c%c%c", here, other, next),
                                     scratch_printf("%c%c", toupper(here), next)),
                              text + at + 2);
    }
    return text;
}

static int64_t near_an_end(struct setting_range range)
{
    return (below(2) ? range.min : range.max) + (int64_t)below(3) - 1;
}

static const char *any_number(struct setting_range range)
{
    return scratch_printf("%s%" PRId64 "%s", ANY_OF("", "", "", "+", "-", "00"), near_an_end(range),
                          ANY_OF("", "", "", "", "", ".0", "e0"));
}

static const char *any_duration(struct setting_range range)
{
    const int64_t ms = near_an_end(range), s = ms / 1000;

    return ANY_OF(scratch_printf("%" PRId64 "ms", ms),
                  scratch_printf("%" PRId64 ".%03d%ss", s, (int)(ms % 1000), ANY_OF("", "9")),
                  scratch_printf("%" PRId64 "m%" PRId64 "s%dms", s / 60, s % 60, (int)(ms % 1000)),
                  scratch_printf("%zu%s%c", below(30), ANY_OF("", ".", ".5"), 'a' + (int)below(26)),
                  scratch_printf("%s%s", ANY_OF("0", "1", "1.", ".5", "0.001", "0000000001"),
                                 ANY_OF("", "ms", "s", "m", "h", "d", "S", " s", "us", "sec")));
}

static const char *any_word(const char *const *words)
{
    size_t count = 1;

    while (words[count])
        count++;
    return words[below(count)];
}

static const char *any_value(const struct setting_form *form)
{
    if (below(10) == 0)
        return ANY_OF("", "0", "yes", "5", "5s", "a\nb", "'\"\\", "\u00E9");
    if (form->words)
        return mistyped(any_word(form->words), below(2));
    if (form->durations_ms.max && (!form->numbers.max || below(2)))
        return any_duration(form->durations_ms);
    return form->numbers.max ? any_number(form->numbers) : "x";
}

static const char *any_space(void)
{
    return below(4) ? "" : ANY_OF(" ", "\n", "\t\v", "\u00A0", "\u200B", "\uFEFF");
}

static struct setting_form any_form(bool wants_rule)
{
    size_t count = 1;
    struct setting_form form;

    while (annotation_form(count).name)
        count++;
    do
        form = annotation_form(below(count));
    while (wants_rule && !form.words && !form.numbers.max && !form.durations_ms.max);
    return form;
}

static void annotate(cJSON *annotations)
{
    const bool has_right_key = below(2);
    const struct setting_form form = any_form(has_right_key);
    const char *prefix = OUR_PREFIX, *name = form.name;

    if (!has_right_key && below(2))
        prefix =
            scratch_printf("%s%s", mistyped(scratch_copy(prefix, strlen(prefix) - 1), below(4)),
                           ANY_OF("/", "/", "/", ".", "-", ".io/", ".example.org/"));
    if (!has_right_key)
        name = mistyped(name, below(4));
    json_set(
        annotations, scratch_printf("%s%s", prefix, name),
        cJSON_CreateString(scratch_printf("%s%s%s", any_space(), any_value(&form), any_space())));
}

static void print_service(size_t number)
{
    cJSON *annotations = cJSON_CreateObject();

    if (below(10) > 0)
        json_set(annotations, OUR_PREFIX "enable", cJSON_CreateString(below(9) ? "true" : "false"));
    json_set(annotations, OUR_PREFIX "targets", cJSON_CreateString("192.0.2.10"));
    json_set(annotations, OUR_PREFIX "check",
             cJSON_CreateString(ANY_OF("postgres", "postgres", "cosmos")));
    do
        annotate(annotations);
    while (below(8) == 0);
    printf("{\"apiVersion\":\"v1\",\"kind\":\"Service\",\"metadata\":{\"namespace\":\"default\","
           "\"name\":\"case-%zu\",\"annotations\":%s},\"spec\":{\"ports\":[{\"port\":80}]}}\n",
           number, cJSON_PrintUnformatted(annotations));
}

int main(int argc, char **argv)
{
    const struct scratch_mark mark = scratch_mark();

    diag_init("random-annotations");
    if (argc != 3)
        diag_die(EXIT_CONFIG, "usage: random-annotations SEED COUNT");
    seed = strtoull(argv[1], NULL, 10);
    for (size_t i = 0; i < strtoull(argv[2], NULL, 10); i++, scratch_release(mark))
        print_service(i);
    return EXIT_DONE;
}
