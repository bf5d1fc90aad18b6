/* The named entries of kubeconfig files: finding one among several files, and checking its keys.
 * Everything here lives in scratch. */
#ifndef KUBEENTRY_H
#define KUBEENTRY_H

#include "json.h"
#include "kubeconfig.h"

struct kubeconfig_trees {
    const struct kubeconfig_file *files;
    const cJSON **roots; /* NULL for an empty file */
    size_t count;
};

/* A cluster, a user or a context. */
struct kubeentry {
    const cJSON *body;
    const char *path;  /* of the file that defines it */
    const char *title; /* the user "admin" in FILE */
};

/* A key that kubectl knows. A list ends with { 0 }. */
struct kubeentry_key {
    const char *name;
    int type;            /* cJSON_String, cJSON_Array, cJSON_Object, or cJSON_True for a boolean */
    const char *refusal; /* why it cannot be used, if it cannot */
};

bool kubeentry_read_files(struct kubeconfig_trees *trees, const struct kubeconfig_file *files,
                          size_t count, struct error *err);

/* What is "cluster", "user" or "context". The first file to define the name wins whole. */
bool kubeentry_find(const struct kubeconfig_trees *trees, const char *what, const char *name,
                    struct kubeentry *entry, struct error *err);

/* The names that are defined, with commas between them. */
const char *kubeentry_names(const struct kubeconfig_trees *trees, const char *what);

/* Refuses wrong types and unsupported keys, and adds a warning for each key that is unknown. */
bool kubeentry_check(const struct kubeentry *entry, const struct kubeentry_key *keys,
                     struct texts *warnings, struct error *err);

/* Resolves a path, which may be NULL, against the directory of the entry's file. */
const char *kubeentry_path(const struct kubeentry *entry, const char *path);

#endif
