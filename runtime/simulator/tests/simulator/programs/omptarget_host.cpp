// usage: omptarget_host CUBIN
//
// Registers the CUBIN with libomptarget 22, and launches `accumulate` from several host threads:
// four times on device 0 and eight times on device 1. Prints each device's `total`.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct Entry {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data;
  void *aux;
};
struct Image {
  char *start, *end;
  Entry *first, *last;
};
struct Descriptor {
  int32_t count;
  Image *images;
  Entry *first, *last;
};
struct Arguments {
  uint32_t version, count;
  void **bases, **begins;
  int64_t *sizes, *types;
  void *names, *mappers;
  uint64_t trips, flags;
  uint32_t teams[3], threads[3], shared;
};
enum : int64_t { To = 1, From = 2, Parameter = 0x20, Literal = 0x100 };

extern "C" {
void __tgt_register_lib(Descriptor *);
int __tgt_target_kernel(void *, int64_t device, int32_t teams, int32_t threads, void *, Arguments *);
void __tgt_target_data_update_mapper(void *, int64_t device, int32_t count, void **, void **,
                                     int64_t *, int64_t *, void *, void *);
}

alignas(16) static char bytes[1 << 20];
static char kernel;
static long total;

static void *launch(void *device) {
  long data[4] = {1, 2, 3, 4};
  void *values[8] = {data};
  int64_t sizes[8] = {sizeof data}, types[8] = {To | From | Parameter};
  for (long i = 1; i < 8; i++) values[i] = (void *)i, sizes[i] = 8, types[i] = Literal | Parameter;
  Arguments arguments = {3, 8, values, values, sizes, types, 0, 0, 0, 0, {1, 1, 1}, {4, 1, 1}, 0};
  if (__tgt_target_kernel(nullptr, (long)device, 1, 4, &kernel, &arguments) || data[3] < 2400) exit(1);
  return nullptr;
}

int main(int, char **argv) {
  FILE *file = fopen(argv[1], "rb");
  if (!file) return 1;
  static Entry entries[] = {{0, 1, 1, 0, &kernel, "accumulate"}, {0, 1, 1, 0, &total, "total", 8}};
  static Image image = {bytes, bytes + fread(bytes, 1, sizeof bytes, file), entries, entries + 2};
  static Descriptor descriptor = {1, &image, entries, entries + 2};
  __tgt_register_lib(&descriptor);

  pthread_t threads[12];
  for (long i = 0; i < 12; i++) pthread_create(threads + i, nullptr, launch, (void *)long(i >= 4));
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  for (int device = 0; device < 2; device++) {
    void *address = &total;
    int64_t size = sizeof total, type = From;
    __tgt_target_data_update_mapper(nullptr, device, 1, &address, &address, &size, &type, 0, 0);
    printf("%ld\n", total);
  }
}
