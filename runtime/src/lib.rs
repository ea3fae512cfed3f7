//! The library that translated programs link.
