#include "probe/profiles/profile.h"

#include <ctype.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <strings.h>

#include "base/mem.h"
#include "base/typo.h"
#include "base/utf8.h"
#include "check/spec.h"
#include "check/target.h"
#include "k8s/validate.h"
#include "json/document.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define TOKEN_CHARACTERS CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

enum { MAX_STEPS = 64, MAX_HEADERS = 64, MAX_TEXT_BYTES = 16 << 10 };

struct profile_parser {
    struct profile *profile;
    struct profile_files *files;
    struct error *err;
};

/* YAML reads 0123 as 83 and "no" as false. So only a value that it read as a string is certain to
 * be what was typed. */
static const char *text_of(const struct profile_parser *p, const cJSON *value)
{
    if (cJSON_IsNumber(value) || cJSON_IsRaw(value) || cJSON_IsBool(value))
        error_format(p->err, "YAML reads it as a number or a boolean; put it in quotes");
    else if (cJSON_IsArray(value) || cJSON_IsObject(value))
        error_format(p->err, "it must be one text; put it in quotes if it has brackets or a colon");
    else if (!cJSON_IsString(value) || !*value->valuestring)
        error_format(p->err, "it is empty; put it in quotes if it starts with #, ! or &");
    else if (strlen(value->valuestring) > MAX_TEXT_BYTES)
        error_format(p->err, "it is longer than %d bytes", MAX_TEXT_BYTES);
    else
        return value->valuestring;
    return NULL;
}

/* Returns the text without the line ends that an editor, echo or a YAML block leaves after it, in
 * scratch. Returns NULL unless the rest is one line. */
static const char *one_line(const struct profile_parser *p, struct span text)
{
    bool has_control;

    while (text.len > 0 && (text.p[text.len - 1] == '\n' || text.p[text.len - 1] == '\r'))
        text.len--;
    has_control = memmem(text.p, text.len, UTF8_HELD_NUL, strlen(UTF8_HELD_NUL)) != NULL;
    for (size_t i = 0; i < text.len; i++)
        has_control |= iscntrl((unsigned char)text.p[i]) && text.p[i] != '\t';
    if (has_control)
        error_format(p->err, "it must be one line of UTF-8, with no control character");
    else if (text.len == 0 || text.len > MAX_TEXT_BYTES)
        error_format(p->err, "it is empty, or longer than %d bytes", MAX_TEXT_BYTES);
    else
        return scratch_copy(text.p, text.len);
    return NULL;
}

static const char *line_of(const struct profile_parser *p, const cJSON *value)
{
    const char *text = text_of(p, value);

    return text ? one_line(p, span_of(text)) : NULL;
}

