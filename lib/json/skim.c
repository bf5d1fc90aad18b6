#include "json/skim.h"

#ifdef __x86_64__

#include <ctype.h>
#include <immintrin.h>
#include <stdint.h>

#include "json/scalar.h"

#define AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul")))

enum { BLOCK = 64, STACK_DEPTH = SKIM_MAX_DEPTH - 1 };

/* Bit i of each mask stands for byte i of the block. */
struct block {
    const char *p, *end; /* end is that of the whole text */
    uint64_t quote, backslash, control, opener, closer, comma, colon;
    uint64_t brace;     /* among brackets, the curly ones */
    uint64_t in_string; /* from an opening quote up to, but not with, the closing one */
    uint64_t in_object; /* the innermost bracket that is open after this byte is a brace */
    uint64_t counts;    /* all, or up to the bracket that closes the container */
};

/* What one block leaves to the next. */
struct carry {
    uint64_t braces; /* a stack with a bit for each open bracket, over a first 1 */
    uint64_t escaped, in_string, in_key;
    uint64_t separator, opener, scalar, key_lead, key_end; /* whether the last byte was one */
};

static inline AVX2 uint64_t bits_of(__m256i matches, int offset)
{
    return (uint64_t)(unsigned)_mm256_movemask_epi8(matches) << offset;
}

static inline AVX2 __m256i equal(__m256i bytes, char c)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c));
}

static inline AVX2 void classify(struct block *b, const char *p)
{
#pragma GCC unroll 2
    for (int i = 0; i < BLOCK; i += 32) {
        const __m256i bytes = _mm256_loadu_si256((const __m256i *)(p + i));
        const __m256i folded = _mm256_or_si256(bytes, _mm256_set1_epi8('[' ^ '{'));

        b->quote |= bits_of(equal(bytes, '"'), i);
        b->backslash |= bits_of(equal(bytes, '\\'), i);
        b->control |= bits_of(equal(_mm256_max_epu8(bytes, _mm256_set1_epi8(0x1F)), 0x1F), i);
        b->opener |= bits_of(equal(folded, '{'), i);
        b->closer |= bits_of(equal(folded, '}'), i);
        b->brace |= bits_of(_mm256_slli_epi16(bytes, 2), i);
        b->comma |= bits_of(equal(bytes, ','), i);
        b->colon |= bits_of(equal(bytes, ':'), i);
    }
}

static bool is_escape(const char *p, const char *end)
{
    if (end - p >= 6 && p[1] == 'u')
        return isxdigit((unsigned char)p[2]) && isxdigit((unsigned char)p[3]) &&
               isxdigit((unsigned char)p[4]) && isxdigit((unsigned char)p[5]);
    return end - p >= 2 && (p[1] == '"' || (p[1] && strchr("\\/bfnrt", p[1])));
}

/* Sets each bit that has an odd number of ones at or below it. */
static inline AVX2 uint64_t running_parity(uint64_t bits)
{
    const __m128i factor = _mm_cvtsi64_si128((long long)bits);

    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(factor, _mm_set1_epi8(-1), 0));
}

/* Leaves in the masks only the quotes that bound a string, and the punctuation outside one. */
static inline AVX2 bool find_strings(struct block *b, struct carry *carry)
{
    uint64_t escaped = carry->escaped, rest = b->backslash & ~escaped, inside;

    carry->escaped = 0;
    if (!(rest & ~(b->quote >> 1))) { /* all stand before a quote, as in managedFields */
        escaped |= rest << 1;
        rest = 0;
    }
    while (rest) {
        const int i = __builtin_ctzll(rest);

        if (!is_escape(b->p + i, b->end))
            return false;
        escaped |= 2ULL << i;
        carry->escaped = i == BLOCK - 1;
        rest &= ~(3ULL << i);
    }
    b->quote &= ~escaped;
    inside = running_parity(b->quote ^ carry->in_string);
    carry->in_string = inside >> (BLOCK - 1);
    b->in_string = inside;
    b->opener &= ~inside;
    b->closer &= ~inside;
    b->comma &= ~inside;
    b->colon &= ~inside;
    return true;
}

