//! Statements of device code.

use crate::allocation::Allocation;
use crate::directives::Directive;
use crate::plan::Step;
use crate::{Expr, Fragment, Pieces, Span, SymbolId, Work};

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// A statement in the user's own text stays one [`StmtKind::Text`], unless it holds a directive,
/// or stands among directives and either declares a variable or holds a jump that leaves it.
#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    /// One line of comment, without its marker.
    Comment(String),
    /// Whole statements, with their closing `;` or `}`.
    Text(Fragment),
    /// Text that runs nothing and is in force for the rest of the block, such as a `typedef`.
    Definition(Pieces),
    /// Declares a variable for the rest of the enclosing block. A `constant` one can stand in
    /// constant expressions, so it keeps its initializer.
    Declare {
        symbol: SymbolId,
        initializer: Option<Expr>,
        constant: bool,
    },
    /// Makes `symbol` another name for a variable, or for the value of an expression, for the
    /// rest of the enclosing block.
    Associate {
        symbol: SymbolId,
        target: Expr,
    },
    /// The value has the target's element type. Either both are arrays, or the value is a scalar.
    Assign {
        target: Expr,
        value: Expr,
    },
    /// Pointer assignment. `bounds` are new lower bounds, with upper ones when it reshapes.
    PointTo {
        pointer: Expr,
        bounds: Vec<(Expr, Option<Expr>)>,
        target: Option<Expr>,
    },
    Allocation(Box<Allocation>),
    /// A call whose result, if any, is not used.
    Evaluate(Expr),
    Block(Vec<Stmt>),
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Select {
        selector: Expr,
        cases: Vec<Case>,
    },
    Loop(Box<Loop>),
    /// Any other loop. `advance` runs after each pass, also after a `Continue`.
    While {
        condition: Option<Expr>,
        test_first: bool,
        advance: Option<Expr>,
        body: Vec<Stmt>,
    },
    /// Masked array assignment. Bodies hold only `Assign` and `Where`.
    Where {
        mask: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// Declares its indices. Each assignment reads all its values before it stores any.
    Forall {
        indices: Vec<LoopControl>,
        mask: Option<Expr>,
        body: Vec<Stmt>,
    },
    /// Leaves the innermost `Loop` or `While`. Any other exit is a `Goto`.
    Break,
    /// Starts the next pass of the innermost `Loop` or `While`.
    Continue,
    /// A label's name is an identifier that is unique in its procedure.
    Label(String),
    Goto(String),
    Return(Option<Expr>),
    Print(Box<Output>),
    Stop {
        code: Option<Expr>,
        error: bool,
    },
    Construct(Box<Construct>),
    /// What a construct asks for. It exists only within lowering.
    Work(Box<Work>),
    /// What lowering puts in the place of a construct.
    Step(Box<Step>),
}

/// Fortran's output to the terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// A character scalar. Without one, the output is list-directed.
    pub format: Option<Expr>,
    /// It ends its line.
    pub advances: bool,
    /// The program ends soon after it. Its format is then a template of `rex_message.cuh`.
    pub is_last: bool,
    pub items: Vec<Expr>,
}

/// One arm of a `Select`. Control never falls into the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// Inclusive ranges, open where an end is `None`. Empty for the default arm.
    pub ranges: Vec<(Option<Expr>, Option<Expr>)>,
    pub body: Vec<Stmt>,
}

/// A loop whose trip count is known before it starts: OpenMP's canonical form.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub control: LoopControl,
    pub body: Vec<Stmt>,
    /// Only lowering changes these two.
    pub end: LoopEnd,
    pub unrolling: Unrolling,
    pub promise: Promise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolling {
    /// As the device's compiler sees fit.
    Open,
    /// It is not worth it.
    Never,
    /// Every pass gets its own code.
    Whole,
}

/// What the language itself says of a loop's iterations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Promise {
    /// None writes an element that another uses.
    pub is_independent: bool,
    /// The totals that it, and the loops inside it, may add up in any order.
    pub unordered: Vec<SymbolId>,
}

