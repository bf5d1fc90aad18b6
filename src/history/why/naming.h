/* A Service's name, in the forms that kubectl users type. */
#ifndef HISTORY_WHY_NAMING_H
#define HISTORY_WHY_NAMING_H

#include "history/diagnosis/inventory.h"

/* Texts are in scratch. With no name, it stands for every Service of the namespace, or of all
 * namespaces if that is NULL too. */
struct service_name {
    const char *typed;
    const char *namespace, *name;
    const char *literal; /* "svc" for svc/web, since a namespace may really be called that */
    bool is_default;     /* nobody named the namespace */
};

/* How well a namespace fits what was typed. */
enum fit { FIT_NONE, FIT_ANYWHERE, FIT_NAMESPACE, FIT_LITERAL };

/* The words are "web", "shop/web", "svc/web", "web.shop" or a longer DNS name, perhaps after
 * "service". The namespace is that of -n, or NULL. */
bool service_name_parse(char *const *words, size_t count, const char *namespace,
                        struct service_name *name, struct error *err);

enum fit service_name_fit(const struct service_name *name, const char *namespace);

/* "; did you mean shop/web?", or "". */
const char *service_name_suggestion(const struct service_name *name,
                                    const struct inventory *inventory);

#endif
