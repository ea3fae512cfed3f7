//! The intrinsic procedures of the typed tree, with Fortran's names and semantics.
//!
//! Frontends fold the inquiries whose result is a constant (`kind`, `huge`, `epsilon`), turn
//! specific names into generic ones (`dsqrt`, `amax1`), and turn `int`, `real`, `dble` and
//! `logical` into conversions.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntrinsicClass {
    /// Applies to each element of array arguments.
    Elemental,
    /// Does not read the value of its first argument.
    Inquiry,
    Transformational,
    Subroutine,
}

macro_rules! intrinsics {
    ($($class:ident { $($variant:ident $name:literal)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Intrinsic {
            $($($variant,)*)*
        }

        impl Intrinsic {
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($($name => Some(Self::$variant),)*)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }

            pub fn class(self) -> IntrinsicClass {
                match self {
                    $($(Self::$variant)|* => IntrinsicClass::$class,)*
                }
            }
        }
    };
}

intrinsics! {
    Elemental {
        Abs "abs" Acos "acos" Acosh "acosh" Aimag "aimag" Aint "aint" Anint "anint" Asin "asin"
        Asinh "asinh" Atan "atan" Atan2 "atan2" Atanh "atanh" BesselJ0 "bessel_j0"
        BesselJ1 "bessel_j1" BesselY0 "bessel_y0" BesselY1 "bessel_y1" Ceiling "ceiling"
        Cmplx "cmplx" Conjg "conjg" Cos "cos" Cosh "cosh" Dim "dim" Dprod "dprod" Erf "erf"
        Erfc "erfc" ErfcScaled "erfc_scaled" Exp "exp" Exponent "exponent" Floor "floor"
        Fraction "fraction" Gamma "gamma" Hypot "hypot" IeeeIsFinite "ieee_is_finite" Isnan "isnan"
        Log "log" Log10 "log10" LogGamma "log_gamma" Max "max" Merge "merge" Min "min" Mod "mod"
        Modulo "modulo" Nearest "nearest" Nint "nint" Rrspacing "rrspacing" Scale "scale"
        SetExponent "set_exponent" Sign "sign" Sin "sin" Sinh "sinh" Spacing "spacing" Sqrt "sqrt"
        Tan "tan" Tanh "tanh" Bge "bge" Bgt "bgt" Ble "ble" Blt "blt" Btest "btest"
        Dshiftl "dshiftl" Dshiftr "dshiftr" Iand "iand" Ibclr "ibclr" Ibits "ibits" Ibset "ibset"
        Ieor "ieor" Ior "ior" Ishft "ishft" Ishftc "ishftc" Leadz "leadz" Maskl "maskl"
        Maskr "maskr" MergeBits "merge_bits" Not "not" Popcnt "popcnt" Poppar "poppar"
        Shifta "shifta" Shiftl "shiftl" Shiftr "shiftr" Trailz "trailz" Adjustl "adjustl"
        Adjustr "adjustr" Char "char" Ichar "ichar" Index "index" LenTrim "len_trim" Scan "scan"
        Verify "verify" IeeeClass "ieee_class" IeeeFma "ieee_fma"
        IeeeIsNegative "ieee_is_negative" IeeeIsNormal "ieee_is_normal" IeeeLogb "ieee_logb"
        IeeeMaxNum "ieee_max_num" IeeeMaxNumMag "ieee_max_num_mag" IeeeMinNum "ieee_min_num"
        IeeeMinNumMag "ieee_min_num_mag" IeeeNextAfter "ieee_next_after"
        IeeeNextDown "ieee_next_down" IeeeNextUp "ieee_next_up" IeeeRem "ieee_rem"
        IeeeRint "ieee_rint" IeeeSignbit "ieee_signbit" IeeeUnordered "ieee_unordered"
        IeeeValue "ieee_value"
        // Any other function of its arguments' values, which the first names. Only a
        // [`crate::Model`] has these.
        Other "other operation"
        // The identity of the [`crate::Target`] at an index. No program can spell it, or the next.
        Target "identity of target"
        // The place of an identity, from 1, among those that follow a complaint. If it is none of
        // them, the program stops with that.
        Which "which of"
    }
    Inquiry {
        Allocated "allocated" Associated "associated" CAssociated "c_associated" CLoc "c_loc"
        IsContiguous "is_contiguous" Lbound "lbound" Len "len" Present "present" Shape "shape"
        Size "size" Ubound "ubound"
        // Whether two arrays may share storage. Only lowering asks, and no program can spell it.
        Overlap "overlap of arrays"
        // The identity of a polymorphic component's type.
        TypeOf "type of"
    }
    Transformational {
        All "all" Any "any" Count "count" Cshift "cshift" DotProduct "dot_product" Eoshift "eoshift"
        Findloc "findloc" Iall "iall" Iany "iany" Iparity "iparity" Matmul "matmul" Maxloc "maxloc"
        Maxval "maxval" Minloc "minloc" Minval "minval" Norm2 "norm2" Null "null" Pack "pack"
        Parity "parity" Product "product" Repeat "repeat" Reshape "reshape" Spread "spread"
        Sum "sum" Transfer "transfer" Transpose "transpose" Trim "trim" Unpack "unpack"
        // The text of an internal `write`, from a format, if any, and items as in a
        // [`crate::Output`]. The second is for one that `is_last`. No program can spell them.
        Formatted "formatted text" Message "text of a message"
    }
    Subroutine {
        CFPointer "c_f_pointer" Mvbits "mvbits"
        // Gives its first argument the bytes of a [`crate::CompanionKind::Mold`]. No program can spell it.
        Renew "default initialization"
    }
}
