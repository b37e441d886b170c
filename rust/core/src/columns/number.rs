//! Numbers as people type them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// Among numbers or dates these are gaps, while among words they may be categories.
/// A dash is not one, because accountants write it for zero.
const MISSING_WORDS: [&str; 14] = [
    "", "?", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "<null>", "none", "\\n",
    "-nan",
];

pub(super) fn is_missing_word(text: &str) -> bool {
    let text = text.trim();
    MISSING_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// The number that `text` spells, or NaN if it stands for a gap.
///
/// Without a known `mark`, a point is the decimal mark and a comma is not read at all.
pub fn read_number(text: &str, mark: Option<DecimalMark>) -> Option<f64> {
    if mark != Some(DecimalMark::Comma)
        && let Ok(number) = text.parse()
    {
        return Some(number);
    }
    let text = with_plain_characters(text);
    let text = text.trim();
    if is_missing_word(text) {
        return Some(f64::NAN);
    }
    let (mark, grouping): (char, &[char]) = match mark {
        None => ('.', &[' ', '\'', '’']),
        Some(DecimalMark::Point) => ('.', &[',', ' ', '\'', '’']),
        Some(DecimalMark::Comma) => (',', &['.', ' ', '\'', '’']),
    };
    let (whole, rest) = text.split_at(text.find([mark, 'e', 'E']).unwrap_or(text.len()));
    if rest.contains(grouping) || (whole.contains(grouping) && !is_grouped(whole, grouping)) {
        return None;
    }
    let digits = text.chars().filter(|character| !grouping.contains(character));
    digits.map(|digit| if digit == mark { '.' } else { digit }).collect::<String>().parse().ok()
}

/// Whether `text` is one to three digits, and then groups of three.
fn is_grouped(text: &str, grouping: &[char]) -> bool {
    let mut groups = text.strip_prefix(['+', '-']).unwrap_or(text).split(grouping);
    let first = groups.next().unwrap_or_default();
    (is_digits(first) && first.len() <= 3 && !first.starts_with('0'))
        && groups.all(|group| is_digits(group) && group.len() == 3)
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `text` with the ASCII forms of its digits, spaces and minus signs.
fn with_plain_characters(text: &str) -> Cow<'_, str> {
    // Normalising would turn 10² into 102.
    let is_raised = |character| matches!(character, '¹' | '²' | '³' | '⁰'..='₉');
    if text.is_ascii() || text.contains(is_raised) {
        return text.into();
    }
    text.nfkc().map(|character| if character == '−' { '-' } else { character }).collect()
}

/// Whether `text` is a number with decoration, as `12%`, `$1,200`, `(35)`, `35-`, `<5` or `70 kg`.
pub(super) fn resembles_number(text: &str) -> bool {
    let text = with_plain_characters(text);
    let is_currency = |character| matches!(character, '$' | '¢'..='¥' | '₠'..='⃀');
    let text = text.trim().trim_start_matches(|c| "-+(<>~ ".contains(c) || is_currency(c));
    let text = match text.rsplit_once(' ') {
        Some((number, unit)) if unit.len() <= 3 && unit.chars().all(char::is_alphabetic) => number,
        _ => text.trim_end_matches(|c| "%)- ".contains(c) || is_currency(c)),
    };
    text.contains(|character: char| character.is_ascii_digit())
        && [DecimalMark::Point, DecimalMark::Comma]
            .into_iter()
            .any(|mark| read_number(text, Some(mark)).is_some())
}

/// 1 for `true` and 0 for `false`, in any letter case.
pub(super) fn read_boolean(text: &str) -> Option<f64> {
    let position = ["false", "true"].iter().position(|word| text.trim().eq_ignore_ascii_case(word));
    position.map(|position| position as f64)
}
