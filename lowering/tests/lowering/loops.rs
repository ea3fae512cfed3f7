//! How sequential loops find their ends.

use rex_ir::{LoopEnd, Stmt, StmtKind, visit};
use rex_lowering::Options;

use crate::support::{lower_files, lower_with};

fn end_with(heading: &str, body: &str, options: Options) -> LoopEnd {
    let text = format!(
        "block | type holder | integer :: own | integer, pointer :: far | end type \
         | type(holder) :: h | integer, pointer :: other | integer(2) :: short \
         | !$omp target map(a, h, k) | do {heading} | {body} | a(1, 1) = 2*a(1, 1) | end do | !$omp end target | end block"
    );
    ends(&lower_with(&text, options).kernel().body)[0]
}

fn ends(body: &[Stmt]) -> Vec<LoopEnd> {
    let mut ends = Vec::new();
    visit::each_stmt(body, &mut |stmt| {
        if let StmtKind::Loop(nest) = &stmt.kind {
            ends.push(nest.end);
        }
    });
    ends
}

fn end(heading: &str, body: &str) -> LoopEnd {
    end_with(heading, body, Options::default())
}

#[test]
fn a_limit_is_tested_again_only_if_nothing_changes_it() {
    assert_eq!(end("i = 1, k", "a(i, 1) = k"), LoopEnd::Limit);
    assert_eq!(end("i = 1, size(a, 1)", "a(i, 1) = 0"), LoopEnd::Limit);
    assert_eq!(end("i = 1, h%own", "other = 0"), LoopEnd::Limit);
    assert_eq!(end("i = 1, k", "k = k - 1"), LoopEnd::SavedLimit);
    assert_eq!(end("i = 1, i + 3", "k = i"), LoopEnd::SavedLimit);
    assert_eq!(end("i = 1, h%far", "other = 0"), LoopEnd::SavedLimit);
    assert_eq!(end("i = 1, k", "call mvbits(n, 0, 2, k, 0)"), LoopEnd::SavedLimit);
    let plain = Options { optimize: false, ..Options::default() };
    assert_eq!(end_with("i = 1, k", "a(i, 1) = k", plain), LoopEnd::SavedLimit);
}

#[test]
fn a_loop_whose_variable_might_overflow_counts_its_passes() {
    assert_eq!(end("i = 1, 10, 3", "k = i"), LoopEnd::Limit);
    assert_eq!(end("i = 1, huge(i), 3", "k = i"), LoopEnd::Count);
    assert_eq!(end("i = 1, n, m", "k = i"), LoopEnd::Count);
    assert_eq!(end("short = 1, 10", "k = short"), LoopEnd::Count);
}

#[test]
fn intent_in_does_not_protect_the_target_of_a_pointer_component() {
    let text = "module m | type holder | integer, pointer :: far | end type | contains \
        | subroutine drain(h) | !$omp declare target | type(holder), intent(in) :: h \
        | do i = 1, h%far | h%far = h%far - 1 | end do | end subroutine \
        | subroutine run(h) | type(holder) :: h | !$omp target | call drain(h) \
        | !$omp end target | end subroutine | end module\n";
    let lowered = lower_files(&[text], Default::default(), Options::default(), None);
    assert_eq!(ends(&lowered.plan.unit.procedures[0].body), [LoopEnd::SavedLimit]);
}
