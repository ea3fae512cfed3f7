//! The types of the routines' parameters and results.

/// Gives a macro each type's name, and its form in Rust, C and Fortran. The Rust may name the
/// runtime's own types. A C type in parentheses is one that the argument is cast to.
#[macro_export]
macro_rules! types {
    ($then:ident) => {
        $then! {
            Bool: bool, "rex_bool", "logical(c_bool), value";
            Int: c_int, "int", "integer(c_int), value";
            /// A sum of constants.
            Code: u32, "unsigned", "integer(c_int), value";
            Long: i64, "rex_long", "integer(c_int64_t), value";
            Size: usize, "rex_size", "integer(c_int64_t), value";
            Double: f64, "double", "";
            AnyLong: i64, "(rex_long)", "";
            AnySize: usize, "(rex_size)", "";
            Address: usize, "(rex_address)", "type(c_ptr), value";
            Text: *const c_char, "const char *", "";
            Function: *mut c_void, "void *", "";
            Identity: &'static Kernel, "struct rex_kernel *", "type(c_ptr), value";
            Module: &'static Image, "const struct rex_image *", "";
            TargetList: &'static Target, "const struct rex_target *", "";
            Frame: &'static c_int, "int *", "";
            Launch: &'static Construct, "const void *", "";

            Characters: Argument, "", "character(kind=c_char, len=*), intent(in)";
            /// Integers or logicals of any kind.
            Value: Argument, "", "type(*), dimension(..), intent(in)";
            OptionalValue: Argument, "", "type(*), dimension(..), intent(in), optional";
            Variable: Argument, "", "type(*), dimension(..), target";
            OptionalVariable: Argument, "", "type(*), dimension(..), target, optional";
            Object: *mut u8, "", "type(*)";
            Buffer: *mut u8, "", "integer(c_int8_t), dimension(*), intent(out)";
            Procedure: unsafe extern "C" fn(), "", "type(c_funptr), value";
            AnyProcedure: usize, "", "type(c_funptr), value";
            /// The compiler's own descriptor, which a procedure without `bind(c)` gets.
            Descriptor: usize, "", "class(*), dimension(..), target";
            Reference: &'static u32, "", "integer(c_int), intent(in)";
        }
    };
}

#[derive(Clone, Copy)]
pub struct Type {
    pub c: &'static str,
    /// With the attributes of a dummy argument.
    pub fortran: &'static str,
}

macro_rules! spellings {
    ($($(#[$doc:meta])* $name:ident: $rust:ty, $c:literal, $fortran:literal;)*) => {$(
        $(#[$doc])*
        #[expect(non_upper_case_globals, reason = "the table names them as types")]
        pub const $name: Type = Type { c: $c, fortran: $fortran };
    )*};
}

types!(spellings);
