//! Declarations that the device never uses, and keeps for the sake of what its text asks.
//!
//! Such a function keeps its heading and stays a host function, so that a call would not compile.
//! One that cannot be declared is left out.

use super::{functions, members};
use crate::ast::{DeclId, DeclKind, NodeId, Shape, Tokens, TypeId};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::queries::Tree;
use crate::device::reachability::Reached;
use crate::device::reachability::introspection::{self, Topic};
use crate::device::scope::{Owner, Scope};
use crate::library;
use crate::preprocess::lexer::step_over;

/// Whether a question may bear on a declaration, once all the code that runs is known.
pub fn is_asked(tree: &Tree, reached: &Reached, decl: DeclId) -> bool {
    let (function, word) = (&tree.ast[decl], |it: &str| Topic::Word(it.into()));
    let operator = function.name.strip_prefix("operator");
    let mut topics = match operator.filter(|it| !it.starts_with(is_name_part)) {
        None if tree.is_constructor(decl) || function.name.starts_with('~') => {
            vec![Topic::Conversion]
        }
        None => vec![word(&function.name)],
        Some(ty) if ty.starts_with(' ') => vec![Topic::Conversion],
        Some(brackets @ ("()" | "[]")) => vec![word(&brackets[..1])],
        // C++20 derives these from each other.
        Some("==") => ["==", "!="].map(word).into(),
        Some("<=>") => ["<=>", "<", ">", "<=", ">=", "==", "!="].map(word).into(),
        Some(symbol) => vec![word(symbol)],
    };
    topics.extend(function.is_virtual.then_some(Topic::Trait));
    reached.is_answering && topics.iter().any(|it| reached.topics.contains(it))
}

/// Puts what is asked about, and stands outside any class, among the items.
pub fn need_asked(adapter: &mut Adapter) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    for node in ast.outer_declarations() {
        let is_special = specializes_member(tree, adapter.reached, node);
        let Some(decl) = ast[node].decl.filter(|&it| is_special || !ast.is_member(it)) else {
            continue;
        };
        // A template's own text may come to any constant of a specialization.
        if is_special && tree.is_constant(decl) {
            adapter.reach().need(decl, ast[node].tokens.start)?;
        }
        if ast[decl].kind.is_function()
            && is_asked(tree, adapter.reached, decl)
            && !tree.is_library(decl)
            && !is_beyond_reach(tree, adapter.reached, node)
        {
            need_declared(adapter, decl)?;
            adapter.reach().need_items(decl)?;
        }
    }
    Ok(())
}

/// Whether a declaration is `template <>` for a member of a template that the device has.
fn specializes_member(tree: &Tree, reached: &Reached, node: NodeId) -> bool {
    let (ast, start) = (tree.ast, tree.declaration_tokens(node).start);
    let class = ast[node].decl.filter(|&it| ast.is_member(it)).and_then(|it| ast[it].parent);
    let is_there = |class: DeclId| {
        let mut arguments = ast[class].record.iter().flat_map(|it| &it.template_arguments);
        let is_usable = |&ty: &TypeId| match ast[ty].shape {
            Shape::Record(it) | Shape::Enum(it) => is_on_device(tree, reached, it),
            ref shape => !matches!(shape, Shape::HostOnly(_)),
        };
        ast.patterns(class).any(|it| reached.has(it)) && arguments.all(is_usable)
    };
    tree.is(start, "template") && tree.is(start + 2, ">") && class.is_some_and(is_there)
}

/// Makes a function known to an unevaluated operand that calls it.
pub fn need_declared(adapter: &mut Adapter, function: DeclId) -> Outcome<()> {
    let ast = adapter.tree.ast;
    match ast[function].parent.filter(|&it| ast[it].kind.is_class()) {
        Some(class) if adapter.tree.ast[class].is_closure || adapter.scope.holds(&ast[class]) => {
            Ok(())
        }
        Some(class) => adapter.reach().need(class, ast[class].at.unwrap_or_default()),
        None => adapter.reach().need_items(function),
    }
}

