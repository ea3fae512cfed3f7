//! Regions, and their statements. A region stores each result in the next element of `row`.

use super::entity::{Kind, Storage, Type, Value};
use super::expression::Route;
use super::scope::Form;
use super::{Case, Side};

impl Case {
    pub(super) fn region(&mut self) -> String {
        let macro_name = self.random.chance(15).then(|| self.any_name());
        let macro_name = macro_name.filter(|it| !self.scopes.is_template_parameter(it));
        self.pool.defined.clone_from(&macro_name);
        self.probes = 0;
        let (rows, construct) = match self.random.between(0..=5) {
            0..=2 => (1, self.serial_construct()),
            3..=4 => {
                (2, self.loop_construct("target teams distribute parallel for map(tofrom: out)"))
            }
            _ => (2, self.nested_construct()),
        };
        self.pool.defined = None;
        self.regions += 1;
        let construct = match macro_name {
            Some(name) => {
                format!("#define {name} {}\n{construct}#undef {name}\n", self.own_number())
            }
            None => construct,
        };
        let (region, length) = (self.regions, self.probes);
        let reports = (0..rows).map(|row| format!("report({region}, out[{row}], {length});\n"));
        format!(
            "{{\ndouble out[{rows}][{length}] = {{{{0}}}};\n{construct}{}}}\n",
            String::from_iter(reports)
        )
    }

    /// One thread may also change a variable or a field of the host's.
    fn serial_construct(&mut self) -> String {
        let changed =
            self.assignable().filter(|it| it.1 != Storage::Static && !self.has_host_reference);
        let mapped = changed.iter().filter(|it| it.1 == Storage::Automatic);
        let mapped = String::from_iter(mapped.map(|it| format!(", {}", it.0)));
        let change =
            String::from_iter(changed.map(|it| format!("{} = {};\n", it.0, self.fraction())));
        let body = self.within(Form::Construct, |case| case.device_block(6));
        format!(
            "#pragma omp target map(tofrom: out{mapped})\n{{\ndouble *row = out[0];\n{change}{body}}}\n"
        )
    }

    fn loop_construct(&mut self, directive: &str) -> String {
        let copied = self.value_such(|it| it.storage == Storage::Automatic);
        let copied = copied.map(|it| it.0).filter(|_| self.random.chance(40));
        self.within(Form::Construct, |case| {
            let index = case.free_name().expect("a new scope has free names");
            case.scopes
                .declare(&index, Kind::value(Type::Number("int"), Storage::Automatic, false));
            let clause = copied.filter(|it| *it != index).map(|it| format!(" firstprivate({it})"));
            // Only in C is the body a scope apart from the loop's heading.
            let body = match case.cxx {
                true => case.device_block(6),
                false => case.within(Form::Block, |case| case.device_block(6)),
            };
            format!(
                "#pragma omp {directive}{}\nfor (int {index} = 0; {index} < 2; {index}++) {{\n\
                 double *row = out[{index}];\n{body}}}\n",
                clause.unwrap_or_default()
            )
        })
    }

    /// A team's sequential code declares what its threads then use.
    fn nested_construct(&mut self) -> String {
        let body = self.within(Form::Construct, |case| {
            let first = case.on(Side::BesideDirective, |case| {
                case.several(4, Self::local_declaration) + &case.several(2, Self::assignment)
            });
            first + &case.loop_construct("parallel for")
        });
        let directive = self.random.pick(&["target", "target teams num_teams(1)"]);
        format!("#pragma omp {directive} map(tofrom: out)\n{{\n{body}}}\n")
    }

    fn device_block(&mut self, most: i64) -> String {
        self.on(Side::Device, |case| {
            let statement = |case: &mut Self| match case.random.between(0..=11) {
                0..=3 => case.local_declaration(),
                4 => case.assignment(),
                5 if most > 2 => Some(format!(
                    "{{\n{}}}\n",
                    case.within(Form::Block, |it| it.device_block(most / 2))
                )),
                6 if case.random.chance(50) => case.jump(),
                6 => case.shadowing_macro(),
                _ => None,
            };
            case.several(most, |case| Some(statement(case).unwrap_or_default() + &case.probe()))
        })
    }

    /// A variable that the current code may assign to.
    fn assignable(&mut self) -> Option<(String, Storage)> {
        self.attempt(|case| {
            let path = case.path()?;
            let &Kind::Value(Value { storage, .. }) = case.meaning(&path)? else { return None };
            let is_own =
                path.route != Route::ThroughObject || path.text == format!("this->{}", path.name);
            let is_here = storage != Storage::Static || case.side == Side::Host;
            (is_own && is_here && case.scopes.may_assign(case.scopes.single(&path.found)?))
                .then_some((path.text, storage))
        })
    }

    pub(super) fn assignment(&mut self) -> Option<String> {
        let (target, _) = self.assignable()?;
        Some(format!("{target} = {};\n", self.small_number()))
    }

    /// Labels have their own names, which hide nothing.
    fn jump(&mut self) -> Option<String> {
        let label = Some(self.any_name()).filter(|it| self.labels.insert(it.clone()))?;
        let (condition, skipped) = (self.number(), self.probe());
        Some(format!("if ((long){condition} % 2) goto {label};\n{skipped}{label}:;\n"))
    }

    /// A macro whose expansion has the name that it hides.
    fn shadowing_macro(&mut self) -> Option<String> {
        let name = self.attempt(|case| {
            let path = case.unqualified();
            matches!(case.meaning(&path)?, Kind::Value(it) if it.ty.is_number())
                .then_some(path.name)
        })?;
        let (added, slot) = (self.own_number(), self.next_slot());
        let (parameters, arguments) = self.random.pick(&[("", ""), ("(by)", "(3)")]);
        let added = if parameters.is_empty() { added.to_string() } else { "by".into() };
        Some(format!(
            "#define {name}{parameters} ({name} + {added})\n{slot} = {name}{arguments};\n#undef {name}\n"
        ))
    }
}
