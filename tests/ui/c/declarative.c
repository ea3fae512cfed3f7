int g;
#pragma omp end declare target
#pragma omp declare target local(g)
#pragma omp declare mapper(int i) map(i)

struct List { int n; struct List *next; };
#pragma omp declare mapper(struct List l) map(l.n)
#pragma omp declare mapper(struct List l) map(l)
#pragma omp declare mapper(deep: struct List l) map(l.n) map(mapper(deep), to: l.next[0:1])

void f(struct List list) {
    int automatic;
#pragma omp declare target enter(automatic)
#pragma omp target enter data map(mapper(deep), to: list)
}

#pragma omp begin declare variant match(device = {kind(gpu)})
#pragma omp end declare variant

#pragma omp begin declare target
