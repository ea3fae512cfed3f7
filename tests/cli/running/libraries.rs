//! MPI, the CUDA runtime and cuBLAS with device addresses, and unified shared memory by a setting.

use std::process::Command;

use crate::support::{Outcome, Run, Tree, command};

const EXCHANGE: &str = include_str!("../programs/libraries/exchange.F90");
const PRODUCTS: &str = include_str!("../programs/libraries/products.c");
const QUEUES: &str = include_str!("../programs/libraries/queues.f90");
const UNIFIED: &str = include_str!("../programs/libraries/unified.F90");

/// The two ranks talk through shared memory, whatever networks the machine has.
fn exchange(tree: &Tree, family: &str, fault: &str) -> Outcome {
    let launcher = format!("mpiexec.{family}");
    let mut run = tree.command(&["simulate", &launcher, "-n", "2", "rex-out/bin/exchange", fault]);
    run.env("UCX_TLS", "self,sm").env("OMPI_MCA_btl", "self,vader").env("OMPI_MCA_pml", "ob1");
    run.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    run.env("OMPI_MCA_rmaps_base_oversubscribe", "1").env("OMP_TARGET_OFFLOAD", "mandatory").run()
}

fn build_exchange(tree: &Tree, family: &str, interface: u32) {
    let settings =
        format!("defines = ['INTERFACE={interface}']\nfortran.compiler = 'mpif90.{family}'");
    // Debian's plain `-lmpi` is that of the machine's default MPI.
    let search = "link.flags = ['-L/usr/lib/x86_64-linux-gnu/openmpi/lib']";
    tree.write("rex.toml", format!("{settings}\n{search}"));
    tree.rex(&["build", "-g", "--simulator", "--arch", "sm_90"]).exits(0);
}

#[test]
fn both_families_of_mpi_take_device_buffers_and_hide_no_fault() {
    let tree = Tree::new(&[("exchange.F90", EXCHANGE)]);
    let isend = EXCHANGE.lines().position(|line| line.ends_with("[isend]")).unwrap() + 1;
    for (family, interfaces) in [("mpich", [7, 8]), ("openmpi", [8, 9])] {
        for interface in interfaces {
            build_exchange(&tree, family, interface);
            exchange(&tree, family, "none").prints("ok\n");
        }
        let stops = |fault| exchange(&tree, family, fault).fails();
        stops("touch").says("host code touched device memory: a read at offset 8 ");
        stops("overrun").says("MPI_Send is given 480008 bytes out of bounds");
        stops("early").says("data race with MPI").says("written by MPI_Recv_init");
        stops("late").says("read by MPI_Isend").says(&format!("exchange.F90:{isend}\n"));
    }
}

#[test]
fn the_runtime_and_cublas_are_ordered_with_constructs() {
    let settings = "link.flags = ['-lcublas', '-lcudart']\n";
    let tree = Tree::new(&[("products.c", PRODUCTS), ("rex.toml", settings)]);
    tree.simulate_on_both_engines().prints("ok\n");
    tree.rex(&["verify", "--device", "sim", "--arch", "sm_90"]).exits(0);

    let run = |fault| tree.rex(&["simulate", "rex-out/bin/products", fault]);
    let stops = |fault| run(fault).exits(70);
    stops("absent").says("does not have `cublasDtrsm_v2`");
    stops("host").says("operand `A` of cublasDgemm_v2 of 152 bytes is in host memory");
    stops("overrun").says("operand `B` of cublasDgemm_v2 of 544 bytes is out of bounds");
    stops("stream").says("data race between streams").says("written by cublasDdot_v2");
    run("status").prints("ok\n").says("cublasSgemm_v2 fails with CUBLAS_STATUS_INVALID_VALUE");
}

#[test]
fn fortran_calls_cublas_on_its_device_and_in_its_queue() {
    let tree = Tree::new(&[("queues.f90", QUEUES)]);
    let mut build = tree.command(&["fc", "-fopenacc", "queues.f90", "-l", "cublas"]);
    build.env("REX_SIMULATOR", "1").run().exits(0);
    let mut run = tree.command(&["simulate", "--race", "./a.out"]);
    run.env("REX_SIM_DEVICES", "2").run().prints("0 70. T\n");
}

/// Away from the simulator, each way to link leads to the library itself.
#[test]
fn one_program_serves_the_simulator_and_the_real_libraries() {
    let source = r#"#include <stdio.h>
int cudaGetDeviceCount(int *), cublasGetError(void);
int main(void) {
  int count = 0;
  cudaGetDeviceCount(&count);
  printf("%d %d\n", count, cublasGetError());
}"#;
    let tree = Tree::new(&[
        ("a.c", source),
        ("cudart.c", "int cudaGetDeviceCount(int *count) { return *count = 77; }"),
        ("cublas.c", "int cublasGetError(void) { return 88; }"),
    ]);
    let in_tree = |mut command: Command| command.current_dir(tree.path("")).run();
    let shell = |line: &str| {
        let mut shell = command("sh");
        shell.args(["-ec", line]);
        in_tree(shell)
    };
    shell("mkdir lib late; cc -c cudart.c; ar rc lib/libcudart_static.a cudart.o").exits(0);
    shell("cc -shared -fPIC cublas.c -o lib/libcublas.so; cp lib/*.so late/libcublas.so.99")
        .exits(0);
    for (cublas, path) in [("-lcublas", ""), ("-l:libcublas.so.99", "late")] {
        tree.rex(&["cc", "a.c", "-Llib", cublas, "-lcudart_static"]).exits(0);
        tree.rex(&["simulate", "./a.out"]).prints("1 0\n");
        shell(&format!("LD_LIBRARY_PATH={path} ./a.out")).prints("77 88\n");
    }
    shell("./a.out")
        .exits(1)
        .says("cublasGetError, and libcublas.so.99 is not on the library path");

    // A shared library that rex has not linked.
    tree.write("own.c", "int cublasGetError(void);\nint own(void) { return cublasGetError(); }");
    tree.write(
        "b.c",
        "int own(void);\nint main(void) {\n#pragma omp target\n;\nreturn own() + 3; }",
    );
    let search = "-Wl,-z,now,-rpath,$PWD/lib -Llib";
    shell(&format!("cc -shared -fPIC own.c {search} -lcublas -o $PWD/lib/libown.so")).exits(0);
    let own = tree.path("lib/libown.so").display().to_string();
    tree.command(&["cc", "b.c", &own]).env("REX_SIMULATOR", "1").run().exits(0);
    tree.rex(&["simulate", "./a.out"]).exits(3);
}

#[test]
fn a_setting_gives_unified_shared_memory() {
    const SHARED: &str = " 26. 46. 66. 86. T\n";
    let tree = Tree::new(&[("unified.F90", UNIFIED)]);
    tree.simulate(&[]).fails().says("host memory that is not mapped");
    tree.simulate(&["--unified-shared-memory"]).prints(SHARED);
    let mut build = tree.command(&["fc", "-acc", "-gpu=managed", "unified.F90"]);
    build.env("REX_SIMULATOR", "1").run().exits(0);
    tree.rex(&["simulate", "./a.out"]).prints(SHARED);

    let source = "int main(void) {\nint x = 3, *p = &x;\n#pragma omp target\n*p += 4;\nreturn x; }";
    let tree = Tree::new(&[("a.c", source), ("rex.toml", "unified-shared-memory = true")]);
    tree.simulate(&[]).exits(7);
    tree.simulate(&["--engine", "libomptarget"]).exits(7);
}
