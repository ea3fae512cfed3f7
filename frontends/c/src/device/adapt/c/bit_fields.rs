//! GCC computes with a bit-field of C that is wider than `int` in the field's own width. C++ takes
//! its declared type.

use crate::ast::{Binary, NodeId, NodeKind, Shape, Tokens, Unary};
use crate::device::adapt::Draft;
use crate::device::queries::Tree;

/// An integer type between `int` and `long`. Of two, the greater is their common type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Narrow {
    bits: i128,
    unsigned: bool,
}

impl Narrow {
    /// Converts a value to this type, and then to `long`.
    fn convert(self, tokens: Tokens, cast: &str, draft: &mut Draft) {
        let function = if self.unsigned { "low_bits" } else { "signed_low_bits" };
        draft.edits.wrap(tokens, format!("{cast}rex::{function}({}, ", self.bits), ")");
    }
}

pub fn keep_width(tree: &Tree, id: NodeId, draft: &mut Draft) {
    use Binary::{Add, And, Comma, Multiply, Or, ShiftLeft, ShiftRight, Subtract};
    let ast = tree.ast;
    if tree.cxx || tree.macros.get("__clang__").is_some() {
        return;
    }
    let (kind, operands) = (ast[id].kind, &ast[id].children[..]);
    let converted = match (kind, operands) {
        (NodeKind::Binary(And | Or | Comma), _) => return,
        (NodeKind::Binary(ShiftLeft | ShiftRight), [left, _]) => std::slice::from_ref(left),
        (NodeKind::Binary(_) | NodeKind::Unary(Unary::Arithmetic), all) => all,
        (NodeKind::Conditional | NodeKind::Assign(Some(_)), [_, rest @ ..]) => rest,
        _ => return,
    };
    let common = common(tree, converted);
    let multiplies = matches!(kind, NodeKind::Binary(Multiply | ShiftLeft));
    let wraps = multiplies || matches!(kind, NodeKind::Binary(Add | Subtract) | NodeKind::Unary(_));
    if let Some(result) = common.filter(|_| wraps) {
        // The blank tells this from the conversion of the same tokens as an operand.
        result.convert(tree.balanced(id), " ", draft);
    }
    for &operand in converted {
        let cast = if multiplies && common.is_some() { "(unsigned long)" } else { "" };
        let ty = common.or_else(|| narrow(tree, operand));
        ty.into_iter().for_each(|ty| ty.convert(tree.balanced(operand), cast, draft));
    }
}

/// The type that the usual conversions give some operands, if it is narrow.
fn common(tree: &Tree, operands: &[NodeId]) -> Option<Narrow> {
    let mut common = None;
    for &operand in operands {
        let ty = tree.ast[tree.ast.written(operand)].ty;
        let is_small =
            tree.size_and_alignment(ty).0 <= 4 || width(tree, operand).is_some_and(|it| it <= 32);
        if !(tree.ast[ty].shape.is_integer() && is_small) {
            common = common.max(Some(narrow(tree, operand)?));
        }
    }
    common
}

/// The type that GCC gives an expression, if it is narrow.
fn narrow(tree: &Tree, id: NodeId) -> Option<Narrow> {
    use Binary::*;
    match tree.ast.parts(id) {
        (NodeKind::Member, _) => {
            let bits = width(tree, id).filter(|bits| (33..64).contains(bits))?;
            let declared = tree.ast.shape(tree.ast.bare(id));
            let unsigned = matches!(declared, Shape::Integer { signed: false, .. });
            Some(Narrow { bits, unsigned })
        }
        (NodeKind::Binary(ShiftLeft | ShiftRight) | NodeKind::Assign(_), &[first, _])
        | (NodeKind::Unary(Unary::Arithmetic | Unary::Step { .. }), &[first])
        | (NodeKind::Binary(Comma), &[_, first]) => narrow(tree, first),
        (NodeKind::Binary(Multiply | Divide | Remainder | Add | Subtract), both)
        | (NodeKind::Binary(BitAnd | BitXor | BitOr), both)
        | (NodeKind::Conditional, [_, both @ ..]) => common(tree, both),
        _ => None,
    }
}

/// The width of the bit-field that an expression names.
fn width(tree: &Tree, id: NodeId) -> Option<i128> {
    let ast = tree.ast;
    let field = ast[ast.bare(id)].decl.filter(|&it| ast[it].bit_field)?;
    ast[ast.operands(*ast[field].nodes.first()?).next_back()?].value
}
