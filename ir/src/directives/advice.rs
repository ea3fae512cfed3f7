//! What a profile tells the user to write, in OpenMP's words. `names` is a list of variables.

pub const SHARE_LOOPS: &str =
    "write its work as loops under `teams distribute parallel for` or `… parallel do`";
pub const USE_TEAMS: &str = "only `teams distribute` uses the whole GPU; put it on the region's \
    loop, with one region for each loop nest";
pub const USE_THREADS: &str = "put `parallel for` or `parallel do` on the inner loop";
pub const SHARE_MORE: &str = "share out the inner loop too: `collapse` the nest, or put \
    `distribute` on the outer loop and `parallel for` or `parallel do` on the inner";
pub const USE_TEAMS_OR_SHARE_MORE: &str = "only `teams distribute` uses the whole GPU; if the \
    region has it, `collapse` the nest, so that there are more iterations to share";
pub const FIT_TEAMS: &str = "leave out `num_teams`, so that the teams follow the loops";
pub const REORDER: &str = "neighbouring threads should take neighbouring elements: share out \
    the loop over the contiguous index, innermost in a `collapse`, and leave out `schedule`";
pub const SHRINK_PRIVATE: &str = "make private arrays smaller; for a `reduction` of a large \
    array, only update its elements, as in `h[k] += x`";
pub const LIST_MEMBERS: &str =
    "move only the components that change, with `target update`, and not the whole variable";
pub const REDUCE: &str = "use a `reduction` clause in place of `atomic` or `critical`";

pub fn keep_on_device(returns: bool, names: &str) -> String {
    let kind = if returns { "tofrom" } else { "to" };
    format!(
        "put `target data map({kind}: {names})` around the loop or calls that repeat this, with \
         `target update` wherever the host reads or changes the data inside it"
    )
}

pub fn drop_update(direction: &str, names: &str) -> String {
    format!("leave `{names}` out of `update {direction}`, or update it only when it has changed")
}

pub fn drop_always(names: &str) -> String {
    format!("map `{names}` without `always`")
}

/// The map type that is left without some of the copies.
pub fn map_only(sends: bool, returns: bool, at_exit: bool, names: &str) -> String {
    let kind = match (sends, returns) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        (false, false) if at_exit => "release",
        (false, false) => "alloc",
    };
    format!("use `map({kind}: {names})`")
}
