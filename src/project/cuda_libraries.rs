//! The CUDA runtime and cuBLAS among a linker's arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CudaLibrary {
    Runtime,
    Blas,
}

impl CudaLibrary {
    pub fn name(self) -> &'static str {
        match self {
            Self::Runtime => "cudart",
            Self::Blas => "cublas",
        }
    }

    /// Whether a symbol is named as its routines are.
    pub fn may_define(self, symbol: &str) -> bool {
        let rest = match self {
            Self::Runtime => symbol.trim_start_matches("__").strip_prefix("cuda"),
            Self::Blas => symbol.strip_prefix("cublas"),
        };
        let is_word = |rest: &str| rest.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        rest.is_some_and(|rest| rest.starts_with(char::is_uppercase) && is_word(rest))
    }
}

/// A linker's argument that names one.
#[derive(Debug, PartialEq, Eq)]
pub struct Mention {
    pub library: CudaLibrary,
    pub is_static: bool,
    /// The name that the linker looks for, or a path.
    pub file: String,
    pub is_searched: bool,
}

impl Mention {
    pub fn of(word: &OsStr) -> Option<Self> {
        let word = word.to_str()?;
        let file = match (word.strip_prefix("-l:"), word.strip_prefix("-l")) {
            (Some(file), _) => file.to_owned(),
            (None, Some(name)) if name.ends_with("_static") => format!("lib{name}.a"),
            (None, Some(name)) => format!("lib{name}.so"),
            (None, None) if word.starts_with('-') => return None,
            (None, None) => word.to_owned(),
        };
        let name = Path::new(&file).file_name()?.to_str()?.strip_prefix("lib")?;
        [CudaLibrary::Runtime, CudaLibrary::Blas].into_iter().find_map(|library| {
            let rest = name.strip_prefix(library.name())?;
            let (is_static, is_searched) = (rest == "_static.a", word.starts_with("-l"));
            let file = (is_static || rest.starts_with(".so")).then(|| file.clone())?;
            Some(Self { library, is_static, file, is_searched })
        })
    }

    pub fn is_among(words: impl IntoIterator<Item: AsRef<OsStr>>) -> bool {
        joined(words).iter().any(|word| Self::of(word).is_some())
    }
}

/// The arguments, with each `-l` and `-L` joined to its value.
pub fn joined(words: impl IntoIterator<Item: AsRef<OsStr>>) -> Vec<OsString> {
    let mut all = Vec::<OsString>::new();
    for word in words {
        match all.last_mut().filter(|last| *last == "-l" || *last == "-L") {
            Some(option) => option.push(word),
            None => all.push(word.as_ref().into()),
        }
    }
    all
}

#[test]
fn each_way_to_name_a_library_is_known() {
    let file = |word: &str| Mention::of(word.as_ref()).map(|it| (it.file, it.is_static));
    assert_eq!(file("-lcudart_static"), Some(("libcudart_static.a".into(), true)));
    assert_eq!(file("-l:libcublas.so.12"), Some(("libcublas.so.12".into(), false)));
    assert_eq!(file("/opt/libcudart.so"), Some(("/opt/libcudart.so".into(), false)));
    assert_eq!(["-lcublasLt", "-lcuda", "-Wl,/a/libcublas.so"].map(file), [None, None, None]);
    assert!(Mention::is_among(["a.o", "-l", "cublas"]));
}
