/* Ranges of IP addresses, as in NO_PROXY and in a NetworkPolicy. */
#include "unit.h"

#include "base/ip.h"
#include "client/server_url.h"

TEST(a_prefix_length_must_be_a_number_that_fits_the_family)
{
    static const char *const malformed[] = { "192.0.2.0/",    "192.0.2.0/x",    "192.0.2.0/24x",
                                             "192.0.2.0/ 24", "192.0.2.0/-0",   "192.0.2.0/33",
                                             "192.0.2.0/8/8", "2001:db8::/129", "2001:db8::/" };
    struct ip_range range;

    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(ip_range_parse(malformed[i], &range));
    assert_true(ip_range_parse("0.0.0.0/0", &range));
    assert_int_equal(range.bits, 0);
    assert_true(ip_range_parse("2001:db8::/64", &range));
    assert_int_equal(range.bits, 64);
    assert_true(ip_range_parse("192.0.2.7", &range));
    assert_int_equal(range.bits, 32);
}

TEST(a_malformed_range_in_no_proxy_bypasses_the_proxy_for_no_address)
{
    assert_true(proxy_is_bypassed("192.0.2.0/24", "192.0.2.7", "6443"));
    assert_false(proxy_is_bypassed("192.0.2.0/24", "198.51.100.7", "6443"));
    assert_false(proxy_is_bypassed("192.0.2.0/", "198.51.100.7", "6443"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefix_length_must_be_a_number_that_fits_the_family),
        cmocka_unit_test(a_malformed_range_in_no_proxy_bypasses_the_proxy_for_no_address),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
