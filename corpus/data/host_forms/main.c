/* Directives that the host compiler may not know, or gets wrong, on the device and on the host. */
#include <omp.h>
#include <stdio.h>

#define num_threads 3
#define single 1
enum { N = 64 };
static int wrong;
#define CHECK(holds) (wrong += !(holds) && printf("line %d\n", __LINE__))

static void column(int *t, int *largest) {
  int own = 0;
#pragma omp loop bind(parallel) reduction(+ : own)
  for (int k = 0; k < N; k++) own += t[k] += k;
#pragma omp assume no_openmp_routines
  {
#pragma omp atomic compare
    if (*largest < own) { *largest = own; }
  }
}

static void loops(void) {
  double moments[3] = {0};
#pragma omp target map(moments)
#pragma omp parallel for reduction(+ : moments[0], moments[2])
  for (int i = 0; i < 10; i++) moments[0] += 1, moments[2] += i;
  CHECK(moments[0] == 10 && moments[1] == 0 && moments[2] == 45);

  int passes = 0, j = -1, last = 0, t[4][N] = {{0}}, largest = 0;
#pragma omp target teams distribute parallel for reduction(+ : passes) order(reproducible : concurrent)
  for (unsigned u = -3; u != 4; u++) passes++;
  CHECK(passes == 7);

#pragma omp target teams loop map(t, largest)
  for (int b = 0; b < 4; b++) column(t[b], &largest);
  CHECK(t[3][9] == 9 && largest == N * (N - 1) / 2);

#pragma omp target teams loop map(t)
  for (int b = 0; b < 4; b++) {
#pragma omp loop bind(parallel) private(last)
    for (j = 0; j < N; j++) last = j, t[b][j] += last;
  }
  CHECK(t[2][9] == 18 && j == -1 && last == 0);

#pragma omp target parallel for map(t, last) lastprivate(conditional : last)
#pragma omp unroll partial(2)
  for (int i = 0; i < N; i++)
    if (t[0][i] < 20) last = i;
  CHECK(last == 9);

#pragma omp target teams distribute parallel for simd collapse(2) map(t)
  for (int b = 0; b < 4; b++) {
    int base = 100 * b;
    for (j = 0; j < N; j++) t[b][j] = base + j;
  }
#pragma omp target teams distribute parallel for map(t)
  for (int b = 0; (b < 4); b++) {
#pragma omp simd nontemporal(t) private(last)
    for (j = 0; j < N; j++) last = t[b][j], t[b][j] = last + 1;
  }
  CHECK(t[3][5] == 306 && j == -1 && last == 9);

  int sum = 0, prefix[N], chain[N] = {1};
#pragma omp target parallel map(sum, prefix, chain)
  {
#pragma omp for reduction(inscan, + : sum)
    for (int i = 0; i < N; i++) {
      sum += i;
#pragma omp scan inclusive(sum)
      prefix[i] = sum;
    }
#pragma omp for ordered(1) nowait
    for (int i = 1; i < N; i++) {
#pragma omp ordered doacross(sink : i - 1)
      chain[i] = chain[i - 1] + 2;
#pragma omp ordered doacross(source :)
    }
  }
  CHECK(prefix[4] == 10 && chain[N - 1] == 2 * N - 1);
}

#undef num_threads
static void teams(void) {
  int threads = 0, masked = -1, top = 0, count = 0, own = 5, total = 0;
#pragma omp target parallel num_threads(4) map(threads, masked, top, count, total)
  {
#pragma omp scope reduction(+ : threads) private(own)
    threads += own = 1;
#pragma omp masked filter(2)
    masked = omp_get_thread_num();
#pragma omp atomic compare weak acq_rel
    top = top < omp_get_thread_num() ? omp_get_thread_num() : top;
#pragma omp atomic update hint(0) relaxed
    { count += 2; }
#pragma omp masked
#pragma omp taskloop reduction(+ : total) grainsize(strict : 2)
    for (int i = 0; i < 10; i++) total += i;
  }
  CHECK(threads == 4 && masked == 2 && top == 3 && count == 8 && own == 5 && total == 45);

  int kept = 0;
#pragma omp target parallel num_threads(2) reduction(+ : kept)
  {
    int mine = 1;
#pragma omp masked taskloop
    for (int i = 0; i < 4; i++) mine = 10 + i;
    kept += mine;
  }
  CHECK(kept == 2);

  int seen[4] = {0}, owner[12], leagues = 0, limit = 0, size = 0;
#pragma omp target teams num_teams(4) thread_limit(2) map(seen, owner, limit, size) reduction(+ : leagues)
  {
    leagues += 1;
    seen[omp_get_team_num()] = omp_get_num_teams();
#pragma omp distribute dist_schedule(static, 2)
    for (int i = 0; i < 12; i++) owner[i] = omp_get_team_num();
#pragma omp parallel num_threads(8)
    if (omp_get_team_num() == 3 && omp_get_thread_num() == 1)
      limit = omp_get_thread_limit(), size = omp_get_num_threads();
  }
  CHECK(leagues == 4 && seen[0] == 4 && seen[3] == 4 && limit == 2 && size == 2);
  CHECK(owner[1] == 0 && owner[7] == 3 && owner[10] == 1);
#pragma omp target teams distribute parallel for num_teams(3) dist_schedule(static, 1) map(owner)
  for (int i = 0; i < 12; i++) owner[i] = 10 * omp_get_num_teams() + omp_get_team_num();
  CHECK(owner[0] == 30 && owner[5] == 32 && omp_get_num_teams() == 1);
}

static int in_team(void) { return 1; }
static int in_region(void) { return 2; }
#pragma omp declare variant(in_team) match(construct = {parallel})
#pragma omp declare variant(in_region) match(construct = {target})
static int place(void) { return 0; }

static void variants(void) {
  int found;
#pragma omp target map(from : found)
  found = place();
  CHECK(found == 2 && place() == 0);
}

void fortran_forms(int *wrong);
int packs_are_copied(void);

int main(void) {
  for (int pass = 0; pass < 2; pass++) {
    loops();
    teams();
    variants();
    fortran_forms(&wrong);
    CHECK(packs_are_copied());
    omp_set_default_device(omp_get_initial_device());
  }
  printf("%d wrong\n", wrong);
  return wrong;
}
