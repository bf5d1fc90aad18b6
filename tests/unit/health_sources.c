/* Which targets a Service has: edits, names, limits and --allow. */
#include "scenario.h"

TEST(an_edit_waits_for_a_prober_that_is_away)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    monitor_set_prober_state(&replica.monitor, PROBER_DOWN);
    edit("'settings':{},'targets':['192.0.2.2']");
    replica_flush(&replica, 60000);
    assert_string_equal(ready(), "1");
    assert_int_equal(events("ProberDown"), 1);
    monitor_set_prober_state(&replica.monitor, PROBER_UP);
    assert_string_equal(report(2, passes), "2");
}

TEST(one_hostname_makes_one_server_only_across_families)
{
    begin("'settings':{'check':'http','role':'primary'},'targets':['db=192.0.2.1','db=192.0.2.2']");
    assert_string_equal(round_of(passes, passes, silence), "");
    edit("'settings':{'check':'http','role':'primary','two-primaries':'none'},'targets':['a=192.0."
         "2.1','b=192.0.2."
         "2','a=2001:db8::1']");
    replica_report(&replica, &replica_service(&replica)->targets, 2,
                   (struct result){ REASON_STATUS });
    replica_report(&replica, &replica_service(&replica)->targets, 1, passes);
    replica_flush(&replica, 10);
    for (const struct backend *one = replica_service(&replica)->targets.backends.table; one;
         one = one->hh.next)
        assert_int_equal(one->choice.ready, strcmp(one->listings->hostname, "a") == 0);
}

#define POD(name, ready)                                                                           \
    "{'name':'" name "','ports':[{'port':5432}],'endpoints':[{'addresses':['192.0.2.1'],"          \
    "'conditions':{'ready':" ready "},'targetRef':{'kind':'Pod','name':'" name "','uid':'" name    \
    "'}}]}"

TEST(one_address_and_port_is_published_once_and_ready_if_any_source_makes_it_so)
{
    begin("'settings':{},'pods':[" POD("lost", "false") "," POD("successor", "true") "]");
    assert_string_equal(ready(), "1");
    assert_int_equal(offers_read(json_tree(span_of(replica.slice))).count, 1);
    assert_non_null(strstr(replica.slice, "successor"));
    edit("'settings':{},'targets':['db=192.0.2.1'],'pods':[" POD("lost", "false") "]");
    assert_string_equal(report(1, passes), "1");
    assert_int_equal(offers_read(json_tree(span_of(replica.slice))).count, 1);
    edit("'settings':{},'drain':' db ','targets':['db=192.0.2.1'],'pods':[" POD("successor",
                                                                                "true") "]");
    assert_string_equal(ready(), "");
}

TEST(an_edit_makes_before_it_breaks)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    edit("'settings':{},'targets':['db.test']");
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "1");
    resolve(1);
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "1");
    resolve(2);
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "1");
    assert_string_equal(report(2, (struct result){ REASON_AUTH }), "1");
    assert_string_equal(report(2, passes), "2");
    edit("'settings':{},'targets':['192.0.2.3']");
    replica_flush(&replica, EDIT_GRACE_MS);
    assert_string_equal(ready(), "2");
    replica_flush(&replica, 1000);
    assert_string_equal(ready(), "");
}

TEST(targets_that_were_replaced_while_endpipe_was_down_stay_until_the_new_have_a_verdict)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    restart("'settings':{},'targets':['192.0.2.2']");
    replica_flush(&replica, 5000);
    assert_null(replica.slice);
    assert_string_equal(report(2, passes), "2");
}

TEST(replaced_targets_stay_through_a_restart_while_the_choice_waits_for_the_first_round)
{
    begin("'settings':{'max-ready':'1'},'targets':['192.0.2.4']");
    report(4, passes);
    restart("'settings':{'max-ready':'1'}," THREE);
    report(1, passes);
    replica_flush(&replica, 1000);
    assert_null(replica.slice);
    assert_string_equal(round_of(passes, passes, passes), "1");
}

