use super::*;
use map_type::{BRIEF, FROM, IMPLICIT, LITERAL, PARAMETER, TO};

fn item(flags: u32, base: usize, span: Range<usize>) -> Item {
    Item { flags, base, ..Item::over(span) }
}

fn listed(entries: &Entries) -> Vec<(i64, Range<usize>)> {
    let span =
        |index: usize| entries.begins[index]..entries.begins[index] + entries.sizes[index] as usize;
    (0..entries.len()).map(|index| (entries.types[index], span(index))).collect()
}

fn mapping(phase: Phase, items: &[Item], slots: &[Slot]) -> Vec<(i64, Range<usize>)> {
    let mut entries = Entries::default();
    entries.mapping(phase, items, &[], slots);
    listed(&entries)
}

#[test]
fn plain_arrays_take_one_entry_each_in_the_order_of_the_parameters() {
    let items = [item(flag::TO, 100, 100..200), item(flag::FROM, 200, 200..300)];
    let slots =
        [Slot::Within { item: 1, base: 200 }, Slot::Value(7), Slot::Within { item: 0, base: 100 }];
    assert_eq!(
        mapping(Phase::Launch, &items, &slots),
        [(PARAMETER | FROM, 200..300), (PARAMETER | LITERAL, 7..7), (PARAMETER | TO, 100..200)]
    );
}

#[test]
fn aliases_count_one_reference_and_keep_both_copies_in_either_order() {
    let (read, written) = (item(flag::TO, 100, 100..200), item(flag::FROM, 150, 150..260));
    for items in [[read.clone(), written.clone()], [written, read]] {
        assert_eq!(
            mapping(Phase::Launch, &items, &[]),
            [(0, 100..260), (TO | member_of(0), 100..200), (FROM | member_of(0), 150..260)]
        );
    }
}

#[test]
fn a_second_pointer_into_an_array_follows_the_entry_that_owns_it() {
    let slots = [Slot::Within { item: 0, base: 120 }, Slot::Within { item: 0, base: 100 }];
    let lookup = (PARAMETER | IMPLICIT | member_of(usize::MAX), 100..200);
    assert_eq!(
        mapping(Phase::Launch, &[item(flag::FROM, 100, 100..200)], &slots),
        [(FROM | BRIEF, 100..200), lookup.clone(), lookup]
    );
}

#[test]
fn members_share_an_allocation_and_sections_of_a_data_construct_do_not() {
    let parts = |flags| [item(flags, 100, 104..108), item(flags, 100, 120..128)];
    assert_eq!(
        mapping(Phase::Enter, &parts(flag::TO | flag::MEMBER), &[]),
        [(0, 104..128), (TO | member_of(0), 104..108), (TO | member_of(0), 120..128)]
    );
    assert_eq!(mapping(Phase::Enter, &parts(flag::TO), &[]), [(TO, 104..108), (TO, 120..128)]);
}

#[test]
fn only_the_elements_of_a_strided_item_come_back() {
    let mut row = item(flag::TO | flag::FROM, 100, 100..108);
    row.storage.repeat(2, 80);
    assert_eq!(
        mapping(Phase::Exit, &[row], &[]),
        [(0, 100..188), (FROM | member_of(0), 100..108), (FROM | member_of(0), 180..188)]
    );
}

#[test]
fn an_array_of_flat_records_is_one_transfer() {
    let mut items = vec![item(0, 100, 100..180)];
    items.extend((100..180).step_by(8).map(|at| item(flag::TO, 100, at..at + 8)));
    assert_eq!(mapping(Phase::Enter, &items, &[]), [(0, 100..180), (TO | member_of(0), 100..180)]);
    let mut entries = Entries::default();
    entries.motion(items.iter(), flag::TO);
    assert_eq!(listed(&entries), [(TO, 100..180)]);
}
