//! The clauses that the host handles: where and when a construct runs, and what data it moves.

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Evaluator, Keyword, Leaf};
use rex_ir::plan::{DependenceKind, Transfer};
use rex_ir::{Code, Diagnostic, Expr};

use crate::door::forms;
use crate::offload::{
    Addressed, Category, Dependence, Implicit, MapperBody, Motion, Offload, OffloadKind, Variables,
};
use crate::{OpenMp, Options};

/// Whether [`read`] answers for a clause of `target`. The others belong to its kernel.
pub fn takes(clause: &Clause<Expr>) -> bool {
    use ClauseKind::*;
    match clause.kind {
        // Without a modifier, a false condition has already kept the region on the host.
        If => clause.names(Leaf::Target),
        Defaultmap | IsDevicePtr | HasDeviceAddr | Depend | UsesAllocators => true,
        kind => kind.evaluator() == Evaluator::Host,
    }
}

pub fn read(directive: &Directive<Expr>, options: Options) -> (Offload, Vec<Diagnostic>) {
    let leaf = directive.leaves.first().copied().unwrap_or(Leaf::Target);
    let kind = match leaf {
        Leaf::Target => OffloadKind::Compute,
        Leaf::TargetEnterData => OffloadKind::Enter,
        Leaf::TargetExitData => OffloadKind::Exit,
        Leaf::TargetUpdate => OffloadKind::Update,
        _ => OffloadKind::Data,
    };
    let variables = Variables {
        are_copies_its_own: directive.leaves == [Leaf::Target],
        contributions: directive.items(ClauseKind::InReduction).cloned().collect(),
        maps_scalars: options.openmp == OpenMp::V4_0,
        ..Variables::default()
    };
    let mut offload = Offload { variables, ..Offload::new(kind, directive.span) };
    let mut refusals = Vec::new();
    for clause in &directive.clauses {
        if leaf == Leaf::Target && !takes(clause) {
            offload.variables.sharing.copies.extend(forms::copies(clause));
        } else {
            refusals.extend(take(clause, leaf, &mut offload).err());
        }
    }
    offload.views.sort_by_key(|view| !view.is_pointer);
    (offload, refusals)
}

pub fn mapper(directive: &Directive<Expr>) -> MapperBody {
    let mut motions = Vec::new();
    let refusals = directive.clauses.iter().filter_map(|it| moves(it, &mut motions).err());
    MapperBody { refusals: refusals.collect(), motions }
}

fn take(clause: &Clause<Expr>, leaf: Leaf, offload: &mut Offload) -> Result<(), Diagnostic> {
    use ClauseKind::*;
    let is_task = leaf != Leaf::TargetData;
    let value = || clause.value().filter(|_| clause.names(leaf)).cloned();
    let addressed =
        |is_pointer| clause.items().map(move |item| Addressed { item: item.clone(), is_pointer });
    match clause.kind {
        Map | To | From => moves(clause, &mut offload.motions),
        If => {
            offload.condition = offload.condition.take().or_else(value);
            only(clause, &[])
        }
        Device => {
            offload.device = value();
            only(clause, &[Keyword::DeviceNum])
        }
        Nowait if is_task => {
            offload.queue.deferred = Some(clause.value().cloned().into());
            only(clause, &[])
        }
        Depend if is_task => depends(clause, &mut offload.queue.dependences),
        UseDevicePtr | UseDeviceAddr => {
            offload.views.extend(addressed(clause.kind == UseDevicePtr));
            only(clause, &[])
        }
        IsDevicePtr | HasDeviceAddr => {
            offload.variables.on_device.extend(addressed(clause.kind == IsDevicePtr));
            Ok(())
        }
        Defaultmap => {
            defaults(clause, &mut offload.variables);
            Ok(())
        }
        UsesAllocators if clause.arguments.iter().any(|it| matches!(it, Argument::Call(..))) => {
            let message = "rex cannot translate an allocator with traits";
            Err(Diagnostic::error(Code::Unsupported, clause.span, message)
                .help("use a predefined allocator"))
        }
        // Every predefined allocator gives the device's ordinary memory.
        UsesAllocators => Ok(()),
        _ => Err(refuse(clause, "this clause is not supported on a data construct")),
    }
}

