/* Times a program's kernels and copies by the GPU's clock, whichever compiler built it.
 *
 * The CUDA driver loads this library when CUDA_INJECTION64_PATH names it. It appends a line to the
 * file REX_PROBE_LOG for each kernel and copy, with the nanoseconds that it took, and its name or its
 * bytes. CUPTI is opened at run time, and its few declarations are here, so that building this
 * needs no toolkit. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ACTIVITY_MEMCPY = 1, ACTIVITY_CONCURRENT_KERNEL = 10, FLUSH_FORCED = 1 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 };
enum { BUFFER_BYTES = 8 << 20 };

/* CUpti_ActivityKernel and CUpti_ActivityMemcpy both start like this, from CUDA 11 on. */
struct activity {
  uint32_t kind;
  uint8_t copy_kind, before_bytes[3];
  uint64_t copy_bytes, start, end;
  uint8_t before_name[72];
  const char *kernel_name;
};

typedef void request_buffer(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void complete_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);

static int (*next_record)(uint8_t *buffer, size_t used, struct activity **record);
static int (*flush_all)(uint32_t flags);
static FILE *log_file;

static void request(uint8_t **buffer, size_t *size, size_t *most_records) {
  *buffer = malloc(BUFFER_BYTES);
  *size = *buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
}

static void complete(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  (void)context, (void)stream, (void)size;
  for (struct activity *it = NULL; next_record(buffer, used, &it) == 0;) {
    if (it->kind != ACTIVITY_CONCURRENT_KERNEL && it->kind != ACTIVITY_MEMCPY) continue;
    unsigned long nanoseconds = it->end > it->start ? it->end - it->start : 0;
    if (it->kind == ACTIVITY_CONCURRENT_KERNEL)
      fprintf(log_file, "kernel %lu %s\n", nanoseconds, it->kernel_name);
    else if (it->copy_kind == HOST_TO_DEVICE || it->copy_kind == DEVICE_TO_HOST)
      fprintf(log_file, "copy %lu %s %lu\n", nanoseconds,
              it->copy_kind == HOST_TO_DEVICE ? "to" : "from", it->copy_bytes);
  }
  free(buffer);
}

static void finish(void) { flush_all(FLUSH_FORCED); }

int InitializeInjection(void) {
  const char *library = getenv("REX_PROBE_CUPTI"), *path = getenv("REX_PROBE_LOG");
  void *cupti = library && path && !log_file ? dlopen(library, RTLD_NOW) : NULL;
  if (!cupti) return 1;
  int (*set_callbacks)(request_buffer *, complete_buffer *) =
      dlsym(cupti, "cuptiActivityRegisterCallbacks");
  int (*enable)(int kind) = dlsym(cupti, "cuptiActivityEnable");
  next_record = dlsym(cupti, "cuptiActivityGetNextRecord");
  flush_all = dlsym(cupti, "cuptiActivityFlushAll");
  if (!set_callbacks || !enable || !next_record || !flush_all) return 1;
  if (!(log_file = fopen(path, "a"))) return 1;
  /* The processes of an MPI program share the file, so each line must be one write. */
  setvbuf(log_file, NULL, _IOLBF, 1 << 16);
  if (set_callbacks(request, complete) == 0 && enable(ACTIVITY_CONCURRENT_KERNEL) == 0) {
    enable(ACTIVITY_MEMCPY);
    atexit(finish);
  }
  return 1;
}
