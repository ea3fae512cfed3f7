struct Cell { int value, bits : 3; };
enum { RED };

void f(int n, int *p, int **rows, struct Cell cell, struct Cell *cells) {
#pragma omp target update to(n[0:1])
#pragma omp target update to(RED)
#pragma omp target update to(n.value)
#pragma omp target update to(cell.bits)
#pragma omp target update to(p[0:1.5])
#pragma omp target update to(p[1:])
#pragma omp target update to(rows[0:n][0:n])
#pragma omp target update to(cells[0:n].value)
#pragma omp target update to(mapper(missing): cell)
#pragma omp target enter data map(self, to: n)
#pragma omp target data map(n) nowait
    ;
#pragma omp target data use_device_addr(cells->value)
    ;
#pragma omp target parallel reduction(+: *p)
    ;
}

void undeclared(void) {
#pragma omp target update to(nowhere)
}

#define BOTH(s) (s.value + value)
void namesakes(int value, struct Cell cell) {
#pragma omp target data map(value) use_device_addr(value)
    cell.bits = BOTH(cell);
}
