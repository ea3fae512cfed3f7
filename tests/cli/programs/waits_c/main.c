/* Each case runs four kernels, and prints how often the host has waited. It is C89. */
#include <assert.h>
#include <omp.h>
#include <setjmp.h>
#include <stdio.h>
#include "shared.h"

#define FOUR_TIMES for (i = 0; i < 4; i++)
#define TIME(t) do { if (off) t = omp_get_wtime(); } while (0)

static jmp_buf back;
static volatile int flag;

static double timed(void)
{
    double start = omp_get_wtime();
    bump();
    {
        double end = omp_get_wtime();
        return end - start;
    }
}

static void leap(void)
{
    bump();
    longjmp(back, 1);
}

int main(void)
{
    static int i;
    static double t;
    int (*pointed)(void) = bump;
#pragma omp target enter data map(to: a)
    bump();
    report(".");

    steps(4);
    report("other file.");
    FOUR_TIMES {
        int n = bump() + twice(i);
        assert(n > 0);
        if (off) t = omp_get_wtime();
        else if (n < 0) puts("never");
        switch (n) {
        case 0: puts("never"); /* fall through */
        case 1: goto late;
        }
        continue;
    late:
        puts("never");
    }
    report("quiet.");

    FOUR_TIMES t += timed();
    report("clock.");
    FOUR_TIMES { bump(); TIME(t); }
    report("macro.");
    FOUR_TIMES flag = bump();
    report("volatile.");
    FOUR_TIMES pointed();
    report("pointer.");
    FOUR_TIMES if (!setjmp(back)) leap();
    report("longjmp.");
    FOUR_TIMES {
        bump();
        if (i >= 0)
#pragma omp parallel num_threads(2)
            flag = 0;
    }
    report("threads.");
    call_back();
    report("callback.");
    FOUR_TIMES {
        int *p = a;
        bump();
#pragma omp target data use_device_ptr(p)
        if (peek(p) != 38 + i) puts("the library saw an old value");
    }
    report("library.");
    bump();
    return 0;
}
