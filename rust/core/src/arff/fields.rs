//! Splitting one line into its values.

use std::borrow::Cow;

/// One value of a row, or of a nominal attribute's list.
#[derive(Debug, PartialEq)]
pub struct Field<'a> {
    pub text: Cow<'a, str>,
    quoted: bool,
}

impl Field<'_> {
    /// `?` is ARFF's mark for a missing value, and `<null>` is KEEL's. In quotes they are text.
    pub fn is_missing(&self) -> bool {
        !self.quoted && matches!(&*self.text, "?" | "<null>" | "")
    }
}

/// What ends a value that is not quoted, apart from a comma.
#[derive(Clone, Copy, Default)]
pub struct Endings {
    /// A space or a tab, as in Weka. KEEL does not quote values such as `New York`.
    pub blank: bool,
    /// A `%` within a word, as in Weka. KEEL does not quote values such as `50%`.
    pub percent: bool,
}

/// A cursor over the values of one line.
pub struct Fields<'a> {
    rest: &'a str,
    endings: Endings,
    /// Whether the values stand in braces, as those of a sparse row do.
    braced: bool,
    done: bool,
}

impl<'a> Fields<'a> {
    pub fn new(line: &'a str, endings: Endings) -> Self {
        let line = line.trim_ascii_start();
        let (rest, braced) = line.strip_prefix('{').map_or((line, false), |rest| (rest, true));
        let mut fields = Self { rest, endings, braced, done: false };
        if braced && let Some(after) = rest.trim_ascii_start().strip_prefix('}') {
            (fields.rest, fields.done) = (after, true);
        }
        fields
    }

    pub fn is_braced(&self) -> bool {
        self.braced
    }

    pub fn has_more(&self) -> bool {
        !self.done
    }

    /// Reads the attribute number that comes before each value of a sparse row.
    pub fn index(&mut self) -> Result<usize, String> {
        let rest = self.rest.trim_ascii_start();
        let (digits, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        self.rest = after;
        digits.parse().map_err(|_| {
            let found = excerpt(digits);
            format!("a sparse row needs an attribute number before each value, but has {found}")
        })
    }

    /// Reads the next value, and the comma or the ending that follows it.
    #[inline]
    pub fn value(&mut self) -> Result<Field<'a>, String> {
        let rest = self.rest.trim_ascii_start();
        let (field, after) = match rest.as_bytes().first() {
            Some(&quote @ (b'\'' | b'"')) => unquote(&rest[1..], char::from(quote))?,
            _ => self.bare(rest),
        };
        let after = after.trim_ascii_start();
        match after.as_bytes().first() {
            Some(b',') => self.rest = &after[1..],
            Some(b'}') if self.braced => (self.rest, self.done) = (&after[1..], true),
            None | Some(b'%') if self.braced => return Err("a { is never closed".into()),
            None | Some(b'%') => (self.rest, self.done) = ("", true),
            Some(b'{') if !self.braced => return Err("instance weights cannot be read".into()),
            Some(_) if self.endings.blank => self.rest = after,
            Some(_) => return Err(format!("a comma is missing before {}", excerpt(after))),
        }
        Ok(field)
    }

    /// Reads all the values into `values`, in place of what it held.
    pub fn collect_into(mut self, values: &mut Vec<Field<'a>>) -> Result<(), String> {
        values.clear();
        while self.has_more() {
            values.push(self.value()?);
        }
        self.finish()
    }

    /// Checks that only a comment follows the last value.
    pub fn finish(self) -> Result<(), String> {
        let rest = self.rest.trim_ascii_start();
        if rest.is_empty() || rest.starts_with('%') {
            return Ok(());
        }
        Err(format!("{} follows the closing brace", excerpt(rest)))
    }

    #[inline]
    fn bare(&self, rest: &'a str) -> (Field<'a>, &'a str) {
        let Endings { blank, percent } = self.endings;
        let mut previous = b' ';
        let end = rest.bytes().position(|byte| {
            let comment = byte == b'%' && (percent || previous.is_ascii_whitespace());
            previous = byte;
            let space = blank && byte.is_ascii_whitespace();
            byte == b',' || comment || space || (byte == b'}' && self.braced)
        });
        let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
        (Field { text: text.trim_ascii_end().into(), quoted: false }, after)
    }
}

/// Reads up to the closing `quote`, resolving backslash escapes, and returns what follows too.
fn unquote(mut rest: &str, quote: char) -> Result<(Field<'_>, &str), String> {
    let unclosed = || format!("a {quote} is never closed");
    let mut text = Cow::Borrowed("");
    loop {
        let end = rest.bytes().position(|byte| byte == b'\\' || char::from(byte) == quote);
        let (plain, marked) = rest.split_at(end.ok_or_else(unclosed)?);
        text += plain;
        let mut characters = marked.chars();
        if characters.next() == Some(quote) {
            return Ok((Field { text, quoted: true }, characters.as_str()));
        }
        text.to_mut().push(match characters.next().ok_or_else(unclosed)? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        });
        rest = characters.as_str();
    }
}

/// The values of a list such as `{a, 'b c'}` or, without a comma, `{a 'b c'}`.
pub fn split_list(line: &str) -> Result<Vec<String>, String> {
    let mut values = Vec::new();
    let by_commas = Fields::new(line, Endings::default());
    let braced = by_commas.is_braced();
    if by_commas.collect_into(&mut values).is_err() || (braced && values.len() == 1) {
        Fields::new(line, Endings { blank: true, percent: false }).collect_into(&mut values)?;
    }
    Ok(values.into_iter().map(|value| value.text.into_owned()).collect())
}

/// The start of `text`, quoted for a message.
pub fn excerpt(text: &str) -> String {
    format!("{:?}", text.chars().take(40).collect::<String>())
}
