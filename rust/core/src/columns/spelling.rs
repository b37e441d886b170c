//! Whether two spellings name one category.

use unicode_normalization::UnicodeNormalization;

use super::Cell;
use super::date::read_date;
use super::number::is_digits;

/// What is left of `text` once it is retyped, or has been through a spreadsheet or a float.
///
/// Letter case, width, spacing, a final period and padding zeros are gone. `true` is 1.
pub fn spelling_key(text: &str) -> String {
    let folded = match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => caseless::default_case_fold_str(&text.nfkc().collect::<String>()),
    };
    let spaced = folded.split_whitespace().collect::<Vec<_>>().join(" ");
    let key = spaced.strip_suffix('.').unwrap_or(&spaced);
    match key {
        "true" => "1".into(),
        "false" => "0".into(),
        _ => (plain_number(key).or_else(|| plain_interval(key)).or_else(|| plain_date(key)))
            .unwrap_or_else(|| key.into()),
    }
}

/// A number without padding zeros. It stays text, so that long codes keep every digit.
fn plain_number(text: &str) -> Option<String> {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, ""));
    if !is_digits(whole) || !(fraction.is_empty() || is_digits(fraction)) {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0");
    Some(match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    })
}

/// pandas writes the bin `(0, 10]` as `(0.0, 10.0]` when its column has a gap.
fn plain_interval(text: &str) -> Option<String> {
    let (low, high) = text.strip_prefix(['(', '['])?.strip_suffix([')', ']'])?.split_once(", ")?;
    let (opening, closing) = (&text[..1], &text[text.len() - 1..]);
    Some(format!("{opening}{}, {}{closing}", plain_number(low)?, plain_number(high)?))
}

fn plain_date(text: &str) -> Option<String> {
    read_date(text, None).map(|(micros, zone)| Cell::Time(micros, zone).to_string())
}
