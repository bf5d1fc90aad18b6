/* Times parse without strptime's %z, which differs among C libraries. */
#include "unit.h"

#include "base/clock.h"

TEST(every_form_of_offset_gives_the_same_moment)
{
    static const char *const times[] = { "2026-01-01T00:00:00Z", "2026-01-01T02:00:00+02:00",
                                         "2026-01-01T02:00:00+0200",
                                         "2025-12-31T18:30:00.000-05:30" };
    int64_t ms;

    for (size_t i = 0; i < COUNT_OF(times); i++) {
        assert_true(time_parse(times[i], &ms));
        assert_int_equal(ms, 1767225600000);
    }
    assert_false(time_parse("2026-01-01T00:00:00", &ms));
}

TEST(a_time_is_written_with_all_its_digits)
{
    assert_string_equal(time_format(0), "1970-01-01T00:00:00.000Z");
    assert_string_equal(time_format(-1), "1969-12-31T23:59:59.999Z");
    assert_string_equal(time_format(1709175845007), "2024-02-29T03:04:05.007Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_offset_gives_the_same_moment),
        cmocka_unit_test(a_time_is_written_with_all_its_digits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
