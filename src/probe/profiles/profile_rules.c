#include "probe/profiles/profile_rules.h"

#include "base/mem.h"
#include "check/target.h"

static bool is_http1(const struct check *check)
{
    return check->type->default_path != NULL;
}

static const char *method_of(const struct profile *profile, const struct check *check)
{
    if (check->type->fixed_method)
        return check->type->fixed_method;
    return profile->method ? profile->method : "GET";
}

const char *profile_use_host(const struct profile_use *use)
{
    struct target host = { .name = use->name, .addr = use->addr };

    if (use->check->host)
        target_parse(use->check->host, &host);
    host.port = 0;
    return host.name || memcmp(&host.addr, &use->addr, sizeof host.addr) != 0 ? target_format(&host)
                                                                              : NULL;
}

/* A shared server routes a request by its host, and so could pass it on to the tenant's own pod. */
static const char *host_refusal(const struct profile *profile, const struct profile_use *use)
{
    const char *host = profile_use_host(use);
    const bool must_be_listed = profile->hosts.count > 0 || (use->check->type->sends_headers &&
                                                             profile_has_http_credentials(profile));

    if (!host || !must_be_listed || texts_have(&profile->hosts, host))
        return NULL;
    return scratch_printf("its hosts must list %s, %s", host,
                          use->check->host ? "the check-host" : "the name of the target");
}

/* If the profile has credentials, the operator must list the paths. A shared server may pass one
 * path on to the tenant's own pod, and check-body could reveal a page one guess at a time. */
static const char *path_refusal(const struct profile *profile, const struct check *check)
{
    const char *method = method_of(profile, check);
    const char *path = check->path ? check->path : check->type->default_path;
    const bool is_safe =
        text_equal(method, "GET") || text_equal(method, "HEAD") || text_equal(method, "OPTIONS");
    const bool has_credentials = profile_has_http_credentials(profile);

    if (profile->paths.count > 0)
        return texts_have(&profile->paths, path) ? NULL
                                                 : scratch_printf("its paths must list %s", path);
    if (check->body && has_credentials)
        return "it has credentials, so check-body needs the path to be listed in its paths";
    if (has_credentials && !text_equal(path, check->type->default_path))
        return scratch_printf("it has credentials, so its paths must list %s", path);
    if (check->path && !is_safe && !check->type->reads_height)
        return "the request is not a GET, so check-path must be listed in its paths";
    return NULL;
}

static const char *tenant_refusal(const struct profile *profile, const struct profile_use *use)
{
    const struct check *check = use->check;
    const char *refusal;

    if (profile->checks.count > 0 && !texts_have(&profile->checks, check->type->name))
        return scratch_printf("its checks do not include %s", check->type->name);
    if (use->port && profile->ports.count > 0 &&
        !texts_have(&profile->ports, scratch_printf("%u", use->port)))
        return scratch_printf("its ports do not include %u", use->port);
    if (profile->must_verify && check->tls == TLS_INSECURE)
        return "it has the server verified, so check-tls cannot be insecure";
    refusal = host_refusal(profile, use);
    return refusal || !is_http1(check) ? refusal : path_refusal(profile, check);
}

/* Mistakes that would otherwise be blamed on the target. */
static const char *mismatch(const struct profile *profile, const struct check *check)
{
    if (check->type->runs_script && profile->step_count == 0)
        return "it has no steps, which the check send-expect needs";
    if (is_http1(check) && check->body && text_equal(method_of(profile, check), "HEAD"))
        return "its method gets no body for check-body to search";
    if (check->type->sends_headers && profile->password && !profile->method &&
        !profile->must_verify && !profile->certificate && profile->header_names.count == 0)
        return "its password is only for databases; over HTTP, use headers";
    return NULL;
}

const char *profile_refusal(const struct profile *profile, const struct profile_use *use)
{
    const bool by_hand = !*use->tenant;
    const char *refusal;

    if (!by_hand && !texts_have(&profile->namespaces, use->tenant))
        return scratch_printf("its namespaces do not include %s", use->tenant);
    if (allow_verdict(&profile->addresses, &use->addr) != REASON_OK)
        return scratch_printf("its addresses do not cover %s", ip_format(&use->addr).text);
    refusal = by_hand ? NULL : tenant_refusal(profile, use);
    return refusal ? refusal : mismatch(profile, use->check);
}

enum check_tls profile_tls(const struct profile *profile, const struct check *check)
{
    if (check->tls == TLS_INSECURE || check->type->connects_only || check->type->is_datagram)
        return check->tls;
    return profile->must_verify || (profile->certificate && check->tls == TLS_OFF) ? TLS_VERIFY
                                                                                   : check->tls;
}
