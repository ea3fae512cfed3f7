//! Calls from device code to the standard libraries.

use rex_ir::EXACT_EXPONENTS;

use super::cxx::implied;
use super::{Adapter, Draft, casts};
use crate::ast::{Constant, Decl, DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::library::{self, Routine};

pub fn library_call(
    adapter: &mut Adapter,
    id: NodeId,
    callee: DeclId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, function) = (tree.ast, &tree.ast[callee]);
    let (name, at) = (function.name.as_str(), ast[id].tokens.start);
    let refusal = || {
        tree.unsupported(at, format!("device code cannot call `{name}`"))
            .help("call it on the host; docs/c.md lists the library functions of the device")
    };
    if let Some(class) = function.parent.filter(|&parent| ast[parent].kind.is_class()) {
        return match library::provides_member(&ast[class].name, name) {
            true => Ok(()),
            false if tree.is_library_constant(class) => {
                read_constant(tree, id, name, draft);
                Ok(())
            }
            false if tree.is_library_class(class) => Err(refusal()),
            false => Err(tree.system_type(class, at)),
        };
    }
    let arguments = ast.arguments(id);
    // The user may overload it for other types, which the same text may be instantiated with.
    let is_overloaded = tree.cxx
        && tree
            .namesakes
            .of(name)
            .any(|it| ast[it].kind.is_function() && !ast.is_member(it) && !tree.is_library(it));
    let is_open = is_overloaded && tree.is(at, name) && in_shared_text(tree, adapter.scope, at);
    if is_overloaded {
        adapter.reached.overloaded.insert(name.into());
    }
    let on_class =
        arguments.iter().any(|&argument| matches!(ast.shape(argument), Shape::Record(_)));
    let is_complex = |&it: &NodeId| matches!(*ast.shape(it), Shape::Record(class) if ast[class].name == "complex");
    if tree.cxx
        && library::provides_function(name, arguments.iter().any(is_complex))
        && arguments.len() <= 2 + usize::from(matches!(name, "min" | "max" | "clamp"))
    {
        let named = ast.operands(id).find(|&operand| ast.names_callee(id, operand) && !is_open);
        named
            .into_iter()
            .for_each(|node| qualify_with_std(tree, ast[ast.bare(node)].tokens.start, name, draft));
        return need_library_operations(adapter, name, &arguments, at, draft);
    }
    if let Some(intrinsic) = library::intrinsic(name) {
        draft.edits.replace(at..at + 1, intrinsic);
    }
    if library::needs_team(name) {
        adapter.note_team_use(at);
    }
    let summary = &mut draft.summary;
    match library::routine(name)
        .filter(|&it| !on_class || it == Routine::Api)
        .ok_or_else(refusal)?
    {
        Routine::Api => summary.api_calls.push(name.to_string()),
        Routine::Output | Routine::Free => summary.has_effects = true,
        Routine::Allocate => (summary.has_effects, summary.allocates) = (true, true),
        Routine::Pure if name.starts_with("mem") => summary.has_effects = true,
        Routine::Pure if is_open => {
            let mut pinned = Draft::default();
            pin_overload(adapter, id, callee, &arguments, &mut pinned)?;
            if !pinned.edits.is_empty() {
                let message = format!(
                    "in a template, rex cannot convert the arguments of an overloaded `{name}`"
                );
                return Err(tree.unsupported(at, message).help(
                    "pass floating-point numbers of one type, and write `using std::` for it",
                ));
            }
        }
        Routine::Pure => pin_overload(adapter, id, callee, &arguments, draft)?,
    }
    Ok(())
}

/// The library converts an `integral_constant` to its value only on the host.
fn read_constant(tree: &Tree, call: NodeId, method: &str, draft: &mut Draft) {
    let tokens = tree.ast[call].tokens.clone();
    if method == "operator()" {
        draft.edits.replace(tokens.end - 2..tokens.end, ".value");
    } else if method.starts_with("operator ") {
        draft.edits.wrap(tokens, "rex::value_of(", ")");
    }
}

/// Sees to the user's functions that a template of the library calls.
fn need_library_operations(
    adapter: &mut Adapter,
    name: &str,
    arguments: &[NodeId],
    at: usize,
    draft: &mut Draft,
) -> Outcome<()> {
    let ast = adapter.tree.ast;
    let (Some(&first), Some(&last)) = (arguments.first(), arguments.last()) else {
        return Ok(());
    };
    let is_list =
        matches!(*ast.shape(first), Shape::Record(it) if ast[it].name == "initializer_list");
    let element =
        ast.layout(ast[first].ty).and_then(|it| it.template_arguments.first()).filter(|_| is_list);
    let (ty, operation) = match name {
        "min" | "max" if arguments.len() + usize::from(is_list) == 3 => {
            (ast[last].ty, "operator()")
        }
        "min" | "max" | "clamp" => (*element.unwrap_or(&ast[first].ty), "operator<"),
        "begin" | "end" | "size" => (ast[first].ty, name),
        _ => return Ok(()),
    };
    implied::need_operation(adapter, ty, operation, false, at, draft).map(drop)
}

