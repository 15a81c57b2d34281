// The twin of marginal.py. Its logarithms may differ from a CPU's in the last bit; evidence.py rounds that away.

#define PI 3.141592653589793
#define PLANES_AT_ONCE 6

// A thread per column, cut and part of the words. The `lanes` threads of a stretch take its words in turn, so
// their loads coalesce, and the stretch changes slowest, so the planes stay in cache.
extern "C" __global__ void sum_above(const u64* cuts, int stored, const int* sources, const int* shifts,
                                     int n_columns, const u64* planes, int n_planes, int n_words,
                                     const int* places, int stretch, int lanes, u64* sums) {
    i64 per_stretch = (i64)n_columns * N_CUTS * lanes;
    FOR_EACH_ITEM(item, per_stretch * ((n_words + stretch - 1) / stretch)) {
        int first = item / per_stretch * stretch, stop = min(first + stretch, n_words);
        int lane = item % lanes, cut = item / lanes % N_CUTS, column = item % per_stretch / lanes / N_CUTS;
        Bitset above(cuts, ((i64)sources[column] * N_CUTS + cut) * stored * 64 + shifts[column]);
        for (int plane = 0; plane < n_planes; plane += PLANES_AT_ONCE) {
            int counts[PLANES_AT_ONCE] = {};
            for (int w = first + lane; w < stop; w += lanes) {
                u64 word = above[w];
#pragma unroll
                for (int p = 0; p < PLANES_AT_ONCE; p++)
                    if (plane + p < n_planes) counts[p] += __popcll(word & planes[(i64)(plane + p) * n_words + w]);
            }
#pragma unroll
            for (int p = 0; p < PLANES_AT_ONCE; p++) {
                if (counts[p] == 0) continue;
                const int* place = places + 2 * (plane + p);
                atomicAdd(sums + ((i64)place[0] * N_CUTS + cut) * n_columns + column, (u64)counts[p] << place[1]);
            }
        }
    }
}

__device__ inline double mix(double first_share, double first, double second_share, double second) {
    if (first > second) return first + log(first_share + second_share * exp(second - first));
    return second + log(second_share + first_share * exp(first - second));
}

__device__ inline double chi2_1_neg_log_sf(double chi_square) {
    return 0.5 * (chi_square + log(1.0 + PI / 2 * chi_square));
}

__device__ inline double chi2_neg_log_sf(double chi_square, double freedom) {
    double rise = chi_square / freedom - 1.0;
    if (rise <= 0.0) return 0.0;
    double factor = PI * (freedom + 0.4) * rise * rise;
    return 0.5 * (freedom * (rise - log(1.0 + rise)) + log(1.0 + factor));
}

__device__ inline double small_sample(double chi_square, double n_rows) {
    double student = -(n_rows - 2.5) * log(1.0 - min(chi_square / (n_rows - 1.0), 0.999));
    return chi_square + (1.0 - 13.0 / max(n_rows, 26.0)) * (student - chi_square);
}

__device__ inline double chi_square(double excess, double variance, double lean, double n_rows) {
    double damping = max(excess * lean, TINY);
    return excess * excess / (variance * (n_rows * n_rows / (n_rows - 1.0)) + damping);
}

__device__ inline double group_chi_square(double excess, double share, double skew, double n_rows) {
    return chi_square(excess, share * (1.0 - share), (1.0 - 2.0 * share) * skew, n_rows);
}

__device__ inline void nest(double* sums, bool unordered) {
    sums[N_BINS] = 0.0;
    if (!unordered) return;
    double by_level[N_BINS];
#pragma unroll 1
    for (int level = 0; level < N_BINS; level++) {
        double total = sums[0];
        for (int subset = 1; subset < N_BINS; subset++) {
            double contrast = sums[0] - 2.0 * sums[subset];
            total += __popc(level & subset) & 1 ? -contrast : contrast;
        }
        by_level[level] = total / N_BINS;
    }
    for (int level = N_BINS - 1; level > 0; level--) sums[level] = sums[level + 1] + by_level[level];
}

// What is known of a column before the target is looked at.
struct Profile {
    double shares[N_BINS + 1], n_rows, mean_bin, variance, lean;
    int n_gaps;
    bool unordered, missing;

