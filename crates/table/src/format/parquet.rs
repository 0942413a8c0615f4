//! Parquet, read a page at a time.

use std::fs::File;

use chrono::{DateTime, Utc};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{FileReader, Length, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::TypePtr;

use super::{Flow, Format, Row, Style, Table, share, too_many_columns};
use crate::input::{Input, Pass};
use crate::limits::{MEGABYTE, PARQUET_RATIO, SMALL_PARQUET_BYTES};
use crate::value::BEIJING;
use crate::{Cell, Error, Result, limits};

/// What a value weighs beside its text, so that a run of empty ones counts too.
const VALUE_BYTES: u64 = 8;

struct Parquet {
    input: Input,
    keys: Vec<String>,
}

pub fn open(mut input: Input) -> Result<Table> {
    let keys: Vec<String> = columns(&reader(&mut input)?.0).iter().map(|column| column.name().to_owned()).collect();
    if keys.len() > limits::COLUMNS {
        return Err(too_many_columns(&input.name));
    }
    Ok(Table {
        name: input.name.clone(),
        size: input.size,
        style: Style::Parquet,
        format: Box::new(Parquet { input, keys }),
    })
}

/// With the bytes that the file may unpack to.
fn reader(input: &mut Input) -> Result<(SerializedFileReader<File>, u64)> {
    let file = input.seekable()?;
    let allowed = file.len().saturating_mul(PARQUET_RATIO).max(SMALL_PARQUET_BYTES);
    let reader = SerializedFileReader::new(file).map_err(|cause| Error::damaged(&input.name, "Parquet", cause))?;
    let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.map(stated_bytes).fold(0, u64::saturating_add) > allowed {
        return Err(too_many_bytes(&input.name));
    }
    Ok((reader, allowed))
}

fn stated_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    let bytes = chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
    bytes.unsigned_abs().max(chunk.num_values().unsigned_abs().saturating_mul(VALUE_BYTES))
}

fn too_many_bytes(file: &str) -> Error {
    let megabytes = SMALL_PARQUET_BYTES / MEGABYTE as u64;
    Error::too_large(
        file,
        format!("Parquet that unpacks to more than {megabytes} MB and {PARQUET_RATIO} times its size"),
    )
}

fn columns(reader: &impl FileReader) -> &[TypePtr] {
    reader.metadata().file_metadata().schema().get_fields()
}

impl Format for Parquet {
    fn scan(&mut self, _: Pass, emit: &mut dyn FnMut(Row) -> Flow) -> Flow {
        let (reader, mut allowed) = reader(&mut self.input)?;
        let damaged = |cause| Error::damaged(&self.input.name, "Parquet", cause);
        let rows = reader.metadata().file_metadata().num_rows().unsigned_abs();
        for (line, record) in (1..).zip(reader.get_row_iter(None).map_err(damaged)?) {
            let fields = record.map_err(damaged)?.into_columns().into_iter().zip(columns(&reader));
            let row = Row {
                line,
                cells: fields.map(|((_, field), column)| to_cell(field, column)).collect(),
                quoted: true,
                read: share(self.input.size.unwrap_or(0), line, rows),
            };
            // Older writers do not state how much text a dictionary stands for.
            let bytes = row.text_bytes() as u64 + VALUE_BYTES * row.cells.len() as u64;
            allowed = allowed.checked_sub(bytes).ok_or_else(|| too_many_bytes(&self.input.name))?;
            emit(row)?;
        }
        Ok(())
    }

    fn keys(&self) -> &[String] {
        &self.keys
    }
}

fn to_cell(field: Field, column: &TypePtr) -> Cell {
    let clock = match column.get_basic_info().logical_type_ref() {
        Some(LogicalType::Timestamp(clock)) => Some(clock),
        _ => None,
    };
    let date = |moment: Option<DateTime<Utc>>| match moment {
        Some(moment) if clock.is_some_and(|clock| clock.is_adjusted_to_u_t_c) => {
            Cell::Date(moment.with_timezone(&BEIJING).naive_local().into())
        }
        Some(moment) => Cell::Date(moment.naive_utc().into()),
        None => Cell::Empty,
    };
    match field {
        Field::Null => Cell::Empty,
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => bytes.as_utf8().map_or_else(|_| format!("({} bytes)", bytes.len()).into(), Cell::from),
        Field::Bool(value) => Cell::Bool(value),
        Field::Float(number) if number.is_finite() => number.into(),
        Field::Double(number) if number.is_finite() => number.into(),
        Field::Float(_) | Field::Double(_) => Cell::Empty,
        Field::Date(days) => date(DateTime::from_timestamp(i64::from(days) * 86_400, 0)),
        Field::TimestampMillis(count) => date(DateTime::from_timestamp_millis(count)),
        Field::TimestampMicros(count) => date(DateTime::from_timestamp_micros(count)),
        Field::Long(count) if clock.is_some_and(|clock| clock.unit == TimeUnit::NANOS) => {
            date(Some(DateTime::from_timestamp_nanos(count)))
        }
        Field::Long(integer) => integer.into(),
        Field::Int(integer) => i64::from(integer).into(),
        other => {
            let text = other.to_string();
            text.parse().map_or_else(|_| text.into(), Cell::Integer)
        }
    }
}
