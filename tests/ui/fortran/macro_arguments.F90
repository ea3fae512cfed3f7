#define PAIR(a, b) a + b
x = PAIR(1,
