/* Memory has two lifetimes. The heap is for what an owner keeps. "Scratch" is an arena for what one
 * line or one callback needs, and is released in bulk. Every cJSON tree lives in scratch. Running
 * out of memory ends the program. */
#ifndef BASE_MEM_H
#define BASE_MEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/diag.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The struct that holds *pointer as its member. */
#define OWNER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

_Noreturn void mem_exhausted(void);
void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);

/* Copies text. NULL stays NULL. */
char *xstrdup(const char *text);

/* Frees *slot and stores a copy of text, which may be NULL. Reports whether the value changed. */
bool text_replace(char **slot, const char *text);

/* Compares texts, either of which may be NULL. */
bool text_equal(const char *a, const char *b);

struct scratch_mark {
    struct scratch_block *block;
    size_t used;
};

/* Memory that lasts until a mark taken before it is released. Not zeroed. */
void *scratch_alloc(size_t size);
void *scratch_array(size_t count, size_t size); /* zeroed */
char *scratch_copy(const char *p, size_t len);  /* adds a NUL */
char *scratch_printf(const char *format, ...) PRINTF_LIKE(1);

struct scratch_mark scratch_mark(void);
void scratch_release(struct scratch_mark mark);

#endif
