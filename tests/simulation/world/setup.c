#include "setup.h"

struct setup setup;

static enum listing draw_listing(void)
{
    if (setup.sort == SORT_POSTGRES && one_in(6))
        return LISTING_POOLERS;
    if (setup.sort <= SORT_REDIS && one_in(10))
        return LISTING_ONE_NAME;
    return one_in(3) ? LISTING_PODS : LISTING_TARGETS;
}

static void draw_primary_policies(void)
{
    setup.rise = 1;
    if (one_in(8))
        setup.two_primaries = ON_RIVAL_NONE;
    else if (setup.sort == SORT_POSTGRES && one_in(8))
        setup.two_primaries = ON_RIVAL_NEWEST;
}

static void draw_pool_policies(void)
{
    setup.rise = 1 + draw(2);
    setup.max_ready = draw(3);
    if (!setup.max_ready && one_in(3))
        setup.all_down = ON_ALL_DOWN_ALL;
}

void setup_draw(void)
{
    static const enum sort sorts[] = { SORT_POSTGRES, SORT_POSTGRES, SORT_POSTGRES, SORT_POSTGRES,
                                       SORT_MYSQL,    SORT_MYSQL,    SORT_REDIS,    SORT_SENTINEL,
                                       SORT_AGENT,    SORT_PLAIN,    SORT_PLAIN,    SORT_READERS };
    static const char *const sort_words[] = { "PostgreSQL",           "MySQL",      "Redis",
                                              "Redis with Sentinels", "HTTP agent", "plain",
                                              "PostgreSQL readers" };

    setup = (struct setup){ .sort = sorts[draw(COUNT_OF(sorts))] };
    setup.listing = draw_listing();
    setup.servers = has_primary() ? 2 + !one_in(4) : 3 + draw(2);
    setup.backup = setup.listing == LISTING_TARGETS && one_in(3) ? setup.servers - 1 : NOBODY;
    setup.fall = 1 + draw(3);
    setup.all_down = one_in(5) ? ON_ALL_DOWN_EMPTY : ON_ALL_DOWN_KEEP;
    setup.writes_defaults = one_in(3);
    setup.has_grants = one_in(2);
    setup.sentinels_share_hosts = setup.listing == LISTING_TARGETS && setup.servers == 3;
    if (has_primary())
        draw_primary_policies();
    else
        draw_pool_policies();
    TELL("there are %d servers (%s), and the probe's user has %s", setup.servers,
         sort_words[setup.sort], setup.has_grants ? "every grant" : "no grant");
}
