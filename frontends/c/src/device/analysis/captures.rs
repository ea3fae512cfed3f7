//! What a lambda of the host captures.

use super::uses;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, Tokens};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::preprocess::lexer::{closing, step_over};
use crate::sites::concerns_device;

/// Methods that the host may call a second time, for its copy of a capture's first value.
const ACCESSORS: &[&str] = &["data", "size", "get", "begin", "end"];

/// A lambda expression, taken apart.
pub struct Parts {
    pub node: NodeId,
    /// The token after its captures.
    pub rest: usize,
    pub captures: Vec<Capture>,
}

/// A variable that a lambda's body needs from the host, or the class of `*this`.
pub struct Capture {
    pub decl: DeclId,
    pub by_reference: bool,
    /// As the body first names it, which finds it at the lambda too.
    pub spelling: String,
}

pub fn lambda_parts(tree: &Tree, closure: DeclId) -> Outcome<Parts> {
    let (ast, start) = (tree.ast, tree.ast[closure].at.unwrap_or_default());
    let refusal = |which| tree.unsupported_lambda(start, which);
    let home = tree.home_of(closure);
    let path = home.map_or_else(|| ast.path_to(start), |home| ast.path_from(&[home.0], start));
    let mut lambdas = path.into_iter().filter(|&it| ast[it].kind == NodeKind::Lambda);
    let found = lambdas.next_back().and_then(|node| Some((node, ast.body(node)?)));
    let is_instance = |it: DeclId| {
        let is_written = ast[it].definition.is_some_and(|it| ast.path_to(start).contains(&it));
        ast[it].kind.is_function() && ast[it].pattern.is_some() && !is_written
    };
    let is_known = match home {
        Some((_, site)) => {
            tree.unsupported_template(site).is_none()
                && !lambdas.any(|it| tree.is_generic_lambda(it))
        }
        None => !ast.ancestors(closure).any(is_instance),
    };
    let (node, body) = found.filter(|_| is_known).ok_or_else(|| {
        refusal("is in a generic lambda, or in a template of a kind that rex cannot tell apart")
    })?;
    let tokens = &ast[node].tokens;
    let close = closing(tree.text.tokens, start).unwrap_or(start);
    let is_listed = |at: usize| {
        ["[", ",", "&"].iter().any(|it| tree.is(at - 1, it))
            && (tree.is(at + 1, ",") || at + 1 == close)
    };
    let copies_object = (start + 1..close).any(|at| {
        tree.is(at, "*")
            && tree.is(at + 1, "this")
            && !tree.is(at - 1, "=")
            && (tree.is(at + 2, ",") || at + 2 == close)
    });
    let macro_of = |at: usize| tree.text.tokens.get(at).and_then(|token| token.expansion);
    let in_one_macro = |at| macro_of(at).is_some() && macro_of(at) == macro_of(at + 1);
    if (close..ast[body].tokens.start).any(|at| tree.is(at, "mutable")) {
        return Err(refusal("is `mutable`"));
    } else if tree.sites_in(tokens).iter().any(|site| concerns_device(&site.directive)) {
        return Err(refusal("holds a device construct"));
    } else if in_one_macro(start.saturating_sub(1)) || in_one_macro(tokens.end - 1) {
        return Err(refusal("starts or ends in the middle of a macro"));
    }
    let mut packs = home.iter().flat_map(|home| &home.1.parameters).filter(|it| it.is_pack());
    if packs.next().is_some()
        && !tree.is_generic_lambda(node)
        && tokens.clone().any(|at| tree.is(at, "..."))
    {
        return Err(refusal("expands a parameter pack"));
    }
    tree.check_parsed(tokens)?;
    tree.check_readable(tokens)?;

    let mut captures: Vec<Capture> = Vec::new();
    for (mention, decl) in ast.descendants(body).filter_map(|it| Some((it, uses::named(ast, it)?)))
    {
        let variable = &ast[decl];
        // Clang has a node for each capture that the `=` or `&` of an inner lambda implies.
        if !tree.is(ast[mention].tokens.end.saturating_sub(1), &variable.name) {
            continue;
        }
        let own = variable.at.filter(|at| (start..close).contains(at));
        let is_outer = own.is_some() || variable.at.is_some_and(|at| !tokens.contains(&at));
        let on_device = (own.is_none() && tree.is_constant(decl))
            || tree.is_table(decl)
            || tree.target(decl).is_some();
        if !is_outer || on_device || captures.iter().any(|known| known.decl == decl) {
            continue;
        }
        if variable.at.is_some_and(|at| tree.is(at.wrapping_sub(1), "...")) {
            return Err(refusal("captures a parameter pack"));
        }
        let listed = own.or_else(|| {
            (start + 1..close).find(|&at| tree.is(at, &variable.name) && is_listed(at))
        });
        let is_copied = match variable.kind {
            DeclKind::Field => copies_object && ast.referent(variable.ty) == variable.ty,
            _ => {
                !variable.is_static
                    && listed.map_or(tree.is(start + 1, "="), |at| !tree.is(at - 1, "&"))
            }
        };
        let is_array = matches!(ast[ast.referent(variable.ty)].shape, Shape::Array(..));
        if (is_copied && is_array) || tree.is_variable_length(decl) || variable.thread_local {
            let which = "copies an array, or uses a variable-length or thread-local one";
            return Err(refusal(which));
        }
        let spelling = match own.map(|name| first_value(tree, name, close)) {
            None => tree.text.host(&ast[mention].tokens),
            // The plus makes a pointer of an array.
            Some(Some(value))
                if is_copied && matches!(ast[variable.ty].shape, Shape::Pointer(_)) =>
            {
                format!("+({})", tree.text.host(&value))
            }
            Some(Some(value)) => format!("({})", tree.text.host(&value)),
            Some(None) => {
                return Err(refusal("initializes a capture by a call or an assignment"));
            }
        };
        captures.push(Capture { decl, by_reference: !is_copied, spelling });
    }
    let object = class_around(tree, closure)
        .filter(|_| ast.descendants(body).any(|it| uses_object(tree, it)));
    captures.extend(object.map(|(decl, _)| Capture {
        decl,
        by_reference: !copies_object,
        spelling: "*this".into(),
    }));
    Ok(Parts { node, rest: close + 1, captures })
}

