//! The parallel building blocks of device code.

use crate::Stmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub body: Vec<Stmt>,
}
