/* Tells how far a word is from the one that was probably meant. */
#ifndef BASE_TYPO_H
#define BASE_TYPO_H

#include <stdbool.h>
#include <stddef.h>

/* Levenshtein's distance, without regard to case. Only the first 63 bytes of typed count. */
size_t edit_distance(const char *typed, const char *meant);

/* Whether the words are the same apart from case, punctuation and one typo, or two typos if the
 * meant word has more than six letters. A typo adds, drops or changes a letter, or swaps two. */
bool is_nearly(const char *typed, const char *meant);

#endif
