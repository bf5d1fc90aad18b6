/* YAML, read by libyaml, as the JSON that kubectl would make of it. */
#ifndef JSON_YAML_H
#define JSON_YAML_H

#include "json/json.h"

/* What it means if a document has a top-level key twice. */
enum repeated_key {
    KEY_IS_KEPT,
    KEY_STARTS_DOCUMENT, /* files were joined without --- between them */
};

/* Appends the documents that are not empty as JSON values. Each document, and each item of a list
 * directly under it, stands on the line where the YAML has it. Anchors and << merges are resolved,
 * and plain scalars are typed by YAML 1.1. An error names the line. */
bool yaml_to_json(struct span text, enum repeated_key repeated_key, struct buf *out,
                  struct error *err);

#endif
