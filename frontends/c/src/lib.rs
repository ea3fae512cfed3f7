//! The C and C++ frontend.
