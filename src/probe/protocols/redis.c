/* The redis check, for Redis and Valkey: AUTH, PING and ROLE in one write. A check with no role
 * adds HELLO, and then asks a node of a Redis Cluster for the cluster's state. A Sentinel is asked
 * only which server is the master.
 *
 * The replies are read line by line, and the lines that only give the length of an array or a
 * string are skipped. Only the reply to CLUSTER INFO has a value of several lines, and its first
 * line is the one that is needed. */
#include "probe/protocols/wire.h"

/* What the next value is. */
enum redis_step {
    STEP_AUTH,
    STEP_PONG,
    STEP_ROLE,
    STEP_REPLICATED_HOST,
    STEP_REPLICATED_PORT,
    STEP_LINK_STATE,
    STEP_OFFSET,
    STEP_MASTER_HOST,
    STEP_MASTER_PORT,
    STEP_HELLO, /* any value before the mode in the reply to HELLO */
    STEP_MODE,
    STEP_CLUSTER_STATE,
};

struct redis {
    struct exchange exchange;
    struct inbox inbox;
    enum redis_step step;
    bool sent_password;
    bool cannot_write;   /* PING got the error MISCONF */
    bool reports_offset; /* the reply to ROLE has an offset, which Dragonfly's lacks */
    char *master; /* as a Sentinel or a replica names it: first the host, and then HOST:PORT */
};

static struct redis *redis_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct redis, exchange);
}

/* Each word goes with its length, so no word can add a command. One that is NULL is left out. */
static void send_command(struct exchange *exchange, const char *name, const char *first,
                         const char *second)
{
    const char *const words[] = { name, first, second };

    buf_printf(&exchange->out, "*%d\r\n", 1 + (first != NULL) + (second != NULL));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i])
            buf_printf(&exchange->out, "$%zu\r\n%s\r\n", strlen(words[i]), words[i]);
}

static enum redis_step first_question(const struct check *check)
{
    return check->sentinel_master ? STEP_MASTER_HOST : STEP_PONG;
}

/* Sends the check's commands, after AUTH unless the password is NULL. */
static void ask(struct redis *redis, const char *password)
{
    struct exchange *exchange = &redis->exchange;
    const char *master_name = exchange->check->sentinel_master;

    if (password)
        send_command(exchange, "AUTH", exchange_user(exchange), password);
    if (master_name) {
        send_command(exchange, "SENTINEL", "get-master-addr-by-name", master_name);
    } else {
        send_command(exchange, "PING", NULL, NULL); /* ROLE is answered even while loading */
        send_command(exchange, "ROLE", NULL, NULL);
        /* HELLO needs no grant. CLUSTER INFO does, and is an error outside a cluster. */
        if (exchange->check->role == ROLE_NONE)
            send_command(exchange, "HELLO", "2", NULL);
    }
    redis->sent_password = password != NULL;
    redis->step = password ? STEP_AUTH : first_question(exchange->check);
}

/* Sentinels often have no password although their servers do, so a Sentinel gets the password only
 * if it asks. A server that may not have the password is still probed, since it may need none. */
static void begin(struct exchange *exchange, const char *authority)
{
    (void)authority;
    ask(redis_of(exchange),
        exchange->check->sentinel_master ? NULL : exchange_reveal_password(exchange));
}

static enum progress not_redis(struct exchange *exchange)
{
    return conclude(exchange, REASON_BAD_REPLY, "not Redis's protocol");
}

/* A replica whose link is down fails here only if it serves no reads or the check has no role.
 * Under the role primary it fails as a replica, which is the clearer reason and counts at once.
 * Under the role replica ep-health judges the link, since only it knows whether there is a master
 * to link to. */
static enum progress conclude_replica(struct exchange *exchange, bool is_linked, bool serves_reads)
{
    exchange->result.server.role = ROLE_REPLICA;
    exchange->result.server.replicating = is_linked ? TRI_TRUE : TRI_FALSE;
    if (is_linked || exchange->check->role == ROLE_PRIMARY ||
        (serves_reads && exchange->check->role == ROLE_REPLICA))
        return conclude(exchange, REASON_OK, NULL);
    return conclude(exchange, REASON_NOT_SYNCED, "its link to the master is down");
}

/* A server that cannot save refuses writes, and still serves reads. That does not matter to a
 * Service of replicas. */
static enum progress conclude_unless_replica(struct redis *redis)
{
    return redis->cannot_write && redis->exchange.check->role != ROLE_REPLICA
               ? conclude(&redis->exchange, REASON_CANNOT_WRITE,
                          "the server cannot write to its disk (error MISCONF)")
               : conclude(&redis->exchange, REASON_OK, NULL);
}

/* Once the role is known, a check of replicas goes on to read the offset, which shows the lag. A
 * check with no role goes on to the optional question of whether the server's cluster is down. */
static enum progress await_details(struct redis *redis, enum progress progress)
{
    struct exchange *exchange = &redis->exchange;

