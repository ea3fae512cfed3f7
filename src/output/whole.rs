//! Files outside the output folder. Each is whole or as it was, whatever happens to the run.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{IoContext, Result};

/// Fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || Ok(beside(path, bytes)?.persist_noclobber(path).map(drop)?);
    write().context("create", path)
}

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || Ok(beside(path, bytes)?.persist(path).map(drop)?);
    write().context("write", path)
}

/// It gets the permissions of any new file, which a temporary one would not.
fn beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let mut fresh = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    fresh.as_file_mut().write_all(bytes)?;
    Ok(fresh)
}
