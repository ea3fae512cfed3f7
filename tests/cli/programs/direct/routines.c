/* The device routines, between the host and two devices. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int host = omp_get_initial_device(), from[4][5][6], back[3][4][6] = {0}, twin[8] = {0};
  for (int i = 0; i < 120; i++) ((int *)from)[i] = i;
  int *first = omp_target_alloc(sizeof from, 0), *second = omp_target_alloc(sizeof from, 1);
  size_t whole[] = {4, 5, 6}, smaller[] = {3, 4, 6}, origin[] = {0, 0, 0};
  size_t corner[] = {1, 1, 2}, box[] = {3, 3, 2}, rows[] = {2, 1, 6}, last[] = {1, 3, 0};
  omp_target_memset(first, 0, sizeof from, 0);
  int failed = omp_target_memcpy_rect(first, from, sizeof(int), 3, box, corner, corner, whole, whole, 0, host);
  failed |= omp_target_memcpy(second, first, sizeof from, 0, 0, 1, 0);
  failed |= omp_target_memcpy_rect(back, second, sizeof(int), 3, box, origin, corner, smaller, whole, host, 1);
  failed |= omp_target_memcpy_rect(back, second, sizeof(int), 3, rows, last, last, smaller, whole, host, 1);
  long sum = 0;
  for (int i = 0; i < 72; i++) sum += (i + 1L) * ((int *)back)[i];
  printf("%d %d %ld", host, failed, sum);

  printf(" %d", omp_target_associate_ptr(twin, second, sizeof twin, 36 * sizeof(int), 1));
  printf(" %d", omp_target_associate_ptr(twin, second, sizeof twin, 0, 1) != 0);
  printf(" %d %d", omp_target_is_present(twin + 7, 1), omp_target_is_present(twin, 0));
#pragma omp target exit data map(always, from : twin) device(1)
  printf(" %d %d", twin[2], omp_get_mapped_ptr(twin + 1, 1) == second + 37);
  printf(" %d", omp_target_disassociate_ptr(twin, 1));
  printf(" %d %d\n", omp_target_disassociate_ptr(twin, 1) != 0, omp_target_is_present(twin, 1));
  omp_target_free(first, 0);
  omp_target_free(second, 1);
}
