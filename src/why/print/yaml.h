/* The JSON form of an answer, as one YAML document. */
#ifndef WHY_PRINT_YAML_H
#define WHY_PRINT_YAML_H

#include "json/json.h"

void yaml_put_document(struct buf *out, const cJSON *object);

#endif
