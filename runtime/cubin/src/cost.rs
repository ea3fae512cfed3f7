//! What each kernel of a program costs in machine code, whichever compiler made it.

use object::{Object, ObjectSection, ObjectSymbol, SymbolIndex};

use crate::calls::Calls;
use crate::{Cubin, Elf, Error, INSTRUCTION_BYTES, Kernel, info};

/// How an unconditional `NOP` starts. These fill a function up to its alignment.
const NOP: [u8; 2] = 0x7918_u16.to_le_bytes();

/// Instructions and spills include those of the functions that the kernel calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cost {
    pub kernel: Kernel,
    pub instructions: usize,
    /// The instructions that spill a register to the stack, or refill it.
    pub spills: usize,
}

/// The kernels of each uncompressed CUBIN for this architecture that is embedded in `program`.
pub fn embedded(program: &[u8], architecture: u32) -> Vec<Cost> {
    let starts =
        (0..program.len()).map(|at| &program[at..]).filter(|it| it.starts_with(b"\x7fELF"));
    let cubins = starts.filter_map(|rest| rest.get(..crate::length(rest).ok()?));
    // The copy is aligned, as reading an ELF file needs.
    cubins.flat_map(|cubin| costs(&Vec::from(cubin), architecture)).flatten().collect()
}

fn costs(bytes: &[u8], architecture: u32) -> Result<Vec<Cost>, Error> {
    let (cubin, file) = (Cubin::parse(bytes)?, Elf::parse(bytes)?);
    let data = |name: &str| file.section_by_name(name).map_or(Ok(&[][..]), |it| it.data());
    let calls = Calls::read(&file, architecture)?;
    let mut costs = Vec::new();
    for kernel in cubin.kernels.into_iter().filter(|_| cubin.architecture == architecture) {
        let root = file.symbol_by_name(&kernel.name).ok_or(Error::NotCubin)?.index().0;
        let mut cost = Cost { kernel, instructions: 0, spills: 0 };
        // A function that was not compiled apart lies in its caller's section, and has none.
        for symbol in calls.callees(root).into_iter().chain([root]) {
            let Ok(symbol) = file.symbol_by_index(SymbolIndex(symbol)) else { continue };
            cost.instructions += instructions(data(&format!(".text.{}", symbol.name()?))?);
            cost.spills += info::count_spills(data(&format!(".nv.info.{}", symbol.name()?))?)?;
        }
        costs.push(cost);
    }
    Ok(costs)
}

fn instructions(code: &[u8]) -> usize {
    let all = code.as_chunks::<INSTRUCTION_BYTES>().0;
    all.iter().rposition(|it| !it.starts_with(&NOP)).map_or(0, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_padding_at_the_end_is_left_out() {
        let instruction = |start: [u8; 2]| [&start[..], &[0; 14]].concat();
        let code = [[1, 2], NOP, [3, 4], NOP, NOP].map(instruction).concat();
        assert_eq!(instructions(&code), 3);
    }

    #[test]
    fn bytes_that_only_start_like_a_cubin_are_passed_over() {
        assert_eq!(embedded(b"text \x7fELF\x02\x01\x01 and \x7fELF", 90), []);
    }
}
