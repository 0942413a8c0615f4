//! The output folder: three files of ours, and nothing else in it is touched.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use haoping_table::{OutputFile, Source};

use crate::{Error, Result};

pub const REPORT_FILE: &str = "report.html";
pub const WORKBOOK_FILE: &str = "reviews.xlsx";
pub const SUMMARY_FILE: &str = "summary.json";

/// The three files as drafts, made before any work so that a bad folder fails at once.
pub struct Outputs {
    pub report: OutputFile,
    pub workbook: OutputFile,
    pub summary: OutputFile,
}

impl Outputs {
    pub fn create(folder: &Path, inputs: &[Source]) -> Result<Self> {
        let draft = |name| OutputFile::create(folder.join(name), inputs);
        let outputs =
            Self { report: draft(REPORT_FILE)?, workbook: draft(WORKBOOK_FILE)?, summary: draft(SUMMARY_FILE)? };
        // A workbook carries no mark: it is ours if it stands beside a file that is.
        let page_is_ours = starts_with_mark(outputs.report.path(), r#""generator" content="haoping "#);
        let summary_is_ours = starts_with_mark(outputs.summary.path(), r#""generator": "haoping "#);
        for (file, ours) in [
            (&outputs.report, page_is_ours),
            (&outputs.summary, summary_is_ours),
            (&outputs.workbook, page_is_ours || summary_is_ours),
        ] {
            if file.path().exists() && !ours {
                return Err(Error::ForeignFile { path: file.path().to_owned() });
            }
        }
        Ok(outputs)
    }

    pub fn commit(self) -> Result<()> {
        // The workbook goes first: Excel locks an open one, and then nothing has changed.
        self.workbook.commit()?;
        self.summary.commit()?;
        Ok(self.report.commit()?)
    }
}

fn starts_with_mark(path: &Path, mark: &str) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).contains(mark)
}

/// The folders that a run made. When dropped it removes those that are still empty.
pub struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    pub fn create(folder: &Path) -> Result<Self> {
        let missing = folder.ancestors().take_while(|folder| !folder.exists());
        let made = Self(missing.map(Path::to_owned).collect());
        fs::create_dir_all(folder).map_err(|cause| Error::Write { path: folder.into(), cause })?;
        Ok(made)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        for folder in &self.0 {
            // Fails, as it should, once the folder holds a report.
            let _ = fs::remove_dir(folder);
        }
    }
}
