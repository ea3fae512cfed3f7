//! The intrinsic procedures: their arguments, and the rule that gives each one's result.

use crate::typing::types::Category;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// Elemental. All arguments are converted to their common type, which is the result's.
    Uniform(&'static [Category]),
    /// Elemental, with the type of the first argument. The others keep their types.
    LikeFirst(&'static [Category]),
    /// Elemental, giving an integer.
    ToInteger(&'static [Category]),
    /// Elemental, giving a default logical.
    ToLogical(&'static [Category]),
    /// Elemental, with a rule of its own.
    Elemental,
    /// A change of type.
    Conversion,
    /// A constant that depends only on the type of the argument.
    Model,
    Inquiry,
    /// Combines the elements of an array, all of them or along `dim`.
    Reduction(&'static [Category]),
    Transformation,
    Subroutine,
}

#[derive(Debug)]
pub(crate) struct Signature {
    /// The generic name.
    pub name: &'static str,
    /// The dummy arguments, separated by blanks. A `?` marks an optional one.
    pub(super) dummies: &'static str,
    pub(super) rule: Rule,
}

const INTEGER: &[Category] = &[Category::Integer];
const REAL: &[Category] = &[Category::Real];
const LOGICAL: &[Category] = &[Category::Logical];
const TEXT: &[Category] = &[Category::Character];
const ORDERED: &[Category] = &[Category::Integer, Category::Real];
const FLOATING: &[Category] = &[Category::Real, Category::Complex];
const NUMERIC: &[Category] = &[Category::Integer, Category::Real, Category::Complex];

/// Names that share their dummy arguments and rule.
const TABLE: &[(&str, &str, Rule)] = {
    use Rule::*;
    &[
        (
            "sqrt exp log sin cos tan asin acos sinh cosh tanh asinh acosh atanh",
            "x",
            Uniform(FLOATING),
        ),
        (
            "log10 erf erfc erfc_scaled gamma log_gamma fraction spacing rrspacing",
            "x",
            Uniform(REAL),
        ),
        ("bessel_j0 bessel_j1 bessel_y0 bessel_y1", "x", Uniform(REAL)),
        ("atan", "x", Uniform(FLOATING)),
        ("atan2", "y x", Uniform(REAL)),
        ("hypot", "x y", Uniform(REAL)),
        ("conjg", "z", Uniform(&[Category::Complex])),
        ("mod modulo", "a p", Uniform(ORDERED)),
        ("sign", "a b", Uniform(ORDERED)),
        ("dim", "x y", Uniform(ORDERED)),
        ("max min", "a1 a2", Uniform(ORDERED)),
        ("amax0 amin0", "a1 a2", Uniform(INTEGER)),
        ("max1 min1", "a1 a2", Uniform(REAL)),
        ("iand ior ieor", "i j", Uniform(INTEGER)),
        ("not", "i", Uniform(INTEGER)),
        ("merge_bits", "i j mask", Uniform(INTEGER)),
        ("aint anint", "a ?kind", LikeFirst(REAL)),
        ("nearest", "x s", LikeFirst(REAL)),
        ("scale set_exponent", "x i", LikeFirst(REAL)),
        ("ibclr ibset", "i pos", LikeFirst(INTEGER)),
        ("ibits", "i pos len", LikeFirst(INTEGER)),
        ("ishft shifta shiftl shiftr", "i shift", LikeFirst(INTEGER)),
        ("ishftc", "i shift ?size", LikeFirst(INTEGER)),
        ("dshiftl dshiftr", "i j shift", LikeFirst(INTEGER)),
        ("adjustl adjustr", "string", LikeFirst(TEXT)),
        ("ceiling floor nint", "a ?kind", ToInteger(REAL)),
        ("exponent", "x", ToInteger(REAL)),
        ("leadz trailz popcnt poppar", "i", ToInteger(INTEGER)),
        ("maskl maskr", "i ?kind", ToInteger(INTEGER)),
        ("ichar", "c ?kind", ToInteger(TEXT)),
        ("len_trim", "string ?kind", ToInteger(TEXT)),
        ("index", "string substring ?back ?kind", ToInteger(TEXT)),
        ("scan verify", "string set ?back ?kind", ToInteger(TEXT)),
        ("isnan ieee_is_finite ieee_is_negative ieee_is_normal ieee_signbit", "x", ToLogical(REAL)),
        ("ieee_logb ieee_next_down ieee_next_up ieee_rint", "x", Uniform(REAL)),
        ("ieee_max_num ieee_max_num_mag ieee_min_num ieee_min_num_mag", "x y", Uniform(REAL)),
        ("ieee_rem", "x y", Uniform(REAL)),
        ("ieee_fma", "a b c", Uniform(REAL)),
        ("ieee_next_after", "x y", LikeFirst(REAL)),
        ("ieee_class", "x", Elemental),
        ("ieee_value", "x class", Elemental),
        ("ieee_unordered", "x y", Elemental),
        (
            "ieee_support_datatype ieee_support_denormal ieee_support_divide ieee_support_inf \
             ieee_support_io ieee_support_nan ieee_support_sqrt ieee_support_subnormal",
            "?x",
            Model,
        ),
        ("btest", "i pos", ToLogical(INTEGER)),
        ("bge bgt ble blt", "i j", ToLogical(INTEGER)),
        ("abs", "a", Elemental),
        ("aimag", "z", Elemental),
        ("dprod", "x y", Elemental),
        ("char", "i ?kind", Elemental),
        ("merge", "tsource fsource mask", Elemental),
        ("lge lgt lle llt", "string_a string_b", Elemental),
        ("int real", "a ?kind", Conversion),
        ("dble", "a", Conversion),
        ("logical", "l ?kind", Conversion),
        ("cmplx", "x ?y ?kind", Conversion),
        ("dcmplx", "x ?y", Conversion),
        (
            "kind huge tiny epsilon digits precision range radix minexponent maxexponent sizeof",
            "x",
            Model,
        ),
        ("bit_size", "i", Model),
        ("rank new_line", "a", Model),
        ("storage_size", "a ?kind", Model),
        ("selected_int_kind", "r", Model),
        ("selected_char_kind", "name", Model),
        ("selected_real_kind", "?p ?r ?radix", Model),
        ("size lbound ubound", "array ?dim ?kind", Inquiry),
        ("shape", "source ?kind", Inquiry),
        ("len", "string ?kind", Inquiry),
        ("allocated is_contiguous", "array", Inquiry),
        ("present", "a", Inquiry),
        ("associated", "pointer ?target", Inquiry),
        ("c_associated", "c_ptr_1 ?c_ptr_2", Inquiry),
        ("c_loc", "x", Inquiry),
        ("sum product", "array ?dim ?mask", Reduction(NUMERIC)),
        ("maxval minval", "array ?dim ?mask", Reduction(ORDERED)),
        ("iall iany iparity", "array ?dim ?mask", Reduction(INTEGER)),
        ("all any parity", "mask ?dim", Reduction(LOGICAL)),
        ("count", "mask ?dim ?kind", Reduction(LOGICAL)),
        ("norm2", "x ?dim", Reduction(REAL)),
        ("maxloc minloc", "array ?dim ?mask ?kind ?back", Transformation),
        ("findloc", "array value ?dim ?mask ?kind ?back", Transformation),
        ("dot_product", "vector_a vector_b", Transformation),
        ("matmul", "matrix_a matrix_b", Transformation),
        ("transpose", "matrix", Transformation),
        ("cshift", "array shift ?dim", Transformation),
        ("eoshift", "array shift ?boundary ?dim", Transformation),
        ("pack", "array mask ?vector", Transformation),
        ("unpack", "vector mask field", Transformation),
        ("reshape", "source shape ?pad ?order", Transformation),
        ("spread", "source dim ncopies", Transformation),
        ("transfer", "source mold ?size", Transformation),
        ("repeat", "string ncopies", Transformation),
        ("trim", "string", Transformation),
        ("null", "?mold", Transformation),
        ("mvbits", "from frompos len to topos", Subroutine),
        ("c_f_pointer", "cptr fptr ?shape", Subroutine),
    ]
};

/// Specific and legacy names, by the generic name that has their meaning.
const ALIASES: &[(&str, &str)] = &[
    ("abs", "iabs dabs cabs cdabs zabs"),
    ("sqrt", "dsqrt csqrt cdsqrt zsqrt"),
    ("exp", "dexp cexp cdexp zexp"),
    ("log", "alog dlog clog cdlog zlog"),
    ("log10", "alog10 dlog10"),
    ("sin", "dsin csin cdsin zsin"),
    ("cos", "dcos ccos cdcos zcos"),
    ("tan", "dtan"),
    ("asin", "dasin"),
    ("acos", "dacos"),
    ("atan", "datan"),
    ("atan2", "datan2"),
    ("sinh", "dsinh"),
    ("cosh", "dcosh"),
    ("tanh", "dtanh"),
    ("erf", "derf"),
    ("erfc", "derfc"),
    ("gamma", "dgamma"),
    ("log_gamma", "lgamma algama dlgama"),
    ("aint", "dint"),
    ("anint", "dnint"),
    ("nint", "idnint"),
    ("int", "ifix idint"),
    ("real", "float sngl"),
    ("dble", "dfloat dreal"),
    ("aimag", "dimag imag"),
    ("conjg", "dconjg"),
    ("mod", "amod dmod"),
    ("sign", "isign dsign"),
    ("dim", "idim ddim"),
    ("max", "max0 amax1 dmax1"),
    ("min", "min0 amin1 dmin1"),
    ("iand", "and"),
    ("ior", "or"),
    ("ieor", "xor"),
    ("shiftl", "lshift"),
    ("shifta", "rshift"),
    ("ichar", "iachar"),
    ("char", "achar"),
    ("real", "ieee_real"),
];

/// Standard intrinsics that have no meaning, or no implementation, on the device.
const HOST_ONLY: &str = "random_number random_seed random_init cpu_time system_clock date_and_time \
    move_alloc execute_command_line get_command get_command_argument command_argument_count \
    get_environment_variable this_image num_images co_sum co_min co_max co_broadcast co_reduce \
    same_type_as extends_type_of bessel_jn bessel_yn reduce out_of_range \
    is_iostat_end is_iostat_eor abort exit flush sleep rand irand loc";

pub(crate) fn is_host_only(name: &str) -> bool {
    HOST_ONLY.split(' ').any(|each| each == name)
}

pub(crate) fn signature(name: &str) -> Option<Signature> {
    let alias = ALIASES.iter().find(|(_, names)| names.split(' ').any(|each| each == name));
    let generic = alias.map_or(name, |(generic, _)| generic);
    TABLE.iter().find_map(|&(names, dummies, rule)| {
        let name = names.split(' ').find(|each| *each == generic)?;
        Some(Signature { name, dummies, rule })
    })
}

/// The two calls that a name such as `amax0` stands for, from the inside out.
pub(super) fn converted_extreme(name: &str) -> Option<(Signature, Signature)> {
    let (extreme, conversion) = match name {
        "amax0" => ("max", "real"),
        "amin0" => ("min", "real"),
        "max1" => ("max", "int"),
        "min1" => ("min", "int"),
        _ => return None,
    };
    signature(extreme).zip(signature(conversion))
}

impl Signature {
    /// Only the type of the first argument matters, not its value or shape.
    pub fn needs_only_type(&self) -> bool {
        self.rule == Rule::Model && !self.name.starts_with("selected_")
    }

    pub fn is_subroutine(&self) -> bool {
        self.rule == Rule::Subroutine
    }

    /// The position of the argument that it defines.
    pub fn output(&self) -> Option<usize> {
        match self.name {
            "mvbits" => Some(3),
            "c_f_pointer" => Some(1),
            _ => None,
        }
    }
}
