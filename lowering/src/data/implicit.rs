//! The entries of variables that a kernel uses and no `map` clause lists.

use rex_ir::omp::{ClauseKind, Directive, Keyword};
use rex_ir::plan::{Capture, Entry, Kernel, Passing, Transfer};
use rex_ir::{Expr, ExprKind, Indirection, Storage, Subscript, Symbol, Type};

use super::designator;
use super::entries::{Builder, items};

pub fn add(builder: &mut Builder, kernel: &Kernel, entries: &mut Vec<Entry>) {
    let (unit, directive) = (builder.unit, &builder.region.construct.directive);
    for capture in &kernel.captures {
        let is_of = |item: &&Expr| item.root() == Some(capture.symbol);
        let mut listed = items(directive).map(|(_, item)| item).filter(is_of);
        let is_listed = match capture.passing {
            Passing::Mapped => listed.any(|item| designator::is_in_root(unit, item)),
            Passing::Translated => listed.next().is_some(),
            Passing::ValueUnlessPresent => {
                entries.retain(|entry| entry.item.as_variable() != Some(capture.symbol));
                continue;
            }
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
}

fn entry(builder: &mut Builder, capture: &Capture) -> Option<Entry> {
    let (unit, directive) = (builder.unit, &builder.region.construct.directive);
    let symbol = &unit[capture.symbol];
    let mut item = designator::variable(unit, capture.symbol, directive.span);
    let mut transfer = default(directive, symbol);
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
    let is_only_read = capture.unmodified && capture.read_only && transfer.to;
    transfer.from &= !is_only_read && !builder.is_constant(&item);
    builder.entry(&item, transfer, None)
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
