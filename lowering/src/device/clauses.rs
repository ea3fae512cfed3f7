//! Which constructs and clauses device code may have. Whatever is not listed here is refused.

use rex_ir::omp::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::{Code, Diagnostic, Expr, ExprKind, Unit};

pub fn check(directive: &Directive<Expr>, unit: &Unit) -> Vec<Diagnostic> {
    if let Some(leaf) = directive.leaves.iter().find(|leaf| !is_supported(**leaf)) {
        let message = format!("rex cannot translate `{}` in device code", leaf.name(unit.language));
        let error = Diagnostic::error(Code::Unsupported, directive.span, message);
        return vec![error.help("remove the directive, or move it out of the target region")];
    }
    let refused = directive.clauses.iter().filter(|clause| !is_honoured(clause));
    refused
        .map(|clause| {
            let message = format!(
                "rex cannot translate this `{}` clause in device code",
                clause.kind.name(unit.language)
            );
            Diagnostic::error(Code::Unsupported, clause.span, message)
                .help("docs/openmp.md lists the forms that rex translates")
        })
        .collect()
}

fn is_supported(leaf: Leaf) -> bool {
    use Leaf::*;
    matches!(
        leaf,
        Teams
            | Distribute
            | Parallel
            | For
            | Simd
            | Sections
            | Section
            | Single
            | Workshare
            | Scope
            | Master
            | Masked
            | Critical
            | Barrier
            | Atomic
            | Flush
            | Ordered
            | Scan
            | Task
            | Taskloop
            | Taskwait
            | Taskyield
            | Taskgroup
            | Allocate
    )
}

fn is_honoured(clause: &Clause<Expr>) -> bool {
    use ClauseKind::*;
    let only = |allowed: &[Keyword]| {
        clause.arguments.iter().all(|argument| match argument {
            Argument::Keyword(keyword) | Argument::Call(keyword, _) => allowed.contains(keyword),
            Argument::Leaves(_) => false,
            _ => true,
        })
    };
    let host_only = clause.value().is_some_and(|value| value.kind == ExprKind::Host);
    match clause.kind {
        NumThreads | Schedule | DistSchedule | Filter if host_only => false,
        If | Collapse | Ordered | Schedule | DistSchedule | Filter | Shared | Inclusive
        | Exclusive | Fail => true,
        Private | Firstprivate | Copyprivate => only(&[]),
        Lastprivate => only(&[Keyword::Conditional]),
        Linear => only(&[Keyword::Val, Keyword::Step]),
        Reduction => only(&[Keyword::Default, Keyword::Task, Keyword::Inscan]),
        Default => only(&[Keyword::Shared, Keyword::None, Keyword::Private, Keyword::Firstprivate]),
        NumThreads => only(&[]) && clause.arguments.main.len() == 1,
        Nowait | Read | Write | Update | Capture | Compare | Weak | SeqCst | AcqRel | Acquire
        | Release | Relaxed | Threads | Simd => clause.value().is_none(),
        // A task runs at once, on the thread that meets it. That satisfies its dependences, and
        // its reductions work on the original.
        Depend | Doacross | InReduction | TaskReduction | Nogroup | Untied | Mergeable | Final
        | Priority | Affinity | Grainsize | NumTasks => true,
        // These only permit or suggest something.
        Order | ProcBind | Safelen | Simdlen | Aligned | Nontemporal | Hint => true,
        // Every predefined allocator gives the device's ordinary memory.
        Allocate | Allocator => only(&[Keyword::Allocator]),
        _ => false,
    }
}