static bool keep_text(char **slot, const char *text)
{
    text_replace(slot, text);
    return text != NULL;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

/* The contents of the file that value names, in scratch. Absent on failure. */
static struct span named_file(const struct profile_parser *p, const cJSON *value)
{
    const char *name = line_of(p, value);
    struct buf bytes = { 0 };
    struct span copy = { 0 };

    if (!name)
        return copy;
    if (*name == '/' || strstr(scratch_printf("/%s/", name), "/../"))
        error_format(p->err, "it must be a relative path inside the directory of --profiles");
    else if (p->files->read(p->files, name, &bytes, p->err))
        copy = (struct span){ scratch_copy(buf_span(&bytes).p, bytes.len), bytes.len };
    buf_free(&bytes);
    return span_without_bom(copy);
}

/* Such a function returns the canonical spelling of a list's item, or NULL if it is not valid. */
typedef const char *item_spelling(const char *text);

static const char *namespace_item(const char *text)
{
    return dns_label_valid(text) ? text : NULL;
}

static const char *address_item(const char *text)
{
    struct allow allow;
    struct error quotes_the_text;
    const bool ok = allow_parse(text, &allow, &quotes_the_text) && (allow.any || allow.count > 0);

    allow_free(&allow);
    return ok ? text : NULL;
}

static const char *check_item(const char *text)
{
    const struct check_type *type = check_types;

    while (type->name && strcasecmp(text, type->name) != 0)
        type++;
    return type->name;
}

static const char *port_item(const char *text)
{
    return port_parse(text) ? scratch_printf("%u", port_parse(text)) : NULL;
}

static const char *path_item(const char *text)
{
    return *text == '/' ? text : NULL;
}

static const char *host_item(const char *text)
{
    struct target host;

    return target_parse(text, &host) || host.port ? NULL : target_format(&host);
}

/* One item may stand for a list of one. */
static bool read_list(const struct profile_parser *p, const cJSON *value, item_spelling *spell,
                      const char *wanted, struct texts *list)
{
    const bool is_list = cJSON_IsArray(value);

    for (const cJSON *item = is_list ? value->child : value; item;
         item = is_list ? item->next : NULL) {
        const char *text = spell == port_item && cJSON_IsNumber(item)
                               ? scratch_printf("%g", item->valuedouble)
                               : line_of(p, item);

        if (!text)
            return error_wrap(p->err, "item %zu", list->count + 1);
        text = spell(text);
        if (!text)
            return error_set(p->err, "item %zu is not %s", list->count + 1, wanted);
        texts_add(list, text);
    }
    return list->count > 0 || error_set(p->err, "the list is empty");
}

static bool read_namespaces(const struct profile_parser *p, const cJSON *value)
{
    return read_list(p, value, namespace_item, "the name of a namespace", &p->profile->namespaces);
}

static bool read_addresses(const struct profile_parser *p, const cJSON *value)
{
    struct texts items = { 0 };
    struct buf all = { 0 };
    const bool ok =
        read_list(p, value, address_item, "an address or a range such as 192.0.2.0/24", &items);

    for (size_t i = 0; i < items.count; i++)
        buf_printf(&all, "%s,", text_trim(items.items[i]));
    texts_free(&items);
    return allow_parse(buf_to_scratch(&all), &p->profile->addresses, p->err) && ok;
}

static bool read_checks(const struct profile_parser *p, const cJSON *value)
{
    return read_list(p, value, check_item, "a type of check", &p->profile->checks);
}

static bool read_ports(const struct profile_parser *p, const cJSON *value)
{
    return read_list(p, value, port_item, "a port from 1 to 65535", &p->profile->ports);
}

static bool read_paths(const struct profile_parser *p, const cJSON *value)
{
    return read_list(p, value, path_item, "a path such as /healthz", &p->profile->paths);
}

static bool read_hosts(const struct profile_parser *p, const cJSON *value)
{
    return read_list(p, value, host_item, "a host without a port", &p->profile->hosts);
}

static bool read_user(const struct profile_parser *p, const cJSON *value)
{
    return keep_text(&p->profile->user, line_of(p, value));
}

static bool read_database(const struct profile_parser *p, const cJSON *value)
{
    return keep_text(&p->profile->database, line_of(p, value));
}

static bool read_password(const struct profile_parser *p, const cJSON *value)
{
    return keep_text(&p->profile->password, line_of(p, value));
}

static bool read_password_file(const struct profile_parser *p, const cJSON *value)
{
    const struct span text = named_file(p, value);

    return text.p && keep_text(&p->profile->password, one_line(p, text));
}

static bool read_sentinel_user(const struct profile_parser *p, const cJSON *value)
{
    return keep_text(&p->profile->sentinel_user, line_of(p, value));
}

static bool read_sentinel_password(const struct profile_parser *p, const cJSON *value)
{
    return keep_text(&p->profile->sentinel_password, line_of(p, value));
}

static bool read_method(const struct profile_parser *p, const cJSON *value)
{
    const char *method = line_of(p, value);

    if (method && method[strspn(method, CAPITALS)])
        return error_set(p->err, "it must be one word in capitals, such as HEAD");
    if (method && is_one_of(method, (const char *[]){ "CONNECT", "TRACE", NULL }))
        return error_set(p->err, "CONNECT and TRACE are never sent");
    return keep_text(&p->profile->method, method);
}

static bool read_header(const struct profile_parser *p, const cJSON *header)
{
    static const char *const framing[] = { "Connection", "Content-Length",    "Keep-Alive", "TE",
                                           "Upgrade",    "Transfer-Encoding", NULL };
    const char *name = header->string, *value;

    if (!*name || name[strspn(name, TOKEN_CHARACTERS)] || strlen(name) > MAX_SETTING_BYTES)
        return error_set(p->err, "its name is not one that HTTP allows");
    if (is_one_of(name, framing))
        return error_set(p->err, "only the probe sets the headers that frame a request");
    if (profile_header(p->profile, name))
        return error_set(p->err, "its name is given twice");
    value = line_of(p, header);
    if (!value)
        return false;
    texts_add(&p->profile->header_names, name);
    texts_add(&p->profile->header_values, text_trim(value));
    return true;
}

static bool read_headers(const struct profile_parser *p, const cJSON *value)
{
    const cJSON *header;

    if (!cJSON_IsObject(value) || cJSON_GetArraySize(value) > MAX_HEADERS)
        return error_set(p->err, "it must be a mapping of up to %d names to values", MAX_HEADERS);
    cJSON_ArrayForEach(header, value)
        if (!read_header(p, header))
            return error_wrap(p->err, "header %zu", p->profile->header_names.count + 1);
    return true;
}

static void add_with_nuls(struct buf *out, const char *text)
{
    for (const char *nul; (nul = strstr(text, UTF8_HELD_NUL)); text = nul + strlen(UTF8_HELD_NUL)) {
        buf_append(out, text, (size_t)(nul - text));
        buf_add_char(out, '\0');
    }
    buf_add(out, text);
}

static bool add_from_hex(struct buf *out, const char *text)
{
    for (; *(text += strspn(text, " \t\r\n")); text += 2) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        buf_add_char(out, (char)strtol((const char[]){ text[0], text[1], '\0' }, NULL, 16));
    }
    return out->len > 0;
}

