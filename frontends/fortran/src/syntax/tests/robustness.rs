//! No input causes a panic, or runs away with time or the stack.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rex_ir::Code;

use super::{Tree, subroutine};
use crate::ast::walk;
use crate::reader::limits::{CONSTRUCT_DEPTH, EXPRESSION_HEIGHT, EXPRESSION_NESTING};

fn codes(tree: &Tree) -> Vec<Code> {
    tree.diagnostics().into_iter().map(|(code, _)| code).collect()
}

#[test]
fn runaway_preprocessing_is_refused() {
    let doubling: String =
        (0..40).map(|n| format!("#define M{n} M{0} M{0} {1:9999}.\n", n + 1, "")).collect();
    for text in [
        "#include \"a.F90\"\n#include \"a.F90\"".to_owned(),
        "include 'a.F90'\ninclude 'a.F90'".into(),
        "#define A B\n#define B A\nA".into(),
        "#define F(x) F(x x)\nF(1)".into(),
        format!("{doubling}M0"),
        format!("#if {}\n#endif", "(".repeat(10_000)),
    ] {
        assert_eq!(codes(&Tree::new("a.F90", &text)), [Code::Limit], "{}", &text[..20]);
    }
}

#[test]
fn an_include_bomb_is_refused() {
    let header = |n: usize| format!("#include \"{n}.h\"\n").repeat(10);
    let tree = (0..9)
        .fold(Tree::new("a.F90", header(0)), |tree, n| tree.with(&format!("{n}.h"), header(n + 1)));
    assert_eq!(codes(&tree.with("9.h", "")), [Code::Limit]);
}

#[test]
fn deep_constructs_are_refused() {
    for opening in
        ["do\n", "!$omp parallel\n", "!$omp tile sizes(1)\n", "interface\nsubroutine s\n"]
    {
        assert_eq!(codes(&subroutine(&opening.repeat(5_000))), [Code::Limit], "{opening}");
    }
    let depth = CONSTRUCT_DEPTH - 1;
    assert_eq!(
        codes(&subroutine(
            &("!$omp parallel\n".repeat(depth) + &"!$omp end parallel\n".repeat(depth))
        )),
        []
    );
}

#[test]
fn a_huge_expression_only_spoils_its_statement() {
    for piece in ["(", "[", "f(", "-", "a**", "a+", "a%"] {
        assert_eq!(
            subroutine(&format!("x = {}a\ny = 1", piece.repeat(5_000))).outline(),
            "Limit; y = 1"
        );
    }
    let (open, close) = ("f(".repeat(EXPRESSION_NESTING - 1), ")".repeat(EXPRESSION_NESTING - 1));
    for line in
        [format!("x = {open}a{close}"), format!("x = {}a", "a + ".repeat(EXPRESSION_HEIGHT))]
    {
        assert_eq!(subroutine(&line).outline(), line);
    }
}

const FRAGMENTS: &str = "\n|\n|\n      |\n     &|\t|\r| |&|;|!|'|\"|\\|(|)|(/|/)|[|]|,|:|::|=|=>|%|*|/|.|_|-|1|10 |3h|e|a|M|F(|\
    /*|*/|\n#define M |\n#define F(a) |\n#if |\n#else|\n#endif|\n#include \"b.h\"\n|\ninclude 'b.h'\n|\n#line |defined |\
    \n!$omp |\nc$omp+|\n!$ |\n!$acc |target |teams |parallel |do |atomic |capture |sections|section|begin |end |\
    metadirective |when(device={kind(host)}:|if |then|else |select case|case |where |forall |block|concurrent |\
    type |interface |enum,|contains|module |subroutine |function |real |character|data |common |implicit |\
    format|goto |call |use |pointer(|.and.|.true.|\u{e9}|\u{feff}|\0";

fn fortran_like() -> impl Strategy<Value = Vec<u8>> {
    let fragment = prop::sample::select(FRAGMENTS.split('|').collect::<Vec<_>>());
    prop::collection::vec(fragment, 0..80).prop_map(|fragments| fragments.concat().into_bytes())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(500) })]

    #[test]
    fn any_text_gives_spans_inside_its_files(
        text in prop_oneof![4 => fortran_like(), 1 => any::<Vec<u8>>()],
        header in fortran_like(),
    ) {
        for name in ["a.f90", "a.F90", "a.f", "a.F"] {
            let tree = Tree::new(name, &text).with("b.h", &header);
            let file = tree.parse();
            let mut spans: Vec<_> = file.diagnostics.iter().map(|each| each.span).collect();
            file.units.iter().for_each(|unit| walk(&unit.body, &mut |stmt| spans.push(stmt.span)));
            for span in spans {
                prop_assert!(tree.sources.get(span.file).text.get(span.range()).is_some());
            }
        }
    }
}