/// Edits a function that the device does not call. Says whether anything of it stays.
pub fn declare_if_asked(
    adapter: &mut Adapter,
    node: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    if !is_asked(tree, adapter.reached, decl) {
        return Ok(false);
    }
    if let Some(&procedure) = adapter.tables.procedures.get(&decl) {
        adapter.reached.prototypes.insert(decl, procedure);
        return Ok(false);
    }
    let heading = function_heading(tree, node);
    if tentatively(adapter, |this| scan_heading(this, node, &mut Draft::default())).is_ok() {
        // A result that is deduced has its type in the body.
        let deduces = deduces_result(tree, node);
        let wants_body = deduces || heading.clone().any(|at| tree.is(at, "constexpr"));
        if wants_body && define_for_questions(adapter, decl).is_ok() {
            return Ok(true);
        }
        if !deduces {
            scan_heading(adapter, node, draft)?;
            drop_body(tree, node, heading, draft);
            return Ok(true);
        }
    }
    let Some(class) = tree.ast[decl].parent.filter(|_| tree.is_constructor(decl)) else {
        return Ok(false);
    };
    // With no constructor at all, the class would get a default one and be an aggregate.
    let (name, tokens) = (tree.tag_name(class), members::member_tokens(tree, node, draft));
    let line = tree.sources.line(tree.span(node));
    let stand_in = format!("{name}(rex::HostArguments<{line}, {}>);", tokens.len());
    draft.edits.supersede(tokens, stand_in);
    Ok(true)
}

/// Runs `build`, and forgets what it needed if it fails.
fn tentatively(
    adapter: &mut Adapter,
    build: impl FnOnce(&mut Adapter) -> Outcome<()>,
) -> Outcome<()> {
    let before = adapter.reached.clone();
    build(adapter).inspect_err(|_| *adapter.reached = before)
}

fn define_for_questions(adapter: &mut Adapter, decl: DeclId) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[decl].at.unwrap_or_default());
    tentatively(adapter, |this| functions::need_function(this, decl, at).map(drop))?;
    if let Some(definition) = ast[decl].definition {
        introspection::ask_expression(
            tree,
            adapter.reached,
            function_heading(tree, definition).end..ast[definition].tokens.end,
        );
    }
    Ok(())
}

/// A function's tokens up to its body, or to the initializers before that.
fn function_heading(tree: &Tree, node: NodeId) -> Tokens {
    let (ast, tokens) = (tree.ast, tree.declaration_tokens(node));
    let Some(body) = ast.body(node).map(|it| ast[it].tokens.start).filter(|it| tokens.contains(it))
    else {
        return tokens;
    };
    let mut at = tree.after_template_heads(tokens.start);
    let is_constructor = ast[node].decl.is_some_and(|it| tree.is_constructor(it));
    while at < body && !(is_constructor && tree.is(at, ":")) {
        at = step_over(tree.text.tokens, at);
    }
    tokens.start..at.min(body)
}

fn deduces_result(tree: &Tree, node: NodeId) -> bool {
    let (heading, ast) = (function_heading(tree, node), tree.ast);
    let name = ast[node].decl.and_then(|it| ast[it].at).filter(|it| heading.contains(it));
    let is_defaulted = tree.is(heading.end - 1, "default");
    let mut before = tree.after_template_heads(heading.start)..name.unwrap_or(heading.end);
    before.any(|at| tree.is(at, "auto"))
        && !is_defaulted
        && !heading.into_iter().any(|at| tree.is(at, "->"))
}

