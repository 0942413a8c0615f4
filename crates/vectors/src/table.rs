//! A table of vectors that several threads train without sharing a row.
//!
//! In a round, each thread changes its own copies of the rows that it meets. Then each row takes
//! the changes of its copies. Unlike the usual unlocked sharing, this gives the same vectors in every
//! run, and no cache line passes between cores.

use haoping_kernels::{Buffer, vector};
use rayon::prelude::*;

/// Few, since the first rows are those that every thread meets.
const ROWS_PER_TASK: usize = 32;
const ABSENT: u32 = u32::MAX;

pub(crate) struct Table {
    pub values: Buffer,
    pub width: usize,
}

/// One thread's copies of some rows.
pub(crate) struct Copies {
    /// For each row of the table, where its copy is.
    slots: Vec<u32>,
    rows: Vec<u32>,
    /// Room for every row, of which only the pages in use take memory.
    pub values: Buffer,
}

impl Copies {
    pub fn new(table: &Table) -> Self {
        Self {
            slots: vec![ABSENT; table.values.len() / table.width],
            rows: Vec::new(),
            values: Buffer::zeroed(table.values.len()),
        }
    }

    /// Where the copy of `row` starts in `values`.
    pub fn start(&mut self, table: &Table, row: u32) -> usize {
        let (slot, width) = (&mut self.slots[row as usize], table.width);
        if *slot == ABSENT {
            *slot = self.rows.len() as u32;
            self.rows.push(row);
            self.values[*slot as usize * width..][..width]
                .copy_from_slice(&table.values[row as usize * width..][..width]);
        }
        *slot as usize * width
    }

    pub fn forget(&mut self) {
        self.rows.drain(..).for_each(|row| self.slots[row as usize] = ABSENT);
    }
}

impl Table {
    pub fn merge(&mut self, threads: &[&Copies]) {
        let width = self.width;
        let threads: Vec<_> = threads.iter().map(|copies| (&copies.slots, &*copies.values)).collect();
        self.values.par_chunks_mut(ROWS_PER_TASK * width).enumerate().for_each(|(task, rows)| {
            let mut scratch = vec![0.0; 2 * width];
            for (index, row) in (task * ROWS_PER_TASK..).zip(rows.chunks_exact_mut(width)) {
                let present = threads.iter().filter(|(slots, _)| slots[index] != ABSENT);
                let copies = present.map(|(slots, values)| &values[slots[index] as usize * width..][..width]);
                match copies.clone().count() {
                    0 | 1 => copies.for_each(|only| row.copy_from_slice(only)),
                    // The mean costs least, and of two it loses little.
                    2 => {
                        row.fill(0.0);
                        copies.for_each(|copy| vector::add_scaled(row, 0.5, copy));
                    }
                    _ => combine(row, copies, &mut scratch),
                }
            }
        });
    }
}

/// Changes that are unrelated add up, and those that say the same count once. Their mean would have sixteen threads
/// learn as from a sixteenth of the text, and their sum would overshoot for the commonest words.
fn combine<'a>(row: &mut [f32], copies: impl Iterator<Item = &'a [f32]>, scratch: &mut [f32]) {
    let (sum, change) = scratch.split_at_mut(row.len());
    sum.fill(0.0);
    let mut squares = 0.0;
    for copy in copies {
        change.iter_mut().zip(copy).zip(&*row).for_each(|((change, new), old)| *change = new - old);
        sum.iter_mut().zip(&*change).for_each(|(sum, change)| *sum += change);
        squares += vector::dot(change, change);
    }
    // Where nothing has changed, `min` passes over the NaN.
    vector::add_scaled(row, (squares / vector::dot(sum, sum)).min(1.0), sum);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn combined(copies: [[f32; 3]; 3]) -> [f32; 3] {
        let mut row = [1.0; 3];
        combine(&mut row, copies.iter().map(|copy| &copy[..]), &mut [0.0; 6]);
        row
    }

    #[test]
    fn unrelated_changes_add_up_and_equal_ones_count_once() {
        assert_eq!(combined([[2.0, 1.0, 1.0], [1.0, 3.0, 1.0], [1.0, 1.0, 0.0]]), [2.0, 3.0, 0.0]);
        assert_eq!(combined([[2.0, 0.0, 1.0]; 3]), [2.0, 0.0, 1.0]);
        assert_eq!(combined([[1.0; 3]; 3]), [1.0; 3]);
    }
}
