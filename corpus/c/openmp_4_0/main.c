/* Under OpenMP 4.0, a scalar in no clause is mapped in both directions. */
#include <stdio.h>

int k;

static void fill(int *out, int n) {
  register int i;
  register int scale = 3;
  int sum, found = -1;
#pragma omp target teams distribute parallel for map(from: out[0:n])
  for (i = 0; i < n; i++) {
    sum = 0;
    for (k = 0; k <= i; k++) sum += scale * k;
    out[i] = sum;
    if (sum == 135) found = i;
  }
  printf("%d %d %d\n", sum, k, found);
}

int main(void) {
  int out[50], largest = 0;
  fill(out, 50);
#pragma omp target
  for (int i = 0; i < 50; i++) largest = out[i] > largest ? out[i] : largest;
  printf("%d\n", largest);
}
