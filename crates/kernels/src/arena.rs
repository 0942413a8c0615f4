//! Aligned buffers that are reused, because fresh pages cost more than most loops over them.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};

use crate::pages::{HUGE_PAGE, Pages};

/// A free block serves requests down to this fraction of its size.
const SLACK: usize = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Block {
    Heap(Vec<CacheLine>),
    Pages(Pages),
}

impl Block {
    fn zeroed(len: usize) -> Self {
        match (len >= HUGE_PAGE).then(|| Pages::zeroed(len)).flatten() {
            Some(pages) => Self::Pages(pages),
            None => Self::Heap(vec![CacheLine::zeroed(); len.div_ceil(size_of::<CacheLine>())]),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice(lines),
            Self::Pages(pages) => pages.bytes(),
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Self::Pages(pages) => pages.bytes_mut(),
        }
    }
}

#[derive(Default)]
struct Store {
    free: BTreeMap<usize, Vec<Block>>,
    reserve: Option<Pages>,
}

/// Hands out buffers and takes them back when they are dropped. Clones share one store.
#[derive(Clone, Default)]
pub struct Arena(Arc<Mutex<Store>>);

impl Arena {
    /// For short-lived buffers, which then stay in one core's cache and queue at no lock.
    pub fn of_this_thread() -> Self {
        thread_local!(static OWN: Arena = Arena::default());
        OWN.with(Self::clone)
    }

    /// For buffers that last. Its first `bytes` are cut from huge pages, which are far quicker to fill and to
    /// read through than each buffer's own small ones. What is not taken is never touched.
    pub fn with_reserve(bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Store {
            reserve: Pages::zeroed(bytes.next_multiple_of(HUGE_PAGE)),
            ..Store::default()
        })))
    }

    /// A buffer that holds whatever its last user left in it.
    pub fn take<T: Pod>(&self, len: usize) -> Buffer<T> {
        let size = (len * size_of::<T>()).max(1).next_multiple_of(size_of::<CacheLine>());
        let mut store = self.store();
        let reused = store.free.range_mut(size..=size * SLACK).find_map(|(_, blocks)| blocks.pop());
        let cut = reused.or_else(|| store.reserve.as_mut()?.split_off(size).map(Block::Pages));
        let block = cut.unwrap_or_else(|| {
            // Replacing a block that was too small keeps the store from growing with every new size.
            let outgrown = store.free.range_mut(size / SLACK..size).rev().find_map(|(_, blocks)| blocks.pop());
            store.free.retain(|_, blocks| !blocks.is_empty());
            drop(store);
            Block::zeroed(if outgrown.is_some() { size + size / 8 } else { size })
        });
        Buffer { block, len, home: Some(self.clone()), element: PhantomData }
    }

    pub fn zeroed<T: Pod>(&self, len: usize) -> Buffer<T> {
        let mut buffer = self.take(len);
        buffer.fill(T::zeroed());
        buffer
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A slice that starts on a cache line.
pub struct Buffer<T = f32> {
    block: Block,
    len: usize,
    home: Option<Arena>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// A buffer of no arena, for data that lives long.
    pub fn zeroed(len: usize) -> Self {
        Self { block: Block::zeroed(len * size_of::<T>()), len, home: None, element: PhantomData }
    }
}

impl<T: Pod> From<&[T]> for Buffer<T> {
    fn from(values: &[T]) -> Self {
        let mut buffer = Self::zeroed(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.block.bytes()[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.block.bytes_mut()[..self.len * size_of::<T>()])
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(home) = &self.home {
            let block = std::mem::replace(&mut self.block, Block::Heap(Vec::new()));
            home.store().free.entry(block.bytes().len()).or_default().push(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_buffer_is_handed_out_again() {
        let arena = Arena::default();
        arena.take::<f32>(1000).fill(7.0);
        assert_eq!(*arena.take::<f32>(900), [7.0; 900]);
    }

    #[test]
    fn buffers_from_a_reserve_keep_apart_and_outlast_it() {
        let arena = Arena::with_reserve(HUGE_PAGE);
        let mut buffers: Vec<_> = (0..9).map(|_| arena.take::<u8>(300_001)).collect();
        drop(arena);
        buffers.iter_mut().zip(0..).for_each(|(buffer, mark)| buffer.fill(mark));
        assert!(buffers.iter().zip(0..).all(|(buffer, mark)| **buffer == [mark; 300_001]));
        assert!(buffers.iter().all(|buffer| buffer.as_ptr().cast::<CacheLine>().is_aligned()));
    }

    #[test]
    fn requests_smaller_than_a_cache_line_do_not_pile_up() {
        let arena = Arena::default();
        for len in (0..16).cycle().take(100) {
            drop(arena.take::<f32>(len));
        }
        assert_eq!(arena.store().free.values().flatten().count(), 1);
    }

    #[test]
    fn ever_larger_requests_do_not_pile_up() {
        let arena = Arena::default();
        for len in (1000..100_000).step_by(500) {
            drop(arena.take::<u8>(len));
        }
        assert_eq!(arena.store().free.values().flatten().count(), 1);
    }
}
