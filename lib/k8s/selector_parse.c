/* The text form of a selector: app=web,tier in (a,b),!canary */
#include "k8s/selector.h"

#include "base/limits.h"
#include "base/mem.h"
#include "k8s/object.h"
#include "k8s/validate.h"

#define SPACES " \t\r\n"

static bool take(const char **p, const char *symbol)
{
    *p += strspn(*p, SPACES);
    if (strncmp(*p, symbol, strlen(symbol)) != 0)
        return false;
    *p += strlen(symbol);
    return true;
}

/* May be empty. */
static const char *take_word(const char **p)
{
    const char *start = *p + strspn(*p, SPACES);

    *p = start + strcspn(start, SPACES ",()=!<>");
    return scratch_copy(start, (size_t)(*p - start));
}

static bool expected(const char *what, const char *p, struct error *err)
{
    p += strspn(p, SPACES);
    if (!*p)
        return error_set(err, "expected %s at the end", what);
    return error_set(err, "expected %s before \"%.20s\"", what, p);
}

static bool take_value(const char **p, struct requirement *term, struct error *err)
{
    const char *value = take_word(p);

    if (!label_value_valid(value))
        return error_set(err, "\"%.80s\" cannot be a label's value", value);
    if (term->value_count == MAX_SELECTOR_TERMS)
        return error_set(err, "a set has more than %d values", MAX_SELECTOR_TERMS);
    requirement_add_value(term, value);
    return true;
}

static bool take_set(const char **p, struct requirement *term, struct error *err)
{
    if (!take(p, "("))
        return expected("\"(\"", *p, err);
    do {
        if (!take_value(p, term, err))
            return false;
    } while (take(p, ","));
    return take(p, ")") || expected("\",\" or \")\"", *p, err);
}

static bool take_bound(const char **p, struct requirement *term, struct error *err)
{
    const char *at = *p, *bound = take_word(p);

    if (!*bound || bound[strspn(bound, "0123456789")] || strlen(bound) > 18)
        return expected("a whole number", at, err);
    requirement_add_value(term, bound);
    return true;
}

static bool take_test(const char **p, struct selector *selector, const char *key, struct error *err)
{
    const char *at = *p, *word;

    if (take(p, "!="))
        return take_value(p, selector_add(selector, key, SELECT_NOT_IN), err);
    if (take(p, "==") || take(p, "="))
        return take_value(p, selector_add(selector, key, SELECT_IN), err);
    if (take(p, ">"))
        return take_bound(p, selector_add(selector, key, SELECT_ABOVE), err);
    if (take(p, "<"))
        return take_bound(p, selector_add(selector, key, SELECT_BELOW), err);
    word = take_word(p);
    if (strcmp(word, "in") == 0)
        return take_set(p, selector_add(selector, key, SELECT_IN), err);
    if (strcmp(word, "notin") == 0)
        return take_set(p, selector_add(selector, key, SELECT_NOT_IN), err);
    selector_add(selector, key, SELECT_EXISTS);
    return !*word || expected("=, !=, in, notin or a comma", at, err);
}

static bool take_term(const char **p, struct selector *selector, struct error *err)
{
    const bool absent = take(p, "!");
    const char *key = take_word(p);

    if (!*key)
        return expected("a label's key", *p, err);
    if (!label_key_valid(key))
        return error_set(err, "\"%.80s\" cannot be a label's key; write KEY=VALUE", key);
    if (selector->count == MAX_SELECTOR_TERMS)
        return error_set(err, "it has more than %d terms", MAX_SELECTOR_TERMS);
    if (absent)
        selector_add(selector, key, SELECT_ABSENT);
    return absent || take_test(p, selector, key, err);
}

bool selector_parse(const char *text, struct selector *selector, struct error *err)
{
    const char *p = text;
    bool ok = true;

    *selector = (struct selector){ 0 };
    while (ok && p[strspn(p, SPACES)])
        ok = take_term(&p, selector, err) && (take(&p, ",") || !*p || expected("a comma", p, err));
    if (!ok)
        selector_free(selector);
    return ok;
}