static bool read_step(const struct profile_parser *p, const cJSON *item, struct profile_step *step)
{
    static const char *const verbs[] = { "send", "expect", "send-binary", "expect-binary", NULL };
    const cJSON *action = cJSON_IsObject(item) ? item->child : NULL;
    const char *text;

    if (!action || action->next || !is_one_of(action->string, verbs))
        return error_set(p->err,
                         "it must have one key: send, expect, send-binary or expect-binary");
    text = text_of(p, action);
    if (!text)
        return false;
    step->expects = strcasestr(action->string, "expect") != NULL;
    if (strcasestr(action->string, "binary"))
        return add_from_hex(&step->bytes, text) ||
               error_set(p->err, "it must be pairs of hexadecimal digits");
    if (text_equal(strrchr(text, '\\'), "\\n"))
        return error_set(p->err, "YAML reads \\n as a line end only inside double quotes");
    add_with_nuls(&step->bytes, text);
    return true;
}

static bool read_steps(const struct profile_parser *p, const cJSON *value)
{
    const int count = cJSON_IsArray(value) ? cJSON_GetArraySize(value) : 0;
    struct profile *profile = p->profile;
    bool expects = false;
    const cJSON *item;

    if (count < 1 || count > MAX_STEPS)
        return error_set(p->err, "it must be a list of 1 to %d steps", MAX_STEPS);
    profile->steps = xcalloc((size_t)count, sizeof *profile->steps);
    cJSON_ArrayForEach(item, value) {
        struct profile_step *step = &profile->steps[profile->step_count++];

        if (!read_step(p, item, step))
            return error_wrap(p->err, "step %zu", profile->step_count);
        expects |= step->expects;
    }
    return expects || error_set(p->err, "no step expects anything, so a frozen server would pass");
}

static bool read_tls(const struct profile_parser *p, const cJSON *value)
{
    p->profile->must_verify = true;
    return text_equal(cJSON_GetStringValue(value), "verify") ||
           error_set(p->err, "its only value is verify");
}

static bool read_send_unverified(const struct profile_parser *p, const cJSON *value)
{
    const char *quoted = cJSON_GetStringValue(value);

    p->profile->sends_unverified = cJSON_IsTrue(value) || text_equal(quoted, "true");
    return p->profile->sends_unverified || cJSON_IsFalse(value) || text_equal(quoted, "false") ||
           error_set(p->err, "it must be true or false");
}

/* Without a passphrase of our own, OpenSSL would ask for one at the terminal. */
static char no_passphrase[] = "";

