//! The host bytes that a list item stands for.

use std::cell::LazyCell;
use std::ops::Range;

/// Equal runs of bytes, repeated along any number of dimensions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Storage {
    /// The lowest address.
    pub begin: usize,
    /// The size of one element. A run is a whole number of them.
    pub element: usize,
    run: usize,
    /// Count and stride of each dimension that leaves gaps.
    #[expect(clippy::box_collection, reason = "contiguous storage is the rule, and stays small")]
    repeats: Option<Box<Vec<(usize, usize)>>>,
}

/// # Safety
/// The bytes can be read, and do not change while the slice is used.
pub unsafe fn host_bytes<'a>(span: Range<usize>) -> &'a [u8] {
    if span.is_empty() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(span.start as *const u8, span.len()) }
}

impl Storage {
    pub fn new(begin: usize, bytes: usize) -> Self {
        let bytes = if begin == 0 { 0 } else { bytes };
        Self { begin, element: bytes, run: bytes, repeats: None }
    }

    /// Adds an outer dimension: `count` copies, `stride` bytes apart.
    #[inline]
    pub fn repeat(&mut self, count: i64, stride: i64) {
        if count <= 0 || self.run == 0 {
            (self.run, self.repeats) = (0, None);
            return;
        }
        if count == 1 {
            return;
        }
        if stride < 0 {
            self.begin = self.begin.wrapping_add_signed(((count - 1) * stride) as isize);
        }
        let (count, stride) = (count as usize, stride.unsigned_abs() as usize);
        if self.repeats.is_none() && stride == self.run {
            self.run *= count;
        } else {
            self.repeat_with_gaps(count, stride);
        }
    }

    #[cold]
    fn repeat_with_gaps(&mut self, count: usize, stride: usize) {
        let repeats = self.repeats.get_or_insert_default();
        match repeats.last_mut() {
            Some((inner, step)) if stride == *inner * *step => *inner *= count,
            _ => repeats.push((count, stride)),
        }
    }

    fn repeats(&self) -> &[(usize, usize)] {
        self.repeats.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Its bytes, unless it has gaps.
    pub fn whole(&self) -> Option<Range<usize>> {
        self.repeats.is_none().then(|| self.begin..self.begin + self.run)
    }

    pub fn is_empty(&self) -> bool {
        self.run == 0
    }

    pub fn run_count(&self) -> usize {
        self.repeats().iter().map(|(count, _)| count).product()
    }

    /// The bytes that it holds, without gaps.
    pub fn bytes(&self) -> usize {
        self.run * self.run_count()
    }

    /// From its first byte to its last, with gaps.
    pub fn span(&self) -> Range<usize> {
        #[cold]
        fn last(repeats: &[(usize, usize)]) -> usize {
            repeats.iter().map(|(count, stride)| (count - 1) * stride).sum()
        }
        self.begin..self.begin + self.run + self.repeats.as_ref().map_or(0, |it| last(it))
    }

    fn run_at(&self, mut index: usize) -> Range<usize> {
        let mut begin = self.begin;
        for (count, stride) in self.repeats() {
            begin += index % count * stride;
            index /= count;
        }
        begin..begin + self.run
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        (0..if self.is_empty() { 0 } else { self.run_count() }).map(|index| self.run_at(index))
    }

    /// The address of one of its [`Self::elements`].
    pub fn nth(&self, number: usize) -> Option<usize> {
        let offset = number.checked_mul(self.element).filter(|&it| it < self.bytes())?;
        Some(self.run_at(offset / self.run).start + offset % self.run)
    }

    /// The address of each element.
    pub fn elements(&self) -> impl Iterator<Item = usize> {
        self.runs().flat_map(|run| run.step_by(self.element.max(1)))
    }
}

/// Sorts some spans, and joins those that touch.
pub fn join(spans: &mut Vec<Range<usize>>) {
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        kept.end = if joins { kept.end.max(next.end) } else { kept.end };
        joins
    });
}

/// Tells whether an address lies in one of many spans, which it sorts when it is first asked.
pub fn coverage(spans: impl Iterator<Item = Range<usize>>) -> impl Fn(usize) -> bool {
    let joined = LazyCell::new(|| {
        let mut spans = Vec::from_iter(spans);
        join(&mut spans);
        spans
    });
    move |address| {
        let next = joined.get(joined.partition_point(|span| span.end <= address));
        next.is_some_and(|span| span.start <= address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(begin: usize, element: usize, dimensions: &[(i64, i64)]) -> Storage {
        let mut storage = Storage::new(begin, element);
        dimensions.iter().for_each(|&(count, stride)| storage.repeat(count, stride));
        storage
    }

    #[test]
    fn whole_columns_are_one_run() {
        let storage = array(1000, 8, &[(4, 8), (3, 32), (1, 960)]);
        assert_eq!((storage.run_count(), storage.span()), (1, 1000..1096));
        assert_eq!(storage.elements().count(), 12);
    }

    #[test]
    fn parts_of_columns_leave_gaps() {
        let storage = array(1000, 8, &[(2, 8), (3, 32)]);
        assert_eq!(storage.runs().collect::<Vec<_>>(), [1000..1016, 1032..1048, 1064..1080]);
        assert_eq!((storage.bytes(), storage.span()), (48, 1000..1080));
        assert!((0..).map_while(|number| storage.nth(number)).eq(storage.elements()));
    }

    #[test]
    fn spans_cover_their_own_bytes_in_any_order() {
        let covers = coverage([7..9, 1..5, 6..6, 2..3].into_iter());
        assert!((0..10).filter(|&address| covers(address)).eq([1, 2, 3, 4, 7, 8]));
    }

    #[test]
    fn a_reversed_array_starts_at_its_last_element() {
        assert_eq!(array(1000, 4, &[(5, -4)]).span(), 984..1004);
    }

    #[test]
    fn an_empty_dimension_or_a_null_address_holds_nothing() {
        assert_eq!(array(1000, 4, &[(2, 8), (0, 64), (5, 128)]).runs().count(), 0);
        assert!(array(0, 4, &[(5, 4)]).is_empty());
    }
}
