//! Small line charts by epoch, as coordinates for SVG.

const LEFT: f64 = 44.0;
const WIDTH: f64 = 226.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 120.0;

pub struct Line {
    /// The style sheet's name for its colour.
    pub class: &'static str,
    pub values: Vec<f64>,
}

pub struct Chart {
    pub title: &'static str,
    pub lines: Vec<Line>,
    pub low: f64,
    pub high: f64,
    pub epochs: usize,
}

impl Chart {
    pub fn new(title: &'static str, lines: Vec<Line>) -> Self {
        let values = || lines.iter().flat_map(|line| line.values.iter().copied());
        let low = (values().fold(f64::MAX, f64::min) * 100.0).floor() / 100.0;
        let high = (values().fold(low + 0.005, f64::max) * 100.0).ceil() / 100.0;
        Self { title, low, high, epochs: lines.iter().map(|line| line.values.len()).max().unwrap_or(1), lines }
    }

    pub fn points(&self, line: &Line) -> String {
        let point = |(index, value): (usize, &f64)| {
            let along = if self.epochs > 1 { index as f64 / (self.epochs - 1) as f64 } else { 0.5 };
            format!("{:.1},{:.1}", LEFT + WIDTH * along, TOP + HEIGHT * (self.high - value) / (self.high - self.low))
        };
        // The first point comes twice, so that a line of one epoch still shows as a dot.
        line.values
            .iter()
            .enumerate()
            .take(1)
            .chain(line.values.iter().enumerate())
            .map(point)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
