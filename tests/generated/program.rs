//! The text of a program: shared declarations, and two files of procedures.

use crate::syntax::Standard;

/// A procedure of the main file may call one of the other file.
#[derive(Clone, Copy, PartialEq)]
pub enum File {
    Main,
    Other,
}

#[derive(Default)]
pub struct Parts {
    /// Types, and the declarations that both files need.
    pub shared: String,
    pub main: String,
    pub other: String,
}

impl Parts {
    pub fn file(&mut self, file: File) -> &mut String {
        match file {
            File::Main => &mut self.main,
            File::Other => &mut self.other,
        }
    }
}

/// Makes a case of each seed, and a program of some cases.
pub trait Generator {
    fn name(&self) -> &'static str;
    fn case(&self, seed: u64) -> Parts;
    fn files(&self, parts: &Parts, seeds: &[u64]) -> Vec<(&'static str, String)>;
    fn comment(&self, text: &str) -> String;

    fn standard(&self) -> Standard {
        Standard::OpenMp
    }

    /// Whether some seeds give code that rex has no way to translate.
    fn may_be_refused(&self) -> bool {
        false
    }

    /// If not, its programs can tell a device's copies from the host's. The plain translation, on
    /// libomptarget if that can run it, then takes the place of serial execution.
    fn has_serial_meaning(&self) -> bool {
        true
    }
}

/// Stands in a comment before each piece of a case, and is followed by its seed.
const MARK: &str = "seed ";

/// A program whose argument is the first seed to run. After each region, it prints a line that
/// starts with the seed and the region's number.
pub struct Program {
    /// Names and texts, in the order of compilation.
    pub files: Vec<(&'static str, String)>,
}

impl Program {
    pub fn new(generator: &dyn Generator, seeds: &[u64]) -> Self {
        let mut all = Parts::default();
        for &seed in seeds {
            let own = generator.case(seed);
            let mark = generator.comment(&format!("{MARK}{seed}"));
            all.shared += &(mark.clone() + &own.shared);
            all.main += &(mark.clone() + &own.main);
            all.other += &(mark + &own.other);
        }
        Self { files: generator.files(&all, seeds) }
    }

    /// The case that a line belongs to.
    pub fn seed_at(&self, file: &str, line: usize) -> Option<u64> {
        let (_, text) = self.files.iter().find(|(name, _)| *name == file)?;
        text.lines().take(line).filter_map(|line| line.split_once(MARK)?.1.parse().ok()).last()
    }
}
