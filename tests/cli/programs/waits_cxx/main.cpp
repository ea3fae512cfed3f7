// Each case runs four kernels, and prints how often the host has waited.
#include <algorithm>
#include <chrono>
#include "solver.hpp"

extern "C" void report(const char *name);
extern "C" void call_back();

static Solver<float> *solver;
extern "C" void bump() { solver->bump(); }

struct Timer {
    ~Timer() { std::chrono::steady_clock::now(); }
};

template <class F> void four_times(F work) {
    for (int i = 0; i < 4; i++) work();
}

static void fail() {
    bump();
    throw 1;
}

int main() {
    solver = new Solver<float>;
    Solver<int> other;
    bump();
    report(".");

    solver->steps(2);
    other.steps(2);
    report("methods.");
    std::vector<double> u(4), v(4);
    four_times([&] {
        bump();
        u[0] = std::max(u[1], v[0]);
        std::swap(u, v);
    });
    report("lambda.");

    four_times([] { Timer timer; bump(); });
    report("destructor.");
    std::for_each(u.begin(), u.end(), [](double) { bump(); });
    report("algorithm.");
    for (int i = 0; i < 2; i++) {
        try {
            fail();
        } catch (int) {
        }
        [[maybe_unused]] void (*pointed)() = bump;
        pointed();
    }
    report("exception.");
    call_back();
    report("callback.");
    bump();
}
