//! What device code may use of the standard libraries. The device header declares all of it.

/// Each also has a form for `float` that ends in `f`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
    exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp \
    lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow \
    remainder remquo rint round scalbln scalbn sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn";

const COMPLEX: &str = "cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag \
    clog conj cpow creal csin csinh csqrt ctan ctanh";

const PURE: &str = "abs labs llabs isnan isinf isfinite signbit __builtin_expect \
    __builtin_assume_aligned __builtin_unreachable";

const MACROS: &str = "assert static_assert alignas alignof offsetof bool true false NULL I CMPLX CMPLXF \
    INFINITY NAN HUGE_VAL HUGE_VALF isnan isinf isfinite signbit CHAR_BIT CHAR_MIN CHAR_MAX \
    SCHAR_MIN SCHAR_MAX UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN INT_MAX UINT_MAX LONG_MIN \
    LONG_MAX ULONG_MAX LLONG_MIN LLONG_MAX ULLONG_MAX SIZE_MAX FLT_MIN FLT_MAX FLT_EPSILON DBL_MIN \
    DBL_MAX DBL_EPSILON M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI \
    M_2_SQRTPI M_SQRT2 M_SQRT1_2 INT32_C INT64_C UINT32_C UINT64_C INT8_MIN INT8_MAX UINT8_MAX \
    INT16_MIN INT16_MAX UINT16_MAX INT32_MIN INT32_MAX UINT32_MAX INT64_MIN INT64_MAX UINT64_MAX \
    PTRDIFF_MIN PTRDIFF_MAX FLT_DIG DBL_DIG FLT_MANT_DIG DBL_MANT_DIG";

const TYPES: &str = "size_t ptrdiff_t intptr_t uintptr_t int8_t int16_t int32_t int64_t uint8_t \
    uint16_t uint32_t uint64_t";

/// The keywords of C++ that C programs may use as names.
const KEYWORDS: &str = "and and_eq bitand bitor catch char8_t class co_await co_return co_yield \
    compl concept const_cast consteval constinit decltype delete dynamic_cast explicit export \
    friend mutable namespace new noexcept not not_eq operator or or_eq private protected public \
    reinterpret_cast requires static_cast template this throw try typeid typename using virtual \
    xor xor_eq";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Computes a value, or stores through its arguments.
    Pure,
    Output,
    Allocate,
    Free,
    /// Of OpenMP or OpenACC.
    Api,
}

