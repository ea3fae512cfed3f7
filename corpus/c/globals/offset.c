extern int hits;
static int offset, calls;

void set_offset(int value) { offset = value; }
int offset_calls(void) { return calls; }

double with_offset(double x) {
#pragma omp atomic
  hits++;
#pragma omp atomic
  calls += 2;
  return x + offset;
}
