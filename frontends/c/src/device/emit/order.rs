//! Puts the declarations of the device file in order.

use rex_ir::{Declaration, Linkage, Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::Outcome;
use crate::device::adapt::cxx::uncalled;
use crate::device::adapt::{Adapter, items};
use crate::device::queries::Tree;
use crate::device::queries::spelling::ROOT;
use crate::device::reachability::Reached;
use crate::device::reachability::usings;
use crate::library;

/// A declaration, with the token by which it is ordered.
struct Placed {
    at: usize,
    namespaces: Vec<String>,
    declaration: Declaration,
}

/// All that was needed, in the user's order.
pub fn declarations(adapter: &mut Adapter) -> Outcome<Vec<Declaration>> {
    let tree = adapter.tree;
    let items = placed_items(adapter)?;
    let mut placed = using_lines(tree, adapter.reached);
    placed.extend(items);
    placed.extend(library_overloads(tree, adapter.reached));
    for (&decl, &id) in &adapter.reached.prototypes {
        let procedure = &adapter.tables.unit[id];
        let linkage = match procedure.linkage {
            Linkage::Internal => "static ",
            _ if procedure.mangled => "",
            _ => "extern \"C\" ",
        };
        let text =
            pieces![linkage, "__device__ ", procedure.heading.clone().unwrap_or_default(), ";"];
        let declaration =
            Declaration { text, span: procedure.span, macros: procedure.macros.clone() };
        let at = tree.ast[decl].at.unwrap_or_default();
        placed.push(Placed { at, namespaces: Vec::new(), declaration });
    }
    placed.extend(first_openings(tree, adapter.reached, &placed));
    placed.sort_by_key(|each| each.at);
    // A global is defined just before the first declaration that names it, outside any namespace.
    let users: Vec<_> = (adapter.reached.globals.iter())
        .map(|(&global, &used)| (global, placed.iter().map(|it| it.at).find(|&at| at > used)))
        .collect();
    let names_global = |it: &Placed| users.iter().any(|user| user.1 == Some(it.at));
    let groups: Vec<_> = placed
        .chunk_by(|a, b| {
            a.namespaces == b.namespaces && !a.namespaces.is_empty() && !names_global(b)
        })
        .collect();
    let before = adapter.tables.unit.declarations.len() + adapter.reached.locks.len();
    for &(global, user) in &users {
        let group = groups.iter().position(|group| Some(group[0].at) == user);
        adapter.tables.unit.globals[global.index()].named_by = group.map(|index| before + index);
    }
    let locks = adapter.reached.locks.iter().map(|&lock| lock_type(tree, lock));
    Ok(locks
        .chain(groups.into_iter().map(enclose))
        .chain(layout_assertions(tree, adapter.reached))
        .collect())
}

/// An answer's declaration may need more items, and those may ask more questions.
fn placed_items(adapter: &mut Adapter) -> Outcome<Vec<Placed>> {
    adapter.reached.is_answering = true;
    loop {
        let before = adapter.reached.progress();
        if adapter.tree.cxx {
            uncalled::need_asked(adapter)?;
        }
        let mut placed = Vec::new();
        for ((at, _), item) in adapter.reached.items.clone() {
            let (text, macros) = items::item_text(adapter, &item)?;
            let declaration = Declaration { text, span: adapter.tree.span(item.node), macros };
            if !declaration.text.is_empty() {
                placed.push(Placed { at, namespaces: item.namespaces, declaration });
            }
        }
        if adapter.reached.progress() == before {
            return Ok(placed);
        }
    }
}

/// A namespace is `inline` if its first definition says so, and an unnamed one is in use from there
/// on. One that is named must be there, even before it has a member.
fn first_openings(tree: &Tree, reached: &Reached, placed: &[Placed]) -> Vec<Placed> {
    let ast = tree.ast;
    let place = |decl: DeclId| {
        let node = *ast[decl].nodes.first().filter(|_| ast[decl].kind == DeclKind::Namespace)?;
        let (at, mut namespaces) = (ast[decl].at?, tree.path_of(decl));
        let is_inside = |it: &&Placed| it.namespaces.starts_with(&namespaces);
        let first = placed.iter().filter(is_inside).map(|it| it.at).min();
        let is_inline = tree.is_inline_namespace(decl);
        let is_late = first.is_none_or(|first| first > ast[node].tokens.end);
        let is_unnamed = ast[decl].name.is_empty();
        let is_needed = match is_inline || is_unnamed {
            true => first.is_some() || reached.declares(tree, decl),
            false => is_late && reached.namespaces.contains(&decl),
        };
        let specifier = if is_inline { "inline " } else { "" };
        let directive = format!("\nusing namespace {ROOT}::{};", namespaces.join("::"));
        let (name, directive) = (namespaces.pop()?, if is_unnamed { &*directive } else { "" });
        let text = format!("{specifier}namespace {name} {{}}{directive}").into();
        let declaration = Declaration { text, span: tree.span(node), macros: Vec::new() };
        is_needed.then_some(Placed { at, namespaces, declaration })
    };
    (0..ast.decls.len()).map(DeclId).filter_map(place).collect()
}

/// The library's overloads of functions that the user overloads too, in the same namespace.
fn library_overloads(tree: &Tree, reached: &Reached) -> Vec<Placed> {
    let ast = tree.ast;
    let place = |name: &String| {
        let is_global = |&it: &DeclId| ast[it].kind.is_function() && ast[it].parent.is_none();
        let own =
            tree.namesakes.of(name).find(is_global).filter(|_| library::routine(name).is_some())?;
        let text = format!("using ::{name};").into();
        let declaration = Declaration { text, span: tree.decl_span(own), macros: Vec::new() };
        Some(Placed { at: 0, namespaces: Vec::new(), declaration })
    };
    reached.overloaded.iter().filter_map(place).collect()
}

fn lock_type(tree: &Tree, lock: DeclId) -> Declaration {
    let (size, alignment) = tree.size_and_alignment(tree.ast[lock].ty);
    let text =
        format!("struct alignas({alignment}) {} {{ char state[{size}]; }};", tree.ast[lock].name);
    Declaration { text: text.into(), span: tree.decl_span(lock), macros: Vec::new() }
}

/// The `using` directives and declarations of namespaces, as far as the device has what they name.
fn using_lines(tree: &Tree, reached: &mut Reached) -> Vec<Placed> {
    let ast = tree.ast;
    let is_using =
        |&it: &NodeId| matches!(ast.declares(it), Some(DeclKind::Using | DeclKind::UsingDirective));
    let mut placed = Vec::new();
    for node in ast.outer_declarations().into_iter().filter(is_using) {
        let tokens = &ast[node].tokens;
        // A namespace may have nothing but an earlier `using`.
        let has_using = |it: DeclId| {
            ast[it].kind == DeclKind::Namespace
                && placed.iter().any(|using: &Placed| using.namespaces == tree.path_of(it))
        };
        let mut targets = usings::targets(tree, node);
        targets.retain(|&it| reached.declares(tree, it) || has_using(it));
        let namespaces = targets.iter().filter(|&&it| ast[it].kind == DeclKind::Namespace);
        reached.namespaces.extend(namespaces);
        let mut lines = Vec::from_iter(usings::lines(tree, targets).into_iter().map(Pieces::from));
        if usings::keeps_overloads(tree, reached, node) {
            lines.push(pieces![tree.unedited(tokens.clone()), ";"]);
        }
        if let Some(item) = tree.item_at(tokens.start, false).filter(|_| !lines.is_empty()) {
            let text = Pieces::join(lines, "\n");
            let declaration = Declaration { text, span: tree.span(node), macros: Vec::new() };
            placed.push(Placed { at: tokens.end, namespaces: item.namespaces, declaration });
        }
    }
    placed
}

fn layout_assertions(tree: &Tree, reached: &Reached) -> Option<Declaration> {
    let ast = tree.ast;
    let nameable = |&&decl: &&DeclId| {
        let in_class = ast.is_member(decl);
        let arguments = ast[decl].record.as_ref().map_or(&[][..], |it| &it.template_arguments);
        let is_hidden = in_class && (tree.cxx || ast[decl].name.is_empty());
        !is_hidden && arguments.iter().all(|&it| tree.hidden_part(it).is_none())
    };
    let assertion = |&decl: &DeclId| {
        let is_hidden = tree.namesakes.of(&ast[decl].name).any(|it| {
            ast[it].kind != DeclKind::Typedef && ast[it].kind != DeclKind::Field && it != decl
        });
        let keyword = if is_hidden { tree.tag_keyword(decl) } else { "" };
        let name = format!("{keyword}{}", tree.qualified_name(decl));
        let layout = ast[decl].record.as_ref()?;
        let (size, alignment) = (layout.size, layout.alignment);
        // The name may be that of a typedef with an alignment of its own.
        let realigns = |&node: &NodeId| {
            let mut tokens = tree.with_attributes(ast[node].tokens.clone());
            ast.declares(node) == Some(DeclKind::Typedef)
                && tokens.any(|at| tree.is(at, "aligned") || tree.is(at, "__aligned__"))
        };
        let mut namesakes = tree.namesakes.of(&ast[decl].name).flat_map(|it| &ast[it].nodes);
        let aligned = match namesakes.any(realigns) {
            true => String::new(),
            false => format!(" && alignof({name}) == {alignment}"),
        };
        Some(format!("static_assert(sizeof({name}) == {size}{aligned}, \"the host's layout\");"))
    };
    let lines: Vec<String> =
        reached.records.iter().filter(nameable).filter_map(assertion).collect();
    let span = tree.decl_span(*reached.records.first()?);
    (!lines.is_empty()).then(|| Declaration {
        text: lines.join("\n").into(),
        span,
        macros: Vec::new(),
    })
}

/// Declarations that follow each other in one namespace, as one.
fn enclose(group: &[Placed]) -> Declaration {
    let Placed { namespaces, declaration: first, .. } = &group[0];
    if namespaces.is_empty() {
        return first.clone();
    }
    let texts = Pieces::join(group.iter().map(|each| each.declaration.text.clone()), "\n\n");
    Declaration {
        text: pieces!["namespace ", namespaces.join("::"), " {\n\n", texts, "\n\n}"],
        span: first.span,
        macros: group.iter().flat_map(|each| each.declaration.macros.clone()).collect(),
    }
}
