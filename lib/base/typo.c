#include "base/typo.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 63, SHORT_WORD = 6 };

static bool is_same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t distance(const char *typed, const char *meant, size_t swap_cost)
{
    const size_t len = strnlen(typed, LONGEST);
    size_t rows[3][LONGEST + 1] = { 0 }, k = 0;

    for (size_t i = 0; i <= len; i++)
        rows[0][i] = i;
    for (; meant[k]; k++) {
        const size_t *above = rows[k % 3], *two_above = rows[(k + 2) % 3];
        size_t *row = rows[(k + 1) % 3];

        row[0] = k + 1;
        for (size_t i = 1; i <= len; i++) {
            row[i] = least(above[i - 1] + !is_same(typed[i - 1], meant[k]),
                           least(above[i], row[i - 1]) + 1);
            if (i > 1 && k > 0 && is_same(typed[i - 1], meant[k - 1]) &&
                is_same(typed[i - 2], meant[k]))
                row[i] = least(row[i], two_above[i - 2] + swap_cost);
        }
    }
    return rows[k % 3][len];
}

size_t edit_distance(const char *typed, const char *meant)
{
    return distance(typed, meant, 2);
}

struct letters {
    char text[LONGEST + 1];
};

static struct letters without_punctuation(const char *word)
{
    struct letters letters = { "" };

    for (size_t len = 0; *word && len < LONGEST; word++)
        if (!ispunct((unsigned char)*word))
            letters.text[len++] = *word;
    return letters;
}

bool is_nearly(const char *typed, const char *meant)
{
    const struct letters got = without_punctuation(typed), wanted = without_punctuation(meant);

    return distance(got.text, wanted.text, 1) <= (strlen(wanted.text) > SHORT_WORD ? 2 : 1);
}
