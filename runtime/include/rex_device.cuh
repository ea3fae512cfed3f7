// What OpenMP needs on the device. Every file that rex writes includes this one.
//
// All of it is plain CUDA for sm_70 or later, whose threads make progress independently.

#pragma once

#ifdef __CUDACC_RTC__
#include "rex_libc.cuh"
#else
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#endif

#include "rex_api.cuh"
#include "rex_array.cuh"
#include "rex_atomic.cuh"
#include "rex_bins.cuh"
#include "rex_loops.cuh"
#include "rex_pair.cuh"
#include "rex_power.cuh"
#include "rex_read_only.cuh"
#include "rex_reduce.cuh"
#include "rex_rows.cuh"
#include "rex_scan.cuh"
#include "rex_stack.cuh"
#include "rex_team.cuh"
#include "rex_team_room.cuh"
#include "rex_variables.cuh"
