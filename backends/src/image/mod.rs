//! The C file that puts a program's CUBINs and entries into it.

mod estimate;
pub mod routes;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rex_abi::named::{requirement, traits, version};
use rex_abi::{Constant, Routine};
use rex_ir::plan::{Call, Count, GENERAL_SUFFIX, Kernel, Operation, Plan, Scheme, Spread};
use rex_ir::{Indirection, Linkage, Procedure};
use serde::{Deserialize, Serialize};

use crate::host::{c_string, chosen, commons_reporter, identity, reporters};

/// What the driver loads as one module: a file's device code, or that of device-linked files.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// One for each architecture.
    pub builds: Vec<Build>,
    pub files: Vec<Contents>,
}

/// Files to embed, by paths that the assembler can open.
#[derive(Clone, Debug)]
pub struct Build {
    pub cubin: PathBuf,
    pub ptx: Option<PathBuf>,
}

/// The OpenMP libraries that a program is linked with. Only the last is not the direct engine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libraries {
    Libgomp,
    Libomp,
    Libomptarget,
}

/// Stands in the `.comment` section of a program that libomptarget drives.
pub const LIBOMPTARGET_MARK: &str = "rex: libomptarget engine";

/// What one translated file contributes to an image.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    /// Each kernel's name and traits.
    kernels: Vec<(String, Vec<String>)>,
    /// The kernels that have a general twin.
    #[serde(default)]
    paired: BTreeSet<String>,
    /// For each kernel that allocates, the body of the function that estimates how much.
    #[serde(default)]
    estimates: BTreeMap<String, Vec<String>>,
    /// The host functions that report the addresses of `declare target` variables.
    reporters: Vec<String>,
    /// The device variables that hold only an address or a descriptor.
    references: Vec<String>,
    requires_shared_memory: bool,
    /// One of its constructs has a `device` clause.
    names_devices: bool,
    /// What its host code assumes of other files has turned out to be wrong.
    #[serde(default)]
    pub always_waits: bool,
    /// Its teams have variables of their own in the GPU's shared memory.
    pub has_team_variables: bool,
    /// Its device code calls a procedure of another file.
    pub calls_other_files: bool,
    /// The team forms that it calls, and that no file may turn out to define.
    optional_imports: BTreeSet<String>,
    /// The kernels whose teams need only one thread without those.
    awaiting: BTreeSet<String>,
    /// The team forms that it defines for other files.
    pub team_exports: BTreeSet<String>,
    targets: Option<targets::Targets>,
}

impl Contents {
    pub fn of(plan: &Plan) -> Self {
        let unit = &plan.unit;
        let references = unit.globals.iter().filter(|global| {
            global.linkage != Linkage::Imported
                && (global.link || unit[global.symbol].indirection != Indirection::Direct)
        });
        let is_team_export =
            |it: &&Procedure| it.plain_form().is_some() && it.linkage == Linkage::Exported;
        Self {
            kernels: plan.kernels.iter().map(|it| (it.name.clone(), traits(it))).collect(),
            paired: plan
                .kernels
                .iter()
                .filter(|it| it.is_paired())
                .map(|it| it.name.clone())
                .collect(),
            estimates: (plan.kernels.iter())
                .filter_map(|it| {
                    Some((it.name.clone(), estimate::print(it.private_bytes.as_ref()?)))
                })
                .collect(),
            reporters: reporters(plan).map(|it| it.name).chain(commons_reporter(plan)).collect(),
            references: references.map(|global| global.device_name.clone()).collect(),
            always_waits: false,
            targets: targets::Targets::of(plan),
            names_devices: (plan.operations.iter().flat_map(Operation::own_calls))
                .any(|call| matches!(call, Call::Device(_))),
            requires_shared_memory: plan.shares_memory,
            has_team_variables: plan.uses_shared_memory(),
            calls_other_files: unit.procedures.iter().any(|it| it.linkage == Linkage::Imported),
            optional_imports: plan.optional_imports().map(|id| unit[id].name.clone()).collect(),
            awaiting: plan
                .kernels
                .iter()
                .filter(|it| it.geometry.awaits_imports)
                .map(|it| it.name.clone())
                .collect(),
            team_exports: unit
                .procedures
                .iter()
                .filter(is_team_export)
                .map(|it| it.name.clone())
                .collect(),
        }
    }

    /// The macros with which its CUDA file is compiled, given what the program's files export.
    pub fn macros(&self, is_exported: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
        self.optional_imports
            .iter()
            .filter(move |name| !is_exported(name))
            .map(|name| crate::cuda::lack_macro(name))
    }
}

