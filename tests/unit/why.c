/* The pure parts of why: a pod's trouble, a Service's name, and what an edit changed. */
#include "unit.h"

#include "k8s/derived.h"
#include "k8s/fields.h"
#include "why/compare/edit.h"
#include "why/compare/merge.h"
#include "why/path/command.h"
#include "why/path/pod_trouble.h"
#include "why/path/wording.h"

static const cJSON *tree(const char *text)
{
    const cJSON *json = json_parse(span_of(quoted(text)), NULL);

    assert_non_null(json);
    return json;
}

static struct pod_trouble trouble_with(const char *spec, const char *status)
{
    return pod_trouble_of(tree(scratch_printf(
        "{'spec':{'nodeName':'n'%s},'status':{'phase':'Running',%s}}", spec, status)));
}

TEST(a_crash_outranks_a_neighbour_that_only_fails_its_probe)
{
    const struct pod_trouble trouble =
        trouble_with("", "'containerStatuses':[{'name':'proxy','state':{'running':{}}},"
                         "{'name':'app','restartCount':1,'state':{'terminated':{'exitCode':3}}}]");

    assert_string_equal(trouble.sentence, "container app has ended: exit 3; 1 restart");
    assert_string_equal(trouble.summary, "container app has ended: exit 3");
}

TEST(an_init_container_that_is_done_is_not_blamed)
{
    assert_string_equal(
        trouble_with(",'containers':[{'name':'app','startupProbe':{'grpc':{'port':9}}}]",
                     "'initContainerStatuses':[{'name':'i','state':{'terminated':{'exitCode':0}}}],"
                     "'containerStatuses':[{'name':'app','started':false,'state':{'running':{}}}]")
            .sentence,
        "container app runs, but its startup probe does not pass");
}

TEST(a_gate_that_is_false_gives_its_reason)
{
    assert_string_equal(
        trouble_with(",'readinessGates':[{'conditionType':'lb'}]",
                     "'conditions':[{'type':'lb','status':'False','reason':'Slow'}]")
            .sentence,
        "the containers are ready, but the readiness gate lb is False (Slow)");
}

TEST(a_stream_without_detail_blames_no_scheduler)
{
    assert_int_equal(
        pod_trouble_of(tree("{'spec':{'containers':[{}]},'status':{'phase':'Pending'}}")).type,
        CAUSE_NONE);
}

static const char *meaning_of(char *word)
{
    struct question name = { 0 };
    struct error err;

    if (!question_parse(&name, &word, 1, "here", &err))
        return "refused";
    return scratch_printf("%s %s/%s", name.literal ? name.literal : "-", name.namespace, name.name);
}

TEST(names_are_read_as_kubectl_users_type_them)
{
    assert_string_equal(meaning_of("web"), "- here/web");
    assert_string_equal(meaning_of("shop/web"), "- shop/web");
    assert_string_equal(meaning_of("services/web"), "services here/web");
    assert_string_equal(meaning_of("svc/web.shop"), "- shop/web");
    assert_string_equal(meaning_of("web.shop.svc.cluster.local:80"), "- shop/web");
    assert_string_equal(meaning_of("web.example.com"), "refused");
    assert_string_equal(meaning_of("a/b/c"), "refused");
    assert_string_equal(meaning_of("/web"), "refused");
}

TEST(an_edit_names_what_changed_came_and_went)
{
    assert_string_equal(
        edit_describe(tree("{'spec':{'selector':{'app':'web','tier':'a'}}}"),
                      tree("{'spec':{'selector':{'app':'wbe'},'type':'NodePort'}}")),
        "the Service was edited: spec.selector.app from web to wbe; "
        "spec.selector.tier removed (it was a); spec.type set to NodePort");
}

TEST(a_long_message_keeps_its_last_words)
{
    const char *brief =
        message_after_colon(scratch_printf("failed to pull %0500d: connection refused\n", 0));

    assert_in_range(strlen(brief), 50, 260);
    assert_non_null(strstr(brief, ": failed to pull ... "));
    assert_string_equal(strrchr(brief, ':'), ": connection refused");
}

