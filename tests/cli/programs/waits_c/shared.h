extern int a[64];
extern int off;
void report(const char *name);
void call_back(void);
int bump(void);
int twice(int n);
void steps(int count);
int peek(const int *on_device);
