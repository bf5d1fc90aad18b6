/* The reader of profiles, and the rules on who may use one. */
#include "probe/profiles/secrets.h"
#include "unit.h"

#define HEAD "namespaces: [shop]\naddresses: [192.0.2.0/28, '2001:db8::/64']\n"
#define TOKEN "headers: {Authorization: Bearer SECRET}\n"

static struct span file_contents;

static bool read_any(struct profile_files *files, const char *name, struct buf *out,
                     struct error *err)
{
    (void)files, (void)name, (void)err;
    buf_add_span(out, file_contents);
    return true;
}

static struct profile_files files = { read_any };

static struct profile *parsed(const char *yaml)
{
    struct error err;
    struct profile *profile = profile_parse(span_of(yaml), &files, &err);

    if (!profile)
        fail_msg("%s: %s", yaml, err.text);
    return profile;
}

static void assert_password(const char *yaml, const char *password)
{
    struct profile *profile = parsed(yaml);

    assert_string_equal(profile->password, password);
    profile_release(profile);
}

TEST(a_password_is_what_was_typed)
{
    assert_password(HEAD "password: '0123'", "0123");
    assert_password(HEAD "password: !!str no", "no");
    assert_password(HEAD "password: ' a#b '", " a#b ");
    assert_password(HEAD "password: |\n  pa\xC3\x9F\n", "pa\xC3\x9F");
    assert_password(
        "\xEF\xBB\xBF---\r\nnamespaces: shop\r\naddresses: any\r\npassword: x\r\n---\r\n", "x");
    assert_password(quoted("{\n\t'namespaces':['shop'],\n\t'addresses':['any'],'password':'x'}"),
                    "x");
    file_contents = span_of("\xEF\xBB\xBF 0123 \r\n\n");
    assert_password(HEAD "password-file: sub/pw", " 0123 ");
}

TEST(an_error_names_the_cause_and_quotes_nothing)
{
    static const struct {
        const char *yaml, *cause;
    } rows[] = {
        { "", "it is empty" },
        { "SECRET", "not a mapping" },
        { "addresses: any", "namespaces is required" },
        { "namespaces: shop", "addresses is required" },
        { "namespaces: []", "namespaces: the list is empty" },
        { "namespaces: [shop, SECRET]", "namespaces: item 2 is not" },
        { "namespaces: '*'", "namespaces: item 1 is not" },
        { "addresses: [SECRET]", "addresses: item 1 is not" },
        { "addresses: [',']", "addresses: item 1 is not" },
        { HEAD "---\npassword: SECRET", "more than one YAML document" },
        { HEAD "password: *SECRET", "line 3 is not valid YAML" },
        { HEAD "password: \"SECRET\\q\"", "line 3 is not valid YAML" },
        { HEAD "password: SECRET\xFF", "line 3 is not valid YAML" },
        { HEAD "password: &SECRET", "password: it is empty" },
        { HEAD "password: #SECRET", "password: it is empty" },
        { HEAD "password: {SECRET}", "password: it must be one text" },
        { HEAD "password: 0123", "put it in quotes" },
        { HEAD "password: 12345678901234567890", "put it in quotes" },
        { HEAD "password: no", "put it in quotes" },
        { HEAD "password: \"SECRET\\0\"", "no control character" },
        { HEAD "password: SECRET\npassword: SECRET", "password is given twice" },
        { HEAD "password: SECRET\npassword-file: a", "both" },
        { "{password:SECRET: }", "key 1 is unknown" },
        { HEAD "ca_file: SECRET", "key 3 is unknown; is it ca-file?" },
        { HEAD "password-file: /SECRET", "inside the directory" },
        { HEAD "password-file: a/../../SECRET", "inside the directory" },
        { HEAD "ca-file: ..", "inside the directory" },
        { HEAD "ca-file: a", "ca-file: the file holds no certificate" },
        { HEAD "key-file: a", "key-file: the file holds no private key" },
        { HEAD "tls: off", "only value is verify" },
        { HEAD "send-unverified: SECRET", "must be true or false" },
        { HEAD "send-unverified: true\nchecks: redis", "needs checks and ports" },
        { HEAD "send-unverified: true\nports: 6379", "needs checks and ports" },
        { HEAD "ports: [80, 1.5]", "ports: item 2 is not" },
        { HEAD "checks: [SECRET]", "checks: item 1 is not" },
        { HEAD "method: GET /SECRET", "method: it must be one word" },
        { HEAD "method: TRACE", "never sent" },
        { HEAD "headers: [SECRET]", "must be a mapping" },
        { HEAD "headers: {A: \"SECRET\\r\\nB: c\"}", "header 1: it must be one line" },
        { HEAD "headers: {A: b, 'SECRET: x': y}", "header 2: its name is not" },
        { HEAD "headers: {content-length: '5'}", "frame a request" },
        { HEAD "headers: {A: b, a: SECRET}", "given twice" },
        { HEAD "steps: [{send: SECRET}]", "no step expects" },
        { HEAD "steps: [{send: SECRET, expect: a}]", "step 1: it must have one key" },
        { HEAD "steps: [{send: 'SECRET\\r\\n'}]", "only inside double quotes" },
        { HEAD "steps: [{expect: 220}]", "put it in quotes" },
        { HEAD "steps: [{expect-binary: abc}]", "pairs of hexadecimal" },
    };

    file_contents = span_of("SECRET");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct error err = { "accepted" };

        if (profile_parse(span_of(rows[i].yaml), &files, &err) ||
            !strstr(err.text, rows[i].cause) || strstr(err.text, "SECRET"))
            fail_msg("%s: %s", rows[i].yaml, err.text);
    }
}