TEST(a_word_for_the_shell_stays_one_word)
{
    assert_string_equal(shell_quoted("arn:aws:eks/prod-1"), "arn:aws:eks/prod-1");
    assert_string_equal(shell_quoted("a b;$(c)'"), "'a b;$(c)'\\'''");
    assert_string_equal(shell_quoted(""), "''");
}

TEST(numbers_in_names_sort_by_value)
{
    assert_true(text_compare_naturally("web-2", "web-10") < 0);
    assert_true(text_compare_naturally("web-10a", "web-10") > 0);
    assert_int_equal(text_compare_naturally("web-10", "web-10"), 0);
}

static const char *recorded_container(const char *members)
{
    struct buf out = { 0 };

    json_open(&out, NULL, '{');
    derive_from_container(tree(scratch_printf("{%s}", members)), &out);
    json_close(&out, '}');
    return buf_to_scratch(&out);
}

TEST(a_recording_keeps_the_digest_and_the_port_of_a_host_but_no_word)
{
    assert_string_equal(
        recorded_container("'env':[{'name':'URL','value':'pg://me:4321@db.shop:5432/x?key=k'}],"
                           "'args':['--bind','localhost:81']"),
        quoted(scratch_printf("{'derivedHosts':[{'digest':'%s','port':5432},{'digest':'%s',"
                              "'port':81}],'derivedLoopbacks':[{'port':81}]}",
                              host_digest("db", "shop"), host_digest("localhost", NULL))));
}

TEST(a_login_that_looks_like_a_host_leaves_no_trace)
{
    assert_string_equal(recorded_container("'env':[{'name':'SERVER_PASSWORD','value':'word'},"
                                           "{'name':'BASIC_AUTH','value':'me:4321'},"
                                           "{'name':'X','value':'me:4321abc'}],"
                                           "'args':['curl -u me:4321','--token','me:4321']"),
                        "{}");
}

static void assert_same_json(const cJSON *actual, const char *expected)
{
    if (!cJSON_Compare(actual, tree(expected), true))
        fail_msg("%s is not %s", json_print(actual), expected);
}

TEST(a_manifest_keeps_what_the_server_assigned_and_drops_a_stale_verdict)
{
    const cJSON *live = tree("{'metadata':{'uid':'u','labels':{'old':'1'}},'spec':{'replicas':3,"
                             "'port':1},'status':{'conditions':[1],'addresses':[2]}}");

    assert_same_json(merged_object(live, tree("{'metadata':{},'spec':{'port':2},'status':{}}")),
                     "{'metadata':{'uid':'u'},'spec':{'port':2,'replicas':3},"
                     "'status':{'addresses':[2]}}");
    assert_same_json(json_get(merged_object(live, tree("{'spec':{'port':1}}")), "status"),
                     "{'conditions':[1],'addresses':[2]}");
}

TEST(a_replaced_pod_keeps_what_its_old_template_did_not_give_it)
{
    assert_same_json(
        merged_pod(tree("{'metadata':{'name':'p','labels':{'v':'1','role':'primary'}},'spec':{"
                        "'nodeName':'n','containers':[{'name':'old'},{'name':'proxy'}]}}"),
                   tree("{'metadata':{'labels':{'v':'1'}},'spec':{'containers':[{'name':'old'}]}}"),
                   tree("{'metadata':{'name':'x','labels':{'w':'2'}},"
                        "'spec':{'containers':[{'name':'new'}]}}")),
        "{'metadata':{'name':'p','labels':{'w':'2','role':'primary'}},'spec':{'nodeName':'n',"
        "'containers':[{'name':'new'},{'name':'proxy'}]}}");
}

TEST(no_part_of_a_password_is_taken_for_a_host)
{
    assert_string_equal(recorded_container("'env':[{'name':'DB_PASSWORD','value':'p@ssword'},"
                                           "{'name':'API_TOKEN','value':'ab+cd//ef'},"
                                           "{'name':'SECRET_KEY_BASE','value':'ab!cd:4321'},"
                                           "{'name':'SERVER_SALT','value':'word'},"
                                           "{'name':'PEPPER','value':'p@ss+ab//cd'},"
                                           "{'name':'ADMIN_PASS','value':'ab!cd:4321'}],"
                                           "'args':['--password','p@ss','--token=t@ken',"
                                           "'run --secret s@cret']"),
                        "{}");
}

