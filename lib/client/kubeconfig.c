#include "client/kubeconfig.h"

#include <strings.h>

#include "base/base64.h"
#include "base/mem.h"
#include "client/kubeconfig_entry.h"
#include "client/pem.h"

#define EXEC_GROUP "client.authentication.k8s.io"
#define NO_PASSWORDS "use a token, a client certificate or an exec plugin"

static const struct kubeconfig_entry_key context_keys[] = {
    { "cluster", cJSON_String },
    { "user", cJSON_String },
    { "namespace", cJSON_String },
    { "extensions", cJSON_Array },
    { 0 },
};

static const struct kubeconfig_entry_key cluster_keys[] = {
    { "server", cJSON_String },
    { "tls-server-name", cJSON_String },
    { "insecure-skip-tls-verify", cJSON_True },
    { "certificate-authority", cJSON_String },
    { "certificate-authority-data", cJSON_String },
    { "proxy-url", cJSON_String },
    { "disable-compression", cJSON_True },
    { "extensions", cJSON_Array },
    { 0 },
};

static const struct kubeconfig_entry_key user_keys[] = {
    { "client-certificate", cJSON_String },
    { "client-certificate-data", cJSON_String },
    { "client-key", cJSON_String },
    { "client-key-data", cJSON_String },
    { "token", cJSON_String },
    { "tokenFile", cJSON_String },
    { "exec", cJSON_Object },
    { "as", cJSON_String },
    { "as-uid", cJSON_String },
    { "as-groups", cJSON_Array },
    { "as-user-extra", cJSON_Object },
    { "extensions", cJSON_Array },
    { "username", cJSON_String, NO_PASSWORDS },
    { "password", cJSON_String, NO_PASSWORDS },
    { "auth-provider", cJSON_Object, "use the provider's exec plugin" },
    { 0 },
};

static const struct kubeconfig_entry_key exec_keys[] = {
    { "apiVersion", cJSON_String },
    { "command", cJSON_String },
    { "args", cJSON_Array },
    { "env", cJSON_Array },
    { "installHint", cJSON_String },
    { "provideClusterInfo", cJSON_True },
    { "interactiveMode", cJSON_String },
    { 0 },
};

bool header_value_valid(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7F)
            return false;
    return true;
}

static bool is_set(const struct material *material)
{
    return material->text || material->file;
}

static bool read_pem(const struct kubeconfig_entry *entry, const char *key, struct material *pem,
                     struct error *err)
{
    const char *data = json_filled(entry->body, scratch_printf("%s-data", key));

    pem->file = xstrdup(kubeconfig_entry_path(entry, json_filled(entry->body, key)));
    if (data && pem->file)
        return error_set(err, "it has both %s and %s-data: keep one", key, key);
    pem->text = data ? xstrdup(base64_decode(data)) : NULL;
    return !data || pem->text || error_set(err, "%s-data is not base64", key);
}

static const char *exec_extension(const cJSON *cluster)
{
    const cJSON *extensions = json_array(cluster, "extensions"), *item;

    cJSON_ArrayForEach(item, extensions) {
        if (text_equal(json_string(item, "name"), EXEC_GROUP "/exec") &&
            json_get(item, "extension"))
            return json_print(json_get(item, "extension"));
    }
    return NULL;
}

static bool read_cluster(const struct kubeconfig_entry *cluster, struct kubeconfig *config,
                         struct error *err)
{
    const cJSON *body = cluster->body;

    if (!kubeconfig_entry_check(cluster, cluster_keys, &config->warnings, err) ||
        !read_pem(cluster, "certificate-authority", &config->ca, err))
        return false;
    config->cluster_title = xstrdup(cluster->title);
    config->server = xstrdup(json_filled(body, "server"));
    config->tls_server_name = xstrdup(json_filled(body, "tls-server-name"));
    config->proxy_url = xstrdup(json_filled(body, "proxy-url"));
    config->insecure = json_tristate(body, "insecure-skip-tls-verify") == TRI_TRUE;
    config->disable_compression = json_tristate(body, "disable-compression") == TRI_TRUE;
    config->exec.cluster_extension = xstrdup(exec_extension(body));
    if (config->insecure && is_set(&config->ca))
        return error_set(err, "it has both a certificate-authority and insecure-skip-tls-verify: "
                              "keep one");
    return config->server || error_set(err, "it has no server");
}

