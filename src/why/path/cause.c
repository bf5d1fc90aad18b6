#include "why/path/cause.h"

static const struct {
    const char *word;
    enum harm harm;
    const char *advice;
} causes[CAUSE_TYPES] = {
#define CAUSE(name, word, harm, advice) [CAUSE_##name] = { word, HARM_##harm, advice },
#include "why/causes.def"
#undef CAUSE
};

static const struct {
    const char *word, *title;
    enum harm harm;
} levels[] = {
    [LEVEL_NOTE] = { "note", "Note", HARM_NOTE },
    [LEVEL_DEGRADED] = { "degraded", "Degraded", HARM_DEGRADED },
    [LEVEL_SUSPECT] = { "suspect", "Suspect", HARM_SUSPECT },
    [LEVEL_FAULT] = { "fault", "Fault", HARM_FAULT },
};

const char *cause_word(enum cause_type type)
{
    return causes[type].word;
}

const char *cause_advice(enum cause_type type)
{
    return causes[type].advice;
}

enum harm cause_harm(enum cause_type type)
{
    return causes[type].harm;
}

enum harm harm_of_level(enum level level)
{
    return levels[level].harm;
}

const char *level_word(enum level level)
{
    return levels[level].word;
}

const char *level_title(enum level level)
{
    return levels[level].title;
}
