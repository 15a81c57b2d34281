// Just enough of CUDA for a host compiler to build kernels.cu and run it.
//
// Blocks run one after another. A block's threads are fibers that each run up to the next barrier, in rising or
// falling order, so a result that depends on who goes first differs between the two. With REAL_THREADS they are
// system threads instead, which is slow but lets ThreadSanitizer and AddressSanitizer watch them.

#include <math.h>

#include <functional>
#include <vector>

#define __device__
#define __global__
#define __constant__
#define __shared__ static
#define __syncthreads() barrier(__LINE__)

struct Index {
    unsigned x;
};
static Index blockDim, gridDim;
static std::function<void()> kernel;
static void barrier(int line);

#ifdef REAL_THREADS
#define PER_THREAD thread_local
#else
#define PER_THREAD
#endif
static PER_THREAD Index threadIdx, blockIdx;
static PER_THREAD long long n_popcounts;

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __popcll(unsigned long long word) { return n_popcounts++, __builtin_popcountll(word); }

// Replaces *at by change(*at) and returns what it held.
template <class T, class Change> T atomically(T* at, Change change) {
    T seen, wanted;
    __atomic_load(at, &seen, __ATOMIC_RELAXED);
    do wanted = change(seen);
    while (!__atomic_compare_exchange(at, &seen, &wanted, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return seen;
}
template <class T, class V> T atomicAdd(T* at, V value) { return atomically(at, [=](T old) { return old + (T)value; }); }
template <class T, class V> T atomicMax(T* at, V value) { return atomically(at, [=](T old) { return max(old, (T)value); }); }

const int END_OF_BLOCK = 0;

#ifdef REAL_THREADS
#include <pthread.h>

#include <thread>

static pthread_barrier_t gate;
static void barrier(int) { pthread_barrier_wait(&gate); }

static bool run_blocks(bool) {
    pthread_barrier_init(&gate, nullptr, blockDim.x);
    std::vector<std::thread> threads;
    for (unsigned t = 0; t < blockDim.x; t++)
        threads.emplace_back([t] {
            for (threadIdx.x = t, blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) kernel(), barrier(END_OF_BLOCK);
        });
    for (auto& thread : threads) thread.join();
    pthread_barrier_destroy(&gate);
    return true;
}

#else
#include <setjmp.h>
#include <ucontext.h>

// ucontext only starts a fiber. Switching is by _longjmp, which makes no system call.
struct Fiber {
    jmp_buf paused;
    bool started;
    char stack[1 << 15];
};
static Fiber fibers[1024];
static jmp_buf scheduler;
static int reached;

__attribute__((noinline)) static void barrier(int line) {
    reached = line;
    if (!_setjmp(fibers[threadIdx.x].paused)) _longjmp(scheduler, 1);
}

static void live() {
    for (;;) kernel(), barrier(END_OF_BLOCK);
}

__attribute__((noinline)) static void resume(Fiber* fiber) {
    if (_setjmp(scheduler)) return;
    if (fiber->started) _longjmp(fiber->paused, 1);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack.ss_sp = fiber->stack, start.uc_stack.ss_size = sizeof fiber->stack;
    makecontext(&start, live, 0);
    fiber->started = true;
    setcontext(&start);
}

// False if the threads of a block stop at different barriers, which would hang or corrupt a card.
static bool run_blocks(bool backwards) {
    for (unsigned t = 0; t < blockDim.x; t++) fibers[t].started = false;
    for (unsigned b = 0; b < gridDim.x; b++) {
        blockIdx.x = backwards ? gridDim.x - 1 - b : b;
        do {
            for (unsigned t = 0; t < blockDim.x; t++) {
                int before = reached;
                threadIdx.x = backwards ? blockDim.x - 1 - t : t;
                resume(fibers + threadIdx.x);
                if (t && reached != before) return false;
            }
        } while (reached != END_OF_BLOCK);
    }
    return true;
}
#endif

// The popcounts done, or -1 for a divergent barrier.
static long long launch(int n_blocks, int n_threads, bool backwards, std::function<void()> call) {
    gridDim.x = n_blocks, blockDim.x = n_threads, kernel = call, n_popcounts = 0;
    return run_blocks(backwards) ? n_popcounts : -1;
}
