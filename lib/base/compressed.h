/* Text that is kept for long and seldom read, compressed with LZ4. */
#ifndef BASE_COMPRESSED_H
#define BASE_COMPRESSED_H

#include <stdint.h>

#include "base/buf.h"

/* One block, for the owner to free. */
struct compressed {
    uint32_t len;  /* of the text */
    uint32_t size; /* of the bytes */
    char bytes[];
};

struct compressed *compressed_of(struct span text);

/* In scratch, and ended by a NUL. Absent for NULL. */
struct span compressed_text(const struct compressed *compressed);

#endif