    __device__ void find_bin_moments() {
        double m0 = 0.0, m1 = 0.0, m2 = 0.0, m3 = 0.0;
        int n_filled = 0;
        for (int b = 0; b < N_BINS; b++) {
            double share = shares[b] - shares[b + 1];
            n_filled += share > 0.0;
            if (b < N_CUTS || !missing) m0 += share, m1 += share * b, m2 += share * (b * b), m3 += share * (b * b * b);
        }
        mean_bin = m1 / max(m0, TINY);
        variance = max(m2 - m1 * mean_bin, 0.0);
        lean = (m3 - mean_bin * (3.0 * m2 - 2.0 * m1 * mean_bin)) / (variance + TINY);
        n_gaps = max(n_filled - 1, 1);
    }
};

// A column's chi-squares, gathered over outputs.
struct Statistics {
    double best_group = 0.0, best_trend = 0.0, all_bins = 0.0, all_trends = 0.0;

    // Returns the signed Z-score of the output's trend.
    __device__ double add_output(const Profile& column, const double* excess, double skew) {
        double slope = column.missing ? -(N_CUTS - column.mean_bin) * excess[N_CUTS] : 0.0;
#pragma unroll 1
        for (int b = 0; b < N_BINS; b++) {
            double share = column.shares[b] - column.shares[b + 1];
            double by_cut = group_chi_square(excess[b], column.shares[b], skew, column.n_rows);
            double by_bin = group_chi_square(excess[b] - excess[b + 1], share, skew, column.n_rows);
            best_group = max(best_group, column.unordered ? by_bin : by_cut);
            all_bins += by_bin * (1.0 - share);
            slope += excess[b];
        }
        double trend = chi_square(slope, column.variance, column.lean * skew, column.n_rows);
        best_trend = max(best_trend, trend);
        all_trends += trend;
        return slope < 0.0 ? -sqrt(trend) : sqrt(trend);
    }

    __device__ double combine(const Profile& column, double n_outputs, int exclusive, double& trend) const {
        double freedom = n_outputs - exclusive;
        double bins = chi2_neg_log_sf(all_bins * (freedom / n_outputs), freedom * column.n_gaps);
        double group = chi2_1_neg_log_sf(best_group) - log(column.n_gaps * n_outputs);
        trend = chi2_1_neg_log_sf(best_trend) - log(n_outputs);
        if (exclusive) trend = mix(0.5, trend, 0.5, chi2_neg_log_sf(all_trends * (freedom / n_outputs), freedom));
        if (column.n_gaps == 1) return mix(0.5, group, 0.5, bins);
        return mix(TREND_SHARE, column.unordered ? bins : trend, 1.0, mix(BEST_CUT_SHARE, group, ALL_BINS_SHARE, bins));
    }
};

// A thread per column.
extern "C" __global__ void marginal_tests(const i64* sums, int n_outputs, const int* sources, int n_columns,
                                          const int* sizes, int n_sources, const bool* unordered, const bool* missing,
                                          const double* moments, int exact_trend, int exclusive, double* evidence) {
    FOR_EACH_ITEM(index, n_columns) {
        int source = sources[index];
        Profile column;
        column.unordered = unordered[source], column.missing = missing[source], column.n_rows = sizes[source];
        for (int b = 0; b < N_BINS; b++) column.shares[b] = sizes[(i64)b * n_sources + source];
        nest(column.shares, column.unordered);
        for (int b = 0; b < N_BINS; b++) column.shares[b] /= column.n_rows;
        column.find_bin_moments();

        Statistics statistics;
        for (int output = 0; output < n_outputs; output++) {
            double mean = moments[MEAN * n_outputs + output], scale = moments[SCALE * n_outputs + output];
            double excess[N_BINS + 1] = {};
            for (int cut = 0; cut < N_CUTS; cut++) {
                i64 sum = sums[((i64)output * N_CUTS + cut) * n_columns + index];
                excess[cut + 1] = (sum - sizes[(cut + 1LL) * n_sources + source] * mean) * scale;
            }
            nest(excess, column.unordered);
            double skew = moments[THIRD * n_outputs + output] / 3.0 / column.n_rows;
            double z_score = statistics.add_output(column, excess, skew);
            if (output == 0) evidence[(i64)SLOPE * n_columns + index] = column.unordered ? 0.0 : z_score;
        }
        if (exact_trend && column.n_gaps >= SMOOTH_GAPS)
            statistics.best_trend = small_sample(statistics.best_trend, column.n_rows);
        double trend;
        evidence[(i64)COMBINED * n_columns + index] = statistics.combine(column, n_outputs, exclusive, trend);
        evidence[(i64)TREND * n_columns + index] = column.unordered ? 0.0 : trend;
    }
}
