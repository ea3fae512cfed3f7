#define PAIR(a, b) a + b
#define 1
#define BAD(1) 2
#undef
#include nothing
#include "missing.h"
#include "."
#if 1 / 0
#endif
#if 1 +
#endif
#if 1 .and. 2
#endif
#if defined()
#else
#else
#endif
#endif
#warning an old option
#error a wrong option
#unknown
program p
  x = PAIR(1)
end
#if 1
/* never closed