    if (exchange->check->role == ROLE_REPLICA && redis->reports_offset) {
        redis->step = STEP_OFFSET;
    } else if (exchange->check->role == ROLE_NONE && exchange->result.reason == REASON_OK) {
        redis->step = STEP_HELLO;
        exchange->result_stands = true;
    } else {
        return progress;
    }
    return PROGRESS_MORE;
}

static enum progress read_cluster_state(struct exchange *exchange, struct span line)
{
    if (span_is(line, "cluster_state:fail"))
        return conclude(exchange, REASON_NOT_SYNCED, "the node answers clients with CLUSTERDOWN");
    exchange->result.lacks_grant = span_starts_with(line, "-NOPERM");
    return conclude(exchange, REASON_OK,
                    exchange->result.lacks_grant
                        ? "the user lacks +cluster|info, so the cluster's state is not known"
                        : NULL);
}

static enum progress read_mode(struct redis *redis, struct span mode)
{
    if (!span_is(mode, "cluster"))
        return PROGRESS_DONE;
    send_command(&redis->exchange, "CLUSTER", "INFO", NULL);
    redis->step = STEP_CLUSTER_STATE;
    return PROGRESS_MORE;
}

static enum progress read_offset(struct exchange *exchange, struct span value)
{
    const long long offset = strtoll(scratch_copy(value.p, value.len) + (value.len > 0), NULL, 10);

    exchange->result.server.offset = offset > 0 ? (uint64_t)offset : 0;
    return PROGRESS_DONE;
}

static enum progress read_password_demand(struct redis *redis)
{
    static const char note[] = "the server asks for a password, and no profile gives one";
    struct exchange *exchange = &redis->exchange;
    const char *password;

    if (redis->sent_password)
        return conclude(exchange, REASON_AUTH, "the user or the password is wrong");
    if (!has_password(exchange))
        return exchange->check->sentinel_master ? conclude(exchange, REASON_PROFILE, note)
                                                : conclude_refused(exchange, REASON_PROFILE, note);
    password = exchange_reveal_password(exchange);
    if (!password)
        return conclude(exchange, REASON_PROFILE, SECRET_WITHHELD);
    ask(redis, password);
    return PROGRESS_MORE;
}

/* The first word of an error is its code. */
static const char *code_of(struct span line)
{
    enum { MAX_CODE_BYTES = 16 };
    const char *text = scratch_copy(line.p + 1, line.len - 1);
    const struct span code = { text, strcspn(text, " ") };

    return code.len <= MAX_CODE_BYTES && is_error_code(code)
               ? scratch_printf("error %.*s", (int)code.len, code.p)
               : "an error with no code";
}

static enum progress read_error(struct redis *redis, struct span line)
{
    static const struct {
        const char *start;
        struct error_meaning meaning;
    } errors[] = {
        { "-ERR max number of clients", { REASON_FULL } },
        { "-LOADING", { REASON_STARTING } },
        { "-DENIED", { REASON_NOT_SERVING, "the server is in protected mode" } },
        { "-BUSY", { REASON_NOT_SERVING, "the server is busy with a script" } },
    };
    struct exchange *exchange = &redis->exchange;
    const bool has_untried_login = !redis->sent_password && has_password(exchange);

    if (redis->step >= STEP_HELLO)
        return redis->step == STEP_CLUSTER_STATE ? read_cluster_state(exchange, line)
                                                 : PROGRESS_DONE;
    if (redis->step == STEP_PONG && span_starts_with(line, "-MISCONF")) {
        redis->cannot_write = true;
        redis->step = STEP_ROLE;
        return PROGRESS_MORE;
    }
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (span_starts_with(line, errors[i].start))
            return conclude_error(exchange, errors[i].meaning, code_of(line));
    if (span_starts_with(line, "-MASTERDOWN"))
        return conclude_replica(exchange, false, false);
    if (span_starts_with(line, "-NOAUTH") || span_starts_with(line, "-WRONGPASS"))
        return read_password_demand(redis);
    if (redis->step == STEP_AUTH) { /* the server may need no password; its next reply will tell */
        redis->step = first_question(exchange->check);
        return PROGRESS_MORE;
    }
    if (redis->step == STEP_ROLE && exchange->check->role == ROLE_NONE)
        return conclude_unless_replica(redis);
    if (span_starts_with(line, "-NOPERM") && has_untried_login) /* the default user is restricted */
        return read_password_demand(redis);
    if (redis->step == STEP_ROLE || span_starts_with(line, "-NOPERM"))
        return conclude(exchange, REASON_AUTH, "the user may not run the check's commands");
    if (redis->step == STEP_MASTER_HOST)
        return conclude(exchange, REASON_BAD_REPLY, "not a Sentinel");
    return conclude_error(exchange, (struct error_meaning){ REASON_SERVER_ERROR }, code_of(line));
}

static enum progress read_role(struct redis *redis, struct span role)
{
    struct exchange *exchange = &redis->exchange;

