//! Program units and their specification parts.

use rex_ir::Code;

use super::{Tree, fixed_subroutine, subroutine};
use crate::ast::{
    Attribute, Binding, Declaration, Initializer, Intent, Length, Prefix, SpecKind, UnitKind, Upper,
};

fn specification(tree: &Tree) -> Vec<SpecKind> {
    tree.parse().units.remove(0).specification.into_iter().map(|spec| spec.kind).collect()
}

fn declaration(line: &str) -> Declaration {
    match specification(&subroutine(line)).remove(0) {
        SpecKind::Declaration(declaration) => declaration,
        other => panic!("{line}: {other:?}"),
    }
}

#[test]
fn types() {
    for (line, expected) in [
        ("integer*8 e1", "integer*8"),
        ("real(kind=selected_real_kind(6)) x", "real(selected_real_kind(6))"),
        ("doubleprecision x", "double precision"),
        ("character*(*), s", "character(len=*)"),
        ("character(kind=k, len=:) s", "character(len=:, kind=k)"),
        ("character(3, k) s", "character(len=3, kind=k)"),
        ("type(integer) i", "integer"),
        ("class(*), pointer :: p", "class(*)"),
        ("procedure(f), pointer :: p => null()", "procedure(f)"),
    ] {
        assert_eq!(declaration(line).ty.to_string(), expected);
    }
}

#[test]
fn entities() {
    let Declaration { attributes, entities, .. } = declaration(
        "character, intent(in out) :: A(0:n, 2:, :, *)*4, b = 'x', c(..), d(2) /2*'y'/",
    );
    assert_eq!(attributes, [Attribute::Intent(Intent::InOut)]);
    assert_eq!((entities[0].name.key.as_str(), entities[0].name.text()), ("a", "A"));
    let bounds =
        entities[0].dimensions.iter().flatten().map(|each| (each.lower.is_some(), &each.upper));
    assert!(matches!(
        bounds.collect::<Vec<_>>()[..],
        [
            (true, Upper::Value(_)),
            (true, Upper::Colon),
            (false, Upper::Colon),
            (false, Upper::Star)
        ]
    ));
    assert!(matches!(entities[0].length, Some(Length::Value(_))));
    assert!(matches!(entities[1].initializer, Some(Initializer::Value(_))));
    assert!(
        matches!(&entities[3].initializer, Some(Initializer::Data(values)) if values[0].repeat.is_some())
    );
}

#[test]
fn fortran_77_statements() {
    let lines = [
        "implicit real*8 (a-h, o), integer(8) (i), logical (l)",
        "common a, b(2) /c/ d, // e",
        "data x, (y(i), i=1,2) /-1.5, 2*z'f'/ z /.true./",
        "equivalence (a, b(1)), (x, z)",
        "save /c/, x",
        "parameter (n = 2, m = n/2)",
    ];
    let specs =
        specification(&fixed_subroutine(&lines.map(|line| format!("      {line}")).join("\n")));
    let [
        SpecKind::Implicit(rules),
        SpecKind::Common(blocks),
        SpecKind::Data(sets),
        SpecKind::Equivalence(groups),
        SpecKind::Attribute { attribute: Attribute::Save, entities: saved },
        SpecKind::Attribute { attribute: Attribute::Parameter, entities: constants },
    ] = &specs[..]
    else {
        panic!("{specs:?}")
    };
    assert_eq!(
        rules.iter().map(|rule| rule.ty.to_string()).collect::<Vec<_>>(),
        ["real*8", "integer(8)", "logical"]
    );
    assert_eq!(rules[0].letters, [(b'a', b'h'), (b'o', b'o')]);
    let members = blocks.iter().map(|block| (block.name.is_some(), block.entities.len()));
    assert_eq!(members.collect::<Vec<_>>(), [(false, 2), (true, 1), (false, 1)]);
    assert_eq!((sets.len(), sets[0].values[0].value.to_string()), (2, "-1.5".into()));
    assert_eq!((groups.len(), saved[0].name.key.as_str(), constants.len()), (2, "/c/", 2));
}

#[test]
fn use_statements() {
    let specs =
        specification(&subroutine("use, intrinsic :: m, only: a => b, operator(/), assignment(=)"));
    let SpecKind::Use(used) = &specs[0] else { panic!() };
    let items: Vec<_> = used.items.iter().map(|item| item.remote.key()).collect();
    assert_eq!(
        (used.intrinsic, used.only, used.items[0].local.key()),
        (Some(true), true, "a".into())
    );
    assert_eq!(items, ["b", "operator(/)", "assignment(=)"]);
}

#[test]
fn definitions_in_either_form() {
    let lines = "type, extends(base) :: t\nreal, allocatable :: a(:)\ncontains\nprocedure f => g\n\
                 generic :: operator(+) => f\nend type\n\
                 interface gen\nmodule procedure p, q\nreal function r(x)\nend function\nend interface\n\
                 enum, bind(c)\nenumerator red = 1, green\nend enum";
    let indented: Vec<_> = lines.lines().map(|line| format!("      {line}")).collect();
    for tree in [subroutine(lines), fixed_subroutine(&indented.join("\n"))] {
        let specs = specification(&tree);
        let [SpecKind::Type(ty), SpecKind::Interface(interface), SpecKind::Enum(values)] =
            &specs[..]
        else {
            panic!("{specs:?}")
        };
        assert_eq!((ty.components.len(), ty.unparsed.len()), (1, 0));
        assert!(
            matches!(&ty.bindings[..], [Binding::Specific { procedure, .. }, Binding::Generic { .. }] if procedure.key == "g")
        );
        assert_eq!((interface.procedures.len(), interface.bodies.len(), values.len()), (2, 1, 2));
    }
}

