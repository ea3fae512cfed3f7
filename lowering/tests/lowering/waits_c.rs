//! Where C and C++ wait, and where they claim that the host leaves storage alone.

use rex_ir::Language::{self, C, Cxx};
use rex_ir::plan::Call;

use crate::support::lower_c;

/// Lines are separated by `|`, and `K` and `M` stand for kernels. After ` ! `, a line lists the calls that
/// it gets, which for a construct are those before it and its own. `None` if they are right.
fn mistakes(language: Language, text: &str, is_shown: fn(&Call) -> bool) -> Option<String> {
    let lines = Vec::from_iter(text.split(['|', '\n']).map(str::trim));
    let parts = lines.iter().map(|line| line.split_once(" ! ").unwrap_or((line, "")));
    let (mut source, mut starts) = (String::new(), Vec::new());
    for (line, _) in parts.clone() {
        starts.push(source.len() as u32);
        source += match line {
            "K" => "#pragma omp target\n;",
            "M" => "#pragma omp target map(a[:n])\na[1]++;",
            _ => line,
        };
        source += "\n";
    }
    let lowered = lower_c(language, &source, Default::default());
    assert!(!lowered.diagnostics.iter().any(|it| it.is_error()), "{:#?}", lowered.diagnostics);
    let (plan, mut found) = (&lowered.plan, vec![Vec::new(); lines.len()]);
    let flow = &plan.unit.host_flow;
    let points = plan.insertions.iter().map(|it| (flow[it.point].span, &it.calls));
    let region = |index: usize| plan.unit.regions[index].construct.directive.span;
    let firsts = plan.sites.iter().map(|it| &plan.operations[it.inclusions[0].start]);
    for (span, calls) in points.chain(firsts.map(|it| (region(it.region), &it.calls))) {
        let name = |call: &Call| match call {
            Call::Waiting(waiting) => format!("{waiting:?}").to_lowercase(),
            Call::Cache { routine, array, claim } => match &*flow[*routine].arrays[array].name {
                "" => format!("{claim:?}").to_lowercase(),
                name => format!("spare:{name}"),
            },
            _ => String::new(),
        };
        let line = starts.partition_point(|start| *start <= span.start) - 1;
        found[line].extend(calls.iter().filter(|it| is_shown(it)).map(name));
    }
    let wrong = parts.zip(found).filter(|((_, expected), found)| *expected != found.join(" "));
    let wrong = Vec::from_iter(wrong.map(|it| format!("{it:?}\n")));
    (!wrong.is_empty()).then(|| wrong.concat())
}

#[track_caller]
fn check_waits(language: Language, text: &str) {
    let found = mistakes(language, text, |it| matches!(it, Call::Waiting(_)));
    assert!(found.is_none(), "{}", found.unwrap_or_default());
}

#[track_caller]
fn check_claims(language: Language, text: &str) {
    let found = mistakes(language, text, |it| matches!(it, Call::Cache { .. }));
    assert!(found.is_none(), "{}", found.unwrap_or_default());
}

/// A function for each line of `statements`, which stands for the `$` of a pattern.
fn each(pattern: &str, statements: &str) -> String {
    let function = |(index, it): (usize, &str)| {
        format!("\nvoid f{}_{index}{}", statements.len(), pattern.replace('$', it.trim()))
    };
    statements.split(['|', '\n']).enumerate().map(function).collect()
}

const LOUD: &str = "() { ! enter | K ! queue | $ ! wait | }";
const QUIET: &str = "() { ! enter | K ! queue | $ | }";

const C_PRELUDE: &str = "#include <assert.h> | #include <math.h> | #include <omp.h>
    #include <stdatomic.h> | #include <stdio.h> | #include <stdlib.h> | #include <string.h>
    double x, *p; int i; char text[9]; volatile int flag; _Atomic int count; void (*pointed)(void);
    struct { volatile int f; } *s; void unseen(void); void end(int *);
    static void loud(void) { puts(text); } | void indirect(void) { loud(); }
    int quiet(int n) { return n ? quiet(n - 1) : sqrt(x); }
    __attribute__((weak)) void replaceable(void) {}";

