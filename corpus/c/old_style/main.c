/* Habits of older C programs that C++ rejects. */

#include <complex.h>
#include <stdio.h>

#define TYPE int
#define NAME halve_integers
#include "halve.h"
#define TYPE double
#define NAME halve_reals
#include "halve.h"

#define Slot 2
#ifndef CMPLX
#define CMPLX(re, im) ((re) + (im) * I)
#endif

typedef enum { false, true } bool;
typedef int node;
struct nothing {};
enum side { west = 1, east = 2 };
struct node {
    node value;
    struct nothing gap;
    enum side side : 3;
};

static const double complex roots[2] = {1 + I, 2 * I};

static double jumps(int choice) {
    double sum = 0;
    switch (choice) {
    case 0:
        sum++;
        const double half = sum / 2;
        sum += half;
        break;
    case 1:
        sum += 2;
    }
    if (choice > 5) goto done;
    double pair[2] = {3};
    sum += pair[0] + pair[1];
done:
    return sum;
}

int main(void) {
    int integers[2] = {3, 5}, width = 2;
    double reals[4] = {3, 5, 7, 9}, *flat = reals, result[6] = {0};
    enum { count = sizeof reals / sizeof reals[0] };
    printf("%d %g\n", halve_integers(integers, 2), halve_reals(reals, 4));

#pragma omp target map(result) map(to : flat[:4], roots)
    {
        bool is_wide = width > 1 ? true : false;
        struct node node = {3, {}, west};
        enum side side = west;
        side <<= 1;
        result[0] = 10 * node.side++ + side + node.value + is_wide + sizeof(bool) + Slot;
        result[0] += 100 * node.side;

        char bases[4] = "ACGT", *word = is_wide ? "wide" : "narrow";
        result[1] = bases[3] + word[0];
        for (int i = 0; i < 1; i++) {
            int i = 5;
            result[1] += i;
        }

        double complex z = CMPLX(1, 2);
        result[2] = (z ? 1 : 2) + !z + __real__ z + __imag__ ~z + (double)roots[0];
        result[2] += z * conj(z);

        double(*rows)[width] = (double(*)[width])flat;
        result[3] = rows[1][1] + jumps(0) + count;
    }

#pragma omp target teams num_teams(1) map(result)
    {
        typedef struct {
            int value;
        } Cell;
        Cell cell = {3};
#pragma omp parallel for
        for (int i = 4; i < 6; i++) result[i] = cell.value + i;
    }
    for (int i = 0; i < 6; i++) printf("%g\n", result[i]);
    return 0;
}
