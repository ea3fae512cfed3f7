//! Checks, in the order in which they are needed, the parts that make a program offload.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rex_cubin::choice::{self, Build};
use rex_cubin::{Cubin, Release};

use super::binary::{Binary, ENTRY_SECTION, Start};
use super::libraries::{self, Library};
use super::{Finding, Findings};
use crate::error::{Error, IoContext, Result};
use crate::project::{Architecture, Engine};
use crate::terminal::{Terminal, count};

const REBUILD: &str = "build and link it again with rex";
const LINK_ORDER: &str = "link with `-lomp -lomptarget` in that order, and without `-fopenmp`";
/// LLVM's comes first.
const OPENMP_LIBRARIES: [&str; 4] = ["libomp.", "libgomp.", "libiomp5.", "libnvomp."];
const OFFLOAD_LIBRARY: &str = "libomptarget.so.22.1";

pub fn examine(
    path: &Path,
    gpus: &[Architecture],
    driver: Option<Release>,
    terminal: Terminal,
) -> Result<Findings> {
    let program = Binary::parse(&fs::read(path).context("read", path)?).ok_or_else(|| {
        Error::setup(format!("`{}` is not an x86-64 program or shared library", path.display()))
            .help("`rex build` puts programs in rex-out/bin; `rex check` examines sources")
    })?;
    let libraries = libraries::loaded_by(path, terminal);
    let paths = libraries.iter().flatten().flat_map(|library| &library.path);
    let others = paths.filter_map(|path| Binary::parse(&fs::read(path).ok()?));
    let translated = others.filter(|library| library.entries.is_some());
    let parts: Vec<_> = [program].into_iter().chain(translated).collect();

    let gpus: Vec<_> = gpus.iter().map(Architecture::number).collect();
    let mut findings = vec![
        ("image", image(&parts, &gpus, driver)),
        ("entry table", entry_table(&parts)),
        ("kernel names", kernel_names(&parts)),
        ("init", init(parts[0].start)),
        ("OpenMP runtime", runtime(&parts, libraries.as_deref())),
    ];
    findings.extend(environment().map(|finding| ("environment", finding)));
    Ok(findings)
}

fn names(architectures: impl IntoIterator<Item = u32>) -> String {
    let unique = BTreeSet::from_iter(architectures);
    Vec::from_iter(unique.iter().map(|number| format!("sm_{number}"))).join(", ")
}

fn cubins(parts: &[Binary]) -> impl Iterator<Item = &Cubin> {
    parts.iter().flat_map(|part| &part.cubins)
}

fn image(parts: &[Binary], gpus: &[u32], driver: Option<Release>) -> Finding {
    let mut from_ptx = Vec::new();
    for part in parts.iter().filter(|part| !part.cubins.is_empty()) {
        let has_ptx = |cubin: &Cubin| part.ptx.contains(&cubin.architecture);
        let builds = part.cubins.iter().map(|cubin| Build { cubin, has_ptx: has_ptx(cubin) });
        let builds = Vec::from_iter(builds);
        for &gpu in gpus {
            match choice::choose(&builds, gpu, driver) {
                Ok(choice) => from_ptx.extend(choice.is_ptx.then_some(gpu)),
                Err(unfit) => return Finding::failed(unfit.fault()).help(unfit.remedy()),
            }
        }
    }
    let (number, built) = (cubins(parts).count(), names(cubins(parts).map(|it| it.architecture)));
    let text = format!("{} for {built}", count(number, "CUBIN"));
    match (number, gpus) {
        (0, _) => Finding::failed("it holds no CUBIN")
            .help("link it with rex, which embeds the CUBINs through an image file"),
        (_, []) => Finding::note(format!("{text}; this machine has no GPU to run them on"))
            .help("`--arch` checks for another machine's GPU, and `rex run` simulates one"),
        _ if !from_ptx.is_empty() => {
            Finding::note(format!("{text}; the driver compiles their PTX for {}", names(from_ptx)))
                .help("add that to `--arch`, to save the time at the first start")
        }
        _ => Finding::ok(format!("{text}, right for {}", names(gpus.iter().copied()))),
    }
}

