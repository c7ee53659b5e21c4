//! The instances that wait between runs, within one budget for all the modules of a sandbox.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

/// Enough for A→B→A, or for one system on eight threads. Another takes only microseconds to make.
const MAX_PER_SHELF: usize = 8;

/// However small they are, instances take address space and mappings, of which a process has few.
const MAX_IDLE: usize = 1024;

pub(crate) struct Pool<T> {
    limit: usize,
    stock: Mutex<Stock<T>>,
}

struct Stock<T> {
    /// Each module's instances with their bytes, the latest last.
    shelves: Vec<Vec<(Box<T>, usize)>>,
    /// The shelves of modules that are gone.
    vacant: Vec<usize>,
    count: usize,
    bytes: usize,
}

/// One module's part of a pool.
pub(crate) struct Shelf<T> {
    pool: Arc<Pool<T>>,
    index: usize,
}

impl<T> Pool<T> {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            stock: Mutex::new(Stock { shelves: Vec::new(), vacant: Vec::new(), count: 0, bytes: 0 }),
        }
    }

    pub fn shelf(self: &Arc<Self>) -> Shelf<T> {
        let mut stock = self.stock.lock();
        let index = stock.vacant.pop().unwrap_or_else(|| {
            stock.shelves.push(Vec::new());
            stock.shelves.len() - 1
        });
        Shelf { pool: self.clone(), index }
    }
}

impl<T> Stock<T> {
    fn take(&mut self, shelf: usize) -> Option<Box<T>> {
        let (instance, bytes) = self.shelves[shelf].pop()?;
        (self.count, self.bytes) = (self.count - 1, self.bytes - bytes);
        Some(instance)
    }

    /// Takes from whoever has the most of what is short, so that no module loses an instance while
    /// another holds more than it does.
    fn take_excess(&mut self, limit: usize) -> Option<Box<T>> {
        let is_crowded = self.count > MAX_IDLE;
        if !is_crowded && self.bytes <= limit {
            return None;
        }
        let greediest = self.shelves.iter().enumerate().max_by_key(|(_, shelf)| {
            (if is_crowded { shelf.len() } else { 0 }, shelf.iter().map(|(_, bytes)| bytes).sum::<usize>())
        });
        self.take(greediest?.0)
    }
}

impl<T> Shelf<T> {
    pub fn take(&self) -> Option<Box<T>> {
        self.pool.stock.lock().take(self.index)
    }

    pub fn put(&self, instance: Box<T>, bytes: usize) {
        let mut stock = self.pool.stock.lock();
        if stock.shelves[self.index].len() == MAX_PER_SHELF {
            return;
        }
        stock.shelves[self.index].push((instance, bytes));
        (stock.count, stock.bytes) = (stock.count + 1, stock.bytes + bytes);
        let excess: Vec<_> = std::iter::from_fn(|| stock.take_excess(self.pool.limit)).collect();
        // Unmapping them is slow, and other threads' runs wait for the lock.
        drop(stock);
        drop(excess);
    }
}

impl<T> Drop for Shelf<T> {
    fn drop(&mut self) {
        let mut stock = self.pool.stock.lock();
        let instances = mem::take(&mut stock.shelves[self.index]);
        stock.count -= instances.len();
        stock.bytes -= instances.iter().map(|(_, bytes)| bytes).sum::<usize>();
        stock.vacant.push(self.index);
        drop(stock);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shelves(pool: &Arc<Pool<()>>, modules: usize, each: usize, bytes: usize) -> Vec<Shelf<()>> {
        let shelves: Vec<_> = (0..modules).map(|_| pool.shelf()).collect();
        shelves.iter().for_each(|shelf| (0..each).for_each(|_| shelf.put(Box::new(()), bytes)));
        shelves
    }

    fn drain(shelves: &[Shelf<()>]) -> usize {
        shelves.iter().map(|shelf| std::iter::from_fn(|| shelf.take()).count()).sum()
    }

    #[test]
    fn greedy_modules_lose_their_instances_and_a_small_one_keeps_its() {
        let pool = Arc::new(Pool::new(1001));
        let (early, greedy) = (shelves(&pool, 1, 1, 1), shelves(&pool, 100, 2, 100));
        let late = shelves(&pool, 1, 1, 1);
        assert_eq!([drain(&early), drain(&greedy), drain(&late)], [1, 9, 1]);
    }

    #[test]
    fn tiny_instances_are_capped_by_their_number() {
        let pool = Arc::new(Pool::new(usize::MAX));
        assert_eq!(drain(&shelves(&pool, 1, 20, 1)), MAX_PER_SHELF);
        let (large, many) = (shelves(&pool, 1, 1, 1000), shelves(&pool, 200, 8, 1));
        assert_eq!([drain(&large), drain(&many)], [1, MAX_IDLE - 1]);
    }

    #[test]
    fn a_module_that_is_gone_leaves_its_room() {
        let pool = Arc::new(Pool::new(100));
        drop(shelves(&pool, 1, 2, 50));
        assert_eq!(drain(&shelves(&pool, 1, 1, 100)), 1);
        assert_eq!(pool.stock.lock().shelves.len(), 1);
    }
}