/// `new` and `delete` use the device's heap, as `malloc` does.
pub fn heap_operation(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let is_replacement = |decl: &&Decl| {
        !decl.nodes.is_empty()
            && ["operator new", "operator delete"].iter().any(|it| decl.name.starts_with(it))
    };
    if let Some(own) = ast.decls.iter().find(is_replacement) {
        let message = format!("device code cannot call the program's own `{}`", own.name);
        return Err(tree.unsupported(at, message).help("use `malloc` and `free`"));
    }
    draft.summary.has_effects = true;
    draft.summary.allocates |= ast[id].kind == NodeKind::New;
    let operand = ast.operands(id).next().filter(|_| ast[id].kind == NodeKind::Delete);
    match *ast.shape(operand.unwrap_or(id)) {
        Shape::Pointer(object) => implied::need_lifetime(adapter, object, at, draft),
        _ => Ok(()),
    }
}

pub fn qualify_trait(tree: &Tree, at: usize, decl: DeclId, draft: &mut Draft) {
    let name = &tree.ast[decl].name;
    if library::is_trait(name) {
        qualify_with_std(tree, at, name, draft);
    }
}

/// The device file has no `using namespace std`.
pub fn qualify_with_std(tree: &Tree, at: usize, name: &str, draft: &mut Draft) {
    if tree.is(at, name) && !tree.is(at.wrapping_sub(1), "::") {
        draft.edits.replace(at..at + 1, format!("std::{name}"));
    }
}

/// Whether the text at a token serves several instantiations in the device file.
fn in_shared_text(tree: &Tree, scope: &Scope, at: usize) -> bool {
    tree.in_template(at)
        || tree.ast.path_to(at).into_iter().any(|node| {
            scope.owner == Owner::Declaration
                && tree.ast.declares(node).is_some_and(|it| {
                    matches!(it, DeclKind::FunctionTemplate | DeclKind::ClassTemplate)
                })
        })
}

const EXACT_POW: &str = "rex::exact_pow";

/// Whether a call is of `pow` with one of [`EXACT_EXPONENTS`], in all instantiations that share it.
fn is_exact_power(tree: &Tree, function: &Decl, arguments: &[NodeId], is_shared: bool) -> bool {
    let (ast, &[base, exponent]) = (tree.ast, arguments) else { return false };
    let is_real = |it| matches!(ast.shape(it), Shape::Real { .. }) || ast.shape(it).is_integer();
    let written = &ast[ast.written(exponent)];
    matches!(function.name.as_str(), "pow" | "powf")
        && is_real(ast.written(base))
        && tree.namesakes.of("pow").all(|it| tree.is_library(it))
        && (!is_shared || written.tokens.len() == 1 && written.kind == NodeKind::Literal)
        && constant(tree, exponent).is_some_and(|it| EXACT_EXPONENTS.contains(&it))
}

/// The value of a number that is written out or named, before any cast.
fn constant(tree: &Tree, id: NodeId) -> Option<f64> {
    let id = tree.ast.bare(id);
    let (node, operand) = (&tree.ast[id], || tree.ast.operands(id).last());
    match (node.kind, node.value, node.other_value) {
        (_, Some(value), _) => Some(value as f64),
        (_, _, Some(Constant::Real(value))) => Some(value),
        (NodeKind::Literal, ..) => {
            tree.text.tokens.get(node.tokens.start)?.text.trim_end_matches(['f', 'F']).parse().ok()
        }
        (NodeKind::Cast, ..) => constant(tree, operand()?),
        (NodeKind::Unary(_), ..) if tree.is(node.tokens.start, "-") => {
            Some(-constant(tree, operand()?)?)
        }
        _ => None,
    }
}

/// CUDA overloads the math functions, so `sqrt` of a `float` would be computed in single
/// precision where C promotes it. A cast keeps the function that the host calls.
fn pin_overload(
    adapter: &mut Adapter,
    call: NodeId,
    callee: DeclId,
    arguments: &[NodeId],
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, function) = (tree.ast, &tree.ast[callee]);
    let Shape::Function { parameters, result, .. } = &ast[function.ty].shape else {
        return Ok(());
    };
    // The templates of <cmath> convert mixed arguments to the type of their result.
    let promotes = function.pattern.is_some() && matches!(ast[*result].shape, Shape::Real { .. });
    let takes_count = matches!(function.name.as_str(), "ldexp" | "scalbn" | "scalbln");
    let takes_numbers = !takes_count && parameters.iter().all(|&it| ast[it].shape.is_arithmetic());
    let is_shared = in_shared_text(tree, adapter.scope, ast[call].tokens.start);
    let is_exact = takes_numbers && is_exact_power(tree, function, arguments, is_shared);
    let mut rename = |new: String| {
        for name in ast.operands(call).filter(|&operand| ast.names_callee(call, operand)) {
            draft.edits.supersede(ast[name].tokens.clone(), new.clone());
        }
    };
    if promotes && takes_numbers && is_shared {
        rename(format!("REX_PROMOTING({})", if is_exact { EXACT_POW } else { &function.name }));
        return Ok(());
    }
    if is_exact && !is_shared {
        rename(EXACT_POW.into());
    }
    for (index, (&argument, &parameter)) in arguments.iter().zip(parameters).enumerate() {
        let is_number = ast[parameter].shape.is_arithmetic();
        let wanted = if promotes && !(takes_count && index > 0) { *result } else { parameter };
        let given = ast[ast.written(argument)].ty;
        let is_complex = matches!(ast[given].shape, Shape::Complex { .. });
        // A cast in a template must suit all its instantiations, as one does that the lack
        // of an overload for `float` calls for.
        let suits = (!promotes && matches!(ast[given].shape, Shape::Real { .. }))
            || !in_shared_text(tree, adapter.scope, ast[argument].tokens.start);
        if is_number && !is_complex && suits && !ast.same_type(wanted, given) {
            casts::cast(adapter, argument, wanted, draft)?;
        }
    }
    Ok(())
}
