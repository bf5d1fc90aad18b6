/* Packing endpoints into slices. */
#include "unit.h"

#include "slices/reconciler.h"

static struct buf out;
static struct emitter emitter = { .out = &out, .may_remove = true };
static struct reconciler *reconciler;
static struct slice_set *slices;

static void put(unsigned number, bool ready)
{
    static const struct port http = { "http", "TCP", NULL, 80 };

    slice_set_put(slices, number,
                  &(struct endpoint){ .address = scratch_printf("192.0.2.%u", number),
                                      .ready = tristate_of(ready) },
                  (struct ports){ &http, 1 });
}

/* How many records of this type a flush writes. */
static size_t flush(const char *type)
{
    buf_cut(&out, 0);
    reconciler_flush(reconciler);
    return occurrences(&out, scratch_printf("'type':'%s'", type));
}

/* A new reconciler, with slices of at most three, that wants this many endpoints. */
static void begin(unsigned count)
{
    if (reconciler)
        reconciler_free(reconciler);
    reconciler = reconciler_new(&(struct reconciler_rules){ .manager = "us",
                                                            .owner_kind = KIND_SERVICE,
                                                            .max_endpoints = 3 },
                                &emitter);
    slices = slice_set_open(reconciler, "shop", "web");
    slice_set_want(slices, &(struct slice_template){ .owner_uid = "u",
                                                     .placeholders = FAMILY_BIT(FAMILY_IPV4) });
    for (unsigned i = 1; i <= count; i++)
        put(i, true);
}

TEST(one_endpoints_change_is_one_slice)
{
    begin(7);
    assert_int_equal(flush("APPLY"), 3);
    put(5, true);
    assert_int_equal(flush("APPLY"), 0);
    put(5, false);
    assert_int_equal(flush("APPLY"), 1);
    assert_int_equal(occurrences(&out, "'addresses'"), 3);
}

TEST(an_emptied_slice_is_removed_unless_it_is_the_last)
{
    begin(4);
    flush("APPLY");
    slice_set_drop(slices, 4);
    assert_int_equal(flush("REMOVE"), 1);
    for (unsigned i = 1; i <= 3; i++)
        slice_set_drop(slices, i);
    assert_int_equal(flush("REMOVE"), 0);
    assert_int_equal(occurrences(&out, "'endpoints':[]"), 1);
}

TEST(a_restart_adopts_the_live_layout_whatever_its_own_order)
{
    char *first, *rest, *line;

    begin(5);
    flush("APPLY");
    first = scratch_copy(out.p, out.len);
    begin(0);
    for (rest = scratch_copy(first, out.len); (line = strsep(&rest, "\n")) && *line;) {
        const struct record record = record_of(line);
        struct identity id;
        struct error err;

        assert_true(object_identify(record.object, &id, &err));
        reconciler_seen(reconciler, &id, json_tree(record.object));
    }
    for (unsigned i = 5; i >= 1; i--)
        put(i, true);
    assert_int_equal(flush("APPLY"), 2);
    for (rest = first; (line = strsep(&rest, "\n")) && *line;)
        assert_int_equal(occurrences(&out, line), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_endpoints_change_is_one_slice),
        cmocka_unit_test(an_emptied_slice_is_removed_unless_it_is_the_last),
        cmocka_unit_test(a_restart_adopts_the_live_layout_whatever_its_own_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
