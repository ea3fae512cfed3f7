//! Timing whole commands.

use std::path::Path;
use std::process::{Command, Stdio};

const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
pub struct Cost {
    /// Of processor time, with that of the tools that it runs.
    pub seconds: f64,
    /// The seconds on the clock.
    pub elapsed: f64,
    pub kilobytes: u64,
}

/// The least time and the most memory of each. They take turns, so that a slow spell of the machine
/// does not fall on one alone.
pub fn best<const N: usize>(runs: [&dyn Fn() -> Cost; N]) -> [Cost; N] {
    let mut costs = [Cost { seconds: f64::INFINITY, elapsed: f64::INFINITY, kilobytes: 0 }; N];
    for _ in 0..ROUNDS {
        for (cost, run) in costs.iter_mut().zip(runs) {
            let new = run();
            cost.seconds = cost.seconds.min(new.seconds);
            cost.elapsed = cost.elapsed.min(new.elapsed);
            cost.kilobytes = cost.kilobytes.max(new.kilobytes);
        }
    }
    costs
}

/// Runs a command under GNU time, which knows its processor time and its peak memory.
pub fn measure(folder: &Path, add_command: impl FnOnce(&mut Command) -> &mut Command) -> Cost {
    let mut time = Command::new("time");
    add_command(time.current_dir(folder).args(["-f", "%U %S %e %M"]).stdout(Stdio::null()));
    let output = time.output().expect("GNU time is not installed");
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{text}");
    let figures = text.lines().last().unwrap().split(' ').map(|it| it.parse().unwrap());
    let [user, system, elapsed, kilobytes]: [f64; 4] = Vec::from_iter(figures).try_into().unwrap();
    Cost { seconds: user + system, elapsed, kilobytes: kilobytes as u64 }
}
