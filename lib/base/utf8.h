/* Tells well-formed UTF-8 from bytes that must be escaped. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* How U+0000 is stored in C strings, so that it does not end them. The JSON writer turns it back
 * into \u0000. */
#define UTF8_HELD_NUL "\xC0\x80"

/* The length of the character at p, or 0 if it is malformed. */
size_t utf8_length(const char *p, const char *end);

/* The same, and it also gives the character's code point. */
size_t utf8_decode(const char *p, const char *end, uint32_t *code);

/* Like utf8_length, but also 0 for control characters, line separators and bidirectional
 * controls. */
size_t utf8_printable(const char *p, const char *end);

/* Copies as much of the text as fits, with \xNN for each byte that is not printable, and never a
 * part of a character. Returns the length of the copy, which ends with NUL. Allocates nothing. */
size_t utf8_escape(char *to, size_t size, const char *text);

/* Writes up to four bytes, and returns their end. NUL becomes UTF8_HELD_NUL, and a surrogate
 * becomes U+FFFD. */
char *utf8_encode(char *to, uint32_t code);

#endif
