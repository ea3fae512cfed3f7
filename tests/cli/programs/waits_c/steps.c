#include "shared.h"
#ifdef TIMED
#include <time.h>
#endif

/* This file has no directive. */
void steps(int count)
{
    while (count-- > 0) {
        bump();
#ifdef TIMED
        clock();
#endif
    }
}
