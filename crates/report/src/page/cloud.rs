//! Lays out the word cloud. Chinese characters are square in every font, so a word's box is known
//! without measuring it.

use crate::stats::words::TopWord;

pub const WIDTH: f64 = 520.0;
pub const HEIGHT: f64 = 380.0;
const SMALLEST: f64 = 15.0;
const LARGEST: f64 = 60.0;
const GAP: f64 = 3.0;

pub struct Placed<'a> {
    pub word: &'a TopWord,
    /// The centre.
    pub x: f64,
    pub y: f64,
    pub size: f64,
    width: f64,
}

impl Placed<'_> {
    fn overlaps(&self, other: &Placed) -> bool {
        (self.x - other.x).abs() < (self.width + other.width) / 2.0 + GAP
            && (self.y - other.y).abs() < (self.size + other.size) / 2.0 + GAP
    }

    fn is_inside(&self) -> bool {
        (self.x - WIDTH / 2.0).abs() <= (WIDTH - self.width) / 2.0 - GAP
            && (self.y - HEIGHT / 2.0).abs() <= (HEIGHT - self.size) / 2.0 - GAP
    }
}

/// Each word, commonest first, takes the first free place on a spiral from the centre.
pub fn lay_out(words: &[TopWord]) -> Vec<Placed<'_>> {
    let root = |word: &TopWord| (word.count.len() as f64).sqrt();
    let (most, least) = (words.first().map_or(1.0, root), words.last().map_or(0.0, root));
    let mut placed: Vec<Placed> = Vec::new();
    for (rank, word) in words.iter().enumerate() {
        let size = SMALLEST + (LARGEST - SMALLEST) * (root(word) - least) / (most - least).max(2.0);
        let ems: f64 = word.word.chars().map(|c| if c.is_ascii() { 0.65 } else { 1.0 }).sum();
        let mut spiral = (0..6000).map(|step| {
            let (radius, angle) = (f64::from(step) * 0.05, f64::from(step) * 0.1 + rank as f64);
            let x = WIDTH / 2.0 + radius * angle.cos();
            let y = HEIGHT / 2.0 + radius * angle.sin() * HEIGHT / WIDTH;
            Placed { word, x, y, size, width: ems * size }
        });
        let free = spiral.find(|at| at.is_inside() && !placed.iter().any(|other| at.overlaps(other)));
        placed.extend(free);
    }
    placed
}
