//! Dates, times and durations as people and programs write them.

use chrono::{Month, NaiveDate};

use super::Zone;

/// Which comes first in a date such as 03/04/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The microseconds since 1970 of a date, which a time of day and a time zone may follow.
///
/// Without a known `order`, a date with periods has its day first, as is the custom wherever
/// they are used. Any other is read only if its day and month cannot be swapped.
pub(super) fn read_date(text: &str, order: Option<DateOrder>) -> Option<(i64, Zone)> {
    let mut text = Scanner(text.trim());
    let midnight = text.date(order)?.and_hms_opt(0, 0, 0)?.and_utc().timestamp_micros();
    if text.0.is_empty() {
        return Some((midnight, Zone::Naive));
    }
    text.word(&["t", ", ", " "])?;
    let time = text.clock().filter(|&time| time <= DAY)?;
    let (offset, zone) = text.zone()?;
    text.0.is_empty().then_some((midnight + time - offset, zone))
}

/// The microseconds of `8:30`, `8:30:15 pm`, `2 days 08:30:00` or ISO 8601's `P2DT8H30M`.
pub(super) fn read_duration(text: &str) -> Option<i64> {
    let mut text = Scanner(text.trim());
    let sign = if text.word(&["-"]).is_some() { -1 } else { 1 };
    let micros = if text.word(&["p"]).is_some() {
        sign * text.iso_duration()?
    } else if let Some(days) = text.attempt(|text| text.amount_of(&[" days", " day"], DAY)) {
        // Python and pandas put the sign on the days alone.
        let has_clock = text.word(&[", ", " +", " "]).is_some();
        (sign * days).checked_add(if has_clock { text.clock()? } else { 0 })?
    } else {
        sign * text.clock()?
    };
    text.0.is_empty().then_some(micros)
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    /// Runs `read`, and consumes nothing if it fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Consumes the first of `words` that comes next, in any letter case.
    fn word(&mut self, words: &[&'static str]) -> Option<&'static str> {
        words.iter().find_map(|&word| {
            let (head, rest) = self.0.split_at_checked(word.len())?;
            head.eq_ignore_ascii_case(word).then(|| self.0 = rest).map(|()| word)
        })
    }

    fn run(&mut self, belongs: fn(&u8) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.bytes().take_while(belongs).count());
        self.0 = rest;
        run
    }

    fn number(&mut self, lengths: &[usize]) -> Option<u32> {
        self.attempt(|text| {
            Some(text.run(u8::is_ascii_digit))
                .filter(|run| lengths.contains(&run.len()))?
                .parse()
                .ok()
        })
    }

    fn month_name(&mut self) -> Option<u32> {
        let month: Month = self.attempt(|text| text.run(u8::is_ascii_alphabetic).parse().ok())?;
        Some(month.number_from_month())
    }

    /// A year of two digits lies between 1969 and 2068, as in POSIX.
    fn year(&mut self) -> Option<u32> {
        let short = |year| year + if year < 69 { 2000 } else { 1900 };
        self.number(&[4]).or_else(|| self.number(&[2]).map(short))
    }

    fn date(&mut self, order: Option<DateOrder>) -> Option<NaiveDate> {
        let date = |year: u32, month, day| NaiveDate::from_ymd_opt(year as i32, month, day);
        if let Some(year) = self.number(&[4]) {
            let separator = self.word(&["-", "/", "."])?;
            let month = self.number(&[1, 2]).or_else(|| self.month_name())?;
            self.word(&[separator])?;
            return date(year, month, self.number(&[1, 2])?);
        }
        let length = self.0.len();
        let Some(first) = self.number(&[1, 2]) else {
            let month = self.month_name()?;
            self.word(&[" "])?;
            let day = self.number(&[1, 2])?;
            self.word(&[", ", " "])?;
            return date(self.number(&[4])?, month, day);
        };
        let separator = self.word(&["-", "/", ".", " "])?;
        if let Some(month) = self.month_name() {
            self.word(&[separator])?;
            return date(self.year()?, month, first);
        }
        let second = self.number(&[1, 2]).filter(|_| separator != " ")?;
        self.word(&[separator])?;
        // Versions and codes look like 1.2.24, so a short year needs slashes or padded fields.
        let may_be_short = separator == "/" || length - self.0.len() == "01.02.".len();
        let year = if may_be_short { self.year() } else { self.number(&[4]) }?;
        let (day_first, month_first) = (date(year, second, first), date(year, first, second));
        match order {
            Some(DateOrder::DayFirst) => day_first,
            Some(DateOrder::MonthFirst) => month_first,
            None if separator == "." || first == second => day_first,
            None => day_first.xor(month_first),
        }
    }

    /// The microseconds of the decimals of a second, if any come next.
    fn fraction(&mut self) -> i64 {
        let digits = self.word(&[".", ","]).map_or("", |_| self.run(u8::is_ascii_digit));
        let padded = digits.bytes().chain([b'0'; 6]).take(6);
        padded.fold(0, |micros, digit| 10 * micros + i64::from(digit - b'0'))
    }

    fn sixtieths(&mut self) -> Option<i64> {
        self.number(&[2]).filter(|&count| count < 60).map(i64::from)
    }

    fn clock(&mut self) -> Option<i64> {
        let mut hours = i64::from(self.number(&[1, 2, 3])?);
        self.word(&[":"])?;
        let mut micros = self.sixtieths()? * MINUTE;
        if self.word(&[":"]).is_some() {
            micros += self.sixtieths()? * SECOND + self.fraction();
        }
        if let Some(half) = self.word(&[" am", " pm", "am", "pm"]) {
            let afternoon = if half.ends_with("pm") { 12 } else { 0 };
            hours = (hours <= 12).then_some(hours % 12 + afternoon)?;
        }
        Some(hours * HOUR + micros)
    }

    /// The offset from UTC in microseconds.
    fn zone(&mut self) -> Option<(i64, Zone)> {
        if self.word(&["z", " utc", " gmt"]).is_some() {
            return Some((0, Zone::Utc));
        }
        let Some(sign) = self.word(&["+", "-", " +", " -"]) else { return Some((0, Zone::Naive)) };
        let (hours, minutes) = match self.number(&[4]).map(i64::from) {
            Some(both) => (both / 100, both % 100),
            None => (self.sixtieths()?, self.word(&[":"]).map_or(Some(0), |_| self.sixtieths())?),
        };
        let offset = (hours * HOUR + minutes * MINUTE) * if sign.ends_with('-') { -1 } else { 1 };
        Some((offset, if offset == 0 { Zone::Utc } else { Zone::Local }))
    }

    fn amount_of(&mut self, names: &[&'static str], unit: i64) -> Option<i64> {
        let count: i64 = self.run(u8::is_ascii_digit).parse().ok()?;
        let fraction = if unit == SECOND { self.fraction() } else { 0 };
        self.word(names)?;
        count.checked_mul(unit)?.checked_add(fraction)
    }

    /// What follows the `P`. It must have a `T`, or else codes such as `P1D` would be durations.
    fn iso_duration(&mut self) -> Option<i64> {
        let days = self.attempt(|text| text.amount_of(&["d"], DAY)).unwrap_or(0);
        self.word(&["t"]).filter(|_| !self.0.is_empty())?;
        [("h", HOUR), ("m", MINUTE), ("s", SECOND)].into_iter().try_fold(
            days,
            |sum, (name, unit)| {
                sum.checked_add(self.attempt(|text| text.amount_of(&[name], unit)).unwrap_or(0))
            },
        )
    }
}
