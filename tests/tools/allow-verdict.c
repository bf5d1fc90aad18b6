/* allow-verdict RANGES ADDRESS...: prints what --allow makes of each address. Opens no socket. */
#include <stdio.h>

#include "check/allow.h"
#include "check/target.h"

int main(int argc, char **argv)
{
    struct allow allow;
    struct error err = { "usage: allow-verdict RANGES ADDRESS..." };

    diag_init("allow-verdict");
    if (argc < 2 || !allow_parse(argv[1], &allow, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    for (int i = 2; i < argc; i++) {
        struct target target;

        if (target_parse(argv[i], &target))
            puts("malformed");
        else
            puts(target.name ? "name" : reason_name(allow_verdict(&allow, &target.addr)));
    }
    allow_free(&allow);
    return EXIT_DONE;
}
