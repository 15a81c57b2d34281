// The inner loops for CUDA: the twin of cpu.py, which documents the data and the arguments. For one seed both
// give the same integers, so this file must be compiled without fused multiply-add.
//
// The constants of layout.py arrive as macros. Threads cooperate only through __syncthreads and integer
// atomics, and every loop over work strides by the launch's size, so any launch shape gives the same result.

typedef unsigned long long u64;
typedef long long i64;

__device__ inline u64 hash(u64 key, i64 counter) {
    u64 x = key + ((u64)counter + 1) * 0x9E3779B97F4A7C15ULL;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31);
}

__device__ inline int below(u64 random, int limit) { return (int)((random >> 32) * (u64)limit >> 32); }

__device__ inline u64 side(int node) { return node & 1 ? 0 : ~0ULL; }

__device__ inline u64 in_bag(u64 key, i64 w) {
    u64 bag = hash(key, -2);
    return hash(bag, 3 * w) | (hash(bag, 3 * w + 1) & hash(bag, 3 * w + 2));
}

// A cut as a column sees it: a bitset read from some bit onward.
struct Bits {
    const u64* words;
    int offset;
    __device__ Bits(const u64* cuts, int stored, int source, int cut, int first, int shift)
        : words(cuts + ((i64)source * N_CUTS + cut) * stored + first + (shift >> 6)), offset(shift & 63) {}
    __device__ u64 operator[](int w) const { return (words[w] >> offset) | (words[w + 1] << 1 << (63 - offset)); }
};

// What a tree reads: its round's columns, its question and its block of rows.
struct Place {
    u64 key;
    int first;
    const u64 *cuts, *plane;
    const int *sources, *shifts;
    int stored;
    __device__ Bits bits(int column, int cut, int shift) const {
        return Bits(cuts, stored, sources[column], cut, first, shift);
    }
    __device__ Bits bits(const int* node) const { return bits(node[COLUMN], node[CUT], shifts[node[COLUMN]]); }
};

#define FOREST_PARAMETERS                                                                                       \
    const u64 *cuts, int stored, const int *sources, const int *shifts, int n_rounds, int width,                \
        const i64 *seeds, const u64 *planes, int n_planes, int n_words, const u64 *rows, int first_tree,        \
        int block, int *trees, int n_trees, int n_nodes

#define PLACE(place, index)                                                                                     \
    Place place;                                                                                                \
    place.key = hash(seeds[(index) / n_trees], first_tree + (index) % n_trees);                                 \
    place.first = min(below(hash(place.key, -4), (n_words + block - 1) / block) * block, n_words - block);      \
    place.plane = planes + (i64)below(hash(place.key, -3), n_planes) * n_words + place.first;                   \
    place.cuts = cuts, place.stored = stored;                                                                   \
    place.sources = sources + (index) / n_trees * width, place.shifts = shifts + (index) / n_trees * width

__device__ inline bool can_split(const int* node, int min_node) {
    return node[SIZE] >= min_node && node[POSITIVES] > 0 && node[POSITIVES] < node[SIZE];
}

__device__ inline u64 score(double size, double positives, double above, double hits, int exploring) {
    double excess = hits * size - above * positives, sides = above * (size - above);
    if (sides <= 0.0) return 0;
    double spread = exploring ? positives * (size - positives) / (size - 1.0) : size * 0.5;
    double lean = exploring ? (size - 2.0 * positives) / (3.0 * size) : 0.0;
    double damping = excess * lean * (size - 2.0 * above);
    return (u64)(excess * excess / (sides * spread + (damping > 0.0 ? damping : 0.0)) * GAIN_UNIT) + 1;
}

