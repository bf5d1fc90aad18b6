/* YAML, read by libyaml, as the JSON that kubectl would make of it. */
#ifndef YAMLTREE_H
#define YAMLTREE_H

#include "json.h"

/* An array, in scratch, of the text's documents, without the empty ones. Anchors and << merges are
 * resolved, and plain scalars are typed by YAML 1.1. NULL, with the line, on error. */
cJSON *yaml_documents(struct span text, struct error *err);

#endif
