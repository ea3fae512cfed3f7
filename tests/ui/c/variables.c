_Thread_local int mine;
double table[100000];
int kept;
#pragma omp declare target enter(kept)

double lookup(int i) { return table[i]; }

void f(int *a, int n, int sum) {
#pragma omp target
    a[0] = mine;
#pragma omp target
    a[0] = lookup(n);
#pragma omp target map(to: kept)
    a[0] = kept;
#pragma omp target
    sum = a[0];
#pragma omp target defaultmap(none)
    a[0] = 0;
#pragma omp target parallel default(none)
    a[0] = 0;
#pragma omp target
    {
        static int calls;
#pragma omp parallel
        calls++;
    }
#pragma omp target
    {
        int *pair = (int[]){1, 2};
#pragma omp parallel
        a[0] = pair[0];
    }
    a[1] = sum;
    static int local;
#pragma omp declare target enter(local)
#pragma omp target
    a[0] = local;
}
