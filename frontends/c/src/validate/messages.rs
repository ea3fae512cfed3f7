//! What the user is told, at a line of their own.

use rex_ir::{Code, Diagnostic, Span};

use super::Original;
use super::comparison::{Difference, Pair, Trees};
use super::pairing::Finding;
use crate::ast::{Ast, ClangError, Constant, DeclId, Length, Shape, TypeId};

const MOVE: &str = "compute it on the host, and pass the result to the region";

pub fn other_tokens(original: &Original, at: usize) -> Diagnostic {
    let span = original.text.span(&(at..at + 1));
    Diagnostic::error(Code::Unsupported, span, "a macro would change this in the device file")
        .help("give the macro a name that nothing else has")
}

impl Trees<'_> {
    pub fn refusal(self, finding: &Finding) -> Diagnostic {
        let span = self.original.text.span(&finding.tokens);
        let error = |message: String| Diagnostic::error(Code::Unsupported, span, message);
        match finding.difference {
            Difference::Form(_) => {
                error("this would be another operation on the device".into()).help(MOVE)
            }
            Difference::Type(Pair { host, device }) => {
                let (host, device) = (spell(self.host, host), spell(self.device, device));
                error(format!(
                    "this has `{host}` on the host, and would have `{device}` on the device"
                ))
                .help("cast it to the type that you mean")
            }
            Difference::Value(Pair { host, device }) => {
                let [host, device] = [host, device].map(|value| match value {
                    Constant::Integer(value) => value.to_string(),
                    Constant::Real(value) => value.to_string(),
                });
                error(format!("this is {host} on the host, and would be {device} on the device"))
                    .help(MOVE)
            }
            Difference::Entity { host, device } => {
                let named = host.map(|it| &self.host[it]).or(device.map(|it| &self.device[it]));
                let name = named.map_or("", |it| &it.name);
                let mut error =
                    error(format!("the device would not use the same `{name}` as the host"));
                let places = [
                    (host.and_then(|it| self.host[it].place), "the host uses this"),
                    (device.and_then(|it| self.place_of(it)), "the device would use this"),
                ];
                for (at, text) in places {
                    error.labels.extend(at.map(|at| (self.span_at(at), text.to_string())));
                }
                error.help(match named.is_some_and(|it| it.kind.is_function()) {
                    true => "declare all its overloads before this call, or rename one",
                    false => "give the two different names, or qualify this one",
                })
            }
            Difference::Capture(variable) => {
                let name = &self.host[variable].name;
                error(format!("the lambda would capture `{name}` in another way on the device"))
                    .help("pass it to the lambda as an argument")
            }
            Difference::Absent(function) => {
                let name = &self.device[function].name;
                error(format!("rex has not made device code of `{name}`, which this calls"))
                    .help("call it by its name, in a statement of its own")
            }
            Difference::Layout(Pair { host, .. }) => {
                let name = spell(self.host, self.host[host].ty);
                let mut error = error(format!("`{name}` would have another layout on the device"));
                let declared = self.host[host].place.map(|at| self.span_at(at));
                error.labels.extend(declared.map(|span| (span, "declared here".into())));
                error.help("pass its members to the region one by one")
            }
        }
    }

    /// An error in the device file, at the user's nearest text.
    pub fn rejection(self, error: &ClangError) -> Diagnostic {
        let message = format!("this would not compile as CUDA: {}", error.message);
        let nearest = |at: usize| {
            let around =
                self.device.path_to(at).into_iter().rev().map(|it| &self.device[it].tokens);
            let traced = around.map(|it| self.reread.traced_in(it)).find(|it| !it.is_empty())?;
            self.reread.place(*traced.iter().min_by_key(|it| it.abs_diff(at))?)
        };
        let mut places = error.at.iter().chain(&error.notes);
        let at = places.find_map(|&at| self.reread.place(at).or_else(|| nearest(at)));
        let span = at.map_or(self.original.start, |at| self.span_at(at));
        Diagnostic::error(Code::Unsupported, span, message.replace("rex_program::", ""))
            .help("write it more plainly; docs/c.md says what device code may use")
    }

    fn place_of(self, device: DeclId) -> Option<usize> {
        self.reread.place(self.device[device].place?)
    }

    fn span_at(self, at: usize) -> Span {
        self.original.text.span(&(at..at + 1))
    }
}

fn spell(ast: &Ast, ty: TypeId) -> String {
    match ast[ty].shape {
        Shape::Void => "void".into(),
        Shape::Bool => "bool".into(),
        Shape::Integer { name, .. } => name.into(),
        Shape::Real { bytes } => if bytes == 4 { "float" } else { "double" }.into(),
        Shape::Complex { .. } => "_Complex".into(),
        Shape::Pointer(inner) => format!("{} *", spell(ast, inner)),
        Shape::Reference(inner) => spell(ast, inner),
        Shape::Array(inner, Length::Constant(length)) => format!("{}[{length}]", spell(ast, inner)),
        Shape::Array(inner, _) => format!("{}[]", spell(ast, inner)),
        Shape::Record(decl) | Shape::Enum(decl) if ast[decl].name.is_empty() => "(unnamed)".into(),
        Shape::Record(decl) | Shape::Enum(decl) => ast[decl].name.clone(),
        Shape::HostOnly(what) => what.replace('`', ""),
        Shape::Function { .. } | Shape::Unknown => "…".into(),
    }
}
