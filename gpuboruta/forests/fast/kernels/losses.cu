// The twin of losses.py. Here a thread sends one word of rows down the tree, as it is and shuffled at once.

__device__ inline u64 side(int node) { return node & 1 ? 0 : ~0ULL; }

__device__ inline bool is_topmost(const Tree& tree, int node) {
    int column = tree[node][COLUMN], ancestor = node >> 1;
    while (ancestor && column >= 0 && tree[ancestor][COLUMN] != column) ancestor >>= 1;
    return column >= 0 && ancestor == 0;
}

// The rise in error of the rows in word `w` that reach `top`, when its column is read at another shift.
__device__ inline i64 route(const Tree& tree, int top, int shift, int w, u64 rows) {
    int column = tree[top][COLUMN], node = top, level = 0;
    u64 members[MAX_DEPTH + 1], moved[MAX_DEPTH + 1], answers = tree.answers[w];
    members[0] = moved[0] = rows;
    for (i64 rise = 0;;) {
        if (level) {
            const int* parent = tree[node >> 1];
            u64 above = tree.above(node >> 1)[w], shuffled = above;
            if (parent[COLUMN] == column) shuffled = Bitset(tree.words, tree.find_start(column, parent[CUT], shift))[w];
            members[level] = members[level - 1] & (above ^ side(node));
            moved[level] = moved[level - 1] & (shuffled ^ side(node));
        }
        if (members[level] | moved[level]) {
            if (tree[node][COLUMN] >= 0) {
                node *= 2, level++;
                continue;
            }
            i64 guess = ((i64)tree[node][POSITIVES] << 12) / tree[node][SIZE];
            i64 more = __popcll(moved[level]) - __popcll(members[level]);
            i64 more_positive = __popcll(moved[level] & answers) - __popcll(members[level] & answers);
            rise += more * guess * guess + more_positive * 4096 * (4096 - 2 * guess);
        }
        while (level && node & 1) node >>= 1, level--;
        if (level == 0) return rise;
        node++;
    }
}

// `lanes` neighbouring threads per node, which take its words in turn.
extern "C" __global__ void shuffle_losses(BATCH_PARAMETERS, const u64* held, int max_shift, int lanes, u64* losses) {
    FOR_EACH_ITEM(item, (i64)n_rounds * n_trees * n_nodes * lanes) {
        i64 slot = item / lanes, total = 0;
        Tree tree(slot / n_nodes, BATCH_ARGUMENTS);
        int top = slot % n_nodes, column = tree[top][COLUMN];
        if (top && !is_topmost(tree, top)) continue;
        int shift = top ? 1 + (tree.shifts[column] + below(splitmix(tree.key, -5 - column), max_shift - 1)) % max_shift : 0;
        for (int w = item % lanes; w < block; w += lanes) {
            u64 word = held[tree.first + w] & ~(tree.rows[w] & tree.in_bag(w));
            for (int node = top; node > 1 && word; node >>= 1) word &= tree.above(node >> 1)[w] ^ side(node);
            total += top ? route(tree, top, shift, w, word) : __popcll(word);
        }
        if (total) atomicAdd(losses + slot, (u64)total);
    }
}
