//! Turns `critical` constructs that only update variables into atomic updates.
//!
//! The lock also keeps out the other constructs of its name. So none that keeps the lock may reach
//! what is updated, and what an update reads must be written under none of them.

use std::collections::BTreeSet;

use rex_ir::{
    Access, Atomic, AtomicOperation, AtomicOperator, Expr, Indirection, MemoryOrder, Span, Stmt,
    StmtKind, Type, Unit, Work, WorkKind, visit,
};

use crate::analysis::{Analysis, Checks, Memory, Place, Touched};
use crate::shape;

type Places = BTreeSet<Place>;

struct Section<'w> {
    name: &'w str,
    /// What it does, if that is only to update.
    updates: Option<Vec<Update>>,
    touched: Touched,
}

struct Update {
    atomic: Atomic,
    operator: Option<AtomicOperator>,
    target: Places,
    /// What its operand and its subscripts read.
    read: Places,
}

/// The constructs that keep their locks around their atomics, for launches that fail some checks.
#[derive(Default)]
pub struct Unlocked {
    pub checks: Checks,
    pub locks: Vec<Span>,
}

pub fn relax(work: &mut Work, memory: &Memory, analysis: &Analysis) -> Unlocked {
    let is_exclusive = |work: &Work| matches!(work.kind, WorkKind::Exclusive(_));
    if !analysis.options.optimize || !shape::contains(&work.body, is_exclusive) {
        return Unlocked::default();
    }
    // A lock is a fence too, on which a thread that learns of another's progress may rely.
    let learns = |work: &Work| work.atomic().is_some_and(|it| it.results().next().is_some());
    let uses = analysis.region(work);
    let mut called = uses.calls.iter().map(|&id| analysis.procedure(id));
    if shape::contains(&work.body, learns) || called.any(|it| it.communicates) {
        return Unlocked::default();
    }
    let mut sections = Vec::new();
    visit::each_stmt(&work.body, &mut |stmt| {
        if let Some(Work { kind: WorkKind::Exclusive(name), body, .. }) = shape::as_work(stmt) {
            let update = |atomic| Update::new(atomic, memory, analysis);
            let updates = updates(body).and_then(|all| all.into_iter().map(update).collect());
            sections.push(Section { name, updates, touched: memory.touched(body, analysis) });
        }
    });
    let needs = |sections: &[Section], at: usize| -> Option<Checks> {
        let own = &sections[at];
        let namesakes = sections.iter().filter(|other| other.name == own.name);
        let pairs = namesakes.flat_map(|other| apart(own.updates.as_deref().unwrap_or(&[]), other));
        let each = pairs.map(|(some, others)| memory.apart_if(some, others));
        Some(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    };
    while let Some(at) = (0..sections.len()).find(|&at| needs(&sections, at).is_none()) {
        sections[at].updates = None;
    }
    let checks = (0..sections.len()).flat_map(|at| needs(&sections, at)).flatten().collect();
    let chosen = Vec::from_iter(sections.into_iter().map(|section| section.updates));
    let mut unlocked = Unlocked { checks, locks: Vec::new() };
    replace(&mut work.body, &mut chosen.into_iter(), &mut unlocked);
    unlocked
}

/// What must lie apart for some updates to need no lock against a section, which may be their own.
fn apart<'s>(updates: &'s [Update], other: &'s Section) -> Vec<(&'s Places, &'s Places)> {
    let mut pairs = Vec::new();
    for update in updates {
        pairs.push((&update.read, &other.touched.written));
        pairs.extend(other.updates.is_none().then_some((&update.target, &other.touched.all)));
        for it in other.updates.iter().flatten() {
            pairs.push((&update.target, &it.read));
            // Updates that belong together must commute with those that come between them.
            let commutes = update.operator.is_some() && update.operator == it.operator;
            pairs.extend((updates.len() > 1 && !commutes).then_some((&update.target, &it.target)));
        }
    }
    pairs
}

fn updates(body: &[Stmt]) -> Option<Vec<Atomic>> {
    let each = body.iter().filter(|stmt| !shape::is_remark(stmt)).map(|stmt| match &stmt.kind {
        StmtKind::Block(inner) => updates(inner),
        StmtKind::Text(fragment) => Some(fragment.atomics.clone()).filter(|it| !it.is_empty()),
        // To regroup a sum would change its rounding.
        _ => Some(vec![rex_ir::update::of(stmt).filter(|it| it.is_plain)?]),
    });
    Some(each.collect::<Option<Vec<_>>>()?.concat()).filter(|all| !all.is_empty())
}

impl Update {
    fn new(atomic: Atomic, memory: &Memory, analysis: &Analysis) -> Option<Self> {
        let AtomicOperation::Update { operand, .. } = &atomic.operation else { return None };
        let is_word = matches!(
            atomic.target.ty,
            Type::Integer { bytes: ..=8, .. } | Type::Real { bytes: ..=8 } | Type::Logical { .. }
        );
        let is_aligned = atomic.target.as_variable().is_some() || !has_packed_record(analysis.unit);
        let evaluate = |value: &Expr| Stmt::new(StmtKind::Evaluate(value.clone()), value.span);
        let assign = StmtKind::Assign { target: atomic.target.clone(), value: operand.clone() };
        let whole = memory.touched(&[Stmt::new(assign, operand.span)], analysis);
        let given = memory.touched(&[evaluate(operand)], analysis);
        let named = analysis.exprs([&atomic.target]);
        let writes = named.variables.values().filter(|it| it.access.max(it.pointee) > Access::Read);
        let is_quiet = writes.count() <= 1
            && named.calls.is_empty()
            && given.written.is_empty()
            && !analysis.exprs([&atomic.target, operand]).has_effects;
        let operator = atomic.operation.combiner();
        (is_word && is_aligned && is_quiet).then_some(Self {
            atomic,
            operator,
            target: whole.written,
            read: whole.read,
        })
    }
}

/// Its fields may lie where no atomic instruction can reach them.
fn has_packed_record(unit: &Unit) -> bool {
    unit.records.iter().any(|record| {
        record.fields.iter().any(|field| match *field.ty.element() {
            Type::Integer { bytes, .. } | Type::Real { bytes } => {
                field.indirection == Indirection::Direct && u64::from(bytes) > record.alignment
            }
            Type::Record(inner) => {
                field.indirection == Indirection::Direct && unit[inner].alignment > record.alignment
            }
            _ => false,
        })
    })
}

/// `chosen` has an entry for each construct, in the order of the walk.
fn replace(
    body: &mut [Stmt],
    chosen: &mut impl Iterator<Item = Option<Vec<Update>>>,
    unlocked: &mut Unlocked,
) {
    for stmt in body {
        let span = stmt.span;
        if shape::as_work(stmt).is_some_and(|work| matches!(work.kind, WorkKind::Exclusive(_)))
            && let Some(updates) = chosen.next().flatten()
        {
            let work = |Update { atomic, .. }| {
                let (atomic, order) = (Box::new(atomic), MemoryOrder::Relaxed);
                let kind = WorkKind::Atomic { atomic, order, failure_acquires: false };
                Stmt::new(StmtKind::Work(Box::new(Work { span, kind, ..Work::default() })), span)
            };
            let atomics = updates.into_iter().map(work).collect();
            match &mut stmt.kind {
                StmtKind::Work(lock) if !unlocked.checks.is_empty() => {
                    unlocked.locks.push(lock.span);
                    lock.body = atomics;
                }
                kind => *kind = StmtKind::Block(atomics),
            }
        } else {
            stmt.blocks_mut().into_iter().for_each(|block| replace(block, chosen, unlocked));
        }
    }
}
