//! Deciding what a training column holds.

use super::codes::{FEW_VALUES, are_spread_as_codes, is_written_as_code};
use super::date::{read_date, read_duration};
use super::number::{is_digits, is_missing_word, read_boolean, resembles_number};
use super::{Cell, DateOrder, DecimalMark, Description, Distinct, Kind, Survey, read_number};

/// What the user, or the container, says of a column.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub categorical: bool,
    /// Whether the source has no types, like a CSV file, so that being text says nothing.
    pub untyped: bool,
    /// Whether the column's name suggests that whole numbers in text are codes.
    pub named_as_code: bool,
    pub decimal: Option<DecimalMark>,
    pub order: Option<DateOrder>,
}

#[derive(Default)]
pub struct Inference {
    /// Its categories are in order of frequency, with ties in order of appearance.
    pub description: Description,
    /// The number of rows of each category.
    pub counts: Vec<usize>,
    /// Whether the column is text that was read as something else.
    pub parsed: bool,
    /// A guess that the user should hear of, as a sentence that follows the name of the column.
    pub guess: Option<&'static str>,
}

/// The distinct texts of a column that are no missing words, and their counts.
type Texts<'a> = [(&'a str, usize)];

/// Decides a column's kind. A column that is mostly numbers or dates gets that kind even if some
/// cells cannot be read so, which leaves it to its [`Reader`](super::Reader) to name them.
pub fn infer(survey: &Survey, options: Options) -> Inference {
    let cells = survey.distinct.cells.iter().filter_map(|(cell, count)| match cell {
        Cell::Text(text) => Some((&**text, *count)),
        _ => None,
    });
    let has_text = cells.clone().next().is_some();
    let texts: Vec<_> = cells.filter(|(text, _)| !is_missing_word(text)).collect();
    let inferred = if options.categorical {
        None
    } else if texts.is_empty() {
        of_types(survey, options).filter(|_| options.untyped || !has_text || is_typed(survey))
    } else {
        (as_booleans(survey, &texts))
            .or_else(|| as_dates(survey, &texts, options))
            .or_else(|| as_durations(survey, &texts))
            .or_else(|| as_numbers(survey, &texts, options))
    };
    inferred.map_or_else(|| as_categories(survey), |found| Inference { parsed: has_text, ..found })
}

fn is_typed(survey: &Survey) -> bool {
    survey.booleans + survey.numbers + survey.times + survey.durations > 0
}

fn of_kind(kind: Kind) -> Inference {
    Inference { description: Description { kind, ..Default::default() }, ..Default::default() }
}

fn of_types(survey: &Survey, options: Options) -> Option<Inference> {
    let mut found = of_kind(match survey {
        Survey { times: 1.., .. } => Kind::Date,
        Survey { durations: 1.., .. } => Kind::Duration,
        Survey { booleans: 1.., numbers: 0, .. } => Kind::Boolean,
        _ => Kind::Number,
    });
    match found.description.kind {
        Kind::Date => {
            (found.description.zone, found.description.order) = (survey.zone, options.order)
        }
        Kind::Number => found.description.decimal = options.decimal,
        _ => {}
    }
    Some(found)
}

fn as_categories(survey: &Survey) -> Inference {
    // A reader that guesses types a block at a time leaves 7 and "7" in one column.
    let mut merged = Distinct::default();
    for (cell, count) in &survey.distinct.cells {
        let text = cell.borrowed().to_string();
        let is_time = matches!(cell, Cell::Time(..) | Cell::Duration(_));
        let as_text = is_time || survey.distinct.has_text(&text);
        merged.add(if as_text { Cell::Text(&text) } else { cell.borrowed() }, *count);
    }
    merged.cells.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut found = of_kind(Kind::Category);
    (found.description.categories, found.counts) = merged.cells.into_iter().unzip();
    found
}

fn as_booleans(survey: &Survey, texts: &Texts) -> Option<Inference> {
    let all_boolean = texts.iter().all(|(text, _)| read_boolean(text).is_some());
    (all_boolean && survey.numbers == 0).then(|| of_kind(Kind::Boolean))
}

/// Whether all distinct values pass `test`, or nine in ten of many. Typed values are not counted
/// here, so `typed` says how many distinct ones pass.
fn mostly(texts: &Texts, typed: usize, test: impl Fn(&str) -> bool) -> bool {
    let total = texts.len() + typed;
    let allowed = if total > FEW_VALUES { total / 10 } else { 0 };
    texts.iter().filter(|(text, _)| !test(text)).nth(allowed).is_none()
}

/// Of two ways to read a column, the one under which more of its cells can be read.
fn better_of<T: Copy>(ways: [T; 2], texts: &Texts, reads: impl Fn(&str, T) -> bool) -> Option<T> {
    let [first, second] = ways.map(|way| {
        texts.iter().filter(|(text, _)| reads(text, way)).map(|text| text.1).sum::<usize>()
    });
    (first != second).then_some(ways[usize::from(second > first)])
}