static BIO *open_pem(const struct profile_parser *p, const cJSON *value)
{
    const struct span pem = named_file(p, value);
    BIO *in = pem.p ? BIO_new_mem_buf(pem.p, (int)pem.len) : NULL;

    if (pem.p && !in)
        mem_exhausted();
    ERR_clear_error();
    return in;
}

static STACK_OF(X509) * read_certificates(const struct profile_parser *p, const cJSON *value)
{
    BIO *in = open_pem(p, value);
    STACK_OF(X509) * all;
    X509 *one;

    if (!in)
        return NULL;
    all = sk_X509_new_null();
    while ((one = PEM_read_bio_X509_AUX(in, NULL, NULL, no_passphrase)))
        if (!sk_X509_push(all, one))
            mem_exhausted();
    BIO_free(in);
    if (sk_X509_num(all) > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE)
        return all;
    sk_X509_pop_free(all, X509_free);
    error_format(p->err, "the file holds no certificate in PEM form, or a damaged one");
    return NULL;
}

static bool read_ca_file(const struct profile_parser *p, const cJSON *value)
{
    STACK_OF(X509) *all = read_certificates(p, value);

    if (!all)
        return false;
    p->profile->must_verify = true;
    p->profile->authorities = X509_STORE_new();
    for (int i = 0; i < sk_X509_num(all); i++)
        if (!p->profile->authorities ||
            !X509_STORE_add_cert(p->profile->authorities, sk_X509_value(all, i)))
            mem_exhausted();
    sk_X509_pop_free(all, X509_free);
    return true;
}

static bool read_cert_file(const struct profile_parser *p, const cJSON *value)
{
    p->profile->chain = read_certificates(p, value);
    p->profile->certificate = p->profile->chain ? sk_X509_shift(p->profile->chain) : NULL;
    return p->profile->certificate != NULL;
}

static bool read_key_file(const struct profile_parser *p, const cJSON *value)
{
    BIO *in = open_pem(p, value);

    if (!in)
        return false;
    p->profile->key = PEM_read_bio_PrivateKey(in, NULL, NULL, no_passphrase);
    BIO_free(in);
    return p->profile->key ||
           error_set(p->err, "the file holds no private key in PEM form without a passphrase");
}

static const struct profile_key {
    const char *name;
    bool (*read)(const struct profile_parser *p, const cJSON *value);
} keys[] = {
    { "namespaces", read_namespaces },
    { "addresses", read_addresses },
    { "checks", read_checks },
    { "ports", read_ports },
    { "paths", read_paths },
    { "hosts", read_hosts },
    { "user", read_user },
    { "password", read_password },
    { "password-file", read_password_file },
    { "sentinel-user", read_sentinel_user },
    { "sentinel-password", read_sentinel_password },
    { "database", read_database },
    { "method", read_method },
    { "headers", read_headers },
    { "tls", read_tls },
    { "send-unverified", read_send_unverified },
    { "ca-file", read_ca_file },
    { "cert-file", read_cert_file },
    { "key-file", read_key_file },
    { "steps", read_steps },
};

static const struct profile_key *nearest_key(const char *typed)
{
    const struct profile_key *nearest = keys;

    for (size_t i = 1; i < COUNT_OF(keys); i++)
        if (edit_distance(typed, keys[i].name) < edit_distance(typed, nearest->name))
            nearest = &keys[i];
    return nearest;
}

/* An error never quotes an unknown key: YAML reads {password:secret}, with no space, as one. */
static bool read_keys(const struct profile_parser *p, const cJSON *document)
{
    const cJSON *member;
    size_t place = 0;

    cJSON_ArrayForEach(member, document) {
        const struct profile_key *key = nearest_key(member->string);

        place++;
        if (strcmp(key->name, member->string) != 0)
            return edit_distance(member->string, key->name) <= strlen(key->name) / 3
                       ? error_set(p->err, "key %zu is unknown; is it %s?", place, key->name)
                       : error_set(p->err, "key %zu is unknown; see endpipe-profiles(5)", place);
        if (cJSON_GetObjectItemCaseSensitive(document, key->name) != member)
            return error_set(p->err, "%s is given twice", key->name);
        if (!key->read(p, member))
            return error_wrap(p->err, "%s", key->name);
    }
    return true;
}

