template <class T> void nested(int *a) {
    [=](auto) {
#pragma omp target
        a[0] = 0;
    }(1);
}
template void nested<int>(int *);

void hidden(int *a) {
    [=](auto x) {
        {
            int x = 0;
#pragma omp target
            a[0] = x;
        }
    }(1);
}

namespace one {
#include "template_region.h"
}
namespace two {
#include "template_region.h"
}
void twice(int *a) { one::clear(a), two::clear(a); }

template <class> void unnamed(int *a) {
#pragma omp target
    a[0] = 0;
}
template void unnamed<int>(int *);
