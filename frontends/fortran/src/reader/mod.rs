//! Source form, preprocessing and `include`.

mod options;

pub use options::Options;
