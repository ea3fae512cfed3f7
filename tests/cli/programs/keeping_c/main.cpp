// Time loops with no data region. Each prints a sum, and how many arrays it has sent and fetched.
#include <dlfcn.h>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

const int n = 4096, steps = 8;
double global[n];
struct { double *p, values[n]; } holder;

static void report(const char *name, const double *a) {
    static long before[2];
    auto counter = (long (*)(const char *))dlsym(dlopen("libcuda.so", RTLD_LAZY), "rex_sim_counter");
    printf("%s %.0f", name, std::accumulate(a, a + n, 0.0));
    for (int way = 0; way < 2; way++) {
        long bytes = counter(way ? "bytes_to_host" : "bytes_to_device");
        printf(" %ld", (bytes - before[way]) / long(n * sizeof(double)));
        before[way] = bytes;
    }
    puts("");
}

static void advance(const double *from, double *to) {
#pragma omp target teams distribute parallel for map(to: from[:n]) map(from: to[:n])
    for (int i = 0; i < n; i++) to[i] = from[(i + 1) % n] + 1;
}

static void add(double *a, const double &amount) {
#pragma omp target teams distribute parallel for map(a[:n]) firstprivate(amount)
    for (int i = 0; i < n; i++) a[i] += amount;
}

struct Solver {
    double *u, time;
    void step() {
#pragma omp target teams distribute parallel for map(u[:n])
        for (int i = 0; i < n; i++) u[i] += time;
        time++;
    }
    void run() {
        for (int t = 0; t < steps; t++) step();
    }
};

struct Doubler {
    double x;
    void run(double *a) {
        for (int t = 0; t < steps; t++) {
#pragma omp target map(a[:n])
            a[0] += 1, a[1] += a[0];
            x *= 2;
        }
    }
};

int main() {
    std::vector<double> u(n), v(n);
    for (int t = 0; t < steps; t++) {
        advance(u.data(), v.data());
        std::swap(u, v);
    }
    report("swapped", u.data());

    double history[steps * 100], *a = u.data(), *alias = a + 5;
    for (int t = 0; t < steps; t++) {
        double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
        for (int i = 0; i < n; i++) sum += ++global[i];
        history[t] = sum;
    }
    global[0] += history[steps - 1];
    report("global", global);

    Solver solver = {a, 0};
    solver.run();
    report("method", a);

    for (int t = 0; t < steps; t++) {
        add(a, 1);
        if (t == 3) *alias *= 2;
    }
    report("alias", a);

    for (int t = 0; t < steps; t++) add(a, *alias / *alias + (a[7] > 60 + t));
    report("read", a);

    for (int t = 0; t < 3; t++) add(a, a[1]);
    report("reference", a);

    // The allocator gives the same address again.
    for (int t = 0; t < steps; t++) {
        double *fresh = (double *)calloc(n, sizeof(double));
        add(fresh, t);
        advance(fresh, a);
        free(fresh);
    }
    report("freed", a);

    // A pointer is attached in an item that stays.
    holder.p = a;
    for (int t = 0; t < 3; t++) {
#pragma omp target map(holder) map(holder.p[:n])
        holder.p[1]++;
#pragma omp target map(holder)
        holder.values[2]++;
    }
    report(holder.p == a ? "attached" : "lost", a);

    // The object lies in the array that is mapped.
    (new (a) Doubler{1})->run(a);
    report("inside", a);
}
