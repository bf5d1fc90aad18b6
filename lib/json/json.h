/* cJSON trees in scratch, lookups that tolerate anything, and a writer that appends to a buf. */
#ifndef JSON_JSON_H
#define JSON_JSON_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/buf.h"
#include "json/scan.h"

enum tristate { TRI_UNSET, TRI_FALSE, TRI_TRUE };

static inline enum tristate tristate_of(bool value)
{
    return value ? TRI_TRUE : TRI_FALSE;
}

/* Parses "checked" text, which is text that the scanner has accepted. NULL for an absent span. */
cJSON *json_tree(struct span checked);

/* The same for an object, but one of its members stays text, in a raw node. */
cJSON *json_tree_leaving(struct span checked, const char *key);

/* Checks and parses any text. NULL if it is not exactly one JSON value; err may be NULL. */
cJSON *json_parse(struct span text, struct error *err);

/* The text of a checked JSON string, in scratch. NULL for other values. */
const char *json_decode(struct span checked);

/* Lookups are case-sensitive, and take NULL or a value of the wrong type as "absent". */
cJSON *json_get(const cJSON *object, const char *key); /* null is absent too */
cJSON *json_at(const cJSON *object, const char *dotted_path);
cJSON *json_array(const cJSON *object, const char *key);
cJSON *json_object(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key); /* NULL if absent */
const char *json_text(const cJSON *object, const char *key);   /* "" if absent */
const char *json_filled(const cJSON *object, const char *key); /* NULL if absent or "" */
int64_t json_int(const cJSON *object, const char *key, int64_t fallback);
enum tristate json_tristate(const cJSON *object, const char *key);

/* Absent, null, [] and {} all count as empty. */
bool json_is_empty(const cJSON *value);

/* Replaces or adds a member. A NULL value removes it. */
void json_set(cJSON *object, const char *key, cJSON *value);

/* The object under key, made if there is none. */
cJSON *json_ensure_object(cJSON *object, const char *key);

/* The writers add the commas: each adds one unless its value is the first in its container, or
 * follows a key. */
void json_add_key(struct buf *b, const char *key);
void json_add_string(struct buf *b, const char *text);
void json_add_text(struct buf *b, struct span text); /* as a string */
void json_add_int(struct buf *b, int64_t number);
void json_add_raw(struct buf *b, struct span json);
void json_add_tree(struct buf *b, const cJSON *value);

/* The tree's JSON, in scratch. */
const char *json_print(const cJSON *value);

/* A constant key with its quotes and colon, for json_add_raw. It spares code that runs for every
 * pod the search for characters to escape. */
#define JSON_KEY(name)                                                                             \
    {                                                                                              \
        "\"" name "\":", sizeof(name) + 2                                                          \
    }

/* A NULL key opens an element of an array, or the outermost value. */
void json_open(struct buf *b, const char *key, char bracket);
void json_close(struct buf *b, char bracket);

/* Whole members. A NULL text or tree, an absent span and TRI_UNSET write nothing. */
void json_put_string(struct buf *b, const char *key, const char *text);
void json_put_int(struct buf *b, const char *key, int64_t number);
void json_put_bool(struct buf *b, const char *key, bool value);
void json_put_tristate(struct buf *b, const char *key, enum tristate value);
void json_put_raw(struct buf *b, const char *key, struct span json);
void json_put_tree(struct buf *b, const char *key, const cJSON *value);

/* Copies a member that members_of has found. */
void json_put_member(struct buf *b, const struct member_span *member);

#endif
