#include "apply/report/observer.h"

static const struct observer **observers;
static size_t count;

void observer_add(const struct observer *observer)
{
    observers = xreallocarray(observers, count + 1, sizeof(struct observer *));
    observers[count++] = observer;
}

void observe_record(const struct record *record)
{
    for (size_t i = 0; i < count; i++)
        if (observers[i]->on_record)
            observers[i]->on_record(record);
}

void observe_desired(struct object_state *item)
{
    for (size_t i = 0; i < count; i++)
        if (observers[i]->on_desired)
            observers[i]->on_desired(item);
}

void observe_send(const struct write_step *step)
{
    for (size_t i = 0; i < count; i++)
        if (observers[i]->on_send)
            observers[i]->on_send(step);
}

void observe_result(const struct write_report *report)
{
    for (size_t i = 0; i < count; i++)
        if (observers[i]->on_result)
            observers[i]->on_result(report);
}

void observe_turn(void)
{
    for (size_t i = 0; i < count; i++)
        if (observers[i]->on_turn)
            observers[i]->on_turn();
}

void observe_exit(const struct ending *ending)
{
    for (size_t i = 0; i < count; i++)
        if (observers[i]->on_exit)
            observers[i]->on_exit(ending);
}
