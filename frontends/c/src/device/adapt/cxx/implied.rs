//! Functions that C++ looks up by name for a type, where the source shows no call.

use rex_ir::Fragment;

use super::functions;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, calls};
use crate::device::analysis::loop_forms;

/// Needs the user's functions of some name that are members of a class, or take one, and says
/// whether there are any. If the host's own code would not call them, templates are `dormant`:
/// they have no instantiation to go by.
pub fn need_operation(
    adapter: &mut Adapter,
    ty: TypeId,
    name: &str,
    dormant: bool,
    at: usize,
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, classes) = (tree.ast, tree.lineage(ty));
    let is_class = |&ty: &TypeId| matches!(ast[ast.referent(ty)].shape, Shape::Record(it) if classes.contains(&it));
    let mentions_class = |function: DeclId| {
        let mut nodes = ast[function].nodes.iter().flat_map(|&node| ast.descendants(node));
        let is_pattern = |it| classes.iter().any(|&class| ast.patterns(class).any(|p| p == it));
        nodes.any(|node| ast[node].decl.is_some_and(is_pattern))
    };
    let applies = |&decl: &DeclId| match (ast[decl].kind, &ast[ast[decl].ty].shape) {
        _ if ast[decl].name != name || ast[decl].at.is_none() => false,
        (DeclKind::Method, _) => ast[decl].parent.is_some_and(|it| classes.contains(&it)),
        (DeclKind::Function, Shape::Function { parameters, .. }) => {
            parameters.iter().any(is_class) || (dormant && mentions_class(decl))
        }
        (DeclKind::FunctionTemplate, _) => dormant && mentions_class(decl),
        _ => false,
    };
    let functions: Vec<DeclId> = (0..ast.decls.len()).map(DeclId).filter(applies).collect();
    for &function in &functions {
        let mut sources = ast.patterns(function).take(if dormant { usize::MAX } else { 1 });
        let is_imported = tree.is_defined_elsewhere(function);
        let defined = sources.find(|&it| ast[it].definition.is_some());
        if let Some(callee) = defined.or(is_imported.then_some(function)) {
            calls::need_callee(adapter, callee, at, draft)?;
        }
    }
    Ok(!functions.is_empty())
}

/// Sees to what C++ calls by itself for an object: constructors, destructor and assignment.
pub fn need_lifetime(
    adapter: &mut Adapter,
    ty: TypeId,
    at: usize,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, ty) = (tree.ast, tree.ast.element(ty));
    let Some(layout) = ast.layout(ty).filter(|_| tree.cxx) else { return Ok(()) };
    adapter.reach().need_type_unless_inside(ty, at, &draft.tokens)?;
    // Its table would be the device's, and useless on the host.
    if layout.methods.iter().any(|&method| ast[method].is_virtual) {
        let message = format!(
            "device code cannot make, copy or destroy a `{}`, which has virtual functions",
            layout.spelling
        );
        return Err(tree
            .unsupported(at, message)
            .help("map an object of the host, or use a pointer"));
    }
    let of_own_type = |&parameter: &TypeId| ast.same_type(ast.referent(parameter), ty);
    for &method in &layout.methods {
        let Shape::Function { parameters, .. } = &ast[ast[method].ty].shape else { continue };
        let implied = ast[method].kind == DeclKind::SpecialMember
            && (parameters.iter().all(of_own_type) || tree.has_only_defaults(method));
        if implied && (ast[method].definition.is_some() || tree.is_defined_elsewhere(method)) {
            let summary = functions::need_function(adapter, method, at)?;
            draft.absorb(&summary);
        }
    }
    for constructor in tree.default_constructor_templates(ty) {
        let summary = functions::need_function(adapter, constructor, at)?;
        draft.absorb(&summary);
    }
    let fields = layout.fields.iter().map(|&field| ast[field].ty);
    // The device's own library classes have none of the host's helper bases.
    let is_library = matches!(ast[ty].shape, Shape::Record(it) if tree.is_library_class(it));
    let bases = layout.bases.iter().filter(|_| !is_library);
    let mut parts = fields.chain(bases.map(|base| base.0));
    parts.try_for_each(|part| need_lifetime(adapter, part, at, draft))
}

/// Sees to the calls that a range-based `for` makes without naming them.
pub fn range_operations(adapter: &mut Adapter, id: NodeId) -> Outcome<Fragment> {
    let (ast, mut draft) = (adapter.tree.ast, Draft::default());
    let Some(parts) = loop_forms::range_parts(adapter.tree, id) else { return Ok(draft.summary) };
    let at = ast[id].tokens.start;
    for name in ["begin", "end"] {
        need_operation(adapter, ast[parts.range].ty, name, false, at, &mut draft)?;
    }
    for name in ["operator!=", "operator==", "operator++"] {
        need_operation(adapter, parts.iterator, name, false, at, &mut draft)?;
    }
    need_lifetime(adapter, parts.iterator, at, &mut draft)?;
    let calls = ast.descendants(parts.declaration).filter(|&it| ast[it].kind == NodeKind::Call);
    for callee in calls.filter_map(|it| ast[it].decl).filter(|&it| ast[it].at.is_some()) {
        calls::need_callee(adapter, callee, at, &mut draft)?;
    }
    Ok(draft.summary)
}
