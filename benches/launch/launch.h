enum { LENGTH = 256, BLOCKS = 1000 };

/* Launches one kernel on data that is resident. `turn` goes through the blocks, from 1. */
typedef void Launch(int turn);

extern double x[LENGTH], goal[LENGTH];

void c_enter(void), fortran_enter(void);
Launch c_pointers, c_reduction, c_structure, c_one_block, c_all_blocks;
Launch fortran_arrays, fortran_twelve_arrays, fortran_reduction;
Launch fortran_structure, fortran_one_block, fortran_all_blocks;

/* With BY_HAND, the kernels of each language's first case are also started without rex. */
void find_kernels(void);
Launch by_hand_with_pointers, by_hand_with_arrays;
