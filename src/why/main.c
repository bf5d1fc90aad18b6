#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/client.h"
#include "client/kubectl_flags.h"
#include "recording/instant.h"
#include "recording/when.h"
#include "why/completion.h"
#include "why/inquiry.h"
#include "why/path/command.h"
#include "why/path/walker.h"
#include "why/source/api.h"
#include "why/source/files.h"
#include "why/source/probe.h"

enum { WATCH_INTERVAL_MS = 1000, RELIST_DELAY_MS = 2000, LONGEST_REQUEST_MS = 3600000 };

static struct question question = { .kind = API_SERVICE, .kubectl = "kubectl" };
static struct texts paths, headers;
static const char *method, *via, *client;
static const char *output, *namespace, *request_timeout;
static bool json, all_namespaces, exit_code, strict, watch;

static const struct opt question_options[] = {
    { "namespace", "NAME", "that of a SERVICE given alone, or the one to scan", .letter = 'n',
      .text = &namespace },
    { "all-namespaces", NULL, "scan every namespace", .letter = 'A', .flag = &all_namespaces },
    { "filename", "FILE", "ask this file or directory, not the cluster; may be repeated",
      .letter = 'f', .list = &paths },
    { "from", "KIND/NAME", "follow a connection from this pod or workload, such as deploy/web",
      .text = &client },
    { "at", "TIME", "as of 2026-12-24T03:12:00Z, \"2026-12-24 03:12\", 03:12 or \"10m ago\"",
      .text = &question.at_text },
    { "timeline", NULL, "list the Service's changes", .flag = &question.timeline },
    { "watch", NULL, "answer again whenever the answer changes", .letter = 'w', .flag = &watch },
    { 0 }
};

static const struct opt request_options[] = {
    { "method", "METHOD", "of the request; GET if it is not given", .letter = 'X',
      .text = &method },
    { "header", "LINE", "of the request, as \"Name: value\"; may be repeated", .letter = 'H',
      .list = &headers },
    { "via", "KIND/NAME", "follow only this gateway/NAME or ingressclass/NAME", .text = &via },
    { 0 }
};

static const struct opt change_options[] = {
    { "diff", "FILE", "list the paths that applying these manifests would change",
      .text = &question.diff },
    { "prune", NULL, "with --diff, remove from their namespaces what the manifests lack",
      .flag = &question.prune },
    { "since", "TIME", "list the paths that have changed in a recording since then",
      .text = &question.since_text },
    { 0 }
};

static const struct opt answer_options[] = {
    { "output", "FORMAT", "table, json, yaml, or paths for a JSON line for each path", "table", 'o',
      .text = &output },
    { "json", NULL, "the same as --output json", .flag = &json },
    { "all", NULL, "fold nothing; also show distant pods, and healthy Services",
      .flag = &question.all },
    { "exit-code", NULL, "exit with 1 if there is a Fault, or a change breaks a path",
      .flag = &exit_code },
    { "strict", NULL, "exit with 1 if anything is a Fault, Suspect or Degraded", .flag = &strict },
    { 0 }
};

static const struct opt timeout_options[] = {
    { "request-timeout", "DURATION", "give up on a request after this long; 0 for an hour", "30s",
      .text = &request_timeout },
    { 0 }
};

static const struct opt_group groups[] = { { "The question", question_options },
                                           { "With a URL", request_options },
                                           { "A change", change_options },
                                           { "The answer", answer_options },
                                           { "The cluster", client_options },
                                           { "The cluster", kubectl_flag_options },
                                           { "The cluster", timeout_options },
                                           { "Probing from here", local_probe_options },
                                           { 0 } };

static struct program program = {
    .usage = "[OPTION]... [SERVICE | URL | KIND/NAME] [FILE]",
    .about = "Says why a Service gets no traffic, or with no SERVICE lists the broken ones. "
             "SERVICE is web,\n"
             "shop/web, web.shop, svc/web or \"service web\", perhaps with :PORT. FILE is a dump "
             "from kubectl,\n"
             "manifests, a directory of them, a recording, or - for stdin. Without one the cluster "
             "is asked.\n"
             "A URL is followed through its Ingress or Gateway. KIND is that of a route or a "
             "webhook, such as ingress.",
    .example = "endpipe-why svc/web\n  helm template ./chart | kubectl why --exit-code --diff -",
    .exit_status = "  0    there is an answer\n"
                   "  1    with --exit-code or --strict, something is wrong\n"
                   "  100  wrong usage, input that cannot be read, or no such Service\n"
                   "  111  the cluster could not be asked",
    .groups = groups,
};

static void read_format(void)
{
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");

    if (json || strcmp(output, "json") == 0)
        question.format = OUTPUT_JSON;
    else if (strcmp(output, "yaml") == 0)
        question.format = OUTPUT_YAML;
    else if (strcmp(output, "paths") == 0)
        question.format = OUTPUT_PATHS;
    else if (strcmp(output, "table") != 0)
        diag_die(EXIT_CONFIG, "--output: \"%s\" is not table, json, yaml or paths", output);
    question.colour =
        isatty(STDOUT_FILENO) && !text_equal(terminal, "dumb") && !(no_colour && *no_colour);
}

