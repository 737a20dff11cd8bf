// The machine's memory bandwidth, with no OpenCL involved: the limit for the streaming workloads.
// cc -O2 -march=native -fopenmp bench/bandwidth.c -o build/bandwidth && build/bandwidth
#include <immintrin.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// As in the triad workload.
static const long count = 1 << 23;
static const int repeats = 48;

static float* new_array(long stagger) {
  const size_t huge_page = 2 << 20;
  const size_t bytes = (count * sizeof(float)) + huge_page;
  float* data = aligned_alloc(huge_page, bytes);
  madvise(data, bytes, MADV_HUGEPAGE);
  memset(data, 0, bytes);
  return data + stagger;
}

int main(void) {
  float* a = new_array(0);
  const float* b = new_array(1120);
  const float* c = new_array(2240);
  for (int streams = 0; streams < 2; ++streams) {
    double best = 1e9;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const double start = omp_get_wtime();
#pragma omp parallel for
      for (long i = 0; i < count; i += 8) {
        const __m256 sum = _mm256_load_ps(b + i) + _mm256_load_ps(c + i);
        streams ? _mm256_stream_ps(a + i, sum) : _mm256_store_ps(a + i, sum);
      }
      const double seconds = omp_get_wtime() - start;
      best = seconds < best ? seconds : best;
    }
    printf("%s stores: %.3f ms, %.1f GB/s\n", streams ? "streaming" : "plain", best * 1e3,
           3.0 * count * sizeof(float) / best / 1e9);
  }
  return 0;
}
