/* Which flows ep-disconnect closes, and when it looks. */
#include "check/target.h"
#include "disconnect/sweeper.h"
#include "unit.h"

#define SERVICES "'apiVersion':'v1','kind':'Service'"
#define SLICES "'apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice'"
#define CLOSE "'endpoint-controller/on-down':'close'"
#define READY "'ready':true,'serving':true"
#define DOWN "'ready':false,'serving':false"
#define CLUSTER_IP "10.96.0.5:80"
#define A "192.0.2.11:8080"

static struct sweeper sweeper;
static struct error warning;
static int64_t now_ms;

static void feed(const char *text)
{
    const struct record record = record_of(text);

    *warning.text = '\0';
    sweeper_read(&sweeper, &record, now_ms, &warning);
}

static void service_at(const char *name, const char *annotations, const char *addresses)
{
    feed(scratch_printf("{'type':'MODIFIED','object':{" SERVICES ",'metadata':{'namespace':'shop',"
                        "'name':'%s','annotations':{%s}},'spec':{%s,'ports':[{'port':80,"
                        "'nodePort':%d},{'port':53,'protocol':'UDP'}]},'status':{'loadBalancer':"
                        "{'ingress':[{'hostname':'lb'},{'ip':'198.18.0.%d'}]}}}}",
                        name, annotations, addresses, 30000 + *name, *name));
}

/* Its node port is 30100, and its load balancer 198.18.0.100. */
static void service(const char *annotations)
{
    service_at("db", annotations,
               "'clusterIPs':['10.96.0.5','fd00:96::5'],'externalIPs':['198.18.1.1']");
}

static void slice_of(const char *owner, const char *name, const char *address,
                     const char *conditions, const char *word)
{
    feed(scratch_printf(
        "{'type':'MODIFIED','object':{" SLICES ",'metadata':{'namespace':'shop','name':'%s',"
        "'labels':{'kubernetes.io/service-name':'%s'},'annotations':{'endpoint-controller/"
        "connections':"
        "'%s'}},'addressType':'%s','ports':[{'port':8080}],"
        "'endpoints':[{'addresses':['%s'],'conditions':{%s}}]}}",
        name, owner, word ? scratch_printf("{\\'%s\\':\\'%s\\'}", address, word) : "",
        strchr(address, ':') ? "IPv6" : "IPv4", address, conditions));
}

static void a_is(const char *conditions)
{
    slice_of("db", "db-1", "192.0.2.11", conditions, NULL);
}

static void delete_slice(const char *name)
{
    feed(scratch_printf("{'type':'DELETED','object':{" SLICES
                        ",'metadata':{'namespace':'shop','name':'%s'}}}",
                        name));
}

static void heartbeat_after(int64_t ms, int silent_ms)
{
    now_ms += ms;
    feed(scratch_printf("{'type':'HEARTBEAT','stage':'k8s-watch','silentMs':%d}", silent_ms));
}

static struct ip_port address(const char *text)
{
    struct target target;

    assert_null(target_parse(text, &target));
    return ip_port_of(target.addr, target.port);
}

/* A sweep that finds one flow. The node's addresses end in ".1" or "::1". */
static bool closes(const char *frontend, const char *backend)
{
    const struct flow flow = { address("192.0.2.99:40000"), address(frontend), address(backend),
                               .to_this_node =
                                   strstr(frontend, ".1:") || strstr(frontend, "::1]") };
    struct flow_match match;
    const bool verdict = sweeper_should_close(&sweeper, &flow, now_ms, &match);

    if (verdict)
        sweeper_note_new_flow(&sweeper, now_ms);
    sweeper_end_sweep(&sweeper, now_ms, now_ms);
    return verdict;
}

static bool closes_in_a_second(const char *frontend, const char *backend)
{
    closes(frontend, backend);
    now_ms += 1000;
    return closes(frontend, backend);
}

static int begin(void **state)
{
    (void)state;
    sweeper = (struct sweeper){ 0 };
    now_ms = 1000000;
    feed("{'type':'START','version':1}");
    a_is(READY);
    slice_of("db", "db-b", "192.0.2.12", READY, NULL);
    service(CLOSE);
    feed("{'type':'SYNCED'}");
    return 0;
}

static int end(void **state)
{
    (void)state;
    sweeper_free(&sweeper);
    return 0;
}

TEST(conditions_decide)
{
    static const struct {
        const char *conditions;
        bool closes;
    } cases[] = {
        { READY, false },
        { "", false },
        { DOWN, true },
        { "'ready':false", true },
        { "'ready':true,'serving':false", false },
        { "'ready':false,'serving':true,'terminating':true", false },
        { DOWN ",'terminating':true", false },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        a_is(cases[i].conditions);
        assert_int_equal(closes(CLUSTER_IP, A), cases[i].closes);
    }
}

