/* Sums over neighbours and over graphs. No edge leaves its graph, so threads that take whole
 * graphs never meet, and the edges need no sorting. `w` is NULL for weights of 1, and `edge` is
 * NULL without edge features; so is any gradient that is not wanted. */
#include "common.h"

#define TOPOLOGY \
    const i64 *source, const i64 *target, const i64 *node_ptr, const i64 *edge_ptr, i64 graphs
#define EACH_EDGE(e) for (i64 e = edge_ptr[g]; e < edge_ptr[g + 1]; e++)

/* Begin a graph's rows as a copy of `from`, or as zeros. */
INLINE void begin_rows(float *to, const float *from, const i64 *node_ptr, i64 g, i64 width) {
    i64 at = node_ptr[g] * width, bytes = (node_ptr[g + 1] * width - at) * sizeof(float);
    if (from) memcpy(to + at, from + at, bytes);
    else memset(to + at, 0, bytes);
}

int aggregate_forward(i64 parts, float *out, const float *h, const float *w, const float *edge,
                      TOPOLOGY, i64 width, i64 with_self) {
    EACH_PART(part) EACH_SHARE(g, graphs) {
        begin_rows(out, with_self ? h : NULL, node_ptr, g, width);
        EACH_EDGE(e) {
            const float *from = h + source[e] * width, weight = w ? w[e] : 1;
            float *to = out + target[e] * width;
            if (!edge) EACH_COLUMN(c) to[c] += weight * from[c];
            else EACH_COLUMN(c) {
                float message = from[c] + edge[e * width + c];
                to[c] += weight * (message < 0 ? 0 : message);
            }
        }
    }
    return 0;
}

int aggregate_backward(i64 parts, float *dh, float *dw, float *dedge, const float *dout,
                       const float *h, const float *w, const float *edge, TOPOLOGY, i64 width,
                       i64 with_self) {
    EACH_PART(part) EACH_SHARE(g, graphs) {
        if (dh) begin_rows(dh, with_self ? dout : NULL, node_ptr, g, width);
        EACH_EDGE(e) {
            const float *from = h + source[e] * width, *back = dout + target[e] * width;
            float weight = w ? w[e] : 1, total = 0;
            if (!edge) {
                if (dh) EACH_COLUMN(c) dh[source[e] * width + c] += weight * back[c];
                if (dw) EACH_COLUMN_SUMMING(c, total) total += back[c] * from[c];
            } else {
                float *own = dedge + e * width;
                EACH_COLUMN_SUMMING(c, total) {
                    float message = from[c] + edge[e * width + c];
                    own[c] = through_relu(back[c], message, weight);
                    total += through_relu(back[c], message, message);
                }
                if (dh) EACH_COLUMN(c) dh[source[e] * width + c] += own[c];
            }
            if (dw) dw[e] = total;
        }
    }
    return 0;
}

/* Within 2e-7 of the true value, and unlike expf it vectorises: e^t = 2^n * e^rest. */
INLINE float sigmoid(float z) {
    float t = z > 80 ? -80 : -z;
    t = t > 80 ? 80 : t;
    union { float real; u32 bits; } power = {t * 1.44269504f + 12582912.0f};
    float n = power.real - 12582912.0f, rest = t - n * 0.693359375f + n * 2.12194440e-4f;
    power.bits = (power.bits + 127) << 23;
    float series = 1 / 24.f + rest * (1 / 120.f + rest * (1 / 720.f));
    series = 1 + rest * (1 + rest * (1 / 2.f + rest * (1 / 6.f + rest * series)));
    return 1 / (1 + series * power.real);
}

/* A row of `terms` is four blocks of `width`, and a row of `edge` two: gate and value. */
#define OWN(node) ((node) * 4 * width)
#define KEY (OWN(target[e]) + width)
#define QUERY (OWN(source[e]) + 2 * width)
#define VALUE (OWN(source[e]) + 3 * width)
#define EDGE_TERM(block) (edge ? edge[(2 * e + block) * width + c] : 0)

