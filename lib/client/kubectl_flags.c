#include "client/kubectl_flags.h"

#include <limits.h>
#include <unistd.h>

#include "base/mem.h"

static const char *cluster, *user, *server, *server_name, *authority, *certificate, *key, *token,
    *as, *as_uid;
static struct texts as_groups;
static bool insecure;

const struct opt kubectl_flag_options[] = {
    { "cluster", "NAME", "use this cluster of the kubeconfig", .text = &cluster },
    { "user", "NAME", "use this user of the kubeconfig", .text = &user },
    { "server", "URL", "the address of the API server", .letter = 's', .text = &server },
    { "tls-server-name", "NAME", "the name that its certificate must have", .text = &server_name },
    { "certificate-authority", "FILE", "the authority that signed it", .text = &authority },
    { "insecure-skip-tls-verify", NULL, "do not verify it", .flag = &insecure },
    { "client-certificate", "FILE", "log in with this certificate", .text = &certificate },
    { "client-key", "FILE", "and this key", .text = &key },
    { "token", "TOKEN", "log in with this bearer token", .text = &token },
    { "as", "USER", "act as this user", .text = &as },
    { "as-group", "GROUP", "and as this group; may be repeated", .list = &as_groups },
    { "as-uid", "UID", "and with this uid", .text = &as_uid },
    { 0 }
};

/* Sets a key if the value is not NULL, and removes the rival key that would contradict it. */
static void override(cJSON *settings, const char *name, const char *value, const char *rival)
{
    if (!value)
        return;
    cJSON_AddStringToObject(settings, name, value);
    if (rival)
        cJSON_AddNullToObject(settings, rival);
}

/* A path on the command line is relative to the working directory, and not to the kubeconfig, so it
 * is made absolute. */
static void override_file(cJSON *settings, const char *name, const char *path)
{
    char here[PATH_MAX];

    if (path && *path != '/' && getcwd(here, sizeof here))
        path = scratch_printf("%s/%s", here, path);
    override(settings, name, path, scratch_printf("%s-data", name));
}

struct kubeconfig_choice kubectl_flags_overrides(void)
{
    cJSON *of_cluster = cJSON_CreateObject(), *of_user = cJSON_CreateObject();

    override(of_cluster, "server", server, NULL);
    override(of_cluster, "tls-server-name", server_name, NULL);
    if (insecure) {
        cJSON_AddNullToObject(of_cluster, "certificate-authority");
        cJSON_AddNullToObject(of_cluster, "certificate-authority-data");
    }
    if (insecure || authority)
        cJSON_AddBoolToObject(of_cluster, "insecure-skip-tls-verify", insecure);
    override_file(of_cluster, "certificate-authority", authority);
    override_file(of_user, "client-certificate", certificate);
    override_file(of_user, "client-key", key);
    override(of_user, "token", token, "tokenFile");
    override(of_user, "as", as, NULL);
    override(of_user, "as-uid", as_uid, NULL);
    if (as_groups.count)
        cJSON_AddItemToObject(
            of_user, "as-groups",
            cJSON_CreateStringArray((const char *const *)as_groups.items, (int)as_groups.count));
    return (struct kubeconfig_choice){ NULL, cluster, user, of_cluster, of_user };
}
