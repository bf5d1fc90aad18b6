/* Asks the API server who we are, as "kubectl auth whoami" does, but through our own client. Prints
 * a line for each answer: the user as JSON, or what went wrong. */
#include "client/client.h"
#include "stage/loop.h"
#include "stage/stage.h"

static int64_t times, timeout_ms;
static struct client_call call;
static struct timer timer;

static const struct opt options[] = { { "times", "N", "how often to ask, ten times a second", "1",
                                        .number = &times, .min = 1, .max = 1000 },
                                      { "timeout", "DURATION", "for each request", "40s",
                                        .duration_ms = &timeout_ms, .min = 1, .max = 60000 },
                                      { 0 } };

static void ask(struct timer *fired)
{
    (void)fired;
    client_send(&call, &(struct client_request){
                           "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                           span_of("{}"), .timeout_ms = timeout_ms });
}

static void answered(struct client_call *finished, const struct client_reply *reply)
{
    struct buf user = { 0 };

    (void)finished;
    if (client_ok(reply))
        json_add_tree(&user, json_at(json_parse(reply->body, NULL), "status.userInfo"));
    buf_printf(stage_out(), "%s\n", client_ok(reply) ? user.p : client_explain(reply));
    buf_free(&user);
    if (--times == 0)
        stage_end(&(struct ending){ .status = client_ok(reply) ? EXIT_DONE : EXIT_TEMPORARY });
    timer_start(&timer, 100);
}

int main(int argc, char **argv)
{
    stage_init(STAGE_LAST);
    opts_parse(
        &(struct program){ "ask-identity", "[OPTION]...", "Prints who the server takes us for.",
                           "ask-identity --times 5",
                           .groups = (const struct opt_group[]){ { "Options", options },
                                                                 { "The cluster", client_options },
                                                                 { 0 } } },
        argc, argv);
    client_init();
    call.done = answered;
    timer_init(&timer, ask);
    timer_start(&timer, 0);
    loop_run(&(struct loop_handlers){ 0 });
}