static inline AVX2 bool match_brackets(struct block *b, struct carry *carry)
{
    /* Half of a pod's brackets are empty pairs, which need no stack. The block's first byte is
     * excluded, since it may open the outermost container. */
    const uint64_t empty = b->opener & b->closer >> 1 & ~(b->brace ^ b->brace >> 1) & ~1ULL;
    uint64_t braces = carry->braces, faults = 0;

    b->in_object = -(braces & 1);
    b->counts = UINT64_MAX;
    for (uint64_t rest = (b->opener | b->closer) ^ empty * 3; rest; rest &= rest - 1) {
        const int i = __builtin_ctzll(rest);
        const uint64_t is_brace = b->brace >> i & 1, opens = -(b->opener >> i & 1);
        const uint64_t next = ((braces << 1 | is_brace) & opens) | (braces >> 1 & ~opens);

        faults |= (braces >> STACK_DEPTH & opens) | ((braces ^ is_brace) & 1 & ~opens);
        b->in_object ^= -((braces ^ next) & 1) << i;
        braces = next;
        if (braces == 1) {
            b->counts = (2ULL << i) - 1;
            break;
        }
    }
    carry->braces = braces;
    return !faults;
}

/* The bytes that directly follow those in the mask. */
static inline AVX2 uint64_t after(uint64_t mask, uint64_t *carry)
{
    const uint64_t moved = mask << 1 | *carry;

    *carry = mask >> (BLOCK - 1);
    return moved;
}

static bool is_scalar(const char *p, const char *end)
{
    return json_skip_scalar(&p, end) && p < end && (*p == ',' || *p == '}' || *p == ']');
}

static inline AVX2 bool check_grammar(const struct block *b, struct carry *carry)
{
    const uint64_t separator = b->comma | b->colon, string = b->quote & b->in_string;
    const uint64_t scalar = ~(b->in_string | b->quote | b->opener | b->closer | separator);
    const uint64_t scalar_start = scalar & ~after(scalar, &carry->scalar);
    const uint64_t due =
        after(separator, &carry->separator) | (after(b->opener, &carry->opener) & ~b->closer);
    const uint64_t key =
        after((b->opener | b->comma) & b->in_object, &carry->key_lead) & ~b->closer;
    uint64_t faults = b->control, key_end;

    /* Adding a key's first bit to its string's run of ones carries into the closing quote. */
    carry->in_key = __builtin_add_overflow(b->in_string, key | carry->in_key, &key_end);
    faults |= due ^ (string | b->opener | scalar_start);
    faults |= key & ~string;
    faults |= b->colon ^ after(key_end & ~b->in_string, &carry->key_end);
    if (faults & b->counts)
        return false;
    for (uint64_t rest = scalar_start & b->counts; rest; rest &= rest - 1)
        if (!is_scalar(b->p + __builtin_ctzll(rest), b->end))
            return false;
    return true;
}

static AVX2 size_t skim_blocks(struct span text)
{
    struct carry carry = { .braces = 1, .separator = 1 };

    for (size_t done = 0; done < text.len; done += BLOCK) {
        struct block b = { .p = text.p + done, .end = text.p + text.len };
        const char *bytes = b.p;
        char padded[BLOCK];

        if (text.len - done < BLOCK)
            bytes = memcpy(memset(padded, 0, BLOCK), b.p, text.len - done);
        classify(&b, bytes);
        if (!find_strings(&b, &carry) || !match_brackets(&b, &carry) || !check_grammar(&b, &carry))
            return 0;
        if (carry.braces == 1)
            return done + BLOCK - (size_t)__builtin_clzll(b.counts);
    }
    return 0;
}

size_t skim_container(struct span text)
{
    const bool able = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                      __builtin_cpu_supports("pclmul");

    return able ? skim_blocks(text) : 0;
}

#else

size_t skim_container(struct span text)
{
    (void)text;
    return 0;
}

#endif
