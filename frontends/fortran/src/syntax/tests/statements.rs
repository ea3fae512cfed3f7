//! Executable statements and constructs.

use rex_ir::directives;

use super::{fixed_subroutine, subroutine};
use crate::ast::{DoKind, Locality, StmtKind};

#[track_caller]
fn check(lines: &str, expected: &str) {
    assert_eq!(subroutine(lines).outline(), expected);
}

#[test]
fn keywords_are_not_reserved() {
    check("if = 1; do(1) = 2; end%type => real", "if = 1; do(1) = 2; end%type => real");
    check("if (if) then = 1; call call", "If {then = 1}; call call()");
}

#[test]
fn fixed_form_needs_no_blanks() {
    let tree =
        fixed_subroutine("      do10i=1.5\n      do10e1=1,5\n      if(x)callf\n10    continue");
    assert_eq!(tree.outline(), "do10i = 1.5; do e1 = 1, 5 {If {call f()}}");
}

#[test]
fn branching_constructs() {
    check("n: if (a) then\nx=1\nelseif (b) then n\nelse n\nx=3\nendif n", "If {x = 1} {} {x = 3}");
    check("select case (i)\ncase (1, 3:)\nx=1\ncase default\nend select", "SelectCase {x = 1} {}");
    check(
        "select type (q => p)\ntype is (real(8))\nclass is (t)\nx=1\nclass default\nend select",
        "SelectType {} {x = 1} {}",
    );
    check("select rank (p)\nrank (1)\nrank (*)\nrank default\nend select", "SelectType {} {} {}");
    check(
        "where (m)\nwhere (n) a=1\nelsewhere (n)\nelse where\na=2\nend where",
        "Where {Where {a = 1}} {} {a = 2}",
    );
}

#[test]
fn other_constructs() {
    check("dowhile (a)\ndo\nexit\nenddo\ncycle\nend do", "while a {do {Exit}; Cycle}");
    check(
        "forall (i=1:n, m(i))\nforall (j=1:i) a(i,j)=0\nend forall",
        "Forall {Forall {a(i, j) = 0}}",
    );
    check(
        "associate (a => b%c)\nblock\ninteger i\ni=1\nend block\nend associate",
        "Associate {Block {i = 1}}",
    );
    check("critical\nsync all\nend critical", "ImageControl {Coarray}");
}

#[test]
fn action_statements() {
    check(
        "print 10, a, (b(i), i=1,n); write(*, fmt=*); 10 format(i5)",
        "write(*, 10) 2; write(*, fmt=*) 0",
    );
    check(
        "p(0:, 1:n) => a; call o%step(); stop 1; error stop",
        "p(0:, 1:n) => a; call o%step(); Stop; Stop",
    );
    check(
        "allocate(real :: a(0:n), stat=i); read(5,*) a; endfile 5; pause",
        "Allocate; FileIo; FileIo; Legacy",
    );
}

#[test]
fn labelled_loops_are_nested_perfectly() {
    let nest = "do i = 1, 2 {do j = 1, 2 {x = 1}}";
    check("do 20 i=1,2\ndo 10, j=1,2\nx=1\n10 continue\n20 end do", nest);
    check("do 10 i=1,2\ndo 10 j=1,2\n10 x=1", nest);
}

#[test]
fn labels_that_are_jumped_to_are_kept() {
    check(
        "do 10 i=1,2\nif (x) 10, 10, 20\n10 continue\n20 return",
        "do i = 1, 2 {ArithmeticIf; 10 Continue}; 20 Return",
    );
    check(
        "do\nif (a) then\ngo to (1, 2), i\n1 end if\n2 end do",
        "do {If {ComputedGoto}; 1 Continue; 2 Continue}",
    );
}

#[test]
fn do_concurrent_has_its_locality_and_lines() {
    let lines = "do concurrent (integer :: i=1:n, j=1:m:2, i>j) local(t) reduce(max:s) default(none)\nend do\n";
    let tree = subroutine(lines);
    let StmtKind::Do(each) = tree.parse().units.remove(0).body.remove(0).kind else { panic!() };
    let DoKind::Concurrent(header) = &each.kind else { panic!() };
    assert_eq!(
        (header.controls.len(), header.mask.is_some(), header.ty.is_some()),
        (2, true, true)
    );
    assert!(matches!(
        header.locality[..],
        [Locality::Local(_), Locality::Reduce(directives::Operator::Max, _), Locality::DefaultNone]
    ));
    assert_eq!(tree.text(each.whole.unwrap()), lines);
}

#[test]
fn structure_survives_statements_that_do_not_parse() {
    check("x = 1 +\ncall f<<<1>>>(a)\ny = 2", "Invalid; Invalid; y = 2");
    check(
        "if (a ? b) then\nx=1\nelse if (?) then\nend if\ny=2",
        "If {Invalid; x = 1} {Invalid}; y = 2",
    );
    check("do i = 1\nx=1\nend do\ny=2", "do {Invalid; x = 1}; y = 2");
    check("if (a) then\ndo\nend if\nend do\ny=2", "If {do {Invalid}}; Invalid; y = 2");
    assert_eq!(subroutine("x = 1 +\nend do").diagnostics(), []);
}
