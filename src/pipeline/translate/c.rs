//! Feeds a C or C++ file to its frontend, as the host compiler preprocesses it.

use rex_c::{Original, Printed, Translation};
use rex_cubin::simulation;
use rex_ir::{Form, Loader};

use super::preprocess::{preprocess, system_headers};
use super::{Linking, Translated};
use crate::Session;
use crate::error::Result;
use crate::output::Key;
use crate::project::{Input, includes};
use crate::toolchain::Assets;

pub fn translate(session: &Session, input: &Input, linking: &Linking) -> Result<Translated> {
    let failed = |error| Ok(Translated::new(input, vec![error]));
    let file = match super::load(session, input) {
        Ok(file) => file,
        Err(error) => return failed(error),
    };
    let flags = session.tools.flags(input)?;
    let root = &session.project.root;
    let arguments = flags.arguments();

    let preprocessed = match preprocess(session, input, file, &arguments)? {
        Ok(text) => text,
        Err(error) => return failed(error),
    };

    let (environment, unseen) = (Key::of(&preprocessed), system_headers(&preprocessed, root));
    let mut options = rex_c::Options {
        followed: flags.dialect.followed,
        libclang: session.tools.llvm.libclang()?,
        language: input.language,
        arguments,
        preprocessed,
        directory: root.clone(),
        device_roots: linking.roots.clone(),
        export_declared: linking.export_declared,
        summarised: linking.summarised.clone(),
        footprints: linking.callees.footprints.clone(),
        describes_host: linking.describes_host,
        offers_team_forms: session.switches.lowering().optimize,
        team_exports: linking.team_exports.clone(),
    };
    let finish = |options: &rex_c::Options, mut read: Translation, original: Option<&Original>| {
        let traits = rex_lowering::traits(&read.unit.host_flow, &input.path.to_string_lossy());
        if linking.only_traits {
            let mut file = Translated { traits, ..Translated::new(input, read.diagnostics) };
            file.promises.footprints = rex_lowering::footprints(&read.unit.host_flow);
            return (file, false);
        }
        let has_offers = read.unit.procedures.iter().any(|it| it.form != Form::Plain);
        read.unit.imports_are_plain = linking.imports_are_plain;
        read.unit.team_exports = linking.team_exports.clone();
        read.unit.host_flow.imported = linking.summaries.clone();
        read.unit.host_flow.conducts = linking.callees.conducts.clone();
        let mut translated = Translated::from_unit(session, input, read.unit, read.diagnostics);
        let cuda = translated.generated.as_ref().and_then(|generated| generated.cuda.as_ref());
        if let Some((original, cuda)) = original.zip(cuda) {
            let refusals = original.check(Printed {
                text: &cuda.text,
                origins: &cuda.origins,
                headers: &Assets::headers(),
                prelude: simulation::PRELUDE_NAME,
                standard: flags.device_standard(),
            });
            refusals.into_iter().for_each(|error| translated.refuse_device_code(error));
        }
        let mut names = includes::names(&options.preprocessed);
        names.extend(includes::forced(input));
        for id in read.includes.iter().chain([&file]) {
            names.extend(includes::tested(&session.files.sources().get(*id).text));
        }
        (translated.census.passed_over, translated.census.left_out) = (read.openacc, read.openacc);
        let translated = Translated {
            includes: read.includes,
            may_define: read.may_define,
            calls: read.calls,
            traits,
            linking: linking.clone(),
            environment: environment.clone(),
            unseen: unseen.clone(),
            ..translated.looked_for(names)
        };
        (translated, has_offers)
    };
    loop {
        match rex_c::translate(file, &options, &session.files, |read, original| {
            finish(&options, read, original)
        }) {
            // Text that cannot move to a team form may still run on one thread.
            Ok((translated, true)) if translated.has_errors() && options.offers_team_forms => {
                options.offers_team_forms = false
            }
            outcome => return outcome.map(|it| it.0).or_else(failed),
        }
    }
}
