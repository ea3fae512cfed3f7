//! Single words that CUDA spells otherwise, or lacks.

use super::cxx::{names, usings};
use super::{Adapter, Draft, library_calls};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::queries::spelling::{ROOT, complex_name};
use crate::library;
use crate::preprocess::lexer::Kind;

fn respell_complex(tree: &Tree, at: usize, draft: &mut Draft) {
    let neighbours = [at.saturating_sub(1), at + 1].into_iter();
    let mut parts = neighbours.flat_map(|at| ["float", "double"].map(|part| (at, part)));
    let (other, part) = parts.find(|&(at, part)| tree.is(at, part)).unwrap_or((at, "double"));
    draft.edits.respell(at.min(other)..at.max(other) + 1, complex_name(part));
}

/// Whether a name follows the keyword of a tag, or attributes that do.
fn is_tag(tree: &Tree, at: usize) -> bool {
    let is_keyword = |at: usize| ["struct", "union", "enum"].iter().any(|it| tree.is(at, it));
    let is_declared = |it: DeclId| {
        matches!(tree.ast[it].kind, DeclKind::Record | DeclKind::Enum)
            && tree.ast[it].nodes.iter().any(|&node| {
                let start = tree.ast[node].tokens.start;
                tree.with_attributes(start..start + 1).end == at
            })
    };
    is_keyword(at.wrapping_sub(1)) || tree.namesakes.of(&tree.text.tokens[at].text).any(is_declared)
}

/// Respells a word of C that C++ reads otherwise.
fn respell_name(tree: &Tree, at: usize, draft: &mut Draft) -> Outcome<()> {
    let word = &*tree.text.tokens[at].text;
    let new = if is_tag(tree, at) { tree.device_tag(word) } else { tree.device_word(word) };
    if new == word {
        return Ok(());
    }
    if let Some(other) =
        tree.namesakes.of(&new).next().filter(|_| !new.is_empty() && !tree.is_own_word(&new))
    {
        let message = format!("`{word}` must be `{new}` in CUDA, and that name is taken");
        let error = tree.unsupported(at, message).label(tree.decl_span(other), "by this");
        return Err(error.help("rename one of them"));
    }
    draft.edits.respell(at..at + 1, new);
    Ok(())
}

pub fn respell(adapter: &mut Adapter, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    for at in draft.tokens.clone() {
        let token = &tree.text.tokens[at];
        let word = &*token.text;
        if word == "::" && is_users_global_scope(tree, at) && !draft.edits.removes(at) {
            draft.edits.insert(at, ROOT);
        }
        if token.kind == Kind::Quoted && word.contains('\n') {
            draft.edits.respell(at..at + 1, on_one_line(word));
        }
        if token.kind != Kind::Name {
            continue;
        }
        let is_own = adapter.scope.tokens.contains(&at) && !token.synthetic;
        if is_own
            && adapter.scope.host_types.iter().any(|it| it == word)
            && !draft.edits.removes(at)
        {
            let message =
                format!("a region cannot name `{word}` here, as the device lacks that type");
            return Err(tree
                .unsupported(at, message)
                .help("ask about it before the region, in a `constexpr` variable"));
        }
        if tree.is_system_macro(at) && !library::provides_macro(word) && !draft.edits.removes(at) {
            return Err(tree
                .unsupported(at, format!("device code cannot use `{word}`"))
                .help("copy its value to a variable before the region"));
        }
        if matches!(word, "_Complex" | "__complex__")
            || ((word == "I" || word.starts_with("CMPLX")) && tree.is_system_macro(at))
        {
            adapter.tables.need_complex(token.span);
        }
        match word {
            "_Complex" | "__complex__" => respell_complex(tree, at, draft),
            "I" if tree.is_system_macro(at) => {
                let unit = complex_name("float") + "(0, 1)";
                draft.edits.respell(at..at + 1, unit);
            }
            "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => name_function(tree, at, draft)?,
            // These would describe the CUDA file, and in a default argument the place of each call.
            "__builtin_LINE"
            | "__builtin_COLUMN"
            | "__builtin_FILE"
            | "__builtin_FILE_NAME"
            | "__builtin_FUNCTION"
            | "__builtin_source_location" => {
                return Err(tree
                    .unsupported(at, format!("device code cannot use `{word}`"))
                    .help("use `__LINE__`, `__FILE__` or `__func__`"));
            }
            "isinf" if gives_sign(tree, word) => {
                draft.edits.respell(at..at + 1, "rex::sign_of_infinity")
            }
            "register" => draft.edits.respell(at..at + 1, ""),
            "typeof" if !tree.is_own_word(word) => draft.edits.respell(at..at + 1, "__typeof__"),
            "declval" if tree.cxx && !draft.edits.removes(at) => {
                library_calls::qualify_with_std(tree, at, word, draft)
            }
            _ if tree.cxx => usings::need_typedefs(adapter, at),
            _ => respell_name(tree, at, draft)?,
        }
    }
    Ok(())
}

/// Whether the host's `isinf` is -1 for a negative infinity, as glibc's is in C.
fn gives_sign(tree: &Tree, name: &str) -> bool {
    let body = tree.macros.get(name).into_iter().flat_map(|it| &it.shape().body);
    !tree.cxx && body.into_iter().any(|it| it.is("__builtin_isinf_sign"))
}

/// A kernel has another name than the function that its text comes from.
fn name_function(tree: &Tree, at: usize, draft: &mut Draft) -> Outcome<()> {
    let ast = tree.ast;
    if tree.cxx && tree.is(at, "__PRETTY_FUNCTION__") {
        let error = tree.unsupported(at, "device code cannot use `__PRETTY_FUNCTION__`");
        return Err(error.help("use `__func__`"));
    }
    let is_function = |&it: &NodeId| {
        ast[it].kind == NodeKind::Lambda || ast.declares(it).is_some_and(DeclKind::is_function)
    };
    let function = ast.path_to(at).into_iter().rfind(is_function);
    let name = function.and_then(|it| ast[it].decl).map_or("operator()", |it| &ast[it].name);
    draft.edits.respell(at..at + 1, format!("{name:?}"));
    Ok(())
}

/// Whether the `::` at `at` starts the name of something of the user's, which the device
/// file has in a namespace.
fn is_users_global_scope(tree: &Tree, at: usize) -> bool {
    let ast = tree.ast;
    let Some(name) = tree.text.tokens.get(at + 1).map(|it| &*it.text) else { return false };
    let is_the_librarys =
        name == "std" || library::routine(name).is_some() || library::provides_type(name);
    // One of another namespace may be known at file scope too.
    let is_it = |it: DeclId| {
        !ast[it].kind.is_variable()
            && (ast[it].parent.is_none()
                || !(is_the_librarys || ast.is_local(it) || ast.is_member(it)))
    };
    names::is_root(tree, at) && tree.namesakes.of(name).any(is_it)
}

/// A raw string with escapes for its line breaks, which indenting would change.
fn on_one_line(literal: &str) -> String {
    let parts =
        literal.split_once("R\"").and_then(|(prefix, rest)| Some((prefix, rest.split_once('(')?)));
    let Some((prefix, (delimiter, _))) = parts else { return literal.into() };
    literal
        .replace("\r\n", "\n")
        .replace('\n', &format!("){delimiter}\" {prefix}\"\\n\" {prefix}R\"{delimiter}("))
}
