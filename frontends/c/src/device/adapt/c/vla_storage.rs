//! Variable-length arrays that device code declares, and the sizes of all such arrays.
//!
//! The variable is a pointer to storage that lasts as long as its block.

use rex_ir::{Pieces, Spelling, pieces};

use super::vla_subscripts;
use crate::ast::{DeclId, DeclKind, Length, NodeId, NodeKind, Shape, Unary};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, mentions};
use crate::device::analysis::uses::Context;
use crate::device::queries::spelling::{array_of, pointer_to};
use crate::device::queries::variables::Extent;
use crate::device::scope::Owner;

/// What the declaration of such an array comes to.
pub struct Allocation {
    pub name: String,
    pub element: String,
    pub count: Pieces,
    pub pointer: Spelling,
}

impl Allocation {
    /// The variable's value, from the address of its first element.
    pub fn value(&self, address: Pieces) -> Pieces {
        let Spelling { before, after, .. } = &self.pointer;
        if after.is_empty() { address } else { pieces![format!("({before}{after})"), address] }
    }
}

pub fn allocation(
    adapter: &mut Adapter,
    id: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<Allocation> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let (name, element) = (tree.device_word(&ast[decl].name), ast.element(ast[decl].ty));
    let is_constructed = tree.cxx && !tree.is_trivial(element);
    let is_copied = tree.copied_variables(&adapter.scope.tokens).contains(&decl);
    let Spelling { before, after, .. } = adapter.reach().spelling(element, at)?;
    if is_constructed
        || is_copied
        || !after.is_empty()
        || tree.is(ast[id].tokens.end.saturating_sub(1), "}")
    {
        let message = format!(
            "device code cannot declare the variable-length array `{name}` if it is initialized, or in a data-sharing clause"
        );
        return Err(tree.unsupported(at, message).help("give it a constant length"));
    }
    let mut lengths = Vec::new();
    for extent in tree.extents(decl) {
        lengths.push(match extent {
            Extent::Constant(length) => length.to_string().into(),
            Extent::Variable(size) => {
                let text = adapter.operand_text(size, draft)?;
                adapter.note_uses(size, Context::TESTED, draft);
                text
            }
            Extent::Unknown => return Err(vla_subscripts::unknown_length(tree, decl, at)),
        });
    }
    let mut row = Spelling::simple(&before);
    if tree.flat_extents(decl).is_none() {
        for extent in tree.extents(decl).into_iter().skip(1).rev() {
            if let Extent::Constant(length) = extent {
                row = array_of(row, Length::Constant(length));
            }
        }
    }
    draft.summary.allocates = true;
    Ok(Allocation {
        name,
        element: before,
        count: pieces!["(long)", Pieces::join(lengths, " * ")],
        pointer: pointer_to(row),
    })
}

/// Rewrites a statement that declares one, and says whether it is such a statement.
pub fn declare_arrays(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let variables = ast[id]
        .children
        .iter()
        .map(|&child| (child, ast[child].decl.filter(|&it| ast[it].kind == DeclKind::Variable)));
    if !variables.clone().any(|(_, decl)| decl.is_some_and(|it| tree.is_variable_array(it))) {
        return Ok(false);
    }
    let mut statements = Vec::new();
    for (child, decl) in variables {
        let at = ast[child].tokens.start;
        let is_in_header = tree.is(ast[id].tokens.start.saturating_sub(1), "(");
        let Some(decl) = decl.filter(|&it| {
            !is_in_header
                && !ast[it].is_static
                && (ast[it].ty == ast.referent(ast[it].ty))
                && (tree.is_variable_array(it) || ast.layout(ast.element(ast[it].ty)).is_none())
        }) else {
            return Err(tree
                .unsupported(at, "rex cannot declare a variable-length array here")
                .help("declare it in a statement of its own"));
        };
        if tree.is_variable_array(decl) {
            let array = allocation(adapter, child, decl, draft)?;
            let Allocation { name, element, count, pointer } = &array;
            statements.push(pieces![
                format!("const rex::Buffer<{element}> rex_{name}_data("),
                count,
                ");"
            ]);
            let value = array.value(format!("rex_{name}_data.data()").into());
            statements.push(pieces![tree.declarator_of(decl, pointer), " = ", value, ";"]);
        } else {
            let spelling = adapter.reach().variable_spelling(decl, at)?;
            let value = tree
                .initializer(child)
                .map(|value| adapter.moved_text(value, draft))
                .transpose()?;
            let value = value.map(|it| pieces![" = ", it]).unwrap_or_default();
            statements.push(pieces![tree.declarator_of(decl, &spelling), value, ";"]);
        }
    }
    draft.edits.replace(ast[id].tokens.clone(), Pieces::join(statements, " "));
    Ok(true)
}

/// The size of a variable-length array, or of one of its rows.
pub fn size_of_array(adapter: &mut Adapter, operand: NodeId, draft: &mut Draft) -> Outcome<Pieces> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[operand].tokens.start);
    let (mut base, mut depth) = (operand, 0);
    while let (NodeKind::Subscript | NodeKind::Unary(Unary::Dereference), &[inner, ..]) =
        ast.parts(base)
    {
        (base, depth) = (inner, depth + 1);
    }
    let Some(variable) =
        ast.variable(base).filter(|&it| !tree.extents(it).is_empty() && !ast.may_act(operand))
    else {
        return Err(tree
            .unsupported(at, "rex cannot take the size of this variable-length array")
            .help("multiply its lengths"));
    };
    let first = usize::from(matches!(ast[ast[variable].ty].shape, Shape::Pointer(_)));
    let mut factors = vec![
        format!("sizeof({})", adapter.reach().type_name(ast.element(ast[operand].ty), at)?).into(),
    ];
    let is_view = adapter.scope.owner == Owner::Region && !adapter.scope.holds(&ast[variable]);
    for (level, extent) in (first..).zip(tree.extents(variable)).filter(|it| it.0 >= depth) {
        factors.push(match extent {
            Extent::Variable(_) | Extent::Unknown if is_view => {
                mentions::name(adapter, ast.bare(base), variable, draft)?;

                format!("{}.length[{level}]", tree.device_word(&ast[variable].name)).into()
            }
            _ => vla_subscripts::extent_text(adapter, variable, extent, operand, draft)?,
        });
    }
    Ok(pieces!["(", Pieces::join(factors, " * "), ")"])
}
