//! The table of macros.

use std::collections::HashMap;

use super::lines::SEPARATOR;
use super::text::{is_blank, skip};

/// What `gfortran -cpp -fopenmp` 12 defines on x86-64.
pub const GFORTRAN_MACROS: &str = "__GFORTRAN__=1 _LANGUAGE_FORTRAN=1 _OPENMP=201511 _REENTRANT=1 \
    __GNUC__=12 __GNUC_MINOR__=2 __GNUC_PATCHLEVEL__=0 __VERSION__=\"12.2.0\" __STDC_HOSTED__=0 \
    _LP64=1 __LP64__=1 __CHAR_BIT__=8 __BIGGEST_ALIGNMENT__=16 __NO_MATH_ERRNO__=1 \
    __FINITE_MATH_ONLY__=0 __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 \
    __ORDER_PDP_ENDIAN__=3412 __BYTE_ORDER__=__ORDER_LITTLE_ENDIAN__ \
    __FLOAT_WORD_ORDER__=__ORDER_LITTLE_ENDIAN__ __SIZEOF_SHORT__=2 __SIZEOF_INT__=4 \
    __SIZEOF_LONG__=8 __SIZEOF_LONG_LONG__=8 __SIZEOF_POINTER__=8 __SIZEOF_SIZE_T__=8 \
    __SIZEOF_FLOAT__=4 __SIZEOF_DOUBLE__=8 __SIZEOF_LONG_DOUBLE__=16 __GFC_INT_1__=1 \
    __GFC_INT_2__=1 __GFC_INT_8__=1 __GFC_INT_16__=1 __GFC_REAL_10__=1 __GFC_REAL_16__=1 \
    __ATOMIC_RELAXED=0 __ATOMIC_CONSUME=1 __ATOMIC_ACQUIRE=2 __ATOMIC_RELEASE=3 \
    __ATOMIC_ACQ_REL=4 __ATOMIC_SEQ_CST=5";

pub enum Macro {
    Object(Vec<u8>),
    Function { parameters: usize, body: Vec<Part> },
    Line,
    File,
}

pub enum Part {
    Text(Vec<u8>),
    Parameter(usize),
}

pub struct Macros {
    table: HashMap<Vec<u8>, Macro>,
    /// For each first byte, the lengths that a name has had. Most identifiers are no macro, and
    /// this tells so without hashing them.
    lengths: [u64; 256],
}

pub fn starts_identifier(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

pub fn in_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The identifier after any blanks, and what follows it.
pub fn split_identifier(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = &text[skip(text, 0, is_blank)..];
    starts_identifier(*text.first()?).then(|| text.split_at(skip(text, 0, in_identifier)))
}

pub fn trim(text: &[u8]) -> &[u8] {
    let text = &text[skip(text, 0, is_blank)..];
    &text[..text.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)]
}

fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}

impl Macros {
    /// A table with only `__LINE__` and `__FILE__`.
    pub fn built_in() -> Self {
        let mut macros = Self { table: HashMap::new(), lengths: [0; 256] };
        macros.insert(b"__LINE__", Macro::Line);
        macros.insert(b"__FILE__", Macro::File);
        macros
    }

    fn insert(&mut self, name: &[u8], definition: Macro) {
        self.lengths[usize::from(name[0])] |= length_bit(name);
        self.table.insert(name.to_vec(), definition);
    }

    pub fn get(&self, name: &[u8]) -> Option<&Macro> {
        let possible = self.lengths[usize::from(*name.first()?)] & length_bit(name) != 0;
        if possible { self.table.get(name) } else { None }
    }

    pub fn undefine(&mut self, name: &[u8]) {
        self.table.remove(name);
    }

    /// Defines a macro from the text after `-D`.
    pub fn define_option(&mut self, option: &str) -> Result<(), &'static str> {
        let (name, value) = option.split_once('=').unwrap_or((option, "1"));
        self.define(format!("{name} {value}").as_bytes())
    }

    /// Defines a macro from the text after `#define`.
    pub fn define(&mut self, text: &[u8]) -> Result<(), &'static str> {
        let (name, rest) = split_identifier(text).ok_or("a macro's name must be an identifier")?;
        let definition = match rest.strip_prefix(b"(") {
            Some(rest) => {
                function(rest).ok_or("this macro's parameters are not a list of names")?
            }
            None => Macro::Object(pasted(trim(rest))),
        };
        self.insert(name, definition);
        Ok(())
    }
}

/// A comment in a macro's body joins what stands on either side.
fn pasted(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| byte != SEPARATOR).collect()
}

/// A traditional preprocessor replaces parameters inside quotes too, and has no `#` or `##`.
fn function(text: &[u8]) -> Option<Macro> {
    let close = text.iter().position(|&byte| byte == b')')?;
    let mut names = HashMap::new();
    if !trim(&text[..close]).is_empty() {
        for parameter in text[..close].split(|&byte| byte == b',') {
            let (name, _) =
                split_identifier(parameter).filter(|(_, rest)| trim(rest).is_empty())?;
            if names.insert(name, names.len()).is_some() {
                return None;
            }
        }
    }
    let text = trim(&text[close + 1..]);
    let (mut body, mut copied, mut at) = (Vec::new(), 0, 0);
    while at < text.len() {
        let start = skip(text, at, |byte| !starts_identifier(byte));
        at = skip(text, start, in_identifier);
        if let Some(&index) = names.get(&text[start..at]) {
            body.extend([Part::Text(pasted(&text[copied..start])), Part::Parameter(index)]);
            copied = at;
        }
    }
    body.push(Part::Text(pasted(&text[copied..])));
    Some(Macro::Function { parameters: names.len(), body })
}
