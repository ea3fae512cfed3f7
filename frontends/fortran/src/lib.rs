//! The Fortran frontend.
