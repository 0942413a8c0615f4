//! Works out, before any review is read, how each table of each file is to be read.

use std::collections::{BTreeMap, BTreeSet};

use crate::format::{self, Table};
use crate::layout::{self, Layout, Sample};
use crate::value::date::Order;
use crate::{Error, Purpose, ReadOptions, Result, Role, Source};

pub struct Plan {
    pub layout: Layout,
    pub tenfold: bool,
    pub date_order: Order,
    /// Without this, every midnight stands for a bare day.
    pub has_times: bool,
    /// The names that labels must be among.
    pub classes: Option<Vec<String>>,
    pub integer_names: BTreeMap<i64, String>,
}

pub fn plan(sources: &[Source], options: &ReadOptions, notes: &mut Vec<String>) -> Result<Vec<(Table, Plan)>> {
    let (mut planned, mut integers) = (Vec::new(), Vec::new());
    for source in sources {
        let classes = match layout::class_names(source, options) {
            Err(_) if options.purpose != Purpose::Learn => None,
            names => names?,
        };
        let tables = review_tables(format::open(source, options, notes)?, options, notes)?;
        if tables.is_empty() {
            notes.push(Error::Empty { file: source.name() }.to_string());
        }
        for (mut table, sample) in tables {
            let layout = Layout::find(&mut table, sample, classes.is_some(), options, notes)?;
            let found = layout.integer_labels(&mut table)?;
            let has_labels = layout.picks.first(Role::Label).is_some();
            // A class.txt speaks of integers only, and may belong to another file in the folder.
            let classes = classes.clone().filter(|_| has_labels && (options.labels.is_some() || !found.is_empty()));
            let plan = with_conventions(&mut table, layout, classes)?;
            planned.push((table, plan));
            integers.push(found);
        }
    }
    name_labels(&mut planned, &integers)?;
    // An empty pipe is a normal input for a filter; an empty file is a failed export.
    let is_filter = options.purpose == Purpose::Predict && matches!(sources, [Source::Stdin]);
    match sources.first() {
        Some(first) if planned.is_empty() && !is_filter => Err(Error::Empty { file: first.name() }),
        _ => Ok(planned),
    }
}

/// The tables that hold reviews. A workbook's other sheets hold notes and totals.
fn review_tables(tables: Vec<Table>, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Vec<(Table, Sample)>> {
    let mut sampled = Vec::new();
    for mut table in tables {
        let sample = Sample::take(&mut table, options)?;
        if !sample.is_empty() {
            sampled.push((table, sample));
        }
    }
    let samples = || sampled.iter().map(|(_, sample)| sample);
    let best_rank =
        samples().filter(|sample| !sample.rows.is_empty()).filter_map(|sample| sample.text_rank(options)).min();
    let largest = samples().map(|sample| (sample.rows.len(), sample.structure.headers.len())).max().unwrap_or_default();
    sampled.retain(|(table, sample)| {
        let (rows, width) = (sample.rows.len(), sample.structure.headers.len());
        let is_like_largest = width == largest.1 && rows >= largest.0.min(10);
        let keep = match sample.text_rank(options) {
            // A sheet of notes may well have a column called 内容.
            Some(rank) => best_rank.is_none_or(|best| rank <= best.max(layout::LIKELY)),
            None => best_rank.is_none() && is_like_largest,
        };
        if !keep {
            notes.push(format!("{}: left out, since no header there names review text", table.name));
        }
        keep
    });
    Ok(sampled)
}

fn with_conventions(table: &mut Table, mut layout: Layout, classes: Option<Vec<String>>) -> Result<Plan> {
    let tenfold = match layout.is_tenfold(table) {
        Err(Error::StarScale { .. }) if layout.picks.first(Role::Label).is_some() => {
            layout.picks.set(Role::Stars, Vec::new());
            false
        }
        found => found?,
    };
    let (date_order, has_times) = layout.date_style(table)?;
    Ok(Plan { layout, tenfold, date_order, has_times, classes, integer_names: BTreeMap::new() })
}

/// Files that share their class names are numbered together, since each may lack a class.
fn name_labels(planned: &mut [(Table, Plan)], integers: &[BTreeSet<i64>]) -> Result<()> {
    let mut by_names = BTreeMap::<Option<Vec<String>>, BTreeSet<i64>>::new();
    for ((_, plan), found) in planned.iter().zip(integers) {
        by_names.entry(plan.classes.clone()).or_default().extend(found);
    }
    for ((table, plan), _) in planned.iter_mut().zip(integers).filter(|(_, found)| !found.is_empty()) {
        let all = &by_names[&plan.classes];
        let (file, values) = (table.name.to_string(), all.iter().copied().collect());
        let Some(names) = plan.classes.clone() else {
            return Err(Error::UnnamedLabels { file, column: plan.layout.header(Role::Label), values });
        };
        plan.integer_names = layout::name_integers(all, &names).ok_or(Error::LabelCount { file, values, names })?;
    }
    Ok(())
}