fn traits(kernel: &Kernel) -> Vec<String> {
    let geometry = &kernel.geometry;
    let traits = [
        (kernel.scheme == Scheme::Spmd, traits::SPMD),
        (geometry.teams == Count::One, traits::ONE_TEAM),
        (geometry.threads == Count::One, traits::ONE_THREAD),
        (geometry.iteration_per_team, traits::ITERATION_PER_TEAM),
        (kernel.allocates, traits::ALLOCATES),
        (kernel.repoints, traits::REPOINTS),
        (geometry.covers, traits::COVERS),
        (kernel.needs_apart, traits::ALONE_UNLESS_APART),
        (!kernel.windows().is_empty(), traits::WINDOWS),
        (geometry.spread == Some(Spread::Teams), traits::THREADS_ARE_TEAMS),
        (geometry.spread == Some(Spread::Threads), traits::GRID_IS_TEAM),
        (geometry.rows.is_some(), traits::ROWS),
        (geometry.rows.is_some_and(|it| it.are_together), traits::ROWS_TOGETHER),
        (geometry.rows.is_some_and(|it| it.are_adjacent), traits::ROWS_ADJACENT),
        (geometry.rows.is_some_and(|it| it.are_checked), traits::ROWS_CHECKED),
    ];
    chosen(traits).into_iter().map(Constant::c).collect()
}

/// Prints the image file of a program or shared library.
pub fn print(images: &[Image], libraries: Libraries, has_openacc: bool) -> String {
    let mut lines =
        vec!["/* Generated by rex: the program's device code and its entries. */".to_owned()];
    lines.extend(match libraries {
        Libraries::Libgomp => Some("#define REX_ON_LIBGOMP".to_owned()),
        Libraries::Libomp => None,
        Libraries::Libomptarget => {
            Some(format!("#define REX_ON_LIBOMPTARGET\n#ident \"{LIBOMPTARGET_MARK}\""))
        }
    });
    lines.extend(has_openacc.then(|| "#define REX_HAS_OPENACC".to_owned()));
    lines.push("#include \"rex_image.h\"".to_owned());
    let any = |holds: fn(&Contents) -> bool| images.iter().flat_map(|it| &it.files).any(holds);
    let requirements = [
        (any(|it| it.always_waits), requirement::ALWAYS_WAITS),
        (any(|it| it.names_devices), requirement::NAMES_DEVICES),
        (any(|it| it.requires_shared_memory), requirement::UNIFIED_SHARED_MEMORY),
        (libraries == Libraries::Libomptarget, requirement::LIBOMPTARGET),
    ];
    let requirements = union(&Vec::from_iter(chosen(requirements).into_iter().map(Constant::c)));
    let loadable: Vec<_> = images.iter().filter(|image| !image.builds.is_empty()).collect();
    for (number, image) in loadable.iter().enumerate() {
        let mut printer = Printer { lines: &mut lines, number };
        // A file without device code may still have common blocks to report.
        let rest = images.iter().filter(|it| number == 0 && it.builds.is_empty());
        let adopted = rest.flat_map(|it| &it.files).flat_map(|file| &file.reporters);
        printer.image(image, adopted.cloned().collect(), &requirements);
    }
    let tables = images.iter().flat_map(|it| &it.files).flat_map(|it| &it.targets);
    tables.clone().for_each(|it| it.define(&mut lines));
    lines.push(
        "\n/* Ahead of the program's own constructors, which may use a device. */".to_owned(),
    );
    lines.push("__attribute__((constructor(101))) static void add_images(void) {".to_owned());
    lines.extend(has_openacc.then(|| format!("  {}();", Routine::UseOpenacc.name())));
    lines.extend(tables.map(targets::Targets::add));
    let add = Routine::AddImage.name();
    lines.extend((0..loadable.len()).map(|number| format!("  {add}(&image_{number});")));
    lines.push("}\n".to_owned());
    lines.join("\n")
}

fn union(flags: &[String]) -> String {
    if flags.is_empty() { "0".to_owned() } else { flags.join(" | ") }
}

struct Printer<'a> {
    lines: &'a mut Vec<String>,
    number: usize,
}

