/* Array reductions and critical sections. */
#include "check.h"

int main(void) {
    int n = 3001, *x = malloc(n * sizeof *x);
    for (unsigned i = 0, state = 1; i < n; i++) x[i] = (state = state * 1103515245 + 12345) >> 12;
    histograms(n, x);
    criticals(n / 4, x);
    free(x);
}