// A thread per plane, cut, column and stretch of words. Neighbouring threads read the same cut.
extern "C" __global__ void sum_above(const u64* cuts, int stored, const int* sources, const int* shifts,
                                     int n_columns, const u64* planes, int n_planes, int n_words,
                                     const int* places, int stretch, u64* sums) {
    i64 n_counts = (i64)n_planes * N_CUTS * n_columns, n_items = n_counts * ((n_words + stretch - 1) / stretch);
    for (i64 item = (i64)blockIdx.x * blockDim.x + threadIdx.x; item < n_items; item += (i64)gridDim.x * blockDim.x) {
        int plane = item % n_planes, cut = item / n_planes % N_CUTS, column = item % n_counts / n_planes / N_CUTS;
        int first = item / n_counts * stretch, length = min(stretch, n_words - first);
        Bits above(cuts, stored, sources[column], cut, first, shifts[column]);
        const u64* rows = planes + (i64)plane * n_words + first;
        u64 count = 0;
        for (int w = 0; w < length; w++) count += __popcll(above[w] & rows[w]);
        atomicAdd(sums + ((i64)places[2 * plane] * N_CUTS + cut) * n_columns + column, count << places[2 * plane + 1]);
    }
}

// A block per tree and a thread per candidate. `scratch` holds each block's nodes: (blocks, depth, 2, block).
extern "C" __global__ void grow(FOREST_PARAMETERS, const int* cut_draws, const bool* unordered,
                                const int* n_candidates, int depth, int min_node, int exploring, u64* scratch,
                                u64* best) {
    __shared__ u64 winners[2];
    __shared__ int root[2];
    for (i64 index = blockIdx.x; index < (i64)n_rounds * n_trees; index += gridDim.x) {
        PLACE(place, index);
        int* tree = trees + index * n_nodes * N_FIELDS;
        int parent = 0, level = 0;
        if (threadIdx.x == 0) root[0] = root[1] = 0;
        __syncthreads();
        do {
            u64* members = scratch + ((i64)blockIdx.x * depth + level) * 2 * block;
            int* pair = tree + 2 * parent * N_FIELDS;
            if (threadIdx.x == 0) winners[0] = winners[1] = 0;
            if (level) {
                Bits above = place.bits(tree + parent * N_FIELDS);
                const u64* inside = members - 2 * block + (parent & 1) * block;
                for (int w = threadIdx.x; w < block; w += blockDim.x) {
                    u64 word = above[w];
                    members[w] = inside[w] & ~word, members[block + w] = inside[w] & word;
                }
            } else {
                for (int w = threadIdx.x; w < block; w += blockDim.x) {
                    u64 word = rows[place.first + w] & (exploring ? ~0ULL : in_bag(place.key, place.first + w));
                    members[w] = 0, members[block + w] = word;
                    atomicAdd(root, __popcll(word));
                    atomicAdd(root + 1, __popcll(word & place.plane[w]));
                }
                __syncthreads();
                if (threadIdx.x == 0) tree[N_FIELDS + SIZE] = root[0], tree[N_FIELDS + POSITIVES] = root[1];
            }
            __syncthreads();

            // A bid is a score above the candidate's place in the queue, so the highest is the first best.
            u64 pair_key = hash(place.key, parent), bids[2] = {0, 0};
            int offers[2][4] = {};
            bool open[2] = {can_split(pair, min_node), can_split(pair + N_FIELDS, min_node)};
            for (int c = threadIdx.x; (open[0] || open[1]) && c < n_candidates[level]; c += blockDim.x) {
                u64 random = hash(pair_key, c), total = 0;
                int column = below(random, width), above[2] = {}, hits[2] = {};
                int cut = cut_draws[64 * unordered[place.sources[column]] + (random & 63)];
                Bits bits = place.bits(column, cut, place.shifts[column]);
                for (int w = 0; w < block; w++) {
                    u64 word = bits[w], left = word & members[w], right = word & members[block + w];
                    above[0] += __popcll(left), hits[0] += __popcll(left & place.plane[w]);
                    above[1] += __popcll(right), hits[1] += __popcll(right & place.plane[w]);
                }
                for (int s = 0; s < 2; s++) {
                    const int* node = pair + s * N_FIELDS;
                    u64 value = open[s] ? score(node[SIZE], node[POSITIVES], above[s], hits[s], exploring) : 0;
                    bool greedy = !exploring || (pair_key >> s & 1) == 0;
                    u64 bid = (greedy ? value : 1) << 25 | ((1 << 25) - 1 - c);
                    if (value && bid > bids[s]) {
                        bids[s] = bid;
                        offers[s][0] = column, offers[s][1] = cut, offers[s][2] = above[s], offers[s][3] = hits[s];
                    }
                    total += value;
                }
                if (total) atomicMax(best + index / n_trees * width + column, total);
            }
            for (int s = 0; s < 2; s++)
                if (bids[s]) atomicMax(winners + s, bids[s]);
            __syncthreads();
            for (int s = 0; s < 2; s++) {
                if (bids[s] == 0 || bids[s] != winners[s]) continue;
                int *node = pair + s * N_FIELDS, *left = tree + 2 * (2 * parent + s) * N_FIELDS, *right = left + N_FIELDS;
                node[COLUMN] = offers[s][0], node[CUT] = offers[s][1];
                right[SIZE] = offers[s][2], right[POSITIVES] = offers[s][3];
                left[SIZE] = node[SIZE] - offers[s][2], left[POSITIVES] = node[POSITIVES] - offers[s][3];
            }
            __syncthreads();

            // Every thread takes the same step, and reads only splits that are final.
            parent = max(2 * parent, 1), level++;
            while (parent && (level == depth || tree[parent * N_FIELDS + COLUMN] < 0)) {
                while (parent & 1) parent >>= 1, level--;
                parent += parent > 0;
            }
        } while (parent);
    }
}

