#include <omp.h>

struct Pair { int x, y; };

void unsupported(int *a, int n, omp_allocator_handle_t allocator, int traits) {
#pragma omp target parallel
    {
#pragma omp cancel parallel
    }
#pragma omp target
#pragma omp task detach(n)
    a[0] = 0;
#pragma omp target
    {
#pragma omp acme turbo
    }
#pragma omp target uses_allocators(traits(traits): allocator)
    a[0] = 0;
#pragma omp target
    a[0] = omp_get_num_devices();
}

void in_order(int *a) {
#pragma omp ordered
    a[0] = 0;
}

void loops(int *a, int n, int last, struct Pair pair, int **rows) {
#pragma omp target parallel for ordered
    for (int i = 0; i < n; i++) in_order(a);
#pragma omp target parallel for lastprivate(conditional: last) map(last)
    for (int i = 0; i < n; i++) if (a[i]) last = i;
#pragma omp target teams distribute lastprivate(conditional: last)
    for (int i = 0; i < n; i++) if (a[i]) last = i;
#pragma omp target
#pragma omp taskloop grainsize(2) firstprivate(last)
    for (int i = 0; i < n; i++) a[i] = last++;
#pragma omp target parallel reduction(+: pair.x)
    pair.x++;
#pragma omp target parallel reduction(merge: pair)
    pair.x++;
#pragma omp target parallel reduction(+: rows[0:2][0:2])
    rows[0][0]++;
}

void synchronisation(int *a, int n, int t, int *p) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
#pragma omp critical
        p++;
    }
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
        if (a[i]) t = i;
#pragma omp flush
        a[i] = t;
    }
}

void around_directives(int *a, int n) {
#pragma omp target
    switch (n) {
        if (a[0]) {
        case 1:
#pragma omp parallel
            a[1] = 0;
        }
    }
#pragma omp target
    a[0] = ({
#pragma omp parallel
        a[1] = 0;
        1;
    });
}