#[test]
fn c_waits_before_whatever_reveals() {
    let loud =
        "x = omp_get_wtime(); | printf(\"a\"); | unseen(); | loud(); | indirect(); | pointed();
        replaceable(); | i = flag; | flag = 1; | s->f++; | count++; | exit(0); | qsort(p, 1, 8, 0);
        i = __atomic_load_n(&i, 0); | __sync_fetch_and_add(&i, 1); | i = __builtin_ia32_rdtsc();
        __asm__(\"rdtsc\"); | omp_target_free(p, 0); | x = i ? 0 : omp_get_wtime();
        i = ({ loud(); 1; }); | int v[printf(\"a\")]; | #pragma omp barrier | #pragma omp taskwait";
    let quiet = "x = sqrt(x) + fabs(x) + isnan(x); | quiet(3); | p = malloc(8); free(p);
        memset(p, 0, strlen(text)); | snprintf(text, 9, \"%d\", rand()); | assert(i > 0);
        if (!p) abort(); | i = omp_get_thread_num(); | for (i = 0; i < 9; i++) p[i] = 0;";
    check_waits(C, &[C_PRELUDE, &each(LOUD, loud), &each(QUIET, quiet)].concat());
}

#[test]
fn a_wait_stands_at_the_last_place_that_can_take_it() {
    let cases = "void a() { ! enter | K ! queue | if (i) | loud(); ! wait | else | if (unseen(), i) ; ! wait | }
        void b() { ! enter | K ! queue | switch (i) { | case 1: | loud(); ! wait | default: ; } | }
        void c() { ! enter | K ! queue | if (i) goto out; | return; | out: | loud(); ! wait | }
        void d() { ! enter | while (omp_get_wtime() < x) { ! wait | K ! queue | } ! wait | }
        void e() { ! enter | K ! queue | { | double t = omp_get_wtime(); ! wait | } | }
        #define CHECK(it) do { if (it) loud(); } while (0)
        void f() { ! enter | K ! queue | CHECK(i); ! wait | }
        #define TWO i++; loud()
        void g() { ! enter | K ! queue | if (i) ! wait | TWO; | }
        void h() { ! enter | K ! queue | i++; ! wait | #pragma GCC ivdep | while (flag) i++; | }
        void j() { ! enter | K ! queue | { int k __attribute__((cleanup(end))); | } ! wait | }
        void k() { ! enter | #pragma omp parallel ! wait | { | K | loud(); | } | }
        void l() { ! enter | for (i = 0; i < 9; i++) { | a(); | b(); | } | loud(); ! wait | a(); ! expect | }
        void m() { ! enter | x = (a(), omp_get_wtime()); ! wait | }
        void n() { | void *to = &&out; | K ! queue | goto *to; ! wait | out: loud(); | }";
    check_waits(C, &format!("{C_PRELUDE}\n{cases}"));
}

const CXX_PRELUDE: &str = "#include <algorithm> | #include <array> | #include <atomic>
    #include <chrono> | #include <cmath> | #include <complex> | #include <iostream>
    #include <memory> | #include <vector>
    int loud(); double x, y, *p, *q; std::vector<double> v, w; std::atomic<int> count;
    std::unique_ptr<double[]> u; std::array<int, 3> dims; std::complex<double> z;
    struct Plain { double x = 1; Plain() {} ~Plain() {} double get() const { return x; } } plain;
    struct Starts { Starts() { loud(); } }; | struct Holds { Starts s; };
    struct Field { int i = loud(); }; | struct Copies { Copies(); Copies(const Copies &); } copies;
    struct Ends { ~Ends() { loud(); } }; | struct Derived : Ends {} *derived;
    struct Converts { operator double() { return loud(); } } converts;
    struct Base { virtual void act() {} } *base; | struct Less {} less;
    bool operator<(Less, Less) { return loud(); } | void defaulted(int = loud()) {}
    struct Range { int *begin() { loud(); return 0; } int *end() { return 0; } } range;
    template <class T> T twice(T it) { return it + it; } | thread_local int lazy = loud();";

#[test]
fn cxx_waits_before_calls_that_are_not_written() {
    let loud = "Starts s; | Holds h; | Field f; | Starts all[2] = {}; | Ends(); | delete derived;
        x = converts; | double d[] = {converts}; | base->act(); | std::min(less, less); | defaulted();
        for (int it : range) x = it; | x = lazy; | static int once = loud(); | throw 1; | count++;
        v.at(1); | v.resize(9); | p = new double; | std::cout << x; | auto g = [c = copies] {};
        std::chrono::steady_clock::now(); | auto [a, b, c] = dims; | (void)[] { loud(); }();";
    let quiet = "x = v[0] + v.size() + *v.data() + u[1] + dims[2]; | std::swap(p, q); | v.swap(w);
        std::swap(v, w); | x = std::min(x, std::abs(y)) + std::sqrt(x); | z = z * z + 1.0;
        Plain it = plain; x = it.get(); | x = twice(x) + twice(1); | for (double it : v) x += it;
        std::fill(v.begin(), v.end(), 0.0); | delete[] p; | [&] { x++; }();
        switch (dims[0]) { case 1: [[fallthrough]]; default: ; }";
    let scopes = "\nvoid a() { ! enter | { | Derived d; ! wait | K ! queue | if (x) | return; ! wait | } ! wait | }
        void b(std::unique_ptr<Ends> &it) { ! enter | K ! queue | it.reset(); ! wait | }
        void c() { ! enter | try { ! wait | K ! queue | loud(); ! wait | K ! queue | } catch (int) { loud(); } | }";
    check_waits(Cxx, &[CXX_PRELUDE, &each(LOUD, loud), &each(QUIET, quiet), scopes].concat());
}

#[test]
fn one_text_serves_all_instantiations() {
    let text = "int loud(); struct Loud { void operator++() { loud(); } };
        template <class T> void step(T it) { ! enter | K ! queue | ++it; ! wait | K ! queue | }
        template <class T> void calm(T it) { ! enter | K ! queue
        if constexpr (sizeof(T) > 8) loud(); else ++it; | }
        template <class T> struct Solver { | void step() { ! enter | K ! queue | }
        void run() { ! enter | for (int i = 0; i < 9; i++) step(); | } | };
        void f() { ! enter | step(1); | step(Loud()); | calm(1); | calm(1.0); | Solver<int>().run();
        auto g = [] { ! enter | K ! queue | }; | g(); | loud(); ! wait | }
        template <class T> void unseen(T it) { | f(); | ++it; | }
        struct Functor { template <class T> void operator()(T it) { unseen(it); } };
        void h() { Functor()(1); }
        struct Made { int i = loud(); Made() { | K ! queue | } ! wait | };
        void m() { Made(); }
        void n() { | auto next = [](int it) { if (it < 0) f(); return it; }; | static_assert(next(1)); | }";
    check_waits(Cxx, text);
}

/// A time loop, in which the host does something else too.
const STEPS: &str = "(double *a, double *b, int n) { | for (int t = 0; t < n; t++) {";

#[test]
fn storage_is_claimed_until_the_host_may_touch_any() {
    let pattern = |claim| format!("{STEPS} | M ! untouched | $ ! {claim} | }} | }} ! released");
    let untouched = format!("{STEPS} | M ! untouched | $ | }} | }} ! released");
    let prelude = "#include <stdio.h> | #include <stdlib.h> | #include <string.h> | void unseen(void);
        FILE *stream; double x, large[99], *p; struct S { int n; double *p; } s; void bump(struct S *s) { s->n++; }
        double first(double *a) { return a[0]; } | void swap(double **a) { p = *a; *a = 0; }";
    let free = "x += t; | s.n++; bump(&s); | swap(&b); | bump(0); | printf(\"%d\", t); | p = b; b = a; a = p;
        double own[99]; own[t] = x; | double *own = malloc(n); own[t] = x; free(own);";
    let reads = "x = b[0]; | x = large[1]; | x = first(b); | fwrite(b, 8, 1, stdout); | x = *s.p;";
    let writes =
        "b[0] = 1; | large[t]++; | *(0 + b) = 1; | fputs(\"a\", stream); | *((char *)0 + t) = 1; | memset(b, 0, 8); | unseen(); | free(p); | fread(p, 8, 1, stdin);
        bump((struct S *)p); | double own[99]; p = own; own[0] = 1;";
    let written = format!("{STEPS} | M | $ | }} | }}");
    let sometimes = format!(
        "{STEPS} | M ! untouched | if (t) {{ | b[0] = 1; ! released | }} | }} | }} ! released"
    );
    let parts = [each(&untouched, free), each(&pattern("onlyread"), reads), each(&written, writes)];
    check_claims(C, &format!("{prelude}{}\nvoid g{sometimes}", parts.concat()));
}

#[test]
fn an_object_that_the_host_uses_is_left_out_of_a_claim() {
    let text = "#include <iostream> | #include <vector>
        struct Solver { double *a, time; int n;
        void step() { | M | time++; | }
        void run() { | for (int t = 0; t < 9; t++) | step(); ! untouched spare:this | } ! released | };
        void f(Solver *all, int n) { | Solver own;
        for (int t = 0; t < n; t++) | own.step(); ! untouched
        for (int t = 0; t < n; t++) | all[t].step(); ! released | } ! released
        void g(int n) { | std::vector<double> u(n), v(n); | for (int t = 0; t < n; t++) {
        double *a = u.data(); | M ! untouched | std::swap(u, v); | std::cout << t << std::endl; | }
        } ! released
        double large[99]; struct Probe { double x = large[0]; }; void peek(double = large[0]) {}
        struct Plain { int m = 2, k = -m * 2; double *p = nullptr; }; void pass(double = 1e3) {}
        void member(double *a, int n) { | for (int t = 0; t < n; t++) { | M | Probe it; | } | }
        void argument(double *a, int n) { | for (int t = 0; t < n; t++) { | M | peek(); | } | }
        void neither(double *a, int n) { | for (int t = 0; t < n; t++) { | M ! untouched
        Plain it; pass(); | } | } ! released
        void h(double *a, int n, double &first, int *last) { | for (int t = 0; t < n; t++) {
        #pragma omp target teams distribute parallel for map(a[:n]) ! onlyread
        for (int i = 0; i < last[1]; i++) a[i] = first; | } | } ! released";
    check_claims(Cxx, text);
}