// A block per node and a thread per word of rows.
extern "C" __global__ void shuffle_losses(FOREST_PARAMETERS, const u64* held, int max_shift, u64* losses) {
    for (i64 item = blockIdx.x; item < (i64)n_rounds * n_trees * n_nodes; item += gridDim.x) {
        i64 index = item / n_nodes;
        const int* tree = trees + index * n_nodes * N_FIELDS;
        int top = item % n_nodes, column = tree[top * N_FIELDS + COLUMN], ancestor = top >> 1;
        while (ancestor && column >= 0 && tree[ancestor * N_FIELDS + COLUMN] != column) ancestor >>= 1;
        if (top && (column < 0 || ancestor)) continue;
        PLACE(place, index);
        int shift = top ? 1 + (place.shifts[column] + below(hash(place.key, -5 - column), max_shift - 1)) % max_shift : 0;
        i64 total = 0;
        for (int w = threadIdx.x; w < block; w += blockDim.x) {
            u64 word = held[place.first + w] & ~(rows[place.first + w] & in_bag(place.key, place.first + w));
            if (top == 0) {
                total += __popcll(word);
                continue;
            }
            for (int node = top; node > 1 && word; node >>= 1)
                word &= place.bits(tree + (node >> 1) * N_FIELDS)[w] ^ side(node);
            u64 members[MAX_DEPTH + 1], moved[MAX_DEPTH + 1];
            members[0] = moved[0] = word;
            for (int node = top, level = 0; word;) {
                if (level) {
                    const int* parent = tree + (node >> 1) * N_FIELDS;
                    u64 above = place.bits(parent)[w];
                    u64 shuffled = parent[COLUMN] == column ? place.bits(column, parent[CUT], shift)[w] : above;
                    members[level] = members[level - 1] & (above ^ side(node));
                    moved[level] = moved[level - 1] & (shuffled ^ side(node));
                }
                if (members[level] | moved[level]) {
                    const int* here = tree + node * N_FIELDS;
                    if (here[COLUMN] >= 0) {
                        node *= 2, level++;
                        continue;
                    }
                    i64 guess = ((i64)here[POSITIVES] << 12) / here[SIZE];
                    u64 target = place.plane[w];
                    i64 more = __popcll(moved[level]) - __popcll(members[level]);
                    i64 more_positive = __popcll(moved[level] & target) - __popcll(members[level] & target);
                    total += more * guess * guess + more_positive * 4096 * (4096 - 2 * guess);
                }
                while (level && node & 1) node >>= 1, level--;
                if (level == 0) break;
                node++;
            }
        }
        if (total) atomicAdd(losses + item, (u64)total);
    }
}
