#include "why/completion.h"

#include <stdio.h>

#include "client/client.h"
#include "client/kubeconfig_search.h"
#include "client/kubectl_flags.h"
#include "why/source/api.h"

enum { LISTING_TIMEOUT_MS = 2000 };

/* The flags that kubectl takes on the last line. */
enum { OFFER_FILES = 0, OFFER_NO_FILES = 4 };

static void offer(const char *typed, const char *candidate)
{
    if (span_starts_with(span_of(candidate), typed))
        puts(candidate);
}

/* The option that this word gives, if its value is to follow as the next word. */
static const struct opt *option_awaiting_value(const struct program *program, const char *word)
{
    for (const struct opt_group *group = program->groups; group->opts; group++)
        for (const struct opt *opt = group->opts; opt->name; opt++)
            if (opt->value_name &&
                (strcmp(word, scratch_printf("--%s", opt->name)) == 0 ||
                 (opt->letter && strcmp(word, (char[]){ '-', opt->letter, '\0' }) == 0)))
                return opt;
    return NULL;
}

static void offer_options(const struct program *program, const char *typed)
{
    for (const struct opt_group *group = program->groups; group->opts; group++)
        for (const struct opt *opt = group->opts; opt->name; opt++)
            offer(typed, scratch_printf("--%s\t%s", opt->name, opt->help));
}

/* What was typed up to its slash, as in svc/ or shop/, stays in front of each name. */
static void offer_objects(enum api_kind kind, const char *given_namespace, const char *typed)
{
    const int prefix = strchr(typed, '/') ? (int)strcspn(typed, "/") + 1 : 0;
    const char *first = scratch_copy(typed, prefix ? (size_t)prefix - 1 : 0);
    struct model_source source;
    struct error err;

    client_init_with(kubectl_flags_overrides());

    const char *namespace = prefix && api_kind_by_word(first) != kind ? first
                            : given_namespace                         ? given_namespace
                                                                      : client_namespace();

    source_init(&source, &(struct question){ 0 });
    api_open(&source, (struct api_settings){ LISTING_TIMEOUT_MS });
    queries_add(&source.queries, (struct query){ kind, namespace });
    source.fetch(&source, &err);
    for (const struct item_link *l = model_list(&source.model, kind, namespace); l; l = l->next)
        offer(typed, scratch_printf("%.*s%s", prefix, typed, l->item->name));
    api_close();
    source_free(&source);
}

static bool names_kubeconfig_entry(const struct opt *option)
{
    return strcmp(option->name, "context") == 0 || strcmp(option->name, "cluster") == 0 ||
           strcmp(option->name, "user") == 0;
}

static void offer_kubeconfig_entries(const struct program *program, const char *what,
                                     const char *typed)
{
    const char *path = opt_value(option_awaiting_value(program, "--kubeconfig"));
    const cJSON *names = kubeconfig_search_names(path, what), *name;

    cJSON_ArrayForEach(name, names)
        offer(typed, name->valuestring);
}

void completion_print(const struct program *program, const char *const *namespace, int argc,
                      char **argv)
{
    const char *typed = argc > 1 ? argv[argc - 1] : "";
    const struct opt *option = argc > 2 ? option_awaiting_value(program, argv[argc - 2]) : NULL;
    const int complete = argc - (argc > 1) - (option != NULL);
    struct operands operands;
    int flags = OFFER_NO_FILES;

    argv[complete] = NULL;
    operands = opts_parse(program, complete, argv);
    if (option && option->text == namespace) {
        offer_objects(API_NAMESPACE, NULL, typed);
    } else if (option && names_kubeconfig_entry(option)) {
        offer_kubeconfig_entries(program, option->name, typed);
    } else if (option && strcmp(option->name, "output") == 0) {
        offer(typed, "table");
        offer(typed, "json");
        offer(typed, "yaml");
        offer(typed, "paths");
    } else if (option && strcmp(option->name, "from") == 0) {
        const enum api_kind kind = api_kind_by_word(scratch_copy(typed, strcspn(typed, "/")));

        if (strchr(typed, '/') && (kind == API_POD || api_kinds[kind].is_workload))
            offer_objects(kind, *namespace, typed);
    } else if (option) {
        flags = strcmp(option->value_name, "FILE") == 0 || strcmp(option->value_name, "DIR") == 0
                    ? OFFER_FILES
                    : flags;
    } else if (*typed == '-') {
        offer_options(program, typed);
    } else if (*typed == '.' || *typed == '/' ||
               (operands.count > 0 &&
                api_kind_by_word(operands.items[operands.count - 1]) != API_SERVICE)) {
        flags = OFFER_FILES;
    } else {
        offer_objects(API_SERVICE, *namespace, typed);
    }
    printf(":%d\n", flags);
}
