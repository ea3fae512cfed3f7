//! The checks that need a unit's whole tree.

use std::collections::HashMap;

use rex_ir::{Diagnostic, Language};

use super::jumps::{self, ConstructIndex};
use crate::ast::{BadDirective, ProgramUnit, Spec, SpecKind, Stmt, StmtKind};

/// Adds the errors of nesting and of jumps to the constructs of a unit and its subprograms.
/// Those of directives outside device constructs also go to `host_errors`.
pub(super) fn unit(unit: &mut ProgramUnit, language: Language, host_errors: &mut Vec<Diagnostic>) {
    let mut checker = Checker { language, crossings: HashMap::new(), constructs: 0, host_errors };
    for (construct, error) in jumps::crossings(&unit.body) {
        checker.crossings.entry(construct).or_default().push(error);
    }
    checker.specification(&mut unit.specification, false);
    checker.block(&mut unit.body, false);
    unit.contains.iter_mut().for_each(|inner| self::unit(inner, language, host_errors));
}

struct Checker<'a> {
    language: Language,
    crossings: HashMap<ConstructIndex, Vec<Diagnostic>>,
    constructs: usize,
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

    fn block(&mut self, body: &mut [Stmt], on_device: bool) {
        for stmt in body {
            let mut inside = on_device;
            match &mut stmt.kind {
                StmtKind::Construct(construct) => {
                    construct
                        .errors
                        .extend(self.crossings.remove(&self.constructs).unwrap_or_default());
                    self.constructs += 1;
                    inside |= construct.directive.has_leaf(rex_ir::omp::Leaf::Target);
                    if !on_device && !construct.directive.is_device_construct() {
                        self.host_errors.extend_from_slice(&construct.errors);
                    }
                }
                StmtKind::BadDirective(bad) => self.bad(bad, on_device),
                StmtKind::Block { specification, .. } => {
                    self.specification(specification, on_device)
                }
                _ => {}
            }
            stmt.bodies_mut().into_iter().for_each(|inner| self.block(inner, inside));
        }
    }
}
