#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#define ENDPIPE_VERSION "0.1.0"

/* The record format. Raised only when an older reader would misread a newer stream. */
enum { FORMAT_VERSION = 1 };

#endif
