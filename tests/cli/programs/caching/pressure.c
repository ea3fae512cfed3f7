#include "driver.h"
#include <stdlib.h>

void last_words(void);

void prepare(void) {
  leave_memory(64 << 20);
  atexit(last_words);
}
