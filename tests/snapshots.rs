//! The generated files of the demo application, kept so that a change in how they read is seen.

mod support;

use support::{REX, Run, command, repository, work_folder};

#[test]
fn the_demo_reads_well() {
    let out = work_folder("snapshots");
    let mut batch = command(REX);
    batch.args(["batch", "--emit", "sources", "--out"]).arg(&out);
    batch.arg(repository().join("corpus/apps/heat")).run().exits(0);
    for name in ["rex_lib_measure.c.cu", "measure.c", "rex_lib_plate.f90.cu", "heat.f90"] {
        let text = std::fs::read_to_string(out.join("corpus/apps/heat").join(name)).unwrap();
        // Line markers lead debuggers back to the checkout.
        let text = text.replace(repository().to_str().unwrap(), "<checkout>");
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, text);
        });
    }
}

#[test]
fn the_demo_s_units_and_plans_read_well() {
    for phase in ["unit", "plan"] {
        let demo = repository().join("corpus/apps/heat");
        let text = command(REX).args(["dump", phase]).arg(demo).run().exits(0).stdout;
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(phase, text);
        });
    }
}
