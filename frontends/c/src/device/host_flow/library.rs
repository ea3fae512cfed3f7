//! What the standard libraries do on the host. Whatever is not listed here may do anything.
//!
//! Nothing that may throw is listed, so an exception always starts at a step that reveals.

use rex_ir::host_flow::Revelation;

use crate::ast::{Ast, DeclId, DeclKind, Node, NodeId, NodeKind, Shape, TypeId};
use crate::library::{self, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It uses only its arguments, what they lead to, and the library's own memory.
    Quiet,
    Reveals(Revelation),
    /// It ends the program, and runs none of the program's code first.
    Aborts,
}

const TRANSFERS: &str =
    "printf fprintf puts fputs putchar fflush fread fwrite scanf fscanf fopen fclose";
const CLOCKS: &str = "omp_get_wtime clock clock_gettime gettimeofday time";
const QUIET: &str = "memmove memcmp memchr strlen strcmp strncmp strcpy strncpy strcat strncat \
    strchr strrchr strstr sprintf snprintf atoi atol atof strtol strtod malloc calloc realloc free \
    aligned_alloc posix_memalign rand srand drand48 lrand48 srand48 div ldiv toupper tolower \
    isinf_sign isnormal fpclassify inf inff huge_val huge_valf constant_p prefetch \
    __errno_location omp_get_thread_num omp_get_num_threads omp_get_max_threads omp_get_num_procs \
    omp_in_parallel omp_is_initial_device omp_get_num_devices omp_get_default_device \
    omp_get_initial_device acc_on_device";

/// The classes whose members only compute, if their template arguments are [values](is_value).
const VALUES: &str = "array complex pair tuple initializer_list span numeric_limits duration ratio \
    time_point steady_clock system_clock integral_constant";
/// The classes that lead to elements, and the members of theirs that run no code of an element.
const HOLDERS: &str = "vector array valarray span initializer_list unique_ptr shared_ptr \
    __shared_ptr __shared_ptr_access __normal_iterator __wrap_iter basic_string";
const ACCESSORS: &str = "operator[] operator* operator-> size length empty data get c_str begin end \
    cbegin cend front back";
/// The classes whose destructors only destroy their elements and free memory.
const OWNERS: &str = "vector valarray deque list map set unordered_map unordered_set basic_string \
    unique_ptr allocator default_delete char_traits less hash equal_to";
const ALGORITHMS: &str = "min max clamp minmax swap exchange make_pair make_tuple get tie begin end \
    size data fill fill_n copy copy_n swap_ranges iota accumulate inner_product min_element \
    max_element distance duration_cast real imag arg norm conj polar";

/// `None` if it may do anything.
pub fn effect(ast: &Ast, function: DeclId) -> Option<Effect> {
    let name = &*ast[function].name;
    let name = name.strip_prefix("__builtin_").filter(|_| !is_pure(name)).unwrap_or(name);
    let takes_values = ast.parameters(function).iter().all(|it| is_value(ast, *it));
    if name == "now"
        && ast[function].parent.is_some_and(|it| is_among(ast, it, "steady_clock system_clock"))
    {
        return Some(Effect::Reveals(Revelation::Clock));
    }
    if ast.is_member(function) {
        return is_quiet_member(ast, function, takes_values).then_some(Effect::Quiet);
    }
    let is_global = ast.ancestors(function).all(|it| ast[it].kind != DeclKind::Namespace);
    let is_cxx = is_standard(ast, function);
    let is_c = is_global || is_cxx;
    let swaps_addresses = |ty: &TypeId| match ast[ast.referent(*ty)].shape {
        Shape::Record(class) => is_among(ast, class, "vector unique_ptr"),
        ref other => matches!(other, Shape::Pointer(_)),
    };
    // A library may overload these names for classes of its own.
    let takes_no_class = || {
        let mut parameters = ast.parameters(function).iter();
        !parameters.any(|it| matches!(ast[ast.referent(*it)].shape, Shape::Record(_)))
    };
    Some(match name {
        _ if is_c && listed(TRANSFERS, name) => Effect::Reveals(Revelation::InputOutput),
        _ if is_c && listed(CLOCKS, name) => Effect::Reveals(Revelation::Clock),
        "exit" | "_Exit" | "quick_exit" if is_c => Effect::Reveals(Revelation::Exit),
        "abort" | "__assert_fail" | "trap" if is_c => Effect::Aborts,
        _ if is_c
            && (is_pure(name) || listed(QUIET, name))
            && (takes_values || takes_no_class()) =>
        {
            Effect::Quiet
        }
        _ if !is_cxx => return None,
        "move" | "forward" | "addressof" if ast.parameters(function).len() == 1 => Effect::Quiet,
        "swap" if ast.parameters(function).iter().all(swaps_addresses) => Effect::Quiet,
        _ if takes_values && (listed(ALGORITHMS, name) || is_computing_operator(name)) => {
            Effect::Quiet
        }
        _ => return None,
    })
}

fn is_pure(name: &str) -> bool {
    library::routine(name) == Some(library::Routine::Pure)
}

fn is_computing_operator(name: &str) -> bool {
    name.strip_prefix("operator").is_some_and(|it| it.starts_with(|c| "+-*/%<>=!".contains(c)))
}

fn is_quiet_member(ast: &Ast, function: DeclId, takes_values: bool) -> bool {
    let (name, Some(class)) = (&*ast[function].name, ast[function].parent) else { return false };
    match name {
        "at" => false,
        "swap" if is_among(ast, class, "vector unique_ptr") => true,
        // Other subscripts of a `valarray` make a new one.
        _ if is_accessor(ast, function) => {
            ast.parameters(function).iter().all(|it| ast[*it].shape.is_integer())
        }
        _ => takes_values && is_value(ast, ast[class].ty),
    }
}

