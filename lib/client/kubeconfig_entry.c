#include "client/kubeconfig_entry.h"

#include "base/hash.h"
#include "json/document.h"

enum { SHOWN_KEY_BYTES = 30 };

struct name {
    UT_hash_handle hh;
};

/* Reports whether the name was there already. */
static bool note_name(struct name **names, const char *text)
{
    struct name *name;

    HASH_FIND_STR(*names, text, name);
    if (name)
        return true;
    name = scratch_array(1, sizeof *name);
    TABLE_ADD(*names, text, name);
    return false;
}

/* If a key is written twice, kubectl uses the last value, whereas cJSON would find the first. */
static void keep_last_keys(cJSON *value)
{
    struct name *keys = NULL;

    for (cJSON *item = value->child ? value->child->prev : NULL, *before; item; item = before) {
        before = item == value->child ? NULL : item->prev;
        if (cJSON_IsObject(value) && note_name(&keys, item->string))
            cJSON_DetachItemViaPointer(value, item);
        else
            keep_last_keys(item);
    }
    HASH_CLEAR(hh, keys);
}

static bool check_list(const cJSON *root, const char *key, struct error *err)
{
    const cJSON *list = json_get(root, key), *item;
    struct name *names = NULL;
    bool ok = true;

    if (list && !cJSON_IsArray(list))
        return error_set(err, "%s must be a list", key);
    for (item = list ? list->child : NULL; item && ok; item = item->next) {
        if (json_get(item, "name") && !json_string(item, "name"))
            ok = error_set(err, "a name under %s is not text: put it in quotes", key);
        else if (note_name(&names, json_text(item, "name")))
            ok = error_set(err, "two %s are called \"%s\"", key, json_text(item, "name"));
    }
    HASH_CLEAR(hh, names);
    return ok;
}

static bool read_file(struct span text, const cJSON **found, struct error *err)
{
    cJSON *root;

    if (!document_parse(text, &root, err))
        return false;
    *found = root;
    if (!root)
        return true;
    keep_last_keys(root);
    if (!cJSON_IsObject(root))
        return error_set(err, "this is not a kubeconfig: it is not a mapping of keys to values");
    if (json_filled(root, "kind") && !text_equal(json_string(root, "kind"), "Config"))
        return error_set(err, "this is not a kubeconfig: its kind is \"%.40s\", not \"Config\"",
                         json_string(root, "kind"));
    if (json_get(root, "current-context") && !json_string(root, "current-context"))
        return error_set(err, "current-context is not text: put it in quotes");
    return check_list(root, "clusters", err) && check_list(root, "users", err) &&
           check_list(root, "contexts", err);
}

bool kubeconfig_entry_read_files(struct kubeconfig_trees *trees,
                                 const struct kubeconfig_file *files, size_t count,
                                 struct error *err)
{
    *trees = (struct kubeconfig_trees){ files, scratch_array(count, sizeof(cJSON *)), count };
    for (size_t i = 0; i < count; i++)
        if (!read_file(files[i].text, &trees->roots[i], err))
            return error_wrap(err, "%s", files[i].path);
    return true;
}

const cJSON *kubeconfig_entry_list(const struct kubeconfig_trees *trees, const char *what)
{
    cJSON *names = cJSON_CreateArray();

    for (size_t i = 0; i < trees->count; i++) {
        const cJSON *list = json_array(trees->roots[i], scratch_printf("%ss", what)), *item;

        cJSON_ArrayForEach(item, list)
            cJSON_AddItemToArray(names, cJSON_CreateString(json_text(item, "name")));
    }
    return names;
}

const char *kubeconfig_entry_names(const struct kubeconfig_trees *trees, const char *what)
{
    const cJSON *list = kubeconfig_entry_list(trees, what), *name;
    struct buf names = { 0 };

    cJSON_ArrayForEach(name, list)
        buf_printf(&names, "%s%s", names.len ? ", " : "", name->valuestring);
    return buf_to_scratch(&names);
}

bool kubeconfig_entry_find(const struct kubeconfig_trees *trees, const char *what, const char *name,
                           struct kubeconfig_entry *entry, struct error *err)
{
    const char *names;

    for (size_t i = 0; i < trees->count; i++) {
        const cJSON *list = json_array(trees->roots[i], scratch_printf("%ss", what)), *item;
        const char *path = trees->files[i].path;

        cJSON_ArrayForEach(item, list) {
            if (strcmp(json_text(item, "name"), name) != 0)
                continue;
            *entry = (struct kubeconfig_entry){ json_object(item, what), path,
                                                scratch_printf("the %s \"%s\" in %s", what, name,
                                                               path) };
            return true;
        }
    }
    names = kubeconfig_entry_names(trees, what);
    return error_set(err, "the kubeconfig has no %s \"%s\"; it has %s", what, name,
                     *names ? names : "none");
}

static bool check_value(const struct kubeconfig_entry_key *key, const cJSON *value,
                        struct error *err)
{
    const int type = cJSON_IsBool(value) ? cJSON_True : value->type & 0xFF;

    if (cJSON_IsNull(value))
        return true;
    if (type != key->type)
        return error_set(err, "%s must be %s", key->name,
                         key->type == cJSON_String  ? "text: put it in quotes"
                         : key->type == cJSON_True  ? "true or false, without quotes"
                         : key->type == cJSON_Array ? "a list"
                                                    : "a mapping");
    if (key->refusal && !text_equal(value->valuestring, ""))
        return error_set(err, "%s is not supported: %s", key->name, key->refusal);
    return true;
}

/* A typo such as {token:SECRET} makes a secret part of a key, so only the key's first word is
 * shown. */
static const char *shown_key(const char *key)
{
    const size_t len = strspn(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_");

    if (len > SHOWN_KEY_BYTES)
        return "...";
    return scratch_printf("%.*s%s", (int)len, key, key[len] ? "..." : "");
}

bool kubeconfig_entry_check(const struct kubeconfig_entry *entry,
                            const struct kubeconfig_entry_key *keys, struct texts *warnings,
                            struct error *err)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, entry->body) {
        const struct kubeconfig_entry_key *key = keys;

        while (key->name && strcmp(key->name, member->string) != 0)
            key++;
        if (!key->name)
            texts_add(warnings,
                      scratch_printf("%s: \"%s\" is not a kubeconfig key, and has no effect",
                                     entry->title, shown_key(member->string)));
        else if (!check_value(key, member, err))
            return false;
    }
    return true;
}

const char *kubeconfig_entry_path(const struct kubeconfig_entry *entry, const char *path)
{
    const char *slash = strrchr(entry->path, '/');

    if (!path || *path == '/' || !slash)
        return path;
    return scratch_printf("%.*s/%s", (int)(slash - entry->path), entry->path, path);
}
