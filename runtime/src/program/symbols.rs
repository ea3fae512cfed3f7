//! The symbol table of the running program, which alone has the names that no linker can refer to.

use std::ffi::{CStr, OsStr, c_char};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

use object::read::ReadCache;
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSymbol, SymbolKind};

pub struct SymbolTable {
    file: ReadCache<File>,
    /// What the loader has added to the file's addresses.
    bias: usize,
}

/// The start of the loader's `struct link_map`.
#[repr(C)]
struct Loaded {
    bias: usize,
    path: *const c_char,
}

impl SymbolTable {
    /// That of the executable or library which holds an address.
    pub fn around(address: usize) -> Option<Self> {
        const LINK_MAP: i32 = 2;
        let (mut info, mut map) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
        // SAFETY: the loader fills in both, and its records last while the file is loaded.
        let (bias, path) = unsafe {
            libc::dladdr1(address as _, info.as_mut_ptr(), &mut map, LINK_MAP);
            let loaded = map.cast::<Loaded>().as_ref()?;
            (loaded.bias, CStr::from_ptr(loaded.path).to_bytes())
        };
        let path = if path.is_empty() { b"/proc/self/exe" } else { path };
        Some(Self { file: ReadCache::new(File::open(OsStr::from_bytes(path)).ok()?), bias })
    }

    fn parse(&self) -> Option<ElfFile64<'_, NativeEndian, &ReadCache<File>>> {
        ElfFile64::parse(&self.file).ok()
    }

    /// `None` unless exactly one symbol fits.
    pub fn address_of(&self, name: &[u8], numbered_in: Option<&[u8]>) -> Option<usize> {
        let (file, mut source, mut found) = (self.parse()?, &b""[..], Vec::new());
        for symbol in file.symbols() {
            let Ok(own) = symbol.name_bytes() else { continue };
            if symbol.kind() == SymbolKind::File {
                source = own;
            }
            let fits = match (own.strip_prefix(name), numbered_in) {
                (Some([]), None) => true,
                (Some([b'.', number @ ..]), Some(wanted)) => {
                    wanted == source && number.iter().all(u8::is_ascii_digit)
                }
                _ => false,
            };
            found.extend((fits && symbol.is_definition()).then(|| symbol.address() as usize));
        }
        (found.len() == 1).then(|| found[0] + self.bias)
    }

    pub fn name_at(&self, address: usize) -> Option<String> {
        let (file, wanted) = (self.parse()?, address.wrapping_sub(self.bias) as u64);
        let mut all = file.symbols().chain(file.dynamic_symbols());
        let symbol =
            all.find(|it| it.is_definition() && it.size() > 0 && it.address() == wanted)?;
        symbol.name().ok().map(str::to_owned)
    }
}

/// The name in the symbol that gfortran or flang gives to a type's table. Both write names in lower
/// case. gfortran starts this one with a capital, and flang puts one before it.
pub fn type_name(symbol: &str) -> String {
    let capital = symbol.rfind(|it: char| it.is_ascii_uppercase()).unwrap_or(0);
    let name = &symbol[capital + usize::from(symbol.starts_with("_Q"))..];
    name.split('.').next().unwrap_or(name).to_ascii_lowercase()
}

#[test]
fn both_compilers_symbols_give_the_users_name() {
    for symbol in ["__m_MOD___vtab_m_Unit_disc", "__vtab_main_Unit_disc.5", "_QMmEXdtXunit_disc"] {
        assert_eq!(type_name(symbol), "unit_disc", "{symbol}");
    }
}

#[test]
fn a_symbol_and_its_address_lead_to_each_other() {
    #[unsafe(no_mangle)]
    extern "C" fn rex_symbol_to_find() -> u64 {
        0x5eed_5eed
    }
    let address = rex_symbol_to_find as *const () as usize;
    let table = SymbolTable::around(address).unwrap();
    assert_eq!(table.address_of(b"rex_symbol_to_find", None), Some(address));
    assert_eq!(table.address_of(b"rex_symbol_to_fin", None), None);
    assert_eq!(table.name_at(address).as_deref(), Some("rex_symbol_to_find"));
}
