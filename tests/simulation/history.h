/* One history: its random draws, its clock, its story, and the first invariant that it breaks. */
#ifndef SIMULATION_HISTORY_H
#define SIMULATION_HISTORY_H

#include <stdint.h>

#include "base/mem.h"

enum { TICK_MS = 100, SECOND_MS = 1000 };

enum event {
#define EVENT(name, words) EVENT_##name,
#include "events.def"
#undef EVENT
    EVENTS
};

enum invariant {
#define INVARIANT(name, rule, sentence) name,
#include "invariants.def"
#undef INVARIANT
    INVARIANTS
};

struct history {
    uint64_t seed, draws;
    int64_t now_ms;
    bool tells_story, shows_records;

    bool has_failed;
    enum invariant broken;
    struct error why;

    /* Which events have occurred, and which invariants' preconditions have held. */
    bool occurred[EVENTS], applied[INVARIANTS];
};

extern struct history history;

/* The story is printed at a verbosity of 1, and the records and results too at 2. */
void history_begin(uint64_t seed, int verbosity);

int draw(int below);
bool one_in(int chances);
int64_t draw_ms(int64_t least, int64_t most);

static inline int64_t ms_since(int64_t then_ms)
{
    return history.now_ms - then_ms;
}

/* Adds a line to the story. The arguments are evaluated only if it is being told. */
#define TELL(...) (history.tells_story ? tell_line(__VA_ARGS__) : (void)0)
#define TELL_RECORD(...) (history.shows_records ? tell_line(__VA_ARGS__) : (void)0)
void tell_line(const char *format, ...) PRINTF_LIKE(1);

void note_event(enum event event);

/* Notes that the precondition of an invariant holds, so that the invariant could be broken now. */
void note_precondition(enum invariant invariant);

/* Fails the history, unless it has failed already. */
void violate(enum invariant invariant, const char *format, ...) PRINTF_LIKE(2);

const char *event_words(enum event event);
const char *invariant_sentence(enum invariant invariant);
int invariant_rule(enum invariant invariant);

#endif
