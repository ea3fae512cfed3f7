/* A histogram. Each team counts a stretch in bins of its own, and then adds them to the total. */
#include <stdlib.h>

#include "harness.h"

#define BINS 256
#define STRETCH 16384

static void count_samples(int n, const int *samples, int *total) {
#pragma omp target teams distribute thread_limit(256)
  for (int begin = 0; begin < n; begin += STRETCH) {
    int bins[BINS];
    int end = n - begin < STRETCH ? n : begin + STRETCH;
#pragma omp parallel
    {
#pragma omp for
      for (int bin = 0; bin < BINS; bin++) bins[bin] = 0;
#pragma omp for
      for (int i = begin; i < end; i++) {
#pragma omp atomic
        bins[samples[i]]++;
      }
#pragma omp for nowait
      for (int bin = 0; bin < BINS; bin++) {
#pragma omp atomic
        total[bin] += bins[bin];
      }
    }
  }
}

double histogram(int n) {
  int *samples = random_integers(n, BINS), total[BINS] = {0};
  moves_bytes(4.0 * n);
  enter(TRANSFER);
#pragma omp target data map(to: samples[:n]) map(tofrom: total)
  {
    while (next_pass()) count_samples(n, samples, total);
    enter(TRANSFER);
  }
  enter(SET_UP);
  free(samples);
  return checksum_integers(total, BINS);
}
