/* The profiles in the directory of --profiles, kept up to date with their files. */
#ifndef PROBE_PROFILE_DIR_H
#define PROBE_PROFILE_DIR_H

#include "probe/profiles/profile.h"

/* The profile as its files were at most a second ago, with a reference for the caller; or NULL. The
 * name is one that check_read has accepted. */
struct profile *profile_dir_get(const char *name, int64_t now_ms, struct error *err);

#endif
