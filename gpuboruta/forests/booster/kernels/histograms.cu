// What is read off the sums by bin: the twin of histograms.py, with the same floating-point operations in the
// same order. It must be compiled without fused multiply-add.

struct Split {
    double gain;
    int mask;
};

__device__ inline double larger(double a, double b) { return a > b ? a : b; }

__device__ inline Split best_prefix(const double* excess, const double* hessian, const int* order, int n_filled,
                                    double total, double ridge, double least, Split best) {
    double apart = 0.0, low = 0.0;
    for (int i = 0, mask = 0; i < n_filled - 1; i++) {
        int b = order[i];
        apart += excess[b], low += hessian[b], mask |= 1 << b;
        double high = total - low, gain = apart * apart * (total + 2 * ridge) / ((low + ridge) * (high + ridge));
        if (gain > best.gain && low >= least && high >= least) best.gain = gain, best.mask = mask;
    }
    return best;
}

// A thread per output, column and node.
extern "C" __global__ void find_splits(const i64* sums, const u8* kinds, const double* rules, const double* chance,
                                       double shape_cost, double* gains, int* masks, int n_outputs, int n_columns,
                                       int n_slots, int n_nodes) {
    FOR_EACH_ITEM(item, (i64)n_outputs * n_columns * n_nodes) {
        const double* rule = rules + item / n_nodes / n_columns * N_RULES;
        int kind = kinds[item / n_nodes % n_columns], first = 2 * n_slots - n_nodes + item % n_nodes, n_below = 1;
        while (first < n_slots) first *= 2, n_below *= 2;
        const i64* below = sums + (item / n_nodes * n_slots + first - n_slots) * N_BINS * 2;

        double excess[N_BINS], hessian[N_BINS], keys[N_BINS];
        int order[N_BINS], n_filled = 0;
        i64 gradient = 0, total = 0;
        for (int b = 0; b < N_BINS; b++) {
            i64 g = 0, h = 0;
            for (int s = 0; s < n_below; s++) g += below[(s * N_BINS + b) * 2], h += below[(s * N_BINS + b) * 2 + 1];
            excess[b] = g, hessian[b] = h, order[n_filled] = b;
            n_filled += h > 0, gradient += g, total += h;
        }
        double mean = gradient / larger(total, 1.0);
        for (int b = 0; b < N_BINS; b++) excess[b] -= mean * hessian[b];
        for (int i = 0; kind == UNORDERED && i < n_filled; i++) {
            int b = order[i], place = i;
            keys[b] = excess[b] / (hessian[b] + rule[RIDGE]);
            for (; place && keys[order[place - 1]] > keys[b]; place--) order[place] = order[place - 1];
            order[place] = b;
        }
        Split best = {0.0, 0};
        best = best_prefix(excess, hessian, order, n_filled, total, rule[RIDGE], rule[MIN_HESSIAN], best);
        if (kind == WITH_MISSING && hessian[N_BINS - 1] > 0) {
            for (int i = n_filled - 1; i > 0; i--) order[i] = order[i - 1];
            order[0] = N_BINS - 1;
            best = best_prefix(excess, hessian, order, n_filled, total, rule[RIDGE], rule[MIN_HESSIAN], best);
        }
        double beyond_chance = best.gain / rule[DISPERSION] - chance[kind * (N_BINS + 1) + n_filled];
        if (shape_cost > 0 && best.mask) {
            double whole = 0.0;
            for (int b = 0; b < N_BINS; b++) whole += excess[b] * excess[b] / (hessian[b] + rule[RIDGE] / 4);
            beyond_chance = larger(beyond_chance, whole / rule[DISPERSION] - shape_cost * (n_filled - 1));
        }
        gains[item] = larger(beyond_chance, 0.0);
        masks[item] = best.mask;
    }
}

__device__ inline int leaf_value(i64 gradient, i64 hessian, const double* rule) {
    double step = gradient / (hessian + rule[RIDGE]);
    double chi_square = step * gradient / rule[DISPERSION];
    double rate = rule[RATE] + (MAX_RATE - rule[RATE]) * chi_square / (chi_square + rule[SURE]);
    return (int)((step < MAX_STEP ? larger(step, -MAX_STEP) : MAX_STEP) * rate * SCORE_UNIT);
}

// A thread per output and slot.
extern "C" __global__ void choose_splits(const i64* sums, const double* gains, const int* masks, const double* rules,
                                         int forced_column, int forced_mask, int* splits, int* leaves, int n_outputs,
                                         int n_columns, int n_slots) {
    FOR_EACH_ITEM(item, n_outputs * n_slots) {
        i64 output = item / n_slots, slot = item % n_slots, first = output * n_columns * n_slots + slot;
        const double* rule = rules + output * N_RULES;
        int node = n_slots + slot, column = 0, mask = 0;
        double best = rule[MIN_GAIN];
        for (int j = 0; j < n_columns; j++) {
            i64 at = first + (i64)j * n_slots;
            if (gains[at] > best) column = j, mask = masks[at], best = gains[at];
        }
        if (forced_mask) column = forced_column, mask = forced_mask;
        splits[(output * N_NODES + node) * 2] = column, splits[(output * N_NODES + node) * 2 + 1] = mask;
        const i64* bins = sums + (first + (i64)column * n_slots) * N_BINS * 2;
        for (int side = 0; side < 2; side++) {
            i64 gradient = 0, hessian = 0;
            for (int b = 0; b < N_BINS; b++)
                if ((mask >> b & 1) == side) gradient += bins[2 * b], hessian += bins[2 * b + 1];
            leaves[output * N_NODES + 2 * node + side] = leaf_value(gradient, hessian, rule);
        }
    }
}

// A thread per column.
extern "C" __global__ void add_best_prunings(double* gains, double cost, double* totals, int n_outputs,
                                             int n_columns, int n_nodes) {
    FOR_EACH_ITEM(column, n_columns) {
        for (i64 output = 0; output < n_outputs; output++) {
            double* best = gains + (output * n_columns + column) * n_nodes;
            for (int parent = n_nodes / 2 - 1; parent >= 0; parent--)
                best[parent] = larger(best[parent], best[2 * parent + 1] + best[2 * parent + 2]);
            totals[column] += larger(best[0] - cost, 0.0);
        }
    }
}

// A thread per column.
extern "C" __global__ void measure_association(const i64* sums, double* association, int n_columns) {
    FOR_EACH_ITEM(column, n_columns) {
        const i64* counts = sums + column * N_BINS * N_BINS * 2 + 1;
        double in_slot[N_BINS] = {}, in_bin[N_BINS] = {}, total = 0.0, n_rows = 0.0;
        for (int cell = 0; cell < N_BINS * N_BINS; cell++)
            in_slot[cell / N_BINS] += counts[2 * cell], in_bin[cell % N_BINS] += counts[2 * cell];
        int n_slots = 0, n_bins = 0;
        for (int slot = 0; slot < N_BINS; slot++) {
            n_rows += in_slot[slot], n_slots += in_slot[slot] > 0, n_bins += in_bin[slot] > 0;
            for (int b = 0; b < N_BINS; b++) {
                double count = counts[2 * (slot * N_BINS + b)];
                total += count * count / larger(in_slot[slot] * in_bin[b], 1.0);
            }
        }
        association[column] = total - 1 - (n_slots - 1) * (n_bins - 1) / n_rows;
    }
}
