//! Builds the plain translation of a program, to learn whether a difference comes from a shortcut.

use crate::Session;
use crate::error::{Error, Result};
use crate::output::{self, Folder};
use crate::pipeline::compile::{Built, Compilation, Goal, Program};
use crate::pipeline::{messages, mirror, translate};
use crate::project::Group;
use crate::project::loader::Files;

/// It has an output folder of its own inside `folder`, and none of the hand-tuned kernels.
pub fn build(session: &Session, folder: &Folder, group: &Group, goal: Goal) -> Result<Program> {
    let (project, terminal) = (session.project, session.terminal.without_warnings());
    let mut plain = Session::new(project, Files::new(&project.root), terminal);
    plain.switches.optimize = false;
    let out = folder.path().join(output::STATE).join("plain");
    let folder = Folder::open_at(project, &out, terminal)?;
    let mut groups = [translate::one_group(&plain, &folder, group)?];
    groups[0].files.iter_mut().for_each(|file| file.diagnostics.retain(|it| it.is_error()));
    messages::show(&plain, &mut groups[0].files);
    let placed = mirror::write(&plain, &folder, &groups)?;
    folder.sweep(|name, origin| name == origin)?;
    let mut built = Built::default();
    Compilation::new(&plain, &folder, &groups[0], &placed[0]).build(goal, &mut built)?;
    built.program.ok_or(Error::Sources)
}