static bool keys_agree(const struct profile_parser *p, const cJSON *document)
{
    const struct profile *profile = p->profile;

    if (!json_get(document, "namespaces"))
        return error_set(p->err, "namespaces is required, to say who may use it");
    if (!json_get(document, "addresses"))
        return error_set(p->err, "addresses is required, to say where it may be sent");
    if (json_get(document, "password") && json_get(document, "password-file"))
        return error_set(p->err, "it has both password and password-file");
    if (profile->sentinel_user && !profile->sentinel_password)
        return error_set(p->err, "sentinel-user needs sentinel-password");
    if (profile->sends_unverified && (profile->checks.count == 0 || profile->ports.count == 0))
        return error_set(p->err, "send-unverified needs checks and ports beside it, to say where "
                                 "the secrets may go");
    if (!profile->certificate != !profile->key)
        return error_set(p->err, "cert-file and key-file need each other");
    return !profile->key || X509_check_private_key(profile->certificate, profile->key) ||
           error_set(p->err,
                     "the key in key-file is not that of the first certificate in cert-file");
}

/* Of the YAML reader's message only the line is kept, since the rest may quote the text. */
static const cJSON *read_document(struct span yaml, struct error *err)
{
    struct buf json = { 0 };
    const bool is_yaml = yaml_to_json(yaml, KEY_IS_KEPT, &json, err);
    struct scan s = scan_on(buf_span(&json));
    const cJSON *document = is_yaml && documents_next(&s) ? json_tree(scan_value(&s)) : NULL;
    const bool has_more = document && documents_next(&s);

    buf_free(&json);
    if (!is_yaml)
        error_format(err, "line %ld is not valid YAML; check its indentation and its quotes",
                     strtol(err->text + strcspn(err->text, " "), NULL, 10));
    else if (has_more)
        error_format(err, "it holds more than one YAML document");
    else if (!cJSON_IsObject(document))
        error_format(err, "it is empty, or is not a mapping of keys to values");
    else
        return document;
    return NULL;
}

struct profile *profile_parse(struct span yaml, struct profile_files *files, struct error *err)
{
    const struct scratch_mark mark = scratch_mark();
    const struct profile_parser p = { xcalloc(1, sizeof *p.profile), files, err };
    const cJSON *document = read_document(yaml, err);
    const bool ok = document && read_keys(&p, document) && keys_agree(&p, document);

    scratch_release(mark);
    p.profile->references = 1;
    if (ok)
        return p.profile;
    profile_release(p.profile);
    return NULL;
}

void profile_release(struct profile *profile)
{
    if (!profile || --profile->references > 0)
        return;
    free(profile->user);
    free(profile->password);
    free(profile->sentinel_user);
    free(profile->sentinel_password);
    free(profile->database);
    free(profile->method);
    texts_free(&profile->header_names);
    texts_free(&profile->header_values);
    for (size_t i = 0; i < profile->step_count; i++)
        buf_free(&profile->steps[i].bytes);
    free(profile->steps);
    X509_STORE_free(profile->authorities);
    X509_free(profile->certificate);
    sk_X509_pop_free(profile->chain, X509_free);
    EVP_PKEY_free(profile->key);
    allow_free(&profile->addresses);
    texts_free(&profile->namespaces);
    texts_free(&profile->checks);
    texts_free(&profile->ports);
    texts_free(&profile->paths);
    texts_free(&profile->hosts);
    free(profile);
}

const char *profile_header(const struct profile *profile, const char *name)
{
    for (size_t i = 0; profile && i < profile->header_names.count; i++)
        if (strcasecmp(name, profile->header_names.items[i]) == 0)
            return profile->header_values.items[i];
    return NULL;
}

/* Any header may hold a token, except those that every probe sends in some form. */
bool profile_has_secret_header(const struct profile *profile)
{
    static const char *const ordinary[] = { "Host", "User-Agent", "Accept", "Content-Type", NULL };

    for (size_t i = 0; profile && i < profile->header_names.count; i++)
        if (!is_one_of(profile->header_names.items[i], ordinary))
            return true;
    return false;
}

bool profile_has_http_credentials(const struct profile *profile)
{
    return profile && (profile->certificate || profile_has_secret_header(profile));
}
