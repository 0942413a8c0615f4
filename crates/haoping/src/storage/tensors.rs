//! Files of named tensors: safetensors, which are used where they lie, and PyTorch's pickles.

use std::collections::HashMap;
use std::fs::File;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use half::{bf16, f16};
use haoping_nn::{Buffer, Values};
use memmap2::Mmap;
use pytorch_reader::{DType, PytorchReader};
use rayon::prelude::*;
use safetensors::tensor::TensorInfo;
use safetensors::{Dtype, SafeTensors};

use super::writing::scales_name;
use crate::{Error, Result};

const VALUES_PER_TASK: usize = 1 << 19;

#[derive(Clone)]
enum Bytes {
    Mapped(Arc<Mmap>),
    Embedded(&'static [u8]),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Embedded(bytes) => bytes,
        }
    }
}

enum Data {
    Range(Range<usize>),
    Pickled(pytorch_reader::Tensor),
}

struct Entry {
    /// As the file spells it.
    name: String,
    shape: Vec<usize>,
    /// `None` for a type that safetensors would name otherwise and that holds no weights anyway.
    dtype: Option<Dtype>,
    data: Data,
}

pub(crate) struct TensorFile {
    path: PathBuf,
    bytes: Bytes,
    entries: HashMap<String, Entry>,
    /// The text that a safetensors file may carry.
    pub notes: HashMap<String, String>,
}

struct MappedValues(Bytes, Range<usize>);

impl AsRef<[f32]> for MappedValues {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0[self.1.clone()])
    }
}

/// Values that have been packed or copied stop counting as the process's memory.
#[cfg(unix)]
impl Drop for MappedValues {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if let Bytes::Mapped(map) = &self.0 {
            // SAFETY: the mapping is a file's and read-only, so any later read finds the same bytes.
            let _ =
                unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, self.1.start, self.1.len()) };
        }
    }
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::safetensors(path, map(path)?)
    }

    pub fn embedded(bytes: &'static [u8]) -> Result<Self> {
        Self::safetensors("the built-in model".as_ref(), Bytes::Embedded(bytes))
    }

    fn safetensors(path: &Path, bytes: Bytes) -> Result<Self> {
        let (header, metadata) = SafeTensors::read_metadata(&bytes).map_err(|cause| Error::bad_file(path, cause))?;
        let start = size_of::<u64>() + header;
        let entry = |(name, info): (String, &TensorInfo)| {
            let data = Data::Range(start + info.data_offsets.0..start + info.data_offsets.1);
            (name.clone(), Entry { name, shape: info.shape.clone(), dtype: Some(info.dtype), data })
        };
        let entries = metadata.tensors().into_iter().map(entry).collect();
        Ok(Self { path: path.into(), bytes, entries, notes: metadata.metadata().clone().unwrap_or_default() })
    }

    /// The pickle is parsed, never run.
    pub fn open_pytorch(path: &Path) -> Result<Self> {
        let entry = |(name, tensor): (String, pytorch_reader::Tensor)| {
            let dtype = match tensor.dtype() {
                DType::F64 => Some(Dtype::F64),
                DType::F32 => Some(Dtype::F32),
                DType::F16 => Some(Dtype::F16),
                DType::BF16 => Some(Dtype::BF16),
                _ => None,
            };
            (name.clone(), Entry { name, shape: tensor.shape().into(), dtype, data: Data::Pickled(tensor) })
        };
        let reader = PytorchReader::new(path).map_err(|cause| Error::bad_file(path, cause))?;
        let entries = reader.into_tensors().into_iter().map(entry).collect();
        Ok(Self { path: path.into(), bytes: map(path)?, entries, notes: HashMap::new() })
    }

    pub fn renamed(self, rename: impl Fn(&str) -> String) -> Self {
        Self { entries: self.entries.into_values().map(|entry| (rename(&entry.name), entry)).collect(), ..self }
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.entries.get(name).map(|entry| &entry.shape[..])
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Values> {
        let path = || self.path.clone();
        let entry = self.entries.get(name).ok_or_else(|| Error::MissingTensor { path: path(), name: name.into() })?;
        let name = &entry.name;
        if entry.shape != shape {
            let (found, expected) = (entry.shape.clone(), shape.into());
            return Err(Error::MisshapenTensor { path: path(), name: name.clone(), found, expected });
        }
        let read;
        let bytes = match &entry.data {
            Data::Range(range) => {
                let bytes = &self.bytes[range.clone()];
                if entry.dtype == Some(Dtype::F32) && bytemuck::try_cast_slice::<_, f32>(bytes).is_ok() {
                    return Ok(Box::new(MappedValues(self.bytes.clone(), range.clone())));
                }
                bytes
            }
            Data::Pickled(tensor) => {
                read = tensor.read().map_err(|cause| Error::bad_file(&self.path, format!("{name}: {cause}")))?;
                &read
            }
        };
        match entry.dtype {
            Some(Dtype::F64) => Ok(convert(bytes, |value: f64| value as f32)),
            Some(Dtype::F32) => Ok(convert(bytes, |value: f32| value)),
            Some(Dtype::F16) => Ok(convert(bytes, f16::to_f32)),
            Some(Dtype::BF16) => Ok(convert(bytes, bf16::to_f32)),
            Some(Dtype::I8) if shape.len() == 2 && shape[1] > 0 && self.shape(&scales_name(name)).is_some() => {
                let (scales, mut values) = (self.get(&scales_name(name), &shape[..1])?, Buffer::zeroed(bytes.len()));
                let rows = (values.par_chunks_mut(shape[1]), bytes.par_chunks(shape[1]), (*scales).as_ref());
                rows.into_par_iter().with_min_len(VALUES_PER_TASK.div_ceil(shape[1])).for_each(
                    |(values, bytes, scale)| {
                        values.iter_mut().zip(bytes).for_each(|(value, &byte)| *value = f32::from(byte as i8) * scale);
                    },
                );
                Ok(Box::new(values))
            }
            _ => Err(Error::bad_file(&self.path, format!("the tensor {name} does not hold floating-point numbers"))),
        }
    }

    /// The file's SHA-256.
    pub fn hash(&self) -> String {
        hex(ring::digest::digest(&ring::digest::SHA256, &self.bytes))
    }
}

/// Enough of a SHA-256 of `parts` to tell one set of rows from another.
pub(crate) fn fingerprint(parts: impl Iterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = ring::digest::Context::new(&ring::digest::SHA256);
    parts.for_each(|part| hash.update(part.as_ref()));
    hex(hash.finish())[..16].into()
}

fn hex(digest: ring::digest::Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn convert<T: Pod>(bytes: &[u8], to_f32: impl Fn(T) -> f32 + Sync) -> Values {
    let mut values = Buffer::zeroed(bytes.len() / size_of::<T>());
    values.par_chunks_mut(VALUES_PER_TASK).zip(bytes.par_chunks(VALUES_PER_TASK * size_of::<T>())).for_each(
        |(values, bytes)| {
            for (value, bytes) in values.iter_mut().zip(bytes.chunks_exact(size_of::<T>())) {
                *value = to_f32(bytemuck::pod_read_unaligned(bytes));
            }
        },
    );
    Box::new(values)
}

#[allow(unsafe_code)]
fn map(path: &Path) -> Result<Bytes> {
    let file = File::open(path).map_err(Error::io(path))?;
    // SAFETY: sound while nothing rewrites the file in place. haoping only ever replaces it by renaming.
    Ok(Bytes::Mapped(unsafe { Mmap::map(&file) }.map_err(Error::io(path))?.into()))
}
