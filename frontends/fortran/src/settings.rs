//! What the host compiler and the user's flags decide about the meaning of a file.

use rex_ir::{DescriptorLayout, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub kinds: Kinds,
    pub descriptors: DescriptorLayout,
    /// The major release of the host compiler, if that is gfortran.
    pub gfortran: Option<u32>,
    /// `do concurrent` in host code becomes a kernel.
    pub offload_do_concurrent: bool,
    /// The host compiler is held to a standard before Fortran 2008.
    pub predates_blocks: bool,
    /// It keeps the values of local variables from one call to the next.
    pub saves_locals: bool,
}

/// The default kinds, which are sizes in bytes under both host compilers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kinds {
    /// Also the default logical kind.
    pub integer: u8,
    pub real: u8,
    pub double: u8,
}

impl Default for Kinds {
    fn default() -> Self {
        Self { integer: 4, real: 4, double: 8 }
    }
}

/// Prefixes of the flags that change kinds, layout or typing in ways that rex does not follow.
const UNMODELLED_FLAGS: [&str; 11] = [
    "-fdefault-real-1",
    "-freal-4-real-",
    "-freal-8-real-",
    "-finteger-4-integer-",
    "-fpack-derived",
    "-fpack-struct",
    "-fshort-enums",
    "-fcoarray=lib",
    "-fno-sign-zero",
    "-m32",
    "-mx32",
];

impl Kinds {
    /// The kinds under a host compiler's flags, or else the flag that rex cannot honour.
    pub fn from_flags<'a>(flags: impl IntoIterator<Item = &'a str>) -> Result<Self, &'a str> {
        let mut kinds = Self::default();
        let mut narrow_double = false;
        for flag in flags {
            match flag {
                "-fdefault-integer-8" => kinds.integer = 8,
                "-fdefault-real-8" => kinds.real = 8,
                "-fdefault-double-8" => narrow_double = true,
                _ if UNMODELLED_FLAGS.iter().any(|prefix| flag.starts_with(prefix)) => {
                    return Err(flag);
                }
                _ => {}
            }
        }
        if !narrow_double {
            kinds.double = 2 * kinds.real;
        }
        Ok(kinds)
    }

    pub(crate) fn integer(self) -> Type {
        Type::Integer { bytes: self.integer, signed: true }
    }

    pub(crate) fn logical(self) -> Type {
        Type::Logical { bytes: self.integer }
    }

    pub(crate) fn real(self) -> Type {
        Type::Real { bytes: self.real }
    }

    pub(crate) fn double(self) -> Type {
        Type::Real { bytes: self.double }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn double_precision_follows_default_real_unless_pinned() {
        let kinds = |flags: &'static str| Kinds::from_flags(flags.split(' '));
        assert_eq!(kinds("-O2"), Ok(Kinds::default()));
        assert_eq!(kinds("-fdefault-real-8"), Ok(Kinds { integer: 4, real: 8, double: 16 }));
        assert_eq!(
            kinds("-fdefault-double-8 -fdefault-real-8 -fdefault-integer-8"),
            Ok(Kinds { integer: 8, real: 8, double: 8 })
        );
        assert_eq!(kinds("-O2 -freal-4-real-8"), Err("-freal-4-real-8"));
    }
}
