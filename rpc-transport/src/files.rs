//! Reads and writes small text files that people may edit, and that must never be left half written.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// What [`write_atomically`] does if the file already exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Replaces the file's content. The file keeps its mode, and a symbolic link to it stays a link.
    Replace,
    /// Leaves the file unchanged, and fails with [`io::ErrorKind::AlreadyExists`].
    Fail,
}

/// Reads a UTF-8 or UTF-16 file, with or without a byte order mark, and converts every line end to `\n`.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] | rest @ [1..=0x7f, 0, ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] | rest @ [0, 1..=0x7f, ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok().map(str::to_owned),
    };
    let text = text.ok_or_else(|| {
        let line = bytes.split(|&byte| byte == b'\n').position(|line| str::from_utf8(line).is_err()).unwrap_or(0) + 1;
        io::Error::new(
            io::ErrorKind::InvalidData,
            format!("line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8"),
        )
    })?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

/// Writes a file completely or not at all, and creates its folder if needed. On Unix, only its owner can read a new
/// file.
pub fn write_atomically(path: &Path, bytes: &[u8], if_exists: IfExists) -> io::Result<()> {
    let path = &if if_exists == IfExists::Replace { follow_links(path)? } else { path.into() };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    if let (IfExists::Replace, Ok(old)) = (if_exists, fs::metadata(path)) {
        copy_access(&old, file.as_file())?;
    }
    file.as_file().sync_all()?;
    match if_exists {
        IfExists::Replace => file.persist(path)?,
        IfExists::Fail => file.persist_noclobber(path)?,
    };
    // Syncing the folder makes the new name survive a power cut. Errors are ignored, because not every system can open
    // a folder.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Returns the file that a path leads to. Unlike `fs::canonicalize`, this also works if that file does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name(fs::read_link(&path)?);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Gives a file the mode of the one that it replaces, and its group and owner as far as this process may.
fn copy_access(old: &fs::Metadata, new: &fs::File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may change the owner, so the group is changed on its own.
        let _ = fchown(new, None, Some(old.gid()));
        let _ = fchown(new, Some(old.uid()), None);
    }
    new.set_permissions(old.permissions())
}