fn is_standard(ast: &Ast, decl: DeclId) -> bool {
    let outermost = ast.ancestors(decl).filter(|it| ast[*it].kind == DeclKind::Namespace).last();
    ast[decl].at.is_none() && outermost.is_some_and(|it| listed("std __gnu_cxx", &ast[it].name))
}

fn is_among(ast: &Ast, class: DeclId, names: &str) -> bool {
    listed(names, &ast[class].name) && is_standard(ast, class)
}

/// The types among a class's template arguments.
fn arguments(ast: &Ast, class: DeclId) -> impl Iterator<Item = TypeId> {
    let all = ast[class].record.iter().flat_map(|it| &it.template_arguments);
    all.copied().filter(|it| *it != TypeId::default())
}

/// Whether it is made of numbers, so that no operation on it allocates or runs the user's code.
pub fn is_value(ast: &Ast, ty: TypeId) -> bool {
    match ast[ty].shape {
        _ if ast[ty].is_volatile => false,
        Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => {
            is_value(ast, inner)
        }
        Shape::Record(class) if is_among(ast, class, "__normal_iterator __wrap_iter") => {
            arguments(ast, class).take(1).all(|it| is_value(ast, it))
        }
        Shape::Record(class) => {
            is_among(ast, class, VALUES) && arguments(ast, class).all(|it| is_value(ast, it))
        }
        // The user may overload the operators of an enumeration.
        Shape::Enum(_) => false,
        ref other => other.is_arithmetic() || *other == Shape::Void,
    }
}

/// The types of what a class of the library destroys with itself, if it does nothing else.
pub fn owned(ast: &Ast, class: DeclId) -> Option<Vec<TypeId>> {
    let is_known = [VALUES, OWNERS].iter().any(|it| is_among(ast, class, it));
    let parts = Vec::from_iter(arguments(ast, class));
    // These go on to call an allocator or a deleter, which must be the library's.
    let is_own = |it: &TypeId| matches!(ast[*it].shape, Shape::Record(it) if is_standard(ast, it));
    let has_helper = is_among(ast, class, OWNERS) && parts.len() > 1;
    (is_known && (!has_helper || parts.last().is_some_and(is_own))).then_some(parts)
}

/// Whether a range `for` over a value of this type only steps through memory.
pub fn is_plain_range(ast: &Ast, ty: TypeId) -> bool {
    match ast[ty].shape {
        Shape::Record(class) => is_among(ast, class, HOLDERS),
        ref other => matches!(other, Shape::Array(..)),
    }
}

/// Whether a call writes a value to one of the standard streams with `<<`.
pub fn is_console_output(ast: &Ast, mut call: NodeId) -> bool {
    let is_plain = |value: NodeId| match ast[ast.bare(value)] {
        Node { kind: NodeKind::Name, decl: Some(it), .. } if ast[it].kind.is_function() => {
            is_standard(ast, it)
        }
        Node { ty, .. } => {
            is_value(ast, ty)
                || matches!(ast[ty].shape, Shape::Record(it) if is_among(ast, it, "_Setw _Setprecision basic_string"))
        }
    };
    loop {
        match (ast[call].kind, ast[call].decl) {
            (NodeKind::Name, Some(stream)) => return is_among(ast, stream, "cout cerr clog"),
            (NodeKind::Call, Some(it)) if is_among(ast, it, "operator<<") => {
                match ast.arguments(call)[..] {
                    [stream, value] if is_plain(value) => call = ast.bare(stream),
                    _ => return false,
                }
            }
            _ => return false,
        }
    }
}

/// No construct maps such an object.
pub fn is_stream(ast: &Ast, ty: TypeId) -> bool {
    matches!(ast[ty].shape, Shape::Record(it) if ast[it].at.is_none() && listed("_IO_FILE basic_ostream", &ast[it].name))
}

/// Whether a function may go through the pointers that it is given, or that its object holds.
pub fn follows_pointers(ast: &Ast, function: DeclId) -> bool {
    let name = &*ast[function].name;
    !(is_standard(ast, function)
        && listed("swap move forward addressof", name)
        && !swaps_views(ast, function)
        || is_accessor(ast, function))
}

/// To swap tuples of references is to swap what they refer to.
fn swaps_views(ast: &Ast, function: DeclId) -> bool {
    let class = |ty: &TypeId| matches!(ast[ast.referent(*ty)].shape, Shape::Record(it) if is_among(ast, it, "tuple pair"));
    ast.parameters(function).iter().any(class)
}

pub fn may_change_object(ast: &Ast, method: DeclId) -> bool {
    !ast[method].is_const_method && !is_accessor(ast, method)
}

pub fn may_change_arguments(ast: &Ast, function: DeclId) -> bool {
    !is_among(ast, function, "move forward addressof")
}

/// Whether the reference that a function returns is to one of its operands, or a part of that.
pub fn refers_to_operand(ast: &Ast, function: DeclId) -> bool {
    let class = ast[function].parent.filter(|_| ast.is_member(function));
    is_among(ast, function, "min max clamp move forward")
        || class.is_some_and(|it| is_among(ast, it, "array complex duration"))
        || (ast[function].name == "operator=" && ast[function].is_defaulted)
}

fn is_accessor(ast: &Ast, function: DeclId) -> bool {
    listed(ACCESSORS, &ast[function].name)
        && ast[function].parent.is_some_and(|it| is_among(ast, it, HOLDERS))
}
