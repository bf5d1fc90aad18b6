/* The rules of a stream, which every reading stage shares: it may open with START, and then must
 * close with END; a corrupt or cut line ends it as a failure. */
#ifndef INPUT_H
#define INPUT_H

#include "lines.h"
#include "record.h"

/* Starts as { 0 }. The owner adds bytes to lines, and sets at_end when there are no more. */
struct input {
    struct lines lines;
    bool at_end;
    bool started;  /* a START was read */
    bool underway; /* any record was read */
};

enum input_step {
    INPUT_RECORD, /* a START has been checked; an END is never returned this way */
    INPUT_HUNGRY,
    INPUT_ENDED,  /* by END, or by the clean end of a stream without START */
    INPUT_FAILED, /* the ending has the status and the reason, which nobody has printed yet */
};

enum input_step input_next(struct input *in, struct record *record, struct ending *ending);

#endif