fn refuse(clause: &Clause<Expr>, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, clause.span, message.into())
        .help("write the construct without it")
}

fn only(clause: &Clause<Expr>, known: &[Keyword]) -> Result<(), Diagnostic> {
    forms::other_modifier(clause, known).map_or(Ok(()), |unknown| {
        Err(refuse(clause, format!("the `{}` modifier is not supported", unknown.name())))
    })
}

fn moves(clause: &Clause<Expr>, motions: &mut Vec<Motion>) -> Result<(), Diagnostic> {
    use Keyword::*;
    let has = |keyword| clause.has(keyword);
    let is_map = clause.kind == ClauseKind::Map;
    let both = has(Tofrom) || (is_map && ![To, From, Alloc, Release, Delete].into_iter().any(has));
    let transfer = Transfer {
        to: both || has(To) || clause.kind == ClauseKind::To,
        from: both || has(From) || clause.kind == ClauseKind::From,
        delete: has(Delete),
        always: has(Always),
        close: has(Close),
        present: has(Present),
        ..Transfer::default()
    };
    let mapper = clause.modifier(Mapper).into_iter().flatten().find_map(|it| match it {
        Argument::Name(name) if name != "default" => Some(name),
        _ => Option::None,
    });
    motions.extend(clause.items().map(|item| Motion {
        item: item.clone(),
        transfer,
        mapper: mapper.cloned(),
        iterators: clause.iterators().cloned().collect(),
    }));
    let known =
        [To, From, Tofrom, Alloc, Release, Delete, Always, Close, Present, Mapper, Iterator];
    only(clause, &known)
}

fn depends(clause: &Clause<Expr>, found: &mut Vec<Dependence>) -> Result<(), Diagnostic> {
    use Keyword::{Depobj, In, Inout, Inoutset, Iterator, Mutexinoutset, OmpAllMemory, Out};
    let kind = clause.keywords().find_map(|keyword| match keyword {
        In => Some(DependenceKind::In),
        Mutexinoutset => Some(DependenceKind::Mutexinoutset),
        Inoutset => Some(DependenceKind::Inoutset),
        Depobj => Some(DependenceKind::Object),
        _ => None,
    });
    let kind = kind.unwrap_or(DependenceKind::Inout);
    let everything = clause.has(OmpAllMemory).then_some(None);
    for item in clause.items().cloned().map(Some).chain(everything) {
        found.push(Dependence { iterators: clause.iterators().cloned().collect(), kind, item });
    }
    only(clause, &[In, Out, Inout, Mutexinoutset, Inoutset, Depobj, OmpAllMemory, Iterator])
}

fn defaults(clause: &Clause<Expr>, variables: &mut Variables) {
    let mut keywords = clause.keywords();
    let mapped = |to, from| Transfer { to, from, ..Transfer::default() };
    let implicit = match keywords.next() {
        None | Some(Keyword::Default) => Implicit::Usual,
        Some(Keyword::None) => Implicit::Forbidden,
        Some(Keyword::Firstprivate | Keyword::Private) => Implicit::Copied,
        Some(Keyword::Present) => {
            Implicit::Mapped(Transfer { present: true, ..mapped(false, false) })
        }
        Some(Keyword::Alloc | Keyword::Storage) => Implicit::Mapped(mapped(false, false)),
        Some(other) => Implicit::Mapped(mapped(other != Keyword::From, other != Keyword::To)),
    };
    let stated = keywords.next().filter(|it| *it != Keyword::All);
    for (keyword, category) in [
        (Keyword::Scalar, Category::Scalar),
        (Keyword::Aggregate, Category::Aggregate),
        (Keyword::Pointer, Category::Pointer),
        (Keyword::Allocatable, Category::Allocatable),
    ] {
        if stated.is_none_or(|it| it == keyword) {
            variables.defaults.entry(category).or_insert(implicit);
        }
    }
}
