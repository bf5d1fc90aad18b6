/* The words for a row that the table and the JSON form share. */
#include "history/why/answer.h"

static const char *const presence_names[] = { [PRESENCE_UNKNOWN] = "unknown",
                                              [PRESENCE_ABSENT] = "absent",
                                              [PRESENCE_NOT_READY] = "not-ready",
                                              [PRESENCE_READY] = "ready" };

const char *presence_name(enum presence presence)
{
    return presence_names[presence];
}

const struct unreached *answer_unreached(const struct answer *answer, const struct row *row)
{
    if (!answer->diagnosis || answer->question->timeline || row->gone)
        return NULL;
    return diagnosis_unreached(answer->diagnosis, row->address);
}

const char *answer_detail(const struct answer *answer, const struct row *row)
{
    const struct unreached *unreached = answer_unreached(answer, row);

    if (!unreached || strcmp(row->reason, "no-port") == 0)
        return row->detail;
    return scratch_printf("%s, but %s", row->detail, unreached->why);
}
