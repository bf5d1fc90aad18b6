#include "check/problem.h"

#include "base/mem.h"

static const struct {
    const char *name;
    enum level level;
    const char *advice;
} problems[PROBLEM_COUNT] = {
#define PROBLEM(name, reason, level, advice) { reason, LEVEL_##level, advice },
#include "check/problems.def"
#undef PROBLEM
};

const char *problem_name(enum problem_type type)
{
    return problems[type].name;
}

enum level problem_level(enum problem_type type)
{
    return problems[type].level;
}

const char *problem_advice(enum problem_type type)
{
    return problems[type].advice;
}

enum problem_type problem_named(const char *name)
{
    enum problem_type type = 0;

    while (type < PROBLEM_COUNT && !text_equal(problems[type].name, name))
        type++;
    return type;
}

struct event_text problem_event(struct problem problem)
{
    return (struct event_text){ problem_level(problem.type) != LEVEL_NOTE,
                                problem_name(problem.type), problem.message };
}

void problem_add(struct buf *out, struct problem problem)
{
    json_open(out, NULL, '{');
    json_put_string(out, "reason", problem_name(problem.type));
    json_put_string(out, "message", problem.message);
    json_close(out, '}');
}
