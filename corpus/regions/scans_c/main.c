/* Scans. The expected text is the serial build's, and is kept because clang's own build crashes. */
#include <stdio.h>

#define SHOW(array, count)                                                                         \
    for (long at = 0, sum = 0; at <= (count); at++)                                                \
        if (at < (count)) sum = (sum * 7 + (long)(array)[at]) % 1000003;                           \
        else printf(#array " %ld\n", sum)

/* x -> a x + b. Composing these does not commute. */
typedef struct { unsigned a, b; } Map;
#pragma omp declare reduction(then : Map : omp_out = (Map){omp_out.a * omp_in.a, omp_out.b * omp_in.a + omp_in.b}) \
    initializer(omp_priv = {1, 0})

int main(void) {
    const int n = 3001;
    static int x[40000];
    for (unsigned i = 0; i < 40000; i++) x[i] = i * i * 2654435761u >> 12;
    static double sums[40000];
    static unsigned before[40000];
    const int sizes[] = {0, 1, 70, 2048, 35000};
    for (int k = 0; k < 5; k++) {
        int m = sizes[k], last = -1;
        double sum = 5;
        Map map = {3, 4};
#pragma omp target map(to : x[:m]) map(tofrom : sum, map)
#pragma omp parallel for reduction(inscan, + : sum) reduction(inscan, then : map)
        for (int i = 0; i < m; i++) {
            const int v = x[i];
            sum += v;
            map = (Map){map.a * (v | 1), map.b * (v | 1) + i};
#pragma omp scan inclusive(sum, map)
            sums[i] = sum - v;
            before[i] = map.b;
        }
        SHOW(sums, m); SHOW(before, m); SHOW(&sum, 1); SHOW(&map.b, 1);
        if (m == 0 || m > n) continue;

        int top = 9;
#pragma omp target map(to : x[:2 * m]) map(tofrom : top, last)
#pragma omp parallel for simd reduction(inscan, max : top) lastprivate(last)
        for (int i = 2 * m - 1; i >= 0; i--) {
            before[i] = top;
            last = 3 * i + 7;
#pragma omp scan exclusive(top)
            if (x[i] - 99 * i > top) top = x[i] - 99 * i;
        }
        SHOW(before, 2 * m); SHOW(&top, 1); SHOW(&last, 1);
    }

    /* One for each team, on a team that ends inside a warp. */
#pragma omp target teams distribute map(to : x[:n])
    for (int j = 0; j < 3; j++) {
        int odd = j;
#pragma omp parallel for reduction(inscan, + : odd) num_threads(45 - 22 * j)
        for (int i = 0; i < 200; i++) {
            before[200 * j + i] = odd;
#pragma omp scan exclusive(odd)
            odd += x[i] % 2;
        }
        sums[j] = odd;
    }
    SHOW(before, 600); SHOW(sums, 3);

    /* Its input depends on the other phase, so it keeps its order. */
    unsigned running = 1;
#pragma omp target
#pragma omp parallel for reduction(inscan, + : running)
    for (int i = 0; i < 100; i++) {
        unsigned old = before[i];
        before[i] = running;
#pragma omp scan exclusive(running)
        running += old;
    }
    SHOW(before, 100);
}
