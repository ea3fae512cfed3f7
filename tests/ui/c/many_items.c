#define X4(p, m) m(p##a) m(p##b) m(p##c) m(p##d)
#define X16(p, m) X4(p##a, m) X4(p##b, m) X4(p##c, m) X4(p##d, m)
#define X64(p, m) X16(p##a, m) X16(p##b, m) X16(p##c, m) X16(p##d, m)
#define X256(m) X64(va, m) X64(vb, m) X64(vc, m) X64(vd, m)
#define ITEM(name) name,
#define STEP(name) name++;

void reductions(void) {
    int X256(ITEM) last;
#pragma omp target teams reduction(+: X256(ITEM) last)
    { X256(STEP) last++; }
}

struct Inner { int X256(ITEM) last; };
#define MEMBER(name) s.name,
#pragma omp declare mapper(struct Inner s) map(X256(MEMBER) s.last)
struct Outer { struct Inner X256(ITEM) last; };

void mappers(struct Outer outer) {
#pragma omp target enter data map(to: outer)
}
