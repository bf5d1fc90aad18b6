#include "plot.h"

#include "../endpipe/deployment.h"
#include "../judge/judge.h"
#include "episodes.h"
#include "steps.h"

static bool always(void)
{
    return true;
}

static bool is_pool(void)
{
    return !has_primary();
}

static bool lists_every_server(void)
{
    return setup.listing != LISTING_ONE_NAME;
}

static bool sees_claimants(void)
{
    return has_primary() && lists_every_server();
}

static bool sees_lineages(void)
{
    return has_lineage() && lists_every_server();
}

/* Nothing tells Redis on a disk that has come back from a former primary, unless a name does. */
static bool can_tell_a_move(void)
{
    return has_primary() && (setup.sort != SORT_REDIS || setup.listing == LISTING_ONE_NAME);
}

static bool has_poolers(void)
{
    return setup.listing == LISTING_POOLERS;
}

static bool has_sentinels(void)
{
    return setup.sort == SORT_SENTINEL;
}

static bool is_listed_pool(void)
{
    return is_pool() && setup.listing == LISTING_TARGETS;
}

static bool is_pod_pool(void)
{
    return is_pool() && setup.listing == LISTING_PODS;
}

static const struct episode {
    void (*play)(void);
    bool (*fits)(void);
    int weight;
    bool edits; /* the Service, and so cannot be played while that has a typo */
} episodes[] = {
    { episode_failover, has_primary, 20 },
    { episode_switchover, has_primary, 15 },
    { episode_rolling_restart, has_primary, 10 },
    { episode_storage_move, can_tell_a_move, 8 },
    { episode_migration, sees_lineages, 5 },
    { episode_primary_outage, has_primary, 10 },
    { episode_pooler_fails, has_poolers, 20 },
    { episode_former_primary, sees_claimants, 30 },
    { episode_drill, sees_claimants, 30 },
    { episode_empty_rebuild, sees_lineages, 15 },
    { episode_old_backup, sees_lineages, 15, true },
    { episode_second_cluster, sees_claimants, 15 },
    { episode_lone_sentinel, has_sentinels, 30 },
    { episode_weeks_off, sees_claimants, 6, true },
    { episode_churn, is_pool, 60 },
    { episode_all_down, is_pool, 30 },
    { episode_replace_list, is_listed_pool, 30, true },
    { episode_two_sources, is_pod_pool, 50, true },
    { episode_sharing_ends, is_pool, 15, true },
    { episode_drain, lists_every_server, 8, true },
    { episode_narrow_allow, lists_every_server, 8 },
    { episode_budget, always, 6, true },
};

static const struct episode *draw_episode(void)
{
    const struct episode *chosen = NULL;
    int total = 0;

    for (const struct episode *episode = episodes; episode < episodes + COUNT_OF(episodes);
         episode++)
        if (episode->fits() && draw(total += episode->weight) < episode->weight)
            chosen = episode;
    return chosen;
}

static void set_typo(enum typo typo)
{
    if (typo)
        note_event(EVENT_TYPO);
    declared.typo = typo;
    declare_service();
}

static void play_episode(const struct episode *episode)
{
    const bool has_typo = !episode->edits && one_in(8);

    troubles_set_rough(!one_in(4));
    clients.must_lose_nothing = !is_rough();
    TELL("---- a %s episode", is_rough() ? "rough" : "smooth");
    if (has_typo)
        set_typo((enum typo)(1 + draw(TYPOS - 1)));
    episode->play();
    restore_order();
    if (has_typo) {
        set_typo(TYPO_NONE);
        await_calm();
    }
}

static void begin_world(void)
{
    setup_draw();
    network_begin();
    steps_begin();
    servers_begin(true_primary);
    troubles_begin();
    deployment_begin();
    judge_begin();
    manifests_begin();
    clients = (struct clients){ .are_idle = one_in(8) };
}

void play_history(void)
{
    begin_world();
    if (sees_claimants() && !has_sentinels() && setup.two_primaries == ON_RIVAL_KEEP && one_in(8))
        episode_two_clusters_at_start();
    restore_order();
    for (int count = 1 + draw(2); count > 0 && !history.has_failed; count--)
        play_episode(draw_episode());
    if (has_primary() && accepted_server() == true_primary && !history.has_failed)
        play_episode(&(struct episode){ episode_former_primary });
    deployment_end();
    cluster_clear();
}
