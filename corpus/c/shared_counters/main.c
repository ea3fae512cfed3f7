/* Scalars in no clause that threads share through their addresses. Each needs a copy in device
   memory, so rex moves more bytes here than clang does to a CPU. */
#include <stdio.h>

static void halve(int from, int *to) { *to = from / 2; }

static int take(int *counter) {
  int slot;
#pragma omp atomic capture
  slot = (*counter)++;
  return slot;
}

int main(void) {
  int direct = 0, handed = 0, half = 0, used[100] = {0}, bins[50] = {0}, total = 0;
  int *bin = bins;
#pragma omp target parallel for map(bin[0:50])
  for (int i = 0; i < 50; i++) {
    int *c = &direct, slot;
#pragma omp atomic capture
    slot = (*c)++;
    used[slot] = 1;
    halve(i, &half);
#pragma omp atomic
    bin[half] += 1;
  }
#pragma omp target parallel for
  for (int i = 0; i < 50; i++) used[50 + take(&handed)] = 1;
  for (int i = 0; i < 100; i++) total += used[i];
  printf("counters %d %d %d\n", total, bins[0], bins[24]);
}
