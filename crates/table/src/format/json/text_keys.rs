//! Which keys name review text.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::Role;
use crate::layout::rank;

/// Remembers its answers, since every record has the same few keys.
pub struct TextKeys(RefCell<HashMap<String, Option<usize>>>);

impl TextKeys {
    /// `given` is the key that the user named.
    pub fn new(given: Option<&str>) -> Self {
        let known = given.map(|key| (key.to_owned(), Some(0)));
        Self(RefCell::new(known.into_iter().collect()))
    }

    pub fn includes(&self, key: &str, worst_rank: usize) -> bool {
        let mut known = self.0.borrow_mut();
        let found = known.get(key).copied().unwrap_or_else(|| {
            let found = rank(key, Role::Text);
            if known.len() < 1000 && key.len() < 200 {
                known.insert(key.to_owned(), found);
            }
            found
        });
        found.is_some_and(|rank| rank <= worst_rank)
    }
}
