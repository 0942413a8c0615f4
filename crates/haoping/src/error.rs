use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{} cannot be used: {cause}", path.display())]
    BadFile { path: PathBuf, cause: String },
    #[error("{} has no {wanted}", folder.display())]
    MissingFile { folder: PathBuf, wanted: &'static str },
    #[error(
        "{} has format version {found}, and this haoping reads up to version {supported}; upgrade haoping",
        path.display()
    )]
    NewerFormat { path: PathBuf, found: u64, supported: u64 },
    #[error("{} has no tensor {name}", path.display())]
    MissingTensor { path: PathBuf, name: String },
    #[error("the tensor {name} in {} has the shape {found:?}, where {expected:?} is needed", path.display())]
    MisshapenTensor { path: PathBuf, name: String, found: Vec<usize>, expected: Vec<usize> },
    #[error(
        "{name} is a pretrained encoder with no classifier (no tensor classifier.weight); \
         fine-tune it first: haoping train FILE --encoder {name} -o DIR"
    )]
    NotAClassifier { name: String },
    #[error("the model gave a score that is not a number, so its weights are damaged")]
    NonFiniteScore,
    /// An option has a value that cannot work.
    #[error("{0}")]
    Setting(String),
    /// The rows of a file are no use for the job.
    #[error("{0}")]
    Data(String),
    #[error("{} already holds a model; choose another folder, or add --overwrite to replace it", .0.display())]
    ModelExists(PathBuf),
    #[error("{} is in the way: it is not haoping's to replace; choose another output folder", .0.display())]
    OutputOccupied(PathBuf),
    #[error("{} holds an unfinished run; add --resume to go on with it, or --overwrite to start again", .0.display())]
    UnfinishedRun(PathBuf),
    #[error("another run is writing to {}", .0.display())]
    OutputLocked(PathBuf),
    #[error("cannot resume: {0}; repeat the first command with --resume, or use --overwrite instead to start again")]
    DifferentRun(String),
    #[error("{} holds other runs: {difference}; compare these in another folder", folder.display())]
    DifferentComparison { folder: PathBuf, difference: String },
    #[error("the loss or its gradient is not finite at step {step}; try a lower --learning-rate")]
    Diverged { step: u64 },
    #[error("stopped at step {step} of {steps}; the same command with --resume goes on from there")]
    Interrupted { step: u64, steps: u64 },
    #[error("this build of haoping has no CUDA support; build it with --features cuda, or use --device cpu")]
    NoCuda,
    #[error("CUDA finds no GPU ({0}); install NVIDIA's driver and see that nvidia-smi lists one, or use --device cpu")]
    NoGpu(String),
    #[error(
        "the GPU cannot be used: {0}; see that the driver is as new as the CUDA toolkit and that haoping was built \
         for this card (CUDA_COMPUTE_CAP), or use --device cpu"
    )]
    UnusableGpu(String),
    #[error(
        "the GPU ran out of memory; lower --batch-size (in training) or --max-tokens, stop other programs that use it, \
         or use --device cpu"
    )]
    GpuMemory,
    #[error("cannot start the worker threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Hub(#[from] crate::HubError),
    #[error(transparent)]
    Network(haoping_nn::Error),
    #[error(transparent)]
    Table(#[from] haoping_table::Error),
    #[error(transparent)]
    Text(#[from] haoping_text::Error),
    #[error(transparent)]
    Vectors(haoping_vectors::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<haoping_nn::Error> for Error {
    fn from(error: haoping_nn::Error) -> Self {
        match error {
            haoping_nn::Error::OutOfMemory => Self::GpuMemory,
            haoping_nn::Error::UnusableDevice(cause) => Self::UnusableGpu(cause),
            other => Self::Network(other),
        }
    }
}

impl From<haoping_vectors::Error> for Error {
    fn from(error: haoping_vectors::Error) -> Self {
        match error {
            haoping_vectors::Error::Setting(rule) => Self::Setting(rule.into()),
            other => Self::Vectors(other),
        }
    }
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(crate) fn bad_file(path: &Path, cause: impl ToString) -> Self {
        Self::BadFile { path: path.into(), cause: cause.to_string() }
    }
}