TEST(every_frontend_of_the_service_counts_and_no_other)
{
    a_is(DOWN);
    slice_of("db", "db-6", "2001:db8::11", DOWN, NULL);
    assert_true(closes("[fd00:96::5]:80", "[2001:db8::11]:8080"));
    assert_true(closes("[2001:db8::1]:30100", "[2001:db8::11]:8080"));
    assert_true(closes("192.0.2.1:30100", A));
    assert_true(closes("198.18.1.1:80", A));
    assert_true(closes("198.18.0.100:80", A));
    assert_false(closes("10.96.0.5:53", A));
    assert_false(closes("10.96.0.6:80", A));
    assert_false(closes("10.96.0.6:30100", A));
    assert_false(closes("192.0.2.1:30101", A));
    feed("{'type':'DELETED','object':{" SERVICES ",'metadata':{'namespace':'shop','name':'db'}}}");
    assert_false(closes(CLUSTER_IP, A));
}

TEST(a_service_cannot_close_the_connections_of_another_by_claiming_its_address)
{
    slice_of("other", "other-1", "192.0.2.13", READY, NULL);
    service_at("other", CLOSE, "'clusterIPs':['10.96.0.9'],'externalIPs':['10.96.0.5']");
    assert_false(closes_in_a_second(CLUSTER_IP, A));
    a_is(DOWN);
    assert_true(closes(CLUSTER_IP, A));
    service("");
    assert_false(closes_in_a_second(CLUSTER_IP, A));
}

TEST(nor_by_claiming_its_node_port_at_an_address_of_the_node)
{
    feed("{'type':'ADDED','object':{" SERVICES ",'metadata':{'namespace':'lab','name':'other',"
         "'annotations':{" CLOSE "}},'spec':{'clusterIPs':['10.96.0.9'],"
         "'externalIPs':['192.0.2.1'],'ports':[{'port':30100}]}}}");
    feed("{'type':'ADDED','object':{" SLICES ",'metadata':{'namespace':'lab','name':'other-1',"
         "'labels':{'kubernetes.io/service-name':'other'}},'addressType':'IPv4'}}");
    assert_false(closes_in_a_second("192.0.2.1:30100", A));
    a_is(DOWN);
    assert_true(closes("192.0.2.1:30100", A));
    service("");
    assert_false(closes_in_a_second("192.0.2.1:30100", A));
}

TEST(the_address_of_a_load_balancer_that_is_a_proxy_is_no_frontend)
{
    feed("{'type':'MODIFIED','object':{" SERVICES ",'metadata':{'namespace':'shop','name':'db',"
         "'annotations':{" CLOSE "}},'spec':{'clusterIPs':['10.96.0.5'],'ports':[{'port':80}]},"
         "'status':{'loadBalancer':{'ingress':[{'ip':'192.0.2.1','ipMode':'Proxy'},"
         "{'ip':'198.18.0.7','ipMode':'VIP'}]}}}}");
    assert_false(closes_in_a_second("192.0.2.1:80", "10.244.0.3:80"));
    assert_true(closes_in_a_second("198.18.0.7:80", "10.244.0.3:80"));
}

TEST(a_gone_endpoint_has_a_second_to_appear_in_another_slice)
{
    slice_of("db", "db-1", "192.0.2.13", READY, NULL);
    assert_false(closes(CLUSTER_IP, A));
    now_ms += 999;
    assert_false(closes(CLUSTER_IP, A));
    a_is(READY);
    assert_false(closes_in_a_second(CLUSTER_IP, A));
    slice_of("db", "db-1", "192.0.2.13", READY, NULL);
    assert_false(closes(CLUSTER_IP, A));
    assert_true(closes_in_a_second(CLUSTER_IP, A));
}

TEST(an_endpoint_whose_slice_was_deleted_gets_half_a_minute_to_return)
{
    delete_slice("db-1");
    assert_false(closes(CLUSTER_IP, A));
    heartbeat_after(29000, 0);
    assert_false(closes(CLUSTER_IP, A));
    heartbeat_after(1000, 0);
    assert_true(closes(CLUSTER_IP, A));
}

TEST(slices_of_one_family_say_nothing_of_the_other)
{
    assert_false(closes_in_a_second("[fd00:96::5]:80", "[2001:db8::11]:8080"));
    slice_of("db", "db-6", "2001:db8::12", READY, NULL);
    assert_true(closes_in_a_second("[fd00:96::5]:80", "[2001:db8::11]:8080"));
}

