//! A unit's tables and regions.

use super::{Printer, list, place, qualified};
use crate::{Linkage, ProcedureId, Region, Sources, TemplateArgument};

impl Printer<'_> {
    pub(super) fn tables(&mut self, sources: &Sources) {
        let unit = self.unit;
        for directive in &unit.requires {
            self.line(self.directive(directive));
        }
        for declaration in &unit.declarations {
            self.paragraph();
            let heading = format!("declaration at {}", place(declaration.span, sources));
            self.braces(heading, |printer| printer.line(declaration.text.to_string()));
        }
        for record in &unit.records {
            self.paragraph();
            self.braces(format!("record {} of {} bytes", record.name, record.size), |printer| {
                for field in &record.fields {
                    printer.line(format!("{}  // at {}", printer.field(field), field.offset));
                }
            });
        }
        for global in &unit.globals {
            self.paragraph();
            let value = global.initializer.as_ref().map(|it| format!(" = {}", self.expr(it)));
            let value = value.or(global.within.map(|(holder, start)| {
                format!(" at {start} in {}", unit[unit[holder].symbol].name)
            }));
            let text =
                format!("global {}{}", self.declaration(global.symbol), value.unwrap_or_default());
            let notes = linkage(global.linkage).into_iter().chain([(global.link, "link")]);
            self.line(qualified(text, "  // ", notes));
        }
        for mapper in &unit.mappers {
            self.paragraph();
            self.line(self.directive(&mapper.directive));
        }
        for reducer in &unit.reducers {
            self.paragraph();
            self.braces(
                format!("reduction {} of {}", reducer.name, self.ty(&reducer.ty)),
                |printer| {
                    printer.block("combiner", &reducer.combiner);
                    printer.block("initializer", &reducer.initializer);
                },
            );
        }
        self.procedures(sources);
    }

    pub(super) fn procedures(&mut self, sources: &Sources) {
        for (id, procedure) in (0..).map(ProcedureId).zip(&self.unit.procedures) {
            self.paragraph();
            let heading =
                format!("procedure {} at {}", self.signature(id), place(procedure.span, sources));
            let heading = qualified(heading, ", ", linkage(procedure.linkage));
            match procedure.linkage {
                Linkage::Imported => self.line(heading),
                _ => self.block(heading, &procedure.body),
            }
        }
    }

    pub(super) fn regions(&mut self, sources: &Sources) {
        for region in &self.unit.regions {
            self.paragraph();
            let at = place(region.construct.directive.span, sources);
            self.braces(format!("region in {} at {at}", region.procedure), |printer| {
                printer.template_arguments(region);
                region.declarations.iter().for_each(|it| printer.line(it.text.to_string()));
                printer.with_names(|printer| printer.construct(&region.construct));
            });
        }
        for region in &self.unit.refused {
            self.paragraph();
            let at = place(region.span, sources);
            self.line(format!(
                "region in {} at {at}, refused: {}",
                region.procedure, region.reason
            ));
        }
    }

    pub(super) fn template_arguments(&mut self, region: &Region) {
        for (parameter, argument) in &region.template_arguments {
            self.line(format!("with {} = {}", parameter.name, template_argument(argument)));
        }
    }
}

fn template_argument(argument: &TemplateArgument) -> String {
    match argument {
        TemplateArgument::Type(spelling) => spelling.clone(),
        TemplateArgument::Integer(value) => value.to_string(),
        TemplateArgument::Lambda(index, around) => {
            format!("lambda {index}<{}>", list(around.iter().map(template_argument)))
        }
    }
}

fn linkage(linkage: Linkage) -> [(bool, &'static str); 2] {
    [(linkage == Linkage::Exported, "exported"), (linkage == Linkage::Imported, "imported")]
}
