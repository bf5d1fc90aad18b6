#include "prober_api/answer.h"

#include "base/limits.h"
#include "base/mem.h"

void answer_add(struct answer *answer, const struct ip *addr)
{
    size_t at = 0;

    while (at < answer->count && memcmp(&answer->addresses[at], addr, sizeof *addr) < 0)
        at++;
    if (at < answer->count && memcmp(&answer->addresses[at], addr, sizeof *addr) == 0)
        return;
    /* The choice of addresses to keep must not depend on their order, which name servers rotate. */
    if (answer->count == MAX_ADDRESSES_A_NAME) {
        answer->overflows = true;
        if (at == answer->count)
            return;
        answer->count--;
    }
    answer->addresses = xreallocarray(answer->addresses, answer->count + 1, sizeof *addr);
    memmove(answer->addresses + at + 1, answer->addresses + at,
            (answer->count++ - at) * sizeof *addr);
    answer->addresses[at] = *addr;
}

bool answer_equal(const struct answer *a, const struct answer *b)
{
    return a->count == b->count && a->overflows == b->overflows &&
           (!a->count || memcmp(a->addresses, b->addresses, a->count * sizeof(struct ip)) == 0);
}

void answer_free(struct answer *answer)
{
    free(answer->addresses);
    *answer = (struct answer){ 0 };
}

struct answer answer_read(const cJSON *addresses)
{
    struct answer answer = { 0 };
    const cJSON *text;
    struct ip addr;

    cJSON_ArrayForEach(text, addresses)
        if (cJSON_IsString(text) && ip_parse(text->valuestring, &addr))
            answer_add(&answer, &addr);
    return answer;
}

void answer_put(struct buf *out, const char *key, const struct answer *answer)
{
    json_open(out, key, '[');
    for (size_t i = 0; i < answer->count; i++)
        json_add_string(out, ip_format(&answer->addresses[i]).text);
    json_close(out, ']');
}
