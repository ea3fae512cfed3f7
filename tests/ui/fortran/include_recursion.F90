#include "include_recursion.F90"
