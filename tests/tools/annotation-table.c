/* annotation-table: prints the parser's table of annotations, as the chart's admission policy reads
 * it. "make admission-policy" saves it as deploy/chart/annotations.yaml. */
#include <inttypes.h>
#include <stdio.h>

#include "k8s/labels.h"
#include "targets/annotations.h"

static void print_range(const char *key, struct setting_range range)
{
    if (range.max)
        printf(", %s: {min: %" PRId64 ", max: %" PRId64 "}", key, range.min, range.max);
}

static void print_form(const struct setting_form *form)
{
    printf("- {name: %s", form->name);
    for (const char *const *word = form->words; word && *word; word++)
        printf("%s\"%s\"%s", word == form->words ? ", words: [" : ", ", *word, word[1] ? "" : "]");
    print_range("numbers", form->numbers);
    print_range("milliseconds", form->durations_ms);
    printf("%s}\n", form->needs_no_enable ? ", needsNoEnable: true" : "");
}

int main(void)
{
    struct setting_form form;

    puts("# Do not edit. \"make admission-policy\" writes this file from the parser's tables.\n"
         "prefix: " OUR_PREFIX "\n"
         "annotations:");
    for (size_t i = 0; (form = annotation_form(i)).name; i++)
        print_form(&form);
    return EXIT_DONE;
}
