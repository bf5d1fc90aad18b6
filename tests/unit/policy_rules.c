/* The rules of NetworkPolicy: examples, and random policies against sets of bits. */
#include "unit.h"

#include "why/path/policy_rules.h"

enum { ROUNDS = 20000, MOST_POLICIES = 3, LOWEST_PORT = 80, PORTS = 4, NAMED_PORT = 81 };

static const cJSON *tree(const char *text)
{
    const cJSON *json = json_parse(span_of(quoted(text)), NULL);

    assert_non_null(json);
    return json;
}

/* It has the address 192.0.2.HOST, and a TCP port named http. */
static struct party pod_in(const char *namespace, const char *labels, int host)
{
    struct pod_ports *ports = scratch_array(1, sizeof *ports + sizeof ports->items[0]);
    struct party pod = { namespace,
                         .pod_name = scratch_printf("pod-%d", host),
                         .node = "node",
                         .labels = { tree(labels), LABELS_ALL },
                         .namespace_labels = { tree(scratch_printf("{'name':'%s'}", namespace)),
                                               LABELS_ALL },
                         .ports = ports,
                         .families = FAMILY_BIT(FAMILY_IPV4) };

    ports->items[ports->count++] = (struct pod_port){ "http", "TCP", .number = NAMED_PORT };
    assert_true(ip_parse(scratch_printf("192.0.2.%d", host), &pod.ips[FAMILY_IPV4]));
    return pod;
}

static struct party client, server;

static int reset(void **state)
{
    (void)state;
    client = pod_in("shop", "{'app':'web'}", 1);
    server = pod_in("shop", "{'app':'db'}", 2);
    return 0;
}

static struct ruling judge(enum direction direction, const char *spec)
{
    struct policy *policy = scratch_array(1, sizeof *policy);

    policy->spec = tree(spec);
    return policies_judge(
        policy, direction,
        &(struct policy_flow){ &client, &server, FAMILY_IPV4, "TCP", NAMED_PORT, 80 });
}

static struct ruling ingress(const char *rules)
{
    return judge(DIRECTION_INGRESS, scratch_printf("{'podSelector':{},'ingress':[%s]}", rules));
}

static struct ruling egress(const char *rules)
{
    return judge(DIRECTION_EGRESS,
                 scratch_printf("{'policyTypes':['Egress'],'egress':[%s]}", rules));
}

TEST(without_policy_types_only_egress_rules_isolate_for_egress)
{
    assert_int_equal(judge(DIRECTION_INGRESS, "{}").allows, TRI_FALSE);
    assert_false(judge(DIRECTION_EGRESS, "{'egress':[]}").is_isolated);
    assert_int_equal(judge(DIRECTION_EGRESS, "{'egress':[{'ports':[{'port':1}]}]}").allows,
                     TRI_FALSE);
    assert_int_equal(judge(DIRECTION_INGRESS, "{'egress':[{}]}").allows, TRI_FALSE);
    assert_false(judge(DIRECTION_INGRESS, "{'policyTypes':['Egress'],'ingress':[]}").is_isolated);
}

TEST(two_selectors_in_one_entry_must_both_hold)
{
#define SPACE "'namespaceSelector':{'matchLabels':{'name':'shop'}}"
#define POD "'podSelector':{'matchLabels':{'app':'api'}}"
    assert_int_equal(ingress("{'from':[{" SPACE "},{" POD "}]}").allows, TRI_TRUE);
    assert_string_equal(ingress("{'from':[{" SPACE "," POD "}]}").lack,
                        "needs the client to have the label app=api");
}

TEST(the_nearest_rule_is_one_whose_peer_holds)
{
    const struct ruling ruling =
        ingress("{'from':[{" POD "}]},{'from':[{" SPACE "}],'ports':[{'port':5,'endPort':9}]},"
                "{'from':[{" POD "}],'ports':[{'protocol':'UDP'}]}");

    assert_int_equal(ruling.rule, 2);
    assert_string_equal(ruling.lack, "allows only 5-9/TCP");
}

TEST(a_port_name_is_the_servers_in_both_directions)
{
    client.ports = NULL;
    assert_int_equal(egress("{'ports':[{'port':'http'}]}").allows, TRI_TRUE);
    assert_int_equal(egress("{'ports':[{'port':'http','protocol':'UDP'}]}").allows, TRI_FALSE);
    assert_int_equal(egress("{'ports':[{'port':'81'}]}").allows, TRI_FALSE);
}

TEST(an_address_that_is_not_known_is_only_in_the_whole_range)
{
    server.families = 0;
    assert_true(egress("{'to':[{'ipBlock':{'cidr':'0.0.0.0/0'}}]}").is_by_address);
    assert_int_equal(egress("{'to':[{'ipBlock':{'cidr':'::/0'}}]}").allows, TRI_FALSE);
    assert_int_equal(
        egress("{'to':[{'ipBlock':{'cidr':'0.0.0.0/0','except':['192.0.2.0/24']}}]}").allows,
        TRI_UNSET);
}

