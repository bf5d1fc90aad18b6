/* The rules of a stream, which every reading stage shares: it may open with START, and then must
 * close with END; a corrupt or cut line ends it as a failure. */
#ifndef STREAM_READER_H
#define STREAM_READER_H

#include "base/linebuf.h"
#include "stream/record.h"

/* Starts as { 0 }. The owner adds bytes to lines, and sets at_end when there are no more. */
struct reader {
    struct linebuf lines;
    bool at_end;
    bool started;  /* a START was read */
    bool underway; /* any record was read */
};

enum reader_step {
    READER_RECORD, /* a START has been checked; an END is never returned this way */
    READER_NEEDS_INPUT,
    READER_ENDED,  /* by END, or by the clean end of a stream without START */
    READER_FAILED, /* the ending has the status and the reason, which nobody has printed yet */
};

enum reader_step reader_next(struct reader *in, struct record *record, struct ending *ending);

#endif
