//! Why the iterations of a loop have to run in order.

use rex_ir::{ProcedureId, Span, SymbolId, Unit};

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub span: Span,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// One iteration may write what another reads or writes.
    Dependence(String),
    /// The same, if the two names share storage.
    Overlap(String, String),
    /// A floating-point total, whose order nothing leaves open.
    Sum(SymbolId),
    /// Later code may read what the last iteration to assign it has left.
    Kept(SymbolId),
    Jump,
    /// A `for` whose step is no constant, or whose variable may wrap.
    Uncounted,
    Output,
    /// A construct or routine by which threads may wait for each other.
    Synchronisation,
    /// A question about threads or teams, or a construct that binds to them.
    Team,
    Call(ProcedureId),
    Unfollowed,
}

impl Obstacle {
    /// A clause that can follow "because".
    pub fn reason(&self, unit: &Unit) -> String {
        let name = |id: SymbolId| &unit[id].name;
        match self.cause {
            Cause::Dependence(ref name) => {
                format!("one iteration may write a value of `{name}` that another uses")
            }
            Cause::Overlap(ref one, ref other) if one == other => {
                format!("the pointers in `{one}` may lead to the same storage")
            }
            Cause::Overlap(ref one, ref other) => {
                format!("`{one}` and `{other}` may share storage")
            }
            Cause::Sum(id) => {
                format!("another order would change the rounding of `{}`", name(id))
            }
            Cause::Kept(id) => format!("the last value of `{}` may be used after it", name(id)),
            Cause::Uncounted => "its iterations cannot be counted before it starts".into(),
            Cause::Jump => "it may end early".into(),
            Cause::Output => "it prints, or calls a routine with effects".into(),
            Cause::Synchronisation => "it synchronises with other threads".into(),
            Cause::Team => "it depends on its team of threads".into(),
            Cause::Call(id) => format!("rex does not follow the call of `{}`", unit[id].name),
            Cause::Unfollowed => "rex does not follow what one of its statements does".into(),
        }
    }
}
