//! The preprocessor. The expected texts are what `gfortran -E` gives.

use rex_ir::Code;

use super::{Tree, subroutine};
use crate::ast::StmtKind;

fn expanded(text: &str) -> Vec<String> {
    Tree::new("a.F90", text).statements()
}

fn holds(condition: &str) -> bool {
    !expanded(&format!(
        "#define A 2\n#define E\n#define HAS defined(E)\n#if {condition}\nx\n#endif"
    ))
    .is_empty()
}

#[test]
fn object_macros() {
    assert_eq!(
        expanded("#define A 1\nb = A AB 'A' 1_A 1.A a\n#undef A\nA"),
        ["b = 1 AB 'A' 1_A 1.1 a", "A"]
    );
    assert_eq!(expanded("#define A B\n#define B 2 + \\\n3\nx = A"), ["x = 2 + 3"]);
}

#[test]
fn function_macros() {
    let defined = "#define G(x) [x]\n#define N G\n#define Z() 0\n";
    let text = format!("{defined}G(G(2)) G('a,b') G((a,b)) N(3) G + G() Z()");
    assert_eq!(expanded(&text), ["[[2]] ['a,b'] [(a,b)] [3] G + [] 0"]);
    assert_eq!(expanded("#define F(a,b) b-a\nx = F(1,\n2)"), ["x =  2-1"]);
}

#[test]
fn the_preprocessor_is_the_traditional_one() {
    assert_eq!(expanded("#define F(x,y) x/**/y // \"x\"\n#define pq r\nF(p,q)"), ["r // \"p\""]);
    assert_eq!(expanded("#define S(x) x #x x##x\nS(u)"), ["u #u u##u"]);
    assert_eq!(expanded("#define A 1\nx = A/**/A 'a/*b' /* one\ntwo */ A"), ["x = 11 'a/*b'  1"]);
    assert_eq!(expanded("#define A 1\nh = 'abc&\n &A'"), ["h = 'abc1'"]);
}

#[test]
fn conditions() {
    let truths =
        ["A == 2", "defined E && !defined(U)", "U == 0", "1 || 1/0", "HAS", "0x10 >> 2 == 04L"];
    for condition in
        truths.into_iter().chain(["-1 < 0 ? 2 + 3 * 2 == 8 : 0", "_OPENMP >= 201511 /* 4.5 */"])
    {
        assert!(holds(condition), "{condition}");
    }
    for condition in ["A - 2", "0 && 1/0", "U", "~0 & 0", "5 % 5"] {
        assert!(!holds(condition), "{condition}");
    }
}

#[test]
fn only_one_branch_is_read() {
    let text =
        "#if 0\n#if 1 +\na\n#else\nb\n#endif\n#elif 1\nc\n#elif 1\nd\n#else\n#error no\n#endif";
    assert_eq!(expanded(text), ["c"]);
}

#[test]
fn an_indented_hash_starts_a_preprocessor_line_outside_column_6() {
    assert_eq!(expanded("  #if 0\na\n  #endif\ns = 'a&\n  #b'"), ["s = 'a#b'"]);
    assert_eq!(Tree::new("a.F", "  #define N 2\n      a = 1\n     #+ N").statements(), ["a=1+2"]);
}

#[test]
fn branches_and_includes_may_split_a_statement() {
    assert_eq!(expanded("call f(a,&\n#ifdef U\n&b,&\n#endif\n&c)"), ["call f(a,c)"]);
    let tree = Tree::new("a.F90", "call f(&\n#include \"list.h\"\n&)").with("list.h", "&a&\n");
    assert_eq!(tree.statements(), ["call f(a)"]);
}

#[test]
fn macros_spell_directives_and_stand_in_them() {
    let tree =
        subroutine("#define OMP(x) !$omp x\n#define WHAT target\nOMP(WHAT)\nx = 1\n!$omp end WHAT");
    assert_eq!(tree.outline(), "omp target {x = 1}");
    assert_eq!(tree.text(tree.constructs()[0].placement.directive[0]), "OMP(WHAT)\n");
}

#[test]
fn an_expansion_is_located_at_its_macro() {
    let tree = subroutine("#define F(x) (x + 1)\ny = F(2)");
    let StmtKind::Assign { value, .. } = tree.parse().units.remove(0).body.remove(0).kind else {
        panic!()
    };
    assert_eq!((value.to_string(), tree.text(value.span)), ("(2 + 1)".into(), "F(2)".into()));
}

#[test]
fn line_and_file() {
    assert_eq!(
        expanded("\n__LINE__ __FILE__\n# 12 \"b.F90\"\n__FILE__ __LINE__")[1],
        "\"b.F90\" 12"
    );
    assert_eq!(expanded("\nf(__LINE__, __FILE__)"), ["f(2, \"a.F90\")"]);
}

#[test]
fn options_define_macros() {
    let mut tree = Tree::new("a.F90", "A B F(3) __GFORTRAN__ __flang__ C");
    tree.options.defines = ["A", "B=x=y", "F(n)=n*n", "C"].map(String::from).into();
    tree.options.undefines.push("C".into());
    tree.options.predefined = Some(vec!["__flang__=1".into()]);
    assert_eq!(tree.statements(), ["1: x=y 3*3 __GFORTRAN__ 1 C"]);
}

#[test]
fn includes_are_found_beside_the_file_and_on_the_path() {
    let mut tree =
        Tree::new("a.F90", "#define H <b.h>\n#include H\n#include \"b.h\"\n#include \"b.h\"")
            .with("b.h", "#pragma once\nnear")
            .with("lib/b.h", "#include \"c.h\"")
            .with("lib/c.h", "far");
    tree.options.include_paths.push("/tree/lib".into());
    assert_eq!(tree.statements(), ["far", "near"]);
}

#[test]
fn faults_are_reported_at_their_lines() {
    let faulty = [
        "#error stop",
        "#endif",
        "#if 1",
        "#if 1 .and. 2\n#endif",
        "#if 1/0\n#endif",
        "#define F(...) 1",
        "#include name",
        "/* open",
    ];
    for lines in faulty {
        let tree = Tree::new("a.F90", format!("end\n{lines}"));
        assert_eq!(tree.diagnostics(), [(Code::Syntax, 2)], "{lines}");
        assert!(!tree.parse().sound);
    }
    assert_eq!(subroutine("#define F(a) a\nx = F(1, 2)").diagnostics(), [(Code::Syntax, 3)]);
}
