//! One run of nvcc.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Session;
use crate::error::{IoContext, Result};
use crate::output::{Artifact, Key};
use crate::project::Architecture;
use crate::toolchain::{DeviceCode, Workplace, process};

const OUTPUT: &str = "output";

/// nvcc puts real paths into shell commands, and splits its arguments at commas. So it
/// runs in a folder away from the user's, on copies with plain names and a link to our headers.
pub struct Job<'a> {
    session: &'a Session<'a>,
    architecture: &'a Architecture,
    command: Command,
    /// Each copy's name, and its original.
    inputs: Vec<(String, PathBuf)>,
    include: PathBuf,
    name: PathBuf,
    /// Stands for the name and the inputs, wherever the tree is.
    place: Key,
    pub key: Key,
}

impl<'a> Job<'a> {
    pub fn new(
        session: &'a Session,
        mut command: Command,
        architecture: &'a Architecture,
        inputs: &[&Artifact],
        name: &Path,
    ) -> Result<Self> {
        let include = session.tools.assets()?.include();
        // Line tables name the headers, and the link will be gone when a debugger looks for them.
        let is_safe =
            process::is_plain(include.as_os_str()) && !include.to_string_lossy().contains(',');
        if is_safe && command.get_args().any(|word| word == "-lineinfo") {
            command.arg("-I").arg(&include);
        }
        let place =
            Key::of(name.as_os_str().as_encoded_bytes()).and(inputs.iter().map(|it| &it.key));
        let copy = |(number, input): (usize, &&Artifact)| {
            let own = input.path.file_name().unwrap_or_default().to_string_lossy();
            let own = own.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
            (if number == 0 { own } else { format!("{number}_{own}") }, input.path.clone())
        };
        let inputs: Vec<_> = inputs.iter().enumerate().map(copy).collect();
        command.args(inputs.iter().map(|(copy, _)| copy));
        command.args(["-Iinclude", "-o", OUTPUT]).env("TMPDIR", ".");
        let headers = Key::of(include.as_os_str().as_encoded_bytes());
        let key = Key::of_command(&command).and([&place, &headers]);
        Ok(Self {
            session,
            architecture,
            command,
            inputs,
            include,
            name: name.to_owned(),
            place,
            key,
        })
    }

    /// The name that the compiler knows it by.
    pub fn first_input(&self) -> &str {
        &self.inputs[0].0
    }

    pub fn run(mut self, output: &Path) -> Result<()> {
        let workplace = self.start()?;
        fs::copy(workplace.path().join(OUTPUT), output).map(drop).context("write", &self.name)
    }

    /// For a command that makes a CUBIN of one CUDA file.
    pub fn run_for_code(mut self) -> Result<DeviceCode> {
        self.command.arg("--keep");
        let workplace = self.start()?;
        let read = |name: &Path| fs::read(workplace.path().join(name)).context("read", name);
        let ptx = Path::new(self.first_input()).with_extension("ptx");
        Ok(DeviceCode { cubin: read(OUTPUT.as_ref())?, ptx: read(&ptx)? })
    }

    fn start(&mut self) -> Result<Workplace> {
        self.session.tools.check_architecture(self.architecture)?;
        let workplace = Workplace::enter(&self.place)?;
        let folder = workplace.path();
        symlink(&self.include, folder.join("include")).context("write in", folder)?;
        for (copy, original) in &self.inputs {
            fs::copy(original, folder.join(copy)).context("write in", folder)?;
        }
        let job = format!("build `{}`", self.name.display());
        process::compile(self.command.current_dir(folder), &job, self.session.terminal)?;
        Ok(workplace)
    }
}
