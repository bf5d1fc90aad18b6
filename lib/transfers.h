/* Drives libcurl's transfers from the stage's event loop. */
#ifndef TRANSFERS_H
#define TRANSFERS_H

#include <curl/curl.h>

/* Finished is called from the loop, never from inside transfers_add. */
void transfers_init(void (*finished)(CURL *easy, CURLcode code));

void transfers_add(CURL *easy);
void transfers_remove(CURL *easy);

/* From a write callback: this reply is long, and nobody is waiting for its next piece. */
void transfers_note_bulk(void);

#endif
