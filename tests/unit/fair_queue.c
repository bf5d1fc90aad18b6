/* The order in which the fair queue gives out turns and places. */
#include "base/fair_queue.h"

#include "unit.h"

enum { MOST_JOBS = 4000 };

/* A job is named by two letters: its tenant's and its group's. */
static struct job {
    struct fair_item item;
    struct fair_share *group;
    char name[3];
} jobs[MOST_JOBS];

static size_t job_count, evictions;
static struct job *last_evicted;
static struct fair_queue queue;

static void note_eviction(struct fair_item *item)
{
    evictions++;
    last_evicted = OWNER_OF(item, struct job, item);
}

/* Returns the first of them. */
static struct job *add_like(const char *name, size_t count, struct fair_item item)
{
    for (size_t i = 0; i < count; i++) {
        struct job *job = &jobs[job_count++];

        *job = (struct job){ item,
                             fair_join(&queue, (char[]){ name[0], 0 }, name + 1),
                             { name[0], name[1] } };
        fair_add(job->group, &job->item);
    }
    return &jobs[job_count - count];
}

static struct job *add(const char *name, size_t count)
{
    return add_like(name, count, (struct fair_item){ 0 });
}

static struct job *next(void)
{
    struct fair_item *item = fair_next(&queue);

    return item ? OWNER_OF(item, struct job, item) : NULL;
}

static void start_all(void)
{
    for (int started = 0; next(); started++)
        assert_in_range(started, 0, MOST_JOBS);
}

static size_t count_in(enum fair_state state, const char *prefix)
{
    size_t count = 0;

    for (size_t i = 0; i < job_count; i++)
        if (jobs[i].item.state == state && strncmp(jobs[i].name, prefix, strlen(prefix)) == 0)
            count++;
    return count;
}

static int clean_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < job_count; i++) {
        fair_remove(&jobs[i].item);
        fair_leave(jobs[i].group);
    }
    assert_null(queue.all.children);
    assert_false(fair_has_waiting(&queue));
    queue = (struct fair_queue){ 0 };
    job_count = evictions = 0;
    return 0;
}

TEST(turns_go_by_tenant_and_then_by_group)
{
    add("ax", 100), add("ay", 100), add("az", 100), add("bx", 100);
    for (int i = 0; i < 60; i++)
        next();
    assert_int_equal(count_in(FAIR_IDLE, "b"), 30);
    assert_int_equal(count_in(FAIR_IDLE, "ax"), 10);
    assert_int_equal(count_in(FAIR_IDLE, "az"), 10);
}

TEST(a_newcomer_goes_first_but_has_saved_no_credit)
{
    add("ax", 500);
    for (int i = 0; i < 200; i++)
        next();
    add("bx", 100);
    assert_string_equal(next()->name, "bx");
    for (int i = 0; i < 40; i++)
        next();
    assert_in_range(count_in(FAIR_IDLE, "b"), 20, 22);
}

TEST(dear_turns_come_more_seldom)
{
    add("ax", 500), add("bx", 500);
    for (int i = 0; i < 110; i++) {
        const struct job *job = next();

        fair_charge(job->group, job->name[0] == 'a' ? 999 : 99);
    }
    assert_int_equal(count_in(FAIR_IDLE, "a"), 10);
}

TEST(a_group_is_served_in_order_with_urgent_items_first)
{
    struct job *plain = add("ax", 3);
    const struct job *urgent = add_like("ax", 1, (struct fair_item){ .is_urgent = true });

    fair_add(plain->group, &plain->item);
    fair_remove(&plain[1].item);
    assert_ptr_equal(next(), urgent);
    assert_ptr_equal(next(), &plain[0]);
    assert_ptr_equal(next(), &plain[2]);
    assert_null(next());
}

TEST(without_eviction_the_reserve_is_for_tenants_that_hold_little)
{
    queue = (struct fair_queue){ .places = 16, .reserve = 8 };
    add("ax", 10), add("ay", 10), start_all();
    assert_int_equal(count_in(FAIR_HOLDING, "ax"), 4);
    assert_int_equal(count_in(FAIR_HOLDING, "ay"), 4);
    add("bx", 20), start_all();
    assert_int_equal(count_in(FAIR_HOLDING, "b"), 4);
    add("cx", 1);
    assert_string_equal(next()->name, "cx");
}

