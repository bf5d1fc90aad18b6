/* Commands for advice that are safe to paste: each word is quoted for a shell, and the command
 * reaches the cluster that was asked. All are in scratch. */
#ifndef WHY_PATH_COMMAND_H
#define WHY_PATH_COMMAND_H

#include "why/path/walk.h"

const char *shell_quoted(const char *word);

/* kubectl VERB KIND/NAME, and then the other words, which end with NULL. */
const char *command_on(const struct walk *walk, const struct item *item, const char *verb,
                       const char *const *words);

#define COMMAND_ON(walk, item, verb, ...)                                                          \
    command_on(walk, item, verb, (const char *const[]){ __VA_ARGS__, NULL })

/* For a command that changes something. It is NULL unless the cluster itself was asked, since a
 * file does not say which cluster it came from. */
const char *command_if_live(const struct walk *walk, const char *command);

#endif