TEST(the_order_of_names_causes_no_write_at_a_restart)
{
    const char *both = "'settings':{'check':'none'},'targets':['a.test','b.test']", *before;
    struct lookup_report lookup = { 0 };

    begin("'settings':{'check':'none'},'targets':['b.test']");
    resolve(2);
    edit(both);
    answer_add(&lookup.answer, &(struct ip){ FAMILY_IPV4, { 192, 0, 2, 1 } });
    monitor_take_answer(&replica.monitor,
                        &host_find(&replica_service(&replica)->targets.names, "a.test")->request,
                        lookup);
    replica_flush(&replica, 10);
    assert_string_equal(ready(), "1 2");
    before = unstamped(replica.slice);
    restart(both);
    assert_string_equal(unstamped(replica.slice), before);
}

TEST(the_endpoints_of_a_dual_stack_service_list_its_first_family)
{
    const char *endpoints;

    replica_start(&replica, 1000);
    replica_check(
        &replica,
        quoted("{'type':'CHECK','action':'want','namespace':'shop','service':'db','twin':true,"
               "'families':['IPv4','IPv6'],'firstFamily':'IPv6','ports':[{'port':80}],"
               "'settings':{'check':'none'},'targets':['192.0.2.1','2001:db8::1']}"));
    replica_flush(&replica, 0);
    endpoints = strstr(replica.out.p, "\"kind\":\"Endpoints\"");
    endpoints = scratch_copy(endpoints, strcspn(endpoints, "\n"));
    assert_non_null(strstr(endpoints, "2001:db8::1"));
    assert_null(strstr(endpoints, "192.0.2.1"));
}

TEST(past_the_limit_the_published_addresses_have_first_claim)
{
    begin("'settings':{'check':'none'},'targets':['192.0.2.3']");
    restart("'settings':{'check':'none'},'addressLimit':2," THREE);
    assert_string_equal(ready(), "1 3");
    assert_int_equal(events("LimitExceeded"), 1);
}

/* As restart, but with that --allow, and with a CHECK record of that action. */
static void restart_allowing(const char *ranges, const char *action, const char *members)
{
    const char *slice = echo();
    struct error err;

    replica_stop(&replica);
    replica_start(&replica, 1000);
    assert_true(allow_parse(ranges, &replica.monitor.context.allow, &err));
    replica_act(&replica, action, members);
    replica_see(&replica, slice);
    replica_flush(&replica, 0);
}

TEST(an_address_that_allow_refuses_leaves_without_waiting_for_the_other_targets)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(passes, is_replica, is_replica);
    restart_allowing("192.0.2.2/31", "want", scratch_printf(PRIMARY, ""));
    replica_flush(&replica, 1000);
    assert_non_null(replica.slice);
    assert_string_equal(ready(), "");
}

TEST(only_the_refused_address_leaves_while_a_first_lookup_is_awaited)
{
    begin("'settings':{},'targets':['192.0.2.1','192.0.2.2']");
    assert_string_equal(round_of(passes, passes, silence), "1 2");
    restart_allowing("192.0.2.2/31", "want", "'settings':{},'targets':['db.test']");
    assert_string_equal(ready(), "2");
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "2");
    resolve(3);
    assert_string_equal(report(3, passes), "3");
}

TEST(a_refused_address_does_not_end_the_wait_for_new_targets)
{
    begin("'settings':{},'targets':['192.0.2.1','192.0.2.2']");
    assert_string_equal(round_of(passes, passes, silence), "1 2");
    restart_allowing("192.0.2.2/31", "want", "'settings':{},'targets':['192.0.2.1','192.0.2.3']");
    replica_flush(&replica, 1000);
    assert_string_equal(ready(), "2");
    assert_string_equal(report(3, passes), "3");
}

TEST(a_pod_that_allow_refuses_leaves_during_the_wait_only_if_it_would_be_probed)
{
    const char *pods = "'pods':[" POD("a", "true") "],'targets':['192.0.2.2']";

    for (int is_probed = 0; is_probed <= 1; is_probed++) {
        const char *members =
            scratch_printf("'settings':{%s},%s", is_probed ? "'check':'tcp'" : "", pods);

        begin(members);
        assert_string_equal(round_of(passes, passes, silence), "1 2");
        restart_allowing("192.0.2.2", "want", members);
        if (is_probed)
            assert_string_equal(ready(), "2");
        else
            assert_null(replica.slice);
        stop(NULL);
    }
}