impl Printer<'_> {
    fn image(&mut self, image: &Image, mut reporters: Vec<String>, requirements: &str) {
        let files = || image.files.iter();
        let cubins =
            image.builds.iter().enumerate().map(|(index, it)| self.build(index, it)).collect();
        let kernels = files().flat_map(|file| file.kernels.iter().map(move |it| (file, it)));
        let entries = kernels.flat_map(|(file, (name, traits))| {
            let is_alone = file.awaiting.contains(name)
                && files().all(|other| other.team_exports.is_disjoint(&file.optional_imports));
            let traits = traits.iter().cloned().chain(is_alone.then(|| traits::ONE_THREAD.c()));
            self.kernel(file, name, &Vec::from_iter(traits))
        });
        let entries = entries.collect();
        reporters.extend(files().flat_map(|file| &file.reporters).cloned());
        self.lines.extend(reporters.iter().map(|name| format!("void {name}(void);")));
        let references =
            files().flat_map(|file| &file.references).map(|it| c_string(it.as_bytes()));

        let lists = [
            self.array("const struct rex_cubin", "cubins", cubins),
            self.array("REX_ENTRIES struct rex_entry", "entries", entries),
            self.array("const rex_reporter", "reporters", reporters),
            self.array("const char *const", "references", references.collect()),
        ];
        let (number, lists) = (self.number, lists.join(", "));
        self.lines.push(format!("\nstatic const struct rex_image image_{number} = {{"));
        self.lines.push(format!("  {}, {requirements}, {lists}}};", version::IMAGE_VERSION.c()));
    }

    /// Embeds its files, and gives its `rex_cubin`.
    fn build(&mut self, index: usize, build: &Build) -> String {
        let [cubin, ptx] = ["cubin", "ptx"].map(|it| format!("rex_{it}_{}_{index}", self.number));
        self.embed(&cubin, &build.cubin);
        let ptx = build.ptx.as_ref().map_or("0", |path| {
            self.embed(&ptx, path);
            &ptx
        });
        format!("{{{cubin}, {cubin}_end, {ptx}}}")
    }

    /// A zero byte follows the file, which makes a string of a text.
    fn embed(&mut self, label: &str, path: &std::path::Path) {
        // The assembler reads the same escapes as C.
        let include = format!(".incbin {}\n", c_string(path.as_os_str().as_bytes()));
        self.lines.extend([
            "\n__asm__(\".pushsection .rodata\\n.balign 64\\n\"".to_owned(),
            format!("        \"{label}: \" {}", c_string(include.as_bytes())),
            format!("        \"{label}_end: .byte 0\\n.popsection\");"),
            format!("REX_HIDDEN extern const char {label}[], {label}_end[];"),
        ]);
    }

    /// Defines a kernel's identity, with that of its twin, and gives their entries.
    fn kernel(&mut self, file: &Contents, name: &str, traits: &[String]) -> Vec<String> {
        self.lines.push(String::new());
        let estimate = file.estimates.get(name).map(|body| {
            let function = format!("estimate_{name}");
            let parameters = "const void *launch, struct rex_demand *demand";
            self.lines.push(format!("static void {function}({parameters}) {{"));
            self.lines.extend(body.iter().cloned().chain(["}".to_owned()]));
            function
        });
        let (estimate, mut identities) = (estimate.as_deref(), Vec::new());
        if file.paired.contains(name) {
            let twin = format!("{name}{GENERAL_SUFFIX}");
            identities.push((self.identity(&twin, traits, None, estimate), twin));
        }
        let general = identities.first().map(|(object, _)| object.as_str());
        let (object, function) = (self.identity(name, traits, general, estimate), identity(name));
        self.lines.push(format!("struct rex_kernel *{function}(void) {{ return &{object}; }}"));
        identities.push((object, name.to_owned()));
        identities.iter().map(|(object, name)| format!("REX_ENTRY({object}, \"{name}\")")).collect()
    }

    /// Defines a `rex_kernel`, and gives an expression for it.
    fn identity(
        &mut self,
        name: &str,
        traits: &[String],
        general: Option<&str>,
        estimate: Option<&str>,
    ) -> String {
        let object = format!("kernel_{name}");
        let traits = union(traits);
        let [general, estimate] =
            [general, estimate].map(|it| it.map_or("0".into(), |it| format!("&{it}")));
        self.lines.push(format!("static struct rex_kernel {object} = {{"));
        self.lines.push(format!("  {traits}, {{0}}, {general}, {estimate}}};"));
        object
    }

    /// Defines an array, and gives its address and length.
    fn array(&mut self, element: &str, name: &str, values: Vec<String>) -> String {
        if values.is_empty() {
            return "0, 0".to_owned();
        }
        let name = format!("{name}_{}", self.number);
        self.lines.push(format!("\nstatic {element} {name}[] = {{"));
        self.lines.extend(values.iter().map(|value| format!("  {value},")));
        self.lines.push("};".to_owned());
        format!("{name}, {}", values.len())
    }
}
