//! Player names: which ones are allowed, and which ones count as the same.

use unicode_normalization::UnicodeNormalization;

use crate::types::{Refusal, Result, is_control};

const MAX_NAME: usize = 64;

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{fe00}'..='\u{fe0f}')
}

/// A key that is equal for all ways to write one name: in any case or Unicode form, with or without outer spaces.
pub(super) fn name_key(name: &str) -> String {
    let visible: String = name.chars().filter(|&c| !is_invisible(c)).nfkd().collect();
    caseless::default_case_fold_str(visible.trim()).nfkc().collect()
}

/// Checks a name that a client asks for, and returns it in the form in which it is shown.
pub(super) fn normalize_name(name: &str) -> Result<String, Refusal> {
    let name: String = name.trim().nfc().collect();
    let problem = if name.chars().any(is_control) {
        "a name cannot hold control characters".into()
    } else if name.chars().count() > MAX_NAME {
        format!("a name has at most {MAX_NAME} characters")
    } else if name_key(&name).is_empty() {
        "a name cannot be empty".into()
    } else {
        return Ok(name);
    };
    Err(Refusal::BadName(problem))
}
