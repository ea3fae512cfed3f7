//! Folders for nvcc to run in.
//!
//! It names a file's internal symbols after the file's real path. The same job therefore gets the same
//! folder, from any tree and in any run, and gives the same CUBIN.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::output::Key;

/// An empty folder, which is this job's until it is dropped.
pub struct Workplace {
    path: PathBuf,
    _lock: File,
}

impl Workplace {
    pub fn enter(job: &Key) -> Result<Self> {
        // What is locked can never be removed, so jobs share a bounded number of parents.
        let parent = super::cache()?.join("nvcc").join(&job.as_str()[..3]);
        let path = parent.join(job.as_str());
        let claim = || {
            fs::create_dir_all(&parent)?;
            let lock = File::options().create(true).append(true).open(parent.join("lock"))?;
            lock.lock()?;
            if path.exists() {
                fs::remove_dir_all(&path)?;
            }
            fs::create_dir(&path).map(|()| lock)
        };
        Ok(Self { _lock: claim().context("create", &path)?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
