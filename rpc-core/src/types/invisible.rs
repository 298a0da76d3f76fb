//! Characters that draw as nothing.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, HirKind};

/// The characters that leave an empty gap. The ignorable letters are the Hangul fillers.
///
/// Unicode has no property for a symbol whose picture is empty, so those are named: the Braille blank, the null
/// notehead, the two hieroglyphic blanks, and the placeholder for an object.
static GAPS: LazyLock<CharSet> = LazyLock::new(|| {
    CharSet::new(
        r"[\p{White_Space} [\p{Default_Ignorable_Code_Point} && \p{Letter}] \u{2800} \u{1d159} \u{13441} \u{13442} \u{fffc}]",
    )
});
static IGNORABLE: LazyLock<CharSet> =
    LazyLock::new(|| CharSet::new(r"[\p{Default_Ignorable_Code_Point} \p{Format} \p{Control}]"));
/// These draw only on top of another character.
static MARKS: LazyLock<CharSet> = LazyLock::new(|| CharSet::new(r"[\p{Nonspacing_Mark} \p{Enclosing_Mark}]"));

struct CharSet(ClassUnicode);

impl CharSet {
    /// Looks up a character class of a regular expression in Unicode's tables.
    fn new(class: &str) -> Self {
        match regex_syntax::parse(&format!("(?x){class}")).map(|parsed| parsed.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => Self(class),
            other => unreachable!("{class} is not a character class: {other:?}"),
        }
    }

    fn contains(&self, c: char) -> bool {
        let ranges = self.0.ranges();
        ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
    }
}

/// Returns whether a character draws as an empty gap, as a space does.
pub(crate) fn is_gap(c: char) -> bool {
    GAPS.contains(c)
}

/// Returns whether a character has no picture of its own, as a joiner or a variation selector has none.
pub(crate) fn is_ignorable(c: char) -> bool {
    IGNORABLE.contains(c)
}

/// Returns whether a text is empty, or has only spaces, invisible characters and accents with no letter under them.
///
/// The server refuses such a name for a player. Use this to check the other names that players choose.
///
/// ```
/// assert!(farcall::is_blank(" \u{200b}\u{3164}"));
/// assert!(!farcall::is_blank("한"));
/// ```
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|c| is_gap(c) || is_ignorable(c) || MARKS.contains(c))
}