fn entry_table(parts: &[Binary]) -> Finding {
    let mut entries = 0;
    for part in parts {
        let has_kernels = part.cubins.iter().any(|cubin| !cubin.kernels.is_empty());
        match &part.entries {
            Some(Ok(names)) => entries += names.len(),
            Some(Err(fault)) => return Finding::failed(fault).help(REBUILD),
            None if has_kernels => {
                return Finding::failed(format!("there is no section `{ENTRY_SECTION}`"))
                    .help("link it with rex, and keep that section in any linker script");
            }
            None => {}
        }
    }
    match entries {
        0 => Finding::note("no kernel is listed in it, or in the libraries that were found"),
        _ => Finding::ok(count(entries, "kernel")),
    }
}

fn kernel_names(parts: &[Binary]) -> Finding {
    let mut checked = 0;
    for part in parts {
        let Some(Ok(entries)) = &part.entries else { continue };
        let architectures = BTreeSet::from_iter(part.cubins.iter().map(|it| it.architecture));
        let mut seen = BTreeSet::new();
        for name in entries {
            let holders = part.cubins.iter().filter(|cubin| cubin.kernel(name).is_some());
            let found = BTreeSet::from_iter(holders.map(|cubin| cubin.architecture));
            if found.is_empty() || found != architectures {
                let place = match names(&architectures - &found) {
                    lacking if lacking.is_empty() => "no CUBIN".to_owned(),
                    lacking => format!("no CUBIN for {lacking}"),
                };
                return Finding::failed(format!("{place} has the kernel `{name}`")).help(REBUILD);
            }
            if !seen.insert(name) {
                return Finding::failed(format!("two entries are named `{name}`")).help(REBUILD);
            }
        }
        checked += entries.len();
    }
    match checked {
        0 => Finding::note("there are no entries to check"),
        _ => Finding::ok("every entry has its kernel"),
    }
}

fn init(start: Start) -> Finding {
    match start {
        Start::InMain => Finding::ok("the main program calls rex_offload_init"),
        Start::Unknown => Finding::note("cannot tell, as the program has been stripped"),
        Start::AtFirstUse => {
            Finding::note("no main program calls rex_offload_init, so the first construct does")
                .help("translate the main program too, to keep start-up out of its timings")
        }
    }
}

fn runtime(parts: &[Binary], libraries: Option<&[Library]>) -> Finding {
    if let Some(routine) = parts.iter().flat_map(|part| &part.untranslated).next() {
        return Finding::failed(format!("it calls {routine}: GCC compiled a device construct"))
            .help("translate every file that has one");
    }
    let Some(libraries) = libraries else {
        return Finding::failed("ldd cannot list its libraries").help("link it dynamically");
    };
    if let Some(lost) = libraries.iter().find(|library| library.path.is_none()) {
        return Finding::failed(format!("the loader cannot find {}", lost.name))
            .help("install it, or put its folder on LD_LIBRARY_PATH");
    }
    if parts.iter().any(|part| part.engine == Engine::Libomptarget) {
        return for_libomptarget(libraries);
    }
    let is_openmp = |name: &&str| OPENMP_LIBRARIES.iter().any(|start| name.starts_with(start));
    let loaded = Vec::from_iter(libraries.iter().map(|it| it.name.as_str()).filter(is_openmp));
    match loaded[..] {
        [] => Finding::failed("it loads no OpenMP library").help(REBUILD),
        [first, ref later @ ..] if first.starts_with("libgomp.") && !later.is_empty() => {
            let text = format!("{first} and {} do not see each other's tasks", later[0]);
            Finding::note(text).help("link it with `-lomp`, which runs GCC's code too")
        }
        [first, ..] => Finding::ok(format!("{first}, with the direct engine")),
    }
}

fn for_libomptarget(libraries: &[Library]) -> Finding {
    let place = |start: &str| libraries.iter().position(|it| it.name.starts_with(start));
    let rival = OPENMP_LIBRARIES[1..].iter().copied().filter_map(place).min();
    let fault = match (place("libomp."), place("libomptarget."), rival) {
        (host, _, Some(rival)) if host.is_none_or(|host| rival < host) => {
            format!("{} runs its OpenMP, and sees no device", libraries[rival].name)
        }
        (None, ..) => "libomp is not linked".into(),
        (_, None, _) => "libomptarget is not linked".into(),
        (_, Some(offload), _) if libraries[offload].name != OFFLOAD_LIBRARY => {
            let text = format!("it loads {}, not {OFFLOAD_LIBRARY}", libraries[offload].name);
            return Finding::failed(text).help("link it with LLVM 22's libraries");
        }
        (Some(host), Some(offload), _) if offload < host => {
            "libomptarget comes before libomp".into()
        }
        (Some(host), Some(offload), _) => {
            let [host, offload] = [host, offload].map(|at| &libraries[at].name);
            return Finding::ok(format!("{host}, then {offload}"));
        }
    };
    Finding::failed(fault).help(LINK_ORDER)
}

