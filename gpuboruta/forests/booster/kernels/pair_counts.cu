// The search of all pairs: the twin of pair_counts.py. A thread per pair, so a warp shares its first column.

extern "C" __global__ void bid_for_partners(const u64* cuts, const int* halves, const u64* signs, int n_up, int n_down,
                                            int start, u64* bids, int n_stored, int n_halves, int n_words,
                                            int n_bids) {
    FOR_EACH_ITEM(item, (i64)n_bids * n_halves) {
        int i = item / n_halves, partner = item % n_halves;
        if (partner <= start + i) continue;
        const u64* first = cuts + ((i64)halves[2 * (start + i)] * N_CUTS + halves[2 * (start + i) + 1]) * n_stored;
        const u64* second = cuts + ((i64)halves[2 * partner] * N_CUTS + halves[2 * partner + 1]) * n_stored;
        int ups = 0, downs = 0;
        for (int w = 0; w < n_words; w++) {
            u64 differ = first[w] ^ second[w];
            ups += __popcll(differ & signs[w]), downs += __popcll(differ & signs[n_words + w]);
        }
        double n_rows = n_up + n_down, excess = (i64)ups * n_down - (i64)downs * n_up, size = ups + downs;
        double spread = size * (n_rows - size) * n_up * n_down;
        if (spread <= 0) continue;
        u64 bid = (u64)(excess * excess * n_rows / spread * 16) << PARTNER_BITS | partner;
        atomicMax(bids + i, bid);
    }
}
