//! Parsers for OpenMP directives in C, C++ and Fortran.
