/* The label index, and the small readers of text that every program shares. */
#include "unit.h"

#include "base/clock.h"
#include "cluster/label_index.h"
#include "k8s/validate.h"
#include "json/document.h"

static bool matches(const char *text, const char *scope)
{
    struct label_index index = { 0 };
    struct label_link links[3];
    struct labels labels = { links, 0 };
    struct label_query query = { 0 };
    struct selector selector;
    struct error err;
    size_t found;

    assert_true(selector_parse(text, &selector, &err));
    labels_begin(&index, &labels, "shop");
    labels_add_map(&index, &labels, json_tree(span_of(quoted("{'app':'db','role':'sync'}"))));
    label_query_start(&index, &query, scope, &selector);
    found = label_index_queries(&index, labels).count;
    assert_in_range(found, 0, 1);
    assert_in_range(label_index_candidates(&index, scope, &selector).count, found, 1);
    label_query_stop(&index, &query);
    labels_remove(&index, labels);
    selector_free(&selector);
    assert_int_equal(index.terms.count, 0);
    return found;
}

TEST(every_form_of_selector_is_found_from_both_ends)
{
    assert_true(matches("app=db", "shop") && matches("role in (leader,sync,sync)", "shop"));
    assert_true(matches("role", "shop") && matches("!canary", "shop") &&
                matches("app,role!=leader", "shop"));
    assert_false(matches("app=db", "other") || matches("role in (leader)", "shop"));
    assert_false(matches("canary", "shop") || matches("app=db,!role", "shop"));
}

TEST(names_follow_the_servers_rules)
{
    assert_true(dns_label_valid("a-1") && dns_name_valid("a.b-c") && label_key_valid("a.b/C_d"));
    assert_false(dns_label_valid("a.b") || dns_label_valid("-a") || dns_name_valid("a..b"));
    assert_false(label_key_valid("A/b") || label_key_valid("a/") || label_value_valid("a-"));
}

TEST(times_need_a_real_date_and_a_zone)
{
    int64_t ms;

    assert_true(time_parse("1970-01-02T02:00:01.25+02:00", &ms));
    assert_int_equal(ms, 86401250);
    assert_true(time_parse("2024-02-29T00:00:00Z", &ms));
    assert_false(time_parse("2026-02-31T00:00:00Z", &ms) || time_parse("2026-02-01T00:00:00", &ms));
}

TEST(yaml_merges_and_aliases_give_the_json_that_kubectl_would)
{
    struct buf json = { 0 };
    struct error err;
    cJSON *tree;

    assert_true(document_parse(
        span_of("a: &a {x: 1, y: yes}\nb:\n- <<: *a\n  x: 9007199254740993\n- *a\n"), &tree, &err));
    json_add_tree(&json, json_get(tree, "b"));
    assert_string_equal(buf_to_scratch(&json),
                        quoted("[{'x':9007199254740993,'y':true},{'x':1,'y':true}]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_selector_is_found_from_both_ends),
        cmocka_unit_test(names_follow_the_servers_rules),
        cmocka_unit_test(times_need_a_real_date_and_a_zone),
        cmocka_unit_test(yaml_merges_and_aliases_give_the_json_that_kubectl_would),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
