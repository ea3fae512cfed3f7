//! The checks that need a unit's whole tree.

use std::collections::{HashMap, HashSet};

use rex_ir::directives::{self, Standard};
use rex_ir::{Diagnostic, Language};

use super::Directive;
use super::jumps::{self, ConstructIndex};
use crate::ast::{BadDirective, Construct, ProgramUnit, Spec, SpecKind, Stmt, StmtKind};

/// Adds the errors of nesting and of jumps to the constructs of a unit and its subprograms.
/// Those of directives outside device constructs also go to `host_errors`.
pub(super) fn unit(unit: &mut ProgramUnit, language: Language, host_errors: &mut Vec<Diagnostic>) {
    let (found, left) = jumps::crossings(&unit.body);
    let mut checker = Checker {
        language,
        crossings: HashMap::new(),
        left,
        constructs: 0,
        faulty: 0,
        host_errors,
    };
    for (construct, error) in found {
        checker.crossings.entry(construct).or_default().push(error);
    }
    checker.specification(&mut unit.specification, false);
    checker.block(&mut unit.body, &[]);
    unit.contains.iter_mut().for_each(|inner| self::unit(inner, language, host_errors));
}

struct Checker<'a> {
    language: Language,
    crossings: HashMap<ConstructIndex, Vec<Diagnostic>>,
    /// The loops that jumps may leave, and do.
    left: HashSet<ConstructIndex>,
    constructs: usize,
    /// How many of the constructs around the current statement have errors of their own.
    faulty: usize,
    host_errors: &'a mut Vec<Diagnostic>,
}

impl Checker<'_> {
    fn specification(&mut self, specification: &mut [Spec], on_device: bool) {
        for spec in specification {
            match &mut spec.kind {
                SpecKind::Directive(construct) if !on_device => {
                    self.host_errors.extend_from_slice(&construct.errors);
                }
                SpecKind::BadDirective(bad) => self.bad(bad, on_device),
                SpecKind::Interface(interface) => {
                    for body in &mut interface.bodies {
                        unit(body, self.language, self.host_errors);
                    }
                }
                _ => {}
            }
        }
    }

    fn bad(&mut self, bad: &BadDirective, on_device: bool) {
        if bad.known && !bad.device && !on_device {
            self.host_errors.extend_from_slice(&bad.errors);
        }
    }

    /// `enclosing` holds the constructs around the statements, from the outermost in.
    fn block(&mut self, body: &mut [Stmt], enclosing: &[&Directive]) {
        let on_device = enclosing.iter().any(|outer| outer.computes());
        for stmt in body {
            match &mut stmt.kind {
                StmtKind::Construct(construct) => {
                    self.construct(construct, enclosing, on_device);
                    continue;
                }
                StmtKind::BadDirective(bad) => self.bad(bad, on_device),
                StmtKind::Block { specification, .. } => {
                    self.specification(specification, on_device)
                }
                _ => {}
            }
            stmt.bodies_mut().into_iter().for_each(|inner| self.block(inner, enclosing));
        }
    }

    fn construct(&mut self, construct: &mut Construct, enclosing: &[&Directive], on_device: bool) {
        construct.is_open_ended |= self.left.contains(&self.constructs);
        let Construct { directive, body, errors, .. } = construct;
        // The nesting rules depend on clauses, which a faulty directive may have lost.
        let is_whole = errors.is_empty();
        if is_whole && self.faulty == 0 {
            errors.extend(directives::check_nesting(directive, enclosing, self.language));
        }
        errors.extend(self.crossings.remove(&self.constructs).unwrap_or_default());
        self.constructs += 1;
        // Outside device code, OpenACC's other constructs mean nothing.
        if !on_device
            && !directive.is_device_construct()
            && directive.standard() == Standard::OpenMp
        {
            self.host_errors.extend_from_slice(errors);
        }
        self.faulty += usize::from(!is_whole);
        self.block(body, &[enclosing, &[&*directive]].concat());
        self.faulty -= usize::from(!is_whole);
    }
}
