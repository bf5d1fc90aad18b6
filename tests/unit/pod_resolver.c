/* The names that a pod's resolver tries, and which of them are those of Services. */
#include "unit.h"

#include "why/path/resolver.h"
#include "why/path/wording.h"

static const char *tried(const char *spec, const char *host)
{
    const struct pod_resolver resolver =
        resolver_of(json_parse(span_of(quoted(spec)), NULL), "shop");

    return names_in_full(resolver_candidates(&resolver, host));
}

TEST(a_name_with_few_dots_goes_through_the_search_path_first)
{
    assert_string_equal(tried("{}", "db"),
                        "db.shop.svc.cluster.local, db.svc.cluster.local, db.cluster.local and db");
    assert_string_equal(tried("{}", "db.shop."), "db.shop");
}

TEST(dns_config_adds_to_what_the_policy_gives)
{
    assert_string_equal(
        tried("{'dnsPolicy':'None','dnsConfig':{'searches':['example.','.',7]}}", "a.b"),
        "a.b and a.b.example");
    assert_string_equal(tried("{'dnsPolicy':'Default','dnsConfig':{'searches':['example'],"
                              "'options':[{'name':'ndots','value':'2'}]}}",
                              "a.b"),
                        "a.b.example and a.b");
}

TEST(a_random_name_is_a_services_only_with_two_or_three_labels_before_the_zone)
{
    static const char *const labels[] = { "a", "svc", "cluster", "local", "" };

    for (uint64_t seed = 0; seed < 2000; seed++) {
        const size_t count = 1 + hash_number(seed, 0) % 5;
        const bool is_in_zone = hash_number(seed, 9) % 4;
        const char *parts[5], *text = "";
        struct service_name name;
        bool is_whole = true;

        for (size_t i = 0; i < count; i++) {
            parts[i] = labels[hash_number(seed, i + 1) % COUNT_OF(labels)];
            is_whole &= *parts[i] != '\0';
            text = scratch_printf("%s%s.", text, parts[i]);
        }
        text = scratch_printf("%s%s.cluster.local%s", text, is_in_zone ? "svc" : "nosvc",
                              seed % 2 ? "." : "");
        if (!(is_in_zone && is_whole && (count == 2 || count == 3))) {
            assert_false(service_name_parse(text, &name));
            continue;
        }
        assert_true(service_name_parse(text, &name));
        assert_true(text_equal(name.hostname, count == 3 ? parts[0] : NULL));
        assert_string_equal(name.service, parts[count - 2]);
        assert_string_equal(name.namespace, parts[count - 1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_with_few_dots_goes_through_the_search_path_first),
        cmocka_unit_test(dns_config_adds_to_what_the_policy_gives),
        cmocka_unit_test(a_random_name_is_a_services_only_with_two_or_three_labels_before_the_zone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