INLINE void send_gated(float *restrict to, const float *terms, float weight, const float *edge,
                       const i64 *source, const i64 *target, i64 e, i64 width) {
    EACH_COLUMN(c) to[c] += weight * sigmoid(terms[KEY + c] + terms[QUERY + c] + EDGE_TERM(0)) *
                            (terms[VALUE + c] + EDGE_TERM(1));
}

int gated_forward(i64 parts, float *out, const float *terms, const float *w, const float *edge,
                  TOPOLOGY, i64 width) {
    EACH_PART(part) EACH_SHARE(g, graphs) {
        for (i64 node = node_ptr[g]; node < node_ptr[g + 1]; node++)
            EACH_COLUMN(c) out[node * width + c] = terms[OWN(node) + c];
        EACH_EDGE(e) {
            float *to = out + target[e] * width, weight = w ? w[e] : 1;
            if (edge) send_gated(to, terms, weight, edge, source, target, e, width);
            else send_gated(to, terms, weight, NULL, source, target, e, width);
        }
    }
    return 0;
}

INLINE float return_gated(float *restrict dterms, float *restrict dedge, const float *back,
                          const float *terms, float weight, const float *edge, const i64 *source,
                          const i64 *target, i64 e, i64 width) {
    /* The sigmoid's loop vectorises only when it has no sum and no scattered store in it. */
    float dgate[width], dvalue[width], pull[width], total = 0;
    EACH_COLUMN(c) {
        float gate = sigmoid(terms[KEY + c] + terms[QUERY + c] + EDGE_TERM(0));
        float passed = back[c] * gate;
        pull[c] = passed * (terms[VALUE + c] + EDGE_TERM(1));
        dgate[c] = weight * pull[c] * (1 - gate), dvalue[c] = weight * passed;
    }
    float *key = dterms + KEY, *query = dterms + QUERY, *value = dterms + VALUE;
    EACH_COLUMN(c) key[c] += dgate[c], query[c] += dgate[c], value[c] += dvalue[c];
    if (edge) EACH_COLUMN(c) {
        dedge[2 * e * width + c] = dgate[c];
        dedge[(2 * e + 1) * width + c] = dvalue[c];
    }
    EACH_COLUMN_SUMMING(c, total) total += pull[c];
    return total;
}

int gated_backward(i64 parts, float *dterms, float *dw, float *dedge, const float *dout,
                   const float *terms, const float *w, const float *edge, TOPOLOGY, i64 width) {
    EACH_PART(part) EACH_SHARE(g, graphs) {
        begin_rows(dterms, NULL, node_ptr, g, 4 * width);
        for (i64 node = node_ptr[g]; node < node_ptr[g + 1]; node++)
            EACH_COLUMN(c) dterms[OWN(node) + c] = dout[node * width + c];
        EACH_EDGE(e) {
            const float *back = dout + target[e] * width, weight = w ? w[e] : 1;
            float total = edge
                ? return_gated(dterms, dedge, back, terms, weight, edge, source, target, e, width)
                : return_gated(dterms, NULL, back, terms, weight, NULL, source, target, e, width);
            if (dw) dw[e] = total;
        }
    }
    return 0;
}

/* `order`, where given, names the row of h that stands in each place. */
int pool_forward(i64 parts, float *out, const float *h, const i64 *order, const i64 *node_ptr,
                 i64 graphs, i64 width) {
    EACH_PART(part) EACH_SHARE(g, graphs) {
        EACH_COLUMN(c) out[g * width + c] = 0;
        for (i64 place = node_ptr[g]; place < node_ptr[g + 1]; place++) {
            const float *row = h + (order ? order[place] : place) * width;
            EACH_COLUMN(c) out[g * width + c] += row[c];
        }
    }
    return 0;
}

int pool_backward(i64 parts, float *dh, const float *dout, const i64 *order, const i64 *node_ptr,
                  i64 graphs, i64 width) {
    EACH_PART(part) EACH_SHARE(g, graphs)
        for (i64 place = node_ptr[g]; place < node_ptr[g + 1]; place++) {
            float *row = dh + (order ? order[place] : place) * width;
            EACH_COLUMN(c) row[c] = dout[g * width + c];
        }
    return 0;
}
