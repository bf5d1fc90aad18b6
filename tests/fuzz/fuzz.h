/* One libFuzzer program holds every target; FUZZ_TARGET names the one to run. */
#ifndef FUZZ_H
#define FUZZ_H

#include "base/mem.h"
#include "stream/record.h"

/* Each input ends exactly at its allocation's end. Scratch is released after the call. */
#define TARGET(name) void fuzz_##name(struct span input);
#include "targets.def"
#undef TARGET

/* Ends the run, and so keeps the input, if a promise is broken. */
#define REQUIRE(promise) ((promise) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #promise))
_Noreturn void fuzz_fail(const char *file, int line, const char *promise);

/* Takes the next line, without its newline, off the front of rest. */
bool fuzz_line(struct span *rest, struct span *line);

/* The same for the next line that is a record. */
bool fuzz_record(struct span *rest, struct record *record);

/* A copy in scratch that ends at the first NUL. */
const char *fuzz_text(struct span input);

/* Every line of the output must be a whole record. */
void require_records(struct span output);

/* Gives the jobs' options their values. */
void fuzz_set_up_jobs(void);

#endif
