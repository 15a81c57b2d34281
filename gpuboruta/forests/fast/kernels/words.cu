// The twin of words.py, and what every kernel shares.
//
// Threads cooperate only through __syncthreads and integer atomics, and every loop over work strides by the
// launch's size, so any launch shape gives the same result.

typedef unsigned long long u64;
typedef long long i64;

#define FOR_EACH_ITEM(item, count) \
    for (i64 item = (i64)blockIdx.x * blockDim.x + threadIdx.x; item < (count); item += (i64)gridDim.x * blockDim.x)

// A bitset read from some bit onward.
struct Bitset {
    const u64* words;
    int offset;
    __device__ Bitset(const u64* all_words, i64 bit) : words(all_words + (bit >> 6)), offset(bit & 63) {}
    __device__ u64 operator[](int w) const { return (words[w] >> offset) | (words[w + 1] << 1 << (63 - offset)); }
};

__device__ inline u64 splitmix(u64 key, i64 counter) {
    u64 x = key + ((u64)counter + 1) * 0x9E3779B97F4A7C15ULL;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31);
}

__device__ inline int below(u64 random, int limit) { return (int)((random >> 32) * (u64)limit >> 32); }