fn environment() -> Option<Finding> {
    const ON_THE_HOST: [[&str; 3]; 2] =
        [["OMP_TARGET_OFFLOAD", "disabled", "mandatory"], ["ACC_DEVICE_TYPE", "host", "nvidia"]];
    ON_THE_HOST.into_iter().find_map(|[name, value, better]| {
        std::env::var(name).ok()?.trim().eq_ignore_ascii_case(value).then(|| {
            Finding::failed(format!("{name} is {value}"))
                .help(format!("unset it, or make it {better}"))
        })
    })
}

#[cfg(test)]
mod tests {
    use rex_cubin::Kernel;

    use super::super::Health;
    use super::*;

    fn part(cubins: &[(u32, &str)], entries: &[&str]) -> [Binary; 1] {
        let cubin = |&(architecture, name): &(u32, &str)| {
            let kernel = Kernel { name: name.into(), ..Kernel::default() };
            Cubin { architecture, kernels: vec![kernel], ..Cubin::default() }
        };
        let entries = Some(Ok(entries.iter().map(ToString::to_string).collect()));
        [Binary { cubins: cubins.iter().map(cubin).collect(), entries, ..Binary::default() }]
    }

    #[track_caller]
    fn fails(finding: Finding, text: &str) {
        assert!(finding.health == Health::Failed && finding.text.contains(text), "{finding:?}");
    }

    #[test]
    fn an_image_must_fit_every_gpu() {
        let parts = part(&[(80, "k")], &["k"]);
        assert_eq!(image(&parts, &[86], None).health, Health::Ok);
        assert_eq!(image(&parts, &[], None).health, Health::Note);
        fails(image(&parts, &[80, 90], None), "the GPU is sm_90 and the device code is for sm_80");
        fails(image(&part(&[], &[]), &[], None), "no CUBIN");
    }

    #[test]
    fn kernels_need_a_table_and_entries_need_kernels() {
        let [whole] = part(&[(90, "k")], &["k"]);
        fails(entry_table(&[Binary { entries: None, ..whole }]), "no section");
        fails(kernel_names(&part(&[(80, "k"), (90, "j")], &["k"])), "sm_90 has the kernel `k`");
        fails(kernel_names(&part(&[], &["k"])), "no CUBIN has the kernel `k`");
        fails(kernel_names(&part(&[(90, "k")], &["k", "k"])), "two entries");
    }

    fn loading(engine: Engine, names: &[&str]) -> Finding {
        let library = |name: &&str| Library { name: name.to_string(), path: Some("/".into()) };
        let libraries = Vec::from_iter(names.iter().map(library));
        runtime(&[Binary { engine, ..Binary::default() }], Some(&libraries))
    }

    #[test]
    fn the_direct_engine_takes_any_one_openmp_library() {
        let health = |names: &[&str]| loading(Engine::Direct, names).health;
        assert_eq!(health(&["libgomp.so.1"]), Health::Ok);
        assert_eq!(health(&["libomp.so.5", "libgomp.so.1"]), Health::Ok);
        assert_eq!(health(&["libgomp.so.1", "libomp.so.5"]), Health::Note);
        assert_eq!(health(&["libc.so.6"]), Health::Failed);
    }

    #[test]
    fn libomp_must_come_first() {
        let with = |names: &[&str]| loading(Engine::Libomptarget, names);
        assert_eq!(with(&["libomp.so.5", OFFLOAD_LIBRARY, "libgomp.so.1"]).health, Health::Ok);
        fails(with(&["libgomp.so.1", "libomp.so.5", OFFLOAD_LIBRARY]), "libgomp.so.1 runs");
        fails(with(&[OFFLOAD_LIBRARY, "libomp.so.5"]), "comes before");
        fails(with(&["libomp.so.5", "libomptarget.so.19.1"]), "loads libomptarget.so.19.1");
        fails(with(&["libomp.so.5"]), "libomptarget is not linked");
        let lost = Library { name: "libomp.so.5".into(), path: None };
        fails(runtime(&[], Some(&[lost])), "cannot find libomp.so.5");
    }
}
