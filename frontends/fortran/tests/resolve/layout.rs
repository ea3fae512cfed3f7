//! Checks the layout of derived types against the host compilers themselves.

use std::process::Command;

use rex_fortran::Settings;
use rex_ir::DescriptorLayout;

use crate::support::resolve_tree;

/// The components that stand between the markers `first` and `last`, one type for each.
const COMPONENTS: &[&str] = &[
    "integer(2) :: c(3)",
    "complex(4) :: c",
    "character(5) :: c(2)",
    "real(10) :: c",
    "type(odd) :: c(2)",
    "type(c_ptr) :: c",
    "real, pointer :: c",
    "real, allocatable :: c(:)",
    "real(8), pointer, contiguous :: c(:, :, :)",
    "character(3), allocatable :: c(:)",
    "character(:), allocatable :: c",
    "character(:), allocatable :: c(:)",
    "type(odd), pointer :: c",
    "type(odd), allocatable :: c(:, :)",
    "type(c_ptr), allocatable :: c(:)",
    "class(odd), allocatable :: c",
    "class(odd), pointer :: c(:)",
    "class(*), pointer :: c",
    "procedure(), pointer, nopass :: c",
];

fn source() -> String {
    let (mut types, mut variables, mut code) = (String::new(), String::new(), String::new());
    let extended =
        COMPONENTS.iter().map(|component| ("", *component)).chain([(", extends(odd)", "")]);
    for (n, (parent, component)) in extended.enumerate() {
        types += &format!(
            "type{parent} :: t{n}\ninteger(1) :: first\n{component}\ninteger(1) :: last\nend type\n"
        );
        variables += &format!("type(t{n}), target :: v{n}\n");
        code += &format!(
            "!$omp target update to(v{n})\nprint '(i0, 1x, i0)', loc(v{n}%last) - loc(v{n}), storage_size(v{n}) / 8\n"
        );
    }
    format!(
        "use iso_c_binding\ntype odd\nreal(8) :: a\ninteger(1) :: b\nend type\n{types}{variables}{code}end\n"
    )
}

fn agrees_with(compiler: &str, descriptors: DescriptorLayout) {
    let (text, folder) = (source(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("a.f90"), &text).unwrap();
    let built = Command::new(compiler).arg("a.f90").current_dir(&folder).output().expect(compiler);
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let printed = Command::new(folder.path().join("a.out")).output().unwrap().stdout;

    let resolved =
        resolve_tree(&[("a.f90", &text)], Settings { descriptors, ..Settings::default() });
    let records = resolved.accepted().records.iter().filter(|record| record.name != "odd");
    let mut records = Vec::from_iter(records);
    records.sort_by_key(|record| (record.name.len(), &record.name));
    let ours = records
        .iter()
        .map(|record| format!("{} {}", record.fields.last().unwrap().offset, record.size));
    assert_eq!(
        ours.collect::<Vec<_>>(),
        String::from_utf8_lossy(&printed).lines().collect::<Vec<_>>()
    );
}

#[test]
fn gfortran_lays_types_out_as_rex_does() {
    agrees_with("gfortran", DescriptorLayout::Gfortran);
}

#[test]
fn flang_lays_types_out_as_rex_does() {
    agrees_with("flang-22", DescriptorLayout::Flang);
}
