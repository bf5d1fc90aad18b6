#include "base/typo.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 63 };

size_t edit_distance(const char *typed, const char *meant)
{
    const size_t len = strnlen(typed, LONGEST);
    size_t row[LONGEST + 1] = { 0 };

    for (size_t i = 0; i <= len; i++)
        row[i] = i;
    for (; *meant; meant++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= len; i++) {
            const size_t replace =
                diagonal + (tolower((unsigned char)typed[i - 1]) != tolower((unsigned char)*meant));
            const size_t insert = (row[i] < row[i - 1] ? row[i] : row[i - 1]) + 1;

            diagonal = row[i];
            row[i] = replace < insert ? replace : insert;
        }
    }
    return row[len];
}