/* Takes a file off the end of the operands, and returns how many are left. */
static size_t take_path(struct operands operands)
{
    const char *last = operands.count ? operands.items[operands.count - 1] : NULL;
    const char *recorded = getenv("ENDPIPE_RECORD");
    size_t count = operands.count;

    if (count > 3)
        diag_die(EXIT_CONFIG, "usage: %s %s", program.name, program.usage);
    if (last && (count == 3 || files_may_be_path(last) ||
                 (count == 2 && api_kind_by_word(operands.items[0]) == API_OTHER)))
        texts_add(&paths, operands.items[--count]);
    if (!paths.count && (question.at_text || question.timeline || question.since_text)) {
        if (!recorded || !*recorded)
            diag_die(EXIT_CONFIG, "the cluster has no history: name a recording%s%s",
                     last ? " after " : "", last ? last : "");
        texts_add(&paths, recorded);
    }
    for (size_t i = 0; i < paths.count; i++)
        if (strcmp(paths.items[i], "-") == 0 && isatty(STDIN_FILENO))
            diag_die(EXIT_CONFIG,
                     "stdin is a terminal; try: kubectl get svc,pods,nodes -o json | %s web -",
                     program.name);
    return count;
}

static void check_comparison_options(size_t operand_count)
{
    const bool lists_paths = question_compares(&question) || question.format == OUTPUT_PATHS;

    if (question.prune && !question.diff)
        diag_die(EXIT_CONFIG, "--prune needs --diff");
    if (question.diff && question.since_text)
        diag_die(EXIT_CONFIG, "give either --diff or --since");
    if (lists_paths && (operand_count || watch))
        diag_die(EXIT_CONFIG, "--diff, --since and -o paths cover every path once, so they take no "
                              "Service, URL or --watch");
    if (texts_have(&paths, "-") && (question.since_text || text_equal(question.diff, "-")))
        diag_die(EXIT_CONFIG, "stdin can be read only once: name a file for the state to compare");
    if (text_equal(question.diff, "-") && isatty(STDIN_FILENO))
        diag_die(EXIT_CONFIG, "stdin is a terminal; try: helm template ./chart | %s --diff -",
                 program.name);
}

static void read_question(char *const *words, size_t count)
{
    const char *where = all_namespaces             ? NULL
                        : namespace || paths.count ? namespace
                                                   : client_namespace();
    struct error err;

    if (!(client ? question_parse_connection(&question, words, count, client, where, &err)
                 : question_parse(&question, words, count, where, &err)) ||
        !question_refine_request(&question, method, &headers, via, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    if (!client && !walker_starts_from(question.kind)) {
        if (!question.literal)
            diag_die(EXIT_CONFIG, "\"%s\" is not a Service", question.typed);
        question.kind = API_SERVICE;
        question.namespace = question.literal;
        question.namespace_is_assumed = false;
    }
    if (all_namespaces && count && !paths.count)
        diag_die(EXIT_CONFIG, "-A scans every Service: leave out either it or %s", question.typed);
    if (question.timeline && (question_is_scan(&question) || question.kind != API_SERVICE))
        diag_die(EXIT_CONFIG, "--timeline needs a Service");
    if (watch && (paths.count || exit_code || strict))
        diag_die(EXIT_CONFIG, "--watch follows the cluster without end, so it takes no file, "
                              "--exit-code or --strict");
    if (question.at_text && !instant_parse(question.at_text, paths.items[0], &question.at_ms, &err))
        diag_die(EXIT_CONFIG, "--at: %s", err.text);
}

/* As in kubectl, a bare number means seconds. */
static int64_t request_timeout_ms(void)
{
    int64_t ms;

    if (!duration_parse(request_timeout, &ms) &&
        !duration_parse(scratch_printf("%ss", request_timeout), &ms))
        diag_die(EXIT_CONFIG, "--request-timeout: \"%s\" is not a duration, such as 5s",
                 request_timeout);
    return ms > 0 && ms < LONGEST_REQUEST_MS ? ms : LONGEST_REQUEST_MS;
}

/* A command in advice gets every option that chose the cluster or the user, but never a token. */
static void build_kubectl_command(void)
{
    static const struct opt *const tables[] = { client_options, kubectl_flag_options };

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct opt *opt = tables[i]; opt->name; opt++) {
            const size_t count =
                opt->list ? opt->list->count : opt_value(opt) && strcmp(opt->name, "token") != 0;

            for (size_t k = 0; k < count; k++)
                question.kubectl =
                    scratch_printf("%s --%s=%s", question.kubectl, opt->name,
                                   shell_quoted(opt->list ? opt->list->items[k] : opt_value(opt)));
        }
    }
}

static void print(const struct buf *text)
{
    if (fwrite(text->p, 1, text->len, stdout) != text->len || fflush(stdout) != 0)
        diag_die(EXIT_TEMPORARY, "write stdout: %s", strerror(errno));
}

