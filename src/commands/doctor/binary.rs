//! Reads what bears on offloading out of a linked program or shared library.

use std::collections::{BTreeSet, HashMap};

use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol};
use regex::bytes::Regex;
use rex_backends::image::LIBOMPTARGET_MARK;
use rex_cubin::Cubin;

use crate::project::Engine;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

pub const ENTRY_SECTION: &str = "omp_offloading_entries";
/// The layout of `struct rex_entry`, in `rex_image.h`.
const ENTRY_BYTES: usize = 56;
const ENTRY_HEAD: [u8; 12] = [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0];
const NAME_OFFSET: usize = 24;

/// A Fortran main program is called by `main`, under one of the other two names.
const MAINS: [&str; 3] = ["main", "MAIN__", "_QQmain"];
/// How the names start of what GCC calls for a device construct.
const GCC_OFFLOADING: [&str; 4] = ["GOMP_target", "__wrap_GOMP_target", "GOACC_", "__wrap_GOACC_"];

#[derive(Clone, Debug, Default)]
pub struct Binary {
    pub cubins: Vec<Cubin>,
    /// The architectures for which it has PTX too.
    pub ptx: BTreeSet<u32>,
    pub engine: Engine,
    /// The kernels' names, or what is wrong with the table. `None` if there is no table.
    pub entries: Option<Result<Vec<String>, String>>,
    pub start: Start,
    /// The routines of GCC's own offloading that it calls.
    pub untranslated: Vec<String>,
}

/// When the device is started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    InMain,
    #[default]
    AtFirstUse,
    /// It has been stripped of its symbols.
    Unknown,
}

impl Binary {
    /// `None` unless it is a linked x86-64 ELF file.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let elf = Elf::parse(bytes).ok()?;
        if elf.architecture() != Architecture::X86_64 || elf.kind() == ObjectKind::Relocatable {
            return None;
        }
        let needed = elf.dynamic_symbols().filter(ObjectSymbol::is_undefined);
        let needed = needed.filter_map(|symbol| symbol.name().ok());
        let untranslated =
            needed.filter(|name| GCC_OFFLOADING.iter().any(|it| name.starts_with(it)));
        let section = |name| elf.section_by_name(name).and_then(|it| it.data().ok());
        let [constants, comments] =
            [".rodata", ".comment"].map(|it| section(it).unwrap_or_default());
        let is_marked =
            comments.split(|byte| *byte == 0).any(|it| it == LIBOMPTARGET_MARK.as_bytes());
        Some(Self {
            cubins: cubins(constants),
            ptx: ptx(constants),
            engine: if is_marked { Engine::Libomptarget } else { Engine::Direct },
            entries: elf.section_by_name(ENTRY_SECTION).map(|section| {
                entries(&elf, section.address(), section.data().unwrap_or_default())
            }),
            start: start(&elf),
            untranslated: untranslated.map(String::from).collect(),
        })
    }
}

/// They are found by their headers, which stripping does not remove.
fn cubins(data: &[u8]) -> Vec<Cubin> {
    let cubin = |at: usize| {
        let rest = Some(&data[at..]).filter(|rest| rest.starts_with(&object::elf::ELFMAG))?;
        Cubin::parse(rest.get(..rex_cubin::length(rest).ok()?)?).ok()
    };
    (0..data.len()).step_by(size_of::<u64>()).filter_map(cubin).collect()
}

fn ptx(data: &[u8]) -> BTreeSet<u32> {
    let Ok(target) = Regex::new(r"\n\.target sm_([0-9]+)") else { return BTreeSet::new() };
    target.captures_iter(data).filter_map(|it| str::from_utf8(&it[1]).ok()?.parse().ok()).collect()
}

fn entries(elf: &Elf, address: u64, table: &[u8]) -> Result<Vec<String>, String> {
    if !table.len().is_multiple_of(ENTRY_BYTES) {
        return Err(format!("its {} bytes are not entries of {ENTRY_BYTES} bytes", table.len()));
    }
    // In position-independent code the loader fills in addresses.
    let relocations = elf.dynamic_relocations().into_iter().flatten();
    let relocated: HashMap<_, _> = relocations.map(|(at, it)| (at, it.addend() as u64)).collect();
    let name = |(index, entry): (usize, &[u8])| {
        if !entry.starts_with(&ENTRY_HEAD) {
            return Err(format!("entry {index} does not have the layout of LLVM 22"));
        }
        let field = address.wrapping_add((index * ENTRY_BYTES + NAME_OFFSET) as u64);
        let stored = entry[NAME_OFFSET..].first_chunk().copied().map(u64::from_le_bytes);
        let name = relocated.get(&field).copied().or(stored).and_then(|at| bytes_at(elf, at));
        let name = name.and_then(|bytes| std::ffi::CStr::from_bytes_until_nul(bytes).ok());
        let name = name.ok_or_else(|| format!("entry {index} has no name"))?;
        Ok(name.to_string_lossy().into_owned())
    };
    table.chunks_exact(ENTRY_BYTES).enumerate().map(name).collect()
}

/// From an address to the end of its section.
fn bytes_at<'a>(elf: &Elf<'a>, address: u64) -> Option<&'a [u8]> {
    elf.sections().filter(|section| section.address() != 0).find_map(|section| {
        let offset = usize::try_from(address.checked_sub(section.address())?).ok()?;
        section.data().ok()?.get(offset..).filter(|rest| !rest.is_empty())
    })
}

fn start(elf: &Elf) -> Start {
    const INIT: &str = "rex_offload_init";
    if elf.dynamic_symbols().any(|symbol| symbol.is_undefined() && symbol.name() == Ok(INIT)) {
        return Start::InMain;
    }
    if elf.symbol_table().is_none() {
        return Start::Unknown;
    }
    let Some(init) = elf.symbol_by_name(INIT) else { return Start::AtFirstUse };
    let calls_init = |name: &&str| {
        let main = elf.symbol_by_name(name)?;
        let code = bytes_at(elf, main.address())?.get(..usize::try_from(main.size()).ok()?)?;
        calls(code, main.address(), init.address()).then_some(Start::InMain)
    };
    MAINS.iter().find_map(calls_init).unwrap_or(Start::AtFirstUse)
}

/// Whether the code at `address` holds a direct call of `target`.
fn calls(code: &[u8], address: u64, target: u64) -> bool {
    const CALL: u8 = 0xe8;
    code.windows(5).zip(5..).any(|(instruction, end)| {
        let distance = target.wrapping_sub(address).wrapping_sub(end) as u32;
        instruction[0] == CALL && instruction[1..] == distance.to_le_bytes()
    })
}
