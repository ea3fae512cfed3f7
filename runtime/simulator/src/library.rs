//! Loads the CPU build of a CUBIN.

use std::collections::HashMap;
use std::error::Error;
use std::ffi::c_void;
use std::io::Write;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Once;

use libloading::os::unix as dl;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use rex_cubin::simulation::{PATH_VARIABLE, library_name};

use crate::lines::Lines;
use crate::memory::{self, Kind, Memory, Region};
use crate::profile::Code;
use crate::settings::SETTINGS;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const STATE: &str = "__rex_sim_state_2";

/// More than a block can have, so that an overrun lands in a gap.
const DYNAMIC_SHARED_BYTES: usize = 64 << 10;

/// A loaded library. It stays in the process, whose exit handlers may refer to it.
pub struct Library {
    /// Its file's name, which is the same on every device.
    pub name: String,
    pub lines: Lines,
    /// The address of the variables that the simulator sets.
    pub state: usize,
    /// Present for a profile.
    pub code: Option<Code>,
    pub image: Range<usize>,
    /// The storage of the `__shared__` variables, and at its end the dynamic shared memory.
    pub shared: Range<usize>,
    symbols: HashMap<String, usize>,
}

impl Library {
    /// Loads the library of a CUBIN, and enters its variables in `memory`.
    pub fn load(cubin: &[u8], device: usize, memory: &mut Memory) -> Result<Self> {
        let name = library_name(cubin);
        let path = locate(&name)?;
        let bytes = &*std::fs::read(&path)?.leak();
        let file = object::File::parse(bytes)?;
        let state =
            file.symbol_by_name(STATE).ok_or("another version of rex made it; build again")?;
        let base = open_fresh(&path, bytes)?;
        let length = file.segments().map(|s| s.address() + s.size()).max().unwrap_or(0) as usize;
        let shared = reserve_shared(&file)?;

        let mut insert = |start: usize, length: u64, kind, name: Option<&str>| {
            let name = name.map(|name| variable_name(name).into());
            let length = length as usize;
            memory.insert(Region {
                start,
                length,
                kind,
                device: Some(device),
                name,
                story: Default::default(),
            });
        };
        for section in [".rodata", ".data.rel.ro"].iter().filter_map(|s| file.section_by_name(s)) {
            insert(base + section.address() as usize, section.size(), Kind::Constant, None);
        }
        let mut symbols = HashMap::new();
        for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
            let Some(section) = symbol.section_index() else { continue };
            let (name, offset) = (symbol.name()?, symbol.address() as usize);
            if symbol.kind() == SymbolKind::Tls {
                let guard = name.starts_with("_ZGV") || name == "__tls_guard";
                let kind = if guard { Kind::Guard } else { Kind::Shared };
                insert(shared.start + offset, symbol.size(), kind, Some(name));
                continue;
            }
            if name == STATE {
                // Kernels may read `threadIdx` and its like through a reference.
                insert(base + offset, symbol.size(), Kind::Constant, None);
            } else if matches!(file.section_by_index(section)?.name()?, ".data" | ".bss") {
                insert(base + offset, symbol.size(), Kind::Global, Some(name));
            }
            symbols.insert(name.to_owned(), base + offset);
        }
        let code = SETTINGS.profile.is_some().then(|| Code::instrument(&file, base)).transpose()?;
        let (lines, state) = (Lines::new(bytes), base + state.address() as usize);
        Ok(Self { name, lines, state, code, image: base..base + length, shared, symbols })
    }

    /// Where a block's dynamic shared memory starts.
    pub fn dynamic_shared(&self) -> usize {
        self.shared.end - DYNAMIC_SHARED_BYTES
    }

    /// Enters so much of it in `memory`, for one launch.
    pub fn size_dynamic_shared(&self, bytes: u32, device: usize, memory: &mut Memory) {
        let start = self.dynamic_shared();
        memory.remove(start);
        if bytes > 0 {
            let (length, name) = (bytes as usize, Some("rex_team_room".into()));
            let (kind, device, story) = (Kind::Shared, Some(device), Default::default());
            memory.insert(Region { start, length, kind, device, name, story });
        }
    }

    /// The address of the kernel or variable that has this name in the CUBIN.
    pub fn symbol(&self, name: &str) -> Option<usize> {
        // Unlike nvcc, g++ mangles the name of a `static` or `const` variable.
        let internal = || self.symbols.get(&format!("_ZL{}{name}", name.len()));
        self.symbols.get(name).or_else(internal).copied()
    }
}

