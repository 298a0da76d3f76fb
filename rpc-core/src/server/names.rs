//! Player names: which ones are allowed, and which ones count as the same.

use std::iter;

use unicode_normalization::UnicodeNormalization;

use crate::types::{Refusal, Result, is_blank, is_control, is_gap, is_ignorable};

const MAX_NAME: usize = 64;

/// A key that is equal for all ways to write one name: in any case or Unicode form, and with any invisible characters
/// or extra spaces.
pub(super) fn name_key(name: &str) -> String {
    let spaced = name.chars().map(|c| if is_gap(c) { ' ' } else { c });
    let visible: String = spaced.filter(|&c| !is_ignorable(c)).nfkd().collect();
    let words: Vec<&str> = visible.split_whitespace().collect();
    caseless::default_case_fold_str(&words.join(" ")).nfkc().collect()
}

/// The keys of the names that this one can look like. An unusual gap, such as a Hangul filler or a hair space, is a
/// space in one font and nothing in another. So a name that has one between its letters has two keys.
pub(super) fn name_keys(name: &str) -> impl Iterator<Item = String> + use<> {
    let key = name_key(name);
    let is_unusual_gap = |c: char| c != ' ' && is_gap(c);
    let without_gaps = name.contains(is_unusual_gap).then(|| name_key(&name.replace(is_unusual_gap, "")));
    let second = without_gaps.filter(|second| *second != key);
    iter::once(key).chain(second)
}

/// Checks a name that a client asks for, and returns it in the form in which it is shown.
pub(super) fn normalize_name(name: &str) -> Result<String, Refusal> {
    let name: String = name.trim().nfc().collect();
    let problem = if name.chars().any(is_control) {
        "a name cannot hold control characters".into()
    } else if name.chars().count() > MAX_NAME {
        format!("a name has at most {MAX_NAME} characters")
    } else if name.is_empty() {
        "a name cannot be empty".into()
    } else if is_blank(&name) {
        "a name needs at least one visible character".into()
    } else {
        return Ok(name);
    };
    Err(Refusal::BadName(problem))
}
