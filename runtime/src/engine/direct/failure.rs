//! Names the kernels that may have caused an error, which the driver reports only at a later call.

use crate::engine::cuda::Error;
use crate::engine::target::Target;
use crate::report::stop;

const MOST_NAMED: usize = 20;

/// The kernels that have been queued since all streams were last empty.
#[derive(Default)]
pub struct Recent {
    /// By kernel: its name with the place of its first launch, and its launches.
    kernels: Vec<(String, u64)>,
    /// Those with launches, in the order of the first.
    order: Vec<usize>,
}

impl Recent {
    pub fn name(&mut self, kernel: usize, description: String) {
        self.kernels.resize(self.kernels.len().max(kernel + 1), Default::default());
        self.kernels[kernel].0 = description;
    }

    /// The kernel has been named.
    #[inline(always)]
    pub fn add(&mut self, kernel: usize) {
        let launches = &mut self.kernels[kernel].1;
        *launches += 1;
        if *launches == 1 {
            self.order.push(kernel);
        }
    }

    pub fn clear(&mut self) {
        self.order.drain(..).for_each(|kernel| self.kernels[kernel].1 = 0);
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    fn launches(&self) -> u64 {
        self.order.iter().map(|&kernel| self.kernels[kernel].1).sum()
    }

    pub fn summary(&self) -> String {
        match self.launches() {
            0 => String::new(),
            1 => ", after 1 launch".into(),
            count => format!(", after {count} launches"),
        }
    }

    fn suspects(&self) -> String {
        let line = |&kernel: &usize| match &self.kernels[kernel] {
            (description, 1) => format!("\nrex:   {description}"),
            (description, launches) => format!("\nrex:   {description}, {launches} times"),
        };
        let lines: String = self.order.iter().take(MOST_NAMED).map(line).collect();
        let more = match self.order.len().saturating_sub(MOST_NAMED) {
            0 => String::new(),
            more => format!("\nrex:   and {more} more"),
        };
        match self.launches() {
            0 => String::new(),
            1 => format!(", in this kernel:{lines}"),
            _ => format!(
                ", in one of the kernels queued since the last wait:{lines}{more}\n\
                 rex: REX_SYNC=1 waits after each kernel, and so shows which"
            ),
        }
    }

    #[cold]
    pub fn fail(&self, target: Target, error: Error) -> ! {
        let (place, device) = (target.site.prefix(), target.number);
        stop(format_args!("{place}device {device} failed ({error}){}", self.suspects()))
    }
}

#[test]
fn each_kernel_since_the_last_wait_is_named_once() {
    let mut recent = Recent::default();
    (0..3).for_each(|kernel| recent.name(kernel, format!("k{kernel}")));
    recent.add(0);
    assert_eq!(recent.suspects(), ", in this kernel:\nrex:   k0");
    recent.clear();
    [2, 1, 2].into_iter().for_each(|kernel| recent.add(kernel));
    assert!(recent.suspects().contains("wait:\nrex:   k2, 2 times\nrex:   k1\nrex: REX_SYNC=1"));
}
