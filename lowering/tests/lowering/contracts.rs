//! Launches of hand-tuned kernels, whose contracts may come from other releases.

use rex_ir::plan::{Contract, Scheme, Slot};

use crate::support::{COMBINED, lower, lower_tuned};

/// What keeps a region from its own contract, once that has been changed.
fn breach(region: &str, change: impl FnOnce(&mut Contract)) -> Option<&'static str> {
    let generated = lower(region);
    let mut contract = Contract::of(generated.kernel(), &generated.plan.unit);
    change(&mut contract);
    let tuned = lower_tuned(region, Default::default(), Some(&contract));
    assert!(tuned.kernel().windows().is_empty() && !tuned.kernel().is_paired());
    contract.breach(&Contract::of(tuned.kernel(), &tuned.plan.unit))
}

fn nest() -> String {
    format!("{COMBINED} collapse(2) | do j = 1, m | do i = 1, n | a(i, j) = s | end do | end do")
}

#[test]
fn parameters_keep_their_order_and_bounds_come_and_go() {
    assert_eq!(breach(&nest(), |it| it.parameters.reverse()), None);
    assert_eq!(breach(&nest(), |it| it.parameters.insert(0, Slot::Extent("a".into(), 2))), None);
    assert_eq!(
        breach(&nest(), |it| it.parameters.retain(|it| !matches!(it, Slot::Extent(..)))),
        None
    );
}

#[test]
fn a_room_is_the_kernel_s_own_affair() {
    let region =
        format!("{COMBINED} private(b) | do i = 1, n | b(1, 1) = i | a(i, 1) = b(k, 1) | end do");
    assert_eq!(breach(&region, |it| assert_eq!(it.parameters.pop(), Some(Slot::Room))), None);
    assert_eq!(breach(&region, |it| it.parameters.reverse()), None);
}

#[test]
fn loops_keep_their_axes_if_one_launch_holds_them() {
    let swap = |contract: &mut Contract| contract.axes.reverse();
    assert_eq!(breach(&nest(), swap), None);
    let long = format!(
        "{COMBINED} collapse(2) | do j = 1, 9 | do i = 1, n | a(i, j) = s | end do | end do"
    );
    assert!(breach(&long, swap).is_some_and(|it| it.contains("other parameters")));
}

#[test]
fn a_scheme_can_be_given_up_and_not_forced() {
    let to_spmd = |contract: &mut Contract| {
        (contract.scheme, contract.thread_per_iteration) = (Scheme::Spmd, false);
    };
    assert_eq!(breach(&nest(), to_spmd), None);
    let serial = "!$omp target | a(1, 1) = 0 | !$omp end target";
    assert!(breach(serial, |contract| contract.scheme = Scheme::Loop).is_some());
}

#[test]
fn a_variable_cannot_be_left_out() {
    let without = |it: &mut Contract| it.parameters.retain(|it| *it != Slot::Value("s".into()));
    assert!(breach(&nest(), without).is_some_and(|it| it.contains("other parameters")));
}