TEST(one_place_goes_round)
{
    queue = (struct fair_queue){ .places = 1 };
    add("ax", 9), add("bx", 9), add("cx", 9);
    for (int i = 0; i < 9; i++) {
        struct job *job = next();

        assert_int_equal(job->name[0], "abc"[i % 3]);
        assert_null(next());
        fair_remove(&job->item);
    }
}

TEST(eviction_evens_out_tenants_and_then_groups)
{
    const struct job *oldest;

    queue = (struct fair_queue){ .places = 160, .reserve = 40, .evicted = note_eviction };
    oldest = add("ax", 200), start_all();
    assert_int_equal(count_in(FAIR_HOLDING, ""), 120);
    add("bx", 200), start_all();
    add("by", 200), start_all();
    add("cx", 200), start_all();
    assert_int_equal(count_in(FAIR_HOLDING, "a"), 40);
    assert_int_equal(count_in(FAIR_HOLDING, "bx"), 20);
    assert_int_equal(count_in(FAIR_HOLDING, "by"), 20);
    assert_int_equal(count_in(FAIR_HOLDING, "c"), 40);
    assert_int_equal(oldest->item.state, FAIR_HOLDING);
    for (const char *tenant = "abc"; *tenant; tenant++) {
        const struct job *small = add((char[]){ *tenant, 's', 0 }, 1);

        assert_ptr_equal(next(), small);
        assert_int_equal(last_evicted->name[0], *tenant);
        assert_null(next());
    }
}

TEST(a_brief_item_uses_the_reserve_however_many_others_wait)
{
    const struct job *brief;

    queue = (struct fair_queue){ .places = 8, .reserve = 2, .evicted = note_eviction };
    for (const char *tenant = "abcdefghijkl"; *tenant; tenant++)
        add((char[]){ *tenant, 'x', 0 }, 1);
    start_all();
    brief = add_like("zx", 1, (struct fair_item){ .is_brief = true });
    assert_ptr_equal(next(), brief);
    assert_int_equal(evictions, 0);
}

TEST(random_use_always_settles_within_the_places)
{
    uint64_t dice = 1;

    queue = (struct fair_queue){ .places = 64, .reserve = 16, .evicted = note_eviction };
    while (job_count < MOST_JOBS) {
        int64_t held = 0;

        dice = hash_number(0, dice);
        add_like((char[]){ "aaabbcde"[dice % 8], "xxyz"[dice / 8 % 4], 0 }, 1,
                 (struct fair_item){ .weight = dice / 32 % 5, .is_brief = dice / 256 % 2 });
        for (uint64_t i = 0; i < 3; i++)
            fair_remove(&jobs[hash_number(dice, i) % job_count].item);
        start_all();
        for (size_t i = 0; i < job_count; i++)
            if (jobs[i].item.state == FAIR_HOLDING)
                held += jobs[i].item.weight ? jobs[i].item.weight : 1;
        assert_in_range(held, 0, 64);
    }
    assert_true(evictions > 0);
}

#define CLEAN_TEST(name) cmocka_unit_test_teardown(name, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(turns_go_by_tenant_and_then_by_group),
        CLEAN_TEST(a_newcomer_goes_first_but_has_saved_no_credit),
        CLEAN_TEST(dear_turns_come_more_seldom),
        CLEAN_TEST(a_group_is_served_in_order_with_urgent_items_first),
        CLEAN_TEST(without_eviction_the_reserve_is_for_tenants_that_hold_little),
        CLEAN_TEST(one_place_goes_round),
        CLEAN_TEST(eviction_evens_out_tenants_and_then_groups),
        CLEAN_TEST(a_brief_item_uses_the_reserve_however_many_others_wait),
        CLEAN_TEST(random_use_always_settles_within_the_places),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
