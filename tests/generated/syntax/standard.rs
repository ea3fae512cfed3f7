//! How each standard spells what both can say. Cases name kinds of data motion as OpenMP does.

#[derive(Clone, Copy, PartialEq)]
pub enum Standard {
    OpenMp,
    OpenAcc,
}

impl Standard {
    pub fn either<T>(self, openmp: T, openacc: T) -> T {
        if self.is_openmp() { openmp } else { openacc }
    }

    pub fn is_openmp(self) -> bool {
        self == Self::OpenMp
    }

    pub fn sentinel(self) -> &'static str {
        self.either("omp", "acc")
    }

    /// The name of `data`, `enter data`, `exit data` or `update`.
    pub fn data(self, words: &str) -> String {
        format!("{}{words}", self.either("target ", ""))
    }

    /// `kind` is a map type, perhaps after modifiers.
    pub fn map(self, kind: &str, items: &str) -> String {
        let name = match kind {
            _ if self.is_openmp() => return format!("map({kind}: {items})"),
            "to" => "copyin",
            "from" => "copyout",
            "tofrom" => "copy",
            "alloc" => "create",
            "release" => "delete",
            "delete" => "finalize delete",
            _ if kind.starts_with("present") => "present",
            _ => panic!("OpenACC has no `{kind}`"),
        };
        format!("{name}({items})")
    }

    /// A clause of `update`, which moves data `to` or `from` the device.
    pub fn motion(self, direction: &str, items: &str) -> String {
        let own = if direction == "to" { "device" } else { "self" };
        format!("{}({items})", self.either(direction, own))
    }

    /// The directive that gives a global a lasting copy on the device.
    pub fn declare(self, name: &str) -> String {
        format!("declare {}({name})", self.either("target", "create"))
    }

    /// The clause that lets the host go on, and the directive that then waits.
    pub fn deferral(self, random: &crate::random::Random) -> (&'static str, &'static str) {
        if self.is_openmp() {
            return ("nowait", "taskwait");
        }
        random.pick(&[("async", "wait"), ("async(1)", "wait(one)"), ("async(one + 1)", "wait")])
    }
}
