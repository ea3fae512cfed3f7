//! The choice among the kernels of a template's instantiations.
//!
//! A template's arguments may be types that are declared after it. So a construct only asks for
//! the number of its instantiation, and the end of the file, where every type is known, answers.
//! An instantiation that rex has not seen gets no answer, and does not compile.

use rex_ir::plan::{Operation, Plan};
use rex_ir::{DormantRegion, TemplateArgument, TemplateParameter, Unit};

use crate::host::code::Code;

pub fn prologue(unit: &Unit) -> Code {
    let mut code = Code::default();
    if !unit.lambdas.is_empty() {
        // A lambda of a header may capture one of the wrappers below.
        code.preprocessor("#ifndef __clang__".to_owned());
        code.preprocessor("#pragma GCC diagnostic ignored \"-Wsubobject-linkage\"".to_owned());
        code.preprocessor("#endif".to_owned());
    }
    code.line("namespace {");
    code.line("template <int> struct rex_construct {};");
    code.line("template <class> struct rex_type { typedef rex_type rex_key; };");
    code.line("template <rex_long> struct rex_value {};");
    code.line("template <class> int rex_instance();");
    code.line("template <class rex_T> rex_T *rex_pointer(rex_T *rex_p) { return rex_p; }");
    code.line("template <class rex_T> void *rex_pointer(const rex_T &) { __builtin_trap(); }");
    if has_packs(unit) {
        packs(&mut code);
    }
    code.append(super::lambdas::wrappers(&unit.lambdas));
    code.line("}");
    code
}

fn has_packs(unit: &Unit) -> bool {
    let built = unit.regions.iter().flat_map(|it| &it.template_arguments).map(|it| &it.0);
    let dormant = unit.dormant.iter().flat_map(|it| &it.parameters);
    let of_lambdas = unit.lambdas.iter().flat_map(|it| &it.parameters);
    built.chain(dormant).chain(of_lambdas).any(TemplateParameter::is_pack)
}

/// The launch for one instantiation must compile in those with shorter packs, where it never runs.
fn packs(code: &mut Code) {
    code.line(TemplateParameter::PACKS);
    // A region has its own copy of a scalar, and shares anything else.
    code.line("template <class rex_T, bool = __is_class(rex_T) || __is_union(rex_T)>");
    code.line("struct rex_own { typedef rex_T rex_t; };");
    for (parameters, form, own) in [
        ("", "rex_T, true", "{ typedef rex_T &rex_t; }"),
        (", rex_size rex_n", "rex_T[rex_n], false", "{ typedef rex_T (&rex_t)[rex_n]; }"),
        ("", "rex_T &, false", ": rex_own<rex_T> {}"),
        ("", "rex_T &&, false", ": rex_own<rex_T> {}"),
    ] {
        code.line(format!("template <class rex_T{parameters}> struct rex_own<{form}> {own};"));
    }
    code.open("template <int rex_index> struct rex_element {");
    code.line("static char *&rex_of() { __builtin_trap(); }");
    code.line("template <class rex_T, class... rex_Rest>");
    code.line("static auto rex_of(rex_T &, rex_Rest &...rex_rest)");
    code.open("-> decltype(rex_element<rex_index - 1>::rex_of(rex_rest...)) {");
    code.line("return rex_element<rex_index - 1>::rex_of(rex_rest...);");
    code.close("}");
    code.close("};");
    code.open("template <> struct rex_element<0> {");
    code.line("__attribute__((__unused__)) static char *&rex_of() { __builtin_trap(); }");
    code.line("template <class rex_T, class... rex_Rest>");
    code.line("static rex_T &rex_of(rex_T &rex_first, rex_Rest &...) { return rex_first; }");
    code.close("};");
}

pub fn epilogue(numbers: Code) -> Code {
    let mut code = Code::default();
    code.line("namespace {");
    code.line("template <class> struct rex_translated;");
    code.append(numbers);
    code.open("template <class rex_key> int rex_instance() {");
    code.line("return rex_translated<rex_key>::rex_number; /* Else rex did not see it. */");
    code.close("}");
    code.line("}");
    code
}

fn key_of(parameter: &TemplateParameter) -> String {
    match parameter.is_type {
        true => format!("typename rex_type<{}>::rex_key", parameter.name),
        false => format!("rex_value<(rex_long){}>", parameter.name),
    }
}

/// What tells apart the instantiations of the templates that have these parameters.
pub fn key_around(parameters: &[TemplateParameter]) -> String {
    format!("void({})", parameters.iter().map(key_of).collect::<Vec<_>>().join(", "))
}

fn key_for(argument: &TemplateArgument) -> String {
    match argument {
        TemplateArgument::Type(name) => format!("rex_type<{name} >"),
        TemplateArgument::Lambda(index, around) => {
            let around: Vec<String> = around.iter().map(key_for).collect();
            format!("rex_lambda<{index}, void({})>", around.join(", "))
        }
        TemplateArgument::Integer(value) if *value < 0 => format!("rex_value<~{}L>", !value),
        TemplateArgument::Integer(value) => format!("rex_value<(rex_long){value}UL>"),
    }
}

/// Runs the one of `arms` that belongs to the instantiation.
pub fn choose(
    plan: &Plan,
    instances: &[Operation],
    mut arms: Vec<Code>,
    numbers: &mut Code,
) -> Code {
    let arguments = |it: &Operation| plan.unit.regions[it.region].template_arguments.iter();
    let first = &instances[0];
    let suits_all = first.kernels.is_empty() && arms.iter().all(|arm| *arm == arms[0]);
    if suits_all || arguments(first).len() == 0 {
        return arms.swap_remove(0);
    }
    let key =
        |parts: Vec<String>| format!("void(rex_construct<{}>, {})", first.region, parts.join(", "));
    let mut code = Code::default();
    let own = key(arguments(first).map(|(parameter, _)| key_of(parameter)).collect());
    code.line(format!("switch (rex_instance<{own}>()) {{"));
    for (number, (instance, arm)) in instances.iter().zip(arms).enumerate() {
        let key = key(arguments(instance).map(|(_, argument)| key_for(argument)).collect());
        numbers.line(format!(
            "template <> struct rex_translated<{key}> {{ enum {{ rex_number = {number} }}; }};"
        ));
        code.open(format!("case {number}: {{"));
        code.append(arm);
        code.line("break;");
        code.close("}");
    }
    code.line("}");
    code
}

/// What takes the place of a directive that has no instantiation.
pub fn dormant(region: &DormantRegion) -> Code {
    let question = format!("rex_instance<{}>()", key_around(&region.parameters));
    let mut code = Code::default();
    code.line(if region.governs {
        format!("switch ({question}) default:")
    } else {
        question + ";"
    });
    code
}
