/* Batch norm and per-graph instance norm, each with the ReLU and dropout that follow it.
 * `stats` carries a row of means and a row of inverse deviations to the backward pass. */
#include "common.h"

/* Rows are summed in float32 within a block and in float64 across blocks. */
enum { BLOCK = 64 };
INLINE i64 blocks(i64 rows) { return (rows + BLOCK - 1) / BLOCK; }
#define EACH_ROW_OF_BLOCK(r) \
    for (i64 r = block * BLOCK; r < smaller(rows, (block + 1) * BLOCK); r++)

INLINE void add_parts(double *sums, i64 parts, i64 count) {
    for (i64 part = 1; part < parts; part++)
        for (i64 i = 0; i < count; i++) sums[i] += sums[part * count + i];
}

int batch_norm_forward(i64 parts, float *y, float *stats, const float *x, const float *gain,
                       const float *shift, float *running_mean, float *running_var, i64 rows,
                       i64 width, double momentum, double eps, double rate, i64 seed) {
    parts = parts_for(rows, parts);
    double *sums = calloc(parts * 2 * width, sizeof(double));
    if (!sums) return 1;
    EACH_PART(part) EACH_SHARE(block, blocks(rows)) {
        float plain[width], squared[width];
        EACH_COLUMN(c) plain[c] = squared[c] = 0;
        /* Measuring from the first row keeps a large mean from swamping a small variance. */
        EACH_ROW_OF_BLOCK(r) EACH_COLUMN(c) {
            float d = x[r * width + c] - x[c];
            plain[c] += d, squared[c] += d * d;
        }
        double *own = sums + part * 2 * width;
        EACH_COLUMN(c) own[c] += plain[c], own[width + c] += squared[c];
    }
    add_parts(sums, parts, 2 * width);
    float *mean = stats, *inverse = stats + width, factor[width];
    for (i64 c = 0; c < width; c++) {
        double offset = sums[c] / rows, var = sums[width + c] / rows - offset * offset;
        var = var < 0 ? 0 : var;
        mean[c] = x[c] + offset, inverse[c] = 1 / sqrt(var + eps), factor[c] = gain[c] * inverse[c];
        running_mean[c] += momentum * (mean[c] - running_mean[c]);
        running_var[c] += momentum * (var * rows / (rows - 1) - running_var[c]);
    }
    free(sums);
    EACH_PART(part) EACH_SHARE(block, blocks(rows)) {
        EACH_ROW_OF_BLOCK(r)
            EACH_COLUMN(c) y[r * width + c] = (x[r * width + c] - mean[c]) * factor[c] + shift[c];
        i64 place = block * BLOCK * width;
        relu_dropout(y + place, place, smaller(BLOCK * width, rows * width - place),
                     make_dropout(rate, seed));
    }
    return 0;
}

int batch_norm_backward(i64 parts, float *dx, float *dgain, float *dshift, const float *dy,
                        const float *y, const float *x, const float *stats, const float *gain,
                        i64 rows, i64 width, double rate) {
    const float *mean = stats, *inverse = stats + width, scale = 1 / (1 - rate);
    parts = parts_for(rows, parts);
    double *sums = calloc(parts * 2 * width, sizeof(double));
    if (!sums) return 1;
    EACH_PART(part) EACH_SHARE(block, blocks(rows)) {
        float plain[width], weighted[width];
        EACH_COLUMN(c) plain[c] = weighted[c] = 0;
        EACH_ROW_OF_BLOCK(r) EACH_COLUMN(c) {
            i64 at = r * width + c;
            float g = through_relu(dy[at], y[at], scale);
            plain[c] += g, weighted[c] += g * (x[at] - mean[c]);
        }
        double *own = sums + part * 2 * width;
        EACH_COLUMN(c) own[c] += plain[c], own[width + c] += weighted[c];
    }
    add_parts(sums, parts, 2 * width);
    float factor[width], level[width], slope[width];
    for (i64 c = 0; c < width; c++) {
        dshift[c] = sums[c], dgain[c] = sums[width + c] * inverse[c];
        factor[c] = gain[c] * inverse[c];
        level[c] = dshift[c] / rows, slope[c] = dgain[c] * inverse[c] / rows;
    }
    free(sums);
    EACH_PART(part) EACH_SHARE(r, rows) EACH_COLUMN(c) {
        i64 at = r * width + c;
        float g = through_relu(dy[at], y[at], scale);
        dx[at] = factor[c] * (g - level[c] - (x[at] - mean[c]) * slope[c]);
    }
    return 0;
}

