//! The entries of variables that a kernel uses and no `map` clause lists.

use rex_ir::omp::{ClauseKind, Directive, Keyword};
use rex_ir::plan::{Capture, Entry, Kernel, Passing, Transfer, Writers};
use rex_ir::{Expr, ExprKind, Indirection, Storage, Subscript, Symbol, Type};

use super::designator;
use super::entries::{Builder, items};

pub fn add(builder: &mut Builder, kernel: &Kernel, entries: &mut Vec<Entry>) {
    let (unit, directive) = (builder.unit, &builder.region.construct.directive);
    for capture in &kernel.captures {
        let is_of = |item: &&Expr| item.root() == Some(capture.symbol);
        let mut listed = items(directive).map(|(_, item)| item).filter(is_of);
        let is_listed = match capture.passing {
            Passing::Mapped | Passing::ValueUnlessPresent => {
                listed.any(|item| designator::is_in_root(unit, item))
            }
            Passing::Translated => listed.next().is_some(),
            _ => continue,
        };
        if is_listed {
            continue;
        }
        // These clauses of a combined construct imply `tofrom` (OpenMP 5.2, section 17.2).
        let results = [ClauseKind::Reduction, ClauseKind::Lastprivate, ClauseKind::Linear];
        let results: Vec<_> =
            results.into_iter().flat_map(|kind| directive.items(kind)).filter(is_of).collect();
        for item in &results {
            let transfer = Transfer { to: true, from: true, ..Transfer::default() };
            entries.extend(builder.entry(item, transfer, None));
        }
        if results.is_empty() {
            entries.extend(entry(builder, capture));
        }
    }
    entries.retain_mut(|entry| {
        let root = entry.item.root().filter(|_| designator::is_in_root(unit, &entry.item));
        let capture = kernel.captures.iter().find(|capture| Some(capture.symbol) == root);
        capture.is_none_or(|capture| spare(builder, capture, entry))
    });
    let follows_pointers =
        kernel.captures.iter().any(|it| unit.holds_addresses(&unit[it.symbol].ty));
    for item in builder.region.latent.iter().filter(|_| follows_pointers) {
        let transfer = Transfer {
            to: true,
            from: true,
            implicit: true,
            if_reached: true,
            ..Transfer::default()
        };
        entries.push(builder.plain(item, builder.sparing_constants(item, transfer)));
    }
}

/// Spares an entry of a capture what no program can tell is missing. Says whether any is left.
fn spare(builder: &Builder, capture: &Capture, entry: &mut Entry) -> bool {
    let transfer = &mut entry.transfer;
    // Another construct may write what a deferred one is the last to unmap.
    let is_deferred = builder.region.construct.directive.clause(ClauseKind::Nowait).is_some();
    let is_constant = builder.unit[capture.symbol].attributes.read_only;
    if transfer.to && (is_constant || (transfer.implicit && !is_deferred)) {
        transfer.from &= capture.writers != Writers::Nobody;
        transfer.back_if_reached = capture.writers == Writers::OtherNames;
    }
    // The actual argument may be a constant.
    let is_dummy = matches!(builder.unit[capture.symbol].storage, Storage::Argument(_));
    transfer.back_if_writable |=
        is_dummy && capture.unmodified && capture.writers != Writers::OtherNames;
    transfer.alone_if_reached = capture.is_temporary && capture.has_other_names;
    transfer.if_reached = capture.passing == Passing::ValueUnlessPresent;
    !transfer.if_reached || capture.has_other_names
}

fn entry(builder: &mut Builder, capture: &Capture) -> Option<Entry> {
    let (unit, directive) = (builder.unit, &builder.region.construct.directive);
    let symbol = &unit[capture.symbol];
    let mut item = designator::variable(unit, capture.symbol, directive.span);
    let transfer = default(directive, symbol);
    let has_no_size = matches!(symbol.ty, Type::Vector { length: None, .. })
        && matches!(symbol.storage, Storage::Static | Storage::Global(_));
    if capture.passing == Passing::Translated || has_no_size {
        // The runtime looks the address up, so an entry is needed only to insist on finding it.
        if !transfer.present {
            return None;
        }
        let length = Some(Expr::integer(0, Type::INT, item.span));
        let subscripts = vec![Subscript::Counted { lower: None, length, stride: None }];
        let kind = ExprKind::Index { base: Box::new(item), subscripts };
        item = Expr::new(kind, Type::Opaque, directive.span);
    }
    builder.entry(&item, builder.sparing_constants(&item, transfer), None)
}

/// The map type that `defaultmap` gives a variable, or else `tofrom`.
fn default(directive: &Directive<Expr>, symbol: &Symbol) -> Transfer {
    use Keyword::{Aggregate, Alloc, Allocatable, From, Pointer, Present, Scalar, To};
    let category = match (symbol.indirection, &symbol.ty) {
        (Indirection::Allocatable, _) => Allocatable,
        (Indirection::Pointer, _) | (_, Type::Pointer(_)) => Pointer,
        (_, ty) if ty.is_scalar() => Scalar,
        _ => Aggregate,
    };
    let clause = directive.clauses_of(ClauseKind::Defaultmap).find(|clause| {
        clause.has(category)
            || ![Scalar, Aggregate, Pointer, Allocatable].iter().any(|&it| clause.has(it))
    });
    let has = |keyword| clause.is_some_and(|clause| clause.has(keyword));
    let copies = !has(Alloc) && !has(Keyword::Storage) && !has(Present);
    Transfer {
        to: copies && !has(From),
        from: copies && !has(To),
        present: has(Present),
        implicit: true,
        ..Transfer::default()
    }
}