TEST(an_endpoint_is_an_address_and_a_port_in_any_slice)
{
    slice_of("db", "db-2", "192.0.2.11", DOWN, NULL);
    assert_false(closes(CLUSTER_IP, A));
    assert_true(closes_in_a_second(CLUSTER_IP, "192.0.2.11:8081"));
    slice_of("other", "db-1", "192.0.2.11", READY, NULL);
    assert_true(closes(CLUSTER_IP, A));
}

TEST(a_service_that_has_lost_all_its_slices_keeps_its_connections)
{
    delete_slice("db-1");
    delete_slice("db-b");
    assert_false(closes_in_a_second(CLUSTER_IP, A));
}

TEST(the_word_on_the_slice_decides_and_drain_does_not)
{
    service(CLOSE ",'endpoint-controller/drain':'192.0.2.11'");
    slice_of("db", "db-1", "192.0.2.11", DOWN, "drained");
    assert_false(closes(CLUSTER_IP, A));
    slice_of("db", "db-1", "192.0.2.11", DOWN, "keep");
    assert_false(closes(CLUSTER_IP, A));
    slice_of("db", "db-1", "192.0.2.11", "'ready':false,'serving':true", "close");
    assert_true(closes(CLUSTER_IP, A));
    a_is(DOWN);
    assert_true(closes(CLUSTER_IP, A));
}

#define ENABLED "'endpoint-controller/enable':'true',"
#define PRIMARY "'endpoint-controller/role':'Primary'"

TEST(the_role_primary_implies_close_unless_keep_is_written)
{
    static const struct {
        const char *annotations;
        bool closes;
    } cases[] = {
        { ENABLED PRIMARY, true },
        { ENABLED "'endpoint-controller/sentinel-master':'cache'", true },
        { ENABLED PRIMARY ",'endpoint-controller/interval':'soon'", true },
        { ENABLED PRIMARY ",'endpoint-controller/on-down':'keep'", false },
        { ENABLED "'endpoint-controller/role':'replica'", false },
        { "'endpoint-controller/enable':'false'," PRIMARY, false },
        { PRIMARY, false },
    };

    a_is(DOWN);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        service(cases[i].annotations);
        assert_string_equal(warning.text, "");
        assert_int_equal(closes(CLUSTER_IP, A), cases[i].closes);
    }
}

TEST(a_misspelt_role_still_closes_while_the_slices_are_written_under_the_last_good_one)
{
    service(ENABLED "'endpoint-controller/rol':'primary'");
    a_is(DOWN);
    assert_false(closes(CLUSTER_IP, A));
    feed("{'type':'MODIFIED','object':{" SLICES ",'metadata':{'namespace':'shop','name':'db-b',"
         "'labels':{'kubernetes.io/service-name':'db'},"
         "'annotations':{'endpoint-controller/memory':'{}'}}}}");
    assert_true(closes(CLUSTER_IP, A));
    service(ENABLED "'endpoint-controller/on-down':'keep'");
    assert_false(closes(CLUSTER_IP, A));
    service(ENABLED "'endpoint-controller/role':'replica'");
    slice_of("db", "db-b", "192.0.2.12", READY, NULL);
    assert_true(sweeper_due_ms(&sweeper) == SWEEP_NEVER);
}

TEST(a_mistake_in_the_annotation_is_told_once)
{
    a_is(DOWN);
    service("'endpoint-controller/on-down':'true'");
    assert_non_null(strstr(warning.text, "shop/db: endpoint-controller/on-down: \"true\""));
    service("'endpoint-controller/on-down':'true'");
    assert_string_equal(warning.text, "");
    assert_false(closes(CLUSTER_IP, A));
    service("'endpoint-controller/on-down':' Close\\n'");
    assert_true(closes(CLUSTER_IP, A));
    service_at("db", CLOSE, "'clusterIP':'None','clusterIPs':['None']");
    assert_non_null(strstr(warning.text, "needs a cluster IP"));
}

TEST(a_listing_or_a_gap_only_puts_closing_off)
{
    feed("{'type':'RELIST'," SLICES "}");
    a_is(DOWN);
    assert_false(closes(CLUSTER_IP, A));
    feed("{'type':'SYNCED'}");
    feed("{'type':'GAP'," SLICES ",'namespace':'elsewhere'}");
    feed("{'type':'GAP','apiVersion':'v1','kind':'Pod'}");
    assert_true(closes(CLUSTER_IP, A));
    feed("{'type':'GAP'," SLICES ",'namespace':'shop'}");
    feed("{'type':'GAP'," SERVICES "}");
    feed("{'type':'RESUMED'," SERVICES "}");
    assert_false(closes_in_a_second(CLUSTER_IP, A));
    heartbeat_after(60000, 60000);
    feed("{'type':'RESUMED'," SLICES ",'namespace':'shop'}");
    assert_false(closes(CLUSTER_IP, A));
    assert_true(closes_in_a_second(CLUSTER_IP, A));
}

