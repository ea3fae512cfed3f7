/* The physics of one column of an atmosphere. */
#ifndef PHYSICS_H
#define PHYSICS_H

#define LEVELS 24

#pragma omp declare target
/* Condenses the vapour that the air cannot hold, which warms it. Returns the amount. */
double condense(double *temperature, double *vapour);
/* Mixes a profile vertically, by one implicit step. */
void mix(double profile[LEVELS], double strength);
#pragma omp end declare target

#endif
