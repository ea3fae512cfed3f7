#define NAME f
#include "included_lambda.h"
#define NAME g
#include "included_lambda.h"
