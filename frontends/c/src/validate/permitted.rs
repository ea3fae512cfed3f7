//! The differences that a device file may have from its source.

use rex_ir::Language;

use super::comparison::{Difference, Pair, Trees};
use crate::ast::{Ast, DeclId, DeclKind, Length, NodeId, NodeKind, Shape, TypeId};

const PERMITTED: &[fn(Trees, Difference) -> bool] = &[
    narrower_int_of_c,
    wide_bit_field,
    complex_class,
    view_of_variable_array,
    closure_of_the_host,
    operator_of_the_library,
    redeclared_library_function,
    promoting_lambda,
    dependent_expression,
    argument_of_a_template,
    repeated_constant,
    named_capture,
    parameter_of_a_prototype,
];

pub fn is_permitted(trees: Trees, difference: Difference) -> bool {
    PERMITTED.iter().any(|permits| permits(trees, difference))
}

fn is_c(trees: Trees) -> bool {
    trees.original.options.language == Language::C
}

fn shapes<'a>(trees: Trees<'a>, difference: Difference) -> Option<(&'a Shape, &'a Shape)> {
    let Difference::Type(Pair { host, device }) = difference else { return None };
    Some((&trees.host[host].shape, &trees.device[device].shape))
}

fn entities(difference: Difference) -> Option<Pair<DeclId>> {
    let Difference::Entity { host, device } = difference else { return None };
    Some(Pair { host: host?, device: device? })
}

fn is_from_header(ast: &Ast, decl: DeclId) -> bool {
    ast[decl].place.is_none()
}

/// A comparison, a character and an enumerator are `int` in C, and an enumeration is its integer
/// type. What is computed from them, their `sizeof`, and a variable of their type are still compared.
fn narrower_int_of_c(trees: Trees, difference: Difference) -> bool {
    let is_narrower = |it: &Shape| matches!(it, Shape::Bool | Shape::Integer { name: "char", .. });
    is_c(trees)
        && match shapes(trees, difference) {
            Some((Shape::Integer { bytes: 4.., .. }, own)) => {
                !trees.is_stored && (is_narrower(own) || matches!(own, Shape::Enum(_)))
            }
            Some((&Shape::Enum(theirs), own)) => trees.host[trees.host[theirs].ty].shape == *own,
            _ => false,
        }
}

/// GCC computes with a wide bit-field in the field's own width. The device follows it, and not clang.
fn wide_bit_field(trees: Trees, difference: Difference) -> bool {
    let ast = trees.host;
    let is_wide = |shape: &Shape| matches!(shape, Shape::Integer { bytes: 8, .. });
    let is_field =
        |it: NodeId| ast[it].decl.is_some_and(|it| ast[it].bit_field) && is_wide(ast.shape(it));
    is_c(trees)
        && shapes(trees, difference)
            .is_some_and(|(theirs, own)| theirs != own && is_wide(theirs) && is_wide(own))
        && trees.around.is_some_and(|it| ast.descendants(it).any(is_field))
}

/// `_Complex` is a class of rex's, of the same size.
fn complex_class(trees: Trees, difference: Difference) -> bool {
    let Some((&Shape::Complex { bytes }, &Shape::Record(class))) = shapes(trees, difference) else {
        return false;
    };
    let size = trees.device[class].record.as_ref().map(|it| it.size);
    is_from_header(trees.device, class) && size == Some(2 * u64::from(bytes))
}

/// A variable-length array, or a row of one, is a view or a flat pointer. Its elements are still compared.
fn view_of_variable_array(trees: Trees, difference: Difference) -> bool {
    fn is_variable(ast: &Ast, ty: TypeId) -> bool {
        match ast[ty].shape {
            Shape::Array(_, Length::Variable) => true,
            Shape::Array(inner, _) | Shape::Pointer(inner) => is_variable(ast, inner),
            _ => false,
        }
    }
    let is_row = matches!(shapes(trees, difference), Some((Shape::Array(..), &Shape::Record(view))) if is_from_header(trees.device, view));
    is_row || matches!(difference, Difference::Type(pair) if is_variable(trees.host, pair.host))
}

