//! Whether whole numbers that are stored as text are codes or quantities.

use foldhash::HashMap;

use super::number::is_digits;

/// A column with no more distinct values than this loses little as categories.
pub(super) const FEW_VALUES: usize = 20;

/// Whether `text` has what no quantity has: a padding zero, or more digits than a float keeps.
pub(super) fn is_written_as_code(text: &str) -> bool {
    is_digits(text) && (text.len() > 15 || (text.len() > 1 && text.starts_with('0')))
}

/// Whether more than a few distinct values, with their counts, are spread as codes are.
///
/// Codes repeat, and a frequent code says nothing of the numbers next to it. A frequent quantity
/// is round, or has frequent neighbours.
pub(super) fn are_spread_as_codes(mut values: Vec<(i64, usize)>) -> bool {
    values.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let commonest = &values[..FEW_VALUES];
    // Among many quantities a few coincide by chance, but not this often.
    // The commonest value is left out of the rows, since it is often a zero that fills most of them.
    let rows: usize = values[1..].iter().map(|value| value.1).sum();
    let single = values.iter().filter(|value| value.1 == 1).count();
    if commonest[FEW_VALUES / 2].1 < 3 || 2 * single > rows {
        return false;
    }
    let step = values.iter().fold(0, |step, value| gcd(step, (value.0 - values[0].0).abs()));
    let count_of: HashMap<i64, usize> = values.iter().copied().collect();
    let is_quantity = |&&(value, count): &&(i64, usize)| {
        let neighbours = [-2, -1, 1, 2].map(|steps| count_of.get(&(value + steps * step)));
        value % 5 == 0 || 2 * neighbours.into_iter().flatten().sum::<usize>() + 3 >= 2 * count
    };
    4 * commonest.iter().filter(is_quantity).count() < 3 * FEW_VALUES
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
