//! Dropout whose mask is a hash of each value's position, so the backward pass needs no copy of it.

use crate::vector::vectorised;

#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    pub rate: f32,
    pub seed: u64,
}

impl Dropout {
    /// An unrelated mask at the same rate.
    pub fn fork(self, index: usize) -> Self {
        Self { seed: scramble(scramble(self.seed).wrapping_add(index as u64)), ..self }
    }

    /// Masks and rescales `values`, which start at `offset` in their tensor. It is its own backward pass.
    pub fn apply(self, offset: usize, values: &mut [f32]) {
        let key = scramble(self.seed);
        let (start, salt) = ((key as u32).wrapping_add(offset as u32), (key >> 32) as u32);
        let threshold = (f64::from(self.rate) * f64::from(u32::MAX)) as u32;
        let scale = (1.0 - self.rate).recip();
        vectorised(
            #[inline(always)]
            move || {
                for (index, value) in values.iter_mut().enumerate() {
                    let mut hash = start.wrapping_add(index as u32);
                    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b) ^ salt;
                    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
                    *value *= if hash < threshold { 0.0 } else { scale };
                }
            },
        );
    }
}

/// One step of SplitMix64.
fn scramble(seed: u64) -> u64 {
    let mut hash = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^ (hash >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(dropout: Dropout, offset: usize) -> Vec<f32> {
        let mut values = vec![1.0; 100_000 - offset];
        dropout.apply(offset, &mut values);
        values
    }

    #[test]
    fn drops_its_share_and_keeps_the_mean() {
        let values = mask(Dropout { rate: 0.2, seed: 1 }, 0);
        let dropped = values.iter().filter(|&&value| value == 0.0).count();
        assert!((19_500..20_500).contains(&dropped), "{dropped}");
        assert!(values.iter().all(|&value| value == 0.0 || value == 1.25));
    }

    #[test]
    fn forks_are_independent_and_pieces_line_up() {
        let dropout = Dropout { rate: 0.5, seed: 1 };
        let (first, second) = (mask(dropout.fork(0), 0), mask(dropout.fork(1), 0));
        let same = first.iter().zip(&second).filter(|(a, b)| a == b).count();
        assert!((49_000..51_000).contains(&same), "{same}");
        assert_eq!(mask(dropout.fork(0), 777), first[777..]);
    }
}
