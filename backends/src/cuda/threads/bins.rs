//! Array reductions that have bins in the place of private copies.

use rex_ir::plan::{Among, Copies, PrivateCopy, Reduction};
use rex_ir::{SymbolId, Type};

use crate::cuda::Printer;
use crate::writer::{SOFT, call};

fn binned(copies: &Copies) -> impl Iterator<Item = (&PrivateCopy, &Reduction, u64)> {
    copies.copies.iter().filter_map(|copy| {
        let reduction = copy.reduction.as_ref()?;
        Some((copy, reduction, reduction.bins?))
    })
}

impl Printer<'_> {
    /// Until [`Self::finish_bins`], each element of these arrays is named through its bins.
    pub fn declare_bins(&mut self, copies: &Copies) {
        let mut sums = Vec::new();
        for (copy, reduction, bytes) in binned(copies) {
            let (id, name) = (copy.symbol, self.name(copy.symbol));
            let [room, bins] = ["room", "bins"].map(|it| self.derived_name(id, it));
            let original = match &reduction.stretch {
                Some(stretch) => self.span(&name, stretch),
                None => format!("rex::elements({name})"),
            };
            let is_league = reduction.among == Among::League;
            let team = if is_league { "rex::Team::block<3>()" } else { "rex_team" };
            let has_scratch = is_league && reduction.is_real_sum(self.unit);
            let arguments =
                [team, &original, &room].into_iter().chain(has_scratch.then_some("&rex_league"));
            let make = format!("rex::bins<{}>", self.combiner_name(&reduction.combiner));
            self.line(format!("__shared__ rex::BinRoom<{}> {room};", bytes.max(8)));
            self.line(format!("const auto {bins} ={SOFT}{};", call(&make, arguments)));
            if matches!(&self.unit[id].ty, Type::Array(_)) {
                let original = self.derived_name(id, "original");
                self.line(format!("auto &{original} = {name};"));
                self.line(format!("const auto {name} = {original}.like({original}.data);"));
            }
            sums.extend(has_scratch.then_some(bins));
            self.function.bins.insert(id);
        }
        if !sums.is_empty() {
            self.open("if (rex_ending)");
            sums.iter().for_each(|bins| self.line(format!("{bins}.end();")));
            self.line("return;");
            self.close();
        }
    }

    pub fn finish_bins(&mut self, copies: &Copies) {
        for (copy, ..) in binned(copies) {
            self.line(format!("{}.finish();", self.derived_name(copy.symbol, "bins")));
            self.function.bins.remove(&copy.symbol);
        }
    }

    /// An element of an array, which may have bins.
    pub fn through_bins(&self, array: Option<SymbolId>, element: String) -> String {
        match array.filter(|id| self.function.bins.contains(id)) {
            Some(id) => format!("{}({element})", self.derived_name(id, "bins")),
            None => element,
        }
    }
}
