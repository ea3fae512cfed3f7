//! Recognises CUDA Fortran, to refuse it by name.

use rex_ir::directives::{Followed, Standard};
use rex_ir::{Code, Diagnostic, Span, Warning};

use super::Line;
use crate::ast::{SpecKind, StmtKind};
use crate::reader::Statement;
use crate::reader::text::decode;
use crate::syntax::statement::Form;

const MODULES: [&str; 3] = ["cudafor", "cudadevice", "cooperative_groups"];
const ATTRIBUTES: [&str; 7] =
    ["device", "managed", "pinned", "constant", "shared", "texture", "unified"];

/// The error for a statement that is CUDA Fortran.
pub(super) fn refusal(line: &Line, statement: &Statement) -> Option<Diagnostic> {
    let what = match &line.form {
        Form::Spec(SpecKind::Use(it)) if MODULES.contains(&&*it.module.key) => {
            format!("the module `{}`", it.module.key)
        }
        Form::Spec(SpecKind::Other(_)) | Form::Action(StmtKind::Other(_)) | Form::Unknown(_) => {
            extension(statement)?
        }
        Form::Action(StmtKind::If(_)) => extension(statement)?,
        _ => line.fault.as_ref().and_then(|_| extension(statement))?,
    };
    Some(refused(&what, statement.text.whole()))
}

/// Where OpenMP is followed, the directive may be one of several ways to offload the loop.
pub(super) fn kernel_loop(span: Span, followed: Followed) -> Diagnostic {
    if followed.has(Standard::OpenAcc) {
        return refused("`!$cuf`", span);
    }
    let message = "`!$cuf` is CUDA Fortran, which rex does not translate, so it has no effect";
    Diagnostic::warning(Warning::IgnoredCuf, span, message)
}

fn refused(what: &str, span: Span) -> Diagnostic {
    let message = format!("{what} is CUDA Fortran, which rex does not translate");
    Diagnostic::error(Code::Unsupported, span, message)
        .help("write it with OpenACC or OpenMP, or leave this code out of the build")
}

/// The first extension in a statement that may not have parsed.
fn extension(statement: &Statement) -> Option<String> {
    let whole = decode(statement.text.bytes()).to_ascii_lowercase().replace(' ', "");
    let text = String::from_iter(whole.split(['\'', '"']).step_by(2));
    if text.contains("call") && text.contains("<<<") {
        return Some("a launch with `<<<...>>>`".into());
    }
    if let Some((list, _)) = text.split_once("attributes(").and_then(|it| it.1.split_once(')')) {
        let is_known =
            |it| ATTRIBUTES.contains(&it) || ["global", "grid_global", "host"].contains(&it);
        return list.split(',').all(is_known).then(|| format!("`attributes({list})`"));
    }
    let mut attributes = text.split_once("::")?.0.split(',').skip(1);
    attributes.find(|it| ATTRIBUTES.contains(it)).map(|it| format!("the `{it}` attribute"))
}
