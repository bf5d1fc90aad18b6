/* Fills the model from what a user names: dumps and manifests, directories of them, or a
 * recording. */
#ifndef WHY_SOURCE_FILES_H
#define WHY_SOURCE_FILES_H

#include "why/source/source.h"

/* The path "-" is stdin. A recording must be the only path. */
enum exit_status files_read(struct model_source *source, const struct texts *paths,
                            struct error *err);

/* Whether a lone operand is meant as a path, and not as a Service. */
bool files_may_be_path(const char *word);

#endif
