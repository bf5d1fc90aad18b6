#include "client/credentials.h"

#include <ctype.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/mem.h"
#include "client/exec_credential.h"
#include "client/exec_plugin.h"
#include "client/kubeconfig_search.h"
#include "client/pem.h"
#include "stage/timer.h"

enum {
    REREAD_MS = 1000,
    SHORTEST_LIFE_MS = 1000,  /* as in kubectl, even expired credentials from a plugin are tried */
    RERUN_CAP_MS = 4000,      /* between runs of a plugin that fails, or whose answer is refused */
    SHORTEST_SECRET_LEN = 16, /* a shorter token could be any word of a message */
};

static const struct kubeconfig *config;
static credentials_listener *listener;
static struct credentials current;

static int64_t read_ms;
static bool complained;

static struct timer plugin_timer;
static int64_t good_until_ms, next_run_ms;
static unsigned fruitless_runs; /* since the server last accepted us */

static bool has_plugin(void)
{
    return config && config->exec.argv.count > 0;
}

static const char *trimmed(const char *text)
{
    size_t len;

    if (!text)
        return NULL;
    text += strspn(text, " \t\r\n");
    for (len = strlen(text); len > 0 && isspace((unsigned char)text[len - 1]);)
        len--;
    return scratch_copy(text, len);
}

/* Replaces the token, the certificate and the key, or on error none of them. */
static bool adopt(const char *raw_token, const char *cert, const char *key, struct error *err)
{
    const char *token = trimmed(raw_token);
    const bool same_pair = text_equal(cert, current.cert) && text_equal(key, current.key);

    if (token && (!*token || !header_value_valid(token)))
        return error_set(err, "the token is empty, or is more than one line of plain text");
    if (cert && !same_pair && !pem_check_pair(cert, key, err))
        return false;
    if (text_replace(&current.token, token) || !same_pair)
        current.generation++;
    text_replace(&current.cert, cert);
    text_replace(&current.key, key);
    return true;
}

/* A file takes precedence over the inline text, unless the file cannot be read. */
static bool read_material(const struct material *material, const char **text, struct error *err)
{
    *text = material->file ? config_file_read(material->file, err).p : NULL;
    if (!*text)
        *text = material->text;
    return *text || !material->file;
}

static bool read_files(struct error *err)
{
    const char *token, *cert, *key;

    read_ms = clock_now_ms();
    return (read_material(&config->token, &token, err) &&
            read_material(&config->cert, &cert, err) && read_material(&config->key, &key, err) &&
            adopt(token, cert, key, err)) ||
           error_wrap(err, "%s", config->user_title);
}

static void reread_files(void)
{
    struct error err;
    const bool ok = !config || read_files(&err);

    if (!ok && !complained)
        diag_warn("%s; keeping the credentials that were read before", err.text);
    complained = !ok;
}

static void plugin_failed(const char *why, bool misconfigured)
{
    const char *failure = scratch_printf("the exec plugin %s of %s: %s", config->exec.argv.items[0],
                                         config->user_title, why);
    const int64_t now_ms = clock_now_ms(), left_ms = good_until_ms - now_ms;

    if (left_ms > 0) {
        if (!complained)
            diag_warn("%s; its last answer serves meanwhile", failure);
        complained = true;
        timer_start(&plugin_timer, left_ms / 4 + SHORTEST_LIFE_MS);
    }
    listener(failure, misconfigured);
}

/* Renews when a quarter of the lifetime is left. If the plugin returns the same cached credentials,
 * it is run again at ever shorter intervals. */
static void plan_renewal(const struct exec_credential *cred)
{
    const int64_t life_ms = cred->expiry_unix_ms - clock_wall_ms();

    timer_stop(&plugin_timer);
    good_until_ms = INT64_MAX;
    if (!cred->expires)
        return;
    good_until_ms = clock_now_ms() + (life_ms > SHORTEST_LIFE_MS ? life_ms : SHORTEST_LIFE_MS);
    if (life_ms > SHORTEST_LIFE_MS)
        timer_start(&plugin_timer, life_ms - life_ms / 4);
}

static void plugin_done(const struct plugin_result *result)
{
    struct exec_credential cred;
    struct error err;

    next_run_ms = clock_now_ms() + backoff_ms(++fruitless_runs, RERUN_CAP_MS);
    if (result->failure) {
        plugin_failed(
            scratch_printf("%s; run kubectl with this kubeconfig to see why, or to log in",
                           result->failure),
            false);
    } else if (!exec_credential_parse(result->output, config->exec.api_version, &cred, &err) ||
               !adopt(cred.token, cred.cert, cred.key, &err)) {
        plugin_failed(err.text, true);
    } else {
        complained = false;
        plan_renewal(&cred);
        listener(NULL, false);
    }
}

static void run_plugin(struct timer *timer)
{
    struct error err;

    (void)timer;
    if (!exec_plugin_running() && !exec_plugin_start(config, plugin_done, &err)) {
        next_run_ms = clock_now_ms() + backoff_ms(++fruitless_runs, RERUN_CAP_MS);
        plugin_failed(err.text, true);
    }
}

bool credentials_init(const struct kubeconfig *given, credentials_listener *given_listener,
                      struct error *err)
{
    config = given;
    listener = given_listener;
    timer_init(&plugin_timer, run_plugin);
    return has_plugin() || read_files(err);
}

const struct credentials *credentials_get(void)
{
    const int64_t now_ms = clock_now_ms();

    if (!has_plugin()) {
        if (now_ms - read_ms >= REREAD_MS)
            reread_files();
        return &current;
    }
    if (now_ms < good_until_ms)
        return &current;
    if (!exec_plugin_running())
        timer_start(&plugin_timer, next_run_ms - now_ms);
    return NULL;
}

void credentials_accepted(void)
{
    fruitless_runs = 0;
}

bool credentials_refused(unsigned generation)
{
    if (!has_plugin())
        reread_files();
    else if (generation == current.generation)
        good_until_ms = 0;
    return has_plugin() || generation != current.generation;
}

const char *credentials_advice(void)
{
    if (!config)
        return "credentials are sent only to an https:// server";
    if (has_plugin())
        return scratch_printf("the server refuses what the exec plugin of %s gave: log in again",
                              config->user_title);
    if (!current.token && !current.cert)
        return "the kubeconfig's context has no credentials: give it a user that has some";
    return scratch_printf("the %s of %s has expired or is not valid for this cluster: renew it",
                          current.cert ? "client certificate" : "token", config->user_title);
}

bool credentials_appear_in(const char *text)
{
    return current.token && strlen(current.token) >= SHORTEST_SECRET_LEN &&
           strstr(text, current.token);
}
