/* Who may have how much of the budget. */
#include "unit.h"

#include "compute/jobs/targets/budget.h"

enum { TOTAL = 64 << 20, UNIT = 4096 };

static const struct cost unit = { UNIT, 0 };
static struct account *woken[4];
static size_t woken_count;

static size_t spend_all(struct account *account, enum spending spending)
{
    while (account_spend(account, unit, spending) == REFUSED_NOTHING)
        ;
    return account->used.memory;
}

static void note_woken(struct account *account)
{
    woken[woken_count++] = account;
}

static void close_all(struct budget *budget, struct account *accounts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        account_close(&accounts[i]);
    assert_int_equal(budget->held, 0);
    assert_null(budget->shares);
    assert_null(budget->waiting);
}

TEST(each_greedy_namespace_gets_half_of_what_is_left)
{
    struct budget budget = { .total = TOTAL };
    struct account accounts[4];

    account_open(&accounts[0], &budget, "a");
    account_open(&accounts[1], &budget, "a");
    account_open(&accounts[2], &budget, "b");
    account_open(&accounts[3], &budget, "c");
    assert_int_equal(spend_all(&accounts[0], FOR_NEW), TOTAL / 2);
    assert_int_equal(spend_all(&accounts[1], FOR_NEW), 0);
    assert_int_equal(spend_all(&accounts[2], FOR_NEW), TOTAL / 4);
    assert_int_equal(spend_all(&accounts[3], FOR_NEW), TOTAL / 8);
    close_all(&budget, accounts, 4);
}

TEST(what_is_published_fits_again_in_any_order)
{
    struct budget budget = { .total = TOTAL };
    struct account accounts[3];

    for (size_t i = 0; i < 3; i++) {
        account_open(&accounts[i], &budget, scratch_printf("n%zu", i));
        account_reserve(&accounts[i], TOTAL / 8 << i);
    }
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(spend_all(&accounts[i], FOR_NEW), TOTAL / 8 << i);
    close_all(&budget, accounts, 3);
}

TEST(a_record_has_its_own_limit_however_much_memory_is_free)
{
    struct budget budget = { .total = TOTAL };
    struct account account;

    account_open(&account, &budget, "a");
    assert_int_equal(account_spend(&account, (struct cost){ 1, MAX_CHECK_BYTES }, FOR_NEW),
                     REFUSED_NOTHING);
    assert_int_equal(account_spend(&account, (struct cost){ 1, 1 }, FOR_PUBLISHED),
                     REFUSED_TOO_LARGE);
    close_all(&budget, &account, 1);
}

TEST(a_rolling_update_keeps_its_room_and_a_real_shrinking_wakes_the_oldest_first)
{
    struct budget budget = { .total = TOTAL };
    struct account accounts[3];

    for (size_t i = 0; i < 3; i++)
        account_open(&accounts[i], &budget, "a");
    spend_all(&accounts[0], FOR_NEW);
    account_wait(&accounts[2], unit);
    account_wait(&accounts[1], unit);
    account_refund(&accounts[0], (struct cost){ TOTAL / 8, 0 });
    account_trim(&accounts[0], TRIM_BUT_SLACK);
    budget_wake(&budget, note_woken);
    assert_int_equal(woken_count, 0);
    assert_int_equal(spend_all(&accounts[0], FOR_NEW), TOTAL / 2);

    account_refund(&accounts[0], (struct cost){ TOTAL / 4, 0 });
    account_trim(&accounts[0], TRIM_BUT_SLACK);
    budget_wake(&budget, note_woken);
    assert_int_equal(woken_count, 2);
    assert_ptr_equal(woken[0], &accounts[2]);
    close_all(&budget, accounts, 3);
}

TEST(spare_room_never_takes_more_than_a_quarter)
{
    struct budget budget = { .total = TOTAL };
    struct account accounts[200];

    for (size_t i = 0; i < COUNT_OF(accounts); i++) {
        account_open(&accounts[i], &budget, scratch_printf("n%zu", i % 7));
        account_spend(&accounts[i], (struct cost){ account_spare(&accounts[i]), 0 }, FOR_NEW);
    }
    assert_in_range(budget.held, TOTAL / 5, TOTAL / 4);
    close_all(&budget, accounts, COUNT_OF(accounts));
}

static void play(struct account *account, uint64_t dice)
{
    const struct cost cost = { (dice >> 8) % (TOTAL / 8), 0 };
    const size_t used = account->used.memory;

    switch (dice % 6) {
    case 0:
        account_reserve(account, cost.memory);
        break;
    case 1:
        account_refund(account, (struct cost){ cost.memory % (used + 1), 0 });
        break;
    case 2:
        account_trim(account, dice & 8 ? TRIM_ALL : TRIM_BUT_SLACK);
        break;
    default:
        if (account_spend(account, cost, dice % 6 == 3 ? FOR_PUBLISHED : FOR_NEW) ==
            REFUSED_NOTHING)
            break;
        assert_int_equal(account->used.memory, used);
        assert_true(used + cost.memory > account->held);
    }
}

TEST(in_random_histories_the_total_holds_and_nobody_loses_room_to_another)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct budget budget = { .total = TOTAL };
        struct account accounts[12];
        size_t held[COUNT_OF(accounts)] = { 0 };

        for (size_t i = 0; i < COUNT_OF(accounts); i++)
            account_open(&accounts[i], &budget, scratch_printf("n%zu", i % 4));
        for (uint64_t step = 0; step < 300; step++) {
            const size_t actor = hash_number(seed, 2 * step) % COUNT_OF(accounts);
            size_t sum = 0;

            play(&accounts[actor], hash_number(seed, 2 * step + 1));
            held[actor] = accounts[actor].held;
            for (size_t i = 0; i < COUNT_OF(accounts); sum += held[i++]) {
                assert_int_equal(accounts[i].held, held[i]);
                assert_true(accounts[i].used.memory <= held[i]);
            }
            assert_int_equal(budget.held, sum);
            assert_true(sum <= TOTAL);
        }
        close_all(&budget, accounts, COUNT_OF(accounts));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_greedy_namespace_gets_half_of_what_is_left),
        cmocka_unit_test(what_is_published_fits_again_in_any_order),
        cmocka_unit_test(a_record_has_its_own_limit_however_much_memory_is_free),
        cmocka_unit_test(
            a_rolling_update_keeps_its_room_and_a_real_shrinking_wakes_the_oldest_first),
        cmocka_unit_test(spare_room_never_takes_more_than_a_quarter),
        cmocka_unit_test(in_random_histories_the_total_holds_and_nobody_loses_room_to_another),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
