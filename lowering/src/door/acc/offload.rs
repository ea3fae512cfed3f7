//! The clauses that the host handles: where and when a construct runs, and what data it moves.

use rex_ir::directives::{
    Arguments, Clause, ClauseKind, Directive, Evaluator, Keyword, Leaf, Operation, Standard,
};
use rex_ir::plan::{Control, Transfer};
use rex_ir::{Code, Diagnostic, Expr, Unit};

use super::implicit;
use super::items::Items;
use crate::door::forms::copies;
use crate::offload::{Addressed, Choice, Offload, OffloadKind, Queue};
use crate::shape;

/// Whether [`read`] answers for a clause of a compute construct. The others belong to its kernel.
fn takes(clause: &Clause<Expr>) -> bool {
    use ClauseKind::*;
    matches!(clause.kind, If | Default | Deviceptr) || clause.kind.evaluator() == Evaluator::Host
}

pub fn read(unit: &Unit, region: usize) -> (Offload, Vec<Diagnostic>) {
    let directive = &unit.regions[region].construct.directive;
    let mut offload = Offload::new(kind(directive), directive.span);
    (offload.standard, offload.is_shallow) = (Standard::OpenAcc, true);
    offload.variables.are_copies_its_own = directive.leaves.len() == 1;
    offload.residents.extend(directive.arguments.names().map(String::from));
    let mut reader = Reader {
        items: Items::new(unit, &unit.regions[region].construct.body),
        directive,
        offload,
    };
    let mut refusals = Vec::new();
    if directive.has_leaf(Leaf::AccWait) {
        refusals.extend(waits(&directive.arguments, &mut reader.offload.queue).err());
    }
    for clause in &directive.clauses {
        if directive.computes() && !takes(clause) {
            reader.offload.variables.sharing.copies.extend(copies(clause));
        } else {
            refusals.extend(reader.take(clause).err());
        }
    }
    let mut offload = reader.offload;
    if directive.computes() {
        implicit::state(unit, region, &mut offload.variables);
    }
    (offload, refusals)
}

fn kind(directive: &Directive<Expr>) -> OffloadKind {
    match (directive.operation(), &directive.leaves[..]) {
        (Some(Operation::Compute), _) => OffloadKind::Compute,
        (Some(Operation::Enter), _) => OffloadKind::Enter,
        (Some(Operation::Exit), _) => OffloadKind::Exit,
        (Some(Operation::Update), _) => OffloadKind::Update,
        (_, [Leaf::AccWait]) => OffloadKind::Control(Control::Synchronize),
        (_, [Leaf::AccInit]) => OffloadKind::Control(Control::Start),
        (_, [Leaf::AccShutdown]) => OffloadKind::Control(Control::ShutDown),
        (_, [Leaf::AccSet]) => OffloadKind::Control(Control::Select),
        _ => OffloadKind::Data,
    }
}

struct Reader<'a> {
    items: Items<'a>,
    directive: &'a Directive<Expr>,
    offload: Offload,
}

impl Reader<'_> {
    fn take(&mut self, clause: &Clause<Expr>) -> Result<(), Diagnostic> {
        use ClauseKind::*;
        let has = |kind| self.directive.clause(kind).is_some();
        let (offload, value) = (&mut self.offload, clause.value().cloned());
        let addressed =
            || clause.items().map(|item| Addressed { item: item.clone(), is_pointer: true });
        let plain = Transfer {
            delete: has(Finalize),
            zero: clause.has(Keyword::Zero),
            ..Transfer::default()
        };
        let transfer = match clause.kind {
            Copy => Transfer { to: true, from: true, ..plain },
            AccCopyin => Transfer { to: true, ..plain },
            Copyout => Transfer { from: true, ..plain },
            Create | Delete => plain,
            DeviceResident => Transfer { structured: offload.kind != OffloadKind::Data, ..plain },
            Present => Transfer { present: true, ..plain },
            NoCreate => Transfer { if_present: true, ..plain },
            Attach | AccDetach => Transfer { uncounted: true, ..plain },
            AccDevice => Transfer { to: true, present: !has(IfPresent), ..plain },
            Host => Transfer { from: true, present: !has(IfPresent), ..plain },
            UseDevice => {
                let present = !has(IfPresent);
                for view in addressed() {
                    // No declaration can give a component's name another meaning.
                    let lent = self.items.is_behind_component(&view.item);
                    let lookup =
                        Transfer { uncounted: true, implicit: true, present, lent, ..plain };
                    if present || lent {
                        offload.motions.extend(self.items.motions(
                            &view.item,
                            lookup,
                            offload.kind,
                        ));
                    }
                    offload.views.extend((!lent).then_some(view));
                }
                return Ok(());
            }
            kind => {
                match kind {
                    Deviceptr => offload.variables.on_device.extend(addressed()),
                    If => offload.condition = value,
                    AccSelf => offload.on_host = Some(Choice::from(value)),
                    Async => offload.queue.own = Some(value),
                    Wait => waits(&clause.arguments, &mut offload.queue)?,
                    DeviceNum => offload.device = value,
                    DefaultAsync => offload.queue.new_default = value,
                    AccDeviceType => {
                        offload.device_types.extend(clause.arguments.names().map(String::from))
                    }
                    // The items' clauses have read the first two, and compute constructs the last.
                    Finalize | IfPresent | Default => {}
                    _ => return Err(unsupported(clause)),
                }
                return Ok(());
            }
        };
        for item in clause.items() {
            let transfer = match offload.kind {
                _ if !shape::has_assumed_size(&item.ty) || transfer.if_present => transfer,
                OffloadKind::Exit | OffloadKind::Update => return Err(has_no_size(item)),
                // Nothing can be copied, so the caller must have done that.
                _ => Transfer { present: true, implicit: true, ..plain },
            };
            offload.motions.extend(self.items.motions(item, transfer, offload.kind));
        }
        Ok(())
    }
}

fn has_no_size(item: &Expr) -> Diagnostic {
    Diagnostic::error(Code::Clause, item.span, "the size of this array is not known")
        .help("list a section with its last upper bound, as in `a(1:n)`")
}

fn unsupported(clause: &Clause<Expr>) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, clause.span, "this clause is not supported here")
        .help("write the directive without it")
}

fn waits(arguments: &Arguments<Expr>, queue: &mut Queue) -> Result<(), Diagnostic> {
    let device = arguments.labelled(Keyword::Devnum);
    let spelled = |it: Option<&Expr>| it.map(|number| number.spelling.clone());
    if !queue.after.is_empty()
        && spelled(device) != spelled(queue.after_device.as_ref())
        && let Some(number) = device.or(queue.after_device.as_ref())
    {
        let message = "rex cannot translate one directive that waits for several devices";
        return Err(Diagnostic::error(Code::Unsupported, number.span, message)
            .help("put a `wait` directive before it, for each other device"));
    }
    queue.after_device = device.cloned();
    let listed = Vec::from_iter(arguments.values().cloned().map(Some));
    queue.after.extend(if listed.is_empty() { vec![None] } else { listed });
    Ok(())
}
