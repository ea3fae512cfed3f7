#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long waits(void)
{
    static long before;
    long (*counter)(const char *) = (long (*)(const char *))dlsym(RTLD_DEFAULT, "rex_sim_counter");
    if (!counter)
        counter = (long (*)(const char *))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "rex_sim_counter");
    long since = counter("waits") - before;
    before += since;
    return since;
}

/* It runs before the runtime's own handler, which was registered earlier. */
static void at_exit(void) { printf("exit %ld\n", waits()); }

void report(const char *name)
{
    int length = (int)(strchr(name, '.') - name);
    long count = waits();
    if (length)
        printf("%.*s %ld\n", length, name, count);
    else
        atexit(at_exit);
}

/* Through a pointer, as a library would. */
void bump(void);
void (*volatile callback)(void) = bump;

void call_back(void)
{
    for (int i = 0; i < 4; i++)
        callback();
}
