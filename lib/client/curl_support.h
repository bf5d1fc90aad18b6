/* Which builds of libcurl the client can work with. */
#ifndef CLIENT_CURL_SUPPORT_H
#define CLIENT_CURL_SUPPORT_H

#include <curl/curl.h>

#include "base/diag.h"

#define OLDEST_LIBCURL CURL_VERSION_BITS(7, 81, 0)

#if LIBCURL_VERSION_NUM < OLDEST_LIBCURL
#error "libcurl 7.81 or later is needed"
#endif

/* Judges the library that was loaded, which may not be the one that the program was built with. */
bool curl_support_check(const curl_version_info_data *library, bool needs_tls, struct error *err);

/* The static libcurl of kubectl why names no file of the system's authorities, because each
 * distribution has its own. Gives the first such file that exists, or NULL if libcurl names one. */
const char *curl_support_find_authorities(const curl_version_info_data *library,
                                          bool (*exists)(const char *path));

#endif
