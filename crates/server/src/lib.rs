//! `haoping serve`: one model behind HTTP.
