// The twin of pairs.py. A thread counts 4 x 4 pairs in registers, and 16 x 16 neighbouring threads share a tile.

#define SIDE 4
#define TILE 16

struct Halves {
    const int *sizes, *positives;
    const float* variances;
    int n_columns, n_rows, n_positive;
    float lean;

    __device__ float chi_square(int a, int b, int n11, int y11) const {
        int n10 = sizes[a] - n11, y10 = positives[a] - y11;
        int n01 = sizes[b] - n11, y01 = positives[b] - y11;
        int n00 = n_rows - sizes[a] - n01, y00 = n_positive - positives[a] - y01;
        if (min(min(n11, n00), min(n10, n01)) < MIN_CELL) return 0.0f;
        float w11 = 1.0f / n11, w10 = 1.0f / n10, w01 = 1.0f / n01, w00 = 1.0f / n00;
        float contrast = (y11 * w11 + y00 * w00) - (y10 * w10 + y01 * w01);
        float a0 = variances[a], a1 = variances[n_columns + a], b0 = variances[b], b1 = variances[n_columns + b];
        float variance = (max(a1, b1) * w11 + max(a0, b0) * w00) + (max(a1, b0) * w10 + max(a0, b1) * w01);
        float heaviest = max(max(w11, w00), max(w10, w01));
        return contrast * contrast / (variance + fabsf(contrast) * heaviest * lean);
    }
};

extern "C" __global__ void score_pairs(const u64* words, const i64* starts, const u64* rows, const u64* answers,
                                       int n_words, const int* sizes, const int* positives, const float* variances,
                                       int n_columns, int n_rows, int n_positive, float lean, int first, int stop,
                                       float floor, u64* best) {
    Halves halves = {sizes, positives, variances, n_columns, n_rows, n_positive, lean};
    i64 tiles_down = (stop - first + SIDE * TILE - 1) / (SIDE * TILE);
    i64 tiles_across = (n_columns - first + SIDE * TILE - 1) / (SIDE * TILE);
    FOR_EACH_ITEM(item, tiles_down * tiles_across * TILE * TILE) {
        i64 tile = item / (TILE * TILE);
        int top = first + SIDE * (tile % tiles_down * TILE + item / TILE % TILE);
        int left = first + SIDE * (tile / tiles_down * TILE + item % TILE);
        if (top >= stop || left >= n_columns || left < top) continue;
        const u64 *firsts[SIDE], *seconds[SIDE];
        int both[SIDE][SIDE] = {}, both_positive[SIDE][SIDE] = {};
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
            firsts[i] = words + starts[min(top + i, n_columns - 1)];
            seconds[i] = words + starts[min(left + i, n_columns - 1)];
        }
        for (int w = 0; w < n_words; w++) {
#pragma unroll
            for (int i = 0; i < SIDE; i++) {
                u64 upper = firsts[i][w] & rows[w], positive = upper & answers[w];
#pragma unroll
                for (int j = 0; j < SIDE; j++) {
                    both[i][j] += __popcll(seconds[j][w] & upper);
                    both_positive[i][j] += __popcll(seconds[j][w] & positive);
                }
            }
        }
#pragma unroll
        for (int pair = 0; pair < SIDE * SIDE; pair++) {
            int i = pair / SIDE, j = pair % SIDE, a = top + i, b = left + j;
            if (a >= stop || b <= a || b >= n_columns) continue;
            float chi_square = halves.chi_square(a, b, both[i][j], both_positive[i][j]);
            if (!(chi_square > floor)) continue;
            u64 score = (u64)(chi_square * PAIR_UNIT) << PARTNER_BITS;
            atomicMax(best + a, score | b), atomicMax(best + b, score | a);
        }
    }
}
