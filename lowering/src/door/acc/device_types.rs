//! The clauses that count for our GPUs, where a directive has some for each type of device.

use rex_ir::Expr;
use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Keyword};

const OURS: [&str; 2] = ["nvidia", "acc_device_nvidia"];

pub fn names(clause: &Clause<Expr>) -> impl Iterator<Item = &str> {
    clause.arguments.iter().filter_map(|argument| match argument {
        Argument::Name(name) => Some(name.as_str()),
        _ => None,
    })
}

/// The clauses after a `device_type` that names ours, or else after `*`, with those before the first
/// `device_type` that they do not replace (OpenACC 3.3, section 2.4).
pub fn applicable(directive: &Directive<Expr>) -> Vec<&Clause<Expr>> {
    let (mut common, mut named, mut starred) = (Vec::new(), None, Vec::new());
    for group in directive.clauses.chunk_by(|_, next| next.kind != ClauseKind::AccDeviceType) {
        let is_ours = |name: &str| OURS.iter().any(|it| it.eq_ignore_ascii_case(name));
        match group {
            [first, ..] if first.kind != ClauseKind::AccDeviceType => common.extend(group),
            [first, own @ ..] if names(first).any(is_ours) => {
                named.get_or_insert_with(Vec::new).extend(own)
            }
            [first, own @ ..] if first.has(Keyword::Star) => starred.extend(own),
            _ => {}
        }
    }
    let own = named.unwrap_or(starred);
    common.retain(|clause| own.iter().all(|it| it.kind != clause.kind));
    [common, own].concat()
}