fn as_dates(survey: &Survey, texts: &Texts, options: Options) -> Option<Inference> {
    let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
    let reads = |text: &str, order| read_date(text, Some(order)).is_some();
    if !mostly(texts, survey.times, |text| orders.into_iter().any(|order| reads(text, order))) {
        return None;
    }
    let order = options.order.or_else(|| better_of(orders, texts, reads));
    let dates = || texts.iter().filter_map(|(text, _)| Some((text, read_date(text, order)?)));
    let mut found = of_kind(Kind::Date);
    found.description.order = order;
    found.description.zone = dates().fold(survey.zone, |zone, (_, date)| zone.max(date.1));
    if order.is_none() && dates().any(|(text, date)| read_date(text, Some(orders[1])) != Some(date))
    {
        found.guess = Some(
            "day and month could be swapped in every date. The day was taken to come \
             first. If it does not, write the dates as year-month-day.",
        );
    }
    Some(found)
}

fn as_durations(survey: &Survey, texts: &Texts) -> Option<Inference> {
    // "1 day" and "2 days" beside "1 week" are categories, so every value must be a duration.
    let all_durations = texts.iter().all(|(text, _)| read_duration(text).is_some());
    (all_durations && survey.numbers == 0).then(|| of_kind(Kind::Duration))
}

fn as_numbers(survey: &Survey, texts: &Texts, options: Options) -> Option<Inference> {
    let marks = [DecimalMark::Point, DecimalMark::Comma];
    let reads = |text: &str, mark| read_number(text, Some(mark)).is_some();
    let is_number = |text: &str| marks.into_iter().any(|mark| reads(text, mark));
    let has_codes = texts.iter().any(|(text, _)| is_written_as_code(text.trim()));
    let mut found = of_kind(Kind::Number);
    if !texts.iter().all(|(text, _)| is_number(text)) {
        if !is_damaged_numbers(survey, texts, options.untyped) {
            return None;
        }
    } else if survey.numbers == 0
        && let Some(values) = whole_numbers(texts)
    {
        let is_few = values.len() <= FEW_VALUES;
        if has_codes || (!options.untyped && (is_few || options.named_as_code)) {
            return None;
        }
        if !options.untyped && are_spread_as_codes(values) {
            let guess = "whole numbers in text were taken as codes. Convert them to numbers if they \
                         are quantities, or else to a categorical dtype.";
            return Some(Inference { guess: Some(guess), ..as_categories(survey) });
        }
        found.guess = (!options.untyped).then_some(
            "whole numbers in text were taken as quantities. Convert them to a categorical dtype \
             if they are codes, or else to numbers.",
        );
    }
    found.description.decimal = options.decimal.or_else(|| better_of(marks, texts, reads));
    Some(found)
}

/// The values and their counts, if all are written as plain whole numbers.
fn whole_numbers(texts: &Texts) -> Option<Vec<(i64, usize)>> {
    let whole = |text: &str| {
        let digits = text.strip_prefix('-').unwrap_or(text);
        // Longer numbers are codes whatever their spread, and would overflow its arithmetic.
        is_digits(digits).then(|| if digits.len() > 15 { 0 } else { text.parse().unwrap_or(0) })
    };
    texts.iter().map(|&(text, count)| Some((whole(text.trim())?, count))).collect()
}

/// Whether a column with cells that are no numbers is a column of quantities all the same.
fn is_damaged_numbers(survey: &Survey, texts: &Texts, untyped: bool) -> bool {
    let (numeric, others): (Vec<_>, Vec<_>) =
        texts.iter().partition(|(text, _)| resembles_number(text));
    // Several values such as V27 or PC 77 show that the bare numbers are codes too.
    let is_code = |text: &str| {
        text.starts_with(char::is_uppercase) && text.ends_with(|last: char| last.is_ascii_digit())
    };
    if others.iter().filter(|(text, _)| is_code(text)).count() >= 3 {
        return false;
    }
    let typed = survey.distinct.cells.iter().filter(|(cell, _)| !matches!(cell, Cell::Text(_)));
    let n_numeric = numeric.len() + typed.count();
    if untyped {
        let rows = |texts: &Texts| texts.iter().map(|text| text.1).sum::<usize>();
        // A few recurring values, among them one such as >300 or 3+, are bands.
        let is_band = |text: &str| text.starts_with(['<', '>', '≤', '≥']) || text.ends_with('+');
        let is_few = texts.len() <= FEW_VALUES && rows(texts) >= 3 * texts.len();
        if is_few && texts.iter().any(|(text, _)| is_band(text.trim())) {
            return false;
        }
        return rows(&numeric) + survey.numbers >= rows(&others) || n_numeric > others.len();
    }
    let total = n_numeric + others.len();
    let is_padded = numeric.iter().any(|(text, _)| is_written_as_code(text.trim()));
    total > FEW_VALUES && others.len() <= total / 10 && !is_padded
}
