#define AGAIN AGAIN + 1
x = AGAIN
