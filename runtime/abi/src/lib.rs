//! The interface between generated host code and the runtime, as one table.
//!
//! | From the table come | For |
//! |---|---|
//! | the [`files`] `rex_kmp.h`, `rex_image.h` and `rex_kmp.f90` | host compilers |
//! | the values in modules such as [`flag`], and the entry points of [`routines!`] | the runtime |
//! | the names in [`named`], and [`Routine`] | the backends |
//!
//! [`openacc`] has a table of its own, for the library that programs call.
//!
//! To add a routine, give it a row in `routines.rs`. The runtime then does not compile until it has a
//! function of that name and those types. The comments of the table are printed with their rows.

mod c;
mod constants;
mod fortran;
pub mod observer;
pub mod openacc;
mod routines;
mod types;

pub use constants::*;
pub use routines::Routine;

/// Every name of the interface starts with it, in capitals for C's constants.
pub const PREFIX: &str = "rex_";

/// The counters at the start of a reduction's scratch memory. `rex_reduce.cuh` has it too.
pub const SCRATCH_HEADER_BYTES: usize = 1024;
/// The largest array of sums that needs no second launch. `rex_bins.cuh` has it too.
pub const LAST_BLOCK_BYTES: usize = 16384;

/// Who may use a constant or a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Users {
    C,
    Fortran,
    Both,
    /// A program's image file, which is C.
    Image,
    /// The procedures of the Fortran module itself.
    Module,
}

/// The name and the text of each file that host compilers read.
pub fn files() -> impl Iterator<Item = (&'static str, String)> {
    use Users::*;
    let image =
        include_str!("../templates/rex_image.h").replace("@openacc", &openacc::plain_names());
    let own = [
        ("rex_kmp.h", c::header(include_str!("../templates/rex_kmp.h"), &[C, Both])),
        ("rex_image.h", c::header(&image, &[Image])),
        ("rex_kmp.f90", fortran::module(include_str!("../templates/rex_kmp.f90"))),
    ];
    own.into_iter().chain(openacc::files())
}

/// Puts paragraphs of lines in the places of a template's `@constants` and `@routines` lines.
fn fill(template: &str, constants: Vec<Vec<String>>, routines: Vec<Vec<String>>) -> String {
    let text = |paragraphs: Vec<Vec<String>>| {
        Vec::from_iter(paragraphs.iter().map(|lines| lines.join("\n"))).join("\n\n")
    };
    template.replace("@constants", &text(constants)).replace("@routines", &text(routines))
}

/// The lines of a row's comment.
fn sentences(comment: &str) -> impl Iterator<Item = &str> {
    comment.lines().map(str::trim)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_files_are_whole_and_no_line_is_too_long_for_fortran() {
        for (name, text) in files() {
            assert!(!text.contains('@'), "{name}");
            assert_eq!(text.lines().find(|line| line.len() > 132), None, "{name}");
        }
    }

    #[test]
    fn each_type_has_a_spelling_where_it_is_used() {
        for form in routines::forms() {
            for ty in form.parameters.iter().map(|it| it.1).chain(form.result) {
                let in_c = matches!(form.users, Users::C | Users::Both | Users::Image);
                let in_fortran = !matches!(form.users, Users::C | Users::Image);
                assert!(!in_c || !ty.c.is_empty(), "{}", form.symbol);
                assert!(!in_fortran || !ty.fortran.is_empty(), "{}", form.symbol);
            }
        }
    }

    #[test]
    fn the_forms_of_a_routine_have_one_name() {
        for routine in Routine::ALL {
            assert!(routine.row().forms.iter().all(|form| form.name() == routine.name()));
        }
    }

    /// Fortran cannot tell `REX_ADDRESS` from `rex_address`.
    #[test]
    fn no_two_rows_have_one_name() {
        let constants = GROUPS.iter().flat_map(|group| group.constants).map(|it| it.word());
        let routines = Routine::ALL.iter().map(|it| it.name()[PREFIX.len()..].to_owned());
        let mut seen = BTreeSet::new();
        for name in constants.chain(routines) {
            assert!(seen.insert(name.clone()), "{name}");
        }
    }

    #[test]
    fn the_parts_of_a_components_code_do_not_overlap() {
        let marks = flag::UNWRITTEN | flag::POINTERS | flag::COPIED;
        let added = [component::POLYMORPHIC, component::DISPATCHED];
        let mut kinds = component::ALL.iter().filter(|it| !added.contains(&it.value));
        assert!(kinds.all(|it| it.value < layout::FLANG));
        let mut taken = 2 * layout::FLANG - 1;
        for bits in added.into_iter().chain([marks]) {
            assert_eq!(taken & bits, 0);
            taken |= bits;
        }
        assert!(way::ALL.iter().all(|it| it.value < assumed::COMPACT));
    }

    #[test]
    fn the_device_header_agrees_on_the_scratch_memory() {
        let header = include_str!("../../include/rex_reduce.cuh");
        assert!(header.contains(&format!("header_bytes = {SCRATCH_HEADER_BYTES};")));
        let header = include_str!("../../include/rex_bins.cuh");
        assert!(header.contains(&format!("last_block_bytes = {LAST_BLOCK_BYTES};")));
    }
}
