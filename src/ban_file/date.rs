//! The date at which a ban ends.

use std::{sync::LazyLock, time::Duration};

use farcall_core::Escaped;
use time::{
    OffsetDateTime,
    format_description::{self, OwnedFormatItem},
    parsing::Parsed,
};

/// A date, then optionally a time of day, and after a time optionally an offset such as `+02:00` or `UTC+2`.
static FORMAT: LazyLock<OwnedFormatItem> = LazyLock::new(|| {
    let date = "[year]-[month padding:none]-[day padding:none]";
    let time = "[first [T][ ]][hour padding:none]:[minute][optional [:[second][optional [.[subsecond]]]]]";
    let utc = "[optional [ ]][first [UTC][GMT][Z]]";
    let offset = "[optional [ ]][offset_hour sign:mandatory padding:none][optional [[optional [:]][offset_minute]]]";
    let format = format!("{date}[first [{time}[optional [{utc}]][optional [{offset}]]][[optional [{utc}]]]]");
    format_description::parse_owned::<2>(&format).expect("the format is valid")
});

/// Returns the time since the Unix epoch. A date with no time is the start of that day, and no offset means UTC.
pub(super) fn parse(text: &str) -> Result<Duration, String> {
    since_epoch(&text.to_uppercase()).ok_or_else(|| {
        format!(
            "`{}` is not a date; write `2030-01-31` or `2030-01-31 18:30` in UTC, or `2030-01-31 18:30 +02:00`",
            Escaped(text)
        )
    })
}

fn since_epoch(text: &str) -> Option<Duration> {
    let mut parsed = Parsed::new().with_hour_24(0)?.with_minute(0)?.with_offset_hour(0)?;
    let [] = parsed.parse_item(text.as_bytes(), &*FORMAT).ok()? else { return None };
    (OffsetDateTime::try_from(parsed).ok()? - OffsetDateTime::UNIX_EPOCH).try_into().ok()
}

/// Returns whether a word is likely to be a date in some format, such as `2030-01-31T18:30` or `31.1.2030`.
pub(super) fn looks_like_date(word: &str) -> bool {
    let mut runs = word.split(|c: char| !c.is_ascii_digit() && !matches!(c, '-' | '/' | '.'));
    runs.any(|run| {
        let digits: Vec<usize> = run.split(['-', '/', '.']).map(str::len).filter(|&length| length > 0).collect();
        matches!(digits[..], [4, 1..=2, 1..=2] | [1..=2, 1..=2, 4] | [2, 2, 2])
    })
}