TEST(a_host_beside_a_password_is_still_found)
{
    static const char *const settings[] = {
        "'env':[{'name':'DSN','value':'password=p@ss;server=db:5432'}]",
        "'env':[{'name':'DB_SECRET','value':'pg://user:p@ss@db:5432'}]",
        "'args':['run --password p@ss db:5432']",
        "'env':[{'name':'TOKEN_SERVICE_ADDR','value':'db:5432'}]",
        "'args':['--no-auth','jdbc:pg://db:5432']",
    };

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        assert_string_equal(recorded_container(settings[i]),
                            quoted(scratch_printf("{'derivedHosts':[{'digest':'%s','port':5432}]}",
                                                  host_digest("db", NULL))));
}

static const char *recorded(const char *kind, const char *members)
{
    struct scan s = scan_on(span_of(quoted(scratch_printf("{%s}", members))));
    struct buf out = { 0 };

    filter_object(
        &s, &(struct filter){ "v1", kind, fields_in_detail(KIND_OTHER, kind, DETAIL_REASONS) },
        &out);
    return buf_to_scratch(&out);
}

TEST(a_recording_has_no_credential_that_a_route_matches_on)
{
    const char *route = recorded(
        "HTTPRoute",
        "'spec':{'rules':[{'matches':[{'method':'PUT',"
        "'headers':[{'name':'Authorization','value':'MARKER'},{'name':'version','value':'two'}],"
        "'queryParams':[{'name':'api_key','value':'MARKER'}]}]}]}");

    assert_same_json(
        json_at(json_tree(span_of(route)), "spec.rules")->child,
        "{'matches':[{'method':'PUT','headers':[{'name':'Authorization','value':'(not recorded)'},"
        "{'name':'version','value':'two'}],'queryParams':[{'name':'api_key','value':'(not "
        "recorded)'}]}]}");
    route =
        recorded("IngressRoute",
                 "'spec':{'routes':[{'match':'Header(`Host`,`MARKER`) && "
                 "(Host(`a.example`) || HostRegexp(`(b|c).example`)) && Query(`k`,`MARKER`)'}]}");
    assert_same_json(json_at(json_tree(span_of(route)), "spec.routes"),
                     "[{'derivedMatch':'Host(`a.example`)HostRegexp(`(b|c).example`)'}]");
}

TEST(a_recorded_event_tells_which_object_was_not_found_and_has_none_of_its_text)
{
    const char *event = recorded("Event", "'message':'MARKER : secret \\'cert\\' not found'");

    assert_null(strstr(event, "MARKER"));
    assert_null(strstr(event, "cert"));
    assert_string_equal(event_missing_object(json_tree(span_of(event))),
                        object_digest("Secret", "cert"));
    assert_null(event_missing_object(tree("{'message':'secret \\'cert\\' is forbidden'}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_outranks_a_neighbour_that_only_fails_its_probe),
        cmocka_unit_test(an_init_container_that_is_done_is_not_blamed),
        cmocka_unit_test(a_gate_that_is_false_gives_its_reason),
        cmocka_unit_test(a_stream_without_detail_blames_no_scheduler),
        cmocka_unit_test(names_are_read_as_kubectl_users_type_them),
        cmocka_unit_test(an_edit_names_what_changed_came_and_went),
        cmocka_unit_test(a_long_message_keeps_its_last_words),
        cmocka_unit_test(a_word_for_the_shell_stays_one_word),
        cmocka_unit_test(numbers_in_names_sort_by_value),
        cmocka_unit_test(a_recording_keeps_the_digest_and_the_port_of_a_host_but_no_word),
        cmocka_unit_test(a_login_that_looks_like_a_host_leaves_no_trace),
        cmocka_unit_test(no_part_of_a_password_is_taken_for_a_host),
        cmocka_unit_test(a_host_beside_a_password_is_still_found),
        cmocka_unit_test(a_manifest_keeps_what_the_server_assigned_and_drops_a_stale_verdict),
        cmocka_unit_test(a_replaced_pod_keeps_what_its_old_template_did_not_give_it),
        cmocka_unit_test(a_recording_has_no_credential_that_a_route_matches_on),
        cmocka_unit_test(
            a_recorded_event_tells_which_object_was_not_found_and_has_none_of_its_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
