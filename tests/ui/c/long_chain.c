// Each function calls the one before it.
#define ONE(p, q) void p(void) { q(); }
#define EIGHT(step, p, q) step(p##1, q) step(p##2, p##1) step(p##3, p##2) step(p##4, p##3) \
    step(p##5, p##4) step(p##6, p##5) step(p##7, p##6) step(p, p##7)
#define FEW(p, q) ONE(p##a, q) ONE(p##b, p##a) ONE(p##c, p##b) ONE(p, p##c)
#define MORE(p, q) FEW(p##e, q) FEW(p##f, p##e) FEW(p##g, p##f) FEW(p, p##g)
#define MANY(p, q) MORE(p##h, q) MORE(p##i, p##h) MORE(p##j, p##i) MORE(p, p##j)
void last(void) {}
EIGHT(MANY, first, last)

void start(void) {
#pragma omp target
    first();
}
