/* Has OpenSSL read whatever the socket holds in one call. Left alone it makes two calls for each
 * record, and the API server sends a listing in records of 4 kB. libcurl does not know of the bytes
 * that were read ahead, so its driver must ask. */
#ifndef CLIENT_READ_AHEAD_H
#define CLIENT_READ_AHEAD_H

#include <curl/curl.h>
#include <stdbool.h>

/* For the connections that this handle opens. Not through a TLS proxy, whose own layer would hold
 * bytes where nobody can see them. */
void read_ahead_enable(CURL *easy);

/* Whether the transfer could read on although its socket may not be readable. */
bool read_ahead_has_more(CURL *easy);

#endif
