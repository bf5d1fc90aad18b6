#include "recorder.h"

const struct opt recorder_options[] = { { 0 } };

void recorder_start(void)
{
}

void recorder_take(const struct record *record)
{
    (void)record;
}

void recorder_take_result(struct span line)
{
    (void)line;
}

void recorder_finish(const struct ending *ending)
{
    (void)ending;
}