static const char borrowed_pod[] =
    "'borrowed':[{'item':0,'from':'shop/lender','name':'b','ports':[{'port':5432}],"
    "'endpoints':[{'addresses':['192.0.2.3'],'conditions':{'ready':true},"
    "'targetRef':{'kind':'Pod','name':'b','uid':'b'}}]}]";

TEST(a_probed_pod_that_allow_refuses_leaves_during_the_wait_and_a_borrowed_pod_stays)
{
    const char *members = scratch_printf(
        "'settings':{'check':'tcp'},'pods':[%s],'targets':['service:lender','192.0.2.2'],%s",
        POD("a", "true"), borrowed_pod);

    begin(members);
    report(1, passes);
    assert_string_equal(report(2, passes), "1 2 3");
    restart_allowing("192.0.2.2", "want", members);
    assert_string_equal(ready(), "2 3");
}

TEST(a_borrowed_pod_outside_allow_stays_until_the_probed_pod_that_replaces_it_has_a_verdict)
{
    begin(scratch_printf("'settings':{},'targets':['service:lender'],%s", borrowed_pod));
    assert_string_equal(ready(), "3");
    restart_allowing("192.0.2.1", "want",
                     "'settings':{'check':'tcp'},'pods':[" POD("a", "true") "]");
    assert_null(replica.slice);
    assert_string_equal(report(1, passes), "1");
}

TEST(a_withdrawal_takes_only_the_refused_addresses_out_of_each_subset)
{
    struct error err;

    replica_start(&replica, 1000);
    replica.monitor.context.rules.is_cosmos = true;
    assert_true(allow_parse("192.0.2.2/31", &replica.monitor.context.allow, &err));
    replica_act(&replica, "leave", "");
    replica_show(
        &replica, "live",
        quoted("{'apiVersion':'v1','kind':'Endpoints','metadata':{'namespace':'shop',"
               "'name':'db'},'subsets':["
               "{'notReadyAddresses':[{'ip':'192.0.2.2'}],'addresses':[{'ip':'192.0.2.1'}]},"
               "{'addresses':[{'ip':'192.0.2.4'}]},"
               "{'addresses':[{'ip':'192.0.2.3'},{'ip':'192.0.2.5'}]}]}"));
    replica_flush(&replica, 0);
    assert_int_equal(
        occurrences(&replica.out,
                    "'subsets':[{'notReadyAddresses':[{'ip':'192.0.2.2'}],'addresses':[]},"
                    "{'addresses':[{'ip':'192.0.2.3'}]}]"),
        1);
}

static const char *memory_on_slice(void)
{
    return json_string(json_at(json_tree(span_of(replica.slice)), "metadata.annotations"),
                       ANNOTATION_MEMORY);
}

TEST(a_withdrawal_leaves_the_labels_and_the_primarys_memory_on_the_slice)
{
    static const char *const actions[] = { "want", "leave" };

    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        const char *memory;

        begin(scratch_printf(PRIMARY, ""));
        round_of(on_timeline(7, 1), is_replica, is_replica);
        assert_string_equal(round_of(refused, on_timeline(7, 2), is_replica), "2");
        memory = memory_on_slice();
        assert_non_null(memory);
        restart_allowing("192.0.2.1,192.0.2.2", actions[i], scratch_printf(PRIMARY, ""));
        assert_null(strstr(replica.slice, "[\"192.0.2.3\"]"));
        assert_true(text_equal(memory_on_slice(), memory));
        assert_non_null(strstr(replica.slice, "\"" LABEL_SERVICE_NAME "\":\"db\""));
        stop(NULL);
    }
}

