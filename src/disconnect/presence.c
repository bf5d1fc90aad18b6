#include "disconnect/presence.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "client/client.h"
#include "k8s/kinds.h"
#include "k8s/labels.h"
#include "k8s/validate.h"
#include "stage/loop.h"
#include "targets/on_down.h"

/* A node renews its Lease only if nobody has since it last looked, so the number of writes does not
 * grow with the number of nodes. A renewal is then at most two looks away. */
enum { LOOK_EVERY_MS = 30000, RETRY_MS = 5000, REQUEST_TIMEOUT_MS = 10000, LEASE_DURATION_S = 90 };

static bool announces, has_started;
static const char *lease_namespace, *daemon_set;
static const char *(*look_at_node)(void);
static char *why_uncovered, *last_renewal, *last_failure;
static char *unready_since; /* as the Lease has it, and then as it is to be written */
static struct client_call call;
static struct timer next_look;

const struct opt presence_options[] = {
    { "announce", NULL, "tell the targets pipeline, in a Lease, that this runs",
      .flag = &announces },
    { "memory-namespace", "NAME", "where that pipeline keeps its Leases",
      .text = &lease_namespace },
    { "daemonset", "NAME", "also tell it when this DaemonSet lacks a ready pod on some node",
      .text = &daemon_set },
    { 0 }
};

static const char *lease_name(void)
{
    return why_uncovered ? LEASE_UNCOVERED : LEASE_COVERED;
}

static const char *lease_path(const char *query)
{
    return scratch_printf("/apis/%s/namespaces/%s/leases/%s%s", kinds[KIND_LEASE].api_version,
                          lease_namespace, lease_name(), query);
}

static const char *wanted_lease(void)
{
    char *now = scratch_printf("%s", time_format(clock_wall_ms()));
    char node[256] = "";
    struct buf out = { 0 };

    gethostname(node, sizeof node - 1);
    now[strlen(now) - 1] = '\0'; /* the server demands microseconds before the Z */
    json_open(&out, NULL, '{');
    json_put_string(&out, "apiVersion", kinds[KIND_LEASE].api_version);
    json_put_string(&out, "kind", kinds[KIND_LEASE].name);
    json_open(&out, "metadata", '{');
    json_put_string(&out, "name", lease_name());
    json_open(&out, "labels", '{');
    json_put_string(&out, LABEL_REMEMBERS, DISCONNECT_LEASES);
    json_close(&out, '}');
    json_open(&out, "annotations", '{');
    json_put_string(&out, ANNOTATION_UNCOVERED, why_uncovered);
    if (unready_since) {
        json_put_string(&out, ANNOTATION_UNREADY_SINCE, unready_since);
        json_put_string(&out, ANNOTATION_DAEMON_SET,
                        scratch_printf("%s/%s", client_namespace(), daemon_set));
    }
    json_close(&out, '}');
    json_close(&out, '}');
    json_open(&out, "spec", '{');
    json_put_string(&out, "holderIdentity", node);
    json_put_int(&out, "leaseDurationSeconds", LEASE_DURATION_S);
    json_put_string(&out, "renewTime", scratch_printf("%s000Z", now));
    json_close(&out, '}');
    json_close(&out, '}');
    return buf_to_scratch(&out);
}

/* Returns whether the reply shows a renewal that had not been seen. */
static bool note_renewal(const struct client_reply *reply)
{
    const char *renewed =
        cJSON_GetStringValue(json_at(json_parse(reply->body, NULL), "spec.renewTime"));
    const bool is_first = !last_renewal;

    return text_replace(&last_renewal, renewed) && renewed && !is_first;
}

static void finish(const struct client_reply *reply)
{
    const char *failure = client_ok(reply) ? NULL : client_explain(reply);

    if (text_replace(&last_failure, failure) && failure)
        diag_warn("cannot renew the Lease %s/%s: %s; connections are closed all the same, but the "
                  "targets pipeline may report that they are not",
                  lease_namespace, lease_name(), failure);
    timer_start(&next_look, failure && reply->status != 403 ? RETRY_MS : LOOK_EVERY_MS);
}

