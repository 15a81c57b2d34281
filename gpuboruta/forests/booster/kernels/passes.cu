// The passes over the rows: the twin of passes.py. launch.py describes the arrays.
// The numbers of constants.py arrive as macros, and the fast forest's words.cu comes first.

typedef unsigned char u8;

// A thread per group and row. The threads of a warp read the same words.
extern "C" __global__ void read_bins(const u64* cuts, const u8* kinds, const int* places, u64* bins, int n_columns,
                                     int n_words, int n_rows) {
    FOR_EACH_ITEM(item, (i64)((n_columns + PER_WORD - 1) / PER_WORD) * n_rows) {
        int group = item / n_rows, row = item % n_rows;
        u64 word = 0;
        for (int j = 0; j < min(PER_WORD, n_columns - PER_WORD * group); j++) {
            int column = PER_WORD * group + j, bin = 0;
            const u64* first = cuts + (i64)column * N_CUTS * n_words + row / 64;
            bool is_nested = kinds[column] != UNORDERED;
            for (int bit = 8; bit; bit >>= 1) {  // Among nested cuts, this is a binary search.
                int cut = (is_nested ? bin : 0) + bit - 1;
                bin += bit * (int)(first[(i64)cut * n_words] >> row % 64 & 1);
            }
            word |= (u64)bin << 4 * j;
        }
        bins[(i64)group * n_rows + places[row]] = word;
    }
}

extern "C" __global__ void copy_column(const u64* source, int column, u64* words, int place, int n_rows) {
    FOR_EACH_ITEM(row, n_rows) {
        words[row] = (words[row] & ~(15ULL << 4 * place)) | (source[row] >> 4 * column & 15) << 4 * place;
    }
}

extern "C" __global__ void find_nodes(const u64* bins, const int* splits, int level, int depth, int start, int stop,
                                      u8* nodes, int n_outputs, int n_rows) {
    FOR_EACH_ITEM(item, (i64)n_outputs * (stop - start)) {
        i64 output = item / (stop - start), row = start + item % (stop - start);
        int node = level ? nodes[output * n_rows + row] : 1;
        for (int step = level; step < depth; step++) {
            const int* split = splits + (output * N_NODES + node) * 2;
            int bin = bins[(i64)(split[0] / PER_WORD) * n_rows + row] >> 4 * (split[0] % PER_WORD) & 15;
            node = 2 * node + (split[1] >> bin & 1);
        }
        nodes[output * n_rows + row] = node;
    }
}

extern "C" __global__ void add_leaves(const int* before, int kept, const u8* nodes, const int* leaves, int* scores,
                                      int n_outputs, int n_rows) {
    FOR_EACH_ITEM(at, (i64)n_outputs * n_rows) {
        scores[at] = ((i64)before[at] * kept >> 8) + leaves[at / n_rows * N_NODES + nodes[at]];
    }
}

__device__ inline int curve_step(int score, int baseline) {
    return min(max((int)(((i64)score + baseline) >> CURVE_SHIFT) + CURVE_STEPS / 2, 0), CURVE_STEPS - 1);
}

