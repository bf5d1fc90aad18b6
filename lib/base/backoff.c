#include "base/backoff.h"

#include <sys/random.h> /* macOS declares getentropy here, */
#include <unistd.h>     /* and musl here */

int64_t backoff_ms(unsigned failures, int64_t cap_ms)
{
    int64_t delay_ms = 100;
    uint32_t random = 0;

    for (unsigned i = 1; i < failures && delay_ms < cap_ms; i++)
        delay_ms *= 2;
    if (delay_ms > cap_ms)
        delay_ms = cap_ms;
    (void)!getentropy(&random, sizeof random);
    return delay_ms - random % (delay_ms / 2 + 1);
}