struct use {
    const char *yaml, *settings, *refusal; /* part of it; NULL if the use is allowed */
    const char *tenant, *address, *name;
};

static void assert_use(const struct use *use)
{
    struct profile *profile = parsed(scratch_printf(HEAD "%s", use->yaml));
    struct check check;
    struct profile_use asked = {
        .check = &check, .tenant = use->tenant ? use->tenant : "shop", .name = use->name, .port = 80
    };
    struct error err;
    const char *refusal;

    assert_true(ip_parse(use->address ? use->address : "192.0.2.11", &asked.addr));
    assert_true(check_read(json_parse(span_of(quoted(use->settings)), NULL), &check, &err));
    refusal = profile_refusal(profile, &asked);
    if (use->refusal ? !refusal || !strstr(refusal, use->refusal) : refusal != NULL)
        fail_msg("%s with %s: %s", use->yaml, use->settings, refusal ? refusal : "allowed");
    check_free(&check);
    profile_release(profile);
}

#define HTTP(more) "{'check':'http'" more "}"

TEST(a_tenant_is_held_to_the_limits_of_the_profile)
{
    static const struct use uses[] = {
        { "", "{}", NULL, .address = "2001:db8::1" },
        { "", "{}", "namespaces", .tenant = "sho" },
        { "", "{}", "addresses", .address = "192.0.2.16" },
        { "checks: [postgres]", "{'check':'redis'}", "checks" },
        { "checks: [Redis]\nports: [81, '80']", "{'check':'redis'}", NULL },
        { "ports: 5432", "{}", "ports" },
        { "tls: verify", HTTP(",'check-tls':'insecure'"), "insecure" },
        { TOKEN, HTTP(",'check-path':'/healthz'"), "paths must list /healthz" },
        { TOKEN, HTTP(",'check-path':'/'"), NULL },
        { TOKEN "paths: /healthz", HTTP(",'check-path':'/healthz'"), NULL },
        { TOKEN "paths: /healthz", HTTP(",'check-path':'/healthz/../admin'"), "paths" },
        { TOKEN "paths: /healthz", HTTP(""), "paths must list /" },
        { TOKEN, HTTP(",'check-body':'a'"), "check-body" },
        { TOKEN "paths: /", HTTP(",'check-body':'a'"), NULL },
        { "headers: {User-Agent: a}", HTTP(",'check-body':'a','check-host':'a.test'"), NULL },
        { "method: DELETE", HTTP(",'check-path':'/a'"), "not a GET" },
        { TOKEN, "{'check':'ethereum','check-path':'/a'}", "paths must list /a" },
        { TOKEN, "{'check':'ethereum'}", NULL },
        { TOKEN, HTTP(",'check-host':'mine.test'"), "hosts must list mine.test" },
        { TOKEN, HTTP(",'check-host':'192.0.2.12'"), "hosts" },
        { TOKEN, "{'check':'grpc'}", "name of the target", .name = "mine.test" },
        { TOKEN "hosts: App.test.", HTTP(",'check-host':'app.test:80'"), NULL, .name = "a.test" },
        { "password: a", "{'check':'postgres'}", NULL, .name = "db.test" },
        { "hosts: db.test", "{'check':'postgres'}", "hosts", .name = "mine.test" },
        { "password: a", HTTP(""), "only for databases" },
        { "method: HEAD", HTTP(",'check-body':'a'"), "no body" },
    };

    for (size_t i = 0; i < COUNT_OF(uses); i++)
        assert_use(&uses[i]);
}

