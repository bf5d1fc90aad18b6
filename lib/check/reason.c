#include "check/reason.h"

#include "base/mem.h"

static const struct {
    const char *name;
    enum evidence evidence;
    const char *sentence, *advice;
} reasons[REASON_COUNT] = {
#define REASON(name, word, evidence, sentence, advice)                                             \
    { word, EVIDENCE_##evidence, sentence, advice },
#include "check/reasons.def"
#undef REASON
};

static const struct {
    enum says says;
    bool is_answer;
} meanings[] = {
    [EVIDENCE_NONE] = { SAYS_UNKNOWN, false }, [EVIDENCE_PASSED] = { SAYS_YES, true },
    [EVIDENCE_OTHER_ROLE] = { SAYS_NO, true }, [EVIDENCE_DECLINED] = { SAYS_NO, true },
    [EVIDENCE_BEHIND] = { SAYS_NO, true },     [EVIDENCE_UNFIT] = { SAYS_NO, true },
    [EVIDENCE_BROKEN] = { SAYS_NO, false },    [EVIDENCE_SILENT] = { SAYS_UNKNOWN, false },
    [EVIDENCE_FULL] = { SAYS_UNKNOWN, false }, [EVIDENCE_OWN_TROUBLE] = { SAYS_UNKNOWN, false },
};

const char *reason_name(enum reason reason)
{
    return reasons[reason].name;
}

const char *reason_sentence(enum reason reason)
{
    return reasons[reason].sentence;
}

const char *reason_advice(enum reason reason)
{
    return reasons[reason].advice;
}

enum reason reason_named(const char *name)
{
    enum reason reason = REASON_OK;

    while (reason < REASON_COUNT && !text_equal(reasons[reason].name, name))
        reason++;
    return reason;
}

enum evidence reason_evidence(enum reason reason)
{
    return reason < REASON_COUNT ? reasons[reason].evidence : EVIDENCE_NONE;
}

enum says reason_says(enum reason reason)
{
    return meanings[reason_evidence(reason)].says;
}

bool reason_is_answer(enum reason reason)
{
    return meanings[reason_evidence(reason)].is_answer;
}