fn scan_heading(adapter: &mut Adapter, node: NodeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, heading) = (tree.ast, function_heading(tree, node));
    tree.check_parsed(&heading)?;
    let scope = Scope::new(Owner::Declaration, ast[node].tokens.clone());
    let mut parts =
        ast[node].children.iter().filter(|&&it| heading.contains(&ast[it].tokens.start));
    let scan = |this: &mut Adapter| {
        if let Some(result) = ast[node].decl.and_then(|it| ast.result(it)) {
            this.reach().need_type(result, heading.start)?;
        }
        parts.try_for_each(|&part| match ast[part].decl {
            // A parameter that is never made needs no constructor.
            Some(parameter) if ast.declares(part) == Some(DeclKind::Parameter) => {
                this.reach().need_type(ast[parameter].ty, ast[part].tokens.start)?;
                ast[part].children.iter().try_for_each(|&it| this.scan(it, draft))
            }
            _ => this.scan(part, draft),
        })
    };
    adapter.within(scope, scan).0
}

fn drop_body(tree: &Tree, node: NodeId, heading: Tokens, draft: &mut Draft) {
    let ast = tree.ast;
    let has = |word| heading.clone().any(|at| tree.is(at, word));
    let body = heading.end..tree.declaration_tokens(node).end;
    let is_member = ast[node].decl.is_some_and(|it| ast.is_member(it));
    // Compilers warn of these when they have no definition.
    let needs_body = has("friend") || (!is_member && (has("static") || has("inline")));
    if !body.is_empty() && needs_body {
        draft.edits.insert(
            tree.after_template_heads(heading.start),
            if has("friend") { "" } else { "[[maybe_unused]] " },
        );
        heading
            .filter(|&at| tree.is(at, "constexpr"))
            .for_each(|at| draft.edits.replace(at..at + 1, ""));
        draft.edits.supersede(body, "{ abort(); }");
    } else if !body.is_empty() {
        draft.edits.wrap(heading.end - 1..heading.end, "", ";");
        draft.edits.remove_with_comments(body);
    }
}

/// The classes that a function's parameters are or refer to, and whether a conversion could
/// make the argument.
fn class_parameters(tree: &Tree, node: NodeId) -> Vec<(DeclId, bool)> {
    let ast = tree.ast;
    let class_of = |&parameter: &NodeId| {
        let ty = ast[ast[parameter].decl?].ty;
        let (inner, converts) = match ast[ty].shape {
            Shape::Pointer(inner) => (inner, false),
            Shape::Reference(inner) => (inner, ast[ty].is_rvalue || ast[inner].is_const),
            _ => (ty, true),
        };
        let mut mentioned = ast[parameter].children.iter().filter_map(|&it| ast[it].decl);
        match ast[inner].shape {
            Shape::Record(class) | Shape::Enum(class) => Some((class, converts)),
            // An argument must be an instance of it, for the template's own to be deduced.
            Shape::Unknown => {
                mentioned.find(|&it| ast[it].kind == DeclKind::ClassTemplate).map(|it| (it, false))
            }
            _ => None,
        }
    };
    let parameters =
        ast[node].children.iter().filter(|&&it| ast.declares(it) == Some(DeclKind::Parameter));
    let is_required = |&&it: &&NodeId| !ast[it].tokens.clone().any(|at| tree.is(at, "="));
    parameters.filter(is_required).filter_map(class_of).collect()
}

fn is_on_device(tree: &Tree, reached: &Reached, class: DeclId) -> bool {
    reached.has(class) || tree.is_library_class(class) || tree.is_library_constant(class)
}

/// Whether a function needs an argument that the device has no type for.
fn is_beyond_reach(tree: &Tree, reached: &Reached, node: NodeId) -> bool {
    let ast = tree.ast;
    let has_constructor = |class: DeclId| {
        let members =
            ast.patterns(class).flat_map(|it| &ast[it].nodes).flat_map(|&it| &ast[it].children);
        members.filter_map(|&it| ast[it].decl).any(|it| tree.is_constructor(it))
    };
    let is_made_implicitly = |class: DeclId| match ast[class].at {
        Some(_) => has_constructor(class),
        None => !library::is_made_explicitly(&ast[class].name),
    };
    let is_beyond = |&(class, converts): &(DeclId, bool)| {
        !(is_on_device(tree, reached, class) || (converts && is_made_implicitly(class)))
    };
    class_parameters(tree, node).iter().any(is_beyond)
}

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}
