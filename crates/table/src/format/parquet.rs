//! Parquet, read a page at a time.

use std::fs::File;

use chrono::{DateTime, Utc};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::TypePtr;

use super::{Flow, Format, Row, Style, Table, share, too_many_columns};
use crate::input::{Input, Pass};
use crate::value::BEIJING;
use crate::{Cell, Error, Result, limits};

struct Parquet {
    input: Input,
    keys: Vec<String>,
}

pub fn open(mut input: Input) -> Result<Table> {
    let keys: Vec<String> = columns(&reader(&mut input)?).iter().map(|column| column.name().to_owned()).collect();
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

fn reader(input: &mut Input) -> Result<SerializedFileReader<File>> {
    SerializedFileReader::new(input.seekable()?).map_err(|cause| Error::damaged(&input.name, "Parquet", cause))
}

fn columns(reader: &impl FileReader) -> &[TypePtr] {
    reader.metadata().file_metadata().schema().get_fields()
}

impl Format for Parquet {
    fn scan(&mut self, _: Pass, emit: &mut dyn FnMut(Row) -> Flow) -> Flow {
        let reader = reader(&mut self.input)?;
        let damaged = |cause| Error::damaged(&self.input.name, "Parquet", cause);
        let rows = reader.metadata().file_metadata().num_rows().unsigned_abs();
        for (line, record) in (1..).zip(reader.get_row_iter(None).map_err(damaged)?) {
            let fields = record.map_err(damaged)?.into_columns().into_iter().zip(columns(&reader));
            emit(Row {
                line,
                cells: fields.map(|((_, field), column)| to_cell(field, column)).collect(),
                quoted: true,
                read: share(self.input.size.unwrap_or(0), line, rows),
            })?;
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
        other => {
            let text = other.to_string();
            text.parse().map_or_else(|_| text.into(), Cell::Integer)
        }
    }
}
