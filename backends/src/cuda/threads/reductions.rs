//! The start and the end of reductions and scans.

use rex_ir::directives::Operator;
use rex_ir::plan::{Among, Combiner, Reduction};
use rex_ir::{Stmt, SymbolId};

use super::copies::Item;
use super::worksharing::HAS_ITERATION;
use crate::cuda::Printer;
use crate::writer::call;

impl Printer<'_> {
    pub fn start_reduction(&mut self, item: Item, reduction: &Reduction) {
        let (original, mine) = self.reduced(item, reduction);
        let operator = self.combiner_name(&reduction.combiner);
        self.line(call(&format!("rex::start_reduction<{operator}>"), [mine, original]) + ";");
    }

    pub fn scan(&mut self, items: &[(SymbolId, Reduction)], inclusive: bool, input: &[Stmt]) {
        items.iter().for_each(|(id, reduction)| self.start_reduction((*id, 0), reduction));
        self.guarded(HAS_ITERATION, input);
        let kind = if inclusive { "inclusive" } else { "exclusive" };
        for (id, reduction) in items {
            let (original, mine) = self.reduced((*id, 0), reduction);
            let operator = self.combiner_name(&reduction.combiner);
            self.line(call(&format!("rex_scan.{kind}<{operator}>"), [original, mine]) + ";");
        }
    }

    /// The original and the copy of what a reduction combines.
    fn reduced(&self, item @ (id, _): Item, reduction: &Reduction) -> (String, String) {
        let section = self.item_name(item, "section");
        if reduction.item.as_variable().is_some() {
            (self.data_of(id, self.derived_name(id, "original")), self.data_of(id, self.name(id)))
        } else if reduction.stretch.is_some() {
            (section, self.item_name(item, "copy"))
        } else {
            (section, self.expr(&reduction.item))
        }
    }

    pub fn end_reduction(&mut self, item: Item, reduction: &Reduction, sequential: bool) {
        let (original, mine) = self.reduced(item, reduction);
        let operator = self.combiner_name(&reduction.combiner);
        let (team, contended) = match reduction.among {
            Among::League => {
                let team = if sequential {
                    ["rex::Team::block()", "1"]
                } else {
                    ["rex_team", "rex_team.count()"]
                };
                let arguments = team.into_iter().chain([original.as_str(), &mine]);
                return self.line(call(&format!("rex_league.reduce<{operator}>"), arguments) + ";");
            }
            Among::Row => {
                return self
                    .line(call(&format!("rex::reduce_row<{operator}>"), [original, mine]) + ";");
            }
            Among::Scan { .. } => return,
            Among::Team { contended } => ("rex_team", contended),
            Among::Thread { contended } => ("rex::Team::initial()", contended),
        };
        let guard = if sequential { "if (rex::is_main()) " } else { "" };
        let contended = if contended { ", rex::contended" } else { "" };
        self.line(
            call(&format!("{guard}rex::reduce<{operator}{contended}>"), [team, &original, &mine])
                + ";",
        );
    }

    pub fn combiner_name(&self, combiner: &Combiner) -> String {
        let name = match combiner {
            Combiner::Declared(reducer) => return self.reducer_name(*reducer),
            Combiner::Builtin(operator) => match operator {
                // The copies of a `-` reduction are added.
                Operator::Add | Operator::Subtract => "Sum",
                Operator::Multiply => "Product",
                Operator::BitAnd => "BitAnd",
                Operator::BitOr => "BitOr",
                Operator::BitXor => "BitXor",
                Operator::And => "And",
                Operator::Or => "Or",
                Operator::Equivalent => "Equivalent",
                Operator::NotEquivalent => "NotEquivalent",
                Operator::Min => "Min",
                Operator::Max => "Max",
                Operator::Named(name) => name,
            },
        };
        format!("rex::{name}")
    }
}
