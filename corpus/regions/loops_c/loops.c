/* Canonical loops of every form, and the clauses that shape them. */
#include <limits.h>
#include <stdio.h>

#define N 200

static int hits[N];

/* Prints which elements were visited how often, and clears them. */
static void report(const char *name) {
    unsigned long sum = 0;
    for (int i = 0; i < N; i++) {
        sum = sum * 31 + hits[i];
        hits[i] = 0;
    }
    printf("%-18s %lu\n", name, sum);
}

static void forms(int n, int step) {
#pragma omp target teams distribute parallel for
    for (int i = n - 1; i >= 0; i -= step) hits[i] += i;
    report("down by a step");

#pragma omp target teams distribute parallel for
    for (unsigned char c = 150; c != 4; c--) hits[c] += 1;
    report("!=");

#pragma omp target teams distribute parallel for
    for (int i = INT_MAX - 5; i < INT_MAX; i++) hits[INT_MAX - i] += 1;
    report("up to INT_MAX");

#pragma omp target teams distribute parallel for
    for (long i = -(1L << 40); i < 1L << 40; i += 1L << 35) hits[(i >> 35) + 32] += 1;
    report("wide steps");

#pragma omp target teams distribute parallel for schedule(dynamic)
    for (size_t i = n; i > 0; i--) hits[i - 1] += 2;
    report("unsigned down");

#pragma omp target teams distribute parallel for
    for (int i = n; i < step; i++) hits[0] += 1;
    report("zero trips");

#pragma omp target teams distribute parallel for
    for (int *p = hits + 3; p < hits + n; p += 7) *p += 5;
    report("pointer");
}

static void nests(int rows, int columns) {
    int i, j, t;
#pragma omp target teams distribute parallel for collapse(2)
    for (i = 0; i < rows; i++)
        for (j = 0; j < columns; j++) {
            t = i * columns + j; /* a temporary that no clause names */
            if (t % 5 == 0) continue;
            hits[t] += t;
        }
    report("collapse(2)");

#pragma omp target teams loop collapse(5)
    for (int a = 0; a < 2; a++)
        for (int b = 3; b > 0; b--)
            for (int c = 0; c < 4; c += 2)
                for (int d = 1; d <= 3; d++)
                    for (int e = 0; e < 5; e++)
                        hits[(((a * 3 + b - 1) * 2 + c / 2) * 3 + d - 1) * 5 + e] += a + b + c + d;
    report("collapse(5)");

#pragma omp target teams distribute parallel for collapse(2)
    for (int a = 0; a < rows; a++)
        for (int b = a; b < columns; b++) hits[a * columns + b] += 1;
    report("triangle");

#pragma omp target teams distribute parallel for collapse(2) num_teams(6) num_threads(35)
    for (i = 0; i < rows; i++)
        for (j = 0; j < columns; j++) hits[i * columns + j] += i - j;
    report("the user's grid");
}

static void schedules(int n, int chunk) {
#pragma omp target teams distribute parallel for schedule(static, chunk) num_teams(3) thread_limit(5)
    for (int i = 0; i < n; i++) hits[i] += i;
    report("static chunks");

#pragma omp target teams distribute parallel for dist_schedule(static, 16) schedule(static) collapse(2)
    for (int i = 0; i < 9; i++)
        for (int j = 0; j < 11; j++) hits[i * 11 + j] += j;
    report("both schedules");

#pragma omp target teams distribute dist_schedule(static) num_teams(7)
    for (int i = 0; i < n; i += 2) hits[i] += 3;
    report("teams only");
}

static void last_values(int n) {
    int i = -1, j = -1, last = -1, pair[2] = {0, 0};
#pragma omp target teams distribute parallel for collapse(2) lastprivate(i, j, last, pair) \
    map(tofrom : i, j, last)
    for (i = 0; i < n; i += 3)
        for (j = 10; j > 0; j -= 4) {
            last = i * j;
            pair[0] = i;
            pair[1] = j;
        }
    printf("lastprivate        %d %d %d %d %d\n", i, j, last, pair[0], pair[1]);

    int at = 4;
#pragma omp target parallel for linear(at : 3) map(tofrom : at)
    for (int k = 0; k < 50; k++) {
        hits[at] += k;
        at += 3;
    }
    printf("linear             %d\n", at);
    report("linear");

    int next = 0;
#pragma omp target parallel for ordered schedule(static, 2) num_threads(9) map(tofrom : next)
    for (int k = 0; k < 60; k++) {
        if (k % 7 == 0) continue;
#pragma omp ordered
        hits[next++] = k;
    }
    report("ordered");
}

/* One thread runs each of these. */
static void in_order(int n) {
    int i = 0, j = 0, found = -1, running = 0;
#pragma omp target parallel for collapse(2) lastprivate(i, j) map(tofrom : i, j)
    for (i = 0; i < n; i++)
        for (j = i; j < n + 2; j++) hits[i + j] += 1;

#pragma omp target parallel for lastprivate(conditional : found) map(tofrom : found)
    for (int k = 0; k < N; k++)
        if (hits[k] == 3) found = k;

#pragma omp target map(tofrom : running)
#pragma omp parallel for reduction(inscan, + : running)
    for (int k = 0; k < N; k++) {
        running += hits[k];
#pragma omp scan inclusive(running)
        hits[k] = running;
    }
    printf("in order           %d %d %d %d\n", i, j, found, running);
    report("scan");
}

int main(void) {
    forms(N, 3);
    nests(11, 17);
    schedules(N, 4);
    last_values(100);
    in_order(9);
    return 0;
}
