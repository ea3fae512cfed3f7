//! What rex says of a table that it cannot use as it stands.

use rex_ir::{Code, Diagnostic, Sources, Warning};

use super::kernel::Kernel;
use super::{Entry, table};

/// Why a region cannot be launched as its table says.
pub enum Breach {
    Launch(&'static str),
    /// The name of a list in `[kernel.premises]`, and an entry of it.
    Premise(&'static str, String),
}

impl Entry<'_> {
    /// The table's kernel is not where it says.
    pub(super) fn lost(&self, kernels: &[Kernel]) -> Diagnostic {
        let (procedure, number) = (&self.table.procedure, self.table.number());
        match kernels.iter().find(|kernel| self.table.fits(kernel)) {
            Some(kernel) => {
                let message =
                    format!("the tuned kernel is no longer number {number} of `{procedure}`");
                let Kernel { procedure, number, span, .. } = kernel;
                Diagnostic::error(Code::Tuned, self.span, message)
                    .label(*span, "this region has its fingerprint")
                    .help(format!("set `procedure = {procedure:?}` and `number = {number}`"))
            }
            None => {
                let file = self.table.file.display();
                let message = format!("`{file}` has no kernel number {number} in `{procedure}`");
                Diagnostic::error(Code::Tuned, self.span, message)
                    .help("correct or remove this table; `rex dump regions` lists the kernels")
            }
        }
    }

    /// The table's fingerprint is not that of the kernel that it names.
    pub(super) fn changed(&self, kernel: &Kernel, sources: &Sources) -> Diagnostic {
        let name = &sources.get(self.replacement).name;
        let subject = if self.table.launch.is_some() { "region" } else { "region's kernel" };
        let message = format!("this {subject} has changed since `{name}` was tuned");
        Diagnostic::error(Code::Tuned, kernel.span, message).label(self.span, self.label())
    }

    pub(super) fn label(&self) -> &'static str {
        match self.table.launch {
            Some(_) => "its table",
            None => "this table records no launch, so a new release of rex may be the cause",
        }
    }

    /// Adds the way to bring a replacement and its table up to date.
    pub(super) fn with_renewal(
        &self,
        error: Diagnostic,
        kernel: &Kernel,
        sources: &Sources,
    ) -> Diagnostic {
        let is_launched_alike = self.table.launch.as_ref() == Some(&kernel.contract)
            && self.table.premises == kernel.premises;
        let last = match is_launched_alike {
            true => format!("set `{}`", table::fingerprint_setting(kernel)),
            false => "take the table that it prints, with your file as the `replacement`".into(),
        };
        let help = format!(
            "{}`rex tune {}:{} NEW.cu` writes the kernel as it is now. Carry the change over, then {last}",
            error.help.as_ref().map(|help| format!("{help}\n")).unwrap_or_default(),
            sources.get(kernel.span.file).name,
            sources.line(kernel.span),
        );
        error.help(help)
    }

    pub(super) fn breached(
        &self,
        breach: Breach,
        kernel: &Kernel,
        sources: &Sources,
    ) -> Diagnostic {
        let name = &sources.get(self.replacement).name;
        let error = |message| {
            Diagnostic::error(Code::Tuned, kernel.span, message).label(self.span, "its table")
        };
        let error = match breach {
            Breach::Launch(reason) => {
                error(format!("`{name}` no longer fits this region: {reason}"))
            }
            Breach::Premise(list, entry) => error(format!(
                "`{name}` takes `{entry}` to be {list}, which rex can no longer prove"
            ))
            .help(format!(
                "if your kernel is right as it is, remove it from `{list}` in the table. If not,"
            )),
        };
        self.with_renewal(error, kernel, sources)
    }

    pub(super) fn passed_over(&self, kernel: &Kernel) -> Diagnostic {
        let message = "the plain translation does without this region's tuned kernel";
        Diagnostic::warning(Warning::UnusedTunedKernel, kernel.span, message)
            .label(self.span, "this table is for another kernel")
    }

    /// The table fits, and has no `launch`.
    pub(super) fn unrecorded(&self, kernel: &Kernel) -> Diagnostic {
        let message = "this table records no launch, so a new release of rex may invalidate it";
        let ending = table::ending(kernel);
        let help = format!("remove its `fingerprint`, and end it with:\n\n{}", ending.trim_end());
        Diagnostic::warning(Warning::UnrecordedLaunch, self.span, message).help(help)
    }
}
