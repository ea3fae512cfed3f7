//! The clauses that say where and when a construct runs, and which modifiers rex honours.

use rex_ir::omp::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{Base, Dependence, DependenceKind, DeviceView, Timing};
use rex_ir::{Code, Diagnostic, Expr, Type, Unit};

use super::designator;

/// The keywords that rex honours in a clause that the host handles, or `None` for other clauses.
fn honoured(kind: ClauseKind, leaf: Leaf) -> Option<&'static [Keyword]> {
    use Keyword::*;
    let is_task = leaf != Leaf::TargetData;
    Some(match kind {
        ClauseKind::Map => {
            &[To, From, Tofrom, Alloc, Release, Delete, Always, Close, Present, Mapper, Iterator]
        }
        ClauseKind::To | ClauseKind::From => &[Present, Mapper, Iterator],
        ClauseKind::Device => &[DeviceNum],
        ClauseKind::Depend if is_task => {
            &[In, Out, Inout, Mutexinoutset, Inoutset, Depobj, OmpAllMemory, Iterator]
        }
        ClauseKind::Nowait if is_task => &[],
        ClauseKind::If | ClauseKind::UseDevicePtr | ClauseKind::UseDeviceAddr => &[],
        _ => return Option::None,
    })
}

/// Refuses what would otherwise be ignored. The other clauses of `target` belong to its kernel.
pub fn check(directive: &Directive<Expr>, leaf: Leaf) -> Vec<Diagnostic> {
    let refuse = |clause: &Clause<Expr>| {
        let message = match honoured(clause.kind, leaf) {
            None if leaf == Leaf::Target => return None,
            None => "this clause is not supported on a data construct".to_owned(),
            Some(known) => {
                let used = clause.arguments.iter().filter_map(|argument| match argument {
                    Argument::Keyword(keyword) | Argument::Call(keyword, _) => Some(keyword),
                    _ => None,
                });
                let unknown = used.into_iter().find(|keyword| !known.contains(keyword))?;
                format!("the `{}` modifier is not supported", unknown.name())
            }
        };
        let error = Diagnostic::error(Code::Unsupported, clause.span, message);
        Some(error.help("write the construct without it"))
    };
    directive.clauses.iter().filter_map(refuse).collect()
}

pub fn value(directive: &Directive<Expr>, kind: ClauseKind, leaf: Leaf) -> Option<Expr> {
    directive.clauses_of(kind).find(|clause| clause.names(leaf))?.value().cloned()
}

pub fn timing(directive: &Directive<Expr>) -> Timing {
    match directive.clause(ClauseKind::Nowait).map(Clause::value) {
        None => Timing::Immediate,
        Some(None) => Timing::Deferred,
        Some(Some(condition)) => Timing::DeferredIf(condition.clone()),
    }
}

pub fn dependences(directive: &Directive<Expr>) -> Vec<Dependence> {
    let mut found = Vec::new();
    for clause in directive.clauses_of(ClauseKind::Depend) {
        let kind = clause.keywords().find_map(|keyword| match keyword {
            Keyword::In => Some(DependenceKind::In),
            Keyword::Mutexinoutset => Some(DependenceKind::Mutexinoutset),
            Keyword::Inoutset => Some(DependenceKind::Inoutset),
            Keyword::Depobj => Some(DependenceKind::Object),
            _ => None,
        });
        let kind = kind.unwrap_or(DependenceKind::Inout);
        let everything = clause.has(Keyword::OmpAllMemory).then_some(None);
        for item in clause.items().cloned().map(Some).chain(everything) {
            found.push(Dependence { iterators: clause.iterators().cloned().collect(), kind, item });
        }
    }
    found
}

pub fn device_views(
    unit: &Unit,
    directive: &Directive<Expr>,
    errors: &mut Vec<Diagnostic>,
) -> Vec<DeviceView> {
    let mut views = Vec::new();
    for kind in [ClauseKind::UseDevicePtr, ClauseKind::UseDeviceAddr] {
        for item in directive.items(kind) {
            let (variable, through_pointer) = match designator::base(unit, item) {
                Base::Object(object) => (object, false),
                Base::Pointee(pointer) => (pointer, true),
            };
            let Some(symbol) = variable.as_variable().filter(|&id| can_be_declared(unit, id))
            else {
                let message = "only a variable of a plain type can stand for its device copy";
                let error = Diagnostic::error(Code::Unsupported, item.span, message);
                errors.push(error.help("point a pointer at the data, and list that pointer"));
                continue;
            };
            let holds_address = matches!(variable.ty, Type::Pointer(_));
            views.push(DeviceView {
                symbol,
                section: item.as_variable().is_none().then(|| item.clone()),
                pointer: through_pointer || (holds_address && kind == ClauseKind::UseDevicePtr),
            });
        }
    }
    views
}

/// Whether host code can declare another variable like this one.
fn can_be_declared(unit: &Unit, id: rex_ir::SymbolId) -> bool {
    let symbol = &unit[id];
    let is_plain = match symbol.ty.element() {
        Type::Record(record) => !unit[*record].has_procedures,
        element => element.size(&unit.records).is_some(),
    };
    // Where there are no descriptors, host code can ask for a variable's type.
    let has_known_type =
        is_plain || symbol.spelling.is_some() || matches!(symbol.ty, Type::Vector { .. });
    has_known_type && !symbol.attributes.polymorphic && !symbol.name.contains("::")
}
