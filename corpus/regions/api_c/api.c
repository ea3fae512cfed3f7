/* What threads see of their teams, and which of them runs each iteration. */
#include <omp.h>
#include <stdio.h>

static int number(void) { return omp_get_thread_num() + 100 * omp_get_num_threads(); }

static void show(const char *name, const int *values, int count) {
    printf("%s:", name);
    for (int i = 0; i < count; i++) printf(" %d", values[i]);
    printf("\n");
}

int main(void) {
    int seen[12] = {0};

#pragma omp target teams distribute parallel for num_teams(2) num_threads(2) dist_schedule(static, 4) schedule(static, 1)
    for (int i = 0; i < 12; i++) seen[i] = 10 * omp_get_team_num() + omp_get_thread_num();
    show("chunks", seen, 12);

#pragma omp target parallel for num_threads(5) schedule(static)
    for (int i = 0; i < 12; i++) seen[i] = omp_get_thread_num();
    show("even shares", seen, 12);

#pragma omp target teams distribute parallel for collapse(2) num_teams(6) num_threads(10)
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 4; j++) seen[4 * i + j] = 100 * omp_get_num_teams() + omp_get_num_threads();
    show("the user's numbers", seen, 12);

#pragma omp target
    {
        seen[0] = omp_is_initial_device() + omp_get_device_num() + 10 * omp_get_level() + 100 * omp_in_parallel();
        seen[1] = number();
#pragma omp parallel num_threads(3)
        {
            seen[2 + omp_get_thread_num()] = number();
#pragma omp barrier
#pragma omp parallel num_threads(2)
            if (omp_get_ancestor_thread_num(1) == 2) seen[5] = number() + 1000 * omp_get_level();
        }
#pragma omp parallel num_threads(4) if (seen[2] == 0)
        seen[6] = number();
        omp_set_num_threads(2);
#pragma omp parallel
        seen[7 + omp_get_thread_num()] = number();
    }
    show("nesting", seen, 9);

    int copy = 7;
#pragma omp target teams num_teams(3) firstprivate(copy) thread_limit(4)
    {
        copy += omp_get_team_num();
#pragma omp parallel
        seen[4 * omp_get_team_num() + omp_get_thread_num()] = copy;
    }
    show("a copy for each team", seen, 12);
    printf("the host's: %d\n", copy);

    /* The whole region has one copy of a scalar that its threads synchronise on. */
    int next = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(2)
    for (int i = 0; i < 12; i++) {
        int ticket;
#pragma omp atomic capture
        ticket = next++;
        seen[ticket] = ticket;
    }
    show("tickets", seen, 12);

#pragma omp target teams distribute parallel for
    for (unsigned char c = 250; c != 6; c++) seen[(unsigned char)(c + 6)] = c;
    show("a counter that wraps", seen, 12);
    return 0;
}
