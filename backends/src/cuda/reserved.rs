//! Names that the user's entities cannot keep in CUDA.

use std::collections::HashSet;
use std::sync::LazyLock;

const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch \
    char char8_t char16_t char32_t class co_await co_return co_yield compl concept const \
    const_cast consteval constexpr constinit continue decltype default delete do double \
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long \
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires restrict return short signed sizeof static static_assert \
    static_cast struct switch template this thread_local throw true try typedef typeid typename \
    typeof union unsigned using virtual void volatile wchar_t while xor xor_eq";

/// What generated code names without a namespace.
const BUILTINS: &str =
    "blockDim blockIdx gridDim threadIdx warpSize dim3 int8_t printf rex size_t main";

/// The same for the math library, where each also has a form that ends in `f`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc exp \
    fabs floor fmod hypot lgamma log log10 pow round scalbn sin sinh sqrt tan tanh tgamma trunc";

/// Macros of the headers that nvcc includes by itself.
const MACROS: &str = "alloca assert assert_perror errno isascii issubnormal linux \
    math_errhandling offsetof stderr stdin stdout strdupa strndupa toascii unix BIG_ENDIAN BUFSIZ \
    BYTE_ORDER EOF INFINITY L_ctermid L_cuserid L_tmpnam LITTLE_ENDIAN MAXFLOAT NAN NDEBUG NFDBITS \
    NULL NZERO P_tmpdir PDP_ENDIAN PIPE_BUF WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED \
    DECIMAL_DIG WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED WIFSTOPPED WSTOPSIG WTERMSIG";

/// How the names start in their families of macros.
const MACRO_PREFIXES: &str = "ADJ_ BC_ CLOCK CU_ CUDA DBL_ EXIT_ FD_ FLT_ FP_ HUGE_VAL M_ MATH_ \
    MAX_CANON MAX_INPUT MOD_ PTHREAD_ RENAME_ REX_ SEEK_ SNAN STA_ TIME_UTC TIMER_ XATTR_ cuda \
    LDBL_ NL_";

/// How they end.
const MACRO_SUFFIXES: &str = "_BIT _MAX _MIN _WIDTH 8_C 16_C 32_C 64_C MAX_C";

fn words(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.split(' ')
}

pub fn is_keyword(name: &str) -> bool {
    static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| words(KEYWORDS).collect());
    ALL.contains(name)
}

pub fn is_reserved(name: &str) -> bool {
    static WHOLE: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let listed = [KEYWORDS, BUILTINS, MATH, MACROS].into_iter().flat_map(words);
        listed.map(String::from).chain(words(MATH).map(|stem| format!("{stem}f"))).collect()
    });
    let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase());
    WHOLE.contains(name)
        || has_capitals && words(MACRO_PREFIXES).any(|prefix| name.starts_with(prefix))
        || has_capitals && words(MACRO_SUFFIXES).any(|suffix| name.ends_with(suffix))
}
