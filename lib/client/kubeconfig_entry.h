/* The named entries of kubeconfig files: finding one among several files, and checking its keys.
 * Everything here lives in scratch. */
#ifndef CLIENT_KUBECONFIG_ENTRY_H
#define CLIENT_KUBECONFIG_ENTRY_H

#include "client/kubeconfig.h"
#include "json/json.h"

struct kubeconfig_trees {
    const struct kubeconfig_file *files;
    const cJSON **roots; /* NULL for an empty file */
    size_t count;
};

/* A cluster, a user or a context. */
struct kubeconfig_entry {
    const cJSON *body;
    const char *path;  /* of the file that defines it */
    const char *title; /* the user "admin" in FILE */
};

/* A key that kubectl knows. A list ends with { 0 }. */
struct kubeconfig_entry_key {
    const char *name;
    int type;            /* cJSON_String, cJSON_Array, cJSON_Object, or cJSON_True for a boolean */
    const char *refusal; /* why it cannot be used, if it cannot */
};

bool kubeconfig_entry_read_files(struct kubeconfig_trees *trees,
                                 const struct kubeconfig_file *files, size_t count,
                                 struct error *err);

/* "what" is "cluster", "user" or "context". The entry comes from the first file that defines the
 * name, and is not merged with others. */
bool kubeconfig_entry_find(const struct kubeconfig_trees *trees, const char *what, const char *name,
                           struct kubeconfig_entry *entry, struct error *err);

/* The names that are defined: as an array, or with commas between them. */
const cJSON *kubeconfig_entry_list(const struct kubeconfig_trees *trees, const char *what);
const char *kubeconfig_entry_names(const struct kubeconfig_trees *trees, const char *what);

/* Refuses wrong types and unsupported keys, and adds a warning for each key that is unknown. */
bool kubeconfig_entry_check(const struct kubeconfig_entry *entry,
                            const struct kubeconfig_entry_key *keys, struct texts *warnings,
                            struct error *err);

/* Resolves a path, which may be NULL, against the directory of the entry's file. */
const char *kubeconfig_entry_path(const struct kubeconfig_entry *entry, const char *path);

#endif