/// A kernel makes a lambda of the host anew, with other captures. Its text is still compared.
fn closure_of_the_host(trees: Trees, difference: Difference) -> bool {
    matches!(difference, Difference::Layout(pair) if trees.host[pair.host].is_closure)
}

/// An operator that is built in on the host is a function of rex's headers, or one that C++ supplies:
/// for complex numbers, views, C's enumerations and C's structures.
fn operator_of_the_library(trees: Trees, difference: Difference) -> bool {
    let Difference::Form(Pair { host, device }) = difference else { return false };
    let (ast, call) = (trees.device, &trees.device[device]);
    trees.host[host].kind != NodeKind::Call
        && call.kind == NodeKind::Call
        && call.decl.is_some_and(|it| is_from_header(ast, it) || ast.is_implicit(it))
}

/// A program may declare a function of the library by itself, as in `double sqrt();`.
fn redeclared_library_function(trees: Trees, difference: Difference) -> bool {
    let Some(Pair { host, device }) = entities(difference) else { return false };
    let theirs = &trees.host[host];
    theirs.kind.is_function()
        && trees.host.patterns(host).all(|it| trees.host[it].definition.is_none())
        && is_from_header(trees.device, device)
        && theirs.name == trees.device[device].name
}

/// In a template, a function of `<cmath>` may be a lambda of rex's that promotes its arguments.
fn promoting_lambda(trees: Trees, difference: Difference) -> bool {
    let Some(Pair { host, device }) = entities(difference) else { return false };
    let own = &trees.device[device];
    is_from_header(trees.host, host)
        && own.name == "operator()"
        && own.place.is_some_and(|at| trees.reread.quotes(at).is_none())
}

/// In a template, clang's form for an operator depends on the overloads that are in sight. Each
/// instantiation is compared too.
fn dependent_expression(trees: Trees, difference: Difference) -> bool {
    let Difference::Form(Pair { host, device }) = difference else { return false };
    *trees.host.shape(host) == Shape::Unknown || *trees.device.shape(device) == Shape::Unknown
}

/// A kernel is no template, and has the arguments as constants. Their values are still compared.
fn argument_of_a_template(trees: Trees, difference: Difference) -> bool {
    let Difference::Form(Pair { host, device }) = difference else { return false };
    (trees.host[host].kind, trees.device[device].kind) == (NodeKind::Literal, NodeKind::Name)
}

/// rex declares a constant of a host function or class again, where device code can see it.
fn repeated_constant(trees: Trees, difference: Difference) -> bool {
    let Some(Pair { host, device }) = entities(difference) else { return false };
    let is_constant =
        |ast: &Ast, it: DeclId| ast[it].kind.is_variable() && ast[ast[it].ty].is_const;
    (is_constant(trees.host, host) || trees.host[host].kind == DeclKind::Enumerator)
        && is_constant(trees.device, device)
        && trees.device[device].place.is_some_and(|at| trees.reread.place(at).is_none())
}

/// `[n]` may become `[n = n]`, which declares a variable.
fn named_capture(trees: Trees, difference: Difference) -> bool {
    let Some(Pair { host, device }) = entities(difference) else { return false };
    let (ast, at) = (trees.host, trees.device[device].place);
    let at = at.and_then(|at| trees.reread.quotes(at));
    at.is_some_and(|at| {
        ast.holders(at).flat_map(|it| ast[it].decl).any(|it| ast[it].at == ast[host].at)
    })
}

/// An instantiation has the parameters of its template's first declaration, which the device file
/// may leave out.
fn parameter_of_a_prototype(trees: Trees, difference: Difference) -> bool {
    let Some(Pair { host, device }) = entities(difference) else { return false };
    let (theirs, own) = (&trees.host[host], &trees.device[device]);
    let function = own.parent.and_then(|it| trees.reread.stands_for(trees.device[it].place?));
    let first = |at| trees.host.first_declaration(at);
    (theirs.kind, own.kind) == (DeclKind::Parameter, DeclKind::Parameter)
        && function.map(first) == theirs.parent.and_then(|it| trees.host[it].place).map(first)
}
