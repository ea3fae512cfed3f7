//! The types and procedures that a file adds to the choices which any device code makes at run time.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::ast::{
    self, Attribute, ExprKind, Initializer, ProgramUnit, SpecKind, StmtKind, TypeKind, UnitKind,
};

/// All names are in lower case, and none is resolved.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Offers {
    /// Each type that extends another, after that one.
    extensions: BTreeSet<(String, String)>,
    /// The names that it passes or points at, unless it declares them as data.
    referenced: BTreeSet<String>,
    procedures: BTreeSet<String>,
    /// Each name that a `use` statement replaces, with the new one.
    renames: BTreeSet<(String, String)>,
    has_externals: bool,
}

/// What a file's device code chooses among.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Wants {
    /// The types whose extensions it lists.
    pub(super) types: BTreeSet<String>,
    pub(super) procedures: bool,
}

impl Offers {
    /// Whether a file that has none of its modules could need to know of it.
    pub fn are_any(&self) -> bool {
        self.has_externals || !self.extensions.is_empty() || !self.referenced.is_empty()
    }

    pub(super) fn of(units: &[ProgramUnit]) -> Self {
        let mut offers = Self::default();
        for unit in units {
            offers.has_externals |= matches!(unit.kind, UnitKind::Function | UnitKind::Subroutine);
            offers.note_unit(unit, &mut Vec::new());
        }
        offers
    }

    /// `data` has the variables of each of the unit's hosts.
    fn note_unit<'a>(&mut self, unit: &'a ProgramUnit, data: &mut Vec<HashSet<&'a str>>) {
        if unit.is_procedure() {
            self.procedures.insert(unit.name.key.clone());
        }
        let mut own = HashSet::from_iter(unit.heading.dummies.iter().map(|it| it.key.as_str()));
        let (mut external, mut values) = (Vec::new(), Vec::new());
        for spec in &unit.specification {
            match &spec.kind {
                SpecKind::Use(statement) => {
                    let pairs = statement.items.iter().filter(|it| it.remote != it.local);
                    let pairs = pairs.map(|it| (it.remote.key(), it.local.key()));
                    self.renames.extend(pairs.filter(|(remote, local)| remote != local));
                }
                SpecKind::Type(definition) => {
                    let name = &definition.name.key;
                    self.extensions
                        .extend(definition.parent().map(|it| (it.key.clone(), name.clone())));
                    values.extend(definition.components.iter().flat_map(initial_targets));
                }
                SpecKind::Declaration(it) => {
                    values.extend(initial_targets(it));
                    let is_data = !matches!(it.ty.kind, TypeKind::Procedure(_))
                        && !it.attributes.contains(&Attribute::External);
                    own.extend(it.entities.iter().filter(|_| is_data).map(|it| &*it.name.key));
                }
                SpecKind::Attribute { attribute: Attribute::External, entities } => {
                    external.extend(entities.iter().map(|it| it.name.key.as_str()));
                }
                _ => {}
            }
        }
        external.into_iter().for_each(|name| _ = own.remove(name));
        data.push(own);
        let mut note = |value: &ast::Expr| {
            if let ExprKind::Name(name) = &value.kind
                && !data.iter().any(|it| it.contains(&*name.key))
                && !self.referenced.contains(&name.key)
            {
                self.referenced.insert(name.key.clone());
            }
        };
        values.into_iter().for_each(&mut note);
        ast::walk(&unit.body, &mut |stmt| {
            let applied = ast::mentions::applications(&stmt.kind);
            let applied = applied.into_iter().filter_map(|it| match &it.kind {
                ExprKind::Apply { arguments, .. } => Some(arguments),
                _ => None,
            });
            let called = match &stmt.kind {
                StmtKind::Call { arguments, .. } => Some(arguments),
                _ => None,
            };
            applied.chain(called).flatten().filter_map(ast::Argument::as_expr).for_each(&mut note);
            if let StmtKind::PointTo { target, .. } = &stmt.kind {
                note(target);
            }
        });
        unit.contains.iter().for_each(|inner| self.note_unit(inner, data));
        data.pop();
    }
}

fn initial_targets(declaration: &ast::Declaration) -> impl Iterator<Item = &ast::Expr> {
    declaration.entities.iter().filter_map(|entity| match &entity.initializer {
        Some(Initializer::Pointer(target)) => Some(target),
        _ => None,
    })
}

/// The offers of all a program's files, which it knows by their indices.
#[derive(Debug, Default)]
pub struct AllOffers<'a> {
    files: Vec<&'a Offers>,
}

impl<'a> FromIterator<&'a Offers> for AllOffers<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Offers>>(files: I) -> Self {
        Self { files: Vec::from_iter(files) }
    }
}

impl<'a> AllOffers<'a> {
    /// A name, and all those that it is given.
    fn names<'n>(&'n self, name: &'n str) -> Vec<&'n str> {
        let mut names = vec![name];
        let mut next = 0;
        while let Some(&old) = names.get(next) {
            let new = self.files.iter().flat_map(|file| paired_with(&file.renames, old));
            names.extend(Vec::from_iter(new.filter(|it| !names.contains(it))));
            next += 1;
        }
        names
    }

    /// The types that may extend one of this name, each with its file.
    pub(super) fn extending(&self, name: &str) -> Vec<(usize, &'a str)> {
        let names = self.names(name);
        let in_file = |(index, file): (usize, &&'a Offers)| {
            let own = names.iter().flat_map(|parent| paired_with(&file.extensions, parent));
            Vec::from_iter(own.map(|it| (index, it)))
        };
        self.files.iter().enumerate().flat_map(in_file).collect()
    }

    /// The procedures whose addresses the program may take, each with its file.
    pub(super) fn referenced(&self) -> Vec<(usize, &'a str)> {
        let all = self.files.iter().flat_map(|file| &file.referenced);
        let mut names = HashSet::<&str>::from_iter(all.map(String::as_str));
        let renames = Vec::from_iter(self.files.iter().flat_map(|file| &file.renames));
        while let Some((old, _)) =
            renames.iter().find(|(old, new)| names.contains(&**new) && !names.contains(&**old))
        {
            names.insert(old);
        }
        let defined = self.files.iter().enumerate();
        let defined =
            defined.flat_map(|(at, file)| file.procedures.iter().map(move |it| (at, &**it)));
        defined.filter(|it| names.contains(it.1)).collect()
    }

    /// The files without which, or without whose modules, a translation would lack some choices.
    pub fn needed_for(&self, wants: &Wants) -> BTreeSet<usize> {
        let (mut files, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut types = Vec::from_iter(wants.types.iter().map(String::as_str));
        while let Some(name) = types.pop() {
            for (file, extension) in self.extending(name) {
                files.insert(file);
                types.extend(seen.insert(extension).then_some(extension));
            }
        }
        if wants.procedures {
            files.extend(self.referenced().into_iter().map(|it| it.0));
            files.extend((0..self.files.len()).filter(|it| !self.files[*it].referenced.is_empty()));
        }
        files
    }
}

fn paired_with<'a>(
    pairs: &'a BTreeSet<(String, String)>,
    first: &str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let first = first.to_owned();
    let from = pairs.range((first.clone(), String::new())..);
    from.take_while(move |it| it.0 == first).map(|it| it.1.as_str())
}
