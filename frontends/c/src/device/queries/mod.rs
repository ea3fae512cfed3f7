pub mod errors;
pub mod spelling;
pub mod statements;
pub mod template_parameters;
