//! What a profile, a report or a diagnostic tells the user, in the words of each standard. `names`
//! is a list of variables.

use super::Standard;

pub struct Advice {
    pub share_loops: &'static str,
    pub use_teams: &'static str,
    pub use_threads: &'static str,
    pub share_more: &'static str,
    pub use_teams_or_share_more: &'static str,
    pub fit_teams: &'static str,
    pub reorder: &'static str,
    pub list_members: &'static str,
    pub reduce: &'static str,
    /// For a loop that one thread runs, if its iterations are independent.
    pub share_out: &'static str,
    /// The same, for a loop whose body the analysis does not follow.
    pub give_threads: &'static str,
    /// The same, for a loop that seems to have a dependence.
    pub promise: &'static str,
    /// The clause that asks for every variable to be listed.
    pub list_all: &'static str,
    /// What the blocks of a launch are called.
    pub teams: &'static str,
}

pub const SHRINK_PRIVATE: &str = "make private arrays smaller; for a `reduction` of a large \
    array, only update its elements, as in `h[k] += x`";

const OPENMP: Advice = Advice {
    share_loops: "write its work as loops under `teams distribute parallel for` or `… parallel do`",
    use_teams: "only `teams distribute` uses the whole GPU; put it on the region's loop, with one \
        region for each loop nest",
    use_threads: "put `parallel for` or `parallel do` on the inner loop",
    share_more: "share out the inner loop too: `collapse` the nest, or put `distribute` on the \
        outer loop and `parallel for` or `parallel do` on the inner",
    use_teams_or_share_more: "only `teams distribute` uses the whole GPU; if the region has it, \
        `collapse` the nest, so that there are more iterations to share",
    fit_teams: "leave out `num_teams`, so that the teams follow the loops",
    reorder: "neighbouring threads should take neighbouring elements: share out the loop over the \
        contiguous index, innermost in a `collapse`, and leave out `schedule`",
    list_members: "move only the components that change, with `target update`, and not the whole \
        variable",
    reduce: "use a `reduction` clause in place of `atomic` or `critical`",
    share_out: "put it under `target teams loop`",
    give_threads: "give that loop `parallel do` or `parallel for` under `teams distribute`",
    promise: "give that loop a `loop` directive",
    list_all: "defaultmap(none)",
    teams: "teams",
};

const OPENACC: Advice = Advice {
    share_loops: "write its work as loops under `parallel loop`, or in `kernels` mark them `loop \
        independent`",
    use_teams: "only a `gang` loop uses the whole GPU; put `parallel loop` on the region's outer \
        loop, with no `num_gangs(1)`",
    use_threads: "put `loop vector` on the inner loop",
    share_more: "share out the inner loop too: `collapse` the nest, or put `loop gang` on the \
        outer loop and `loop vector` on the inner",
    use_teams_or_share_more: "only a `gang` loop uses the whole GPU; if the region has one, \
        `collapse` the nest, so that there are more iterations to share",
    fit_teams: "leave out `num_gangs`, so that the gangs follow the loops",
    reorder: "neighbouring threads should take neighbouring elements: put `vector` on the loop \
        over the contiguous index, or make that loop innermost in a `collapse`",
    list_members: "move only the components that change, with `update`, and not the whole variable",
    reduce: "use a `reduction` clause in place of `atomic`",
    share_out: "give it `loop independent gang vector`",
    give_threads: "give that loop `loop independent vector`",
    promise: "give that loop `loop independent`, with what each needs for itself in `private` or \
        `reduction`",
    list_all: "default(none)",
    teams: "gangs",
};

pub fn of(standard: Standard) -> &'static Advice {
    match standard {
        Standard::OpenMp => &OPENMP,
        Standard::OpenAcc => &OPENACC,
    }
}

/// What a standard calls the kind and the modifiers of a [`crate::print::Moved`] in a construct.
pub fn transfer<'a>(
    standard: Standard,
    construct: &str,
    map_type: &'a str,
    modifiers: &'a [String],
) -> (&'a str, Vec<&'a str>) {
    let mut modifiers = Vec::from_iter(modifiers.iter().map(String::as_str));
    let is_update = construct == "update";
    let mut take = |word| modifiers.extract_if(.., |it| *it == word).count() > 0;
    let name = match (standard, map_type) {
        (Standard::OpenAcc, "alloc" | "lookup") if take("present") => "present",
        (Standard::OpenAcc, "alloc") if take("if_present") => "no_create",
        (Standard::OpenAcc, _) if is_update && take("present") => motion(standard, map_type, true),
        _ => motion(standard, map_type, is_update),
    };
    (name, modifiers)
}

fn motion(standard: Standard, map_type: &str, is_update: bool) -> &str {
    match (standard, map_type) {
        (Standard::OpenMp, _) => map_type,
        (_, "to") if is_update => "device",
        (_, "from") if is_update => "self",
        (_, "to") => "copyin",
        (_, "from") => "copyout",
        (_, "tofrom") => "copy",
        (_, "alloc") => "create",
        (_, "release") => "delete",
        _ => map_type,
    }
}

fn clause(standard: Standard, map_type: &str, names: &str) -> String {
    match standard {
        Standard::OpenMp => format!("map({map_type}: {names})"),
        Standard::OpenAcc => format!("{}({names})", motion(standard, map_type, false)),
    }
}

pub fn keep_on_device(standard: Standard, returns: bool, names: &str) -> String {
    let clause = clause(standard, if returns { "tofrom" } else { "to" }, names);
    let start = if standard == Standard::OpenMp { "target " } else { "" };
    format!(
        "put `{start}data {clause}` around the loop or calls that repeat this, with \
         `{start}update` wherever the host reads or changes the data inside it"
    )
}

pub fn drop_update(standard: Standard, to_host: bool, names: &str) -> String {
    let direction = motion(standard, if to_host { "from" } else { "to" }, true);
    format!("leave `{names}` out of `update {direction}`, or update it only when it has changed")
}

/// For a scalar whose new value stays on the device.
pub fn keep_result(standard: Standard, name: &str) -> String {
    let clause = clause(standard, "tofrom", name);
    let older = match standard {
        Standard::OpenMp => {
            "; for a code that was written for OpenMP 4.0, set `openmp-version = \"4.0\"`"
        }
        Standard::OpenAcc => "",
    };
    format!("add `{clause}`, or `private({name})` if the value is not needed{older}")
}

pub fn drop_always(names: &str) -> String {
    format!("map `{names}` without `always`")
}

/// The clause that is left without some of the copies.
pub fn map_only(
    standard: Standard,
    [sends, returns]: [bool; 2],
    at_exit: bool,
    names: &str,
) -> String {
    let kind = match (sends, returns) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        (false, false) if at_exit => "release",
        (false, false) => "alloc",
    };
    format!("use `{}`", clause(standard, kind, names))
}
