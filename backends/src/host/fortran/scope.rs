//! The names that launch code uses, and where it declares them.
//!
//! They go in the specification part of the user's procedure. The user's statements then stay in
//! their own scope, where gfortran would not understand all of them inside a `block`.

use std::collections::{BTreeMap, BTreeSet};

use rex_abi::{Constant, PREFIX, Routine};
use rex_ir::{LAUNCH_INTRINSICS, Sources, Unit};

use super::Printer;
use crate::host::code::Code;

/// What launch code needs in scope.
#[derive(Clone, Default)]
pub struct Needs {
    /// From the runtime's module, without their prefix.
    runtime: BTreeSet<String>,
    /// The user has other uses for their names, so they come renamed from a module too.
    intrinsics: BTreeSet<&'static str>,
    pub imports: BTreeSet<String>,
    pub declarations: Code,
    /// Types and interfaces that several constructs may need, by their names.
    pub definitions: BTreeMap<String, Code>,
}

/// What the names of launch code start with: something that none of the user's does.
pub fn prefix(unit: &Unit, sources: &Sources) -> String {
    let included = unit.host_text.inclusions.iter().map(|it| it.original);
    let files = BTreeSet::from_iter(included.chain([unit.file]));
    let texts: Vec<_> = files.into_iter().map(|file| sources.get(file)).collect();
    let has = |start: &str| {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let mut words = texts.iter().flat_map(|file| file.text.split(|byte| !is_word(byte)));
        words.any(|it| {
            it.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
        })
    };
    // A file that uses the runtime's module means the runtime's names.
    if !has(PREFIX) || has("rex_kmp") {
        return PREFIX.to_owned();
    }
    (1..).map(|number| format!("rex{number}_")).find(|it| !has(it)).unwrap_or_default()
}

impl Needs {
    pub fn merge(&mut self, other: Needs) {
        self.runtime.extend(other.runtime);
        self.intrinsics.extend(other.intrinsics);
        self.imports.extend(other.imports);
        self.declarations.append(other.declarations);
        self.definitions.extend(other.definitions);
    }

    /// All that goes after the `use` statements.
    pub fn specification(self) -> Code {
        let mut code = Code::default();
        self.definitions.into_values().chain([self.declarations]).for_each(|it| code.append(it));
        code
    }

    pub fn uses(&self, prefix: &str) -> Code {
        let own = |name: &String| match prefix {
            PREFIX => format!("{PREFIX}{name}"),
            _ => format!("{prefix}{name} => {PREFIX}{name}"),
        };
        let runtime: Vec<_> = self.runtime.iter().map(own).collect();
        let intrinsics: Vec<_> =
            self.intrinsics.iter().map(|it| format!("{prefix}{it} => {it}")).collect();
        let mut code = Code::default();
        for (module, names) in [("rex_kmp", runtime), ("rex_kmp_intrinsics", intrinsics)] {
            // Fixed form may be held to 19 continuation lines.
            for names in names.chunks(16) {
                code.line(format!("use {module}, only: {}", names.join(", ")));
            }
        }
        self.imports.iter().for_each(|line| code.line(line));
        code
    }

    /// Puts a `block` around code that stands before and after some of the user's.
    pub fn enclose(self, prefix: &str, before: Code, after: Code) -> (Code, Code) {
        let mut code = Code::default();
        code.open("block");
        code.append(self.uses(prefix));
        code.append(self.specification());
        code.append(before);
        let before = code.split();
        code.append(after);
        code.close("end block");
        (before, code)
    }

    pub fn around(self, prefix: &str, code: Code) -> Code {
        let (mut code, end) = self.enclose(prefix, code, Code::default());
        code.append(end);
        code
    }
}

/// A variable of launch code.
pub struct Local {
    pub name: String,
    /// With its attributes.
    pub ty: String,
    pub shape: String,
    /// An initialization, with its `=` or `=>`.
    pub initial: String,
}

impl Printer<'_> {
    /// How launch code spells one of the runtime's names, such as `rex_map`.
    pub(super) fn runtime(&self, name: &str) -> String {
        let name = name.strip_prefix(PREFIX).unwrap_or(name);
        self.needs.borrow_mut().runtime.insert(name.to_owned());
        format!("{}{name}", self.prefix)
    }

    pub(super) fn routine(&self, routine: Routine) -> String {
        self.runtime(&routine.name())
    }

    pub(super) fn constant(&self, constant: Constant) -> String {
        self.runtime(&constant.word())
    }

    pub(super) fn sum(&self, constants: impl IntoIterator<Item = Constant>) -> String {
        Vec::from_iter(constants.into_iter().map(|it| self.constant(it))).join(" + ")
    }

    pub(super) fn intrinsic(&self, name: &'static str, arguments: &str) -> String {
        // `gfortran -Wall` warns of each one that is renamed.
        if LAUNCH_INTRINSICS.contains(&name)
            && !self.unit.host_text.hidden_intrinsics.contains(name)
        {
            return format!("{name}({arguments})");
        }
        self.needs.borrow_mut().intrinsics.insert(name);
        format!("{}{name}({arguments})", self.prefix)
    }

    /// A name that nothing else in the file has.
    pub(super) fn fresh(&mut self, word: &str) -> String {
        self.locals += 1;
        format!("{}{word}_{}_{}", self.prefix, self.region + 1, self.locals)
    }

    pub(super) fn integer(&mut self, word: &str, ty: &str) -> Local {
        Local { name: self.fresh(word), ty: ty.into(), shape: String::new(), initial: "= 0".into() }
    }

    /// Declares variables of which each thread has its own, until [`Self::end_locals`].
    pub(super) fn begin_locals<'l>(&mut self, locals: impl IntoIterator<Item = &'l Local>) {
        if self.unit.host_text.predates_blocks {
            let declarations = &mut self.needs.get_mut().declarations;
            for Local { name, ty, shape, initial } in locals {
                // The initialization saves it, where `save` might repeat a statement of the user's.
                declarations.line(format!("{ty} :: {name}{shape} {initial}"));
                declarations.directive(format!("threadprivate({name})"));
            }
            return;
        }
        self.has_block = true;
        self.code.open("block");
        for Local { name, ty, shape, .. } in locals {
            self.code.line(format!("{ty} :: {name}{shape}"));
        }
    }

    pub(super) fn end_locals(&mut self) {
        if !self.unit.host_text.predates_blocks {
            self.code.close("end block");
        }
    }
}
