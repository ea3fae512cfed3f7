#include <dlfcn.h>
#include <stddef.h>

/* As a library does that has a stream of its own, which waits for no other. */
int peek(const int *on_device)
{
    static void *stream;
    static int value;
    void *driver = dlopen("libcuda.so", RTLD_LAZY);
    if (!stream)
        ((int (*)(void **, unsigned))dlsym(driver, "cuStreamCreate"))(&stream, 1);
    ((int (*)(void *, const void *, size_t, void *))dlsym(driver, "cuMemcpyDtoHAsync_v2"))(
        &value, on_device, sizeof value, stream);
    ((int (*)(void *))dlsym(driver, "cuStreamSynchronize"))(stream);
    return value;
}
