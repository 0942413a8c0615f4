//! Memory straight from the system, in huge pages where it has them.

use std::sync::Arc;

use memmap2::{MmapMut, MmapRaw};

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Part of a mapping, which no other part overlaps.
pub(crate) struct Pages {
    map: Arc<MmapRaw>,
    start: usize,
    len: usize,
}

impl Pages {
    pub fn zeroed(len: usize) -> Option<Self> {
        let map = MmapRaw::from(MmapMut::map_anon(len + HUGE_PAGE).ok()?);
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        // Only a hint: without huge pages the memory is merely slower.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, start, len / HUGE_PAGE * HUGE_PAGE);
        Some(Self { map: map.into(), start, len })
    }

    /// Gives up its first `len` bytes, if it has as many.
    pub fn split_off(&mut self, len: usize) -> Option<Self> {
        let front = Self { map: self.map.clone(), start: self.start, len };
        (self.len, self.start) = (self.len.checked_sub(len)?, self.start + len);
        Some(front)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range lies within the mapping, and is this value's alone.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(self.start), self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.map.as_mut_ptr().add(self.start), self.len) }
    }
}
