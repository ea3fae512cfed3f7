#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Prints a digest of an array of whole numbers, which no order of additions changes. */
#define SHOW(array, count)                                                                         \
    do {                                                                                           \
        unsigned long digest = 0;                                                                  \
        for (int at = 0; at < (count); at++) digest = digest * 31 + (long)(array)[at];             \
        printf("%s %lx\n", #array, digest);                                                        \
    } while (0)

void histograms(int n, const int *x);
void criticals(int n, const int *x);