TEST(closing_goes_on_while_flows_come_back_and_the_view_is_current)
{
    a_is(DOWN);
    for (int i = 0; i < 100; i++) {
        assert_true(closes(CLUSTER_IP, A));
        assert_int_equal(sweeper_due_ms(&sweeper), now_ms + 100);
        heartbeat_after(5000, i % 6 * 5000);
    }
    heartbeat_after(5000, 46000);
    assert_false(closes(CLUSTER_IP, A));
    a_is(DOWN);
    heartbeat_after(0, 0);
    assert_true(closes(CLUSTER_IP, A));
    now_ms += 16000;
    assert_false(closes(CLUSTER_IP, A));
}

TEST(a_late_flow_waits_until_the_server_is_heard_again)
{
    a_is(DOWN);
    heartbeat_after(20000, 20000);
    assert_false(closes(CLUSTER_IP, A));
    heartbeat_after(5000, 25000);
    assert_false(closes(CLUSTER_IP, A));
    heartbeat_after(5000, 100);
    assert_true(closes(CLUSTER_IP, A));
}

TEST(sweeps_thin_out_and_stop_when_no_service_asks)
{
    for (int i = 0; i < 40; i++) {
        sweeper_end_sweep(&sweeper, now_ms, now_ms);
        now_ms = sweeper_due_ms(&sweeper);
    }
    assert_int_equal(now_ms, sweeper.swept_ms + 5000);
    slice_of("other", "other-1", "192.0.2.11", DOWN, NULL);
    assert_int_equal(sweeper_due_ms(&sweeper), now_ms);
    a_is(DOWN);
    assert_true(sweeper_due_ms(&sweeper) < now_ms);
    sweeper_end_sweep(&sweeper, now_ms - 200, now_ms);
    assert_int_equal(sweeper_due_ms(&sweeper), now_ms + 800);
    service("");
    assert_true(sweeper_due_ms(&sweeper) == SWEEP_NEVER);
}

TEST(a_dry_run_names_each_flow_once)
{
    sweeper.dry_run = true;
    a_is(DOWN);
    assert_true(closes(CLUSTER_IP, A));
    for (int i = 0; i < 10; i++) {
        heartbeat_after(5000, 0);
        assert_false(closes(CLUSTER_IP, A));
    }
}

static bool accepts(const char *resources)
{
    const struct record start =
        record_of(scratch_printf("{'type':'START','version':1,'resources':[%s]}", resources));

    return freshness_check_start(&start, &warning);
}

TEST(a_stream_must_have_every_slice_of_its_services)
{
    assert_true(accepts("{" SERVICES "},{" SLICES "}"));
    assert_true(accepts("{" SERVICES ",'namespace':'a'},{" SLICES ",'namespace':'a'}"));
    assert_false(accepts("{" SERVICES "}"));
    assert_false(accepts("{" SLICES "}"));
    assert_false(accepts("{" SERVICES "},{" SLICES ",'namespace':'a'}"));
    assert_false(accepts("{" SERVICES "},{" SLICES ",'selector':'a=b'}"));
    assert_false(accepts("{" SERVICES "},{" SLICES ",'fieldSelector':'metadata.name=b'}"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(conditions_decide),
        CASE(every_frontend_of_the_service_counts_and_no_other),
        CASE(a_service_cannot_close_the_connections_of_another_by_claiming_its_address),
        CASE(nor_by_claiming_its_node_port_at_an_address_of_the_node),
        CASE(the_address_of_a_load_balancer_that_is_a_proxy_is_no_frontend),
        CASE(a_gone_endpoint_has_a_second_to_appear_in_another_slice),
        CASE(an_endpoint_whose_slice_was_deleted_gets_half_a_minute_to_return),
        CASE(slices_of_one_family_say_nothing_of_the_other),
        CASE(an_endpoint_is_an_address_and_a_port_in_any_slice),
        CASE(a_service_that_has_lost_all_its_slices_keeps_its_connections),
        CASE(the_word_on_the_slice_decides_and_drain_does_not),
        CASE(the_role_primary_implies_close_unless_keep_is_written),
        CASE(a_misspelt_role_still_closes_while_the_slices_are_written_under_the_last_good_one),
        CASE(a_mistake_in_the_annotation_is_told_once),
        CASE(a_listing_or_a_gap_only_puts_closing_off),
        CASE(closing_goes_on_while_flows_come_back_and_the_view_is_current),
        CASE(a_late_flow_waits_until_the_server_is_heard_again),
        CASE(sweeps_thin_out_and_stop_when_no_service_asks),
        CASE(a_dry_run_names_each_flow_once),
        CASE(a_stream_must_have_every_slice_of_its_services),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
