//! Every thread of a block runs a sequential loop around a parallel region or a jump out of
//! it, so each needs a counter of its own. A variable that outlives the loop is assigned from that counter.

use rex_ir::{Stmt, StmtKind, Symbol, Unit, Work};

use crate::shape::{self, variable};

pub fn separate_counters(region: &mut Work, unit: &mut Unit) {
    if shape::contains(&region.body, Work::is_team_wide) {
        in_work(region, unit);
    }
}

fn in_work(work: &mut Work, unit: &mut Unit) {
    if work.team.is_none() {
        let depth = shape::associated_loops(work).0.len();
        below_loops(&mut work.body, depth, unit);
    }
}

/// For a team's sequential code that starts some team.
pub fn separate_counters_in(body: &mut [Stmt], unit: &mut Unit) {
    for stmt in body {
        let span = stmt.span;
        if let StmtKind::Work(work) = &mut stmt.kind {
            in_work(work, unit);
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|block| separate_counters_in(block, unit));
        let is_left = shape::has_open_jump(stmt);
        let StmtKind::Loop(nest) = &mut stmt.kind else { continue };
        if nest.control.declares || !(is_left || shape::contains(&nest.body, Work::is_team_wide)) {
            continue;
        }
        let original = &unit[nest.control.variable];
        let name = format!("rex_{}_counter", original.name);
        let counter = Symbol {
            spelling: original.spelling.clone(),
            ..Symbol::local(name, original.ty.clone(), span)
        };
        let counter = unit.add_symbol(counter);
        let (target, value) =
            (variable(nest.control.variable, unit, span), variable(counter, unit, span));
        let assign = Stmt::new(StmtKind::Assign { target, value }, span);
        nest.control.variable = counter;
        nest.body.insert(0, assign.clone());
        let declare = Stmt::new(
            StmtKind::Declare { symbol: counter, initializer: None, constant: false },
            span,
        );
        let nest = std::mem::replace(&mut stmt.kind, StmtKind::Break);
        stmt.kind = StmtKind::Block(vec![declare, Stmt::new(nest, span), assign]);
    }
}

fn below_loops(body: &mut [Stmt], depth: usize, unit: &mut Unit) {
    if depth == 0 {
        return separate_counters_in(body, unit);
    }
    for stmt in body {
        let depth = depth - usize::from(matches!(stmt.kind, StmtKind::Loop(_)));
        stmt.blocks_mut().into_iter().for_each(|block| below_loops(block, depth, unit));
    }
}