TEST(a_decision_on_the_endpoints_is_repeated_after_a_withdrawal_has_replaced_it)
{
    struct error err;

    replica_start(&replica, 1000);
    replica.monitor.context.rules.is_cosmos = true;
    assert_true(allow_parse("192.0.2.2", &replica.monitor.context.allow, &err));
    replica_want(&replica,
                 "'twin':true,'uid':'first','settings':{'check':'none'},'targets':['192.0.2.2']");
    replica_flush(&replica, 0);
    assert_int_equal(occurrences(&replica.out, "'ip':'192.0.2.2'"), 1);
    replica_want(&replica,
                 "'twin':true,'uid':'second','settings':{'check':'none'},'targets':['192.0.2.2']");
    replica_show(&replica, "live",
                 quoted("{'apiVersion':'v1','kind':'Endpoints','metadata':{'namespace':'shop',"
                        "'name':'db','annotations':{'endpoint-controller/enable':'true'}},"
                        "'subsets':[{'addresses':[{'ip':'192.0.2.1'}]}]}"));
    replica_flush(&replica, 0);
    assert_int_equal(occurrences(&replica.out, "'updateOnly':true"), 1);
    assert_int_equal(occurrences(&replica.out, "'ip':'192.0.2.2'"), 2);
}

TEST(a_slow_first_lookup_holds_up_no_target_of_a_new_service)
{
    begin("'settings':{},'targets':['192.0.2.1','db.test']");
    replica_flush(&replica, 1000);
    echo();
    assert_string_equal(report(1, passes), "1");
}

TEST(allow_holds_for_a_service_that_cannot_be_checked)
{
    begin("'settings':{'check':'none'}," THREE);
    restart_allowing("192.0.2.2/31", "leave", "");
    assert_string_equal(ready(), "2 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_edit_waits_for_a_prober_that_is_away, stop),
        cmocka_unit_test_teardown(one_hostname_makes_one_server_only_across_families, stop),
        cmocka_unit_test_teardown(
            one_address_and_port_is_published_once_and_ready_if_any_source_makes_it_so, stop),
        cmocka_unit_test_teardown(an_edit_makes_before_it_breaks, stop),
        cmocka_unit_test_teardown(
            targets_that_were_replaced_while_endpipe_was_down_stay_until_the_new_have_a_verdict,
            stop),
        cmocka_unit_test_teardown(
            replaced_targets_stay_through_a_restart_while_the_choice_waits_for_the_first_round,
            stop),
        cmocka_unit_test_teardown(the_order_of_names_causes_no_write_at_a_restart, stop),
        cmocka_unit_test_teardown(the_endpoints_of_a_dual_stack_service_list_its_first_family,
                                  stop),
        cmocka_unit_test_teardown(past_the_limit_the_published_addresses_have_first_claim, stop),
        cmocka_unit_test_teardown(
            an_address_that_allow_refuses_leaves_without_waiting_for_the_other_targets, stop),
        cmocka_unit_test_teardown(only_the_refused_address_leaves_while_a_first_lookup_is_awaited,
                                  stop),
        cmocka_unit_test_teardown(a_refused_address_does_not_end_the_wait_for_new_targets, stop),
        cmocka_unit_test(a_withdrawal_leaves_the_labels_and_the_primarys_memory_on_the_slice),
        cmocka_unit_test_teardown(
            a_decision_on_the_endpoints_is_repeated_after_a_withdrawal_has_replaced_it, stop),
        cmocka_unit_test(
            a_pod_that_allow_refuses_leaves_during_the_wait_only_if_it_would_be_probed),
        cmocka_unit_test_teardown(
            a_probed_pod_that_allow_refuses_leaves_during_the_wait_and_a_borrowed_pod_stays, stop),
        cmocka_unit_test_teardown(
            a_borrowed_pod_outside_allow_stays_until_the_probed_pod_that_replaces_it_has_a_verdict,
            stop),
        cmocka_unit_test_teardown(a_withdrawal_takes_only_the_refused_addresses_out_of_each_subset,
                                  stop),
        cmocka_unit_test_teardown(a_slow_first_lookup_holds_up_no_target_of_a_new_service, stop),
        cmocka_unit_test_teardown(allow_holds_for_a_service_that_cannot_be_checked, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
