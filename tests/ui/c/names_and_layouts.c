int total;

#pragma pack(push, 2)
struct mixed {
    int aligned_member __attribute__((aligned(16)));
};
#pragma pack(pop)

void f(int *a, int total, struct mixed mixed) {
#pragma omp target
    {
        extern int total;
        a[0] = total;
    }
#pragma omp target
    a[0] = mixed.aligned_member;
#pragma omp target teams
    switch ((__int128)total) {
    case (__int128)1 << 100:
#pragma omp parallel
        a[0] = 1;
    }
}
