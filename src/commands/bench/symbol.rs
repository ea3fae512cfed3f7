//! Names a kernel after its procedure, so that it has the same name under every compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;
use rex_ir::plan::GENERAL_SUFFIX;

/// How clang, GCC and rex name a region's kernel: its procedure, and a number that gives its place.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let forms = [
        r"^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l([0-9]+)(?:_[0-9]+)?$",
        r"^(?:__.+_MOD_)?(.+?)_*\$_omp_fn\$([0-9]+)$",
        // A stage has its own line after its region's.
        r"^(.+)_l(?:[0-9]+_)?([0-9]+)_[0-9a-f]{6}(?:_[0-9]+)?$",
    ];
    forms.into_iter().flat_map(Regex::new).collect()
});

/// A name for each symbol. Where both kernels of a pair are listed, the second is `name, general`.
pub fn names(symbols: &[&str]) -> Vec<String> {
    let regions = Vec::from_iter(BTreeSet::from_iter(symbols.iter().map(|it| first_of_pair(it))));
    let names = BTreeMap::from_iter(regions.iter().copied().zip(numbered(&regions)));
    let name = |symbol: &&str| match first_of_pair(symbol) {
        first if first != *symbol && symbols.contains(&first) => {
            format!("{}, general", names[first])
        }
        first => names[first].clone(),
    };
    symbols.iter().map(name).collect()
}

/// Whether a kernel is worth reporting, given those that a run launched. The first of a pair that
/// never ran stands for both.
pub fn is_relevant(symbol: &str, launched: &BTreeSet<String>) -> bool {
    launched.contains(symbol)
        || (first_of_pair(symbol) == symbol
            && !launched.contains(&format!("{symbol}{GENERAL_SUFFIX}")))
}

/// The symbol itself, unless it is the general one of a pair of rex's kernels.
fn first_of_pair(symbol: &str) -> &str {
    symbol.strip_suffix(GENERAL_SUFFIX).filter(|first| split(first).0 != *first).unwrap_or(symbol)
}

/// The further kernels of a procedure are `name#2` and so on.
fn numbered(symbols: &[&str]) -> Vec<String> {
    let places = Vec::from_iter(symbols.iter().enumerate().map(|(index, symbol)| {
        let (procedure, place) = split(symbol);
        (unqualified(procedure), place, symbol, index)
    }));
    let name = |own: &(String, u64, &&str, usize)| match places
        .iter()
        .filter(|other| other.0 == own.0 && *other < own)
        .count()
    {
        0 => own.0.clone(),
        earlier => format!("{}#{}", own.0, earlier + 1),
    };
    places.iter().map(name).collect()
}

fn split(symbol: &str) -> (&str, u64) {
    let found = FORMS.iter().find_map(|form| form.captures(symbol));
    found.map(|parts| parts.extract()).map_or((symbol, 0), |(_, [procedure, place])| {
        (procedure, place.parse().unwrap_or_default())
    })
}

/// A C++ name without its scopes, template arguments and parameters.
fn unqualified(name: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangled = Symbol::new(name).ok().filter(|_| name.starts_with("_Z"));
    let Some(full) = demangled.and_then(|it| it.demangle(&options).ok()) else {
        return name.to_owned();
    };
    let mut depth = 0;
    let outside_brackets = |character: &char| {
        let before = depth;
        depth += i32::from(*character == '<') - i32::from(*character == '>');
        before == 0 && depth == 0
    };
    let plain: String = full.chars().filter(outside_brackets).collect();
    plain.rsplit("::").next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_compiler_s_symbol_gives_the_procedure() {
        for symbol in [
            "fill_l2_l16_2a38d5",
            "__omp_offloading_fe00_570b3b_fill_l2_l7",
            "__omp_offloading_fe00_570b3b__ZN4GridIdE7fill_l2Ev_l31",
            "__grid_MOD_fill_l2$_omp_fn$0",
            "fill_l2_$_omp_fn$3",
            "_Z7fill_l2IdEvPT_",
            "fill_l2",
        ] {
            assert_eq!(names(&[symbol]), ["fill_l2"], "{symbol}");
        }
    }

    #[test]
    fn a_pair_has_one_name_unless_both_are_listed() {
        let symbols = ["f_l9_00aa11_general", "f_l5_00aa11_general", "f_l5_00aa11", "g_general"];
        assert_eq!(names(&symbols), ["f#2", "f, general", "f", "g_general"]);
    }

    #[test]
    fn a_procedure_s_kernels_are_numbered_by_their_lines() {
        let symbols = ["main_l100_00aa11", "other_l5_123456", "main_l20_ffaa11"];
        assert_eq!(names(&symbols), ["main#2", "other", "main"]);
        let stages = ["f_l7_12_123456", "f_l7_9_123456", "f_l20_123456_2"];
        assert_eq!(names(&stages), ["f#2", "f", "f#3"]);
    }
}
