/* The rules of a Lease. */
#include "unit.h"

#include "apply/lease/election.h"

static struct span lease(const char *holder, int renewal)
{
    return span_of(
        quoted(scratch_printf("{'metadata':{'resourceVersion':'7'},'spec':{'holderIdentity':'%s','"
                              "leaseDurationSeconds':15,'leaseTransitions':3,'renewTime':'%d'}}",
                              holder, renewal)));
}

static struct election election = { "ns", "lead", "us", .duration_ms = 15000 };

TEST(a_term_runs_from_the_last_change_seen_on_our_own_clock)
{
    assert_true(election_see(&election, lease("them", 1), 1000));
    assert_false(election_see(&election, lease("them", 1), 15000));
    assert_false(election_is_open(&election, 15999));
    assert_true(election_is_open(&election, 16000));
    assert_true(election_see(&election, lease("them", 2), 15500));
    assert_false(election_is_open(&election, 16000));
}

TEST(a_deleted_lease_does_not_end_the_term_but_a_released_one_does)
{
    election_see(&election, lease("them", 3), 1000);
    election_see_none(&election);
    assert_false(election_is_open(&election, 2000));
    election_see(&election, lease("", 4), 2000);
    assert_true(election_is_open(&election, 2000));
}

TEST(a_claim_carries_the_version_and_counts_only_a_change_of_holder)
{
    const cJSON *claim;

    election_see(&election, lease("them", 5), 1000);
    claim = json_parse(span_of(election_claim(&election, 0)), NULL);
    assert_string_equal(json_text(json_get(claim, "metadata"), "resourceVersion"), "7");
    assert_string_equal(json_text(json_get(claim, "spec"), "holderIdentity"), "us");
    assert_int_equal(json_int(json_get(claim, "spec"), "leaseTransitions", 0), 4);
    election_see(&election, lease("us", 6), 2000);
    claim = json_parse(span_of(election_claim(&election, 0)), NULL);
    assert_int_equal(json_int(json_get(claim, "spec"), "leaseTransitions", 0), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_term_runs_from_the_last_change_seen_on_our_own_clock),
        cmocka_unit_test(a_deleted_lease_does_not_end_the_term_but_a_released_one_does),
        cmocka_unit_test(a_claim_carries_the_version_and_counts_only_a_change_of_holder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