    if (span_is(role, "master")) {
        exchange->result.server.role = ROLE_PRIMARY;
        return await_details(redis, conclude_unless_replica(redis));
    }
    if (span_is(role, "sentinel"))
        return exchange->check->role == ROLE_NONE
                   ? conclude(exchange, REASON_OK, NULL)
                   : conclude(exchange, REASON_BAD_REPLY, "a Sentinel, and not a server");
    if (!span_is(role, "slave") && !span_is(role, "replica"))
        return not_redis(exchange);
    redis->step = STEP_REPLICATED_HOST;
    return PROGRESS_MORE;
}

/* NULL unless the host that came before and this port are valid. */
static const char *master_with_port(const struct redis *redis, struct span port)
{
    if (span_starts_with(port, ":")) /* ROLE gives it as an integer */
        port = (struct span){ port.p + 1, port.len - 1 };
    return host_and_port(redis->master, scratch_copy(port.p, port.len));
}

static enum progress read_master_port(struct redis *redis, struct span port)
{
    text_replace(&redis->master, master_with_port(redis, port));
    redis->exchange.result.master = redis->master;
    return redis->master ? conclude(&redis->exchange, REASON_OK, NULL)
                         : conclude(&redis->exchange, REASON_BAD_REPLY,
                                    "the Sentinel names no valid address");
}

/* Dragonfly has words of its own for Redis's "connected". */
static bool means_linked(struct span state)
{
    return span_is(state, "connected") || span_is(state, "online") || span_is(state, "stable_sync");
}

static enum progress read_value(struct redis *redis, struct span value)
{
    struct exchange *exchange = &redis->exchange;

    switch (redis->step) {
    case STEP_AUTH:
        redis->step = first_question(exchange->check);
        return span_is(value, "+OK") ? PROGRESS_MORE : not_redis(exchange);
    case STEP_PONG:
        redis->step = STEP_ROLE;
        return span_is(value, "+PONG") ? PROGRESS_MORE : not_redis(exchange);
    case STEP_ROLE:
        return read_role(redis, value);
    case STEP_REPLICATED_PORT:
        report_set_source(&exchange->result.server, master_with_port(redis, value));
        redis->step = STEP_LINK_STATE;
        return PROGRESS_MORE;
    case STEP_LINK_STATE:
        return await_details(redis, conclude_replica(exchange, means_linked(value), true));
    case STEP_OFFSET:
        return read_offset(exchange, value);
    case STEP_REPLICATED_HOST:
    case STEP_MASTER_HOST:
        text_replace(&redis->master, scratch_copy(value.p, value.len));
        redis->step++; /* to its port */
        return PROGRESS_MORE;
    case STEP_MASTER_PORT:
        return read_master_port(redis, value);
    case STEP_HELLO:
        redis->step = span_is(value, "mode") ? STEP_MODE : STEP_HELLO;
        return PROGRESS_MORE;
    case STEP_MODE:
        return read_mode(redis, value);
    case STEP_CLUSTER_STATE: /* the rest of the reply to HELLO comes first */
        return span_starts_with(value, "cluster_state:") ? read_cluster_state(exchange, value)
                                                         : PROGRESS_MORE;
    }
    return not_redis(exchange);
}

static size_t measure(struct span unread)
{
    const char *newline = memchr(unread.p, '\n', unread.len);

    return newline ? (size_t)(newline - unread.p) + 1 : 0;
}

static enum progress handle(struct exchange *exchange, struct wire message)
{
    struct redis *redis = redis_of(exchange);
    const struct span line = wire_bytes(&message, message.rest.len - 2);

    if (!span_is(message.rest, "\r\n"))
        return exchange->result_stands ? PROGRESS_DONE : not_redis(exchange);
    if (span_starts_with(line, "-"))
        return read_error(redis, line);
    if (redis->step == STEP_MASTER_HOST && span_is(line, "*-1"))
        return conclude(exchange, REASON_NOT_SERVING,
                        "the Sentinel does not know the name in sentinel-master");
    if (redis->step == STEP_ROLE && span_starts_with(line, "*"))
        redis->reports_offset = span_is(line, "*3") || span_is(line, "*5");
    if (span_starts_with(line, "*") || span_starts_with(line, "$"))
        return PROGRESS_MORE;
    return read_value(redis, line);
}

static enum progress receive(struct exchange *exchange, struct span bytes)
{
    const struct scratch_mark mark = scratch_mark();
    const enum progress progress =
        inbox_receive(&redis_of(exchange)->inbox, exchange, bytes, measure, handle);

    scratch_release(mark);
    return progress;
}

static void release(struct exchange *exchange)
{
    buf_free(&redis_of(exchange)->inbox.bytes);
    free(redis_of(exchange)->master);
}

const struct protocol redis_protocol = {
    .size = sizeof(struct redis),
    .begin = begin,
    .receive = receive,
    .release = release,
};