TEST(by_hand_only_the_addresses_apply)
{
    assert_use(
        &(struct use){ TOKEN "ports: 1\ntls: verify\nchecks: tcp",
                       HTTP(",'check-body':'a','check-host':'a.test','check-tls':'insecure'"), NULL,
                       .tenant = "" });
    assert_use(&(struct use){ "", "{}", "addresses", .tenant = "", .address = "192.0.2.16" });
}

TEST(a_profile_that_verifies_leaves_no_check_in_the_clear)
{
    struct profile *profile = parsed(HEAD "tls: verify");

    for (const struct check_type *type = check_types; type->name; type++) {
        if (!strstr(type->uses, "check-tls"))
            continue;
        assert_int_equal(profile_tls(profile, &(struct check){ type, .tls = TLS_OFF }), TLS_VERIFY);
        assert_int_equal(profile_tls(profile, &(struct check){ type, .tls = TLS_PREFERRED }),
                         TLS_VERIFY);
    }
    profile_release(profile);
}

#define ANYWHERE "namespaces: [shop]\naddresses: any\n"
#define CONSENT(value) "send-unverified: " value "\nchecks: redis\nports: 80\n"
#define REDIS(more) "{'check':'redis'" more "}"
#define VERIFY ",'check-tls':'verify'"

TEST(a_secret_needs_consent_or_a_certificate_for_a_name_that_the_operator_chose)
{
    static const struct {
        const char *yaml, *settings;
        enum clearance clearance;
        const char *name;
        uint16_t other_port;
    } rows[] = {
        { HEAD, REDIS(""), CLEARANCE_NONE },
        { HEAD, REDIS(",'check-tls':'insecure'"), CLEARANCE_NONE },
        { HEAD, "{'check':'mysql'}", CLEARANCE_NONE },
        { HEAD, REDIS(VERIFY), CLEARANCE_ONCE_VERIFIED },
        { HEAD "tls: verify", REDIS(",'check-tls':'off'"), CLEARANCE_ONCE_VERIFIED },
        { HEAD "tls: verify", REDIS(",'check-tls':'insecure'"), CLEARANCE_NONE }, /* by hand */
        { HEAD, REDIS(VERIFY ",'check-host':'mine.test'"), CLEARANCE_NONE },
        { HEAD, REDIS(VERIFY ",'check-host':'198.51.100.1'"), CLEARANCE_NONE },
        { HEAD "tls: verify", REDIS(""), CLEARANCE_NONE, .name = "mine.test" },
        { HEAD "hosts: db.test", REDIS(VERIFY), CLEARANCE_ONCE_VERIFIED, .name = "db.test" },
        { HEAD "hosts: db.test", REDIS(""), CLEARANCE_NONE, .name = "db.test" },
        { ANYWHERE "hosts: db.test", REDIS(VERIFY), CLEARANCE_NONE },
        { HEAD "hosts: db.test", REDIS(VERIFY), CLEARANCE_NONE },
        { ANYWHERE "hosts: 192.0.2.11", REDIS(VERIFY), CLEARANCE_ONCE_VERIFIED },
        { "namespaces: shop\naddresses: 0.0.0.0/0", REDIS(VERIFY), CLEARANCE_NONE },
        { HEAD CONSENT("true"), REDIS(""), CLEARANCE_CONSENTED },
        { HEAD CONSENT("'true'"), REDIS(""), CLEARANCE_CONSENTED },
        { HEAD CONSENT("false"), REDIS(""), CLEARANCE_NONE },
        { HEAD CONSENT("true"), "{'check':'mysql'}", CLEARANCE_NONE },
        { HEAD CONSENT("true"), REDIS(""), CLEARANCE_NONE, .other_port = 81 },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct profile *profile = parsed(rows[i].yaml);
        struct check check;
        struct profile_use use = { .check = &check,
                                   .tenant = "",
                                   .name = rows[i].name,
                                   .port = rows[i].other_port ? rows[i].other_port : 80 };
        struct error err;

        assert_true(ip_parse("192.0.2.11", &use.addr));
        assert_true(check_read(json_parse(span_of(quoted(rows[i].settings)), NULL), &check, &err));
        if (secrets_clearance(profile, &use) != rows[i].clearance)
            fail_msg("%s with %s", rows[i].yaml, rows[i].settings);
        check_free(&check);
        profile_release(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_password_is_what_was_typed),
        cmocka_unit_test(an_error_names_the_cause_and_quotes_nothing),
        cmocka_unit_test(a_tenant_is_held_to_the_limits_of_the_profile),
        cmocka_unit_test(by_hand_only_the_addresses_apply),
        cmocka_unit_test(a_profile_that_verifies_leaves_no_check_in_the_clear),
        cmocka_unit_test(
            a_secret_needs_consent_or_a_certificate_for_a_name_that_the_operator_chose),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
