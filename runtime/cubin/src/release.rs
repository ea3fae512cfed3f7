//! Releases of CUDA: the one that built a CUBIN, and the latest that a driver supports.

use std::fmt;

use object::read::elf::FileHeader;
use object::{LittleEndian, Object, ObjectSection};

use crate::Elf;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
}

impl Release {
    /// From the number that `cuDriverGetVersion` gives.
    pub fn of_driver(number: u32) -> Self {
        Self { major: number / 1000, minor: number % 1000 / 10 }
    }

    pub fn driver_number(self) -> u32 {
        self.major * 1000 + self.minor * 10
    }

    /// From text such as `12.4`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self {
            major: major.parse::<u8>().ok()?.into(),
            minor: minor.parse::<u8>().ok()?.into(),
        })
    }

    /// From text that holds the line with which NVIDIA's tools name themselves.
    pub fn of_tool(text: &str) -> Option<Self> {
        Self::parse(text.split_once(", release ")?.1.split_once(',')?.0)
    }

    /// It is 0.0 if the file does not say.
    pub(crate) fn of_cubin(file: &Elf) -> Self {
        let header = file.elf_header();
        if header.e_ident.abi_version < 8 {
            let number = header.e_version(LittleEndian);
            return Self { major: number / 10, minor: number % 10 };
        }
        let note = file.section_by_name(".note.nv.tkinfo").and_then(|it| it.data().ok());
        Self::of_tool(&String::from_utf8_lossy(note.unwrap_or_default())).unwrap_or_default()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}
