/* Linear layers, a chunk of rows at a time, with the ReLU and dropout that may follow. */
#include "product.h"

INLINE i64 chunks(i64 rows) { return (rows + CHUNK - 1) / CHUNK; }
INLINE float *scratch(i64 count) { return aligned_alloc(64, (count / 16 + 1) * 64); }

int linear_forward(i64 parts, float *y, const float *x, const float *weight, const float *bias,
                   i64 rows, i64 inputs, i64 outputs, i64 relu, double rate, i64 seed) {
    parts = parts_for(rows, parts);
    float *space = scratch(inputs * padded(outputs));
    if (!space) return 1;
    const float *panels = pack(space, weight, inputs, outputs, 1, inputs);
    EACH_PART(part) EACH_SHARE(chunk, chunks(rows)) {
        i64 top = chunk * CHUNK, height = smaller(CHUNK, rows - top);
        float *out = y + top * outputs;
        const float *x_rows = x + top * inputs;
        multiply((Product){out, x_rows, panels, bias, height, inputs, outputs, inputs, 1});
        if (relu) relu_dropout(out, top * outputs, height * outputs, make_dropout(rate, seed));
    }
    free(space);
    return 0;
}

/* `y` is NULL without ReLU. So is dx, or dweight together with dbias, where it is not wanted. */
int linear_backward(i64 parts, float *dx, float *dweight, float *dbias, const float *dy,
                    const float *y, const float *x, const float *weight, i64 rows, i64 inputs,
                    i64 outputs, double rate) {
    parts = parts_for(rows, parts);
    i64 weights = inputs * outputs, sums = padded(weights + outputs);
    i64 shared = outputs * padded(inputs), own = sums + 2 * CHUNK * padded(outputs);
    float *space = scratch(shared + parts * own), scale = 1 / (1 - rate);
    if (!space) return 1;
    const float *panels = dx ? pack(space, weight, outputs, inputs, inputs, 1) : NULL;
    EACH_PART(part) {
        /* The weight's gradient is summed transposed, so that x is the side that may be sparse. */
        float *sum = space + shared + part * own, *bias_sum = sum + weights;
        float *g_space = sum + sums, *passed = g_space + CHUNK * padded(outputs);
        memset(sum, 0, sums * sizeof(float));
        EACH_SHARE(chunk, chunks(rows)) {
            i64 top = chunk * CHUNK, height = smaller(CHUNK, rows - top), width = height * outputs;
            const float *g = dy + top * outputs, *x_rows = x + top * inputs;
            if (y) {
                EACH_COLUMN(c) passed[c] = through_relu(g[c], y[top * outputs + c], scale);
                g = passed;
            }
            float *dx_rows = dx ? dx + top * inputs : NULL;
            if (dx)
                multiply((Product){dx_rows, g, panels, NULL, height, outputs, inputs, outputs, 1});
            if (!dweight) continue;
            const float *b = pack(g_space, g, height, outputs, outputs, 1);
            multiply((Product){sum, x_rows, b, sum, inputs, height, outputs, 1, inputs, outputs});
            width = outputs;
            if (dbias)
                for (i64 r = 0; r < height; r++) EACH_COLUMN(c) bias_sum[c] += g[r * outputs + c];
        }
    }
    float *total = space + shared;
    for (i64 part = 1; part < parts; part++)
        for (i64 i = 0; i < sums; i++) total[i] += total[part * own + i];
    if (dweight)
        for (i64 o = 0; o < outputs; o++)
            for (i64 i = 0; i < inputs; i++) dweight[o * inputs + i] = total[i * outputs + o];
    if (dbias) memcpy(dbias, total + weights, outputs * sizeof(float));
    free(space);
    return 0;
}
