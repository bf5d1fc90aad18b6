/* Decodes base64, for programs that would otherwise load OpenSSL for that alone. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

/* The bytes and a NUL, in scratch. Skips white space, and is NULL for what is not base64. */
const char *base64_decode(const char *text);

#endif