static bool check_exec(const cJSON *exec, struct error *err)
{
    const char *version = json_text(exec, "apiVersion");
    const char *mode = json_filled(exec, "interactiveMode");

    if (!json_filled(exec, "command"))
        return error_set(err, "it has no command");
    if (strcmp(version, EXEC_GROUP "/v1") != 0 && strcmp(version, EXEC_GROUP "/v1beta1") != 0)
        return error_set(err, "apiVersion \"%s\" is not supported: use %s/v1 or v1beta1", version,
                         EXEC_GROUP);
    if (!mode && strcmp(version, EXEC_GROUP "/v1") == 0)
        return error_set(err, "v1 needs an interactiveMode: add \"interactiveMode: Never\"");
    if (mode && strcmp(mode, "Never") != 0 && strcmp(mode, "IfAvailable") != 0)
        return error_set(err,
                         "interactiveMode %s is not supported, since stdin is not the plugin's to "
                         "read: use Never or IfAvailable",
                         mode);
    return true;
}

static bool read_exec(const struct kubeconfig_entry *user, struct kubeconfig *config,
                      struct error *err)
{
    const struct kubeconfig_entry entry = { json_object(user->body, "exec"), user->path,
                                            user->title };
    const cJSON *args = json_array(entry.body, "args"), *env = json_array(entry.body, "env"), *item;
    const char *command = json_text(entry.body, "command");
    struct exec_config *exec = &config->exec;

    if (!kubeconfig_entry_check(&entry, exec_keys, &config->warnings, err) ||
        !check_exec(entry.body, err))
        return false;
    exec->api_version = xstrdup(json_text(entry.body, "apiVersion"));
    exec->install_hint = xstrdup(json_filled(entry.body, "installHint"));
    exec->wants_cluster = json_tristate(entry.body, "provideClusterInfo") == TRI_TRUE;
    texts_add(&exec->argv, strchr(command, '/') ? kubeconfig_entry_path(user, command) : command);
    cJSON_ArrayForEach(item, args) {
        if (!cJSON_IsString(item))
            return error_set(err, "each of args must be text: put it in quotes");
        texts_add(&exec->argv, item->valuestring);
    }
    cJSON_ArrayForEach(item, env) {
        if (!json_filled(item, "name") || (json_get(item, "value") && !json_string(item, "value")))
            return error_set(err, "each of env needs a name and a value that are text");
        texts_add(&exec->env,
                  scratch_printf("%s=%s", json_text(item, "name"), json_text(item, "value")));
    }
    return true;
}

/* Adds a header for a text, or for each of a list. */
static bool impersonate(struct texts *headers, const char *what, const cJSON *value)
{
    const cJSON *item;

    if (!value || cJSON_IsNull(value) || text_equal(value->valuestring, ""))
        return true;
    if (cJSON_IsString(value) && header_value_valid(value->valuestring) &&
        value->valuestring[strspn(value->valuestring, " ")]) {
        texts_add(headers, scratch_printf("Impersonate-%s: %s", what, value->valuestring));
        return true;
    }
    cJSON_ArrayForEach(item, value)
        if (!impersonate(headers, what, item))
            return false;
    return cJSON_IsArray(value);
}

static bool read_impersonation(const cJSON *user, struct texts *headers, struct error *err)
{
    const cJSON *extras = json_object(user, "as-user-extra"), *extra;
    bool ok = impersonate(headers, "User", json_get(user, "as")) &&
              impersonate(headers, "Uid", json_get(user, "as-uid")) &&
              impersonate(headers, "Group", json_get(user, "as-groups"));

    cJSON_ArrayForEach(extra, extras) {
        struct buf what = { 0 };

        buf_add(&what, "Extra-");
        buf_add_url(&what, extra->string);
        ok = impersonate(headers, buf_to_scratch(&what), extra) && ok;
    }
    if (!ok)
        return error_set(err, "as, as-uid, as-groups and as-user-extra take lines of plain text");
    return !headers->count || json_filled(user, "as") ||
           error_set(err, "as-uid, as-groups and as-user-extra need \"as\" too");
}

static bool read_user(const struct kubeconfig_entry *user, struct kubeconfig *config,
                      struct error *err)
{
    if (!kubeconfig_entry_check(user, user_keys, &config->warnings, err) ||
        !read_pem(user, "client-certificate", &config->cert, err) ||
        !read_pem(user, "client-key", &config->key, err) ||
        !read_impersonation(user->body, &config->impersonation, err))
        return false;
    config->user_title = xstrdup(user->title);
    config->token.text = xstrdup(json_filled(user->body, "token"));
    config->token.file = xstrdup(kubeconfig_entry_path(user, json_filled(user->body, "tokenFile")));
    if (is_set(&config->cert) && !is_set(&config->key))
        return error_set(err, "it has a client-certificate but no client-key");
    /* As in kubectl, any other credential keeps the plugin from running. */
    if (!json_get(user->body, "exec") || is_set(&config->token) || is_set(&config->cert))
        return true;
    return read_exec(user, config, err) || error_wrap(err, "exec");
}

