// Prints, as JSON, what CPUID offers and the most operations a second that THREADS threads reach in
// each number type: `peak THREADS`. A multiply-add counts as two. The loops touch only registers.

#include <cpuid.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PASSES = 25000000, SUMS = 12, TRIES = 5 };

// Twelve sums, so that none waits for its last result.
#define LOOP(name, step)                                                                        \
    static void *name(void *unused) {                                                           \
        long left = PASSES;                                                                     \
        __asm__ volatile("vzeroall\n1:\n.irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n.endr\n"   \
                         "dec %0\njnz 1b\nvzeroupper"                                           \
                         : "+r"(left)::"cc");                                                   \
        return unused;                                                                          \
    }

LOOP(f32_512, "vfmadd231ps %%zmm14, %%zmm15, %%zmm\\sum")
LOOP(bf16_512, "vdpbf16ps %%zmm14, %%zmm15, %%zmm\\sum")
LOOP(int8_512, "vpdpbusd %%zmm14, %%zmm15, %%zmm\\sum")
LOOP(f32_256, "vfmadd231ps %%ymm14, %%ymm15, %%ymm\\sum")
LOOP(int8_256, "%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\sum")
LOOP(int8_without_vnni, "vpmaddubsw %%ymm14, %%ymm15, %%ymm13\nvpmaddwd %%ymm12, %%ymm13, %%ymm13\n"
                        "vpaddd %%ymm13, %%ymm\\sum, %%ymm\\sum")

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double peak(void *(*loop)(void *), int products, int threads) {
    double least = 1e9;
    pthread_t running[threads];
    for (int try = 0; try < TRIES; try++) {
        double start = now();
        for (int i = 0; i < threads; i++) pthread_create(&running[i], NULL, loop, NULL);
        for (int i = 0; i < threads; i++) pthread_join(running[i], NULL);
        double seconds = now() - start;
        if (seconds < least) least = seconds;
    }
    return 2.0 * products * SUMS * PASSES * threads / least;
}

int main(int count, char **arguments) {
    int threads = count == 2 ? atoi(arguments[1]) : 1;
    unsigned a = 0, b = 0, c = 0, d = 0, more = 0, unused;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    __get_cpuid_count(7, 1, &more, &unused, &unused, &unused);
    int avx2 = b >> 5 & 1, avx512 = b >> 16 & 1, avx512_vnni = c >> 11 & 1, amx = d >> 24 & 1;
    int avx_vnni = more >> 4 & 1, bf16 = more >> 5 & 1;
    double int8 = avx512_vnni ? peak(int8_512, 64, threads)
                  : avx_vnni  ? peak(int8_256, 32, threads)
                  : avx2      ? peak(int8_without_vnni, 32, threads)
                              : 0;
    double f32 = avx512 ? peak(f32_512, 16, threads) : avx2 ? peak(f32_256, 8, threads) : 0;
    printf("{\"has\": {\"AVX2\": %d, \"AVX-VNNI\": %d, \"AVX-512\": %d, \"AVX-512 VNNI\": %d, "
           "\"AVX-512 bf16\": %d, \"AMX\": %d}, \"peaks\": {\"f32\": %g, \"bf16\": %g, \"int8\": %g}}\n",
           avx2, avx_vnni, avx512, avx512_vnni, bf16, amx, f32, bf16 ? peak(bf16_512, 32, threads) : 0, int8);
}