static void lease_written(struct client_call *ended, const struct client_reply *reply)
{
    (void)ended;
    if (client_ok(reply))
        note_renewal(reply);
    finish(reply);
}

static void write_lease(void)
{
    call.done = lease_written;
    client_send(&call, &(struct client_request){
                           "PATCH", lease_path("?fieldManager=ep-disconnect&force=true"),
                           span_of(wanted_lease()), "application/apply-patch+yaml",
                           .timeout_ms = REQUEST_TIMEOUT_MS });
}

/* A DaemonSet that cannot be read is not known to lack anything. */
static void daemon_set_read(struct client_call *ended, const struct client_reply *reply)
{
    static char *last_complaint;
    const char *complaint = client_ok(reply) ? NULL : client_explain(reply);
    const cJSON *status = complaint ? NULL : json_object(json_parse(reply->body, NULL), "status");

    (void)ended;
    if (text_replace(&last_complaint, complaint) && complaint)
        diag_warn("cannot read the DaemonSet %s/%s: %s; a node without a ready pod is not reported",
                  client_namespace(), daemon_set, complaint);
    if (json_int(status, "numberReady", 0) >= json_int(status, "desiredNumberScheduled", 0))
        text_replace(&unready_since, NULL);
    else if (!unready_since)
        text_replace(&unready_since, time_format(clock_wall_ms()));
    write_lease();
}

static void read_daemon_set(const cJSON *lease)
{
    const char *path =
        scratch_printf("/apis/%s/namespaces/%s/daemonsets/%s", kinds[KIND_DAEMON_SET].api_version,
                       client_namespace(), daemon_set);

    text_replace(&unready_since,
                 json_filled(json_at(lease, "metadata.annotations"), ANNOTATION_UNREADY_SINCE));
    call.done = daemon_set_read;
    client_send(&call, &(struct client_request){ "GET", path, .timeout_ms = REQUEST_TIMEOUT_MS });
}

static void lease_read(struct client_call *ended, const struct client_reply *reply)
{
    (void)ended;
    text_replace(&unready_since, NULL);
    if (client_ok(reply) ? note_renewal(reply) : reply->status != 404)
        finish(reply);
    else if (daemon_set && *daemon_set && !why_uncovered)
        read_daemon_set(json_parse(reply->body, NULL));
    else
        write_lease();
}

static void look(struct timer *timer)
{
    const char *why = look_at_node();

    if (text_replace(&why_uncovered, why)) {
        text_replace(&last_renewal, NULL);
        if (why)
            diag_warn("connections cannot be closed on this node: %s", why);
        else
            diag_warn("connections can now be closed on this node");
    }
    if (!announces) {
        timer_start(timer, LOOK_EVERY_MS);
        return;
    }
    call.done = lease_read;
    client_send(
        &call, &(struct client_request){ "GET", lease_path(""), .timeout_ms = REQUEST_TIMEOUT_MS });
}

static void find_cluster(void)
{
    client_init();
    if (!lease_namespace || !*lease_namespace)
        lease_namespace = client_namespace();
    if (!dns_label_valid(lease_namespace))
        diag_die(EXIT_CONFIG, "--memory-namespace: \"%s\" cannot be the name of a namespace",
                 lease_namespace);
    if (daemon_set && *daemon_set && !dns_name_valid(daemon_set))
        diag_die(EXIT_CONFIG, "--daemonset: \"%s\" cannot be the name of a DaemonSet", daemon_set);
}

void presence_start(const char *(*find_obstacle)(void), bool may_write)
{
    if (has_started)
        return;
    has_started = true;
    look_at_node = find_obstacle;
    announces &= may_write;
    if (announces)
        find_cluster();
    timer_init(&next_look, look);
    look(&next_look);
}

bool presence_is_covered(void)
{
    return has_started && !why_uncovered;
}
