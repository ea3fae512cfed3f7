#define X8(x) x x x x x x x x
#if X8(X8(X8(!))) 1
#endif