#[test]
fn a_declaration_that_does_not_parse_keeps_its_names() {
    let specs =
        specification(&subroutine("real, managed :: A(n)\ntype t\nreal, device :: c\nend type"));
    assert!(matches!(&specs[0], SpecKind::Other(other) if other.names.contains(&"a".into())));
    assert!(matches!(&specs[1], SpecKind::Type(ty) if ty.unparsed.len() == 1));
}

#[test]
fn units_and_what_they_need() {
    let text = "module M\nuse far\nend\nsubmodule (top:mid) s\ncontains\nmodule procedure p\nuse m\nend procedure\nend\n\
                pure real(8) function f(x) result(y) bind(c, name='g')\nend\nblock data\nend\nuse, intrinsic :: i\nend";
    let tree = Tree::new("a.f90", text);
    let file = tree.parse();
    assert_eq!(file.provides(), ["m", "top:s"]);
    assert_eq!(file.uses(), ["far", "top", "top:mid"]);
    assert_eq!(file.use_span("far").map(|span| tree.sources.line(span)), Some(2));
    assert!(file.has_main() && file.diagnostics.is_empty());
    assert_eq!(file.units[1].contains[0].kind, UnitKind::ModuleProcedure);
    let heading = &file.units[2].heading;
    assert_eq!(heading.prefixes, [Prefix::Pure]);
    assert!(
        heading.ty.is_some() && heading.result.is_some() && matches!(heading.bind, Some(Some(_)))
    );
}

#[test]
fn without_blanks_the_place_decides_what_is_a_heading() {
    let file =
        Tree::new("a.f", "      real functionf(n)\n      real functiong(n)\n      end").parse();
    assert_eq!((file.units[0].name.text(), file.units[0].specification.len()), ("f", 1));
    assert!(Tree::new("a.f", "      real functionf(2)\n      end").parse().has_main());
}

#[test]
fn a_fragment_is_not_a_main_program() {
    let tree = Tree::new("a.f90", "integer i\n");
    assert!(!tree.parse().has_main() && tree.parse().sound);
    let truncated = Tree::new("a.f90", "program p\n!$omp barrier\n");
    assert_eq!(truncated.diagnostics(), [(Code::Syntax, 1)]);
    assert!(!truncated.parse().sound);
}

#[test]
fn execution_starts_after_any_statement_functions() {
    let tree =
        subroutine("f(x) = 1\nreal y\n#include \"g.h\"\ndata y /1/\na(i) = 3\nz = 4\nb(i) = 5")
            .with("g.h", "g(x) = 2\n");
    let unit = tree.parse().units.remove(0);
    assert!(matches!(unit.specification[0].kind, SpecKind::StatementFunction { .. }));
    let line = |functions| unit.execution_start(functions).map(|span| tree.sources.line(span));
    assert_eq!([0, 1, 2, 3].map(line), [Some(4), Some(5), Some(7), None]);
    let shared = subroutine("real y; y = 1");
    let start = shared.parse().units[0].execution_start(0).unwrap();
    assert_eq!(shared.text(rex_ir::Span { start: 0, ..start }), "subroutine s\nreal y;");
}

#[test]
fn execution_starts_after_declarative_directives_and_data() {
    let tree = subroutine("real y\ndata y /1/\n!$omp declare target(y)\ny = 2");
    let start = tree.parse().units[0].execution_start(0).unwrap();
    assert_eq!(tree.sources.line(start), 5);
}

#[test]
fn execution_starts_before_the_hints_of_its_first_loop() {
    for hint in ["!GCC$ unroll 2", "!dir$ ivdep", "!$acc parallel loop &\n!$acc gang"] {
        let lines = format!("real y\n!GCC$ attributes no_arg_check :: y\n{hint}\ndo\nend do");
        let tree = subroutine(&lines);
        let start = tree.parse().units[0].execution_start(0).unwrap();
        assert_eq!(tree.sources.line(start), 4, "{hint}");
    }
}

#[test]
fn an_allocate_directive_is_executable_only_before_an_allocate_statement() {
    let tree = subroutine("real y\n!$omp allocate(y)\nx = 1\n!$omp allocate(a)\nallocate(a)");
    assert!(matches!(specification(&tree)[1], SpecKind::Directive(_)));
    assert_eq!(tree.outline(), "x = 1; omp allocate {}; Allocate");
}

#[test]
fn procedures_are_added_before_the_end() {
    let tree = Tree::new("a.f90", "module a\nend\nmodule b\ncontains\nend\nmodule c; end");
    let places =
        tree.parse().units.into_iter().map(|unit| {
            unit.append.map(|place| (tree.sources.line(place.at), place.needs_contains))
        });
    assert_eq!(places.collect::<Vec<_>>(), [Some((2, true)), Some((5, false)), Some((6, true))]);
}
