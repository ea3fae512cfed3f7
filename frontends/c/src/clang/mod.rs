//! The one boundary with libclang: tokens go in, and an owned [`Ast`] comes out.

// Clang's constants keep their C names.
#![allow(non_upper_case_globals)]

mod api;
pub mod arguments;
mod entities;
mod nodes;
mod size;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_int};
use std::path::Path;

use clang_sys::*;

use crate::ast::{Ast, CType, ClangError, DeclId, TypeId};
use crate::preprocess::lexer::{Kind, Token};
use api::Api;
pub use size::check_size;

/// Where clang takes the files to be that it gets from memory.
const FOLDER: &str = "/rex";
const FILE_NAME: &CStr = c"/rex/input";

/// A file's name and its text.
pub type Header<'a> = (&'a str, &'a [u8]);

pub struct File<'a> {
    pub tokens: &'a [Token],
    pub arguments: Vec<String>,
    /// They stand beside it.
    pub headers: &'a [Header<'a>],
    pub is_cxx: bool,
}

pub fn parse(libclang: &Path, file: File) -> Result<Ast, String> {
    let api = Api::get(libclang)?;
    let (text, offsets) = lay_out(file.tokens);
    let (parsed, is_cxx) = (Parsed::new(api, &text, &file)?, file.is_cxx);
    // SAFETY: the unit is alive, and the name is a C string.
    let (root, file) = unsafe {
        (
            (api.getTranslationUnitCursor)(parsed.unit),
            (api.getFile)(parsed.unit, FILE_NAME.as_ptr()),
        )
    };
    let ast = Ast { types: vec![CType::default()], ..Ast::default() };
    let (decls, types, instances, redeclarations, depth) = Default::default();
    let mut converter = Converter {
        api,
        file,
        offsets,
        ast,
        decls,
        types,
        instances,
        redeclarations,
        depth,
        is_cxx,
    };
    converter.translation_unit(root);
    converter.ast.errors = parsed.errors(&converter);
    Ok(converter.ast)
}

/// The text that clang parses, and each token's offset in it.
fn lay_out(tokens: &[Token]) -> (String, Vec<usize>) {
    let (mut text, mut offsets) = (String::new(), Vec::with_capacity(tokens.len()));
    let mut previous: Option<&Token> = None;
    for token in tokens {
        if token.kind == Kind::Line {
            text.push('\n');
        } else if !token.leading.is_empty() || !previous.is_some_and(|it| token.touches(it)) {
            text.push(' ');
        }
        offsets.push(text.len());
        match token.kind {
            Kind::Line => text.extend([&token.text, "\n"]),
            Kind::Foreign | Kind::Pragma(_) => text.push(' '),
            _ => text.push_str(&token.text),
        }
        previous = Some(token);
    }
    (text, offsets)
}

struct Parsed {
    api: &'static Api,
    index: CXIndex,
    unit: CXTranslationUnit,
}

impl Parsed {
    fn new<'a>(api: &'static Api, text: &str, file: &File<'a>) -> Result<Self, String> {
        let arguments: Vec<CString> =
            file.arguments.iter().filter_map(|each| CString::new(each.as_str()).ok()).collect();
        let pointers: Vec<_> = arguments.iter().map(|each| each.as_ptr()).collect();
        let beside = |&(name, text): &Header<'a>| {
            Some((CString::new(format!("{FOLDER}/{name}")).ok()?, text))
        };
        let mut texts: Vec<_> = file.headers.iter().filter_map(beside).collect();
        texts.push((FILE_NAME.into(), text.as_bytes()));
        let unsaved = |(name, text): &(CString, &[u8])| CXUnsavedFile {
            Filename: name.as_ptr(),
            Contents: text.as_ptr().cast(),
            Length: text.len() as _,
        };
        let mut files: Vec<_> = texts.iter().map(unsaved).collect();
        let mut parsed = Parsed { api, index: (api.createIndex)(0, 0), unit: std::ptr::null_mut() };
        // SAFETY: the arguments and the text outlive the call, which copies them.
        let status = unsafe {
            (api.parseTranslationUnit2)(
                parsed.index,
                FILE_NAME.as_ptr(),
                pointers.as_ptr(),
                pointers.len() as c_int,
                files.as_mut_ptr(),
                files.len() as _,
                CXTranslationUnit_None,
                &mut parsed.unit,
            )
        };
        match status {
            CXError_Success => Ok(parsed),
            _ => Err("clang cannot parse this file with its compiler flags".into()),
        }
    }

    fn errors(&self, converter: &Converter) -> Vec<ClangError> {
        let api = self.api;
        // SAFETY: the unit is alive, indices are in range, and each diagnostic is freed once.
        unsafe {
            let at = |diagnostic| converter.token_at((api.getDiagnosticLocation)(diagnostic));
            let error = |index| {
                let diagnostic = (api.getDiagnostic)(self.unit, index);
                // The diagnostic owns its notes.
                let notes = (api.getChildDiagnostics)(diagnostic);
                let severity = (api.getDiagnosticSeverity)(diagnostic);
                let error = (severity >= CXDiagnostic_Error).then(|| ClangError {
                    at: at(diagnostic),
                    notes: (0..(api.getNumDiagnosticsInSet)(notes))
                        .filter_map(|index| at((api.getDiagnosticInSet)(notes, index)))
                        .collect(),
                    message: api.string((api.getDiagnosticSpelling)(diagnostic)),
                    fatal: severity == CXDiagnostic_Fatal,
                });
                (api.disposeDiagnostic)(diagnostic);
                error
            };
            (0..(api.getNumDiagnostics)(self.unit)).filter_map(error).collect()
        }
    }
}

impl Drop for Parsed {
    fn drop(&mut self) {
        // SAFETY: both are owned here, the unit may be null, and it goes before its index.
        unsafe {
            (self.api.disposeTranslationUnit)(self.unit);
            (self.api.disposeIndex)(self.index);
        }
    }
}

struct Converter {
    api: &'static Api,
    file: CXFile,
    offsets: Vec<usize>,
    ast: Ast,
    /// By the address of the canonical declaration.
    decls: HashMap<usize, DeclId>,
    /// By clang's own handle for the type.
    types: HashMap<usize, TypeId>,
    /// Instantiations of the user's templates, which a walk of the file does not reach.
    instances: Vec<(DeclId, CXCursor)>,
    /// See [`Ast::redeclarations`]. Those of instantiations are dropped.
    redeclarations: HashMap<usize, usize>,
    depth: usize,
    is_cxx: bool,
}

impl Converter {
    fn offset(&self, location: CXSourceLocation) -> Option<usize> {
        let (file, offset) = self.api.position(location);
        (file == self.file).then_some(offset)
    }

    fn token_at(&self, location: CXSourceLocation) -> Option<usize> {
        let offset = self.offset(location)?;
        self.offsets.partition_point(|&start| start <= offset).checked_sub(1)
    }
}
