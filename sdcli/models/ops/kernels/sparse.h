/* After ReLU and dropout most of `a` is zeros, and a product can skip them. With 8 lanes, a row of
 * one panel fills eight registers. Part of product.h. */
#include <immintrin.h>

typedef uint64_t u64;

enum { MOST_WORDS = 4096, MOST_PERCENT_FILLED = 62 };
#define EACH_VECTOR(v) PRAGMA(GCC unroll 8) for (int v = 0; v < PANEL / LANES; v++)

/* Set a bit for each nonzero of `a`: bits[word * rows + row]. */
INLINE void mark_nonzeros(u64 *restrict bits, Product p) {
    if (p.depth_stride == 1) {
        for (i64 r = 0; r < p.rows; r++)
            for (i64 first = 0; first < p.depth; first += 64) {
                const float *values = p.a + r * p.row_stride + first;
                u64 word = 0;
                for (i64 k = smaller(64, p.depth - first) - LANES; k >= 0; k -= LANES) {
                    word = word << LANES;
                    word |= (u32)_mm256_movemask_ps((__m256)(*(const vec *)(values + k) != 0));
                }
                bits[first / 64 * p.rows + r] = word;
            }
        return;
    }
    i64 width = p.rows;
    for (i64 first = 0; first < p.depth; first += 32) {
        u32 half[width];
        EACH_COLUMN(r) half[r] = 0;
        for (i64 k = first; k < smaller(first + 32, p.depth); k++) {
            u32 bit = 1u << k % 32;
            EACH_COLUMN(r) half[r] |= p.a[k * p.depth_stride + r] != 0 ? bit : 0;
        }
        u64 *words = bits + first / 64 * p.rows;
        EACH_COLUMN(r) words[r] = first % 64 ? words[r] | (u64)half[r] << 32 : half[r];
    }
}

/* The place may lie past the array's end, which a prefetch ignores. */
INLINE void prefetch(const float *array, i64 place, i64 count) {
    for (i64 i = place; i < place + count; i += 16)
        __builtin_prefetch((const void *)((uintptr_t)array + i * sizeof(float)), 0, 2);
}

/* Returns 0, having written nothing, where the dense routine is the better one. */
static int multiplied_sparsely(Product p) {
    i64 words = (p.depth + 63) / 64, filled = 0;
    if (p.columns % PANEL || words * p.rows > MOST_WORDS) return 0;
    if (p.depth_stride == 1 && p.depth % LANES) return 0;
    u64 bits[MOST_WORDS];
    mark_nonzeros(bits, p);
    for (i64 i = 0; i < words * p.rows; i++) filled += __builtin_popcountll(bits[i]);
    if (100 * filled > MOST_PERCENT_FILLED * p.rows * p.depth) return 0;

    for (i64 first = 0; first < p.columns; first += PANEL)
        for (i64 r = 0; r < p.rows; r++) {
            if (p.depth_stride == 1) { /* The next chunk's input, and output a few rows on. */
                if (!first) prefetch(p.a, (r + p.rows) * p.row_stride, p.depth);
                prefetch(p.out, (r + 8) * p.columns + first, PANEL);
            }
            vec sum[PANEL / LANES];
            EACH_VECTOR(v) sum[v] = (vec){0};
            for (i64 word = 0; word < words; word++) {
                const float *a = p.a + r * p.row_stride + word * 64 * p.depth_stride;
                const float *b = p.b + first * p.depth + word * 64 * PANEL;
                for (u64 left = bits[word * p.rows + r]; left; left &= left - 1) {
                    i64 k = __builtin_ctzll(left);
                    const vec *b_row = (const vec *)(b + k * PANEL);
                    EACH_VECTOR(v) sum[v] += a[k * p.depth_stride] * b_row[v];
                }
            }
            if (p.start)
                EACH_VECTOR(v) sum[v] += ((const vec *)(p.start + r * p.start_stride + first))[v];
            EACH_VECTOR(v) ((vec *)(p.out + r * p.columns + first))[v] = sum[v];
        }
    return 1;
}