pub fn locate(name: &str) -> Result<PathBuf> {
    let mut candidates = SETTINGS.path.iter().map(|directory| directory.join(name));
    let found = candidates.find(|path| path.is_file()).ok_or_else(|| {
        format!("no directory in {PATH_VARIABLE} has {name}; use `rex run --device sim`")
    })?;
    Ok(std::path::absolute(found)?)
}

fn reserve_shared(file: &object::File) -> Result<Range<usize>> {
    let variables = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Tls);
    let length = variables.map(|s| s.address() + s.size()).max().unwrap_or(0) as usize + 1;
    let length = length.next_multiple_of(DYNAMIC_SHARED_BYTES) + DYNAMIC_SHARED_BYTES;
    let start = memory::reserve(length, libc::PROT_READ | libc::PROT_WRITE);
    Ok(start.map(|start| start..start + length).ok_or("out of memory")?)
}

/// Loads an instance with variables of its own, and returns its address.
fn open_fresh(path: &Path, bytes: &[u8]) -> Result<usize> {
    export_hooks();
    // SAFETY: with RTLD_NOLOAD no code runs.
    if unsafe { dl::Library::open(Some(path), dl::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_err() {
        return open(path);
    }
    let mut copy = tempfile::Builder::new().prefix("rex-sim-").suffix(".so").tempfile()?;
    copy.write_all(bytes)?;
    open(copy.path())
}

fn open(path: &Path) -> Result<usize> {
    // SAFETY: running this library is what the user asked for. The first field of the `link_map`
    // that `dlinfo` returns for a valid handle is the load address.
    unsafe {
        let handle = dl::Library::open(Some(path), dl::RTLD_LAZY | dl::RTLD_LOCAL)?.into_raw();
        let mut map: *const usize = std::ptr::null();
        if libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0 {
            return Err("the dynamic loader does not know it".into());
        }
        Ok(*map)
    }
}

/// Lets kernels' libraries bind to this one, however the program opened it.
fn export_hooks() {
    static DONE: Once = Once::new();
    // SAFETY: `dladdr` fills `info` when it succeeds, and with RTLD_NOLOAD no code runs.
    DONE.call_once(|| unsafe {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        if libc::dladdr(export_hooks as *const c_void, info.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL;
            libc::dlopen(info.assume_init().dli_fname, flags);
        }
    });
}

/// The identifier that a mangled variable name ends with, or else the whole name.
fn variable_name(symbol: &str) -> &str {
    let stem = symbol.strip_suffix('E').unwrap_or(symbol);
    let identifiers = |text: &'_ str| {
        (3..text.len()).rev().find(|&start| {
            text.split_at_checked(start).is_some_and(|(head, name)| {
                head.ends_with(&name.len().to_string())
                    && !name.starts_with(|c: char| c.is_ascii_digit())
            })
        })
    };
    let found = [symbol, stem].into_iter().find_map(|text| Some(&text[identifiers(text)?..]));
    found.filter(|_| symbol.starts_with("_Z")).unwrap_or(symbol)
}

#[test]
fn variables_get_their_source_names() {
    assert_eq!(variable_name("table"), "table");
    assert_eq!(variable_name("_ZL5table"), "table");
    assert_eq!(variable_name("_ZZ6kernelE4tile"), "tile");
    assert_eq!(variable_name("_ZN5model2u2E"), "u2");
}
