/* The targets job in random histories of pods, Nodes, lenders and edits. A listener keeps what the
 * CHECK records say, as ep-health would. */
#include "unit.h"

#include "compute/engine.h"
#include "compute/jobs/targets/budget.h"
#include "k8s/labels.h"
#include "json/scan.h"

enum { SERVICES = 6, PODS = 48, NODES = 24, SLICES = 4, SLOTS = SERVICES + PODS + NODES + SLICES };
enum { AMPLE_MIB = 256, TIGHT_MIB = 1 };

struct heard {
    UT_hash_handle hh;
    int service, port;
    char *key, *text, *address;
};

struct run {
    struct engine engine;
    struct buf out;
    struct heard *elements;
    char *problems[SERVICES];
};

/* Each object of the cluster as JSON, or NULL. */
static char *world[SLOTS];
static uint64_t seed, rolls;
static int label_bytes; /* long labels make every slice dear */

static int roll(int sides)
{
    return (int)(hash_number(seed, rolls++) % (uint64_t)sides);
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static char *random_service(int n)
{
    static const char *const sources[] = {
        "selector':'app=a",         "selector':'app in (a,b)",
        "node-selector':'*",        "node-selector':'app=a",
        "targets':'service:lender", "targets':'service:lender,service:shop/lender",
    };

    return scratch_printf(
        "{'apiVersion':'v1','kind':'Service','metadata':{'name':'s%d','namespace':'shop','uid':'u',"
        "'labels':{'long':'%*s'},'annotations':{'endpoint-controller/enable':'true',"
        "'endpoint-controller/%s'}},'spec':{'ipFamilies':['IPv4'],'ports':[{'name':'http',"
        "'port':80}]}}",
        n, label_bytes, "", sources[roll(COUNT_OF(sources))]);
}

static char *random_pod(int n)
{
    return scratch_printf(
        "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'p%d','namespace':'shop','uid':'u',"
        "'labels':{'app':'%c'}},'status':{'phase':'Running','podIP':'%s','conditions':[{'type':"
        "'Ready','status':'%s'}]}}",
        n, 'a' + roll(3), roll(8) ? scratch_printf("198.18.0.%d", n + 1) : "",
        roll(4) ? "True" : "False");
}

static char *random_node(int n)
{
    return scratch_printf(
        "{'apiVersion':'v1','kind':'Node','metadata':{'name':'n%d','labels':{'app':'%c'}},'status':"
        "{'addresses':[{'type':'%s','address':'198.18.1.%d'}],'conditions':[{'type':'Ready',"
        "'status':'%s'}]}}",
        n, 'a' + roll(2), roll(12) ? "InternalIP" : "ExternalIP", n + 1,
        roll(4) ? "True" : "False");
}

static char *slice_text(const char *name, const char *labels, const char *port,
                        const char *endpoints)
{
    return scratch_printf("{'apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice','metadata':{"
                          "'name':'%s','namespace':'shop','labels':{%s}},'addressType':'IPv4',"
                          "'ports':[%s],'endpoints':[%s]}",
                          name, labels, port, endpoints);
}

/* The lender's slices overlap, and differ in their ports. */
static char *random_slice(int n)
{
    struct buf endpoints = { 0 };

    for (int i = 1; i <= 16; i++)
        if (roll(2))
            buf_printf(&endpoints, "%s{'addresses':['198.18.2.%d'],'conditions':{'ready':%s}}",
                       endpoints.len ? "," : "", i, truth(roll(4)));
    return slice_text(scratch_printf("lender-%d", n), "'kubernetes.io/service-name':'lender'",
                      scratch_printf("{'name':'%s','port':%d}", roll(8) ? "http" : "other",
                                     roll(4) ? 8080 : 9090),
                      buf_to_scratch(&endpoints));
}

static char *random_object(int slot)
{
    if (slot < SERVICES)
        return quoted(random_service(slot));
    if (slot < SERVICES + PODS)
        return quoted(random_pod(slot - SERVICES));
    if (slot < SERVICES + PODS + NODES)
        return quoted(random_node(slot - SERVICES - PODS));
    return quoted(random_slice(slot - SERVICES - PODS - NODES));
}

static bool is_same_backend(const struct heard *a, const struct heard *b)
{
    return a->service == b->service && a->port == b->port && strcmp(a->address, b->address) == 0;
}

static struct heard *find(const struct run *run, const char *key)
{
    struct heard *heard;

    HASH_FIND_STR(run->elements, key, heard);
    return heard;
}

static void forget(struct run *run, struct heard *heard)
{
    HASH_DEL(run->elements, heard);
    free(heard->key);
    free(heard->text);
    free(heard->address);
    free(heard);
}

static void forget_service(struct run *run, int service)
{
    struct heard *heard, *next;

    HASH_ITER(hh, run->elements, heard, next) {
        if (heard->service == service)
            forget(run, heard);
    }
    text_replace(&run->problems[service], NULL);
}

/* Returns whether an element with that key was there already. */
static bool hear_element(struct run *run, int service, const cJSON *element)
{
    const cJSON *endpoint = json_array(element, "endpoints")->child;
    const cJSON *port = cJSON_GetArrayItem(json_array(element, "ports"), 0);
    const char *address = endpoint ? json_array(endpoint, "addresses")->child->valuestring
                                   : json_text(element, "address");
    const char *key =
        json_get(element, "from")
            ? scratch_printf("%d %d %s %d", service, (int)json_int(element, "item", 0), address,
                             (int)json_int(port, "port", 0))
            : scratch_printf("%d %s", service, json_text(element, "name"));
    struct heard *heard = find(run, key);
    const bool was_there = heard != NULL;

    if (heard)
        forget(run, heard);
    if (endpoint) {
        heard = xmalloc(sizeof *heard);
        *heard = (struct heard){ .service = service,
                                 .port = (int)json_int(port, "port", 80),
                                 .key = xstrdup(key),
                                 .text = xstrdup(cJSON_PrintUnformatted(endpoint)),
                                 .address = xstrdup(address) };
        TABLE_ADD(run->elements, heard->key, heard);
    }
    return was_there;
}

static void hear(struct run *run, const cJSON *check)
{
    static const char *const lists[] = { "pods", "nodes", "borrowed" };
    const char *action = json_text(check, "action"), *name = json_string(check, "service");
    const int service = name ? name[1] - '0' : -1;
    const cJSON *element;

    if (!name)
        return;
    if (json_get(check, "endpoints")) {
        hear_element(run, service, check);
        return;
    }
    forget_service(run, service);
    if (strcmp(action, "remove") != 0)
        run->problems[service] = xstrdup(cJSON_PrintUnformatted(json_get(check, "problems")));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        cJSON_ArrayForEach(element, json_array(check, lists[i]))
            assert_false(hear_element(run, service, element));
}

static void feed(struct run *run, const char *type, const char *object)
{
    const struct scratch_mark mark = scratch_mark();
    const struct record record = record_of(
        scratch_printf("{'type':'%s','version':1,'object':%s}", type, object ? object : "null"));
    struct error err;

    assert_true(engine_handle(&run->engine, &record, &err));
    for (char *rest = run->out.p, *line; (line = strsep(&rest, "\n"));)
        if (span_starts_with(span_of(line), "{\"type\":\"CHECK\""))
            hear(run, json_tree(span_of(line)));
    buf_cut(&run->out, 0);
    scratch_release(mark);
}

static bool is_listed_earlier(const struct run *run, const struct heard *heard)
{
    for (const struct heard *other = run->elements; other != heard; other = other->hh.next)
        if (is_same_backend(other, heard))
            return true;
    return false;
}

static void feed_slice_of(struct run *run, const struct run *writer, int service, int port)
{
    struct buf endpoints = { 0 };

    for (const struct heard *heard = writer->elements; heard; heard = heard->hh.next)
        if (heard->service == service && heard->port == port && !is_listed_earlier(writer, heard))
            json_add_raw(&endpoints, span_of(heard->text));
    if (endpoints.len > 0)
        feed(run, "ADDED",
             slice_text(
                 scratch_printf("s%d-%d", service, port),
                 scratch_printf("'kubernetes.io/service-name':'s%d','%s':'endpipe','%s':'targets'",
                                service, LABEL_SLICE_MANAGER, LABEL_JOB),
                 scratch_printf("{'name':'http','port':%d}", port), buf_to_scratch(&endpoints)));
}

/* Lists the world backwards, and what an earlier run has published if there was one. */
static void start(struct run *run, int64_t budget_mib, const struct run *earlier)
{
    static const int ports[] = { 80, 8080, 9090 };
    struct error err;

    *run = (struct run){ 0 };
    *targets_job.options[0].number = budget_mib;
    engine_init(&run->engine, &run->out, NULL);
    assert_true(
        engine_add_job(&run->engine, "targets", &(struct engine_settings){ "endpipe", 100 }, &err));
    feed(run, "START", NULL);
    feed(run, "ADDED",
         "{'apiVersion':'v1','kind':'Service','metadata':{'name':'lender','namespace':'shop'}}");
    for (int slot = SLOTS; slot-- > 0;)
        if (world[slot])
            feed(run, "ADDED", world[slot]);
    for (int service = 0; earlier && service < SERVICES; service++)
        for (size_t i = 0; i < COUNT_OF(ports); i++)
            feed_slice_of(run, earlier, service, ports[i]);
    feed(run, "SYNCED", NULL);
}

static void stop(struct run *run)
{
    for (int service = 0; service < SERVICES; service++)
        forget_service(run, service);
    engine_free(&run->engine);
    buf_free(&run->out);
}

static void make_world(uint64_t new_seed)
{
    seed = new_seed;
    rolls = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        text_replace(&world[slot], roll(4) ? random_object(slot) : NULL);
}

static void set_object(int slot, const char *text, struct run *runs, size_t run_count)
{
    for (size_t i = 0; i < run_count && (text || world[slot]); i++)
        feed(&runs[i], text ? "MODIFIED" : "DELETED", text ? text : world[slot]);
    text_replace(&world[slot], text);
}

static void change_world(struct run *runs, size_t run_count)
{
    const int slot = roll(5) ? roll(SLOTS) : SLOTS - 1 - roll(SLICES);

    set_object(slot, roll(4) ? random_object(slot) : NULL, runs, run_count);
}

/* How many of the Service's elements the part lacks. It must have no others. */
static size_t count_missing(const struct run *part, const struct run *whole, int service)
{
    size_t missing = 0;

    for (const struct heard *heard = part->elements; heard; heard = heard->hh.next) {
        assert_non_null(find(whole, heard->key));
        assert_string_equal(heard->text, find(whole, heard->key)->text);
    }
    for (const struct heard *heard = whole->elements; heard; heard = heard->hh.next)
        missing += heard->service == service && !find(part, heard->key);
    return missing;
}

static bool is_said_to_be_cut(const struct run *run, int service)
{
    return run->problems[service] && strstr(run->problems[service], "LimitExceeded");
}

TEST(the_changes_add_up_to_what_a_fresh_start_says)
{
    label_bytes = 1;
    for (uint64_t history = 1; history <= 12; history++) {
        const struct scratch_mark mark = scratch_mark();
        struct run running, fresh;

        make_world(history);
        start(&running, AMPLE_MIB, NULL);
        for (int step = 1; step <= 120; step++) {
            change_world(&running, 1);
            if (step % 12 != 0)
                continue;
            start(&fresh, AMPLE_MIB, NULL);
            for (int service = 0; service < SERVICES; service++) {
                assert_int_equal(count_missing(&running, &fresh, service), 0);
                assert_true(text_equal(running.problems[service], fresh.problems[service]));
            }
            stop(&fresh);
        }
        stop(&running);
        scratch_release(mark);
    }
}

static bool has_backend(const struct run *run, const struct heard *wanted)
{
    for (const struct heard *heard = run->elements; heard; heard = heard->hh.next)
        if (is_same_backend(heard, wanted))
            return true;
    return false;
}

static void check_restart(const struct run *earlier)
{
    struct run restarted;

    start(&restarted, TIGHT_MIB, earlier);
    for (const struct heard *heard = earlier->elements; heard; heard = heard->hh.next)
        assert_true(has_backend(&restarted, heard));
    stop(&restarted);
}

TEST(a_cut_is_said_spares_what_is_published_and_ends_when_room_is_freed)
{
    size_t cuts = 0;

    label_bytes = 2000;
    for (uint64_t history = 1; history <= 12; history++) {
        const struct scratch_mark mark = scratch_mark();
        struct run runs[2], *tight = &runs[0], *ample = &runs[1];

        make_world(history);
        start(tight, TIGHT_MIB, NULL);
        start(ample, AMPLE_MIB, NULL);
        for (int step = 1; step <= 80; step++) {
            change_world(runs, 2);
            for (int service = 0; service < SERVICES; service++) {
                const bool is_cut = count_missing(tight, ample, service) > 0;

                assert_true(is_cut == is_said_to_be_cut(tight, service) ||
                            strstr(tight->problems[service], "not checked"));
                cuts += is_cut;
            }
            if (step % 16 == 0)
                check_restart(tight);
        }
        for (int service = 1; service < SERVICES; service++)
            set_object(service, NULL, runs, 2);
        assert_int_equal(count_missing(tight, ample, 0), 0);
        assert_false(is_said_to_be_cut(tight, 0));
        stop(tight);
        stop(ample);
        scratch_release(mark);
    }
    assert_true(cuts > 100);
}

TEST(the_pod_services_that_go_with_sentinels_are_paid_for)
{
    enum { ASKING = 60, POD_SERVICES = 128, NAME_BYTES = 63 };
    const struct tariff tariff = { .endpoints_a_slice = 100, .probes = 2 };
    const struct cost least =
        cost_sum(cost_sum(cost_of_service(0), cost_of_slice(&tariff, (struct port_size){ 0 })),
                 cost_of_endpoints(&tariff, (struct endpoints_size){ .count = 1 }));
    size_t checked = 0;
    struct run run;

    for (int slot = 0; slot < SLOTS; slot++)
        text_replace(&world[slot], NULL);
    start(&run, TIGHT_MIB, NULL);
    for (int i = 0; i < POD_SERVICES; i++)
        feed(&run, "ADDED",
             scratch_printf("{'apiVersion':'v1','kind':'Service','metadata':{'name':'pod-%d',"
                            "'namespace':'shop'},'spec':{'clusterIP':'198.18.3.%d','selector':{"
                            "'statefulset.kubernetes.io/pod-name':'%0*d'}}}",
                            i, i + 1, NAME_BYTES, i));
    for (int i = 0; i < ASKING; i++) {
        feed(&run, "ADDED",
             scratch_printf("{'apiVersion':'v1','kind':'Service','metadata':{'name':'s0-%d',"
                            "'namespace':'shop','annotations':{'endpoint-controller/enable':'true',"
                            "'endpoint-controller/targets':'192.0.2.1','endpoint-controller/check':"
                            "'redis','endpoint-controller/sentinel-master':'main'}},'spec':{"
                            "'ipFamilies':['IPv4'],'ports':[{'port':6379}]}}",
                            i));
        checked += !is_said_to_be_cut(&run, 0);
    }
    stop(&run);
    assert_in_range(checked, 1,
                    (TIGHT_MIB << 20) / 2 / (least.memory + (size_t)POD_SERVICES * NAME_BYTES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_changes_add_up_to_what_a_fresh_start_says),
        cmocka_unit_test(a_cut_is_said_spares_what_is_published_and_ends_when_room_is_freed),
        cmocka_unit_test(the_pod_services_that_go_with_sentinels_are_paid_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