/* With `source` and `target`, a row is an edge: the left half of its source's row of x plus the
 * right half of its target's. Those sums are never kept. */
#define LEFT(r) (source ? source[r] * 2 * width : (r) * width)
#define RIGHT(r) (target[r] * 2 * width + width)
#define INPUT(r, c) (source ? x[LEFT(r) + c] + x[RIGHT(r) + c] : x[LEFT(r) + c])

INLINE void normalise_graph(float *restrict y, float *restrict mean, const float *restrict x,
                            const i64 *source, const i64 *target, i64 first, i64 last, i64 width,
                            float eps, Dropout dropout) {
    float *restrict inverse = mean + width, origin[width], share = 1.0f / (last - first);
    EACH_COLUMN(c) origin[c] = INPUT(first, c), mean[c] = inverse[c] = 0;
    for (i64 r = first; r < last; r++)
        EACH_COLUMN(c) mean[c] += y[r * width + c] = INPUT(r, c) - origin[c];
    EACH_COLUMN(c) mean[c] *= share;
    for (i64 r = first; r < last; r++) EACH_COLUMN(c) {
        float d = y[r * width + c] - mean[c];
        inverse[c] += d * d;
    }
    EACH_COLUMN(c) inverse[c] = 1 / sqrtf(inverse[c] * share + eps);
    for (i64 r = first; r < last; r++) {
        EACH_COLUMN(c) y[r * width + c] = (y[r * width + c] - mean[c]) * inverse[c];
        relu_dropout(y + r * width, r * width, width, dropout);
    }
    EACH_COLUMN(c) mean[c] += origin[c];
}

int graph_norm_forward(i64 parts, float *y, float *stats, const float *x, const i64 *source,
                       const i64 *target, const i64 *ptr, i64 graphs, i64 width, double eps,
                       double rate, i64 seed) {
    Dropout dropout = make_dropout(rate, seed);
    EACH_PART(part) EACH_SHARE(g, graphs) {
        float *own = stats + g * 2 * width;
        if (ptr[g] == ptr[g + 1]) continue;
        if (source)
            normalise_graph(y, own, x, source, target, ptr[g], ptr[g + 1], width, eps, dropout);
        else normalise_graph(y, own, x, NULL, NULL, ptr[g], ptr[g + 1], width, eps, dropout);
    }
    return 0;
}

INLINE void differentiate_graph(float *restrict dx, const float *restrict dy,
                                const float *restrict y, const float *restrict x,
                                const float *restrict mean, const i64 *source, const i64 *target,
                                i64 first, i64 last, i64 width, float scale) {
    const float *inverse = mean + width, share = 1.0f / (last - first);
    float level[width], slope[width];
    EACH_COLUMN(c) level[c] = slope[c] = 0;
    /* Where gradient flows, y is the normalised input times `scale`. */
    for (i64 at = first * width; at < last * width; at += width) EACH_COLUMN(c) {
        level[c] += through_relu(dy[at + c], y[at + c], scale);
        slope[c] += dy[at + c] * y[at + c];
    }
    EACH_COLUMN(c) level[c] *= share, slope[c] *= share * inverse[c];
    for (i64 r = first; r < last; r++) EACH_COLUMN(c) {
        float g = through_relu(dy[r * width + c], y[r * width + c], scale);
        float d = inverse[c] * (g - level[c] - (INPUT(r, c) - mean[c]) * slope[c]);
        if (source) dx[LEFT(r) + c] += d, dx[RIGHT(r) + c] += d;
        else dx[LEFT(r) + c] = d;
    }
}

int graph_norm_backward(i64 parts, float *dx, const float *dy, const float *y, const float *x,
                        const float *stats, const i64 *source, const i64 *target, const i64 *ptr,
                        const i64 *node_ptr, i64 graphs, i64 width, double rate) {
    float scale = 1 / (1 - rate);
    EACH_PART(part) EACH_SHARE(g, graphs) {
        const float *own = stats + g * 2 * width;
        i64 first = ptr[g], last = ptr[g + 1];
        if (source) {
            i64 nodes = node_ptr[g + 1] - node_ptr[g];
            memset(dx + node_ptr[g] * 2 * width, 0, nodes * 2 * width * sizeof(float));
        }
        if (first == last) continue;
        if (source)
            differentiate_graph(dx, dy, y, x, own, source, target, first, last, width, scale);
        else differentiate_graph(dx, dy, y, x, own, NULL, NULL, first, last, width, scale);
    }
    return 0;
}
