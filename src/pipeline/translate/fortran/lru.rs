//! Keeps the syntax trees that were used last, so that memory does not grow with the program.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Values by their indices. Each has a weight, and together they stay within a budget.
pub struct LruCache<T> {
    budget: usize,
    state: Mutex<State<T>>,
}

struct State<T> {
    items: HashMap<usize, Item<T>>,
    weight: usize,
    clock: u64,
}

struct Item<T> {
    value: Arc<T>,
    weight: usize,
    used: u64,
}

impl<T> LruCache<T> {
    pub fn new(budget: usize) -> Self {
        Self { budget, state: Mutex::new(State { items: HashMap::new(), weight: 0, clock: 0 }) }
    }

    /// Keeps a value if there is room. Values are wanted in the order in which they are offered, so
    /// making room would only lose those that are wanted first. One that has not been used yet is the
    /// last to go.
    pub fn offer(&self, index: usize, value: T, weight: usize) {
        let mut state = self.state();
        if state.weight + weight <= self.budget {
            state.insert(index, Item { value: Arc::new(value), weight, used: u64::MAX });
        }
    }

    /// The value that is kept, or else the one that `make` gives with its weight.
    pub fn get(&self, index: usize, make: impl FnOnce() -> (T, usize)) -> Arc<T> {
        if let Some(value) = self.state().touch(index) {
            return value;
        }
        let (value, weight) = make();
        let value = Arc::new(value);
        // These are dropped after the lock is released.
        let mut evicted = Vec::new();
        let mut state = self.state();
        while state.weight + weight > self.budget
            && let Some((&oldest, _)) = state.items.iter().min_by_key(|(_, item)| item.used)
        {
            evicted.push(state.remove(oldest));
        }
        let used = state.clock;
        state.insert(index, Item { value: Arc::clone(&value), weight, used });
        value
    }

    pub fn remove(&self, index: usize) -> Option<Arc<T>> {
        self.state().remove(index)
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> State<T> {
    fn touch(&mut self, index: usize) -> Option<Arc<T>> {
        self.clock += 1;
        let item = self.items.get_mut(&index)?;
        item.used = self.clock;
        Some(Arc::clone(&item.value))
    }

    fn insert(&mut self, index: usize, item: Item<T>) {
        self.remove(index);
        self.weight += item.weight;
        self.items.insert(index, item);
    }

    fn remove(&mut self, index: usize) -> Option<Arc<T>> {
        let item = self.items.remove(&index)?;
        self.weight -= item.weight;
        Some(item.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_makes_room() {
        let cache = LruCache::new(3);
        (0..4).for_each(|index| cache.offer(index, "offered", 1));
        let get = |index| *cache.get(index, || ("made", 1));
        assert_eq!([0, 1, 0].map(get), ["offered"; 3]);
        assert_eq!([3, 0, 2, 1].map(get), ["made", "offered", "offered", "made"]);
    }
}
