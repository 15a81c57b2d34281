// The twin of trees.py. A block of threads grows one tree at a time.

// The fields of a Batch, then the trees.
#define BATCH_PARAMETERS                                                                                     \
    const u64 *words, int stored, const int *sources, const int *shifts, int n_rounds, int width,            \
        const i64 *seeds, const u64 *questions, int n_questions, int n_words, const u64 *rows, int first_tree, \
        int block, int *trees, int n_trees, int n_nodes

#define BATCH_ARGUMENTS                                                                                      \
    words, stored, sources, shifts, n_rounds, width, seeds, questions, n_questions, n_words, rows, first_tree, \
        block, trees, n_trees, n_nodes

// One tree, and what it reads: its round's columns, its question and its block of rows.
struct Tree {
    const u64 *words, *answers, *rows;
    const int *sources, *shifts;
    int* nodes;
    int stored, width, block, first;
    u64 key;

    __device__ Tree(i64 index, BATCH_PARAMETERS) : words(words), stored(stored), width(width), block(block) {
        i64 round = index / n_trees;
        key = splitmix(seeds[round], first_tree + index % n_trees);
        first = min(below(splitmix(key, -4), (n_words + block - 1) / block) * block, n_words - block);
        answers = questions + (i64)below(splitmix(key, -3), n_questions) * n_words + first;
        nodes = trees + index * n_nodes * N_FIELDS;
        this->rows = rows + first, this->sources = sources + round * width, this->shifts = shifts + round * width;
    }

    __device__ int* operator[](int node) const { return nodes + node * N_FIELDS; }

    __device__ i64 find_start(int column, int cut, int shift) const {
        return (((i64)sources[column] * N_CUTS + cut) * stored + first) * 64 + shift;
    }

    // The rows above a node's cut.
    __device__ Bitset above(int node) const {
        int column = (*this)[node][COLUMN];
        return Bitset(words, find_start(column, (*this)[node][CUT], shifts[column]));
    }

    __device__ u64 in_bag(int w) const {
        u64 bag = splitmix(key, -2);
        i64 counter = 3LL * (first + w);
        return splitmix(bag, counter) | (splitmix(bag, counter + 1) & splitmix(bag, counter + 2));
    }
};

struct SplitRules {
    const int* cut_draws;
    const bool* unordered;
    int min_node, exploring, interactions_only;
};

// Shared memory. Each thread draws and scores one candidate of a lot, and all count them together.
struct Lot {
    i64 starts[MAX_THREADS];
    int above[2][MAX_THREADS], hits[2][MAX_THREADS];
    u64 top_bids[2];
    int root_size, root_positives;
};

// A thread's best candidate for a node. A bid is a score above the candidate's place in the queue, so the
// highest bid is the first best candidate.
struct Offer {
    u64 bid;
    int column, cut, above, hits;
};

__device__ inline bool can_split(const int* node, int min_node) {
    return node[SIZE] >= min_node && node[POSITIVES] > 0 && node[POSITIVES] < node[SIZE];
}

__device__ inline u64 split_score(double size, double positives, double above, double hits, int exploring) {
    double excess = hits * size - above * positives, sides = above * (size - above);
    if (sides <= 0.0) return 0;
    double spread = exploring ? positives * (size - positives) / (size - 1.0) : size * 0.5;
    double lean = exploring ? (size - 2.0 * positives) / (3.0 * size) : 0.0;
    double damping = excess * lean * (size - 2.0 * above);
    return (u64)(excess * excess / (sides * spread + (damping > 0.0 ? damping : 0.0)) * GAIN_UNIT) + 1;
}

__device__ inline u64 interaction_score(const Tree& tree, int parent, const Lot& lot, int c, const u64* scores) {
    if (scores[0] == 0 || scores[1] == 0) return 0;
    double z[2], variance[2];
#pragma unroll
    for (int side = 0; side < 2; side++) {
        const int* node = tree[2 * parent + side];
        double size = node[SIZE], positives = node[POSITIVES], above = lot.above[side][c];
        variance[side] = above * (size - above) * (positives * (size - positives)) / (size * size * size);
        z[side] = sqrt((double)scores[side]) * (lot.hits[side][c] * size > above * positives ? 1.0 : -1.0);
    }
    double contrast = z[0] * sqrt(variance[1]) - z[1] * sqrt(variance[0]);
    return (u64)(contrast * contrast / (variance[0] + variance[1]));
}

__device__ inline void fill_root(const Tree& tree, int exploring, u64* members, Lot& lot) {
    if (threadIdx.x == 0) lot.root_size = lot.root_positives = 0;
    __syncthreads();
    int size = 0, positives = 0;
    for (int w = threadIdx.x; w < tree.block; w += blockDim.x) {
        u64 word = tree.rows[w] & (exploring ? ~0ULL : tree.in_bag(w));
        members[w] = 0, members[tree.block + w] = word;
        size += __popcll(word), positives += __popcll(word & tree.answers[w]);
    }
    if (size) atomicAdd(&lot.root_size, size), atomicAdd(&lot.root_positives, positives);
    __syncthreads();
    if (threadIdx.x == 0) tree[1][SIZE] = lot.root_size, tree[1][POSITIVES] = lot.root_positives;
}

// `members` holds the two children's rows, and the pair of the level above lies just before it.
__device__ inline void fill_children(const Tree& tree, int parent, u64* members) {
    Bitset above = tree.above(parent);
    const u64* inside = members - (2 - (parent & 1)) * tree.block;
    for (int w = threadIdx.x; w < tree.block; w += blockDim.x) {
        u64 word = above[w];
        members[w] = inside[w] & ~word, members[tree.block + w] = inside[w] & word;
    }
}