/// How a sequential loop finds its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopEnd {
    /// It compares its variable with its limit on each pass.
    Limit,
    /// The same, with the value that the limit had at the start.
    SavedLimit,
    /// It counts its passes first, which is right for any `do` loop.
    Count,
}

impl Loop {
    pub fn new(control: LoopControl, body: Vec<Stmt>) -> Self {
        let end = if control.test == LoopTest::Through { LoopEnd::Count } else { LoopEnd::Limit };
        Self { control, body, end, unrolling: Unrolling::Open, promise: Promise::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoopControl {
    pub variable: SymbolId,
    /// The loop declares its variable.
    pub declares: bool,
    pub first: Expr,
    pub test: LoopTest,
    pub limit: Expr,
    /// What is added on each pass, so negative for a loop that counts down.
    pub step: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopTest {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    NotEqual,
    /// A `do` loop: up to and including the limit, in the direction of the step. Its variable is
    /// private in the innermost enclosing `parallel`, `teams` or task.
    Through,
}

/// An executable directive with the code that it governs.
#[derive(Clone, Debug, PartialEq)]
pub struct Construct {
    /// Includes the clauses of its `end` directive.
    pub directive: Directive<Expr>,
    pub placement: Placement,
    /// Empty for a stand-alone directive, and for a data construct, whose body is host code.
    /// A loop construct has a `Loop`, in which every further loop that is canonical and could be
    /// associated with it is a `Loop` too. `sections` has a `section` construct for each section.
    pub body: Vec<Stmt>,
    /// What an `atomic` construct does. Its `body` is empty.
    pub atomic: Option<Atomic>,
}

/// Where a construct stands in its file, for rewriting the host code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The text that spells the directive: removing these spans removes it, and leaves any
    /// preprocessor line between its continuation lines.
    pub directive: Vec<Span>,
    /// The same for its `end` directive, if it has one.
    pub end: Vec<Span>,
    /// From the start of the directive to the end of the body or `end` directive. New statements
    /// can be inserted at both ends, on lines of their own.
    pub whole: Span,
    /// Where its clauses are visible, if beyond `whole`: in the procedures that its own contains.
    pub scope: Option<Span>,
    /// It has no text, and its code belongs to the statement that ends at `whole`.
    pub is_trailing: bool,
    /// The loops that it may be associated with, from the outermost in.
    pub loops: Vec<LoopPlace>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoopPlace {
    /// Its header is spelled exactly as one of OpenMP 3.0's canonical forms.
    pub is_plain: bool,
    /// Where a statement can be inserted that starts each pass.
    pub pass: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Atomic {
    pub target: Expr,
    pub operation: AtomicOperation,
    /// Where the target's value is stored, and which value. A read captures `Before`.
    pub capture: Option<(Expr, Captured)>,
    /// Where the result of an `Exchange`'s comparison is stored.
    pub outcome: Option<Expr>,
    /// Its statement is spelled exactly as one of the standard's forms.
    pub is_plain: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AtomicOperation {
    Read,
    Write(Expr),
    /// `target = target op operand`, or `operand op target` if `reversed`. The operand keeps its
    /// own type, and the result is converted.
    Update {
        operator: AtomicOperator,
        operand: Expr,
        reversed: bool,
    },
    /// `if (target == expected) target = desired`.
    Exchange {
        expected: Expr,
        desired: Expr,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Equivalent,
    NotEquivalent,
    Min,
    Max,
    /// C's `fmin` and `fmax`, which also replace a NaN.
    MinNumber,
    MaxNumber,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Captured {
    Before,
    After,
    /// Only when the comparison fails.
    OnFailure,
}

impl Atomic {
    /// Where it stores a captured value, and the outcome of its comparison.
    pub fn results(&self) -> impl Iterator<Item = &Expr> {
        self.capture.iter().map(|(into, _)| into).chain(&self.outcome)
    }
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self { kind, span }
    }
}
