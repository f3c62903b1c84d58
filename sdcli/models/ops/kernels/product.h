/* Matrix products for a chunk of rows and few columns. Each output is summed along the depth in
 * one fixed order, so it depends neither on the rows around it nor on the routine that ran. */
#include "common.h"

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

/* A chunk of rows stays in the cache. A tile of 6 rows by two vectors fills twelve registers. */
enum { CHUNK = 96, PANEL = 64, TILE_ROWS = 6, TILE_COLUMNS = 2 * LANES };
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* out = start + a * b. `a` is rows x depth, with either stride 1. `b` is depth x columns, from
 * pack(). `start` is NULL, one row for all (stride 0), or `out` itself. */
typedef struct {
    float *out;
    const float *a, *b, *start;
    i64 rows, depth, columns, row_stride, depth_stride, start_stride;
} Product;

INLINE i64 padded(i64 columns) { return (columns + PANEL - 1) / PANEL * PANEL; }

/* Lay b out as panels of PANEL columns, unless it is one already. */
static const float *pack(float *restrict panels, const float *restrict b, i64 depth, i64 columns,
                         i64 depth_stride, i64 column_stride) {
    if (columns == PANEL && depth_stride == PANEL && column_stride == 1) return b;
    for (i64 first = 0; first < columns; first += PANEL)
        for (i64 k = 0; k < depth; k++) {
            const float *from = b + k * depth_stride + first * column_stride;
            float *to = panels + first * depth + k * PANEL;
            i64 width = smaller(PANEL, columns - first);
            if (width % TILE_COLUMNS)
                memset(to + (width & -TILE_COLUMNS), 0, TILE_COLUMNS * sizeof(float));
            if (column_stride == 1) EACH_COLUMN(c) to[c] = from[c];
            else for (i64 c = 0; c < width; c++) to[c] = from[c * column_stride];
        }
    return panels;
}

#define EACH_TILE_ROW(r) PRAGMA(GCC unroll 6) for (int r = 0; r < TILE_ROWS; r++)

/* Kept out of line and rolled up: otherwise the compiler spills the sums from their registers. */
static __attribute__((noinline)) void multiply_tile(float *to, i64 to_stride, const float *add,
                                                    i64 add_stride, const float *const *a_row,
                                                    i64 depth_stride, const vec *b, i64 depth) {
    vec left[TILE_ROWS], right[TILE_ROWS];
    EACH_TILE_ROW(r) left[r] = right[r] = (vec){0};
    PRAGMA(GCC unroll 1)
    for (i64 at = 0; depth > 0; depth--, at += depth_stride, b += PANEL / LANES)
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

static void multiply_dense(Product p) {
    for (i64 top = 0; top < p.rows; top += TILE_ROWS) {
        i64 height = smaller(TILE_ROWS, p.rows - top);
        const float *a_row[TILE_ROWS];
        EACH_TILE_ROW(r) a_row[r] = p.a + (top + smaller(r, height - 1)) * p.row_stride;
        for (i64 first = 0; first < p.columns; first += TILE_COLUMNS) {
            const vec *b = (const vec *)(p.b + (first & -PANEL) * p.depth + first % PANEL);
            const float *add = p.start ? p.start + top * p.start_stride + first : NULL;
            float *to = p.out + top * p.columns + first, spare[TILE_ROWS][TILE_COLUMNS];
            i64 breadth = smaller(TILE_COLUMNS, p.columns - first);
            if (height == TILE_ROWS && breadth == TILE_COLUMNS) {
                multiply_tile(to, p.columns, add, p.start_stride, a_row, p.depth_stride, b,
                              p.depth);
                continue;
            }
            multiply_tile(*spare, TILE_COLUMNS, NULL, 0, a_row, p.depth_stride, b, p.depth);
            for (i64 r = 0; r < height; r++)
                for (i64 c = 0; c < breadth; c++)
                    to[r * p.columns + c] = spare[r][c] + (add ? add[r * p.start_stride + c] : 0);
        }
    }
}

#if LANES == 8
#include "sparse.h"
#else
INLINE int multiplied_sparsely(Product p) { return 0; }
#endif

INLINE void multiply(Product p) {
    if (!multiplied_sparsely(p)) multiply_dense(p);
}
