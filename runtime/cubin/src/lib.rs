//! Reads what the runtime, the simulator and the report need to know from a CUBIN.
//!
//! A CUBIN is an ELF file. Kernels and variables are in its symbol table, and the kernels'
//! parameters and resources are in its `.nv.info` sections.

mod calls;
pub mod choice;
pub mod cost;
mod info;
mod release;
pub mod simulation;

use std::collections::BTreeMap;

use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, SymbolKind};

use calls::Calls;
use info::Resources;
pub use release::Release;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const EM_CUDA: u16 = 190;
/// The bit of `st_other` that marks a `__global__` function.
const STO_CUDA_ENTRY: u8 = 0x10;
/// The size of an instruction from sm_70 on.
const INSTRUCTION_BYTES: usize = 16;

/// The most threads that a block can have on any architecture.
pub const MAX_BLOCK_THREADS: u32 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a CUBIN")]
    NotCubin,
    #[error("damaged CUBIN: {0}")]
    Elf(#[from] object::Error),
    #[error("damaged CUBIN: a kernel attribute is cut short")]
    Attribute,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cubin {
    /// 90 for `sm_90`.
    pub architecture: u32,
    /// That of the toolkit that built it.
    pub release: Release,
    pub kernels: Vec<Kernel>,
    pub globals: Vec<Global>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Registers per thread.
    pub registers: u32,
    /// Bytes of `__shared__` variables.
    pub shared_bytes: u32,
    /// Bytes of stack per thread, for private arrays and spills; `None` if recursion hides it.
    pub stack_bytes: Option<u32>,
    /// The part of its stack that is known in any case: without recursive calls or `alloca`.
    pub frame_bytes: u32,
    pub recursion: Option<Recursion>,
    /// It may call `malloc`.
    pub allocates: bool,
    /// The first argument of `__launch_bounds__`.
    pub launch_bound: Option<u32>,
    /// Bytes of machine code, with padding.
    pub code_bytes: u64,
}

/// The stack that one more level of a kernel's recursions takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recursion {
    pub least_bytes: u32,
    pub most_bytes: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parameter {
    pub offset: u32,
    pub size: u32,
}

/// A `__device__` or `__constant__` variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    pub size: u64,
}

impl Cubin {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let architecture = architecture(bytes)?;
        let file = Elf::parse(bytes)?;
        let reader = Reader::new(&file, architecture)?;
        let (mut kernels, mut globals) = (Vec::new(), Vec::new());
        for symbol in file.symbols() {
            let Some(section) = symbol.section_index() else { continue };
            let section = file.section_by_index(section)?.name()?;
            let name = symbol.name()?;
            if symbol.kind() == SymbolKind::Text {
                if symbol.elf_symbol().st_other & STO_CUDA_ENTRY != 0 {
                    kernels.push(reader.kernel(&symbol)?);
                }
            } else if (section.starts_with(".nv.global") || section == ".nv.constant3")
                && symbol.size() > 0
                && !name.starts_with(['$', '.'])
            {
                globals.push(Global { name: name.to_owned(), size: symbol.size() });
            }
        }
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { architecture, release: Release::of_cubin(&file), kernels, globals })
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals.iter().find(|global| global.name == name)
    }

    /// Machine code runs on devices of its major version whose minor version is no lower.
    pub fn runs_on(&self, device: u32) -> bool {
        self.architecture / 10 == device / 10 && self.architecture <= device
    }
}

/// What all kernels of a file are read from. Each has several sections, so none is searched for.
struct Reader<'a, 'f> {
    file: &'f Elf<'a>,
    architecture: u32,
    sections: BTreeMap<&'a str, ElfSection64<'a, 'f, LittleEndian>>,
    calls: Calls,
    resources: Resources,
}

impl<'a, 'f> Reader<'a, 'f> {
    fn new(file: &'f Elf<'a>, architecture: u32) -> Result<Self, Error> {
        let named = file.sections().filter_map(|section| Some((section.name().ok()?, section)));
        let sections = BTreeMap::from_iter(named);
        let shared = sections.get(".nv.info").map_or(Ok(&[][..]), |it| it.data())?;
        let (calls, resources) = (Calls::read(file, architecture)?, Resources::read(shared)?);
        Ok(Self { file, architecture, sections, calls, resources })
    }

    fn kernel(&self, symbol: &ElfSymbol64<LittleEndian>) -> Result<Kernel, Error> {
        let (name, index) = (symbol.name()?, symbol.index().0);
        let section = |kind: &str| self.sections.get(&*format!(".nv.{kind}.{name}"));
        let shared = section("shared").map_or(0, |it| it.size());
        // From sm_90 on, the section also counts the kilobyte that the system reserves.
        let reserved = if self.architecture >= 90 { 1024 } else { 0 };
        let is_malloc = |callee: &usize| {
            self.file.symbol_by_index(SymbolIndex(*callee)).and_then(|it| it.name()) == Ok("malloc")
        };
        let mut kernel = Kernel {
            name: name.to_owned(),
            shared_bytes: shared.checked_sub(reserved).unwrap_or(shared) as u32,
            recursion: self.calls.recursion(index),
            allocates: self.calls.callees(index).iter().any(is_malloc),
            code_bytes: symbol.size(),
            ..Kernel::default()
        };
        self.resources.fill(index, &mut kernel);
        info::read_signature(section("info").map_or(Ok(&[][..]), |it| it.data())?, &mut kernel)?;
        kernel.stack_bytes.take_if(|_| kernel.recursion.is_some());
        Ok(kernel)
    }
}

impl Kernel {
    /// The largest block that this kernel can be launched with.
    pub fn thread_limit(&self) -> u32 {
        // A block has 65,536 registers. Threads get them in eights, and warps in fours.
        let per_warp = self.registers.clamp(1, 256).next_multiple_of(8) * 32;
        let warps = 65_536 / per_warp / 4 * 4;
        (warps * 32).min(self.launch_bound.unwrap_or(u32::MAX)).min(MAX_BLOCK_THREADS)
    }
}

fn header(bytes: &[u8]) -> Result<&FileHeader64<LittleEndian>, Error> {
    let header = FileHeader64::<LittleEndian>::parse(bytes).map_err(|_| Error::NotCubin)?;
    if header.e_machine(LittleEndian) == EM_CUDA { Ok(header) } else { Err(Error::NotCubin) }
}

fn architecture(bytes: &[u8]) -> Result<u32, Error> {
    let header = header(bytes)?;
    let shift = if header.e_ident.abi_version >= 8 { 8 } else { 0 };
    Ok(header.e_flags(LittleEndian) >> shift & 0xff)
}

/// The length of an ELF header, which is all that [`length`] reads.
pub const HEADER_BYTES: usize = size_of::<FileHeader64<LittleEndian>>();

/// The length of the CUBIN that starts with `bytes`. Its header tables come last.
pub fn length(bytes: &[u8]) -> Result<usize, Error> {
    let (h, e) = (header(bytes)?, LittleEndian);
    let end = |start: u64, count: u16, size: u16| {
        start.saturating_add(u64::from(count) * u64::from(size)) as usize
    };
    let segments = end(h.e_phoff(e), h.e_phnum(e), h.e_phentsize(e));
    Ok(segments.max(end(h.e_shoff(e), h.e_shnum(e), h.e_shentsize(e))))
}
