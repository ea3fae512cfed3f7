/* Atomic updates of every width, captures, comparisons and critical sections. */
#include <stdio.h>

#define N 300

static void widths(void) {
    unsigned char bytes[3] = {0, 0, 0};
    short halves[2] = {0, 0};
    int word = 0, mask = -1;
    unsigned long bits = 0;
    float quarters = 0;
    double doubling = 1;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40) \
    map(tofrom : word, mask, bits, quarters, doubling)
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        bytes[i % 3] += 1 + i % 3;
#pragma omp atomic
        halves[i % 2]--;
#pragma omp atomic update seq_cst
        word = word - i;
#pragma omp atomic
        mask &= ~(1 << i % 20);
#pragma omp atomic
        bits ^= 1ul << i % 61;
#pragma omp atomic
        quarters += 0.25;
        if (i % 10 == 0) {
#pragma omp atomic
            doubling = 2 * doubling;
        }
    }
    printf("%d %d %d %d %d %d %d %lu %g %g\n", bytes[0], bytes[1], bytes[2], halves[0], halves[1], word, mask, bits, quarters, doubling);
}

static void captures(void) {
    int taken[N] = {0}, distinct = 0;
    int next = 0;
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(16) map(tofrom : next)
    for (int i = 0; i < N; i++) {
        int ticket;
#pragma omp atomic capture
        ticket = next++;
        taken[ticket] = 1;
    }
    for (int i = 0; i < N; i++) distinct += taken[i];

    int highest = -1, owner = -1, claims = 0;
#pragma omp target teams distribute parallel for map(tofrom : highest, owner, claims)
    for (int i = 0; i < N; i++) {
        int value = i * 37 % 211, before;
#pragma omp atomic compare
        if (highest < value) { highest = value; }
#pragma omp atomic compare capture
        {
            before = owner;
            if (owner == -1) { owner = 1; }
        }
        if (before == -1) {
#pragma omp atomic
            claims++;
        }
    }
    printf("%d %d %d %d\n", distinct, highest, owner, claims);
}

static void criticals(void) {
    long sum = 0, squares = 0;
    int square;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(33) map(tofrom : sum, squares)
    for (int i = 0; i < N; i++) {
        square = i * i;
#pragma omp critical
        sum += i;
#pragma omp critical(other)
        squares += square;
    }
    printf("%ld %ld\n", sum, squares);
}

int main(void) {
    widths();
    captures();
    criticals();
    return 0;
}
