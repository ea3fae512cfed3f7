/* OpenACC's runtime library, for C and C++. */
#ifndef REX_OPENACC_H
#define REX_OPENACC_H

#pragma GCC system_header

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

@constants

@routines

#ifdef __cplusplus
}
#endif

#endif
