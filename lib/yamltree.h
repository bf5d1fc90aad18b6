/* YAML, read by libyaml, as the JSON that kubectl would make of it. */
#ifndef YAMLTREE_H
#define YAMLTREE_H

#include "json.h"

/* An array, in scratch, of the text's documents, without the empty ones. Anchors and << merges are
 * resolved, and plain scalars are typed by YAML 1.1. NULL, with the line, on error. */
cJSON *yaml_documents(struct span text, struct error *err);

/* Appends the documents as JSON values, each document and each item of a list on the line where the
 * YAML has it. A key that a document repeats starts another, as when files were joined without ---.
 * Memory follows the largest item, not the file. */
bool yaml_to_json(struct span text, struct buf *out, struct error *err);

#endif
