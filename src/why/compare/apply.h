/* Works out the state that applying manifests would lead to, once the rollouts are over. */
#ifndef WHY_COMPARE_APPLY_H
#define WHY_COMPARE_APPLY_H

#include "base/texts.h"
#include "why/model/model.h"

/* Fills the empty model "after", which borrows from "before" and needs applied_free(). With prune,
 * objects that the manifests lack are removed. Each note is a sentence that warns about the
 * manifests. */
void apply_manifests(struct model *after, const struct model *before, const struct model *manifests,
                     bool prune, struct texts *notes);
void applied_free(struct model *after);

#endif