__device__ inline i64 weighted(i64 value, int weight) {
    return (value * weight + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS;
}

extern "C" __global__ void find_gradients(const int* scores, const int* baselines, const int* targets,
                                          const int* curves, const int* weights, int start, int stop, i64* gradients,
                                          int n_outputs, int n_rows) {
    FOR_EACH_ITEM(item, (i64)n_outputs * (stop - start)) {
        i64 output = item / (stop - start), row = start + item % (stop - start), at = output * n_rows + row;
        const int* curve = curves + (output * CURVE_STEPS + curve_step(scores[at], baselines[at])) * 3;
        i64 residual = weighted(targets[at] - curve[MEAN], weights[row]);
        gradients[at] = residual * (1LL << 32) + weighted(curve[SLOPE], max(weights[row], -weights[row]));
    }
}

// A block per output and stretch of rows.
extern "C" __global__ void sum_losses(const int* scores, const int* baselines, const int* targets, const int* curves,
                                      const int* weights, int n_train, u64* totals, int n_outputs, int n_rows) {
    __shared__ u64 partial[4];
    int n_stretches = (n_rows - 1) / STRETCH + 1;
    for (i64 item = blockIdx.x; item < (i64)n_outputs * n_stretches; item += gridDim.x) {
        i64 output = item / n_stretches, low = item % n_stretches * STRETCH, sums[4] = {};
        for (int field = threadIdx.x; field < 4; field += blockDim.x) partial[field] = 0;
        __syncthreads();
        for (i64 row = low + threadIdx.x; row < low + STRETCH && row < n_rows; row += blockDim.x) {
            i64 at = output * n_rows + row;
            int step = curve_step(scores[at], baselines[at]);
            const int* curve = curves + (output * CURVE_STEPS + step) * 3;
            i64 residual = weighted(targets[at] - curve[MEAN], weights[row]);
            i64 loss = weighted(curve[AREA] - (i64)targets[at] * (step - CURVE_STEPS / 2), weights[row]);
            sums[0] += loss, sums[1] += loss * (row >= n_train);
            sums[2] += residual * residual, sums[3] += weighted(curve[SLOPE], weights[row]);
        }
        for (int field = 0; field < 4; field++) atomicAdd(partial + field, (u64)sums[field]);
        __syncthreads();
        for (int field = threadIdx.x; field < 4; field += blockDim.x)
            atomicAdd(totals + 4 * output + field, partial[field]);
    }
}

// A block per output, group and stretch of rows. Its histograms are summed in shared memory.
extern "C" __global__ void sum_bins(const u64* bins, const i64* gradients, const u8* nodes, int start, int stop,
                                    u64* sums, int n_outputs, int n_columns, int n_slots, int n_rows, int stretch) {
    __shared__ int counters[2 * PER_WORD * MAX_SLOTS * N_BINS];
    int n_groups = (n_columns + PER_WORD - 1) / PER_WORD, n_stretches = (stop - start - 1) / stretch + 1;
    for (i64 item = blockIdx.x; item < (i64)n_outputs * n_groups * n_stretches; item += gridDim.x) {
        i64 output = item / n_stretches / n_groups, group = item % n_groups;
        i64 low = start + item / n_groups % n_stretches * stretch;
        int width = min(PER_WORD, n_columns - PER_WORD * (int)group), n_cells = width * n_slots * N_BINS;
        for (int i = threadIdx.x; i < 2 * n_cells; i += blockDim.x) counters[i] = 0;
        __syncthreads();
        for (i64 row = low + threadIdx.x; row < low + stretch && row < stop; row += blockDim.x) {
            u64 word = bins[group * n_rows + row];
            i64 gradient = gradients[output * n_rows + row];
            int slot = nodes[output * n_rows + row] - n_slots;
            // Neighbouring threads start at different columns, so that few of them meet at one counter.
            for (int i = 0, j = threadIdx.x % width; i < width; i++, j = j + 1 < width ? j + 1 : 0) {
                int cell = (j * n_slots + slot) * N_BINS + (int)(word >> 4 * j & 15);
                atomicAdd(counters + cell, (int)(gradient >> 32));
                atomicAdd(counters + n_cells + cell, (int)gradient);
            }
        }
        __syncthreads();
        u64* out = sums + (output * n_columns + PER_WORD * group) * n_slots * N_BINS * 2;
        for (int i = threadIdx.x; i < 2 * n_cells; i += blockDim.x) {
            int total = counters[i % 2 * n_cells + i / 2];
            if (total) atomicAdd(out + i, (u64)(i64)total);
        }
        __syncthreads();
    }
}

extern "C" __global__ void bins_as_nodes(const u64* words, int place, u8* nodes, int n_rows) {
    FOR_EACH_ITEM(row, n_rows) nodes[row] = N_BINS + (words[row] >> 4 * place & 15);
}
