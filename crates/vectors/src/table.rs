//! A table of vectors that several threads train without sharing a row.
//!
//! In a round, each thread changes its own copies of the rows that it meets. Then each row becomes
//! the mean of its copies. Unlike the usual unlocked sharing, this gives the same vectors in every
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
            for (index, row) in (task * ROWS_PER_TASK..).zip(rows.chunks_exact_mut(width)) {
                let present = threads.iter().filter(|(slots, _)| slots[index] != ABSENT);
                let mut copies = present.map(|(slots, values)| &values[slots[index] as usize * width..][..width]);
                let count = copies.clone().count();
                if count > 1 {
                    row.fill(0.0);
                    copies.for_each(|copy| vector::add_scaled(row, (count as f32).recip(), copy));
                } else if let Some(only) = copies.next() {
                    row.copy_from_slice(only);
                }
            }
        });
    }
}
