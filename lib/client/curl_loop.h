/* Drives libcurl's transfers from the stage's event loop. */
#ifndef CLIENT_CURL_LOOP_H
#define CLIENT_CURL_LOOP_H

#include <curl/curl.h>

/* The callback is called from the event loop, never from inside curl_loop_add. */
void curl_loop_init(void (*finished)(CURL *easy, CURLcode code));

void curl_loop_add(CURL *easy);
void curl_loop_remove(CURL *easy);

#endif
