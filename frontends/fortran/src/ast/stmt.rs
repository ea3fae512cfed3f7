//! Executable statements and constructs.

use rex_ir::directives::{Directive, Leaf, syntax};
use rex_ir::{Diagnostic, Placement, Span};

use super::{Argument, ArgumentValue, DoControl, Expr, ExprKind, Label, Name, Spec, TypeSpec};

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    /// The statement, or the first statement of a construct.
    pub span: Span,
    /// Only a label that something jumps to is kept. The label of an `end do` goes to a
    /// `Continue` that ends the body, and that of an `end if` to one after the construct.
    pub label: Option<Label>,
    /// The name of a construct.
    pub name: Option<Name>,
    /// The comment lines before it and the comment after it, without their markers.
    pub comments: Vec<String>,
    pub opening: Option<Opening>,
    /// For the action of an `if` statement that can become a construct: from it to the end of its line.
    pub guarded: Option<Span>,
    /// For an action, or an `if` statement: where lines can be inserted that run directly after it.
    pub closing: Option<Span>,
}

/// Where lines can be inserted before a statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    pub span: Span,
    /// Where its label could be given another statement.
    pub after_label: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Assign {
        target: Expr,
        value: Expr,
    },
    /// Any new bounds are the subscripts of `pointer`.
    PointTo {
        pointer: Expr,
        target: Expr,
    },
    /// `procedure` is a `Name` or a `Member`.
    Call {
        procedure: Expr,
        arguments: Vec<Argument>,
    },
    /// A construct or a one-line statement. Only an `else` has no condition.
    If(Vec<Branch>),
    /// A construct or a one-line statement. Only a plain `elsewhere` has no condition.
    Where(Vec<Branch>),
    SelectCase {
        selector: Expr,
        cases: Vec<Case>,
    },
    /// `select type` or `select rank`.
    SelectType {
        name: Option<Name>,
        selector: Expr,
        guards: Vec<Guard>,
    },
    Do(Box<Do>),
    Forall {
        header: Box<Concurrent>,
        body: Vec<Stmt>,
    },
    Block {
        specification: Vec<Spec>,
        body: Vec<Stmt>,
    },
    Associate {
        associations: Vec<(Name, Expr)>,
        body: Vec<Stmt>,
    },
    /// `critical` or `change team`, which belong to coarrays.
    ImageControl {
        body: Vec<Stmt>,
    },
    Goto(Label),
    ComputedGoto {
        labels: Vec<Label>,
        selector: Expr,
    },
    /// The labels for a negative, zero and positive value.
    ArithmeticIf {
        value: Expr,
        labels: [Label; 3],
    },
    Exit(Option<Name>),
    Cycle(Option<Name>),
    /// With the number of an alternate return.
    Return(Option<Expr>),
    Continue,
    /// `print f, ...` is `write(*, f) ...`.
    Write {
        control: Vec<Argument>,
        items: Vec<Expr>,
    },
    Stop {
        code: Option<Expr>,
        error: bool,
    },
    /// `stat=` and the like are arguments with keywords.
    Allocate {
        ty: Option<TypeSpec>,
        arguments: Vec<Argument>,
    },
    Deallocate(Vec<Argument>),
    Nullify(Vec<Argument>),
    Entry {
        name: Name,
        dummies: Vec<Name>,
    },
    Construct(Box<Construct>),
    BadDirective(BadDirective),
    Other(Other),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Option<Expr>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// Values and ranges. Empty for `case default`.
    pub values: Vec<Argument>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub kind: GuardKind,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GuardKind {
    /// `type is`, or `class is` with `class` set in the type.
    Type(TypeSpec),
    /// `None` for `rank(*)`.
    Rank(Option<Expr>),
    Default,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Do {
    pub kind: DoKind,
    pub body: Vec<Stmt>,
    /// For `do while` only: where lines can be inserted before its `end do`.
    pub finish: Option<Span>,
    /// For `do concurrent` only: its lines, from the `do` to its end, if statements can be
    /// inserted at both ends.
    pub whole: Option<Span>,
    /// For `do concurrent` only: the text that spells its header, if that can be replaced.
    pub lines: Option<Vec<Span>>,
    /// For `do concurrent` only: its header without the type and the locality.
    pub plain: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DoKind {
    Counted(DoControl),
    While(Expr),
    Forever,
    Concurrent(Concurrent),
}

/// The header of `do concurrent` or `forall`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Concurrent {
    pub ty: Option<TypeSpec>,
    pub controls: Vec<DoControl>,
    pub mask: Option<Expr>,
    pub locality: Vec<Locality>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Locality {
    Local(Vec<Name>),
    LocalInit(Vec<Name>),
    Shared(Vec<Name>),
    Reduce(rex_ir::directives::Operator, Vec<Name>),
    DefaultNone,
}

/// A directive, with the statements that it governs.
#[derive(Clone, Debug, PartialEq)]
pub struct Construct {
    /// Includes the clauses of its `end` directive.
    pub directive: Directive<syntax::Expr>,
    pub placement: Placement,
    /// A loop construct has one `Do`, or a loop transformation's `Construct`. `atomic` has its
    /// one or two statements. `sections` has a `section` construct for each section.
    pub body: Vec<Stmt>,
    /// What is wrong with its clauses, structure or place. These are among the file's
    /// diagnostics only if it is neither a device construct nor inside a `target` construct.
    pub errors: Vec<Diagnostic>,
    /// Device code runs its statements as if the directive were not there.
    pub is_host_only: bool,
    /// It is a `loop` that a jump leaves or that has no count, so its iterations run in order.
    pub is_open_ended: bool,
}

impl Construct {
    /// Whether it is a `routine` directive for a procedure, in which it stands if `is_inside`.
    pub fn is_routine_for(&self, procedure: &Name, is_inside: bool) -> bool {
        let arguments = &self.directive.arguments;
        self.directive.has_leaf(Leaf::AccRoutine)
            && (arguments.names().any(|it| it.eq_ignore_ascii_case(&procedure.key))
                || (is_inside && arguments.is_empty()))
    }

    /// Whether it is the `data` construct that a `declare` stands for.
    pub fn is_implicit(&self) -> bool {
        self.directive.has_leaf(Leaf::AccData) && self.placement.directive.is_empty()
    }

    pub fn new(directive: Directive<syntax::Expr>, lines: Vec<Span>) -> Self {
        Self {
            directive,
            placement: Placement { directive: lines, ..Placement::default() },
            body: Vec::new(),
            errors: Vec::new(),
            is_host_only: false,
            is_open_ended: false,
        }
    }
}

/// A directive that is unknown or does not parse, or an `end` directive that ends nothing.
/// It is left to the host compiler, unless it is `device` or stands in device code.
#[derive(Clone, Debug, PartialEq)]
pub struct BadDirective {
    /// Its leading words, such as `target teams`.
    pub name: String,
    /// It is a `target` directive, `declare target` or OpenACC's, and so rex's alone.
    pub device: bool,
    /// Its name is that of a standard directive. Any other passes through in host code.
    pub known: bool,
    /// Never empty. They are reported as those of a [`Construct`] are.
    pub errors: Vec<Diagnostic>,
}

/// A statement that is only classified.
#[derive(Clone, Debug, PartialEq)]
pub struct Other {
    pub kind: OtherKind,
    /// What it is, such as "an `open` statement", or why it does not parse.
    pub reason: String,
    /// The words in it, in lower case. If it is a declaration, it may declare any of them.
    pub names: Vec<String>,
    /// The labels of its `err=`, `end=` and `eor=`.
    pub exits: Vec<Label>,
}

impl Other {
    pub fn new(kind: OtherKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), names: Vec::new(), exits: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherKind {
    FileIo,
    /// A `flush` that defines no variable.
    Flush,
    Coarray,
    /// Valid, and deleted from the standard or an extension, such as `pause`.
    Legacy,
    /// Valid, and understood only as host code.
    HostOnly,
    /// It does not parse, or is out of place.
    Invalid,
    /// It is past a limit of the parser.
    Limit,
    /// An included file that was not found. It may declare any name.
    /// Its reason is the name of the file.
    MissingInclude,
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self {
            kind,
            span,
            label: None,
            name: None,
            comments: Vec::new(),
            opening: None,
            guarded: None,
            closing: None,
        }
    }

    /// The labels that it may jump to, other than when input or output fails.
    pub fn targets(&self) -> Vec<Label> {
        match &self.kind {
            StmtKind::Goto(label) => vec![*label],
            StmtKind::ComputedGoto { labels, .. } => labels.clone(),
            StmtKind::ArithmeticIf { labels, .. } => labels.to_vec(),
            StmtKind::Call { arguments, .. } => arguments
                .iter()
                .filter_map(|argument| match argument.value {
                    ArgumentValue::Label(label) => Some(label),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The labels that it jumps to when input or output fails.
    pub fn exits(&self) -> Vec<Label> {
        let exit = |argument: &Argument| match argument.as_expr()?.kind {
            ExprKind::Integer { value, .. } if argument.keyword.as_ref()?.key == "err" => {
                Label::try_from(value).ok()
            }
            _ => None,
        };
        match &self.kind {
            StmtKind::Write { control, .. } => control.iter().filter_map(exit).collect(),
            StmtKind::Other(other) => other.exits.clone(),
            _ => Vec::new(),
        }
    }
}

macro_rules! bodies {
    ($(#[$doc:meta])* $name:ident, $iter:ident $(, $mutable:tt)?) => {
        $(#[$doc])*
        pub fn $name(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Stmt>> {
            match &$($mutable)? self.kind {
                StmtKind::If(branches) | StmtKind::Where(branches) => {
                    branches.$iter().map(|branch| &$($mutable)? branch.body).collect()
                }
                StmtKind::SelectCase { cases, .. } => {
                    cases.$iter().map(|case| &$($mutable)? case.body).collect()
                }
                StmtKind::SelectType { guards, .. } => {
                    guards.$iter().map(|guard| &$($mutable)? guard.body).collect()
                }
                StmtKind::Do(each) => vec![&$($mutable)? each.body],
                StmtKind::Construct(construct) => vec![&$($mutable)? construct.body],
                StmtKind::Forall { body, .. }
                | StmtKind::Block { body, .. }
                | StmtKind::Associate { body, .. }
                | StmtKind::ImageControl { body } => vec![body],
                _ => Vec::new(),
            }
        }
    };
}

impl Stmt {
    bodies!(
        /// The blocks directly inside it, in source order.
        bodies, iter
    );
    bodies!(bodies_mut, iter_mut, mut);
}

/// Visits statements and all those inside them, in source order.
pub fn walk<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.bodies().into_iter().for_each(|inner| walk(inner, visit));
    }
}
