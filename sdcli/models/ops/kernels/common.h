/* Shared by the kernels. Matrices are float32, row-major and contiguous; indices are int64.
 * plain.py defines what each kernel computes. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t i64;
typedef uint32_t u32;

#define INLINE static inline __attribute__((always_inline))
#define PRAGMA(text) _Pragma(#text)

/* The work is cut into `parts` by the caller's thread count alone, and partial sums are added in
 * that order, so a result does not depend on how many threads the runtime grants. */
#define EACH_PART(part) \
    PRAGMA(omp parallel for num_threads(parts) schedule(static, 1) if (parts > 1)) \
    for (i64 part = 0; part < parts; part++)
#define EACH_SHARE(item, count) \
    for (i64 item = (count) * part / parts; item < (count) * (part + 1) / parts; item++)
#define EACH_COLUMN(column) PRAGMA(omp simd) for (i64 column = 0; column < width; column++)
#define EACH_COLUMN_SUMMING(column, total) \
    PRAGMA(omp simd reduction(+ : total)) for (i64 column = 0; column < width; column++)

INLINE i64 smaller(i64 a, i64 b) { return a < b ? a : b; }

/* A thread is worth waking only for a few hundred rows. */
INLINE i64 parts_for(i64 rows, i64 threads) { return smaller(threads, rows / 384 + 1); }

/* ReLU and dropout as one step. The random bits are a hash of each element's place, and the
 * backward pass needs none of them: an output is positive exactly where gradient flows. */
typedef struct { u32 offset, salt, dropped_below; float scale; } Dropout;

INLINE Dropout make_dropout(double rate, i64 seed) {
    return (Dropout){(u32)seed, (u32)(seed >> 32), (u32)(rate * 4294967296.0), 1 / (1 - rate)};
}

INLINE void relu_dropout(float *restrict values, i64 place, i64 width, Dropout dropout) {
    /* Written so that NaN passes through, as it does in torch. */
    if (!dropout.dropped_below) {
        EACH_COLUMN(c) values[c] = values[c] < 0 ? 0 : values[c];
        return;
    }
    u32 start = (u32)place + dropout.offset;
    int count = (int)width;
    PRAGMA(omp simd)
    for (int c = 0; c < count; c++) {
        u32 bits = (start + (u32)c) * 0x9E3779B1u ^ dropout.salt;
        bits = (bits ^ bits >> 16) * 0x7FEB352Du;
        bits = (bits ^ bits >> 15) * 0x846CA68Bu;
        float scaled = values[c] * dropout.scale;
        values[c] = (scaled < 0) | (bits < dropout.dropped_below) ? 0 : scaled;
    }
}

INLINE float through_relu(float gradient, float output, float scale) {
    float scaled = gradient * scale;
    return output > 0 ? scaled : 0;
}