TEST(a_pod_is_open_to_itself_and_to_its_own_node)
{
    client.on_host_network = true;
    assert_int_equal(ingress("").allows, TRI_TRUE);
    client.node = "other";
    assert_int_equal(ingress("").allows, TRI_FALSE);
    assert_int_equal(ingress("{'from':[{'podSelector':{}}]}").allows, TRI_UNSET);
    assert_int_equal(egress("").allows, TRI_UNSET);
    client = server;
    assert_int_equal(ingress("").allows, TRI_TRUE);
    client.pod_name = server.pod_name = NULL; /* two pods of one template */
    assert_int_equal(ingress("").allows, TRI_FALSE);
}

TEST(a_template_may_get_the_labels_that_controllers_add)
{
    server.labels.knowledge = LABELS_TEMPLATE;
    assert_int_equal(
        judge(DIRECTION_INGRESS, "{'podSelector':{'matchLabels':{'job-name':'x'}}}").allows,
        TRI_UNSET);
    assert_false(
        judge(DIRECTION_INGRESS, "{'podSelector':{'matchLabels':{'tier':'x'}}}").is_isolated);
}

TEST(a_malformed_rule_allows_nothing_for_certain)
{
    assert_int_equal(ingress("{'from':[{'ipBlock':{'cidr':'nonsense','except':[7]}}]}").allows,
                     TRI_UNSET);
    assert_int_equal(
        ingress("{'from':[{'podSelector':{'matchExpressions':[{'operator':'Like'}]}}]}").allows,
        TRI_UNSET);
}

/* The random world has 8 pods. Bit 0 of a pod's number gives its namespace, and the other two its
 * label: none, or a value from 1 to 3. Each maker writes JSON, and returns the set that it means.
 */
static uint64_t seed;

static unsigned below(unsigned count)
{
    return (unsigned)(hash_number(25, seed++) >> 16) % count;
}

static struct party numbered_pod(unsigned n)
{
    return pod_in(n & 1 ? "odd" : "even", n >> 1 ? scratch_printf("{'v':'%u'}", n >> 1) : "{}",
                  (int)n);
}

static unsigned pods_of_namespace(unsigned bit)
{
    return bit ? 0xAA : 0x55;
}

static unsigned add_pod_selector(struct buf *b)
{
    static const struct {
        const char *json;
        unsigned pods;
    } selectors[] = {
        { "{}", 0xFF },
        { "{'matchLabels':{'v':'1'}}", 0x0C },
        { "{'matchExpressions':[{'key':'v','operator':'In','values':['2','3']}]}", 0xF0 },
        { "{'matchExpressions':[{'key':'v','operator':'NotIn','values':['2']}]}", 0xCF },
        { "{'matchExpressions':[{'key':'v','operator':'DoesNotExist'}]}", 0x03 },
        { "{'matchLabels':{'v':'3'},'matchExpressions':[{'key':'v','operator':'Exists'}]}", 0xC0 },
    };
    const unsigned which = below(COUNT_OF(selectors));

    buf_printf(b, "'podSelector':%s", selectors[which].json);
    return selectors[which].pods;
}

static unsigned add_peer(struct buf *b, unsigned home)
{
    const unsigned form = below(5), n = below(8);
    unsigned pods = form == 1 ? 0xFF : pods_of_namespace(form ? n & 1 : home);

    if (form == 4) {
        buf_printf(b, "'ipBlock':{'cidr':'192.0.2.%u/30','except':['192.0.2.%u/32']}", n & 4, n);
        return (0x0FU << (n & 4)) & ~(1U << n);
    }
    if (form == 1)
        buf_add(b, "'namespaceSelector':{},");
    else if (form)
        buf_printf(b, "'namespaceSelector':{'matchLabels':{'name':'%s'}}%s", n & 1 ? "odd" : "even",
                   form == 2 ? "," : "");
    return form == 3 ? pods : pods & add_pod_selector(b);
}

/* The low bits are the TCP ports, and the next ones the UDP ports. */
static unsigned add_port(struct buf *b, unsigned unused)
{
    const unsigned form = below(4), is_udp = below(2), first = below(PORTS - 1);
    const unsigned sets[] = { 0x0F, 1U << first, 3U << first,
                              is_udp ? 0 : 1U << (NAMED_PORT - LOWEST_PORT) };

    (void)unused;
    buf_add(b, is_udp ? "'protocol':'UDP'" : below(2) ? "'protocol':'TCP'" : "'protocol':null");
    if (form == 1 || form == 2)
        buf_printf(b, ",'port':%u", LOWEST_PORT + first);
    if (form == 2)
        buf_printf(b, ",'endPort':%u", LOWEST_PORT + first + 1);
    if (form == 3)
        buf_add(b, ",'port':'http'");
    return sets[form] << (is_udp * PORTS);
}

