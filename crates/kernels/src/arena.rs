//! Aligned buffers that are reused, because fresh pages cost more than most loops over them.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;
/// A free block serves requests down to this fraction of its size.
const SLACK: usize = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Block {
    Heap(Vec<CacheLine>),
    Mapped { map: MmapMut, start: usize, len: usize },
}

impl Block {
    fn zeroed(len: usize) -> Self {
        if len >= HUGE_PAGE
            && let Ok(map) = MmapMut::map_anon(len + HUGE_PAGE)
        {
            let start = map.as_ptr().align_offset(HUGE_PAGE);
            // Only a hint: without huge pages the buffer is merely slower.
            #[cfg(target_os = "linux")]
            let _ = map.advise_range(memmap2::Advice::HugePage, start, len / HUGE_PAGE * HUGE_PAGE);
            return Self::Mapped { map, start, len };
        }
        Self::Heap(vec![CacheLine::zeroed(); len.div_ceil(size_of::<CacheLine>())])
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice(lines),
            Self::Mapped { map, start, len } => &map[*start..][..*len],
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Self::Mapped { map, start, len } => &mut map[*start..][..*len],
        }
    }
}

type FreeBlocks = BTreeMap<usize, Vec<Block>>;

/// Hands out buffers and takes them back when they are dropped. Clones share one store.
#[derive(Clone, Default)]
pub struct Arena(Arc<Mutex<FreeBlocks>>);

impl Arena {
    /// For short-lived buffers, which then stay in one core's cache and queue at no lock.
    pub fn of_this_thread() -> Self {
        thread_local!(static OWN: Arena = Arena::default());
        OWN.with(Self::clone)
    }

    /// A buffer that holds whatever its last user left in it.
    pub fn take<T: Pod>(&self, len: usize) -> Buffer<T> {
        let size = (len * size_of::<T>()).max(1);
        let mut free = self.free_blocks();
        let reused = free.range_mut(size..=size * SLACK).find_map(|(_, blocks)| blocks.pop());
        let block = reused.unwrap_or_else(|| {
            // Replacing a block that was too small keeps the store from growing with every new size.
            let outgrown = free.range_mut(size / SLACK..size).rev().find_map(|(_, blocks)| blocks.pop());
            free.retain(|_, blocks| !blocks.is_empty());
            drop(free);
            Block::zeroed(if outgrown.is_some() { size + size / 8 } else { size })
        });
        Buffer { block, len, home: Some(self.clone()), element: PhantomData }
    }

    pub fn zeroed<T: Pod>(&self, len: usize) -> Buffer<T> {
        let mut buffer = self.take(len);
        buffer.fill(T::zeroed());
        buffer
    }

    fn free_blocks(&self) -> MutexGuard<'_, FreeBlocks> {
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

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.block.bytes_mut()[..self.len * size_of::<T>()])
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(home) = &self.home {
            let block = std::mem::replace(&mut self.block, Block::Heap(Vec::new()));
            home.free_blocks().entry(block.bytes().len()).or_default().push(block);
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
    fn ever_larger_requests_do_not_pile_up() {
        let arena = Arena::default();
        for len in (1000..100_000).step_by(500) {
            drop(arena.take::<u8>(len));
        }
        assert_eq!(arena.free_blocks().values().flatten().count(), 1);
    }
}
