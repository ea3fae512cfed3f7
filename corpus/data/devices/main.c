/* Device numbers, device addresses and the device memory routines, on every device there is. */
#include <omp.h>
#include <stdio.h>

enum { N = 4 };

static int separate(int devices) {
  int a[N] = {0}, right = 1;
  for (int d = 0; d < devices; d++) {
#pragma omp target enter data map(alloc : a) device(d)
  }
  for (int d = 0; d < devices; d++) {
#pragma omp target device(d) nowait
    a[0] = d + 1;
  }
#pragma omp taskwait
  for (int d = 0; d < devices; d++) {
    omp_set_default_device(d);
#pragma omp target exit data map(from : a)
    right &= a[0] == d + 1;
  }
  return right;
}

static int addresses(int device) {
  int a[N] = {1, 2, 3, 4}, *p = a, scalar = 5, copy[N], host = omp_get_initial_device(), right = 1;
  int *raw = omp_target_alloc(sizeof a, device);
#pragma omp target data map(to : p[1 : 3], scalar) device(device)
  {
    int *mapped = omp_get_mapped_ptr(&a[1], device);
#pragma omp target data use_device_ptr(p) use_device_addr(scalar) device(device)
    {
      right &= p + 1 == mapped;
#pragma omp target is_device_ptr(p, raw) has_device_addr(scalar) device(device)
      for (int i = 0; i < N; i++) raw[i] = i == 0 ? scalar : p[i];
    }
  }
  omp_target_memcpy(copy, raw, sizeof copy, 0, 0, host, device);
  right &= copy[0] == 5 && copy[3] == 4 && p == a;

  omp_target_associate_ptr(a, raw, sizeof a, 0, device);
#pragma omp target update from(a) device(device)
  omp_target_disassociate_ptr(a, device);
  omp_target_free(raw, device);
  return right && a[0] == 5;
}

static int host_number(int devices) {
  int on_host = 0;
#pragma omp target device(devices) map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host;
}

int main(void) {
  int devices = omp_get_num_devices();
  int results[] = {devices > 0, separate(devices), addresses(devices - 1), host_number(devices)};
  printf("%d %d %d %d\n", results[0], results[1], results[2], results[3]);
  return !(results[0] && results[1] && results[2] && results[3]);
}