/* An empty list stands for everything. */
static unsigned add_list(struct buf *b, const char *key, unsigned (*add)(struct buf *, unsigned),
                         unsigned home)
{
    const unsigned count = below(3);
    unsigned set = count ? 0 : 0xFF;

    buf_printf(b, "'%s':[", key);
    for (unsigned i = 0; i < count; i++) {
        buf_add(b, i ? ",{" : "{");
        set |= add(b, home);
        buf_add(b, "}");
    }
    buf_add(b, "]");
    return set;
}

struct trial {
    enum direction direction;
    unsigned own, peer, port; /* the numbers of the two pods, and the bit of the port */
    struct policy *policies;
    bool is_isolated, is_admitted;
};

static void add_policy(struct trial *t)
{
    const bool is_egress = t->direction == DIRECTION_EGRESS, applies = below(4);
    struct policy *policy = scratch_array(1, sizeof *policy);
    struct buf b = { 0 };
    bool selects;

    buf_printf(&b, "{'policyTypes':['%s'],", is_egress == applies ? "Egress" : "Ingress");
    selects = (add_pod_selector(&b) >> t->own & 1) && applies;
    t->is_isolated |= selects;
    buf_printf(&b, ",'%s':[", is_egress ? "egress" : "ingress");
    for (unsigned rules = below(3); rules; rules--) {
        unsigned peers, ports;

        buf_add(&b, "{");
        peers = add_list(&b, is_egress ? "to" : "from", add_peer, t->own & 1);
        buf_add(&b, ",");
        ports = add_list(&b, "ports", add_port, 0);
        buf_add(&b, rules > 1 ? "}," : "}");
        t->is_admitted |= selects && (peers >> t->peer & 1) && (ports >> t->port & 1);
    }
    buf_add(&b, "]}");
    policy->spec = tree(buf_to_scratch(&b));
    LL_PREPEND(t->policies, policy);
}

static struct trial random_trial(void)
{
    struct trial t = { below(2) ? DIRECTION_EGRESS : DIRECTION_INGRESS };

    t.own = below(8);
    t.peer = (t.own + 1 + below(7)) % 8;
    t.port = below(2 * PORTS);
    for (unsigned count = below(MOST_POLICIES + 1); count; count--)
        add_policy(&t);
    return t;
}

static struct ruling judge_trial(const struct trial *t, const struct party *own,
                                 const struct party *peer)
{
    const bool is_egress = t->direction == DIRECTION_EGRESS;

    return policies_judge(t->policies, t->direction,
                          &(struct policy_flow){ is_egress ? own : peer, is_egress ? peer : own,
                                                 FAMILY_IPV4, t->port < PORTS ? "TCP" : "UDP",
                                                 (int32_t)(LOWEST_PORT + t->port % PORTS) });
}

static void forget_some(struct party *pod)
{
    if (!below(3))
        pod->labels = (struct known_labels){ below(2) ? pod->labels.map : NULL };
    if (!below(3))
        pod->namespace_labels = (struct known_labels){ 0 };
    if (!below(3))
        pod->ports = NULL;
    if (!below(3))
        pod->families = 0;
}

TEST(random_policies_allow_what_their_sets_do_and_missing_facts_never_reverse_that)
{
    size_t seen[TRI_TRUE + 1] = { 0 };

    for (int round = 0; round < ROUNDS; round++) {
        const struct scratch_mark mark = scratch_mark();
        const struct trial t = random_trial();
        const enum tristate wanted = tristate_of(t.is_admitted || !t.is_isolated);
        struct party own = numbered_pod(t.own), peer = numbered_pod(t.peer);
        struct ruling ruling = judge_trial(&t, &own, &peer);

        if (ruling.allows != wanted || ruling.is_isolated != t.is_isolated)
            fail_msg("round %d: the ruling is %d, not %d", round, ruling.allows, wanted);
        forget_some(&own);
        forget_some(&peer);
        ruling = judge_trial(&t, &own, below(8) ? &peer : &(struct party){ 0 });
        if (ruling.allows && ruling.allows != wanted)
            fail_msg("round %d: missing facts reverse the ruling", round);
        assert_true(ruling.allows == TRI_TRUE ? !ruling.lack : ruling.lack && ruling.policy);
        seen[ruling.allows]++;
        scratch_release(mark);
    }
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        assert_true(seen[i] > ROUNDS / 50);
}

#define FRESH_TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH_TEST(without_policy_types_only_egress_rules_isolate_for_egress),
        FRESH_TEST(two_selectors_in_one_entry_must_both_hold),
        FRESH_TEST(the_nearest_rule_is_one_whose_peer_holds),
        FRESH_TEST(a_port_name_is_the_servers_in_both_directions),
        FRESH_TEST(an_address_that_is_not_known_is_only_in_the_whole_range),
        FRESH_TEST(a_pod_is_open_to_itself_and_to_its_own_node),
        FRESH_TEST(a_template_may_get_the_labels_that_controllers_add),
        FRESH_TEST(a_malformed_rule_allows_nothing_for_certain),
        FRESH_TEST(random_policies_allow_what_their_sets_do_and_missing_facts_never_reverse_that),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
