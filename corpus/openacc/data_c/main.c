// The data environment of OpenACC, for C's pointers.
#include <openacc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct vector {
  int n;
  double *values;
};

static void check(const char *name, int holds) {
  printf("%s %d\n", name, holds);
  if (!holds) exit(1);
}

static double *filled(int n, double value) {
  double *values = malloc(n * sizeof *values);
  for (int i = 0; i < n; i++) values[i] = value;
  return values;
}

static void smooth(int rows, int columns, int pitch, const double *restrict in, double *restrict out) {
#pragma acc parallel loop collapse(2)
  for (int j = 0; j < rows; j++)
    for (int i = 1; i < columns - 1; i++)
      out[j * pitch + i] = in[j * pitch + i - 1] + in[j * pitch + i + 1];
}

static uintptr_t stored(struct vector *v) {
  uintptr_t address;
#pragma acc serial present(v) copyout(address)
  address = (uintptr_t)v->values;
  return address;
}

int main(void) {
  int n = 8;
  double *a = filled(n, 1), *b = filled(n, 0);

  smooth(2, 4, 4, a, b);
  smooth(0, 4, 4, NULL, NULL);
  check("the sections of pointers are found", b[0] == 0 && b[1] == 2 && b[6] == 2 && b[7] == 0);

#pragma acc enter data copyin(a[2:4])
  a[2] = 0;
#pragma acc parallel loop present(a)
  for (int i = 2; i < 6; i++) a[i] += i;
#pragma acc update self(a[2:4])
#pragma acc exit data delete(a[2:4])
  check("a section may start later", a[2] == 3 && a[5] == 6);

  double *late = filled(n, 1), seen = 0;
#pragma acc enter data copyin(late[2:4])
#pragma acc exit data delete(late)
  late[3] = 7;
#pragma acc serial copyin(late[2:4]) copyout(seen)
  seen = late[3];
  check("a bare pointer releases it", seen == 7);
  free(late);

#pragma acc data copy(a[0:2])
#pragma acc data copy(a[6:2])
#pragma acc parallel loop
  for (int i = 6; i < 8; i++) a[i] = i;
  check("the nearest region says which", a[7] == 7);

  double *rows[3] = {filled(4, 1), filled(4, 2), filled(4, 3)}, **m = rows;
#pragma acc data copy(m[1:2][0:4])
  {
    m[2][1] = 7;
#pragma acc update device(m[2:1][1:1])
#pragma acc parallel loop collapse(2) async
    for (int j = 1; j < 3; j++)
      for (int i = 0; i < 4; i++) m[j][i] *= 2;
#pragma acc wait
  }
  check("each row is mapped", m[0][0] == 1 && m[1][3] == 4 && m[2][1] == 14 && !acc_is_present(m[1], 8));

  struct vector *v = &(struct vector){n, b};
#pragma acc enter data copyin(b[:n])
#pragma acc parallel loop
  for (int i = 0; i < v->n; i++) v->values[i] = 0;
#pragma acc enter data copyin(v)
  check("a structure is shallow", stored(v) == (uintptr_t)b);
#pragma acc enter data attach(v->values)
#pragma acc enter data attach(v->values)
#pragma acc exit data detach(v->values)
  double *device;
#pragma acc host_data use_device(v->values)
  device = v->values;
  check("attachments are counted", stored(v) == (uintptr_t)device && device != b && v->values == b);
#pragma acc exit data detach(v->values)
  check("the last detaches", stored(v) == (uintptr_t)b);

#pragma acc data deviceptr(device)
#pragma acc parallel loop
  for (int i = 0; i < n; i++) device[i] = i;
#pragma acc update self(b[:n])
#pragma acc exit data delete(b, v)
  check("a bare pointer stands for its target", b[7] == 7 && !acc_is_present(b, 8));

  for (int pass = 0; pass < 2; pass++) {
    double sum = 0;
#pragma acc parallel loop firstprivate(b[0:n]) reduction(+ : sum) if (pass)
    for (int i = 0; i < n; i++) sum += b[i] += 1;
    check("the host makes the same copies", sum == 36 && b[7] == 7);
  }
  return 0;
}
