//! What the host does at each device construct.

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// An index into [`crate::Unit::regions`].
    pub region: usize,
    /// An index into [`super::Plan::kernels`], for a `target` construct.
    pub kernel: Option<usize>,
}
