#include "base/compressed.h"

#include <lz4.h>

#include "base/mem.h"

struct compressed *compressed_of(struct span text)
{
    const struct scratch_mark mark = scratch_mark();
    struct compressed *compressed;
    char *bytes;
    int room, size;

    if (text.len > LZ4_MAX_INPUT_SIZE)
        mem_exhausted();
    room = LZ4_compressBound((int)text.len);
    bytes = scratch_alloc((size_t)room);
    size = LZ4_compress_default(text.p, bytes, (int)text.len, room);
    compressed = xmalloc(sizeof *compressed + (size_t)size);
    *compressed = (struct compressed){ (uint32_t)text.len, (uint32_t)size };
    memcpy(compressed->bytes, bytes, (size_t)size);
    scratch_release(mark);
    return compressed;
}

struct span compressed_text(const struct compressed *compressed)
{
    char *text;

    if (!compressed)
        return (struct span){ 0 };
    text = scratch_alloc((size_t)compressed->len + 1);
    LZ4_decompress_safe(compressed->bytes, text, (int)compressed->size, (int)compressed->len);
    text[compressed->len] = '\0';
    return (struct span){ text, compressed->len };
}
