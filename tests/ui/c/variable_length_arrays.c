int changes(int m, int rows[][m]) { m++; return rows[1][1]; }

void f(int *a, int n) {
    int grid[n][n];
#pragma omp target
    a[0] = &grid != 0;
#pragma omp target
    a[0] = changes(n, grid);
#pragma omp target
    a[0] = sizeof grid[n++];
#pragma omp target
    for (int row[n]; a[0];) row[0] = a[0]--;
#pragma omp target
    {
        int row[n];
#pragma omp parallel private(row)
        row[0] = 1;
    }
}
