//! Free and fixed source form, and `include` lines.

use rex_ir::Code;

use super::{Tree, fixed_subroutine, subroutine};
use crate::ast::{OtherKind, SpecKind, StmtKind};

fn free(text: &str) -> Vec<String> {
    Tree::new("a.f90", text).statements()
}

fn fixed(text: &str) -> Vec<String> {
    Tree::new("a.f", text).statements()
}

#[test]
fn free_form_joins_and_splits_lines() {
    assert_eq!(free("a = b +& ! why\n\n! note\n  c; 10 d = 1;;\n"), ["a = b + c", "10: d = 1"]);
    assert_eq!(free("a = 1 +&\n &\n2 &\n & ! last\nb = 3"), ["a = 1 + 2", "b = 3"]);
    assert_eq!(free("ca&\n  &ll f\n"), ["call f"]);
    assert_eq!(free("s = 'a!; &\n  &b''&' ! &\nt = 1"), ["s = 'a!; b''&'", "t = 1"]);
}

#[test]
fn free_form_sentinels() {
    assert_eq!(
        free("!$ a = 1 + &\n!$&2\n!$b = 1\n!$ompx c\nd = 1 !$omp e"),
        ["a = 1 + 2", "d = 1"]
    );
    assert_eq!(
        free("  !$OMP target &! why\n! note\n!$omp& map(a) &\n!$omp nowait"),
        ["!$omp target  map(a)  nowait"]
    );
    assert_eq!(free("!$omp\u{a0}target").len(), 1);
}

#[test]
fn fixed_form_columns() {
    let sequenced =
        format!("{:72}{}\nc note\n     1  + 2\n 1 0 0c a l l f", "      a = 1", "SEQ00010");
    assert_eq!(fixed(&sequenced), ["a=1+2", "10: callf"]);
    assert_eq!(fixed("10\ta = 1\n\t1+ 2\n   ! note\n     !+ 3\n\tb = 1"), ["10: a=1+2+3", "b=1"]);
}

#[test]
fn fixed_form_line_length_is_a_setting() {
    let mut tree = Tree::new("a.f", format!("{:72}+ 2", "      a = 1"));
    tree.options.fixed_line_length = None;
    assert_eq!(tree.statements(), ["a=1+2"]);
}

#[test]
fn a_fixed_form_literal_is_padded_to_the_margin() {
    assert_eq!(fixed("      s = 'a\n     &b'"), [format!("s='a{}b'", " ".repeat(60))]);
}

#[test]
fn fixed_form_sentinels() {
    let text = "c$omp target\n*$OMP+ map(a)\nC$ 10 a = 1\n!$   &+ 2\nc$doacross\n";
    assert_eq!(fixed(text), ["!$omp target map(a)", "10: a=1+2"]);
}

#[test]
fn hollerith_text_is_not_code() {
    assert_eq!(fixed("      call f(5ha'! ;, 1)"), ["callf(5h'a''! ;',1)"]);
    assert_eq!(fixed("   10 format(1x3h(a))"), ["10: format(1x'(a)')"]);
    assert_eq!(fixed("      real*8 h(2)\n      do 10 h = 1, 2"), ["real*8h(2)", "do10h=1,2"]);
    assert_eq!(fixed("      data k /2*2ha /"), ["datak/2*2h'a '/"]);
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let clean = "program p\n!$omp target\nx = 1 + &\n2 ! caf\u{e9}\n!$omp end target\nend\n";
    let latin: Vec<u8> = clean.chars().map(|each| each as u8).collect();
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace(' ', "\t"),
        clean.trim().into(),
    ];
    for text in variants.into_iter().map(String::into_bytes).chain([latin]) {
        for name in ["a.f90", "a.F90"] {
            let tree = Tree::new(name, &text);
            assert_eq!(tree.outline(), "omp target {x = 1 + 2}");
            assert_eq!(tree.constructs()[0].body[0].comments, ["caf\u{e9}"]);
        }
    }
}

#[test]
fn comments_go_to_their_statements() {
    let body = subroutine("!-----\n!> before\n!DIR$ IVDEP\na = 1 ! beside\nb = 2")
        .parse()
        .units
        .remove(0)
        .body;
    assert_eq!(body[0].comments, ["before", "beside"]);
    assert!(body[1].comments.is_empty());
    let body = fixed_subroutine("      a = 1\nc next\n      b = 2").parse().units.remove(0).body;
    assert!(body[0].comments.is_empty());
    assert_eq!(body[1].comments, ["next"]);
}

#[test]
fn spans_survive_continuation_and_blanks() {
    let tree = fixed_subroutine("      a = b +\n     &  lo ng");
    let StmtKind::Assign { value, .. } = tree.parse().units.remove(0).body.remove(0).kind else {
        panic!()
    };
    assert_eq!(tree.text(value.span), "b +\n     &  lo ng");
}

#[test]
fn openacc_directives_are_noted_once() {
    let tree = subroutine("!$acc parallel &\n!$acc loop\nx = 1\n!$acc end parallel");
    let lines: Vec<_> = tree.parse().openacc.iter().map(|span| tree.sources.line(*span)).collect();
    assert_eq!(lines, [2, 5]);
}

#[test]
fn include_lines_read_files_without_preprocessing_them() {
    let mut tree = Tree::new("a.F90", "#define N 2\ninclude 'b.inc' ! why\n!$ include \"c.inc\"")
        .with("b.inc", "x = N")
        .with("more/c.inc", "y = 1");
    tree.options.include_paths.push("/tree/more".into());
    assert_eq!(tree.statements(), ["x = N", "y = 1"]);
    assert_eq!(tree.parse().included.len(), 2);
}

#[test]
fn a_missing_include_is_kept_in_its_place() {
    let tree = subroutine("include 'omp_lib.h'\ninclude 'lib.h'\nx = 1\ninclude 'step.inc'");
    let specification = tree.parse().units.remove(0).specification;
    assert!(matches!(&specification[0].kind, SpecKind::Use(each) if each.module.key == "omp_lib"));
    assert!(
        matches!(&specification[1].kind, SpecKind::Other(each) if each.kind == OtherKind::MissingInclude)
    );
    assert_eq!(tree.outline(), "x = 1; MissingInclude");
    assert_eq!(tree.diagnostics(), [(Code::Undeclared, 3), (Code::Undeclared, 5)]);
}

#[test]
fn broken_continuation_is_not_taken_for_code() {
    assert_eq!(
        subroutine("x = 0\ny = 1 &\n!$omp barrier").outline(),
        "x = 0; Invalid; omp barrier {}"
    );
    assert_eq!(subroutine("!$omp barrier &\nx = 1").diagnostics(), [(Code::Directive, 2)]);
    assert_eq!(fixed_subroutine("      x = 0\nd     x = 1").outline(), "x = 0; Invalid");
}

#[test]
fn preprocessor_lines_in_a_plain_file_get_one_warning() {
    let tree = Tree::new("a.f90", "# 1 \"a.F90\"\n#ifdef A\n#endif\nend");
    assert_eq!(tree.diagnostics(), [(Code::Trap, 2)]);
}