static enum exit_status answer(struct model_source *source, struct reply *reply,
                               const char *own_path, struct error *err)
{
    enum exit_status status = inquiry_answer(source, reply, err);

    if (status != EXIT_DONE || paths.count || !reply->service || !local_probe_is_asked())
        return status;
    status = local_probe(source, reply->service, own_path, err);
    return status == EXIT_DONE ? inquiry_answer(source, reply, err) : status;
}

static void print_news(const struct model_source *source, const struct reply *reply)
{
    if (question.format == OUTPUT_TEXT)
        printf("\nAt %s:\n", when_format(source->model.now_ms));
    else if (question.format == OUTPUT_YAML)
        puts("---");
    print(&reply->text);
}

/* A failure is reported once, and then the cluster is asked again until it answers. */
static _Noreturn void keep_answering(struct model_source *source, struct reply *reply)
{
    uint64_t told = reply->fingerprint;

    for (;;) {
        const struct scratch_mark mark = scratch_mark();
        struct error err;

        if (!api_follow(WATCH_INTERVAL_MS) || queries_are_pending(&source->queries)) {
            api_close();
            api_follow(RELIST_DELAY_MS);
            source_clear(source);
            queries_free(&source->queries);
            inquiry_plan(source);
        }
        if (inquiry_answer(source, reply, &err) != EXIT_DONE) {
            if (told != hash_text(0, err.text))
                diag_warn("%s", err.text);
            told = hash_text(0, err.text);
        } else if (told != reply->fingerprint) {
            print_news(source, reply);
            told = reply->fingerprint;
        }
        scratch_release(mark);
    }
}

/* Manifests that name no namespace go to the namespace of -n. Without -n they go to that of the
 * files that are compared, or of the kubeconfig's context. */
static enum exit_status read_manifests(struct model_source *source, struct question *its_question,
                                       struct error *err)
{
    struct texts path = { 0 };
    enum exit_status status;

    *its_question = (struct question){ .namespace = namespace     ? namespace
                                                    : paths.count ? source->assumed_namespace
                                                                  : client_namespace() };
    texts_add(&path, question.diff);
    status = files_read(source->other, &path, err);
    texts_free(&path);
    if (status == EXIT_DONE && source->other->model.input != INPUT_FILES) {
        error_format(err, "%s is a recording, and not manifests", question.diff);
        status = EXIT_CONFIG;
    }
    if (status != EXIT_DONE && *err->text)
        error_format(err, "%s", scratch_printf("--diff: %s", err->text));
    return status;
}

static enum exit_status read_earlier(struct model_source *source, struct question *its_question,
                                     struct error *err)
{
    *its_question = question;
    its_question->at_text = question.since_text;
    if (!instant_parse(question.since_text, paths.items[0], &its_question->at_ms, err))
        diag_die(EXIT_CONFIG, "--since: %s", err->text);
    return files_read(source->other, &paths, err);
}

static enum exit_status run(const char *own_path)
{
    struct question other_question = { 0 };
    struct model_source source, other;
    struct reply reply = { 0 };
    struct error err = { "" };
    enum exit_status status = EXIT_DONE;

    source_init(&source, &question);
    source_init(&other, &other_question);
    source.other = &other;
    inquiry_plan(&source);
    if (paths.count)
        status = files_read(&source, &paths, &err);
    else
        api_open(&source, (struct api_settings){ request_timeout_ms(), watch });
    if (status == EXIT_DONE && question_compares(&question))
        status = (question.diff ? read_manifests : read_earlier)(&source, &other_question, &err);
    if (status == EXIT_DONE)
        status = answer(&source, &reply, own_path, &err);
    if (status == EXIT_DONE)
        print(&reply.text);
    else if (*err.text)
        diag_warn("%s", err.text);
    if (status == EXIT_DONE && watch)
        keep_answering(&source, &reply);
    if (status == EXIT_DONE &&
        (strict ? reply.worst > LEVEL_NOTE : exit_code && reply.worst == LEVEL_FAULT))
        status = EXIT_DIFFERS;
    api_close();
    buf_free(&reply.text);
    source_free(&other);
    source_free(&source);
    return status;
}

int main(int argc, char **argv)
{
    const char *name = strrchr(argv[0], '/') ? strrchr(argv[0], '/') + 1 : argv[0];
    struct operands operands;
    size_t count;

    program.name = span_starts_with(span_of(name), "kubectl") ? "kubectl why" : name;
    if (strcmp(name, "kubectl_complete-why") == 0) {
        completion_print(&program, &namespace, argc, argv);
        return EXIT_DONE;
    }
    tzset();
    operands = opts_parse(&program, argc, argv);
    read_format();
    count = take_path(operands);
    check_comparison_options(count);
    if (!paths.count)
        client_init_with(kubectl_flags_overrides());
    build_kubectl_command();
    read_question(operands.items, count);
    return (int)run(argv[0]);
}