// `lanes` neighbouring threads take a candidate's words in turn, so their loads coalesce and a few candidates
// keep many threads busy.
__device__ inline void count_candidates(const Tree& tree, const u64* members, int count, int lanes, Lot& lot) {
    for (int item = threadIdx.x; item < count * lanes; item += blockDim.x) {
        int c = item / lanes, left_above = 0, left_hits = 0, right_above = 0, right_hits = 0;
        Bitset above(tree.words, lot.starts[c]);
#pragma unroll 4
        for (int w = item % lanes; w < tree.block; w += lanes) {
            u64 word = above[w], answers = tree.answers[w];
            u64 left = word & members[w], right = word & members[tree.block + w];
            left_above += __popcll(left), left_hits += __popcll(left & answers);
            right_above += __popcll(right), right_hits += __popcll(right & answers);
        }
        atomicAdd(&lot.above[0][c], left_above), atomicAdd(&lot.hits[0][c], left_hits);
        atomicAdd(&lot.above[1][c], right_above), atomicAdd(&lot.hits[1][c], right_hits);
    }
}

__device__ inline void split_node(const Tree& tree, int node, const Offer& offer) {
    tree[node][COLUMN] = offer.column, tree[node][CUT] = offer.cut;
    tree[2 * node][SIZE] = tree[node][SIZE] - offer.above;
    tree[2 * node][POSITIVES] = tree[node][POSITIVES] - offer.hits;
    tree[2 * node + 1][SIZE] = offer.above, tree[2 * node + 1][POSITIVES] = offer.hits;
}

__device__ inline void split_pair(const Tree& tree, int parent, const SplitRules& rules, const u64* members,
                                  int n_candidates, int lanes, Lot& lot, u64* best) {
    u64 pair_key = splitmix(tree.key, parent);
    Offer offers[2] = {};
    int me = threadIdx.x;
    if (me == 0) lot.top_bids[0] = lot.top_bids[1] = 0;
    for (int first = 0; first < n_candidates; first += blockDim.x) {
        int count = min((int)blockDim.x, n_candidates - first), column = 0, cut = 0;
        if (me < count) {
            u64 random = splitmix(pair_key, first + me);
            column = below(random, tree.width);
            cut = rules.cut_draws[64 * rules.unordered[tree.sources[column]] + (random & 63)];
            lot.starts[me] = tree.find_start(column, cut, tree.shifts[column]);
            lot.above[0][me] = lot.above[1][me] = lot.hits[0][me] = lot.hits[1][me] = 0;
        }
        __syncthreads();
        count_candidates(tree, members, count, lanes, lot);
        __syncthreads();
        if (me >= count) continue;
        u64 scores[2] = {};
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const int* node = tree[2 * parent + side];
            if (!can_split(node, rules.min_node)) continue;
            int above = lot.above[side][me], hits = lot.hits[side][me];
            u64 score = split_score(node[SIZE], node[POSITIVES], above, hits, rules.exploring);
            bool greedy = !rules.exploring || (pair_key >> side & 1) == 0;
            u64 bid = (greedy ? score : 1) << 25 | ((1 << 25) - 1 - first - me);
            if (score && bid > offers[side].bid) offers[side] = {bid, column, cut, above, hits};
            scores[side] = score;
        }
        u64 credit = scores[0] + scores[1];
        if (rules.interactions_only && credit > best[column]) {  // A stale read of `best` only costs this work.
            u64 interaction = interaction_score(tree, parent, lot, me, scores);
            credit = interaction < credit ? interaction : credit;
        }
        if (credit) atomicMax(best + column, credit);
    }
#pragma unroll
    for (int side = 0; side < 2; side++)
        if (offers[side].bid) atomicMax(lot.top_bids + side, offers[side].bid);
    __syncthreads();
#pragma unroll
    for (int side = 0; side < 2; side++)
        if (offers[side].bid && offers[side].bid == lot.top_bids[side]) split_node(tree, 2 * parent + side, offers[side]);
    __syncthreads();
}

// `scratch`, of shape (blocks, depth, 2, block), holds the rows of the pairs of nodes on each tree's current path.
extern "C" __global__ void grow_trees(BATCH_PARAMETERS, const int* cut_draws, const bool* unordered,
                                      const int* n_candidates, int depth, int min_node, int exploring,
                                      int interactions_only, int lanes, u64* scratch, u64* best) {
    __shared__ Lot lot;
    SplitRules rules = {cut_draws, unordered, min_node, exploring, interactions_only};
    for (i64 index = blockIdx.x; index < (i64)n_rounds * n_trees; index += gridDim.x) {
        Tree tree(index, BATCH_ARGUMENTS);
        int parent = 0, level = 0;
        do {
            u64* members = scratch + ((i64)blockIdx.x * depth + level) * 2 * block;
            if (level) fill_children(tree, parent, members);
            else fill_root(tree, exploring, members, lot);
            __syncthreads();
            if (can_split(tree[2 * parent], min_node) || can_split(tree[2 * parent + 1], min_node))
                split_pair(tree, parent, rules, members, n_candidates[level], lanes, lot, best + index / n_trees * width);

            // Every thread takes the same step, and reads only splits that are final.
            parent = max(2 * parent, 1), level++;
            while (parent && (level == depth || tree[parent][COLUMN] < 0)) {
                while (parent & 1) parent >>= 1, level--;
                parent += parent > 0;
            }
        } while (parent);
    }
}
