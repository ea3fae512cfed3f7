//! The attribute records of `.nv.info` sections, under the names that `cuobjdump -elf` gives them.

use std::collections::BTreeMap;

use crate::{Error, Kernel, Parameter};

/// The format of a record that carries a length and that many bytes. All others are 4 bytes long.
const EIFMT_SVAL: u8 = 4;

const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_FRAME_SIZE: u8 = 0x11;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_KPARAM_INFO: u8 = 0x17;
const EIATTR_REGCOUNT: u8 = 0x2f;
/// Replaces `EIATTR_KPARAM_INFO` when the parameters exceed 4 KB.
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;
const EIATTR_ANNOTATIONS: u8 = 0x55;
/// The kind of annotation that marks an instruction as a spill or a refill. Its offset follows.
const SPILL_REFILL: u32 = 1;

/// Each record that has a payload: its attribute, and the payload as words.
fn records(mut data: &[u8]) -> Result<Vec<(u8, Vec<u32>)>, Error> {
    let mut records = Vec::new();
    while let Some((&[format, attribute, low, high], rest)) = data.split_first_chunk() {
        data = rest;
        if format == EIFMT_SVAL {
            let length = usize::from(u16::from_le_bytes([low, high]));
            let (payload, rest) = data.split_at_checked(length).ok_or(Error::Attribute)?;
            let words = payload.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
            records.push((attribute, words.collect()));
            data = rest;
        }
    }
    Ok(records)
}

/// What the section that all functions share says, by a symbol's index and an attribute.
pub struct Resources(BTreeMap<(usize, u8), u32>);

impl Resources {
    pub fn read(data: &[u8]) -> Result<Self, Error> {
        let entry = |(attribute, words): (u8, Vec<u32>)| match words[..] {
            [symbol, value] => Some(((symbol as usize, attribute), value)),
            _ => None,
        };
        Ok(Self(records(data)?.into_iter().filter_map(entry).collect()))
    }

    pub fn fill(&self, symbol: usize, kernel: &mut Kernel) {
        let value = |attribute| self.0.get(&(symbol, attribute)).copied().unwrap_or(0);
        kernel.registers = value(EIATTR_REGCOUNT);
        kernel.stack_bytes = Some(value(EIATTR_MIN_STACK_SIZE)).filter(|it| *it != u32::MAX);
        kernel.frame_bytes = kernel.stack_bytes.unwrap_or(0).max(value(EIATTR_FRAME_SIZE));
    }
}

/// Reads the kernel's own section.
pub fn read_signature(data: &[u8], kernel: &mut Kernel) -> Result<(), Error> {
    for (attribute, words) in records(data)? {
        match (attribute, &words[..]) {
            (EIATTR_MAX_THREADS, &[x, y, z]) => {
                kernel.launch_bound = Some(x.saturating_mul(y).saturating_mul(z));
            }
            (EIATTR_KPARAM_INFO, &[_, place, shape]) => {
                kernel.parameters.push(Parameter { offset: place >> 16, size: shape >> 18 });
            }
            (EIATTR_KPARAM_INFO_V2, &[_, place, shape]) => {
                kernel.parameters.push(Parameter { offset: place >> 16, size: shape & 0xffff });
            }
            _ => {}
        }
    }
    kernel.parameters.sort_by_key(|parameter| parameter.offset);
    Ok(())
}

/// Reads a function's own section.
pub fn count_spills(data: &[u8]) -> Result<usize, Error> {
    let records = records(data)?;
    let annotations = records.iter().filter(|(attribute, _)| *attribute == EIATTR_ANNOTATIONS);
    let annotations = annotations.flat_map(|(_, words)| words.as_chunks().0);
    Ok(annotations.filter(|[kind, _]| *kind == SPILL_REFILL).count())
}
