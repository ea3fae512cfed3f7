/* Statistics of a field. If the caller has mapped it, the kernel reads that copy. */

#include <float.h>
#include <math.h>

void measure(const double *field, int cells, double *mean, double *hottest)
{
    double sum = 0.0;
    double highest = -DBL_MAX;

#pragma omp target teams distribute parallel for map(to : field[0 : cells]) \
    reduction(+ : sum) reduction(max : highest)
    for (int cell = 0; cell < cells; cell++) {
        sum += field[cell];
        highest = fmax(highest, field[cell]);
    }

    *mean = sum / cells;
    *hottest = highest;
}
