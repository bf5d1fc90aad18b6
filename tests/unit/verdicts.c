/* What k8s-apply makes of ep-health's verdicts when a primary steps down. */
#include "unit.h"

#include "apply/state/verdicts.h"

#define READY "'state':'ready','healthy':true,'reason':'ok','latest':'ok'"
#define BARRED "'state':'not-ready','healthy':false,'reason':'stale-primary','latest':'ok'"
#define DOWN(reason)                                                                               \
    "'state':'not-ready','healthy':false,'reason':'" reason "','latest':'" reason "'"

static struct verdicts verdicts;
static int64_t now_ms;

static void tell(const char *type, const char *members)
{
    const struct record record = record_of(
        scratch_printf("{'type':'%s','namespace':'shop','service':'db',%s}", type, members));

    verdicts_update(&verdicts, &record, now_ms);
}

static bool waits_after(int64_t wait_ms)
{
    return verdicts_await_successor(verdicts_find(&verdicts, "shop/db"), now_ms += wait_ms);
}

/* Returns whether the Service's writes then wait. */
static bool verdict(int target, const char *members)
{
    tell("VERDICT", scratch_printf("'address':'192.0.2.%d',%s", target, members));
    return waits_after(0);
}

static int forget(void **state)
{
    (void)state;
    verdicts_free(&verdicts);
    return 0;
}

/* The first target is the primary, and the second is its replica. */
static void begin(void)
{
    forget(NULL);
    now_ms = 1000;
    tell("STATUS", "'checked':true,'primaries':1");
    assert_false(verdict(2, DOWN("replica")));
    assert_false(verdict(1, READY));
}

TEST(a_successor_ends_the_wait_at_once)
{
    begin();
    assert_true(verdict(1, DOWN("replica")));
    assert_false(verdict(2, READY));
}

TEST(the_wait_lasts_half_a_second_whatever_is_said_meanwhile)
{
    begin();
    assert_true(verdict(1, DOWN("status")));
    assert_true(waits_after(499));
    assert_true(verdict(1, DOWN("status")));
    assert_true(verdict(2, DOWN("replica")));
    assert_false(waits_after(1));
}

TEST(a_server_that_may_take_writes_is_withdrawn_with_no_wait)
{
    begin();
    assert_false(verdict(1, BARRED));
    begin();
    assert_false(verdict(1, DOWN("starting"))); /* it may come up empty at any moment */
    begin();
    assert_true(verdict(1, DOWN("replica")));
    assert_false(verdict(1, BARRED));
    assert_false(verdict(1, DOWN("replica")));
    begin();
    assert_true(verdict(1, DOWN("replica")));
    assert_false(verdict(2, READY));
    assert_false(verdict(2, BARRED));
}

TEST(nothing_waits_where_no_successor_can_come)
{
    begin();
    verdict(2, "'state':'gone'");
    assert_false(verdict(1, DOWN("replica")));
    begin();
    tell("STATUS", "'checked':true,'role':'replica'");
    assert_false(verdict(1, DOWN("primary")));
    assert_false(verdicts_await_successor(NULL, now_ms));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_successor_ends_the_wait_at_once),
        cmocka_unit_test(the_wait_lasts_half_a_second_whatever_is_said_meanwhile),
        cmocka_unit_test(a_server_that_may_take_writes_is_withdrawn_with_no_wait),
        cmocka_unit_test(nothing_waits_where_no_successor_can_come),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
