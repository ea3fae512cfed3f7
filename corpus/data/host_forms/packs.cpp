// The elements of a pack are firstprivate like any scalars, on the host too.
struct Box {
    int value;
    static inline int made = 1;
};

static int bump(int &x) { return ++x; }
static int bump(Box &box) { return ++box.value; }
static int get(int x) { return x; }
static int get(Box box) { return box.value; }

template <class... T> int bumped(T &&...args) {
    int sum = 0;
#pragma omp target map(from : sum)
    sum = (bump(args) + ... + 0);
    return 100 * sum + (get(args) + ... + 0);
}

template <class... T> int assigned(T... args) {
    int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < 1; i++) sum += ((args = 7) + ...);
    return 100 * sum + (args + ...);
}

// So is a static data member.
static int counted() {
    int seen = 0;
#pragma omp target map(from : seen)
    seen = bump(Box::made);
    return 10 * seen + Box::made;
}

extern "C" int packs_are_copied() {
    int one = 1;
    Box box{5};
    return bumped(one, 2) == 503 && bumped(one, box) == 807 && bumped() == 0 && assigned(1, 2) == 1403 &&
           counted() == 21;
}
