void clear(int *a, int n) {
#define CLEARS
#include "included_region.h"
#undef CLEARS
#include "included_region.h"
}
