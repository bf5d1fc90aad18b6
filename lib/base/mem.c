#include "base/mem.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#if defined(__has_include) && __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(p, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(p, size) ((void)0)
#endif

enum { BLOCK_BYTES = 256 << 10 };

struct scratch_block {
    struct scratch_block *below;
    size_t size, used;
    alignas(max_align_t) char bytes[];
};

static struct scratch_block *top;
static struct scratch_block *spare; /* so that an ordinary line costs no malloc */

void mem_exhausted(void)
{
    diag_die(EXIT_TEMPORARY, "out of memory");
}

static void *or_die(void *p)
{
    if (!p)
        mem_exhausted();
    return p;
}

void *xmalloc(size_t size)
{
    return or_die(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return or_die(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count ? count : 1, size, &total))
        mem_exhausted();
    return or_die(realloc(old, total));
}

char *xstrdup(const char *text)
{
    return text ? or_die(strdup(text)) : NULL;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_replace(char **slot, const char *text)
{
    char *old = *slot;

    if (text_equal(old, text))
        return false;
    *slot = xstrdup(text);
    free(old);
    return true;
}

static void push_block(size_t least)
{
    struct scratch_block *block = spare;

    if (block && least <= block->size) {
        spare = NULL;
    } else {
        const size_t size = least > BLOCK_BYTES ? least : BLOCK_BYTES;

        block = xmalloc(sizeof *block + size);
        block->size = size;
        ASAN_POISON_MEMORY_REGION(block->bytes, size);
    }
    block->used = 0;
    block->below = top;
    top = block;
}

void *scratch_alloc(size_t size)
{
    const size_t rounded = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    char *p;

    if (size > SIZE_MAX / 2)
        mem_exhausted();
    if (!top || top->size - top->used < rounded)
        push_block(rounded);
    p = top->bytes + top->used;
    top->used += rounded;
    ASAN_UNPOISON_MEMORY_REGION(p, size);
    return p;
}

void *scratch_array(size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        mem_exhausted();
    return memset(scratch_alloc(total), 0, total);
}

char *scratch_copy(const char *p, size_t len)
{
    char *copy = scratch_alloc(len + 1);

    if (len > 0)
        memcpy(copy, p, len);
    copy[len] = '\0';
    return copy;
}

char *scratch_printf(const char *format, ...)
{
    va_list args;
    char first_try[256];
    size_t size;
    char *text;

    va_start(args, format);
    size = (size_t)vsnprintf(first_try, sizeof first_try, format, args) + 1;
    va_end(args);
    if (size > 0 && size <= sizeof first_try)
        return scratch_copy(first_try, size - 1);
    text = scratch_alloc(size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

struct scratch_mark scratch_mark(void)
{
    return (struct scratch_mark){ top, top ? top->used : 0 };
}

void scratch_release(struct scratch_mark mark)
{
    while (top != mark.block) {
        struct scratch_block *block = top;

        top = block->below;
        if (spare || block->size > BLOCK_BYTES) {
            free(block);
            continue;
        }
        ASAN_POISON_MEMORY_REGION(block->bytes, block->used);
        spare = block;
    }
    if (top) {
        ASAN_POISON_MEMORY_REGION(top->bytes + mark.used, top->used - mark.used);
        top->used = mark.used;
    }
}