/* If no name is given, kubectl uses the entry whose name is empty. Returns the name to use, or NULL
 * if there is no such entry. */
static const char *or_unnamed(const struct kubeconfig_trees *trees, const char *what,
                              const char *name)
{
    struct kubeconfig_entry entry;
    struct error ignored;

    return name || !kubeconfig_entry_find(trees, what, "", &entry, &ignored) ? name : "";
}

/* With no name, the entry has only what the command line gives. */
static bool find_entry(const struct kubeconfig_trees *trees, const char *what, const char *name,
                       const cJSON *settings, struct kubeconfig_entry *entry, struct error *err)
{
    const cJSON *setting;
    cJSON *body;

    *entry =
        (struct kubeconfig_entry){ NULL, ".", scratch_printf("the %s on the command line", what) };
    if (name && !kubeconfig_entry_find(trees, what, name, entry, err))
        return false;
    if (json_is_empty(settings))
        return true;
    entry->body = body = entry->body ? cJSON_Duplicate(entry->body, true) : cJSON_CreateObject();
    cJSON_ArrayForEach(setting, settings)
        json_set(body, setting->string,
                 cJSON_IsNull(setting) ? NULL : cJSON_Duplicate(setting, true));
    return true;
}

static bool read_context(const struct kubeconfig_trees *trees,
                         const struct kubeconfig_entry *context,
                         const struct kubeconfig_choice *choice, struct kubeconfig *config,
                         struct error *err)
{
    const char *user_name =
        or_unnamed(trees, "user", choice->user ? choice->user : json_filled(context->body, "user"));
    const char *cluster_name =
        choice->cluster || !context->path ? choice->cluster : json_text(context->body, "cluster");
    struct kubeconfig_entry cluster, user;

    if (!kubeconfig_entry_check(context, context_keys, &config->warnings, err) ||
        !find_entry(trees, "cluster", cluster_name, choice->cluster_settings, &cluster, err))
        return error_wrap(err, "%s", context->title);
    if (!read_cluster(&cluster, config, err))
        return error_wrap(err, "%s", cluster.title);
    config->namespace = xstrdup(json_filled(context->body, "namespace"));
    if (!user_name && json_is_empty(choice->user_settings))
        return true;
    if (!find_entry(trees, "user", user_name, choice->user_settings, &user, err))
        return strncasecmp(config->server, "http://", 7) == 0 || /* which gets no credentials */
               error_wrap(err, "%s", context->title);
    return read_user(&user, config, err) || error_wrap(err, "%s", user.title);
}

bool kubeconfig_parse(const struct kubeconfig_file *files, size_t count,
                      const struct kubeconfig_choice *choice, struct kubeconfig *config,
                      struct error *err)
{
    struct kubeconfig_trees trees;
    struct kubeconfig_entry entry = { .title = "the command line" };
    const char *context = choice->context, *names;

    if (!kubeconfig_entry_read_files(&trees, files, count, err))
        return false;
    for (size_t i = 0; i < count && !context; i++)
        context = json_filled(trees.roots[i], "current-context");
    context = or_unnamed(&trees, "context", context);
    if (context || choice->cluster || json_get(choice->cluster_settings, "server"))
        return (!context || kubeconfig_entry_find(&trees, "context", context, &entry, err)) &&
               read_context(&trees, &entry, choice, config, err);
    names = kubeconfig_entry_names(&trees, "context");
    return !*names ||
           error_set(err, "the kubeconfig has no current-context; give --context, one of: %s",
                     names);
}

void kubeconfig_free(struct kubeconfig *config)
{
    struct exec_config *exec = &config->exec;
    char *const texts[] = { config->cluster_title,   config->user_title, config->server,
                            config->tls_server_name, config->proxy_url,  exec->api_version,
                            exec->cluster_extension, exec->install_hint, config->namespace };
    const struct material materials[] = { config->ca, config->cert, config->key, config->token };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < COUNT_OF(materials); i++) {
        free(materials[i].text);
        free(materials[i].file);
    }
    texts_free(&exec->argv);
    texts_free(&exec->env);
    texts_free(&config->impersonation);
    texts_free(&config->warnings);
    *config = (struct kubeconfig){ 0 };
}
