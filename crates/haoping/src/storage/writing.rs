//! Writes tensors as a safetensors file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use half::f16;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Error, Result};

/// How a tensor's values are saved.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    F32,
    F16,
    /// Each row as whole numbers, beside a tensor `NAME:scales` that has each row's factor.
    Int8Rows,
}

pub(crate) struct Tensor<'a> {
    name: String,
    shape: Vec<usize>,
    values: Stored<'a>,
}

enum Stored<'a> {
    F32(Cow<'a, [f32]>),
    F16(Vec<f16>),
    I8(Vec<i8>),
}

impl Stored<'_> {
    fn bytes(&self) -> (Dtype, &[u8]) {
        match self {
            Self::F32(values) => (Dtype::F32, bytemuck::cast_slice(values)),
            Self::F16(values) => (Dtype::F16, bytemuck::cast_slice(values)),
            Self::I8(values) => (Dtype::I8, bytemuck::cast_slice(values)),
        }
    }
}

pub(super) fn scales_name(name: &str) -> String {
    format!("{name}:scales")
}

/// The tensors that hold `values` in a file.
pub(crate) fn store<'a>(name: &str, shape: &[usize], values: Cow<'a, [f32]>, form: Form) -> Vec<Tensor<'a>> {
    let tensor = |values| Tensor { name: name.into(), shape: shape.into(), values };
    match form {
        Form::F32 => vec![tensor(Stored::F32(values))],
        Form::F16 => vec![tensor(Stored::F16(values.iter().copied().map(f16::from_f32).collect()))],
        Form::Int8Rows => {
            let rows = || values.chunks(values.len() / shape[0]);
            let scales: Vec<_> =
                rows().map(|row| row.iter().fold(f32::MIN_POSITIVE, |most, x| x.abs().max(most)) / 127.0).collect();
            let rounded =
                rows().zip(&scales).flat_map(|(row, scale)| row.iter().map(move |x| (x / scale).round() as i8));
            let rounded = tensor(Stored::I8(rounded.collect()));
            vec![rounded, Tensor { name: scales_name(name), shape: vec![shape[0]], values: Stored::F32(scales.into()) }]
        }
    }
}

/// Writes a safetensors file that appears whole or not at all.
pub(crate) fn write(path: &Path, tensors: &[Tensor], notes: Option<HashMap<String, String>>) -> Result<()> {
    // The widest types come first, so that each tensor is aligned.
    let mut tensors: Vec<_> = tensors.iter().collect();
    tensors.sort_by_key(|tensor| std::cmp::Reverse(tensor.values.bytes().0.bitsize()));
    let mut end = 0;
    let describe = |tensor: &&Tensor| {
        let Tensor { name, shape, values } = tensor;
        let ((dtype, bytes), start) = (values.bytes(), end);
        end += bytes.len();
        (name.clone(), TensorInfo { dtype, shape: shape.clone(), data_offsets: (start, end) })
    };
    let metadata =
        Metadata::new(notes, tensors.iter().map(describe).collect()).map_err(|cause| Error::bad_file(path, cause))?;
    let mut header = serde_json::to_vec(&metadata).map_err(|cause| Error::bad_file(path, cause))?;
    // Padding puts the data on a cache line when the file is mapped.
    header.resize((header.len() + size_of::<u64>()).next_multiple_of(64) - size_of::<u64>(), b' ');
    super::write_atomically(path, |file| {
        let mut file = BufWriter::new(file);
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        tensors.iter().try_for_each(|tensor| file.write_all(tensor.values.bytes().1))?;
        file.flush()
    })
}