pub fn listed(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

fn listed_with_float(words: &str, name: &str) -> bool {
    listed(words, name) || name.strip_suffix('f').is_some_and(|stem| listed(words, stem))
}

/// Whether a routine of the host's C library forgets its arguments when it returns.
pub fn keeps_no_address(name: &str) -> bool {
    let names = "free memset memcpy memmove memcmp fread fwrite read write scanf fscanf sscanf \
        fprintf sprintf snprintf";
    listed(names, name) || routine(name) == Some(Routine::Pure)
}

pub fn routine(name: &str) -> Option<Routine> {
    Some(match name {
        "printf" => Routine::Output,
        "malloc" => Routine::Allocate,
        "free" => Routine::Free,
        "memcpy" | "memset" => Routine::Pure,
        _ if is_openmp(name) || name == "acc_on_device" => Routine::Api,
        _ if listed_with_float(MATH, name) || listed_with_float(COMPLEX, name) => Routine::Pure,
        _ if listed(PURE, name) || intrinsic(name).is_some() => Routine::Pure,
        _ => return None,
    })
}

/// CUDA's name for a built-in function of the host compilers.
pub fn intrinsic(name: &str) -> Option<&str> {
    Some(match name.strip_prefix("__builtin_")? {
        "popcount" => "__popc",
        "popcountl" | "popcountll" => "__popcll",
        "clz" => "__clz",
        "clzl" | "clzll" => "__clzll",
        "ffs" => "__ffs",
        "ffsl" | "ffsll" => "__ffsll",
        "ctz" | "ctzl" | "ctzll" => "rex::trailing_zeros",
        math if listed_with_float(MATH, math) => math,
        _ => return None,
    })
}

/// Whether a template of namespace `std` is one of `<type_traits>` or `<concepts>`, which only
/// compute with types.
pub fn is_trait(name: &str) -> bool {
    const TRAITS: &str = "enable_if conditional decay common_type underlying_type make_signed \
        make_unsigned integral_constant bool_constant true_type false_type void conjunction \
        disjunction negation integral floating_point signed_integral unsigned_integral same_as \
        convertible_to derived_from integer_sequence index_sequence \
        make_integer_sequence make_index_sequence index_sequence_for numbers";
    let stem = name.strip_suffix("_t").or(name.strip_suffix("_v")).unwrap_or(name);
    listed(TRAITS, stem) || ["is_", "remove_", "add_"].iter().any(|it| stem.starts_with(it))
}

/// Whether `rex_cxx.cuh` has a class template of namespace `std`.
pub fn provides_class(name: &str) -> bool {
    matches!(name, "array" | "complex" | "initializer_list" | "numeric_limits" | "pair")
}

/// Whether it has a member function of one of those.
pub fn provides_member(class: &str, name: &str) -> bool {
    let own = match class {
        "array" => "operator[] size empty data begin end cbegin cend front back fill",
        "complex" => "real imag operator+= operator-= operator*= operator/=",
        "numeric_limits" => {
            "min max lowest epsilon infinity quiet_NaN is_signed is_integer digits has_infinity"
        }
        "initializer_list" => "begin end size",
        "pair" => "",
        _ => return false,
    };
    listed(own, name) || name == class || name == "operator="
}

pub fn provides_member_type(name: &str) -> bool {
    const TYPES: &str = "value_type size_type difference_type reference const_reference pointer \
        const_pointer iterator const_iterator first_type second_type";
    listed(TYPES, name)
}

/// Whether no value of a type that the device has converts to a class of the library.
pub fn is_made_explicitly(class: &str) -> bool {
    const CLASSES: &str = "vector deque list map set multimap multiset unordered_map unordered_set";
    listed(CLASSES, class) || class.ends_with("stream") || class.ends_with("_ptr")
}

/// Whether it has a function of namespace `std` for complex arguments, or for others.
pub fn provides_function(name: &str, on_complex: bool) -> bool {
    const ON_COMPLEX: &str = "real imag arg norm conj abs sqrt exp log pow sin cos tan sinh cosh \
        tanh operator+ operator- operator* operator/ operator== operator!=";
    listed("min max clamp swap make_pair move forward declval polar get begin end size", name)
        || (on_complex && listed(ON_COMPLEX, name))
}

pub fn is_openmp(name: &str) -> bool {
    name.starts_with("omp_")
}

/// Whether the device header has a routine as a macro that names the `rex_team` in scope.
pub fn needs_team(name: &str) -> bool {
    const OF_TEAM: &str = "get_thread_num get_num_threads get_max_threads set_num_threads \
        in_parallel get_level get_active_level get_ancestor_thread_num get_team_size";
    name.strip_prefix("omp_").is_some_and(|rest| listed(OF_TEAM, rest))
}

pub fn provides_macro(name: &str) -> bool {
    listed(MACROS, name)
}

pub fn provides_type(name: &str) -> bool {
    listed(TYPES, name) || matches!(name, "omp_allocator_handle_t" | "acc_device_t")
}

/// OpenMP's allocators, and OpenACC's device types.
pub fn provides_constant(name: &str) -> bool {
    is_openmp(name) && (name.ends_with("_mem_alloc") || name == "omp_null_allocator")
        || name.starts_with("acc_device_")
}

/// The size of these types is the host compiler's, so the device header cannot declare them.
pub fn is_lock(name: &str) -> bool {
    matches!(name, "omp_lock_t" | "omp_nest_lock_t")
}

/// Whether a keyword of C++ is a macro or type of C's headers, which a program may declare itself.
pub fn is_macro_in_c(word: &str) -> bool {
    const WORDS: &str = "bool true false wchar_t char16_t char32_t nullptr constexpr alignas \
        alignof static_assert thread_local";
    listed(WORDS, word)
}

/// Whether CUDA's headers declare a name with C's linkage, so that no global may have it.
pub fn is_cudas(name: &str) -> bool {
    const OWN: &str = "min max umin umax llmin llmax ullmin ullmax norm rnorm norm3d norm4d rnorm3d \
        rnorm4d rsqrt rcbrt rhypot sinpi cospi sincospi normcdf normcdfinv erfinv erfcinv erfcx \
        fdivide gamma clock clock64 threadIdx blockIdx blockDim gridDim warpSize";
    listed_with_float(OWN, name) || routine(name).is_some()
}

/// Whether a word is a keyword of C++ that a name may follow.
pub fn precedes_name(word: &str) -> bool {
    const WORDS: &str = "and case class const constexpr delete do else enum explicit extern friend \
        inline mutable namespace new not operator or private protected public return sizeof static \
        struct typedef typename union using virtual volatile";
    listed(WORDS, word)
}

/// How CUDA spells a word of C, where it differs.
pub fn from_c(word: &str) -> Option<String> {
    Some(match word {
        "restrict" => "__restrict__".into(),
        "_Bool" => "bool".into(),
        "_Alignas" => "alignas".into(),
        "_Alignof" => "alignof".into(),
        "_Static_assert" => "static_assert".into(),
        "__auto_type" => "auto".into(),
        "auto" | "_Noreturn" => String::new(),
        _ if listed(KEYWORDS, word) => format!("{word}_"),
        _ => return None,
    })
}
