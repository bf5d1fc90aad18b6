/* Tells how far a word is from the one that was probably meant. */
#ifndef BASE_TYPO_H
#define BASE_TYPO_H

#include <stddef.h>

/* Levenshtein's distance, without regard to case. Only the first 63 bytes of typed count. */
size_t edit_distance(const char *typed, const char *meant);

#endif
