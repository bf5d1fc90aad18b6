/* The episodes that histories are made of. Each begins with every server running and the Service as
 * it should be, and may end in any state. */
#ifndef SIMULATION_SCRIPTS_EPISODES_H
#define SIMULATION_SCRIPTS_EPISODES_H

#include <stdbool.h>

/* routine.c: work on a database that must need no human. */
void episode_failover(void);
void episode_switchover(void);
void episode_rolling_restart(void);
void episode_storage_move(void);
void episode_migration(void);
void episode_primary_outage(void);
void episode_pooler_fails(void);

/* The first part of a failover. It returns the former primary, which is left as it failed. */
int fail_over(void);

/* hazards.c: a server claims the role that should not have it. */
void episode_two_clusters_at_start(void);
void episode_former_primary(void);
void episode_drill(void);
void episode_empty_rebuild(void);
void episode_old_backup(void);
void episode_second_cluster(void);
void episode_lone_sentinel(void);
void episode_weeks_off(void);

/* pools.c: Services that have no primary. */
void episode_churn(void);
void episode_all_down(void);
void episode_replace_list(void);
void episode_two_sources(void);
void episode_sharing_ends(void);

/* limits.c: any Service. */
void episode_drain(void);
void episode_narrow_allow(void);
void episode_budget(void);

#endif
