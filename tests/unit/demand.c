/* Which Services make k8s-watch watch pods and Nodes, and which keys count as nearly ours. */
#include "unit.h"

#include "base/typo.h"
#include "k8s/prefix.h"
#include "watch/demand.h"

#define ENABLED "'endpoint-controller/enable':'true',"
#define SELECTS "'endpoint-controller/selector':'app=db'"
#define LISTS "'endpoint-controller/targets':'192.0.2.11'"

static bool watched[KIND_COUNT];

static void note(enum kind kind, const char *namespace, bool needed)
{
    assert_true(text_equal(namespace, kind == KIND_POD ? "shop" : NULL));
    assert_int_not_equal(watched[kind], needed);
    watched[kind] = needed;
}

static struct demands demands = { note };

/* NULL annotations delete the object. Returns whether pods are watched afterwards. */
static bool show(enum kind kind, const char *namespace, const char *name, const char *annotations)
{
    const struct identity id = object_named(kind, namespace, name, NULL);
    const char *text =
        scratch_printf("{'metadata':{'annotations':{%s}},'spec':{'ports':[{'port':80}]}}",
                       annotations ? annotations : "");

    demands_update(&demands, &id, span_of(annotations ? quoted(text) : NULL));
    return watched[KIND_POD];
}

static bool service(const char *annotations)
{
    return show(KIND_SERVICE, "shop", "db", annotations);
}

static bool lease(const char *annotations)
{
    return show(KIND_LEASE, "home", "settings.shop.db", annotations);
}

TEST(pods_stay_watched_through_any_mistake_and_no_longer)
{
    static const char *const mistakes[] = {
        ENABLED "'endpoint-controller/selecter':'app=db'",
        "'endpoint-controller/enable':'yes'," SELECTS,
        "'endpoints-controller/enable':'true'," SELECTS,
        "'endpoint-controller/enable':'true'",
        ENABLED LISTS ",'endpoint-controller/rise':'x'",
    };
    static const char *const ends[] = { "'endpoint-controller/enable':'false'," SELECTS, SELECTS,
                                        "", ENABLED LISTS, NULL };

    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_true(service(ENABLED SELECTS));
        assert_true(service(mistakes[i]));
        assert_false(service(ends[i]));
    }
    assert_null(demands.by_service);
}

TEST(after_a_restart_the_lease_says_what_the_last_good_settings_select)
{
    const char *mistake = "'endpoint-controller/enable':'true'";

    assert_false(lease(ENABLED SELECTS));
    assert_true(service(mistake));
    assert_true(lease(NULL));
    assert_false(service(NULL));

    assert_false(service(mistake));
    assert_false(lease(ENABLED "'endpoint-controller/node-selector':'*'"));
    assert_true(watched[KIND_NODE]);
    service(ENABLED LISTS);
    assert_false(watched[KIND_NODE]);
    lease(NULL);
    assert_null(demands.by_service);
}

TEST(a_short_name_may_have_one_slip_and_a_long_one_two)
{
    static const char *const near[][2] = {
        { "rol", "role" },       { "rloe", "role" },       { "Role", "role" },
        { "enabled", "enable" }, { "tragest", "targets" }, { "check_Path", "check-path" },
    };
    static const char *const far[][2] = {
        { "note", "role" }, { "table", "enable" }, { "max-age", "max-lag" }, { "", "role" }
    };

    for (size_t i = 0; i < COUNT_OF(near); i++)
        assert_true(is_nearly(near[i][0], near[i][1]));
    for (size_t i = 0; i < COUNT_OF(far); i++)
        assert_false(is_nearly(far[i][0], far[i][1]));
    assert_int_equal(edit_distance("rloe", "role"), 2);
}

TEST(a_misspelt_prefix_is_recognised_and_another_project_s_is_not)
{
    static const char *const ours[] = {
        "endpoint-controller/role", "endpoint-controler/role",     "endpoints-controller/role",
        "endpoint-controller.role", "endpointcontroller/role",     "Endpoint-Controller/role",
        "endpoint-controller-role", "endpoint-controller.io/role",
    };
    static const char *const theirs[] = { "role", "endpoint-controller", "ingress-controller/role",
                                          "endpointslice-controller.k8s.io/role",
                                          "kubectl.kubernetes.io/last-applied-configuration" };

    for (size_t i = 0; i < COUNT_OF(ours); i++)
        assert_true(span_is(name_after_our_prefix(span_of(ours[i])), "role"));
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        assert_false(has_our_prefix_nearly(span_of(theirs[i])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_stay_watched_through_any_mistake_and_no_longer),
        cmocka_unit_test(after_a_restart_the_lease_says_what_the_last_good_settings_select),
        cmocka_unit_test(a_short_name_may_have_one_slip_and_a_long_one_two),
        cmocka_unit_test(a_misspelt_prefix_is_recognised_and_another_project_s_is_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
