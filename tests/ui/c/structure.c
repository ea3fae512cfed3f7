void body(int n) {
    if (n)
#pragma omp target update to(n)
    ;
}

void loops(int n, int *a) {
#pragma omp target parallel for
    while (n) n--;
#pragma omp target parallel for collapse(2)
    for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target parallel for collapse(n)
    for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target parallel for collapse(65)
    for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target parallel for collapse(2) ordered(1)
    for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target parallel for
    for (int i = 0; i < n; i++) break;
#pragma omp target parallel for
    for (; n < 9; n++) a[n] = 0;
#pragma omp target parallel for
    for (float x = 0; x < 1; x++) a[0] = 0;
#pragma omp target parallel for
    for (int i = 0; a[i]; i++) a[i] = 0;
#pragma omp target parallel for
    for (int i = 1; i < n; i *= 2) a[i] = 0;
}

void nesting(int n, int *a) {
#pragma omp target
    return;
#pragma omp target teams
#pragma omp for
    for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target parallel
#pragma omp distribute
    for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target parallel
#pragma omp scan inclusive(n)
    ;
#pragma omp target parallel for
    for (int i = 0; i < n; i++)
#pragma omp ordered
        a[i] = 0;
#pragma omp target simd
    for (int i = 0; i < n; i++)
#pragma omp critical
        a[i] = 0;
#pragma omp target teams loop
    for (int i = 0; i < n; i++)
#pragma omp critical
        a[i] = 0;
#pragma omp target parallel
    {
#pragma omp cancel for
    }
#pragma omp target parallel
#pragma omp sections
    a[0] = 0;
#pragma omp target parallel
#pragma omp atomic
    a[0] = n;
}

#define TWO(a) a[0] = 0; a[1] = 1;
void macro(int *a) {
#pragma omp target
    TWO(a)
}