/// The class of the member function that holds a lambda, and whether that function is `const`.
pub fn class_around(tree: &Tree, closure: DeclId) -> Option<(DeclId, bool)> {
    let ast = tree.ast;
    let class_of = |method: DeclId| {
        Some((ast[method].parent.filter(|_| ast.is_member(method))?, ast[method].is_const_method))
    };
    ast.ancestors(closure).filter_map(class_of).find(|it| !ast[it.0].is_closure)
}

/// Whether a node needs `this` for more than a data member.
fn uses_object(tree: &Tree, node: NodeId) -> bool {
    let ast = tree.ast;
    let is_implicit = ast[node].kind == NodeKind::Member
        && ast.operands(node).next().is_none()
        && ast[node].decl.is_some_and(|it| !ast[it].is_static);
    let is_written = ast[node].kind != NodeKind::Implicit
        && ast.operands(node).any(|it| ast.parts(it).0 == NodeKind::This);
    uses::named(ast, node).is_none() && (is_implicit || is_written)
}

/// The value in a capture `name = value`, if the host can compute it twice.
fn first_value(tree: &Tree, name: usize, close: usize) -> Option<Tokens> {
    let is = |at: usize, words: &[&str]| words.iter().any(|it| tree.is(at, it));
    let step = |&at: &usize| Some(step_over(tree.text.tokens, at));
    let end =
        std::iter::successors(Some(name + 2), step).find(|&at| at >= close || is(at, &[","]))?;
    let acts = |at: usize| {
        let word = &*tree.text.tokens[at].text;
        let calls =
            word == "(" && !is(at - 1, ACCESSORS) && !is(at - 1, &["=", "(", "+", "-", "*", "/"]);
        calls
            || is(at, &["++", "--", "{", "new"])
            || (word.ends_with('=') && !is(at, &["==", "!=", "<=", ">="]))
    };
    Some(name + 2..end).filter(|value| is(name + 1, &["="]) && !value.clone().any(acts))
}
