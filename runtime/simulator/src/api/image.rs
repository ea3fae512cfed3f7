//! What a program hands to the driver as a module: a CUBIN, or PTX.

use std::borrow::Cow;
use std::ffi::CStr;

use rex_cubin::{Cubin, HEADER_BYTES, simulation};

use super::{Error, Result};
use crate::settings::SETTINGS;
use crate::{counters, fault, library};

/// What a kernel takes at least when it comes from PTX. A driver's compiler need not allocate as
/// the toolkit's did, so a program must ask how large a block can be.
const COMPILED_REGISTERS: u32 = 72;

/// The CUBIN by which a module's CPU build is found, and what the device makes of it.
pub struct Image<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub cubin: Cubin,
}

impl<'a> Image<'a> {
    /// # Safety
    /// `start` is that of a whole CUBIN, or of a C string.
    pub unsafe fn read(start: *const u8, device: usize) -> Result<Self> {
        let architecture = SETTINGS.devices[device].architecture;
        // SAFETY: the caller's promise. A CUBIN is as long as its header says.
        unsafe {
            if start.read() != object::elf::ELFMAG[0] {
                return Self::compile(CStr::from_ptr(start.cast()).to_bytes(), architecture);
            }
            let length = rex_cubin::length(std::slice::from_raw_parts(start, HEADER_BYTES));
            let bytes = std::slice::from_raw_parts(start, length.map_err(|_| Error::InvalidImage)?);
            let image = Self::parse(bytes.into())?;
            if !SETTINGS.driver.loads_cubins_of(image.cubin.release) {
                return Err(Error::InvalidImage);
            }
            image.cubin.runs_on(architecture).then_some(image).ok_or(Error::NoBinary)
        }
    }

    fn compile(ptx: &[u8], architecture: u32) -> Result<Self> {
        if !String::from_utf8_lossy(ptx).contains("\n.target ") {
            return Err(Error::InvalidImage);
        }
        let read = |path| Ok(std::fs::read(path)?);
        let bytes = library::locate(&simulation::compiled_name(ptx)).and_then(read);
        let bytes = bytes.unwrap_or_else(|error| {
            fault::stop(format_args!("cannot find the CUBIN that stands for some PTX: {error}"))
        });
        let mut image = Self::parse(bytes.into())?;
        if SETTINGS.driver < image.cubin.release {
            return Err(Error::PtxVersion);
        }
        if architecture < image.cubin.architecture {
            return Err(Error::NoBinary);
        }
        for kernel in image.cubin.kernels.iter_mut().filter(|it| it.launch_bound.is_none()) {
            kernel.registers = kernel.registers.max(COMPILED_REGISTERS);
        }
        counters::PTX_LOADS.add(1);
        Ok(image)
    }

    fn parse(bytes: Cow<'a, [u8]>) -> Result<Self> {
        Ok(Self { cubin: Cubin::parse(&bytes).map_err(|_| Error::InvalidImage)?, bytes })
    }
}
