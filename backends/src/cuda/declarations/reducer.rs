//! User-defined reductions, as operators for `rex_reduce.cuh`.

use rex_ir::{Reducer, ReducerId, Stmt, SymbolId};

use crate::cuda::Printer;
use crate::writer::call;

impl Printer<'_> {
    pub fn reducers(&mut self) {
        for (index, reducer) in self.unit.reducers.iter().enumerate() {
            self.blank();
            self.macros(&reducer.macros);
            self.line(format!("// declare reduction({})", reducer.name));
            self.open(format!("struct {}", self.reducer_name(ReducerId(index as u32))));
            let Reducer { omp_in, omp_out, omp_priv, omp_orig, .. } = *reducer;
            self.reducer_function("start", [omp_priv, omp_orig], &reducer.initializer, true);
            self.blank();
            self.reducer_function("combine", [omp_out, omp_in], &reducer.combiner, false);
            self.out.close(";");
        }
    }

    pub fn reducer_name(&self, id: ReducerId) -> String {
        let name = &self.unit[id].name;
        let word = if name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_') {
            name
        } else {
            "operator"
        };
        format!("rex_{word}_{}", id.index() + 1)
    }

    fn reducer_function(
        &mut self,
        name: &str,
        parameters: [SymbolId; 2],
        body: &[Stmt],
        clears: bool,
    ) {
        self.in_function(None, parameters.into(), |printer| {
            let declared = parameters
                .map(|each| printer.declarator(each, &format!("&{}", printer.name(each))));
            printer.open(call(&format!("static REX_INLINE void {name}"), declared));
            printer.constants(body);
            if clears {
                printer.line(format!("{} = {{}};", printer.name(parameters[0])));
                printer.initialize_by_default(parameters[0]);
            }
            printer.block(body);
            printer.close();
        });
    }
}
