//! What rewriting a Fortran file must know of the host code around its constructs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::host_flow::RoutineId;
use crate::{FileId, Span};

/// The intrinsic functions that launch code may call.
pub const LAUNCH_INTRINSICS: &[&str] = &[
    "achar",
    "allocated",
    "associated",
    "int",
    "kind",
    "lbound",
    "max",
    "merge",
    "min",
    "mod",
    "pack",
    "present",
    "reshape",
    "shape",
    "size",
    "storage_size",
    "ubound",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostText {
    /// The host compiler is held to a standard before Fortran 2008, which has no `block`.
    pub predates_blocks: bool,
    /// Each comes after the one that holds it.
    pub inclusions: Vec<Inclusion>,
    /// Their `lines`, by their ids. Each id is greater than that of the file which has the lines.
    pub including: BTreeMap<FileId, Span>,
    /// Those of [`LAUNCH_INTRINSICS`] whose names may mean something else near a directive.
    pub hidden_intrinsics: BTreeSet<&'static str>,
    /// A procedure is missing if its specification part cannot be added to.
    pub procedures: Vec<HostProcedure>,
    /// Where `use` statements can be inserted, for each routine that has points.
    pub uses: BTreeMap<RoutineId, Span>,
    pub inquiries: Vec<Inquiry>,
    /// The items of `use_device_addr`, by their directive, of which its region passes an element to
    /// a procedure. That may stand for the elements after it too, which a pointer's cannot.
    pub sequences: Vec<(Span, String)>,
    /// The variables that must be declared `target`, and where. Otherwise gfortran gives each team a
    /// copy of a local allocatable scalar, and what the team stores in it is lost.
    pub targets: BTreeSet<(Span, String)>,
}

impl HostText {
    /// What stands for a span in a file: the span itself, or the lines that lead to its inclusion.
    pub fn seen_from(&self, file: FileId, span: Span) -> Option<Span> {
        let outer = |inner: &Span| self.including.get(&inner.file).copied();
        std::iter::successors(Some(span), outer).find(|it| it.file == file)
    }

    /// [`Span::contains`], also for the text that `outer` includes.
    pub fn encloses(&self, outer: Span, inner: Span) -> bool {
        self.seen_from(outer.file, inner).is_some_and(|it| outer.contains(it))
    }
}

/// One reading of an included file.
#[derive(Clone, Debug, PartialEq)]
pub struct Inclusion {
    /// See [`crate::Sources::include`].
    pub id: FileId,
    pub original: FileId,
    /// The whole lines that ask for it.
    pub lines: Span,
    /// As they name it.
    pub name: String,
    /// They are an `#include`, and not Fortran's `include`.
    pub is_directive: bool,
    /// Later lines that name the file, and get nothing because of its `#pragma once`.
    pub idle: Vec<Span>,
}

/// The main program, or a procedure that has device constructs.
#[derive(Clone, Debug, PartialEq)]
pub struct HostProcedure {
    /// Where `use` statements can be inserted.
    pub uses: Span,
    pub declarations: Span,
    /// Indices into [`crate::Unit::regions`].
    pub regions: Range<usize>,
    pub is_program: bool,
    /// Functions that it declares by their type alone, and first calls where a variable stands for
    /// its device copy, and dummy procedures that it does not declare. Each comes with whether it is an intrinsic one.
    pub functions: Vec<(String, bool)>,
}

/// A question such as `allocated(a)`, in a region where `a` stands for its device copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Inquiry {
    pub span: Span,
    /// The outermost directive that lists the variable in `use_device_addr`.
    pub directive: Span,
    /// In lower case.
    pub variable: String,
    /// It is `present`, and not `allocated` or `associated`.
    pub of_presence: bool,
}
