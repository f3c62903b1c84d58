/* Linear layers for many rows and few columns. Each row is summed in one fixed order, so its
 * result does not depend on the rows around it. */
#include "common.h"

#ifndef LANES
#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
#endif

/* A tile of 6 rows by two vectors fills twelve registers; a chunk of rows stays in the cache. */
enum { TILE = 6, PANEL = 2 * LANES, CHUNK = 96 };
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

INLINE i64 padded(i64 columns) { return (columns + PANEL - 1) / PANEL * PANEL; }
INLINE i64 chunks(i64 rows) { return (rows + CHUNK - 1) / CHUNK; }
INLINE float *scratch(i64 count) { return aligned_alloc(64, (count / 16 + 1) * 64); }

/* Lay b (depth x columns, any strides) out as panels of PANEL columns, padded with zeros. */
INLINE void pack(float *restrict panels, const float *restrict b, i64 depth, i64 columns,
                 i64 depth_stride, i64 column_stride) {
    for (i64 first = 0; first < columns; first += PANEL)
        for (i64 k = 0; k < depth; k++, panels += PANEL) {
            const float *from = b + k * depth_stride + first * column_stride;
            if (column_stride == 1 && first + PANEL <= columns)
                ((vec *)panels)[0] = ((vec *)from)[0], ((vec *)panels)[1] = ((vec *)from)[1];
            else
                for (i64 c = 0; c < PANEL; c++)
                    panels[c] = first + c < columns ? from[c * column_stride] : 0;
        }
}

#define EACH_TILE_ROW(r) PRAGMA(GCC unroll 6) for (int r = 0; r < TILE; r++)

/* Kept out of line and rolled up: otherwise the compiler spills the sums from their registers. */
static __attribute__((noinline)) void multiply_tile(float *to, i64 to_stride, const float *add,
                                                    i64 add_stride, const float *const *a_row,
                                                    i64 depth_stride, const vec *b, i64 depth) {
    vec left[TILE], right[TILE];
    EACH_TILE_ROW(r) left[r] = right[r] = (vec){0};
    PRAGMA(GCC unroll 1)
    for (i64 at = 0; depth > 0; depth--, at += depth_stride, b += 2)
        EACH_TILE_ROW(r) left[r] += a_row[r][at] * b[0], right[r] += a_row[r][at] * b[1];
    if (add) EACH_TILE_ROW(r) {
        const vec *row = (const vec *)(add + r * add_stride);
        left[r] += row[0], right[r] += row[1];
    }
    EACH_TILE_ROW(r) {
        vec *row = (vec *)(to + r * to_stride);
        row[0] = left[r], row[1] = right[r];
    }
}

/* out = start + a * panels. `start` is NULL, one row for all (stride 0), or `out` itself. */
static void multiply(float *out, i64 rows, i64 columns, const float *a, i64 row_stride,
                     i64 depth_stride, const float *panels, i64 depth, const float *start,
                     i64 start_stride) {
    for (i64 top = 0; top < rows; top += TILE) {
        i64 height = smaller(TILE, rows - top);
        const float *a_row[TILE];
        EACH_TILE_ROW(r) a_row[r] = a + (top + smaller(r, height - 1)) * row_stride;
        for (i64 first = 0; first < columns; first += PANEL) {
            const vec *b = (const vec *)(panels + first * depth);
            const float *add = start ? start + top * start_stride + first : NULL;
            float *to = out + top * columns + first, spare[TILE * PANEL];
            i64 breadth = smaller(PANEL, columns - first);
            if (height == TILE && breadth == PANEL) {
                multiply_tile(to, columns, add, start_stride, a_row, depth_stride, b, depth);
                continue;
            }
            multiply_tile(spare, PANEL, NULL, 0, a_row, depth_stride, b, depth);
            for (i64 r = 0; r < height; r++)
                for (i64 c = 0; c < breadth; c++)
                    to[r * columns + c] = spare[r * PANEL + c] + (add ? add[r * start_stride + c] : 0);
        }
    }
}

int linear_forward(i64 parts, float *y, const float *x, const float *weight, const float *bias,
                   i64 rows, i64 inputs, i64 outputs, i64 relu, double rate, i64 seed) {
    parts = parts_for(rows, parts);
    float *panels = scratch(inputs * padded(outputs));
    if (!panels) return 1;
    pack(panels, weight, inputs, outputs, 1, inputs);
    EACH_PART(part) EACH_SHARE(chunk, chunks(rows)) {
        i64 top = chunk * CHUNK, height = smaller(CHUNK, rows - top);
        float *out = y + top * outputs;
        multiply(out, height, outputs, x + top * inputs, inputs, 1, panels, inputs, bias, 0);
        if (relu) relu_dropout(out, top * outputs, height * outputs, make_dropout(rate, seed));
    }
    free(panels);
    return 0;
}

/* `y` is NULL without ReLU. So is dx, or dweight together with dbias, where it is not wanted. */
int linear_backward(i64 parts, float *dx, float *dweight, float *dbias, const float *dy,
                    const float *y, const float *x, const float *weight, i64 rows, i64 inputs,
                    i64 outputs, double rate) {
    parts = parts_for(rows, parts);
    i64 weights = outputs * inputs, sums = padded(weights + outputs);
    i64 shared = outputs * padded(inputs), own = sums + CHUNK * (padded(inputs) + padded(outputs));
    float *panels = scratch(shared + parts * own), scale = 1 / (1 - rate);
    if (!panels) return 1;
    if (dx) pack(panels, weight, outputs, inputs, inputs, 1);
    EACH_PART(part) {
        float *weight_sum = panels + shared + part * own, *bias_sum = weight_sum + weights;
        float *x_panels = weight_sum + sums, *passed = x_panels + CHUNK * padded(inputs);
        memset(weight_sum, 0, sums * sizeof(float));
        EACH_SHARE(chunk, chunks(rows)) {
            i64 top = chunk * CHUNK, height = smaller(CHUNK, rows - top), width = height * outputs;
            const float *g = dy + top * outputs;
            if (y) {
                EACH_COLUMN(c) passed[c] = through_relu(g[c], y[top * outputs + c], scale);
                g = passed;
            }
            if (dx)
                multiply(dx + top * inputs, height, inputs, g, outputs, 1, panels, outputs, NULL, 0);
            if (!dweight) continue;
            pack(x_panels, x + top * inputs, height, inputs, inputs, 1);
            multiply(weight_sum, outputs, inputs, g, 1, outputs, x_panels, height, weight_sum, inputs);
            width = outputs;
            if (dbias)
                for (i64 r = 0; r < height; r++) EACH_COLUMN(c) bias_sum[c] += g[r * outputs + c];
        }
    }
    float *total = panels + shared;
    for (i64 part = 1; part < parts; part++)
        for (i64 i = 0; i < sums; i++) total[i] += total[part * own + i];
    if (dweight) memcpy(dweight, total, weights * sizeof(float));
    if (dbias) memcpy(dbias, total + weights, outputs * sizeof(float));
    free(panels);
    return 0;
}
