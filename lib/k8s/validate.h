/* The API server's rules for names and labels. */
#ifndef K8S_VALIDATE_H
#define K8S_VALIDATE_H

#include <stdbool.h>

/* As the name of a namespace must be: up to 63 small letters, digits and inner dashes. */
bool dns_label_valid(const char *text);

/* As the names of most objects must be: such parts with dots between, up to 253 bytes in all. */
bool dns_name_valid(const char *text);

bool label_key_valid(const char *text);
bool label_value_valid(const char *text);

#endif
