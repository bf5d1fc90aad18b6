/* Whose connections ep-health asks to have closed. */
#include "scenario.h"

static const char *connections_of(int target)
{
    const cJSON *slice = json_tree(span_of(replica.slice));
    const struct offers offers = offers_read(slice);

    for (size_t i = 0; i < offers.count; i++)
        if (strcmp(offers.items[i].endpoint.address, scratch_printf("192.0.2.%d", target)) == 0)
            return connections_name(
                connections_word(connection_notes_read(json_at(slice, "metadata.annotations")),
                                 &offers.items[i].endpoint));
    return "absent";
}

TEST(a_silent_primary_keeps_its_connections_until_it_is_replaced_even_across_a_restart)
{
    const char *want = scratch_printf(PRIMARY, ",'all-down':'empty'"), *before;

    begin(want);
    round_of(passes, is_replica, is_replica);
    for (int i = 0; i < 3; i++)
        round_of(silence, is_replica, is_replica);
    assert_string_equal(ready(), "");
    assert_string_equal(connections_of(1), "keep");
    assert_string_equal(connections_of(2), "close");
    before = connections_of(1);
    restart(want);
    replica_flush(&replica, 1000);
    assert_string_equal(connections_of(1), before);
    round_of(silence, is_replica, is_replica);
    assert_string_equal(round_of(silence, passes, is_replica), "2");
    assert_string_equal(connections_of(1), "close");
    assert_int_equal(occurrences(&replica.out, "'unset':['" ANNOTATION_CONNECTIONS) > 0, true);
}

TEST(only_a_no_closes_the_connections_of_a_drained_target)
{
    begin("'settings':{'fall':'1'}," THREE);
    round_of(passes, passes, passes);
    edit("'settings':{'fall':'1'},'drain':' 192.0.2.1 '," THREE);
    assert_string_equal(connections_of(1), "drained");
    assert_null(strstr(replica.slice, ANNOTATION_CONNECTIONS));
    report(1, silence);
    assert_string_equal(connections_of(1), "drained");
    report(1, refused);
    assert_string_equal(connections_of(1), "close");
}

#define BORROWED(last, ready, more)                                                                \
    "{'item':0,'from':'shop/lender','name':'" last "','ports':[{'port':5432}]," more               \
    "'endpoints':[{'addresses':['192.0.2." last "'],'conditions':{'ready':" ready "}}]}"

TEST(a_target_that_is_drained_in_another_service_keeps_its_connections_here)
{
    begin("'settings':{},'targets':['service:lender'],'borrowed':[" BORROWED(
        "1", "false", "'connections':'drained',") "," BORROWED("2", "false",
                                                               "") "," BORROWED("3", "true",
                                                                                "") "]");
    assert_string_equal(connections_of(1), "drained");
    assert_string_equal(connections_of(2), "close");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(
            a_silent_primary_keeps_its_connections_until_it_is_replaced_even_across_a_restart,
            stop),
        cmocka_unit_test_teardown(only_a_no_closes_the_connections_of_a_drained_target, stop),
        cmocka_unit_test_teardown(
            a_target_that_is_drained_in_another_service_keeps_its_connections_here, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
