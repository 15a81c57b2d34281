// The twin of binning.py.
//
// Floats are compared as integers of the same order. One kernel then serves both widths, and values very close
// to zero stay apart, which a card's float32 arithmetic would flush.

#define MISSING_KEY 0x7FFFFFFFFFFFFFFFLL

struct Floats {
    void* data;
    bool is_double;

    __device__ i64 key(i64 index) const {
        i64 bits = is_double ? ((const i64*)data)[index] : ((const int*)data)[index];
        i64 size = bits & (is_double ? MISSING_KEY : 0x7FFFFFFFLL);
        if (size > (is_double ? 0x7FF0000000000000LL : 0x7F800000LL)) return MISSING_KEY;
        return bits < 0 ? -size : size;
    }

    __device__ void store(i64 index, i64 key) const {
        i64 size = key < 0 ? -key : key;
        if (is_double) ((u64*)data)[index] = (u64)(key < 0) << 63 | size;
        else ((unsigned*)data)[index] = (unsigned)(key < 0) << 31 | (size & 0x7FFFFFFF);
    }
};

// One step of a bitonic sort: orders each pair of keys whose places differ by the bits of `flip`.
__device__ inline void order_pairs(i64* keys, int count, int half, int flip) {
    for (int pair = threadIdx.x;; pair += blockDim.x) {
        int low = 2 * pair - (pair & (half - 1)), high = low ^ flip;
        if (low >= count) break;
        if (high >= count) continue;
        i64 a = keys[low], b = keys[high];
        if (a > b) keys[low] = b, keys[high] = a;
    }
    __syncthreads();
}

// A block of threads per column. It sorts in `scratch`, (blocks, n_sampled), where shared memory is too small.
extern "C" __global__ void sample_quantiles(void* block, int is_double, i64 row_step, i64 column_step, int n_columns,
                                            const int* rows, int n_sampled, const double* shares, int n_shares,
                                            i64* scratch, void* quantiles, bool* missing) {
    __shared__ i64 few_keys[SHARED_KEYS];
    __shared__ int n_missing;
    Floats values = {block, is_double != 0}, found = {quantiles, is_double != 0};
    i64* keys = n_sampled <= SHARED_KEYS ? few_keys : scratch + (i64)blockIdx.x * n_sampled;
    for (i64 column = blockIdx.x; column < n_columns; column += gridDim.x) {
        if (threadIdx.x == 0) n_missing = 0;
        __syncthreads();
        for (int i = threadIdx.x; i < n_sampled; i += blockDim.x) {
            keys[i] = values.key(rows[i] * row_step + column * column_step);
            if (keys[i] == MISSING_KEY) atomicAdd(&n_missing, 1);
        }
        __syncthreads();
        for (int run = 1; run < n_sampled; run *= 2) {
            order_pairs(keys, n_sampled, run, 2 * run - 1);
            for (int half = run / 2; half; half /= 2) order_pairs(keys, n_sampled, half, half);
        }
        int last = max(n_sampled - 1 - n_missing, 0);
        for (int i = threadIdx.x; i < n_shares; i += blockDim.x)
            found.store(column * n_shares + i, keys[(int)(last * shares[i] + 0.5)]);
        if (threadIdx.x == 0) missing[column] = n_missing > 0;
        __syncthreads();
    }
}

// A thread per column and word. Neighbouring threads read neighbouring columns of a row-major block, and
// otherwise the same column, which then stays in cache.
extern "C" __global__ void write_cuts(void* block, int is_double, i64 row_step, i64 column_step, int n_columns,
                                      const int* rows, void* edges, const bool* unordered, bool* missing, u64* cuts,
                                      int stored) {
    Floats values = {block, is_double != 0}, all_edges = {edges, is_double != 0};
    bool is_row_major = column_step < row_step;
    FOR_EACH_ITEM(item, (i64)n_columns * stored) {
        i64 column = is_row_major ? item % n_columns : item / stored;
        i64 w = is_row_major ? item / n_columns : item % stored;
        i64 limits[N_CUTS];
        u64 above[N_CUTS] = {};
        bool has_missing = false;
#pragma unroll
        for (int cut = 0; cut < N_CUTS; cut++) limits[cut] = all_edges.key(column * N_CUTS + cut);
#pragma unroll 4
        for (int i = 0; i < 64; i++) {
            i64 key = values.key(rows[64 * w + i] * row_step + column * column_step);
            has_missing |= key == MISSING_KEY;
#pragma unroll
            for (int cut = 0; cut < N_CUTS; cut++) above[cut] |= key > limits[cut] ? 1ULL << i : 0;
        }
        if (has_missing) missing[column] = true;
#pragma unroll
        for (int cut = 0; cut < N_CUTS; cut++) {
            u64 subset = 0;
#pragma unroll
            for (int level = 0; level < N_CUTS; level++)
                if (__popc((level ^ (level + 1)) & (cut + 1)) & 1) subset ^= above[level];
            cuts[(column * N_CUTS + cut) * stored + w] = unordered[column] ? subset : above[cut];
        }
    }
}
