//! Turning dense and sparse rows into a matrix.

use foldhash::HashMap;

use super::fields::{Endings, Field, Fields, excerpt};

/// What a row holds in one position.
pub struct Attribute {
    pub name: String,
    pub numeric: bool,
    /// For an attribute that is not numeric, the value that a sparse row means by leaving it out.
    pub default: Option<String>,
}

/// Parsed rows.
#[derive(Debug)]
pub struct Rows {
    /// Row-major: a number, or a position in the attribute's `texts`. NaN is a missing value.
    pub values: Vec<f64>,
    /// For each attribute, its distinct texts.
    pub texts: Vec<Vec<String>>,
    /// For each row, its line in the text, from 0.
    pub lines: Vec<usize>,
}

/// A line that cannot be read.
#[derive(Debug)]
pub struct RowError {
    /// Counted from 0.
    pub line: usize,
    pub message: String,
}

/// Parses the lines of a data section. Sparse rows may expand to at most `max_values` values.
///
/// With `percent_is_text`, only a `%` that starts a word starts a comment.
pub fn parse_rows(
    text: &str,
    attributes: &[Attribute],
    max_values: usize,
    percent_is_text: bool,
) -> Result<Rows, RowError> {
    let rows: Vec<(usize, &str)> = (text.lines().map(str::trim_ascii).enumerate())
        .filter(|(_, row)| !row.is_empty() && !row.starts_with('%'))
        .collect();
    let width = attributes.len();
    if let Some(&(line, _)) = rows.get(max_values / width.max(1)) {
        let message = format!(
            "{} rows of {width} attributes pass the limit of {max_values} values",
            rows.len()
        );
        return Err(RowError { line, message });
    }

    let mut columns: Vec<Column> = attributes.iter().map(Column::new).collect();
    let defaults: Vec<f64> = columns.iter_mut().map(Column::default_value).collect();
    let mut values = Vec::with_capacity((rows.len() * width).min(text.len()));
    let endings = Endings { blank: false, percent: !percent_is_text };
    let mut cells = Vec::new();
    for &(line, row) in &rows {
        let start = values.len();
        values.extend_from_slice(&defaults);
        let fields = Fields::new(row, endings);
        let parsed = if fields.is_braced() {
            parse_sparse(fields, &mut columns, &mut values[start..])
        } else {
            split_dense(row, endings, width, &mut cells)
                .and_then(|()| encode_dense(&cells, &mut columns, &mut values[start..]))
        };
        parsed.map_err(|message| RowError { line, message })?;
    }
    Ok(Rows {
        values,
        texts: columns.into_iter().map(Column::into_texts).collect(),
        lines: rows.iter().map(|&(line, _)| line).collect(),
    })
}

/// Splits a row at its commas or, if that gives too few values, at its spaces and tabs as well.
fn split_dense<'a>(
    row: &'a str,
    endings: Endings,
    width: usize,
    cells: &mut Vec<Field<'a>>,
) -> Result<(), String> {
    if Fields::new(row, endings).collect_into(cells).is_err() || cells.len() < width {
        Fields::new(row, Endings { blank: true, ..endings }).collect_into(cells)?;
    }
    // Some writers end each row with a comma.
    while cells.len() > width && cells.pop_if(|cell| cell.text.is_empty()).is_some() {}
    if cells.len() != width {
        return Err(format!("the row has {} values, but {width} are declared", cells.len()));
    }
    Ok(())
}

fn encode_dense(cells: &[Field], columns: &mut [Column], row: &mut [f64]) -> Result<(), String> {
    for ((cell, column), value) in cells.iter().zip(columns).zip(row) {
        *value = column.encode(cell)?;
    }
    Ok(())
}

fn parse_sparse(mut fields: Fields, columns: &mut [Column], row: &mut [f64]) -> Result<(), String> {
    let mut previous = None;
    while fields.has_more() {
        let index = fields.index()?;
        if index >= row.len() || Some(index) <= previous {
            return Err(format!(
                "a sparse row's attribute numbers must rise and stay below {}, unlike {index}",
                row.len()
            ));
        }
        row[index] = columns[index].encode(&fields.value()?)?;
        previous = Some(index);
    }
    fields.finish()
}

/// An attribute, with the texts that it has held so far.
struct Column<'a> {
    attribute: &'a Attribute,
    positions: HashMap<String, usize>,
}

impl<'a> Column<'a> {
    fn new(attribute: &'a Attribute) -> Self {
        Self { attribute, positions: HashMap::default() }
    }

    fn default_value(&mut self) -> f64 {
        match &self.attribute.default {
            _ if self.attribute.numeric => 0.0,
            Some(text) => self.position(text),
            None => f64::NAN,
        }
    }

    #[inline]
    fn encode(&mut self, field: &Field) -> Result<f64, String> {
        if field.is_missing() {
            return Ok(f64::NAN);
        }
        if !self.attribute.numeric {
            return Ok(self.position(&field.text));
        }
        field.text.parse().map_err(|_| {
            let (name, text) = (excerpt(&self.attribute.name), excerpt(&field.text));
            format!("attribute {name} is numeric, but holds {text}")
        })
    }

    fn position(&mut self, text: &str) -> f64 {
        let next = self.positions.len();
        let known = self.positions.get(text).copied();
        known.unwrap_or_else(|| *self.positions.entry(text.to_owned()).or_insert(next)) as f64
    }

    fn into_texts(self) -> Vec<String> {
        let mut texts = vec![String::new(); self.positions.len()];
        for (text, position) in self.positions {
            texts[position] = text;
        }
        texts
    }
}
